"""The one way in: `load` for training data, and `load_like` for whatever comes later."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data import copies, notes
from gridcomb.data.beside import read_beside
from gridcomb.data.dataset import Dataset, Layout, Samples
from gridcomb.data.labels import class_indices, spelt_like
from gridcomb.data.limits import within
from gridcomb.data.named import NAMED
from gridcomb.data.notes import counted
from gridcomb.data.readers.folders import split_folders
from gridcomb.data.readers.sources import Hints, is_path, open_batches
from gridcomb.data.reading import followed, read_later, read_training
from gridcomb.data.rows import Rows, gather
from gridcomb.data.shaping import learn_layout, shaped
from gridcomb.data.spec import ColumnFile, DataSpec
from gridcomb.errors import InputError, unknown

__all__ = ["NAMED", "load", "load_batches", "load_like"]


def load(spec: DataSpec, folder: Path | None = None) -> Dataset:
    """Read and check all that `spec` names. `folder` holds a named set's original files."""
    source, later = spec.train, spec.test_views or spec.test
    pair = split_folders(Path(source)) if is_path(source) and later is None else None
    if pair:
        source, later = pair
    elif spec.name is not None:
        if spec.name not in NAMED:
            raise unknown("data set", spec.name, NAMED)
        source, later = NAMED[spec.name].sources(None if folder is None else Path(folder))
    train = read_training(source, spec)
    labelled = _labelled(train)
    layout = learn_layout(train.parts, spec)
    test = None if later is None else _read_test(later, layout, train, spec)
    said = [*train.notes, *(test.notes if test else ())]
    if pair and test:
        if test.labels is None or not np.ma.count(test.labels):
            said.append(f"The pictures in {test.where} have no labels, so they are not used.")
            test = None
        else:
            said.append(f"The test set is the folder {test.where}.")
    train, test = _with_groups(train, test, spec)
    sets = [_without_unlabelled(rows, said) for rows in (train, test) if rows]
    dataset = _stacked(sets, layout, spec.name or train.where)
    groups = dataset.groups
    if spec.name is None:
        dataset = _with_copies(dataset, said)
        said += notes.view_notes(dataset)
    label = next(filter(None, (part.label_title for part in train.parts.values())), None)
    return replace(
        dataset,
        summary=notes.summary(dataset, groups, label),
        notes=tuple(dict.fromkeys([*said, *notes.class_notes(dataset)])),
        labelled=None if labelled.all() else labelled,
    )


def load_like(source: Any, layout: Layout) -> Samples:
    """Read new samples, with or without labels, as the training data was read.

    Several views come as a dict by name, or as a list in the order of training.
    """
    return _samples(read_later(source, layout, "data"), layout)


def load_batches(source: Any, layout: Layout) -> Iterator[Samples]:
    """`load_like` in bounded memory for delimited text and Parquet; all else is one batch."""
    if not is_path(source) or len(layout.sources) != 1:
        yield load_like(source, layout)
        return
    ((name, like),) = layout.sources.items()
    batches = open_batches(Path(source), Hints(None, None, layout.encoding, layout.sheet, like))
    if batches is None:
        yield load_like(source, layout)
    for table in batches or ():
        yield _samples(gather({name: followed(table, like)}, None, None), layout)


def _samples(rows: Rows, layout: Layout) -> Samples:
    labels = rows.labels if rows.labels is not None and np.ma.count(rows.labels) else None
    if labels is not None and layout.classes is not None:
        labels = spelt_like(labels, layout.classes)
    return Samples(*shaped(rows.parts, layout), labels, rows.ids)


def _read_test(source: Any, layout: Layout, train: Rows, spec: DataSpec) -> Rows:
    classes = np.unique(np.ma.compressed(train.labels))
    return read_later(source, replace(layout, classes=classes), "test", spec)


def _labelled(rows: Rows) -> np.ndarray:
    """A mask of the rows that have a label. Some must."""
    if rows.labels is None or not np.ma.count(rows.labels):
        raise InputError(
            f"{rows.where}: there are no labels; they come from a column or a file (`label`), an "
            "array named y, class folders, or an idx file named like the images' with labels-idx1"
        )
    return ~np.ma.getmaskarray(rows.labels)


