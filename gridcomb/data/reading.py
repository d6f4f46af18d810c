"""From the sources that a user names to rows: for training, and for whatever comes later."""

from dataclasses import replace
from typing import Any

import numpy as np

from gridcomb.data.beside import read_beside
from gridcomb.data.dataset import Columns, Layout, Part
from gridcomb.data.identifiers import has_non_features
from gridcomb.data.picture_labels import labelled
from gridcomb.data.published import published_splits
from gridcomb.data.readers.arrays import Bundle
from gridcomb.data.readers.sources import Hints, bundle, is_path, open_source
from gridcomb.data.rows import Rows, common, gather
from gridcomb.data.shaping import is_matrix
from gridcomb.data.spec import ColumnFile, DataSpec
from gridcomb.errors import InputError


def read_training(source: Any, spec: DataSpec) -> Rows:
    hints = Hints(spec.header, spec.decimal, spec.encoding, spec.sheet)
    where = str(source) if is_path(source) else spec.name or "train"
    if spec.view_sources:
        given = _views(spec.views or {})
    else:
        given = bundle(source, where, spec.label, spec.groups)
    opened: dict[str, Any] = {
        name: open_source(item, _place(where, name, given), hints)
        for name, item in given.sources.items()
        if not (isinstance(spec.splits, str) and name == spec.splits)
    }
    labels = _values(given.labels, where)
    column = spec.label if isinstance(spec.label, str | int) and labels is None else None
    if spec.label is not None and not _names_columns(spec.label, opened):
        labels = _beside(spec.label, "label", hints)
    if labels is None:
        opened = {name: _with_labels(item, hints, column, None) for name, item in opened.items()}
    arrays = {name: item for name, item in opened.items() if isinstance(item, Part)}
    named = (spec.ignore or spec.keep or column is not None) and len(arrays) == len(opened)
    pixels = spec.image_shape is not None or spec.name is not None

    def needs_roles(part: Part) -> bool:
        return is_matrix(part) and bool(
            named or (not pixels and has_non_features(np.asarray(part.values)))
        )

    tables = {n: item for n, item in opened.items() if n not in arrays or needs_roles(item)}
    if not tables and (spec.ignore or spec.keep):
        raise InputError(f"{where}: this is not a table, so `ignore` and `keep` do not apply")
    if tables:
        own = (replace(p, values=p.labels) for p in arrays.values() if p.labels is not None)
        opened |= _with_roles(tables, spec, next(own, None) if labels is None else labels)
    groups = _values(given.groups, where)
    if isinstance(spec.groups, ColumnFile):
        beside = _beside(spec.groups, "group", hints)
        groups = beside if len(beside) == len(next(iter(opened.values()))) else groups
    rows = gather(opened, labels, groups, given.notes)
    return rows._replace(splits=published_splits(spec, given.arrays, rows.size))


def read_later(source: Any, layout: Layout, where: str, spec: DataSpec | None = None) -> Rows:
    wanted = list(layout.sources) or ["raw"]
    listed = isinstance(source, list | tuple) and len(source) > 0
    if listed and (all(map(is_path, source)) or _are_views(source, wanted)):
        if len(source) != len(wanted):
            raise InputError(f"{where}: {len(source)} files, but training had: {', '.join(wanted)}")
        given = _views(dict(zip(wanted, source, strict=True)))
    elif isinstance(source, dict) and set(source) == set(wanted):
        given = _views(source)
    else:
        label, groups = (spec.label, spec.groups) if spec else (None, None)
        given = bundle(source, where, label, groups, [one.count for one in layout.sources.values()])
    if len(wanted) == len(given.sources) == 1:
        given = given._replace(sources={wanted[0]: next(iter(given.sources.values()))})
    if missing := [name for name in wanted if name not in given.sources]:
        raise InputError(f"{where}: view {missing[0]!r} is missing; expected {', '.join(wanted)}")
    # A header is known by its likeness to the training one, so only its denial is passed on.
    header = False if spec and spec.header is False else None
    hints = Hints(header, spec.decimal if spec else None, layout.encoding, layout.sheet)
    labels, groups = _values(given.labels, where), _values(given.groups, where)
    if spec and isinstance(spec.label, ColumnFile) and spec.label.test:
        labels = _beside(spec.label, "label", hints, test=True)
    if spec and isinstance(spec.groups, ColumnFile) and spec.groups.test:
        groups = _beside(spec.groups, "group", hints, test=True)
    column = spec.label if spec and isinstance(spec.label, str | int) else None
    parts = {}
    for name in wanted:
        like = layout.sources.get(name)
        place = where if len(wanted) == 1 else f"{where}, view {name!r}"
        item = open_source(given.sources[name], place, replace(hints, like=like))
        if labels is None:
            item = _with_labels(item, hints, column, layout.classes)
        parts[name] = followed(item, like)
    return gather(parts, labels, groups)


