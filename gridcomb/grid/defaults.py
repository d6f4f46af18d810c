"""What a grid leaves unsaid, chosen to suit the data."""

from typing import Any

import numpy as np

from gridcomb.classifiers.pool import default_folds, default_pool
from gridcomb.data.dataset import Dataset
from gridcomb.data.splits import untestable
from gridcomb.grid.spec import PROTOCOL, Grid
from gridcomb.splitting import Units

MOST_ALL_TESTED = 2500  # rows; a quarter of more is a test set that can tell models apart
THESIS_POOL = ["svm-rbf", "svm-linear", "mlp"]  # one feature set needs something to combine


def default_classifiers(dataset: Dataset, sets: int) -> list[Any]:
    if dataset.images is not None:
        return [THESIS_POOL] if sets == 1 else ["svm-rbf"]
    width = sum(view.shape[1] for view in dataset.views.values())
    return [default_pool(len(dataset.y) - dataset.n_test, width, len(dataset.classes))]


def with_protocol(grid: Grid, dataset: Dataset) -> Grid:
    """A table of modest size is cross-validated, and a small one has every row tested.

    A grid that lays out its own experiment keeps the thesis's protocol: one validation set and
    one test set.
    """
    data, axes = grid.data, grid.grid
    counts = [size for size in axes.train_sizes or () if isinstance(size, int)]
    designed = data.model_fields_set & {*PROTOCOL} or (axes.classifiers and counts)
    tiny = any(count < 2 * len(dataset.classes) for count in counts)
    if designed or tiny or axes.cross_validation or dataset.images is not None or data.name:
        return grid
    rows = len(dataset.y) - dataset.n_test
    folds = default_folds(rows)
    if folds is None or _testable_units(dataset, rows) < 2 * max(folds, data.folds):
        return grid
    if not dataset.n_test and dataset.published is None and rows <= MOST_ALL_TESTED:
        data = data.model_copy(update={"resampling": "k-fold"})
    axes = axes.model_copy(update={"cross_validation": folds})
    return grid.model_copy(update={"data": data, "grid": axes})


def _testable_units(dataset: Dataset, rows: int) -> int:
    """The groups, or else rows, that a fold may hold out."""
    y = dataset.y[:rows]
    units = Units(y, np.arange(rows) if dataset.groups is None else dataset.groups[:rows])
    return len(units) - len(np.unique(units.of_row[untestable(y, units)[y]]))
