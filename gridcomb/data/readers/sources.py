"""Tell what form a source has, and hand it to the reader for that form."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.labels import as_labels, is_one_hot
from gridcomb.data.readers import idx, libsvm, pictures
from gridcomb.data.readers.arrays import Bundle, as_samples, load_numpy, unbundle
from gridcomb.data.readers.files import as_utf8, decoded, read_chunks, whole_rows
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.data.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_PARQUET = (".parquet", ".pq")
_FOREIGN = (".ods", ".xlsb", ".h5", ".hdf5", ".pkl", ".pickle", ".json", ".feather", ".rds", ".sav")
_NOT_TEXT = {".npy", ".npz", ".mat", *_WORKBOOKS, *_PARQUET, *_FOREIGN}
_ARFF = re.compile(rb"(\s*%.*\n)*+\s*@(relation|attribute)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Hints:
    """What the user said about text files, or what the training data showed."""

    header: bool | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    like: Columns | None = None


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and source.ndim == 2


def bundle(
    source: Any, where: str, label: Any = None, groups: Any = None, widths: Sequence[int] = ()
) -> Bundle:
    """Take apart whatever holds several things: a pair, a dict, a file of arrays or xarray's types.

    `widths` are those of the training data's sources, if these samples come later.
    """
    if is_path(source):
        if Path(source).suffix.lower() == ".mat":
            from gridcomb.data.readers.matlab import read_matlab

            return read_matlab(Path(source), label, groups, widths)
        if Path(source).suffix.lower() != ".npz":
            return Bundle({"raw": source})
        where, source = str(source), load_numpy(Path(source))
    elif hasattr(source, "assign_coords"):
        variables = dict(source.data_vars) if hasattr(source, "data_vars") else {"X": source}
        if any(array.ndim > 1 for array in variables.values()):
            return unbundle({**_by_sample(variables), **source.coords}, where, label, groups)
        return Bundle({"raw": source.to_dataframe().reset_index(drop=True)})
    elif _is_pair(source):
        labels = as_labels(source[1], f"{where}, y", optional=True)
        return bundle(source[0], where)._replace(labels=labels)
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
    return depth(X) >= 2 and (depth(y) == 1 or _is_label_table(y))


def _is_label_table(y: Any) -> bool:
    return getattr(y, "ndim", 0) == 2 and (y.shape[1] == 1 or is_one_hot(np.asarray(y)))


def open_source(source: Any, where: str, hints: Hints) -> Part | Table:
    """One source's content. In a Table, the columns' roles are still to be settled."""
    if not is_path(source):
        return _in_memory(source, where)
    path = Path(source)
    if path.is_dir():
        return pictures.read_folder(path)
    if pictures.is_picture(path):
        return pictures.read_file(path)
    if path.suffix.lower() == ".npy":
        return _in_memory(load_numpy(path), str(path))
    content = _content(path, hints)
    if isinstance(content, np.ndarray):
        return _array(content, str(path), idx.idx_labels(path))
    if not isinstance(content, bytes):
        return content
    if idx.is_bitmaps(content):
        return idx.parse_bitmaps(path, content)
    if _ARFF.match(content):
        from gridcomb.data.readers.arff import parse_arff

        return parse_arff(path, content)
    if libsvm.is_libsvm(content):
        return libsvm.parse_libsvm(path, content, hints.like)
    from gridcomb.data.readers.delimited import parse_table

    return parse_table(path, content, hints.header, hints.decimal, hints.like)


def open_column(path: Path, hints: Hints, spaces: bool) -> np.ndarray | Table:
    """The content of a file of labels or groups."""
    content = _content(path, hints)
    if not isinstance(content, bytes):
        return content
    from gridcomb.data.readers.delimited import parse_column

    return parse_column(path, content, spaces)


def open_outputs(path: Path) -> np.ndarray | Table:
    """The content of a file of models' outputs."""
    content = _content(path, Hints())
    if not isinstance(content, bytes):
        return content
    from gridcomb.data.readers.delimited import parse_outputs

    return parse_outputs(path, content)


def open_batches(path: Path, hints: Hints) -> Iterator[Table] | None:
    """A file's rows, a few megabytes at a time; None if its form must be read whole."""
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        from gridcomb.data.readers.parquet import parquet_batches

        return parquet_batches(path)
    # A pipe cannot be read again after a look at its start.
    if suffix in _NOT_TEXT or not path.is_file() or pictures.is_picture(path):
        return None
    start, chunks = _peek(read_chunks(path))
    if idx.is_idx(start):
        return None
    start, pieces = _peek(whole_rows(decoded(path, chunks, hints.encoding)))
    if not start or idx.is_bitmaps(start) or _ARFF.match(start) or libsvm.is_libsvm(start):
        return None
    from gridcomb.data.readers.delimited import parse_batches

    return parse_batches(path, pieces, hints.header, hints.decimal, hints.like)


def _content(path: Path, hints: Hints) -> np.ndarray | bytes | Table:
    """An idx file's array, the table of a workbook or a Parquet file, or else text."""
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV, Parquet or npz")
    if suffix in _PARQUET:
        from gridcomb.data.readers.parquet import read_parquet

        return read_parquet(path)
    if suffix in _WORKBOOKS:
        from gridcomb.data.readers.workbook import read_workbook

        return read_workbook(path, hints.sheet, hints.header, hints.decimal, hints.like)
    start, chunks = _peek(read_chunks(path))
    if idx.is_idx(start):
        return idx.parse_idx(path, b"".join(chunks))
    return as_utf8(path, chunks, hints.encoding)


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = next(pieces, b"")
    return start, chain([start], pieces)


def _in_memory(source: Any, where: str) -> Part | Table:
    """Numbers are a Part. A DataFrame, or rows that hold text or None, are a Table."""
    if isinstance(source, list | tuple):
        with suppress(ValueError):  # rows of several lengths are refused below
            array = np.asarray(source)
            source = array if array.dtype.kind in "biuf" else np.array(source, object)
    mixed = isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "OUS"
    if not mixed and not is_frame(source):
        return _array(source, where)
    from gridcomb.data.table import Table

    return Table.from_frame(source, where)


def _array(values: Any, where: str, labels: np.ndarray | None = None) -> Part:
    array = as_samples(values, where)
    return Part(where, array, labels, columns=Columns.plain(array[0].size))
