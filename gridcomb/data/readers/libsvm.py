"""LIBSVM text: `label index:value ...`, with the index base and width of the training file."""

import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.labels import as_labels
from gridcomb.data.limits import LIMITS, check_shape, within
from gridcomb.data.readers.arrays import fits_single, float_type, spread_rows
from gridcomb.data.readers.files import count_lines
from gridcomb.errors import InputError
from gridcomb.words import counted

_LINE = re.compile(rb"^[ \t]*(?:[^\s:#;]+[ \t]+)?(?:qid:\d+[ \t]+)?-?\d+:[^\s:;,]*(,\d+)?(\s|$)")
_STRAY_SHARE = 0.05
_FAULTS = (ValueError, OverflowError, IndexError)


def is_libsvm(text: bytes) -> bool:
    """Whether the first lines that hold more than a label have `index:value` after it."""
    lines = [line.partition(b"#")[0] for line in text[:100_000].split(b"\n", 200)[:200]]
    rows = [line for line in lines if len(line.split(None, 1)) > 1 or b":" in line]
    # A table may start with a time of day; only LIBSVM goes on in the same way.
    pairs = [line for line in rows if _LINE.match(line) and b":" in b"".join(line.split()[-2:])]
    pairs = [line for line in pairs if 2 * line.count(b":") >= len(line.split())]
    return 2 * len(pairs) >= len(rows) > 0


def parse_libsvm(path: Path, text: bytes, like: Columns | None) -> Part:
    def place(row: int) -> str:
        return f"{path}, line {next(islice(_lines(text), row, None))[0]}"

    def holder(entries: np.ndarray) -> str:
        return place(int(np.searchsorted(sparse.indptr, entries.argmax(), "right")) - 1)

    within(path, rows=count_lines(text))
    try:
        sparse, names, queries = _parse(text)
    except _FAULTS:
        sparse, names, queries = _parse_by_line(path, text)
    labels = as_labels(names, str(path), place, typed=False, optional=True)
    if len(queries) not in (0, len(labels)):
        raise InputError(f"{path}: only {len(queries):,} of {len(labels):,} lines have a qid")
    zeros = sparse.indices == 0
    if like is None and _is_kernel(sparse, zeros):
        raise InputError(
            f"{path}: this is a precomputed kernel, with serial numbers at index 0; its columns "
            "are samples, which no split could keep apart, so give the features themselves"
        )
    base = like.base if like else int(not zeros.any())
    width = like.count if like else max(1, sparse.shape[1] - base)
    if base and zeros.any():
        raise InputError(f"{holder(zeros)}: index 0, but the training data counts from 1")
    # A rare feature may be zero throughout training. Nothing was learnt of it, so it can go.
    stray = sparse.indices >= width + base
    if stray.sum() > _STRAY_SHARE * len(stray):
        raise InputError(
            f"{holder(stray)}: index {sparse.indices[stray][0]}, but the training data "
            f"has {width} features, from index {base}"
        )
    check_shape(path, sparse.shape[0], width)
    rows = sparse.shape[0]
    sparse.resize(rows, width + base)
    if like is None and fits_single(sparse.data):
        sparse.data = sparse.data.astype(float_type(sparse[spread_rows(rows)].toarray()))
    note = f"Left out of {path.name}: {counted(stray.sum(), 'value')} past the last training index."
    values = sparse[:, base:].toarray()
    groups = queries if len(queries) else None
    lines = np.arange(1, rows + 1)
    if count_lines(text) + (not text.endswith(b"\n")) != rows:
        lines = np.array([number for number, _, _ in _lines(text)])
    notes = (note,) if stray.any() else ()
    return Part(str(path), values, labels, groups, Columns.plain(width, base), notes, lines=lines)


def _is_kernel(sparse: Any, zeros: np.ndarray) -> bool:
    rows, serials = sparse.shape[0], np.sort(sparse.data[zeros])
    return sparse.shape[1] > rows and np.array_equal(serials, np.arange(1, rows + 1))


def _parse(text: bytes) -> tuple[Any, Any, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    # scikit-learn grows its array of query ids line by line, which takes quadratic time.
    queries = np.array(
        re.findall(rb"^[^#\n:]*qid:(\d{1,18})", text, re.M) if b"qid:" in text else []
    )
    sparse, labels = load_svmlight_file(io.BytesIO(text), zero_based=True)
    if sparse.shape[1] > LIMITS["columns"] + 1 or np.isinf(sparse.data).any():
        raise ValueError("a value is out of range")
    return sparse, labels, queries.astype(np.int64)


def _lines(text: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each sample's line number, its label if it has one, and its pairs."""
    for number, line in enumerate(io.BytesIO(text), 1):
        if words := line.partition(b"#")[0].split():
            yield number, b"" if b":" in words[0] else words.pop(0), b" ".join(words)


def _parse_by_line(path: Path, text: bytes) -> tuple[Any, Any, np.ndarray]:
    """For what scikit-learn does not do: labels that are words or absent, and a fault's line."""
    numbers, names, rows = zip(*_lines(text), strict=True)
    for number, name in zip(numbers, names, strict=True):
        if b"," in name:
            raise InputError(
                f"{path}, line {number}: {name.decode()!r:.40} is several labels, "
                "but a sample can have only one class"
            )
    try:
        sparse, _, queries = _parse(b"".join(b"0 %b\n" % row for row in rows))
    except _FAULTS as error:
        faults = ((n, _fault(row)) for n, row in zip(numbers, rows, strict=True))
        number, cause = next((f for f in faults if f[1]), (numbers[-1], str(error)))
        raise InputError(f"{path}, line {number}: {cause}") from None
    return sparse, list(names), queries


def _fault(row: bytes) -> str | None:
    last = -1
    for word in row.decode().split():
        if word.startswith("qid:"):
            continue
        left, _, right = word.partition(":")
        try:
            index, value = int(left), float(right)
        except ValueError:
            return f"expected index:value, not {word!r:.40}"
        if not 0 <= index <= LIMITS["columns"]:
            return f"index {index} is outside the limit of 0 to {LIMITS['columns']:,}"
        if index <= last:
            return f"index {index} comes after {last}; indices must rise along a line"
        if math.isinf(value):
            return f"the value at index {index} is infinite"
        last = index
    return None
