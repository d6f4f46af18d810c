"""`combine`: the combiners on the outputs of the user's own models."""

import os
import sys
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.data.outputs import Outputs, read_labels, read_outputs
from gridcomb.errors import InputError
from gridcomb.grid.matching import aligned, check_order, columns_of
from gridcomb.grid.plan.cells import CellPlanner, Fold
from gridcomb.grid.plan.expand import attributes_of
from gridcomb.grid.plan.graph import Plan
from gridcomb.grid.rules import GridRule, resolve_rules
from gridcomb.grid.runner import checked_store, launcher, run_plan
from gridcomb.grid.spec import Axes, plain
from gridcomb.grid.study import combiner_sizes, ensembles_of, seed_of
from gridcomb.grid.tasks import profile_fields
from gridcomb.metrics.table import check_metric, metric_for
from gridcomb.splitting import Split, stratified_order
from gridcomb.store.index import Cell, Fit, Fitted, Index, Roster
from gridcomb.store.keys import content_key

if TYPE_CHECKING:
    import xarray as xr

CLASSIFIER = "given"


def combine(
    validation: Any,
    validation_labels: Any,
    test: Any,
    test_labels: Any,
    *,
    combiners: str | Sequence[Any] = "all",
    ensembles: str | Sequence[Sequence[str]] = "full",
    combiner_sizes: Sequence[int | str] = ("all",),
    classes: Sequence[Any] | None = None,
    metric: str = "error",
    costs: Any = None,
    train_size: int = 0,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> "xr.Dataset":
    """The same results as `run` gives, from class probabilities that you bring.

    `validation` and `test` are each an array (sample, member, class), or a table (sample, class)
    for each member: a list or dict of arrays, or of npy, npz or CSV files. The models must have
    been trained on neither set. Columns follow `classes`, else the files' headers, else the
    sorted labels. `train_size` only labels the results. With `out`, the run is kept there.
    """
    asked = {"combiners": combiners, "ensembles": ensembles, "combiner_sizes": combiner_sizes}
    axes, launch = Axes.parse(asked), launcher(None, workers, None)
    if not all(isinstance(n, int) and n >= 0 for n in (seed, train_size)):
        raise InputError("seed and train_size must be whole numbers from 0 up")
    check_metric(metric, costs)
    rules = resolve_rules(axes.combiners, {})
    with TemporaryDirectory() as scratch:
        store = checked_store(scratch if out is None else out)
        held, tested = aligned(read_outputs(validation), read_outputs(test))
        labels = [read_labels(validation_labels), read_labels(test_labels)]
        for part, outputs, given in zip(
            ("validation", "test"), (held, tested), labels, strict=True
        ):
            if len(given) != (rows := len(outputs.profiles)):
                raise InputError(f"{part}: {rows:,} rows of outputs, but {len(given):,} labels")
        names, y = columns_of(np.concatenate(labels), held, classes)
        n = len(held.profiles)
        check_order("validation", held, y[:n], names, stated=classes is not None)
        check_order("test", tested, y[n:], names, stated=classes is not None)
        plan = _plan(held, tested, names, y, axes, rules, train_size, seed, (metric, costs))
        return run_plan(plan, store, launch, sys.stderr.isatty() if progress is None else progress)


def _plan(
    held: Outputs,
    tested: Outputs,
    classes: np.ndarray,
    y: np.ndarray,
    axes: Axes,
    rules: dict[str, GridRule],
    size: int,
    seed: int,
    asked: tuple[str, Any],
) -> Plan:
    n, names = len(held.profiles), held.members
    summary = f"{len(names)} members, {len(classes)} classes, {n:,} + {len(y) - n:,} samples"
    views = {"validation": held.profiles, "test": tested.profiles}
    dataset = Dataset(views, None, y, classes, summary=summary)
    metric = metric_for(asked[0], asked[1], classes)
    fits = {name: Fit(CLASSIFIER, name) for name in names}
    ensembles = ensembles_of(axes.ensembles, names)
    rosters = {e: Roster(members=[fits[m] for m in ms], joints=[]) for e, ms in ensembles.items()}
    index = Index(
        attributes=attributes_of(
            "combine",
            {"grid": plain(axes)},
            seed,
            dataset,
            metric,
            {CLASSIFIER: [CLASSIFIER]},
            ensembles,
        ),
        metric=metric.recipe,
        seeds=[seed_of(seed, 0)],
        train_sizes=[size],
        labels_used=[size + n],
        members=list(fits.values()),
        rosters={CLASSIFIER: rosters},
        inputs={name: [name] for name in names},
        combiner_sizes=combiner_sizes(axes.combiner_sizes, n),
    )
    plan, order = Plan(index), stratified_order(y[:n], seed)
    split = Split(order[:0], order, np.arange(n, len(y)), y[:0], y[order])
    index.splits = [[plan.give(content_key(split), parts=split)]]
    truth: dict[str, Any] = {
        "y": y,
        "classes": classes,
        "groups": None,
        "layout": None,
        "features": {},
    }
    index.truth = plan.give(content_key(truth), **truth)
    keys = {}
    for k, name in enumerate(names):
        fields = profile_fields(held.profiles[order, k], tested.profiles[:, k])
        keys[name] = plan.give([content_key(fields), content_key(split)], seconds=0.0, **fields)
        index.fits.append(Fitted(0, CLASSIFIER, size, name, [keys[name]]))
    cells = CellPlanner(plan, rules, y, len(classes))
    for ensemble, members in ensembles.items():
        fold = Fold([keys[name] for name in members], index.splits[0][0], n, len(y) - n)
        batches = cells.batches(ensemble, [fold], index.seeds[0])
        index.cells.append(Cell(0, CLASSIFIER, size, ensemble, batches))
    index.artifacts = [*plan.given, *plan.tasks]
    return plan
