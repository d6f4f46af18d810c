"""A split as the workers see it. It holds no test label, so none can reach a prediction."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.data.splits import Split
from gridcomb.grid.keys import digest
from gridcomb.packing import packable
from gridcomb.sampling import stratified_order


@packable
@dataclass(frozen=True)
class Parts:
    """Rows of the data. Under cross-validation the validation rows are the training rows."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    y_train: np.ndarray
    y_validation: np.ndarray
    groups: np.ndarray | None = None  # of the validation rows: what must stay in one fold
    folds: np.ndarray | None = None

    @cached_property
    def key(self) -> str:
        return digest(*(getattr(self, field.name) for field in fields(self)))


def parts_of(dataset: Dataset, split: Split, folds: int | None, seed: int) -> Parts:
    train, validation, y = split.train, split.validation, dataset.y
    if folds:
        pool = np.concatenate([train, validation])
        train = validation = pool[stratified_order(y[pool], seed)]
    groups = None if dataset.groups is None else dataset.groups[validation]
    if groups is None and len(np.unique(validation)) < len(validation):
        groups = validation  # a bootstrap's copies
    dealt = _deal(y[train], groups, folds) if folds else None
    return Parts(train, validation, split.test, y[train], y[validation], groups, dealt)


def _deal(y: np.ndarray, groups: np.ndarray | None, k: int) -> np.ndarray:
    """Folds that are balanced in every prefix: samples or groups are dealt in order of arrival."""
    if groups is not None:
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[group] % k
    folds = np.empty(len(y), int)
    for label in np.unique(y):
        folds[y == label] = (label + np.arange(np.count_nonzero(y == label))) % k
    return folds
