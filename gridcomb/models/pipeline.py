"""From members and rules to a finished model: the one way of `train`, `export` and `auto`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gridcomb.classifiers.member import Member
from gridcomb.classifiers.pool import default_folds
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import WEIGHT, Combiner
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.data.copies import fingerprints, first_places
from gridcomb.data.dataset import Dataset, Layout
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import cross_validated, training_split
from gridcomb.errors import InputError
from gridcomb.features.sets import FeatureSet
from gridcomb.metrics.table import ERROR, Metric
from gridcomb.models.choosing import Candidate, ValidationRows, choose
from gridcomb.models.fitting import Execution, MemberPlan, Pool
from gridcomb.models.model import Combination, Model
from gridcomb.models.weighting import within_classes
from gridcomb.splitting import Split
from gridcomb.thresholds import check_enough

HELD_OUT = 1 / 6  # of the rows, where there are no folds


@dataclass(frozen=True)
class Design:
    """With one rule, that rule is used. Otherwise each member alone is a candidate too."""

    layout: Layout
    classes: np.ndarray
    sets: Mapping[str, FeatureSet]
    names: Sequence[str]  # of the members
    rules: Mapping[str, Combiner] = field(default_factory=dict)  # the preferred one first
    metric: Metric = ERROR
    reliability: float | None = None


class Trained(NamedTuple):
    """A model, with what its validation rows say of it."""

    model: Model
    design: Design
    choice: str  # a rule's name, or a member's
    weights: dict[str, float]  # of the model's members, by name; NaN if its rule has none
    scores: dict[str, float]  # of every rule and member that was tried
    validation: Candidate


def model_split(
    dataset: Dataset, seed: int, reliability: float | None, held_out: float | None = None
) -> Split:
    """All rows but a given test set's: in folds, unless they are many or some are `held_out`.

    Images are costly, and get folds only where a reliability needs every label.
    """
    rows = np.arange(len(dataset.y) - dataset.n_test)
    k = default_folds(len(rows)) if dataset.images is None or reliability is not None else None
    if k is None or held_out is not None:
        spec = DataSpec(name=dataset.where, validation=held_out or HELD_OUT)
        return training_split(dataset, spec, seed)
    # The rows' values set their order, so that the model is the same however they were sorted.
    values = [one for one in (dataset.images, *dataset.views.values()) if one is not None]
    rows, none = np.lexsort((dataset.y[rows], fingerprints(values)[rows])), rows[:0]
    split = cross_validated(dataset, Split(rows, none, none, dataset.y[rows], none), k, seed)
    if split.groups is None:
        return split
    if not (groups := first_places(split.groups)).any():
        raise InputError(f"{dataset.where}: all samples are in one group, so none can be held out")
    return replace(split, groups=groups, train_groups=groups)


def fit_model(
    design: Design,
    plans: Sequence[MemberPlan],
    dataset: Dataset,
    split: Split,
    workers: Execution,
    weights: np.ndarray | None = None,
) -> Trained:
    """Fit the members, and finish the model. `weights` are those of the data's rows."""
    held = counted = take(weights, split.validation)
    if design.metric.by_class and design.reliability is None:  # thresholds go by every row
        counted = within_classes(split.y_validation, held)
    judges = ValidationRows.of(split.y_validation, split.groups, counted)
    if design.reliability is not None:
        check_enough(design.reliability, len(judges.y), judges.groups)
    pool = Pool(plans, design.sets, dataset, split, weights, workers)
    extra = {} if held is None else {WEIGHT: held}
    for need in {one.rule.needs for one in design.rules.values()}:
        extra |= pool.extra(need)
    folds = CrossFit(pool.profiles, split.y_validation, None, split.rule_groups, extra)
    # Thresholds hold for the members that they were chosen for, so those are not refitted.
    refit = split.folds is None and design.reliability is None
    return finish_model(design, folds, judges, pool.refitted if refit else pool.fitted)


def finish_model(
    design: Design,
    folds: CrossFit,
    judges: ValidationRows,
    members_at: Callable[[Sequence[int]], list[Member]],
) -> Trained:
    """Choose among the rules, calibrate, set any thresholds, and keep the members that count."""
    sources: dict[str, Combiner | int] = dict(design.rules)
    if len(sources) != 1:
        sources |= {name: place for place, name in enumerate(design.names)}
    choice, chosen, scores = choose(sources, folds, judges, design.metric)
    thresholds = None if design.reliability is None else chosen.thresholds(design.reliability)
    weights, combination = kept_members(chosen.source, len(design.names))
    members = members_at(list(weights))
    sets = {name: design.sets[name] for member in members for name in member.sets}
    model = Model(
        design.layout, design.classes, sets, members, combination, thresholds, chosen.decider
    )
    by_name = {design.names[place]: weight for place, weight in weights.items()}
    return Trained(model, design, choice, by_name, scores, chosen)


def kept_members(source: Combiner | int, count: int) -> tuple[dict[int, float], Combination | None]:
    """The weights of the members that count, by place, and the rule for those members alone."""
    if not isinstance(source, Combiner):
        return {source: 1.0}, None
    combination = Combination.of(source)
    if source.rule.weights is None:
        return dict.fromkeys(range(count), np.nan), combination
    fitted, (_, n_classes) = source.state["fitted"], source.state["layout"]
    weights, places = source.rule.weights(fitted), np.arange(count)
    if np.array_equal(weights, fitted):  # or else the rule has learnt more than weights
        places = np.flatnonzero(weights)
        state = {"layout": (len(places), n_classes), "fitted": weights[places]}
        combination = replace(combination, state=state)
    return dict(zip(places.tolist(), weights[places].tolist(), strict=True)), combination
