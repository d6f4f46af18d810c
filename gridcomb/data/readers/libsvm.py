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
        sparse, names = _parse(text)
    except _FAULTS:
        sparse, names = _parse_by_line(path, text)
    labels = None if names is None else as_labels(names, str(path), place, typed=False)
    zeros = sparse.indices == 0
    base = like.base if like else int(not zeros.any())
    width = len(like.features) if like else max(1, sparse.shape[1] - base)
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
    notes = (f"{stray.sum():,} values past the last training index left out",) * int(stray.any())
    values = sparse[:, base:].toarray()
    return Part(str(path), values, labels, columns=Columns.plain(width, base), notes=notes)


def _parse(text: bytes) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    sparse, labels = load_svmlight_file(io.BytesIO(text), zero_based=True)
    if sparse.shape[1] > LIMITS["columns"] + 1 or not np.isfinite(sparse.data).all():
        raise ValueError("a value is out of range")
    return sparse, labels


def _lines(text: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each sample's line number, its label if it has one, and its pairs."""
    for number, line in enumerate(io.BytesIO(text), 1):
        if words := line.partition(b"#")[0].split():
            yield number, b"" if b":" in words[0] else words.pop(0), b" ".join(words)


def _parse_by_line(path: Path, text: bytes) -> tuple[Any, Any]:
    """For what scikit-learn does not do: labels that are words or absent, and a fault's line."""
    numbers, names, rows = zip(*_lines(text), strict=True)
    try:
        sparse = _parse(b"".join(b"0 %b\n" % row for row in rows))[0]
    except _FAULTS as error:
        faults = ((n, _fault(row)) for n, row in zip(numbers, rows, strict=True))
        number, cause = next((f for f in faults if f[1]), (numbers[-1], str(error)))
        raise InputError(f"{path}, line {number}: {cause}") from None
    return sparse, list(names) if any(names) else None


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
        if not math.isfinite(value):
            return f"the value at index {index} is missing or infinite"
        last = index
    return None