def followed(item: Any, like: Columns | None) -> Part:
    """A later source with the columns that training took from it."""
    if isinstance(item, Part):
        if like is None or not is_matrix(item):
            return item
        width = np.shape(item.values)[1]
        if not like.categorical and not len(like.features) < width <= like.count:
            return item
    from gridcomb.data.following import follow_roles

    return _as_read(follow_roles(_table(item), like), item)


def _with_roles(opened: dict[str, Any], spec: DataSpec, labels: Part | None) -> dict[str, Part]:
    from gridcomb.data.roles import assign_roles

    parts = assign_roles({name: _table(item) for name, item in opened.items()}, spec, labels)
    return {name: _as_read(part, opened[name]) for name, part in parts.items()}


def _table(item: Any) -> Any:
    from gridcomb.data.table import Table

    return Table.from_frame(item.values, item.where) if isinstance(item, Part) else item


def _as_read(part: Part, item: Any) -> Part:
    """A matrix's columns may have been given roles, but the rest of what was read still holds."""
    if not isinstance(item, Part):
        return part
    columns = part.columns and item.columns and replace(part.columns, base=item.columns.base)
    kept = {key: getattr(item, key) for key in ("labels", "groups", "lines")}
    kept = {key: value for key, value in kept.items() if value is not None}
    return replace(part, columns=columns, notes=(*item.notes, *part.notes), **kept)


def _with_labels(item: Any, hints: Hints, column: Any, classes: np.ndarray | None) -> Any:
    pictures = isinstance(item, Part) and isinstance(item.values, list)
    return labelled(item, hints, column, classes) if pictures else item


def _names_columns(label: Any, opened: dict[str, Any]) -> bool:
    """Whether `label` names a column or a one-hot code's columns, and is not the labels."""
    if not isinstance(label, list):
        return isinstance(label, str | int)
    names = {name for item in opened.values() for name in getattr(item, "names", None) or ()}
    return (
        all(isinstance(name, str) and name in names for name in label)
        and len(set(label)) == len(label) > 0
    )


def _place(where: str, name: str, given: Bundle) -> str:
    return where if len(given.sources) == 1 else f"view {name!r}"


def _values(values: np.ndarray | None, where: str) -> Part | None:
    return None if values is None else Part(where, values)


def _are_views(source: Any, wanted: list[str]) -> bool:
    return len(wanted) > 1 and all(getattr(item, "ndim", 0) >= 2 for item in source)


def _views(sources: dict[str, Any]) -> Bundle:
    """One source for each view; a pair or an npz file may bring the labels along."""
    bundles = {name: bundle(source, f"view {name!r}") for name, source in sources.items()}
    for name, given in bundles.items():
        if len(given.sources) > 1:
            raise InputError(f"view {name!r}: expected one table, not {', '.join(given.sources)}")
    return Bundle(
        {name: next(iter(given.sources.values())) for name, given in bundles.items()},
        common({f"view {name!r}": given.labels for name, given in bundles.items()}, "label"),
        common({f"view {name!r}": given.groups for name, given in bundles.items()}, "group"),
    )


def _beside(given: Any, kind: str, hints: Hints, test: bool = False) -> Part:
    if isinstance(given, ColumnFile):
        return read_beside(given.test if test else given.file, kind, hints, given.column, kind)
    return read_beside(given, kind, hints, kind=kind)
