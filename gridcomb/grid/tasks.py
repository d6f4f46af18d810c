"""What each kind of task computes. A task reads artifacts and returns the fields of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gridcomb.classifiers.adapter import ForeignOptions
from gridcomb.classifiers.svm.fit import assemble, fit_pilot, fit_search
from gridcomb.classifiers.svm.model import SVMModel, pool_pairs
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.table import fit_classifier, out_of_fold_profiles
from gridcomb.combiners.evaluate import evaluate
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.grid import inputs
from gridcomb.grid.inputs import Subset
from gridcomb.options import Options
from gridcomb.store.folder import Store

Fields = dict[str, Any]


def features(store: Store, images: str, one: ImageFeatures) -> Fields:
    return {"values": extract(inputs.table(store, images), [one])[0]}


def pilot(store: Store, subset: Subset, options: SVMOptions) -> Fields:
    return {"parameters": fit_pilot(inputs.prepared(store, subset).training, options)}


def machines(
    store: Store, subset: Subset, options: SVMOptions, groups: list[list[int]], pilot: str | None
) -> Fields:
    training = inputs.prepared(store, subset).training
    start = store.read(pilot, "parameters")[0] if pilot else None
    return {"machines": [m for one in groups for m in fit_search(training, options, one, start)]}


def svm(store: Store, subset: Subset, options: SVMOptions, searches: Sequence[str]) -> Fields:
    """Join the machines into one classifier, and compute its profiles."""
    stored = [store.read(key, "machines", "seconds") for key in searches]
    fitted = [machine for some, _ in stored for machine in some]
    training = inputs.prepared(store, subset).training
    model = assemble(training, options, fitted)
    out_of_fold = None
    if training.folds is not None:
        out_of_fold = np.stack([machine.out_of_fold for machine in fitted], axis=1)
        validation = model.profiles_of(out_of_fold.astype(float))
    else:
        validation = model.profiles(training.X_val)
    return _member(store, subset, model, validation) | {
        "out_of_fold": out_of_fold,
        "seconds": sum(seconds for _, seconds in stored),
    }


def classifier(store: Store, subset: Subset, options: Options) -> Fields:
    training = inputs.prepared(store, subset).training
    if foreign := isinstance(options, ForeignOptions):  # it may write to the rows that it is given
        training = replace(training, X=training.X.copy(), X_val=training.X_val.copy())
    crossed = None if training.folds is None else out_of_fold_profiles(training, options)
    model = fit_classifier(training, options)
    validation = model.profiles(training.X_val) if crossed is None else crossed
    return _member(store, subset, model, validation) | ({"model": None} if foreign else {})


def _member(store: Store, subset: Subset, model: Any, validation: np.ndarray) -> Fields:
    test = model.profiles(_test_input(store, subset))
    return profile_fields(validation, test) | {
        "model": model,
        "inputs": inputs.prepared(store, subset).inputs,
        "machines": _machine_table(model) if isinstance(model, SVMModel) else None,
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


def _machine_table(model: SVMModel) -> Fields:
    traces = np.full((len(model.traces), max(map(len, model.traces)), 4), np.nan, np.float32)
    for row, trace in zip(traces, model.traces, strict=True):
        row[: len(trace)] = trace
    parameters = model.parameters.copy()
    if model.expansion.kernel == "linear":
        parameters[:, 0] = traces[..., 1] = np.nan
    return {"parameters": parameters, "support": model.n_support, "traces": traces}


def _test_input(store: Store, subset: Subset) -> np.ndarray:
    rows = inputs.parts(store, subset.parts).test
    return inputs.joined(inputs.prepared(store, subset).inputs, inputs.blocks(store, subset, rows))


def decisions(
    store: Store,
    members: Sequence[str],
    parts: str,
    rules: Sequence[Any],
    size: int | None,
    seed: int,
) -> Fields:
    """Each rule's decisions on the validation rows (out of fold), then on the test rows."""
    validation, test = (
        np.stack([inputs.profiles(store, key)[part] for key in members], axis=1) for part in (0, 1)
    )
    split, n = inputs.parts(store, parts), len(validation)
    groups = None if split.groups is None else split.groups[:n]
    combiners = [rule.combiner(seed) for rule in rules]
    found = evaluate(combiners, validation, split.y_validation[:n], test, size=size, groups=groups)
    return _decision_fields(
        [one and np.hstack([one.validation, one.test]) for one in found], n + len(test)
    )


def pooled_pairs(
    store: Store, members: Sequence[str], subsets: Sequence[Subset], rules: Sequence[str]
) -> Fields:
    """Decisions from one-against-one members, combined pair by pair before decoding."""
    models, crossed = zip(
        *(store.read(key, "model", "out_of_fold") for key in members), strict=True
    )
    found: list[list[np.ndarray]] = [[] for _ in rules]

    def decide(outputs: Sequence[np.ndarray]) -> None:
        for rule, rows in zip(rules, found, strict=True):
            rows.append(pool_pairs(rule, models, outputs).argmax(axis=1))

    parts = [[_test_input(store, subset) for subset in subsets]]
    if crossed[0] is None:
        parts.insert(0, [inputs.prepared(store, subset).training.X_val for subset in subsets])
    else:
        decide([outputs.astype(float) for outputs in crossed])
    for tables in parts:
        for rows in models[0].batches(len(tables[0])):
            decide([model.decisions(X[rows]) for model, X in zip(models, tables, strict=True)])
    return _decision_fields([np.concatenate(rows) for rows in found], sum(map(len, found[0])))


def _decision_fields(found: Sequence[Any], samples: int) -> Fields:
    rows = [np.zeros(samples, int) if row is None else row for row in found]
    return {"applicable": [row is not None for row in found], "decisions": _narrow(np.array(rows))}


def _narrow(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(labels.max(initial=0)))
