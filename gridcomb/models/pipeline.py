"""From members and rules to a finished model: the one way of `train`, `export` and `auto`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gridcomb.classifiers.pool import default_folds
from gridcomb.combiners.combiner import Combiner
from gridcomb.data.dataset import Dataset
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import cross_validated, training_split
from gridcomb.features.sets import FeatureSet
from gridcomb.metrics.table import ERROR, Metric, Predictions
from gridcomb.models.choosing import Candidate, Validation, choose
from gridcomb.models.fitting import MemberPlan, Pool, Workers
from gridcomb.models.model import Combination, Model
from gridcomb.splitting import Split
from gridcomb.thresholds import check_enough, guaranteed


@dataclass(frozen=True)
class Design:
    """With one rule, that rule is used. With several, each member alone is a candidate too."""

    sets: Mapping[str, FeatureSet]
    members: Sequence[MemberPlan]
    rules: Mapping[str, Combiner] = field(default_factory=dict)  # the preferred one first
    metric: Metric = ERROR
    reliability: float | None = None


class Trained(NamedTuple):
    """A model, with what its validation rows say of it."""

    model: Model
    choice: str  # a rule's name, or a member's
    weights: dict[str, float]  # of the model's members, by name; NaN if its rule has none
    metric: Metric
    scores: dict[str, float]  # of every rule and member that was tried
    y: np.ndarray
    predictions: Predictions
    accepted: np.ndarray


def model_split(dataset: Dataset, spec: DataSpec, seed: int, rejects: bool) -> Split:
    """Folds, where the rows are few enough and no validation set is asked for.

    Images are costly, and get folds only where a reliability needs every label.
    """
    rows = np.arange(len(dataset.y) - dataset.n_test)
    folds = default_folds(len(rows)) if dataset.images is None or rejects else None
    if folds is None or "validation" in spec.model_fields_set:
        return training_split(dataset, spec, seed)
    none = rows[:0]
    return cross_validated(dataset, Split(rows, none, none, dataset.y[rows], none), folds, seed)


def fit_model(
    dataset: Dataset,
    split: Split,
    design: Design,
    workers: Workers,
    weights: np.ndarray | None = None,
) -> Trained:
    """Fit the members, choose among the rules, and calibrate. `weights` are those of the rows."""
    held = None if weights is None else weights[split.validation]
    validation = Validation.of(split.y_validation, split.groups, held)
    if design.reliability is not None:
        check_enough(design.reliability, len(validation.y), validation.groups)
    pool = Pool(design.members, design.sets, dataset, split, weights, workers)
    names = [plan.name for plan in design.members]
    sources: dict[str, Combiner | int] = dict(design.rules)
    if len(sources) != 1:
        sources |= {name: place for place, name in enumerate(names)}
    choice, chosen, scores = choose(sources, pool.profiles, validation, design.metric, pool.extra)
    places, shares, combination = kept_members(chosen.source, len(names))
    members = [pool.members[place] for place in places]
    # Thresholds hold for the members that they were chosen for, so those are not refitted.
    if split.folds is None and design.reliability is None:
        members = pool.refitted(places)
    sets = {name: design.sets[name] for member in members for name in member.sets}
    model = Model(dataset.layout, dataset.classes, sets, members, combination)
    model, accepted = finished(model, chosen, validation, design.reliability)
    by_name = {names[place]: share for place, share in zip(places, shares, strict=True)}
    return Trained(
        model, choice, by_name, design.metric, scores, validation.y, chosen.predictions, accepted
    )


def kept_members(
    source: Combiner | int, count: int
) -> tuple[list[int], list[float], Combination | None]:
    """The places and weights of the members that count, and the rule for those alone."""
    if not isinstance(source, Combiner):
        return [source], [1.0], None
    combination = Combination.of(source)
    if source.rule.weights is None:
        return list(range(count)), [np.nan] * count, combination
    fitted, (_, n_classes) = source.state["fitted"], source.state["layout"]
    weights = source.rule.weights(fitted)
    if not np.array_equal(weights, fitted):  # the rule has learnt more than weights
        return list(range(count)), weights.tolist(), combination
    places = np.flatnonzero(weights)
    state = {"layout": (len(places), n_classes), "fitted": weights[places]}
    return places.tolist(), weights[places].tolist(), replace(combination, state=state)


def finished(
    model: Model, chosen: Candidate, validation: Validation, reliability: float | None
) -> tuple[Model, np.ndarray]:
    """The model with its decider and any thresholds, and the validation rows that it accepts."""
    model = replace(model, decider=chosen.decider)
    if reliability is None:
        return model, np.ones(len(validation.y), bool)
    right = chosen.predictions.decisions == validation.y
    thresholds = guaranteed(chosen.supports, right, reliability, validation.groups)
    return replace(model, thresholds=thresholds), thresholds.accepts(chosen.supports)
