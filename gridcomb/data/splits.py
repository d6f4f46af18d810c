"""Training, validation and test rows.

A *unit* is what must stay whole: a group where there are groups, and otherwise one sample.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.data.limits import within
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError
from gridcomb.sampling import stratified_folds, stratified_order

TEST_SHARE = 0.25


class Split(NamedTuple):
    """Row indices. Every prefix of `train` and of `validation` is stratified."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(dataset: Dataset, spec: DataSpec, seed: int, repeat: int = 0) -> list[Split]:
    """One split for holdout; otherwise one for each fold or bootstrap draw."""
    rng = np.random.default_rng([seed, repeat])
    n = len(dataset.y) - dataset.n_test
    if dataset.n_test and spec.resampling != "holdout":
        raise InputError(
            f"data: resampling = {spec.resampling!r} makes its own test sets, "
            "but this data comes with one"
        )
    if dataset.n_test:
        parts = iter([(np.arange(n), np.arange(n, len(dataset.y)))])
    else:
        _require(dataset, np.arange(n), 3, "in all, for training, validation and test")
        parts = _resample(dataset, spec, rng)
    return [Split(*_validate(dataset, pool, spec, rng), test) for pool, test in parts]


def training_split(dataset: Dataset, spec: DataSpec, seed: int) -> Split:
    """For fitting one model: no rows are held out for testing, beyond a given test set."""
    n = len(dataset.y) - dataset.n_test
    train, validation = _validate(dataset, np.arange(n), spec, np.random.default_rng([seed, 0]))
    return Split(train, validation, np.arange(n, len(dataset.y)))


class _Units:
    """The units among some rows, numbered from 0."""

    def __init__(self, dataset: Dataset, rows: np.ndarray) -> None:
        self.where, self.grouped = dataset.where, dataset.groups is not None
        ids = rows if dataset.groups is None else dataset.groups[rows]
        self.of_row = np.unique(ids, return_inverse=True)[1]
        self.sizes = np.bincount(self.of_row)
        k = len(dataset.classes)
        pairs, counts = np.unique(self.of_row * k + dataset.y[rows], return_counts=True)
        unit, label = np.divmod(pairs, k)
        by_count = np.lexsort((-counts, unit))
        self.main_class = label[by_count[np.searchsorted(unit, np.arange(len(self)))]]
        ends = np.cumsum(np.bincount(label, minlength=k))[:-1]
        self.holders = sorted(np.split(unit[np.argsort(label, kind="stable")], ends), key=len)

    def __len__(self) -> int:
        return len(self.sizes)

    def cover(self, free: np.ndarray, times: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of few `free` units that hold each class `times` over, or as near as can be."""
        chosen = np.zeros(len(self), bool)
        for holders in self.holders:
            spare = holders[free[holders] & ~chosen[holders]]
            wanted = np.clip(times - chosen[holders].sum(), 0, len(spare))
            chosen[rng.choice(spare, wanted, replace=False)] = True
        return chosen

    def carve(self, count: float, keep: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of about `count` rows that leaves `keep` units of each class behind."""
        free = ~self.cover(np.ones(len(self), bool), keep, rng)
        if not free.any():
            raise self.too_few()
        held = self.cover(free, 1, rng)
        rest = np.flatnonzero(free & ~held)
        # Draw each class's units at even steps from where `cover` left off, so that the part
        # as a whole is stratified.
        rest = rest[np.lexsort((rng.random(len(rest)), self.main_class[rest]))]
        label = self.main_class[rest]
        taken = np.bincount(self.main_class[held], minlength=len(self.holders))[label]
        rank = np.arange(len(rest)) - np.searchsorted(label, label) + taken
        step = (rank + 0.5) / np.bincount(self.main_class)[label]
        rest = rest[np.lexsort((rng.random(len(rest)), step))]
        reached = self.sizes[held].sum() + np.cumsum(self.sizes[rest]) - self.sizes[rest] / 2
        held[rest[reached < count]] = True
        return held[self.of_row]

    def too_few(self) -> InputError:
        return InputError(
            f"{self.where}: {len(self)} {'groups' if self.grouped else 'samples'} are too few "
            "to hold some out and still train on every class"
        )


def _resample(
    dataset: Dataset, spec: DataSpec, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of rows to learn from and rows to test on."""
    rows = np.arange(len(dataset.y))
    units = _Units(dataset, rows)
    if spec.resampling == "holdout":
        held = units.carve(TEST_SHARE * len(rows), 2, rng)
        yield rows[~held], rows[held]
    elif spec.resampling == "bootstrap":
        for _ in range(spec.folds):
            copies = _draw(units, rng)[units.of_row]
            yield np.repeat(rows, copies), rows[copies == 0]
    else:
        k = spec.folds if spec.resampling == "k-fold" else len(units)
        within(f"data: {spec.resampling}", splits=k)
        if k > len(units):
            raise InputError(f"data: folds = {k}, but there are only {len(units)} to deal out")
        folds = stratified_folds(units.main_class, k, rng)[units.of_row]
        for fold in range(k):
            yield rows[folds != fold], rows[folds == fold]


def _draw(units: _Units, rng: np.random.Generator) -> np.ndarray:
    """How often each unit is drawn. The first draws make sure of two units for each class."""
    sure = units.cover(np.ones(len(units), bool), 2, rng)
    if sure.all():
        raise units.too_few()
    while True:
        drawn = rng.integers(len(units), size=len(units) - sure.sum())
        copies = sure + np.bincount(drawn, minlength=len(units))
        if not copies.all():
            return copies


def _validate(
    dataset: Dataset, pool: np.ndarray, spec: DataSpec, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Divide `pool` into training and validation rows."""
    least = 2 if dataset.groups is None else 1
    _require(dataset, pool, least, "outside the test set, for training and validation")
    count, k = spec.validation, len(dataset.classes)
    if count < 1:
        count *= len(pool)
    elif not k <= count <= len(pool) - k:
        raise InputError(
            f"data: validation = {count} does not fit {len(pool):,} samples of {k} classes; "
            f"it must be from {k} to {len(pool) - k:,}"
        )
    held = _Units(dataset, pool).carve(count, 1, rng)
    train, validation = (
        rows[stratified_order(dataset.y[rows], rng)] for rows in (pool[~held], pool[held])
    )
    return train, validation


def _require(dataset: Dataset, rows: np.ndarray, least: int, purpose: str) -> None:
    counts = np.bincount(dataset.y[rows], minlength=len(dataset.classes))
    if counts.min() < least:
        small = counts.argmin()
        raise InputError(
            f"{dataset.where}, sample {np.argmax(dataset.y == small) + 1}: "
            f"class {dataset.classes[small].item()!r} is too small: "
            f"it has {counts.min()} of the {least} samples needed {purpose}"
        )
