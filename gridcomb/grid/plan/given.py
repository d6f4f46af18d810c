"""The plan of a run whose members' outputs are given."""

from typing import Any

import numpy as np

from gridcomb.classifiers.given import Given
from gridcomb.data.dataset import Dataset
from gridcomb.features.inputs import Inputs
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.views import View
from gridcomb.grid.plan.cells import CellPlanner, Fold
from gridcomb.grid.plan.expand import attributes_of
from gridcomb.grid.plan.graph import Plan
from gridcomb.grid.rules import GridRule
from gridcomb.grid.spec import Axes, plain
from gridcomb.grid.study import combiner_sizes, ensembles_of, seed_of
from gridcomb.grid.tasks import profile_fields
from gridcomb.metrics.table import Metric
from gridcomb.splitting import Split, stratified_order
from gridcomb.store.index import Cell, Fit, Fitted, Index, Roster
from gridcomb.store.keys import content_key

CLASSIFIER = "given"


def plan_given(
    data: Dataset, axes: Axes, rules: dict[str, GridRule], metric: Metric, size: int, seed: int
) -> Plan:
    """Each view of `data` is a member's outputs. Test rows without a label have the class -1."""
    y, n, names = data.y, len(data.y) - data.n_test, list(data.views)
    fits = {name: Fit(CLASSIFIER, name) for name in names}
    ensembles, pools = ensembles_of(axes.ensembles, names), {CLASSIFIER: [CLASSIFIER]}
    rosters = {e: Roster(members=[fits[m] for m in ms], joints=[]) for e, ms in ensembles.items()}
    grid = {"grid": plain(axes)}
    index = Index(
        attributes=attributes_of("combine", grid, seed, data, metric, pools, ensembles),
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
    truth: dict[str, Any] = {"y": y, "classes": data.classes, "groups": None, "layout": data.layout}
    truth["features"] = {name: View(base=name, scale="none") for name in names}
    index.truth = plan.give(content_key(truth), **truth)
    if data.ids is not None:
        index.ids = plan.give(content_key(data.ids), values=data.ids)
    keys = {}
    for name, outputs in data.views.items():
        outputs[:n] = outputs[order]  # in place, since they may be most of the memory
        fields = profile_fields(outputs[:n], outputs[n:])
        fields |= {"model": Given(), "inputs": Inputs([fit_scaler(outputs, "none")])}
        keys[name] = plan.give([content_key(fields), index.splits], seconds=0.0, **fields)
        index.fits.append(Fitted(0, CLASSIFIER, size, name, [keys[name]]))
    cells = CellPlanner(plan, rules, y, len(data.classes))
    for ensemble, members in ensembles.items():
        fold = Fold([keys[name] for name in members], index.splits[0][0], n, data.n_test)
        batches = cells.batches(ensemble, [fold], index.seeds[0])
        index.cells.append(Cell(0, CLASSIFIER, size, ensemble, batches))
    index.artifacts = [*plan.given, *plan.tasks]
    return plan
