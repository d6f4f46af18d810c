"""MATLAB files of any version: one table or several views, and their labels."""

import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pymatreader import read_mat
from scipy.io.matlab import MatReadError, matfile_version

from gridcomb.data.labels import as_labels, is_one_hot
from gridcomb.data.limits import check_shape, within
from gridcomb.data.notes import listing
from gridcomb.data.readers.arrays import LABEL_NAMES, Bundle
from gridcomb.data.readers.files import DAMAGE, unreadable
from gridcomb.errors import InputError, unknown

_LABEL_NAMES = {*LABEL_NAMES, "gt", "gnd", "truth", "groundtruth", "truelabel", "truelabels"}
_SAMPLE_NAMES = {"x", "data", "fea", "features", "images"}
_COMPRESSED = 15
_FAULTS = (*DAMAGE, MatReadError, ValueError, TypeError, LookupError, RuntimeError, MemoryError)


def read_matlab(path: Path, label: Any, groups: Any, widths: Sequence[int]) -> Bundle:
    """Each matrix with a row or a column for every label is a view, as are a cell array's."""
    variables = dict(_flattened(_load(path)))
    if isinstance(label, str) and label.removeprefix("-").isdecimal():
        label = int(label)
    name = None if isinstance(label, int) else _label_name(variables, label, path, bool(widths))
    labels = None if name is None else _vector(variables.pop(name), f"{path}, {name}", "label")
    if isinstance(groups, str) and groups not in variables:
        raise InputError(f"{path}: {unknown('variable', groups, variables)}")
    grouped = variables.pop(groups if isinstance(groups, str) else "groups", None)
    # Of Xtrain and Xtest, only the one that goes with the labels.
    tested = "test" in (name or "").lower()
    matrices = {
        key: value
        for key, value in _matrices(variables)
        if (name is None or ("test" in key.lower()) == tested)
        and (labels is None or len(labels) in value.shape)
    }
    main = {key: value for key, value in matrices.items() if _word(key) in _SAMPLE_NAMES}
    matrices = main or matrices
    if not matrices:
        raise InputError(
            f"{path}: there is no matrix with a row for each sample; a MATLAB table is not read, "
            "so save it with writetable, or its columns with table2array"
        )
    count = len(labels) if labels is not None else _count(list(matrices.values()), widths)
    turned = any(value.shape[0] != count for value in matrices.values())
    views = {key: _by_sample(value, count, turned, path) for key, value in matrices.items()}
    unused = [
        key for key in variables if not any(re.fullmatch(rf"{re.escape(key)}\d*", v) for v in views)
    ]
    notes = [f"Left out: {listing('variable', map(repr, unused))}."] if unused else []
    return Bundle(
        views if len(views) > 1 else {"raw": next(iter(views.values()))},
        labels,
        None if grouped is None else _vector(grouped, f"{path}, groups", "group"),
        tuple(notes),
    )


def _load(path: Path) -> dict[str, Any]:
    try:
        within(path, bytes=path.stat().st_size)
        with path.open("rb") as file:
            version = matfile_version(file)[0]
        if version:
            within(path, bytes=sum(_sizes_in_hdf5(path) if version == 2 else _sizes(path)))
        with warnings.catch_warnings(action="ignore"):  # of objects, which are passed over
            return read_mat(path)
    except InputError:
        raise
    except _FAULTS as error:
        raise unreadable(path, error) from None


def _sizes(path: Path) -> Iterator[int]:
    """Each variable's bytes once unpacked, as the tag at its start has them."""
    with path.open("rb") as file:
        order: Any = "little" if file.read(128)[-2:] == b"IM" else "big"
        while len(tag := file.read(8)) == 8:
            end = file.tell() + int.from_bytes(tag[4:], order)
            if int.from_bytes(tag[:4], order) == _COMPRESSED:
                tag = zlib.decompressobj().decompress(file.read(1024), 8)
            yield int.from_bytes(tag[4:], order)
            file.seek(end)


