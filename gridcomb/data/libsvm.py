"""LIBSVM text: `label index:value ...`, with the index base and width of the training file."""

import io
import math
import re
from pathlib import Path

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.labels import as_labels
from gridcomb.data.limits import LIMITS, check_shape, within
from gridcomb.errors import InputError

_LINE = re.compile(rb"^[ \t]*(?:[^\s:#;]+[ \t]+)?(?:qid:\d+[ \t]+)?-?\d+:[^\s:;,]*(,\d+)?(\s|$)")
_STRAY_SHARE = 0.05


def is_libsvm(text: bytes) -> bool:
    """Whether the first lines that hold more than a label have `index:value` after it."""
    lines = [line.partition(b"#")[0] for line in text[:100_000].split(b"\n", 200)[:200]]
    rows = [line for line in lines if len(line.split(None, 1)) > 1 or b":" in line]
    # A table may start with a time of day; only LIBSVM goes on in the same way.
    pairs = [line for line in rows if _LINE.match(line) and b":" in b"".join(line.split()[-2:])]
    pairs = [line for line in pairs if 2 * line.count(b":") >= len(line.split())]
    return 2 * len(pairs) >= len(rows) > 0


def parse_libsvm(path: Path, text: bytes, like: Columns | None) -> Part:
    from sklearn.datasets import load_svmlight_file

    within(path, rows=text.count(b"\n"))
    # Labels are split off here, since scikit-learn takes only numbers, and never their absence.
    numbers, names, rows = [], [], []
    for number, line in enumerate(text.split(b"\n"), 1):
        if words := line.partition(b"#")[0].split(None, 1):
            numbers.append(number)
            names.append(b"" if b":" in words[0] else words.pop(0))
            rows.append(b" ".join([b"0", *words]))
    try:
        sparse = load_svmlight_file(io.BytesIO(b"\n".join(rows)), zero_based=True)[0]
        if sparse.shape[1] > LIMITS["columns"] + 1 or not np.isfinite(sparse.data).all():
            raise ValueError("a value is out of range")
    except (ValueError, OverflowError, IndexError) as error:
        faults = ((n, _fault(row)) for n, row in zip(numbers, rows, strict=True))
        number, cause = next((f for f in faults if f[1]), (numbers[-1], str(error)))
        raise InputError(f"{path}, line {number}: {cause}") from None
    del rows

    def place(row: int) -> str:
        return f"{path}, line {numbers[row]}"

    def holder(entries: np.ndarray) -> str:
        return place(int(np.searchsorted(sparse.indptr, entries.argmax(), "right")) - 1)

    labels = as_labels(names, str(path), place) if any(names) else None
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
    sparse.resize(sparse.shape[0], width + base)
    notes = (f"{stray.sum():,} values past the last training index left out",) * int(stray.any())
    values = sparse.toarray()[:, base:]
    return Part(str(path), values, labels, columns=Columns.plain(width, base), notes=notes)


def _fault(row: bytes) -> str | None:
    last = -1
    for word in row.decode().split()[1:]:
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
