"""A data set's training, validation and test rows, as its [data] table asks for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gridcomb.data.copies import fingerprints, first_places, merged
from gridcomb.data.dataset import Dataset
from gridcomb.data.limits import within
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError
from gridcomb.splitting import LEAST_TESTED, Split, Units, deal_folds, stratified_order

TEST_SHARE = 0.25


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
    elif dataset.published and spec.resampling == "holdout":
        if repeat >= len(dataset.published):
            raise InputError(
                f"{dataset.where}: it comes with {len(dataset.published)} splits, so `repeats` can "
                "be no more; `splits = false` draws new ones"
            )
        test = dataset.published[repeat]
        parts = iter([(np.delete(np.arange(n), test), test)])
    else:
        _require(dataset, np.arange(n), LEAST_TESTED, "for training, validation and test")
        parts = _resample(dataset, spec, rng)
    return [_split_of(dataset, *_validate(dataset, pool, spec, rng), test) for pool, test in parts]


def training_split(dataset: Dataset, spec: DataSpec, seed: int) -> Split:
    """For fitting one model: no rows are held out for testing, beyond a given test set."""
    n = len(dataset.y) - dataset.n_test
    train, validation = _validate(dataset, np.arange(n), spec, np.random.default_rng([seed, 0]))
    return _split_of(dataset, train, validation, np.arange(n, len(dataset.y)))


def cross_validated(dataset: Dataset, held_out: Split, k: int, seed: int) -> Split:
    """The same test rows, and all other rows in `k` folds."""
    pool = np.concatenate([held_out.train, held_out.validation])
    pool = pool[stratified_order(dataset.y[pool], seed)]
    found = _split_of(dataset, pool, pool, held_out.test, k)
    return found if dataset.images is not None else _with_patterns(found, dataset)


def _with_patterns(split: Split, dataset: Dataset) -> Split:
    """Equal rows get out-of-fold outputs from each other's labels.

    A rule that learnt from one of them could read the label of another, so they stay together,
    unless that leaves too few pieces to divide.
    """
    hashes = fingerprints(list(dataset.views.values()))[split.validation]
    patterns, groups = first_places(hashes), np.arange(len(hashes))
    if split.groups is not None:
        groups = first_places(split.groups)
        patterns = first_places(merged(groups, patterns))
    if np.array_equal(patterns, groups) or np.bincount(patterns).max() > len(hashes) / 4:
        return split
    return replace(split, patterns=patterns)


def _split_of(
    dataset: Dataset, train: np.ndarray, validation: np.ndarray, test: np.ndarray, k: int = 0
) -> Split:
    y, groups = dataset.y, None if dataset.groups is None else dataset.groups[validation]
    if groups is None and len(np.unique(validation)) < len(validation):
        groups = validation  # a bootstrap's copies
    folds = deal_folds(y[train], k, None, groups) if k else None
    train_groups = None if dataset.groups is None else dataset.groups[train]
    if train_groups is None and len(np.unique(train)) < len(train):
        train_groups = train
    return Split(train, validation, test, y[train], y[validation], groups, folds, train_groups)


def _units(dataset: Dataset, rows: np.ndarray) -> Units:
    return Units(dataset.y[rows], rows if dataset.groups is None else dataset.groups[rows])


def _carve(
    dataset: Dataset, rows: np.ndarray, count: float, keep: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    held = (units := _units(dataset, rows)).carve(count, keep, rng)
    if not held.any():
        raise _too_few(dataset, units)
    return rows[~held], rows[held]


def _too_few(dataset: Dataset, units: Units) -> InputError:
    return InputError(
        f"{dataset.where}: {len(units)} {'samples' if dataset.groups is None else 'groups'} "
        "are too few to hold some out and still train on every class"
    )


def _resample(
    dataset: Dataset, spec: DataSpec, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of rows to learn from and rows to test on."""
    rows = np.arange(len(dataset.y))
    if spec.resampling == "holdout":
        yield _carve(dataset, rows, TEST_SHARE * len(rows), 2, rng)
        return
    units = _units(dataset, rows)
    if spec.resampling == "bootstrap":
        for _ in range(spec.folds):
            copies = _draw(dataset, units, rng)[units.of_row]
            yield np.repeat(rows, copies), rows[copies == 0]
    else:
        dealt = np.ones(len(units), bool)
        dealt[units.of_row[untestable(dataset.y, units)[dataset.y]]] = False
        count = int(dealt.sum())
        k = spec.folds if spec.resampling == "k-fold" else max(2, count)
        within(f"data: {spec.resampling}", splits=k)
        if k > count:
            raise InputError(f"data: folds = {k}, but there are only {count} to deal out")
        folds = np.full(len(units), -1)
        folds[dealt] = deal_folds(units.main_class[dealt], k, rng)
        folds = folds[units.of_row]
        for fold in range(k):
            yield rows[folds != fold], rows[folds == fold]


def untestable(y: np.ndarray, units: Units) -> np.ndarray:
    """A mask of the classes that stay in training whole: they are tiny, or all in one group."""
    return (np.bincount(y) < LEAST_TESTED) | (units.spread < 2)


def _draw(dataset: Dataset, units: Units, rng: np.random.Generator) -> np.ndarray:
    """How often each unit is drawn. The first draws make sure of two units for each class."""
    sure = units.cover(np.ones(len(units), bool), 2, rng)
    if sure.all():
        raise _too_few(dataset, units)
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
    parts = _carve(dataset, pool, count, 1, rng)
    train, validation = (rows[stratified_order(dataset.y[rows], rng)] for rows in parts)
    return train, validation


def _require(dataset: Dataset, rows: np.ndarray, least: int, purpose: str) -> None:
    """Small classes stay in training, but two classes and half the rows must be left to judge."""
    counts = np.bincount(dataset.y[rows], minlength=len(dataset.classes))
    large = counts[counts >= least]
    if len(large) < 2 or large.sum() < len(rows) / 2:
        small = counts.argmin()
        others = len(counts) - len(large) - 1
        raise InputError(
            f"{dataset.where}, sample {np.argmax(dataset.y == small) + 1}: "
            f"class {dataset.classes[small].item()!r} is too small: "
            f"it has {counts.min()} of the {least} samples needed {purpose}"
            + (f"; so are {others:,} more of the {len(counts):,} classes" if others else "")
        )
