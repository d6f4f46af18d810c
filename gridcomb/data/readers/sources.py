"""Tell what form a source has, and hand it to the reader for that form."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.labels import as_labels
from gridcomb.data.readers import idx, libsvm, pictures
from gridcomb.data.readers.arrays import Bundle, as_samples, load_numpy, unbundle
from gridcomb.data.readers.files import as_utf8, read_chunks
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.data.table import Table

_FOREIGN = {".xlsx", ".xls", ".ods", ".parquet", ".mat", ".h5", ".pkl", ".json", ".arff"}


@dataclass(frozen=True)
class Hints:
    """What the user said about text files, or what the training data showed."""

    header: bool | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    like: Columns | None = None


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and source.ndim == 2


def bundle(source: Any, where: str, label: Any = None, groups: Any = None) -> Bundle:
    """Take apart whatever holds several things: a pair, a dict, an npz file or xarray's types."""
    if is_path(source):
        if Path(source).suffix.lower() != ".npz":
            return Bundle({"raw": source})
        where, source = str(source), load_numpy(Path(source))
    elif hasattr(source, "assign_coords"):
        variables = dict(source.data_vars) if hasattr(source, "data_vars") else {"X": source}
        if any(array.ndim > 1 for array in variables.values()):
            return unbundle({**_by_sample(variables), **source.coords}, where, label, groups)
        return Bundle({"raw": source.to_dataframe().reset_index(drop=True)})
    elif _is_pair(source):
        return bundle(source[0], where)._replace(labels=as_labels(source[1], f"{where}, y"))
    if isinstance(source, Mapping):
        return unbundle(source, where, label, groups)
    return Bundle({"raw": source})


def _by_sample(variables: dict[Any, Any]) -> dict[Any, Any]:
    return {
        name: array.transpose("sample", ...) if "sample" in array.dims else array
        for name, array in variables.items()
    }


def _is_pair(source: Any) -> bool:
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False

    def depth(item: Any) -> int:
        if isinstance(item, list | tuple):
            return 1 + depth(item[0]) if item else 1
        return 2 if isinstance(item, Mapping) else getattr(item, "ndim", 0)

    X, y = source
    return depth(X) >= 2 and (depth(y) == 1 or getattr(y, "shape", ())[1:] == (1,))


def open_source(source: Any, where: str, hints: Hints) -> "Part | Table":
    """One source's content. In a Table, the columns' roles are still to be settled."""
    if is_frame(source):
        from gridcomb.data.table import Table

        return Table.from_frame(source, where)
    if not is_path(source):
        return _array(source, where)
    path = Path(source)
    suffix = path.suffix.lower()
    if path.is_dir():
        return pictures.read_folder(path)
    if suffix in pictures.SUFFIXES:
        return Part(str(path), [pictures.read_picture(path)])
    if suffix == ".npy":
        return _array(load_numpy(path), str(path))
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV or npz")
    content = _idx_or_text(path, hints)
    if isinstance(content, np.ndarray):
        return _array(content, str(path), idx.idx_labels(path))
    if idx.is_bitmaps(content):
        return idx.parse_bitmaps(path, content)
    if libsvm.is_libsvm(content):
        return libsvm.parse_libsvm(path, content, hints.like)
    from gridcomb.data.readers.delimited import parse_table

    return parse_table(path, content, hints.header, hints.decimal, hints.like)


def _idx_or_text(path: Path, hints: Hints) -> np.ndarray | bytes:
    rest = read_chunks(path)
    chunks = chain([start := next(rest, b"")], rest)
    if idx.is_idx(start):
        return idx.parse_idx(path, b"".join(chunks))
    return as_utf8(path, chunks, hints.encoding)


def _array(values: Any, where: str, labels: np.ndarray | None = None) -> Part:
    array = as_samples(values, where)
    return Part(where, array, labels, columns=Columns.plain(array[0].size))


def read_column(
    source: Any, where: str, hints: Hints, column: int | str | None = None, kind: str = "label"
) -> np.ndarray:
    """Labels or groups that come on their own: an array, or a file with one for each sample."""
    if not is_path(source):
        return as_labels(source, where, kind=kind)
    path = Path(source)
    if path.suffix.lower() in (".npy", ".npz"):
        values = load_numpy(path)
        if isinstance(values, dict):
            if len(values) > 1:
                found = unbundle({**values, "X": None}, str(path), column, None).labels
                if found is None:
                    raise InputError(f"{path}: expected one array, or one named y")
                return found
            values = next(iter(values.values()), np.empty(0))
    elif isinstance(content := _idx_or_text(path, hints), np.ndarray):
        values = content
    else:
        from gridcomb.data.readers.delimited import parse_column

        return parse_column(path, content, column, kind)
    if isinstance(column, int) and values.ndim == 2 and column in range(values.shape[1]):
        values = values[:, column]
    return as_labels(values, str(path), kind=kind)
