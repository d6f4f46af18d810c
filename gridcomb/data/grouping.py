"""Which rows must stay in one part: those of the user's groups, and copies of a row."""

from dataclasses import replace

import numpy as np

from gridcomb.data import copies
from gridcomb.data.beside import read_beside
from gridcomb.data.dataset import Dataset
from gridcomb.data.labels import spelt_like
from gridcomb.data.readers.sources import Hints
from gridcomb.data.rows import Rows
from gridcomb.data.spec import ColumnFile, DataSpec
from gridcomb.errors import InputError
from gridcomb.words import counted

_FEW_COPIES = 0.05  # of the rows


def with_groups(sets: list[Rows], spec: DataSpec) -> list[Rows]:
    """The training set and the test sets. Groups given as one list may run on through them all."""
    given, train = spec.groups, sets[0]
    if given is None or (train.groups is not None and isinstance(given, str | int | ColumnFile)):
        return sets
    if isinstance(given, str | int):
        raise InputError(f"{train.where}: there is no column {given!r} for `groups`")
    source, column = (given.file, given.column) if isinstance(given, ColumnFile) else (given, None)
    beside = read_beside(source, "groups", Hints(encoding=spec.encoding), column, "group")
    ends = np.cumsum([rows.size for rows in sets])
    if len(beside) not in (ends[0], ends[-1]):
        raise InputError(
            f"{beside.where}: {len(beside):,} groups for {train.size:,} training samples"
        )
    pairs = zip(sets, np.split(np.asarray(beside.values), ends[:-1]), strict=True)
    return [rows._replace(groups=names) if len(names) else rows for rows, names in pairs]


def group_ids(sets: list[Rows]) -> np.ndarray | None:
    """Each row's group as a number. Test rows whose groups are not known stand alone."""
    train, *tests = sets
    if train.groups is None:
        return None
    distinct, ids = np.unique(train.groups, return_inverse=True)
    for test in tests:
        own, later = np.arange(test.size), test.groups
        if later is not None and not np.ma.is_masked(later):
            shared = np.isin(spelt_like(later, distinct).astype(str), distinct.astype(str))
            if shared.any():
                raise InputError(
                    f"{test.where}, sample {shared.argmax() + 1}: group {later[shared][0].item()!r}"
                    " is in the training data too; a group must be in one part only"
                )
            own = np.unique(later, return_inverse=True)[1]
        ids = np.concatenate([ids, ids.max() + 1 + own])
    return ids


def with_published(dataset: Dataset, splits: np.ndarray, said: list[str]) -> Dataset:
    """The same, with the splits of a mask (split, row), none of which may divide a group."""
    for i, test in enumerate(splits, 1):
        groups = dataset.groups
        if groups is not None and np.isin(groups[test], groups[~test]).any():
            raise InputError(f"splits: split {i} divides a group; a group must be in one part only")
        if test.all() or not test.any():
            raise InputError(f"splits: split {i} has no labelled rows on one of its sides")
    said.append(f"The test rows are those of the {counted(len(splits), 'split')} in the data.")
    return replace(dataset, published=[np.flatnonzero(test) for test in splits])


def with_copies(dataset: Dataset, said: list[str]) -> Dataset:
    """The same, with each row's copies in its group. Given test rows stay where they are."""
    n, tables = len(dataset.y) - dataset.n_test, list(dataset.views.values())
    hashes = copies.fingerprints(tables if dataset.images is None else [dataset.images, *tables])
    tests = dataset.published or [np.arange(n, len(hashes))]
    seen = sum(np.isin(hashes[test], np.delete(hashes, test)).sum() for test in tests if len(test))
    if seen:
        total = sum(map(len, tests))
        said.append(f"{seen:,} of the {total:,} test rows also occur in the training data.")
    firsts = copies.copy_groups(hashes[:n], [X[:n] for X in tables])
    if firsts is None:
        return dataset
    sizes = np.bincount(firsts)
    repeated = sizes[sizes > 1]
    found = f"{repeated.sum():,} rows are copies of {counted(len(repeated), 'distinct row')}"
    groups = np.concatenate([firsts, np.arange(n, len(hashes))])
    if dataset.groups is not None:
        groups = copies.merged(dataset.groups, groups)
        if np.bincount(groups[:n]).max() > max(n / 2, int(np.bincount(dataset.groups[:n]).max())):
            if repeated.sum() > _FEW_COPIES * n:
                raise InputError(
                    f"{dataset.where}: {found}, and they run across most of the `groups`, so no "
                    "split keeps both together; remove the copies, or leave out `groups`"
                )
            # A few rows that unrelated groups have in common are the same by chance.
            said.append(f"{found}, but they occur across most groups, so `groups` alone decides.")
            return dataset
    said.append(f"{found}; copies are kept together wherever rows are split.")
    return replace(dataset, groups=groups)