def _sizes_in_hdf5(path: Path) -> list[int]:
    import h5py

    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sizes


def _flattened(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Variables in the order of their names, with a struct's fields in its place."""
    for name in sorted(variables, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(9), name)):
        if isinstance(value := variables[name], dict):
            yield from ((f"{name}.{key}", item) for key, item in _flattened(value))
        elif not name.startswith(("__", "#")):
            yield name, value


def _word(name: str) -> str:
    """ "x" for `X`, `X2` and `set.X`."""
    return re.sub(r"[\d_]", "", name.rpartition(".")[2].lower())


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) >= 2 and value.dtype.kind in "biuf"


def _matrices(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if _is_matrix(value):
            yield name, value
        elif _is_cell(value) and any(map(_is_matrix, value)):
            for i, item in enumerate(value, 1):
                yield f"{name}{i}", item if _is_matrix(item) else np.reshape(item, (-1, 1))


def _is_cell(value: Any) -> bool:
    return isinstance(value, list) or (getattr(value, "ndim", 0) == 1 and value.dtype == object)


def _label_name(variables: dict[str, Any], label: Any, path: Path, later: bool) -> str | None:
    if isinstance(label, str):
        found = [name for name in variables if label in (name, name.rpartition(".")[2])]
        if not found:
            raise InputError(f"{path}: {unknown('variable', label, variables)}")
    elif label is not None and not later:
        return None
    else:
        found = [
            name
            for name in variables
            if _word(name) in _LABEL_NAMES and _is_vector(variables[name])
        ]
        sides = {side for _, matrix in _matrices(variables) for side in matrix.shape}
        found = found or [
            name
            for name, value in variables.items()
            if not _is_matrix(value) and _is_vector(value) and len(value) in sides
            if len(set(map(str, value))) <= len(value) / 2
        ]
    first = [_vector(variables[name], f"{path}, {name}", "label") for name in found]
    if all(np.array_equal(first[0], other) for other in first[1:]):
        return found[0] if found else None
    if later:
        return None
    options = " or ".join(f"--label {name}" for name in found)
    raise InputError(
        f"{path}: several variables could be the label; name it with `label`: {options}"
    )


def _is_vector(value: Any) -> bool:
    if _is_cell(value):
        return len(value) > 0 and not any(map(_is_matrix, value))
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return is_one_hot(value) or is_one_hot(value.T)
    return getattr(value, "ndim", 0) == 1


def _vector(value: Any, where: str, kind: str) -> np.ndarray:
    if _is_cell(value) and len(value) and np.size(value[0]) > 1:  # the same labels for each view
        if not all(np.array_equal(value[0], other) for other in value):
            raise InputError(f"{where}: the views have different {kind}s")
        value = value[0]
    if isinstance(value, np.ndarray) and value.ndim == 2 and len(value) < value.shape[1]:
        value = value.T
    if _is_cell(value):
        value = [item if np.size(item) == 1 else None for item in value]
    return as_labels(value, where, kind=kind, optional=kind == "label")


def _count(matrices: list[Any], widths: Sequence[int]) -> int:
    """How many samples there are, where no labels tell."""
    rows, columns = matrices[0].shape[0], matrices[0].shape[-1]
    if widths:
        return columns if rows == widths[0] != columns else rows
    return rows if all(matrix.shape[0] == rows for matrix in matrices) else columns


def _by_sample(matrix: Any, count: int, turned: bool, path: Path) -> Any:
    """With the samples first. A square matrix lies as the other views do."""
    if hasattr(matrix, "toarray"):
        check_shape(path, *sorted(matrix.shape, reverse=True))
        try:
            matrix.check_format()  # since placing its values checks no bounds
        except ValueError as error:
            raise unreadable(path, error) from None
        matrix = matrix.toarray()
    return np.moveaxis(matrix, -1, 0) if turned and matrix.shape[-1] == count else matrix
