"""The one way in: `load` for training data, and `load_like` for whatever comes later."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data import notes
from gridcomb.data.dataset import Dataset, Layout, Samples
from gridcomb.data.grouping import group_ids, with_copies, with_groups, with_published
from gridcomb.data.labels import class_indices, spelt_like
from gridcomb.data.limits import within
from gridcomb.data.named import NAMED
from gridcomb.data.outputs import OutputsLayout
from gridcomb.data.readers.folders import split_folders
from gridcomb.data.readers.sources import Hints, is_path, open_batches
from gridcomb.data.reading import followed, read_later, read_training
from gridcomb.data.rows import Rows, gather
from gridcomb.data.shaping import learn_layout, shaped
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError, unknown
from gridcomb.words import counted

__all__ = ["NAMED", "load", "load_batches", "load_like"]


def load(spec: DataSpec, folder: Path | None = None) -> Dataset:
    """Read and check all that `spec` names. `folder` holds a named set's original files."""
    said: list[str] = []
    train, tests, layout = _read(spec, folder, said)
    labelled = ~np.ma.getmaskarray(_labels(train))
    sets = [_without_unlabelled(rows, said) for rows in with_groups([train, *tests], spec)]
    dataset = _stacked(sets, layout, spec.name or train.where)
    groups = dataset.groups
    if spec.tests:
        sizes = {name: rows.size for name, rows in zip(spec.tests, sets[1:], strict=True)}
        dataset = replace(dataset, test_sets=sizes)
    if (splits := sets[0].splits) is not None:
        dataset = with_published(dataset, splits, said)
    if spec.name is None:
        dataset = with_copies(dataset, said)
        said += notes.view_notes(dataset) + notes.image_notes(dataset)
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
    if isinstance(layout, OutputsLayout):
        return layout.read(source)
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
    labels = rows.labels if _has_labels(rows) else None
    if labels is not None and layout.classes is not None:
        labels = spelt_like(labels, layout.classes)
    return Samples(*shaped(rows.parts, layout), labels, rows.ids)


def _read(spec: DataSpec, folder: Path | None, said: list[str]) -> tuple[Rows, list[Rows], Layout]:
    """The training rows, each test set's rows, and the layout by which those were read."""
    source, later = spec.train, spec.test_views or spec.test
    pair = split_folders(Path(source)) if is_path(source) and not spec.has_test else None
    if pair:
        source, later = pair
    elif spec.name is not None:
        if spec.name not in NAMED:
            raise unknown("data set", spec.name, NAMED)
        source, later = NAMED[spec.name].sources(None if folder is None else Path(folder))
    train = read_training(source, spec)
    classes = np.unique(np.ma.compressed(_labels(train)))
    within(f"{train.where}, labels", classes=len(classes))
    if len(classes) < 2:
        wrapped = is_path(source) and Path(source, str(classes[0])).is_dir()
        hint = "; if that folder holds the classes' folders, name it instead" if wrapped else ""
        raise InputError(f"{train.where}: every sample is of class {classes[0].item()!r}{hint}")
    layout = replace(learn_layout(train.parts, spec), classes=classes)
    sources = spec.tests or ({} if later is None else {"test": later})
    tests = [read_later(one, layout, name, spec) for name, one in sources.items()]
    said += [note for rows in (train, *tests) for note in rows.notes]
    if pair and not _has_labels(tests[0]):
        said.append(f"The pictures in {tests.pop().where} have no labels, so they are not used.")
    elif pair:
        said.append(f"The test set is the folder {tests[0].where}.")
    if tests and train.splits is not None:
        raise InputError(f"{train.where}: `splits` gives the test rows, but it has a test set")
    return train, tests, layout


def _has_labels(rows: Rows) -> bool:
    return rows.labels is not None and np.ma.count(rows.labels) > 0


def _labels(rows: Rows) -> np.ndarray:
    if rows.labels is None or not _has_labels(rows):
        raise InputError(
            f"{rows.where}: there are no labels; they come from a column or a file (`label`), an "
            "array named y, class folders, or an idx file beside the images"
        )
    return rows.labels


def _without_unlabelled(rows: Rows, said: list[str]) -> Rows:
    labels = _labels(rows)
    if not (unknown := np.ma.getmaskarray(labels)).any():
        return rows
    said.append(f"Left out of {rows.where}: {counted(int(unknown.sum()), 'row')} without a label.")
    return rows._replace(labels=np.ma.getdata(labels)).take(np.flatnonzero(~unknown))


def _stacked(sets: list[Rows], layout: Layout, where: str) -> Dataset:
    """The training rows, then any test rows."""
    train, *tests = sets
    classes = layout.classes
    assert classes is not None
    y, ids = np.searchsorted(classes, _labels(train)), train.ids
    views, images = shaped(train.parts, layout)
    for test in tests:
        y = np.concatenate([y, class_indices(_labels(test), classes, test.where)])
        more_views, more_images = shaped(test.parts, layout)
        views = {name: np.concatenate([X, more_views[name]]) for name, X in views.items()}
        if images is not None and more_images is not None:
            images = np.concatenate([images, more_images])
        ids = None if ids is None or test.ids is None else np.concatenate([ids, test.ids])
    groups, n_test = group_ids(sets), len(y) - train.size
    return Dataset(views, images, y, classes, groups, n_test, layout, ids=ids, where=where)
