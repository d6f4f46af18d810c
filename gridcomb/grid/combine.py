"""`combine`: the combiners on the outputs of the user's own models."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from gridcomb.cluster.launch import launcher
from gridcomb.data.dataset import Dataset
from gridcomb.data.outputs import OutputsLayout, aligned, ids_of, read_labels, read_outputs
from gridcomb.errors import InputError, about
from gridcomb.grid.matching import check_order, columns_of
from gridcomb.grid.plan.given import plan_given
from gridcomb.grid.plan.graph import WORKER_BYTES, Plan
from gridcomb.grid.rules import resolve_rules
from gridcomb.grid.runner import run_plan
from gridcomb.grid.spec import Axes
from gridcomb.metrics.table import asked_metric, metric_for
from gridcomb.runs.blend import check_targets, write_predictions, write_weights
from gridcomb.runs.run import Run
from gridcomb.store.index import checked_store

if TYPE_CHECKING:
    import xarray as xr

PERFECT = 50  # samples, from which faultless labels among probabilities are taken for the truth
Place = str | os.PathLike[str]


def combine(
    validation: Any,
    validation_labels: Any,
    test: Any = None,
    test_labels: Any = None,
    *,
    combiners: str | Sequence[Any] = "all",
    ensembles: str | Sequence[Sequence[str]] = "full",
    combiner_sizes: Sequence[int | str] = ("all",),
    classes: Sequence[Any] | None = None,
    logits: bool = False,
    metric: str | None = None,
    costs: Any = None,
    predictions: Place | None = None,
    weights: Place | None = None,
    train_size: int = 0,
    seed: int = 0,
    out: Place | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> xr.Dataset:
    """The same results as `run` gives, from the outputs of models that you bring.

    `validation` and `test` are each an array (sample, member, class); or a table for each member,
    as a list or dict of arrays or files; or one table with a column for each member. The models
    must have been trained on neither set. Columns follow `classes`, else the files' headers, else
    the sorted labels. Without `test_labels` the test scores are NaN. `predictions` and `weights`
    name CSV files for the recommended blend. `train_size` only labels the results. With `out`,
    the run is kept there.
    """
    asked = {"combiners": combiners, "ensembles": ensembles, "combiner_sizes": combiner_sizes}
    axes, launch = Axes.parse(asked), launcher(None, workers, None)
    if not all(isinstance(n, int) and n >= 0 for n in (seed, train_size)):
        raise InputError("seed and train_size must be whole numbers from 0 up")
    if test is None and (test_labels is not None or predictions is not None):
        raise InputError("test labels and predictions need the models' test outputs")
    metric = asked_metric(metric, costs)
    rules = resolve_rules(axes.combiners, {})
    check_targets([predictions, weights], [validation, validation_labels, test, test_labels])
    with TemporaryDirectory() as scratch:
        store = checked_store(scratch if out is None else out)
        data = _read(validation, validation_labels, test, test_labels, classes, logits)
        plan = plan_given(
            data, axes, rules, metric_for(metric, costs, data.classes), train_size, seed
        )
        if (room := _room(plan)) < (workers or os.cpu_count() or 1):
            launch = launcher(None, room, None)
        results = run_plan(
            plan, store, launch, sys.stderr.isatty() if progress is None else progress
        )
        if predictions is not None:
            write_predictions(Run(store, results), predictions)
        if weights is not None:
            write_weights(Run(store, results), weights)
        return results


def _room(plan: Plan) -> int:
    """For how many workers there is memory."""
    free, needed = psutil.virtual_memory().available, plan.memory + WORKER_BYTES
    if needed > free:
        raise InputError(
            f"combining these outputs takes about {needed / 1e9:.1f} GB more, but only "
            f"{free / 1e9:.1f} GB are free; give fewer samples, members or combiners"
        )
    return int(free // needed)


def _read(
    validation: Any, validation_labels: Any, test: Any, test_labels: Any, stated: Any, logits: bool
) -> Dataset:
    labels = [read_labels(one) for one in (validation_labels, test_labels) if one is not None]
    seen = np.unique(np.concatenate([np.ma.compressed(one.values) for one in labels]))
    parts = {"validation": (held := read_outputs(validation, seen, logits))}
    if len(held.members) < 2:
        raise InputError("combining needs the outputs of two models or more, not one")
    if test is not None:
        found = read_outputs(test, seen, logits)
        with about("test"):
            parts["test"] = aligned(found, held.members, held.classes, held.profiles.shape[2])
        held = held._replace(classes=held.classes or found.classes)
    given = [one.ordered(y, part) for (part, one), y in zip(parts.items(), labels, strict=False)]
    mixed = any(said is None or said.ndim == 2 for said in held.decided)
    for name, said in zip(held.members, held.decided, strict=True):
        if mixed and said is not None and np.array_equal(said, given[0]) and len(said) >= PERFECT:
            raise InputError(f"member {name!r} is the true labels; remove it, or call it `label`")
    names, y = columns_of(np.concatenate(given), held, stated)
    n, layout = len(held.profiles), OutputsLayout.of(held, names, logits)
    for (part, one), rows in zip(parts.items(), [y[:n], y[n:]][: len(given)], strict=False):
        check_order(part, one.with_votes(names), rows, names, stated is not None)
    # Without test outputs the validation ones stand in, unlabelled, so that nothing is scored.
    tested = parts.get("test", held)
    first, second = layout.views_of(held), layout.views_of(tested)
    views = {name: np.concatenate([first.pop(name), second.pop(name)]) for name in held.members}
    n_test = len(tested.profiles)
    y = np.pad(layout.columns.argsort()[y], (0, n + n_test - len(y)), constant_values=-1)
    counts = f"{n:,} samples" if test is None else f"{n:,} + {n_test:,} samples"
    summary, ids = f"{len(views)} members, {len(names)} classes, {counts}", ids_of(tested)
    if ids is not None:  # only test rows are ever named
        ids = np.concatenate([np.zeros(n, ids.dtype), ids])
    return Dataset(views, None, y, np.sort(names), None, n_test, layout, summary, ids=ids)
