"""The samples of a text table whose form is known, read by pandas and checked for length."""

import io
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gridcomb.data.limits import check_shape
from gridcomb.data.readers.dialect import Row, is_number, rows_of
from gridcomb.data.readers.files import count_lines
from gridcomb.data.table import Table
from gridcomb.errors import InputError

# As a float, a cell such as 007 or a long identifier would lose its spelling.
_KEEP_AS_TEXT = re.compile(r"0\d+|\d{16,}")
_HOLES = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_BLOCK = 2**18


class Form(NamedTuple):
    """How a file's samples are written."""

    delimiter: str
    width: int
    names: list[str] | None = None
    decimal: str | None = None


def read_body(path: Path, text: bytes, form: Form, first: int = 1, start: int = 0) -> Table:
    """The rows from line `start` on, of a text that begins at line `first`."""
    start, width = max(start, first), form.width
    offset = sum(map(len, islice(io.BytesIO(text), start - first)))

    def samples() -> Iterator[Row]:
        for row in rows_of(path, text, form.delimiter, start, offset):
            if len(row.cells) > width or row.raw < width:
                found = len(row.cells) if row.raw > width else row.raw
                raise InputError(f"{path}, line {row.line}: expected {width} cells, found {found}")
            yield row

    count = count_lines(text) + first - start + (not text.endswith(b"\n"))
    check_shape(path, count, width)
    try:
        top = list(islice(samples(), max(12, min(200, 20_000 // width))))
        if not top:
            raise InputError(f"{path}: there are no samples below the header")
        frame = _frame(text, offset, form, top)
    except pd.errors.ParserError as error:
        last = max(row.line for row in samples())
        if "EOF inside" in str(error):
            raise InputError(f"{path}, line {last}: a quote is never closed") from None
        raise InputError(f"{path}: {error}".strip()) from None
    whole = not frame.iloc[:, width:].notna().any(axis=None)
    if frame[width - 1].hasnans:  # which may be short rows, since pandas pads those
        marks = _count_delimiters(text, offset, form.delimiter)
        whole &= marks == len(frame) * (frame.shape[1] - 1) and form.delimiter != " "
        frame = frame.dropna(how="all")
    ends = text[-1000:]
    if whole and count - ends[len(ends.rstrip()) :].count(b"\n") + text.endswith(b"\n") == len(
        frame
    ):
        lines = np.arange(start, start + len(frame))
    else:
        lines = np.array([row.line for row in samples()])
    if len(lines) != len(frame):  # a row of nothing but marks for missing values was dropped
        lines = np.array([row.line for row in samples() if not set(row.cells) <= set(_HOLES)])
    if len(lines) != len(frame):
        lines = start + frame.index.to_numpy()
    frame, open_end = frame.iloc[:, :width], not text.endswith(b"\n")
    return Table(str(path), frame, form.names, lines, form.decimal, open_end=open_end)


def _count_delimiters(text: bytes, offset: int, delimiter: str) -> int:
    """Those outside quotes."""
    codes, count, quoted = np.frombuffer(text, np.uint8, offset=offset), 0, False
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK]
        marks, quotes = block == ord(delimiter), block == ord('"')
        if quoted or quotes.any():
            inside = np.logical_xor.accumulate(quotes) ^ quoted
            marks, quoted = marks & ~inside, bool(inside[-1])
        count += int(np.count_nonzero(marks))
    return count


def _frame(text: bytes, offset: int, form: Form, top: list[Row]) -> pd.DataFrame:
    raw_width = max(form.width, *(row.raw for row in top))
    words: dict[int, Any] = {}
    for i, cells in enumerate(
        zip_longest(*(row.cells for row in top[:: len(top) // 40 + 1]), fillvalue="")
    ):
        distinct = set(cells).difference(_HOLES)
        if form.decimal == form.delimiter or any(
            _KEEP_AS_TEXT.fullmatch(c) or not is_number(c) for c in distinct
        ):
            words[i] = "category" if len(distinct) < 0.75 * len(cells) else object

    def read(**settings: Any) -> pd.DataFrame:
        stream = io.BytesIO(text)
        stream.seek(offset)
        return pd.read_csv(
            stream,
            sep=r"\s+" if form.delimiter == " " else form.delimiter,
            names=range(raw_width),
            decimal="." if form.delimiter == "," else form.decimal or ".",
            skipinitialspace=b" " in text,
            keep_default_na=False,
            **settings,
        )

    try:
        holes: Any = _HOLES
        if words and b"NA" in text:  # which among words may be a class
            holes = {i: [""] if i in words else _HOLES for i in range(raw_width)}
        return read(dtype=dict.fromkeys(range(raw_width), float) | words, na_values=holes)
    except pd.errors.ParserError:
        raise
    except ValueError:  # a column of numbers holds something else further down
        return read(dtype=words, na_values=[""], low_memory=False)
