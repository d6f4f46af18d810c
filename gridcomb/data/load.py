"""The one way in: `load` for training data, and `load_like` for whatever comes later."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gridcomb.data.dataset import Dataset, Layout, Part, Samples
from gridcomb.data.labels import class_indices, lookalikes, spelt_like
from gridcomb.data.limits import within
from gridcomb.data.named import NAMED
from gridcomb.data.readers.arrays import Bundle
from gridcomb.data.readers.sources import Hints, bundle, is_path, open_source, read_column
from gridcomb.data.shaping import learn_layout, shaped
from gridcomb.data.spec import ColumnFile, DataSpec
from gridcomb.errors import InputError, unknown

__all__ = ["NAMED", "load", "load_like"]


class _Rows(NamedTuple):
    """The parts of one set of samples, once they are known to agree."""

    where: str
    parts: dict[str, Part]
    labels: np.ndarray | None
    groups: np.ndarray | None

    @property
    def size(self) -> int:
        return len(next(iter(self.parts.values())))


def load(spec: DataSpec, folder: Path | None = None) -> Dataset:
    """Read and check all that `spec` names. `folder` holds a named set's original files."""
    source, later = spec.train, spec.test_views or spec.test
    if spec.name is not None:
        if spec.name not in NAMED:
            raise unknown("data set", spec.name, NAMED)
        source, later = NAMED[spec.name].sources(None if folder is None else Path(folder))
    train = _read_training(source, spec)
    labels = _labels(train)
    classes = np.sort(np.unique_values(labels))
    y = np.searchsorted(classes, labels)
    within(f"{train.where}, labels", classes=len(classes))
    if len(classes) < 2:
        raise InputError(f"{train.where}: every sample is of class {classes[0].item()!r}")
    layout = replace(learn_layout(train.parts, spec), classes=classes)
    views, images = shaped(train.parts, layout)
    test = None
    if later is not None:
        test = _read_later(later, layout, "test", spec)
        y = np.concatenate([y, class_indices(_labels(test), classes, test.where)])
        more_views, more_images = shaped(test.parts, layout)
        views = {name: np.concatenate([X, more_views[name]]) for name, X in views.items()}
        if images is not None and more_images is not None:
            images = np.concatenate([images, more_images])
    groups = _group_ids(train, test, spec)
    dataset = Dataset(views, images, y, classes, groups, test.size if test else 0, layout)
    where = spec.name or train.where
    parts = [*train.parts.values(), *(test.parts.values() if test else ())]
    return replace(dataset, summary=_summary(dataset, where, parts), where=where)


def load_like(source: Any, layout: Layout) -> Samples:
    """Read new samples, with or without labels, as the training data was read.

    Several views come as a dict by name, or as a list in the order of training.
    """
    rows = _read_later(source, layout, "data")
    labels = rows.labels
    if labels is not None and layout.classes is not None:
        labels = spelt_like(labels, layout.classes)
    return Samples(*shaped(rows.parts, layout), labels)


def _is_column(value: Any) -> bool:
    return isinstance(value, str | int)


def _read_training(source: Any, spec: DataSpec) -> _Rows:
    hints = Hints(spec.header, spec.decimal, spec.encoding)
    where = str(source) if is_path(source) else spec.name or "train"
    if spec.view_sources:
        given = _views(spec.views or {})
    else:
        given = bundle(source, where, spec.label, spec.groups)
    if spec.label is not None and not _is_column(spec.label):
        given = given._replace(labels=_beside(spec.label, "label", hints))
    opened = {
        name: open_source(item, where if len(given.sources) == 1 else f"view {name!r}", hints)
        for name, item in given.sources.items()
    }
    _same_length(opened)
    parts = {name: item for name, item in opened.items() if isinstance(item, Part)}
    if len(parts) < len(opened) or spec.ignore or (given.labels is None and _is_column(spec.label)):
        from gridcomb.data.roles import assign_roles

        parts = assign_roles(opened, spec, given.labels)
    return _agree(parts, given)


def _read_later(source: Any, layout: Layout, where: str, spec: DataSpec | None = None) -> _Rows:
    wanted = list(layout.sources) or ["raw"]
    listed = isinstance(source, list | tuple) and len(source) > 0
    if listed and (all(map(is_path, source)) or _are_views(source, wanted)):
        if len(source) != len(wanted):
            raise InputError(f"{where}: {len(source)} files, but training had: {', '.join(wanted)}")
        given = _views(dict(zip(wanted, source, strict=True)))
    elif isinstance(source, dict) and set(source) == set(wanted):
        given = _views(source)
    else:
        given = bundle(source, where, *((spec.label, spec.groups) if spec else ()))
    if len(wanted) == len(given.sources) == 1:
        given = given._replace(sources={wanted[0]: next(iter(given.sources.values()))})
    if missing := [name for name in wanted if name not in given.sources]:
        raise InputError(f"{where}: view {missing[0]!r} is missing; expected {', '.join(wanted)}")
    # A header is known by its likeness to the training one, so only its denial is passed on.
    header = False if spec and spec.header is False else None
    hints = Hints(header, spec.decimal if spec else None, layout.encoding)
    if spec and isinstance(spec.label, ColumnFile) and spec.label.test:
        given = given._replace(labels=_beside(spec.label, "label", hints, test=True))
    parts = {}
    for name in wanted:
        like = layout.sources.get(name)
        place = where if len(wanted) == 1 else f"{where}, view {name!r}"
        item = open_source(given.sources[name], place, replace(hints, like=like))
        whole = like and isinstance(item, Part) and np.shape(item.values[0]) == (like.count,)
        if not isinstance(item, Part) or (like and whole and like.count > len(like.features)):
            from gridcomb.data.roles import follow_roles

            item = follow_roles(item, like)
        parts[name] = item
    _same_length(parts)
    return _agree(parts, given)


