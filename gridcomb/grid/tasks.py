"""What each kind of task computes. A task reads artifacts and returns the fields of its own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gridcomb.classifiers.table import Learner
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import Extra
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.errors import NotApplicable
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.grid import inputs
from gridcomb.grid.inputs import Subset
from gridcomb.models.member import Member, extra_for
from gridcomb.store.folder import Store

Fields = dict[str, Any]


def features(store: Store, images: str, one: ImageFeatures) -> Fields:
    return {"values": extract(inputs.table(store, images), [one])[0]}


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


def classifier(store: Store, subset: Subset, learner: Learner, steps: Sequence[str]) -> Fields:
    """A member or a joint classifier, with its profiles."""
    stored = [store.read(key, "result", "seconds") for key in steps]
    training, encoders = inputs.prepared(store, subset)
    fitted, validation, pairs = learner.finish(training, [result for result, _ in stored])
    return profile_fields(validation, fitted.profiles(inputs.test_input(store, subset))) | {
        "model": fitted if learner.type.builtin else None,
        "inputs": encoders if learner.type.builtin else None,
        "machines": fitted.machines(),
        "pairs": pairs,
        "seconds": sum(seconds for _, seconds in stored),
    }


def profile_fields(validation: np.ndarray, test: np.ndarray) -> Fields:
    """Profiles, and beside them the decisions, which are all that scoring needs to read."""
    validation, test = validation.astype(np.float32), test.astype(np.float32)
    decisions = np.concatenate([validation.argmax(axis=1), test.argmax(axis=1)])
    return {
        "validation": validation,
        "test": test,
        "decisions": _narrow(decisions),
        "machines": None,
    }


def decisions(
    store: Store,
    members: Sequence[str],
    split: str,
    rules: Sequence[Any],
    size: int | None,
    seed: int,
    subsets: Sequence[Subset],
) -> Fields:
    """Each rule's decisions on the validation rows (out of fold), then on the test rows.

    The rules need the same beside the profiles, if anything, and then `subsets` are the members'.
    """
    validation, test = (
        np.stack([inputs.profiles(store, key)[part] for key in members], axis=1) for part in (0, 1)
    )
    rows, first = inputs.split(store, split), slice(len(validation))
    combiners = [rule.combiner(seed) for rule in rules]
    extras = _extras(store, rules[0].rule.needs, members, subsets) if subsets else ({}, {})
    validation, test = validation.astype(float), test.astype(float)
    folds = CrossFit(
        validation, rows.y_validation[first], size, take(rows.groups, first), extras[0]
    )
    found = []
    for combiner in combiners:
        try:
            one = evaluate(combiner, folds, test, extras[1])
            found.append((one.validation.decisions, one.test.decisions))
        except NotApplicable:
            found.append(None)
    blank = np.zeros(len(validation) + len(test), int)
    decided = np.array([blank if one is None else np.hstack(one) for one in found])
    return {"applicable": [one is not None for one in found], "decisions": _narrow(decided)}


def _extras(
    store: Store, need: str, keys: Sequence[str], subsets: Sequence[Subset]
) -> tuple[Extra, Extra]:
    models, pairs = zip(*(store.read(key, "model", "pairs") for key in keys), strict=True)
    each = [inputs.prepared(store, subset) for subset in subsets]
    members = [
        Member(list(subset.tables), one.inputs, model)
        for subset, one, model in zip(subsets, each, models, strict=True)
    ]
    return (
        extra_for(need, members, [one.training.X_val for one in each], pairs),
        extra_for(need, members, [inputs.test_input(store, subset) for subset in subsets]),
    )


def _narrow(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(labels.max(initial=0)))
