"""What each kind of task computes. A task reads artifacts and returns the fields of its own."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridcomb.classifiers.member import Member
from gridcomb.classifiers.table import Learner
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import Extra
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.errors import NotApplicable
from gridcomb.features.derived import OwnFunction
from gridcomb.features.sets import is_builtin
from gridcomb.features.table import ImageFeatures
from gridcomb.grid import inputs
from gridcomb.grid.inputs import Subset
from gridcomb.metrics.table import Metric
from gridcomb.models.member import extra_for
from gridcomb.runs.outcomes import Outcome
from gridcomb.runs.results import save_results
from gridcomb.runs.scoring import score
from gridcomb.store.folder import Store
from gridcomb.store.index import Index

Fields = dict[str, Any]


def features(store: Store, source: str, one: ImageFeatures | OwnFunction) -> Fields:
    return {"values": one.measure(inputs.table(store, source))}


def step(
    store: Store,
    subset: Subset,
    options: Any,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    needs: Sequence[str],
) -> Fields:
    earlier = [store.read(key, "result")[0] for key in needs]
    training = inputs.prepared(store, subset).training
    return {"result": function(training, options, *arguments, *earlier)}


def fit(store: Store, subset: Subset, learner: Learner, steps: Sequence[str]) -> Fields:
    """A member or a joint classifier, with its profiles of the validation rows."""
    stored = [store.read(key, "result", "seconds") for key in steps]
    prepared, results = inputs.prepared(store, subset), [result for result, _ in stored]
    model, validation, pairs = prepared.finish(learner, results, subset.draw.validation_rows)
    return {
        "model": model,
        "inputs": prepared.inputs,
        "validation": validation.astype(np.float32),
        "pairs": pairs,
        "seconds": sum(seconds for _, seconds in stored),
    }


def test(store: Store, subset: Subset, fitted: str) -> Fields:
    names = "model", "inputs", "validation", "pairs", "seconds"
    return _tested(store, subset, dict(zip(names, store.read(fitted, *names), strict=True)))


def classifier(store: Store, subset: Subset, learner: Learner, steps: Sequence[str]) -> Fields:
    """`fit` and `test` in one. The user's own code is never stored."""
    fields = _tested(store, subset, fit(store, subset, learner, steps))
    if storable(subset, learner):
        return fields
    return fields | {"model": fields["model"] if learner.type.builtin else None, "inputs": None}


def storable(subset: Subset, learner: Learner) -> bool:
    return learner.type.builtin and all(map(is_builtin, subset.sets))


def _tested(store: Store, subset: Subset, fitted: Fields) -> Fields:
    profiles = fitted["model"].profiles(inputs.test_input(store, subset, fitted["inputs"]))
    tested = profile_fields(fitted["validation"], profiles)
    return fitted | tested | {"machines": fitted["model"].machines()}


def profile_fields(validation: np.ndarray, test: np.ndarray) -> Fields:
    return {
        "validation": validation.astype(np.float32, copy=False),
        "test": test.astype(np.float32, copy=False),
        "machines": None,
    }


class Ensemble(NamedTuple):
    """On one split. `subsets` are the members', where the rules need more than profiles."""

    members: Sequence[str]
    split: str
    subsets: Sequence[Subset] = ()


def decisions(
    store: Store,
    folds: Sequence[Ensemble],
    rules: Sequence[Any],
    size: int | None,
    seed: int,
    metric: Metric,
    labels: str,
    test_sets: Sequence[int],
) -> Fields:
    """Each rule's outcome over all the folds. The test labels only score what has been decided."""
    ready = [_profiles(store, fold, size, rules[0].rule.needs) for fold in folds]
    splits = [inputs.split(store, fold.split) for fold in folds]
    counts = [len(validation.profiles) for validation, _, _ in ready]
    y_validation = np.hstack([s.y_validation[:n] for s, n in zip(splits, counts, strict=True)])
    y_test = inputs.table(store, labels)[np.hstack([split.test for split in splits])]
    applicable, outcomes, weights = [], [], []
    for rule in rules:
        combiner = rule.combiner(seed, metric)
        try:
            states, _, validation, test = zip(
                *(evaluate(combiner, *one) for one in ready), strict=True
            )
        except NotApplicable:
            applicable.append(False)
            continue
        applicable.append(True)
        outcomes.append(Outcome.of(validation, test, y_validation, y_test, metric, test_sets))
        weigh = combiner.rule.weights
        weights.append(weigh and np.mean([weigh(state["fitted"]) for state in states], axis=0))
    return {
        "applicable": applicable,
        "outcomes": Outcome.stacked(outcomes) if outcomes else None,
        "weights": weights,
        "counts": tuple(counts),
    }


def scoring(store: Store, counts: dict[str, int]) -> None:
    """Score a finished run. `counts` says how many fits it computed and reused."""
    save_results(store, score(store, Index.read(store)).assign_attrs(counts))


def _profiles(
    store: Store, fold: Ensemble, size: int | None, need: str | None
) -> tuple[CrossFit, np.ndarray, Extra]:
    each = [inputs.profiles(store, key) for key in fold.members]
    validation, test = (np.stack(part, axis=1) for part in zip(*each, strict=True))
    split, first = inputs.split(store, fold.split), slice(len(validation))
    held, tested = _extras(store, need, fold.members, fold.subsets) if need else ({}, {})
    y, groups = split.y_validation[first], take(split.rule_groups, first)
    return CrossFit(validation, y, size, groups, held), test, tested


def _extras(
    store: Store, need: str, keys: Sequence[str], subsets: Sequence[Subset]
) -> tuple[Extra, Extra]:
    models, pairs = zip(*(store.read(key, "model", "pairs") for key in keys), strict=True)
    each = [inputs.prepared(store, subset) for subset in subsets]
    members = [
        Member(list(subset.tables), one.inputs, model)
        for subset, one, model in zip(subsets, each, models, strict=True)
    ]
    real = slice(subsets[0].draw.validation_rows)  # without any distorted copies
    tested = zip(subsets, (one.inputs for one in each), strict=True)
    return (
        extra_for(need, members, [take(one.training.X_val, real) for one in each], pairs),
        extra_for(need, members, [inputs.test_input(store, *pair) for pair in tested]),
    )