def _are_views(source: Any, wanted: list[str]) -> bool:
    return len(wanted) > 1 and all(getattr(item, "ndim", 0) == 2 for item in source)


def _views(sources: dict[str, Any]) -> Bundle:
    """One source for each view; a pair or an npz file may bring the labels along."""
    bundles = {name: bundle(source, f"view {name!r}") for name, source in sources.items()}
    for name, given in bundles.items():
        if len(given.sources) > 1:
            raise InputError(f"view {name!r}: expected one table, not {', '.join(given.sources)}")
    return Bundle(
        {name: next(iter(given.sources.values())) for name, given in bundles.items()},
        _common({f"view {name!r}": given.labels for name, given in bundles.items()}, "label"),
        _common({f"view {name!r}": given.groups for name, given in bundles.items()}, "group"),
    )


def _beside(given: Any, kind: str, hints: Hints, test: bool = False) -> np.ndarray:
    if isinstance(given, ColumnFile):
        return read_column(given.test if test else given.file, kind, hints, given.column, kind)
    return read_column(given, kind, hints, kind=kind)


def _same_length(opened: dict[str, Any]) -> None:
    (first, one), *others = opened.items()
    for name, other in others:
        if len(other) != len(one):
            raise InputError(
                f"{other.where}: view {name!r} has {len(other):,} rows, "
                f"but view {first!r} has {len(one):,}"
            )


def _agree(parts: dict[str, Part], given: Bundle) -> _Rows:
    first = next(iter(parts.values()))
    where = first.where if len(parts) == 1 else f"{len(parts)} views"
    columns = []
    for kind in ("label", "group"):
        found = {f"{p.where}: view {name!r}": getattr(p, f"{kind}s") for name, p in parts.items()}
        values = getattr(given, f"{kind}s")
        values = _common(found, kind) if values is None else values
        if values is not None and len(values) != len(first):
            raise InputError(f"{where}: {len(first):,} samples, but {len(values):,} {kind}s")
        columns.append(values)
    return _Rows(where, parts, *columns)


def _common(columns: dict[str, np.ndarray | None], kind: str) -> np.ndarray | None:
    """The labels or groups of those views that have them, which must be the same."""
    given = [(where, values) for where, values in columns.items() if values is not None]
    for where, values in given[1:]:
        first = given[0][1]
        if len(values) != len(first):
            raise InputError(f"{where} has {len(values):,} rows, but another has {len(first):,}")
        if (differs := values.astype(str) != first.astype(str)).any():
            row = int(differs.argmax())
            raise InputError(
                f"{where} has {kind} {values[row].item()!r} for sample {row + 1}, "
                f"where {given[0][0].rpartition(': ')[2]} has {first[row].item()!r}"
            )
    return given[0][1] if given else None


def _labels(rows: _Rows) -> np.ndarray:
    if rows.labels is None:
        raise InputError(
            f"{rows.where}: there are no labels; they come from a column (`label`), an array "
            "named y, class folders, or an idx file named like the images' with labels-idx1"
        )
    return rows.labels


def _group_ids(train: _Rows, test: _Rows | None, spec: DataSpec) -> np.ndarray | None:
    names, later = train.groups, test.groups if test else None
    n_test = test.size if test else 0
    if spec.groups is not None and not _is_column(spec.groups):
        hints = Hints(encoding=spec.encoding)
        names = _beside(spec.groups, "group", hints)
        if isinstance(spec.groups, ColumnFile) and spec.groups.test:
            names = np.concatenate([names, _beside(spec.groups, "group", hints, test=True)])
        if len(names) not in (train.size, train.size + n_test):
            where = getattr(spec.groups, "file", "groups")
            raise InputError(f"{where}: {len(names):,} groups for {train.size:,} training samples")
        names, later = names[: train.size], names[train.size :]
    if names is None:
        if spec.groups is not None:
            raise InputError(f"{train.where}: there is no column {spec.groups!r} for `groups`")
        return None
    distinct, ids = np.unique(names, return_inverse=True)
    if test is None or later is None or not len(later):
        return np.concatenate([ids, np.full(n_test, len(distinct))])
    if (shared := np.isin(spelt_like(later, distinct).astype(str), distinct.astype(str))).any():
        raise InputError(
            f"{test.where}, sample {shared.argmax() + 1}: group {later[shared][0].item()!r} "
            "is in the training data too; a group must be in one part only"
        )
    return np.concatenate([ids, len(distinct) + np.unique(later, return_inverse=True)[1]])


def _summary(dataset: Dataset, where: str, parts: list[Part]) -> str:
    rows = f"{len(dataset.y) - dataset.n_test:,}"
    rows += f" training and {dataset.n_test:,} test" if dataset.n_test else ""
    if dataset.images is not None:
        facts = [f"{rows} images of {dataset.images.shape[1]} × {dataset.images.shape[2]}"]
    else:
        widths = " + ".join(f"{X.shape[1]:,}" for X in dataset.views.values())
        facts = [f"{rows} rows", f"{widths} features"]
    facts.append(f"{len(dataset.classes):,} classes")
    if dataset.groups is not None:
        facts.append(
            f"{len(np.unique(dataset.groups[: len(dataset.y) - dataset.n_test])):,} groups"
        )
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    if alike := lookalikes(dataset.classes):
        notes[f"{alike[0]!r} and {alike[1]!r} count as different classes"] = None
    return f"{where}: {'; '.join([', '.join(facts), *notes])}"