def _without_unlabelled(rows: Rows, said: list[str]) -> Rows:
    if (labelled := _labelled(rows)).all():
        return rows
    said.append(f"Left out of {rows.where}: {counted(np.sum(~labelled), 'row')} without a label.")
    return rows._replace(labels=np.ma.getdata(rows.labels)).take(np.flatnonzero(labelled))


def _stacked(sets: list[Rows], layout: Layout, where: str) -> Dataset:
    """The training rows, then any test rows."""
    train, *tests = sets
    assert train.labels is not None
    classes = np.sort(np.unique_values(train.labels))
    within(f"{train.where}, labels", classes=len(classes))
    if len(classes) < 2:
        raise InputError(f"{train.where}: every sample is of class {classes[0].item()!r}")
    layout = replace(layout, classes=classes)
    y, ids, n_test = np.searchsorted(classes, train.labels), train.ids, 0
    views, images = shaped(train.parts, layout)
    for test in tests:
        assert test.labels is not None
        y, n_test = np.concatenate([y, class_indices(test.labels, classes, test.where)]), test.size
        more_views, more_images = shaped(test.parts, layout)
        views = {name: np.concatenate([X, more_views[name]]) for name, X in views.items()}
        if images is not None and more_images is not None:
            images = np.concatenate([images, more_images])
        ids = None if ids is None or test.ids is None else np.concatenate([ids, test.ids])
    groups = _group_ids(*sets)
    return Dataset(views, images, y, classes, groups, n_test, layout, ids=ids, where=where)


def _with_groups(train: Rows, test: Rows | None, spec: DataSpec) -> tuple[Rows, Rows | None]:
    """Groups given as one list may run on through the test set."""
    given = spec.groups
    if given is None or (train.groups is not None and isinstance(given, str | int | ColumnFile)):
        return train, test
    if isinstance(given, str | int):
        raise InputError(f"{train.where}: there is no column {given!r} for `groups`")
    source, column = (given.file, given.column) if isinstance(given, ColumnFile) else (given, None)
    beside = read_beside(source, "groups", Hints(encoding=spec.encoding), column, "group")
    names = np.asarray(beside.values)
    if test and len(names) == train.size + test.size:
        names, test = names[: train.size], test._replace(groups=names[train.size :])
    if len(names) != train.size:
        raise InputError(
            f"{beside.where}: {len(names):,} groups for {train.size:,} training samples"
        )
    return train._replace(groups=names), test


def _group_ids(train: Rows, test: Rows | None = None) -> np.ndarray | None:
    if train.groups is None:
        return None
    distinct, ids = np.unique(train.groups, return_inverse=True)
    if test is None:
        return ids
    if test.groups is None or np.ma.is_masked(test.groups):
        return np.concatenate([ids, len(distinct) + np.arange(test.size)])
    later = test.groups
    if (shared := np.isin(spelt_like(later, distinct).astype(str), distinct.astype(str))).any():
        raise InputError(
            f"{test.where}, sample {shared.argmax() + 1}: group {later[shared][0].item()!r} "
            "is in the training data too; a group must be in one part only"
        )
    return np.concatenate([ids, len(distinct) + np.unique(later, return_inverse=True)[1]])


def _with_copies(dataset: Dataset, said: list[str]) -> Dataset:
    """The same, with each row's copies in its group."""
    n, tables = len(dataset.y) - dataset.n_test, list(dataset.views.values())
    hashes = copies.fingerprints(tables if dataset.images is None else [dataset.images])
    if seen := np.count_nonzero(np.isin(hashes[n:], hashes[:n])):
        said.append(
            f"{seen:,} of the {dataset.n_test:,} test rows also occur in the training data."
        )
    firsts = copies.copy_groups(hashes[:n], [X[:n] for X in tables])
    if firsts is None:
        return dataset
    sizes = np.bincount(firsts)
    repeated = sizes[sizes > 1]
    said.append(
        f"{repeated.sum():,} rows are copies of {counted(len(repeated), 'distinct row')}; "
        "copies are kept together in every split."
    )
    groups = np.concatenate([firsts, np.arange(n, len(hashes))])
    if dataset.groups is not None:
        groups = copies.merged(dataset.groups, groups)
    return replace(dataset, groups=groups)
