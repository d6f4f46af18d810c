"""The class probabilities of the user's own models, and the true labels, for `combine`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gridcomb.data.limits import within
from gridcomb.data.readers.arrays import LABEL_NAMES, as_numbers, check_finite, load_numpy
from gridcomb.data.readers.files import as_utf8, read_chunks
from gridcomb.data.readers.sources import Hints, is_frame, is_path, open_source, read_column
from gridcomb.errors import InputError

_LABELS_AND_CLASSES = (*LABEL_NAMES, "classes")


class Outputs(NamedTuple):
    profiles: np.ndarray  # (sample, member, class); each row sums to 1
    members: list[str]
    classes: list[str] | None  # where a header names them


class _Member(NamedTuple):
    name: str
    where: str
    values: np.ndarray
    classes: list[str] | None = None


def read_profiles(source: Any) -> np.ndarray:
    """Probabilities as (sample, member, class); `read_outputs` also gives the names."""
    return read_outputs(source).profiles


def read_outputs(source: Any) -> Outputs:
    """From one 3-D array, or a table for each member: as files, a list, a dict or an npz file."""
    members = _members(source, "", "outputs")
    if not members:
        raise InputError(f"{source if is_path(source) else 'outputs'}: there are no members")
    first = members[0]
    classes = next((member.classes for member in members if member.classes), None)
    within(first.where, classes=first.values.shape[1], values=first.values.size * len(members))
    tables = []
    for member in members:
        if member.values.shape != first.values.shape:
            raise InputError(
                f"{member.where}: the shape (sample, class) is {member.values.shape}, "
                f"but in {first.where} it is {first.values.shape}"
            )
        values = _probabilities(member)
        if classes and member.classes and member.classes != classes:
            if sorted(member.classes) != sorted(set(classes)):
                raise InputError(f"{member.where}: the classes are {member.classes}, not {classes}")
            values = values[:, [member.classes.index(name) for name in classes]]
        tables.append(values)
    names = [member.name or f"member{i}" for i, member in enumerate(members, 1)]
    names = [name if names.count(name) == 1 else f"{name}#{i}" for i, name in enumerate(names, 1)]
    return Outputs(np.stack(tables, axis=1), names, classes)


def read_labels(source: Any) -> np.ndarray:
    """The user's labels, one for each sample, from an array or an npy, npz, idx or text file."""
    return read_column(source, "labels", Hints())


def _members(source: Any, name: str, where: str) -> list[_Member]:
    if is_path(source):
        path = Path(source)
        where, name = os.fspath(source), name or Path(path.name.removesuffix(".gz")).stem
        if path.suffix.lower() not in (".npy", ".npz"):
            from gridcomb.data.readers.delimited import parse_outputs

            return [_table(parse_outputs(path, as_utf8(path, read_chunks(path))), name)]
        source = load_numpy(path)
    if isinstance(source, Mapping) or hasattr(source, "data_vars"):
        items = {str(k): v for k, v in source.items() if str(k).lower() not in _LABELS_AND_CLASSES}
        found = [
            member
            for key, item in items.items()
            for member in _members(
                item, name if name and len(items) == 1 else key, f"{where}, {key}"
            )
        ]
        if "classes" in source:
            classes = np.asarray(source["classes"]).astype(str).tolist()
            found = [member._replace(classes=classes) for member in found]
        return found
    if isinstance(source, list | tuple) and all(is_path(s) or hasattr(s, "ndim") for s in source):
        return [m for i, item in enumerate(source, 1) for m in _members(item, "", f"member {i}")]
    if is_frame(source):
        return [_table(open_source(source, where, Hints()), name)]
    return _split(source, name, where)


def _split(source: Any, name: str, where: str) -> list[_Member]:
    if set(getattr(source, "dims", ())) == {"sample", "member", "class"}:
        source = source.transpose("sample", "member", "class")
    labelled = source.coords if hasattr(source, "assign_coords") else {}
    coords = {k: v.values.astype(str).tolist() for k, v in labelled.items()}
    values = as_numbers(source, where)
    if values.ndim not in (1, 2, 3) or not values.size:
        raise InputError(
            f"{where}: expected (sample, member, class), or (sample, class) for one member, "
            f"not shape {values.shape}"
        )
    check_finite(values, where)
    if values.ndim < 3:
        return [_Member(name, where, _two_sided(values), coords.get("class"))]
    names = coords.get("member", [""] * values.shape[1])
    return [
        _Member(member, f"{where}, member {i + 1}", values[:, i], coords.get("class"))
        for i, member in enumerate(names)
    ]


def _table(table: Any, name: str) -> _Member:
    from gridcomb.data.roles import row_numbers

    left_out = row_numbers(table)
    left_out += [i for i, n in enumerate(table.names or []) if n.lower() in LABEL_NAMES[:-1]]
    columns = [i for i in range(table.width) if i not in left_out]
    names = table.names or [str(column) for column in table.frame.columns] * table.typed
    classes = [names[i] for i in columns] if names and len(columns) > 1 else None
    values = table.numbers(columns, mend="keep only a column for each class")
    return _Member(name, table.where, _two_sided(values), classes)


def _two_sided(values: np.ndarray) -> np.ndarray:
    """A lone column is the probability of the second of two classes."""
    values = values.reshape(len(values), -1)
    return np.hstack([1.0 - values, values]) if values.shape[1] == 1 else values


def _probabilities(member: _Member) -> np.ndarray:
    values = member.values.astype(float)
    if member.classes and len(member.classes) != values.shape[1]:
        raise InputError(
            f"{member.where}: {values.shape[1]} columns, but the classes are {member.classes}"
        )
    if (outside := (values < -1e-6) | (values > 1 + 1e-3)).any():
        row = int(outside.any(axis=1).argmax())
        raise InputError(
            f"{member.where}, sample {row + 1}: {values[outside][0]:g} is not a probability; "
            "put logits through a softmax first, and divide percentages by 100"
        )
    values = values.clip(0)
    sums = values.sum(axis=1, keepdims=True)
    # Printed with two decimals, each entry may be off by 0.005.
    if (off := np.abs(sums - 1) > min(0.1, 0.005 * values.shape[1]) + 1e-9).any():
        row = int(off.argmax())
        raise InputError(
            f"{member.where}, sample {row + 1}: the probabilities sum to {sums[row, 0]:g}, not 1"
        )
    return values / sums
