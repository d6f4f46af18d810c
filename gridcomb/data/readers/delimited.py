"""CSV, TSV and white-space-separated text as a Table."""

import io
import re
from collections import Counter
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridcomb.data.dataset import Columns
from gridcomb.data.labels import folded
from gridcomb.data.limits import check_shape
from gridcomb.data.readers import dialect
from gridcomb.data.readers.arrays import LABEL_NAMES
from gridcomb.data.readers.dialect import Row, is_number
from gridcomb.data.readers.files import count_lines
from gridcomb.data.roles import named_label, row_numbers
from gridcomb.data.shaping import find_column
from gridcomb.data.table import Table, is_word, to_number
from gridcomb.errors import InputError

# As a float, a cell such as 007 or a long identifier would lose its spelling.
_KEEP_AS_TEXT = re.compile(r"0\d+|\d{16,}")


def parse_table(
    path: Path,
    text: bytes,
    header: bool | None = None,
    decimal: str | None = None,
    like: Columns | None = None,
) -> Table:
    delimiter, rows = dialect.first_rows(path, text)
    rows = dialect.without_title(rows, delimiter)
    if header is None:
        header = dialect.has_header(rows, like)
    if header is None:
        odd = [cell for cell in rows[0].cells[:-1] if not is_number(cell)]
        raise InputError(
            f"{path}, line {rows[0].line}: cannot tell whether this is a header or a sample"
            + (f", in which {odd[-1]!r:.40} is not a number" if odd else "")
            + "; set `header` to true or false (--header, --no-header)"
        )
    if decimal is None:
        try:
            decimal = dialect.decimal_mark(path, text, rows[header:], delimiter)
        except InputError:
            if like is None or like.decimal is None:
                raise
            decimal = like.decimal
    return _read(path, text, delimiter, rows, header, decimal)


def parse_outputs(path: Path, text: bytes) -> Table:
    """A model's probabilities. A first row of whole numbers, all different, names the classes."""
    delimiter, rows = dialect.first_rows(path, text)
    rows = dialect.without_title(rows, delimiter)
    first, *body = (row.cells[not rows[0].cells[0] :] for row in rows)  # less pandas's index
    values = {to_number(cell.replace(",", "."), ".") for cell in first}
    classes = len(values) == len(first) > 1 and all(value.is_integer() for value in values)
    if classes and values == {0, 1}:
        # This is a row of probabilities too. A wrong call shows when the labels are counted.
        classes = first == ["0", "1"] and first not in body and first[::-1] not in body
    return parse_table(path, text, classes or bool(dialect.has_header(rows, None)))


def parse_column(path: Path, text: bytes, column: int | str | None, kind: str) -> np.ndarray:
    """Labels or groups from a file of their own.

    A wrong call on the header cannot pass unseen here, since the count would then be off.
    """
    delimiter, rows = dialect.first_rows(path, text, spaces=column is not None)
    rows = dialect.without_title(rows, delimiter)
    if dialect.usual_width(rows) == 1:
        lead = _lead([row.cells[0] for row in dialect.rows_of(path, text, delimiter)])
        header, rows = lead > 0, rows[max(0, lead - 1) :]
    else:
        header = bool(dialect.has_header(rows, None))
    table = _read(path, text, delimiter, rows, header, None)
    if column is not None:
        return table.labels(find_column(table.names, table.width, column, str(path)), kind)
    others = sorted(set(range(table.width)) - set(row_numbers(table)))
    found = others[0] if len(others) == 1 else named_label(table) if kind == "label" else None
    if found is None:
        raise InputError(f"{path}: cannot tell which column holds the {kind}s; set `column`")
    return table.labels(found, kind)


def _lead(cells: list[str]) -> int:
    """How many cells of a column are its title and header: words at the top that never recur."""
    counts = Counter(map(folded, cells))
    named = int(cells[0].lower() in (*LABEL_NAMES, "group", "groups"))
    # Where most words come once, such as one patient to a row, only a usual name is a header.
    if is_word(cells[-1]) and 2 * len(counts) > len(cells) + 6:
        return named
    top = enumerate(cells[:6])
    return next((i for i, cell in top if counts[folded(cell)] > 1 or not is_word(cell)), named)


def _read(
    path: Path, text: bytes, delimiter: str, rows: list[Row], header: bool, decimal: str | None
) -> Table:
    body = rows[header:]
    if not body:
        raise InputError(f"{path}: there are no samples below the header")
    width, names = dialect.usual_width(body), None
    if header:
        names = rows[0].cells
        if len(names) == width - 1 and len({row.cells[0] for row in body}) == len(body) > 2:
            names = ["", *names]  # R leaves its column of row names unnamed
        if max(rows[0].raw, len(names)) < width:
            raise InputError(
                f"{path}, line {body[0].line}: {width} cells, but the header has {len(names)}"
            )
        width = max(width, len(names))
        names = names + [""] * (width - len(names))
    check_shape(path, count_lines(text), width)

    def samples() -> Any:
        return (row for row in dialect.rows_of(path, text, delimiter) if row.line >= body[0].line)

    def check(row: Row) -> str:
        if len(row.cells) > width or row.raw < width:
            found = len(row.cells)
            raise InputError(f"{path}, line {row.line}: expected {width} cells, found {found}")
        return f"{path}, line {row.line}"

    def place(index: int) -> str:
        return check(next(islice(samples(), index, None), body[-1]))

    for row in body[:-1] or body:
        check(row)
    try:
        frame = _frame(text, delimiter, body, width, decimal)
    except pd.errors.ParserError as error:
        last = [check(row) for row in samples()][-1]
        cause = "a quote is never closed" if "EOF inside" in str(error) else None
        raise InputError(f"{last}: {cause}" if cause else f"{path}: {error}".strip()) from None
    if frame[width - 1].hasnans:
        frame = frame.dropna(how="all")
        for row in samples() if frame[width - 1].hasnans else ():  # pandas pads short rows
            check(row)
    if (overlong := frame.iloc[:, width:].notna().any(axis=1).to_numpy()).any():
        place(int(overlong.argmax()))
    # A sheet's table may start a few columns in.
    margin = 0
    while margin < width - 1 and not (names and names[margin]) and frame[margin].isna().all():
        margin += 1
    skipped = sum(bool(line.strip()) for line in islice(io.BytesIO(text), rows[0].line - 1))
    notes = [f"lines above line {rows[0].line} skipped"] * bool(skipped)
    notes += ["a header of numbers"] * (header and 2 * rows[0].numbers > width)
    frame, names = frame.iloc[:, margin:width], names and names[margin:]
    return Table(str(path), frame, names, place, decimal, tuple(notes))


def _frame(
    text: bytes, delimiter: str, body: list[Row], width: int, decimal: str | None
) -> pd.DataFrame:
    raw_width = max(width, *(row.raw for row in body))
    words: dict[int, Any] = {}
    sample = [row.cells for row in body[:: max(1, len(body) // 40)]]
    for i, cells in enumerate(zip_longest(*sample, fillvalue="0")):
        distinct = set(cells)
        if decimal == delimiter or any(
            _KEEP_AS_TEXT.fullmatch(c) or not is_number(c) for c in distinct
        ):
            words[i] = "category" if len(distinct) < 0.75 * len(cells) else object
    start = sum(map(len, islice(io.BytesIO(text), body[0].line - 1)))

    def read(**settings: Any) -> pd.DataFrame:
        stream = io.BytesIO(text)
        stream.seek(start)
        return pd.read_csv(
            stream,
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(raw_width),
            decimal="." if delimiter == "," else decimal or ".",
            skipinitialspace=b" " in text,
            keep_default_na=False,
            na_values=[""],
            **settings,
        )

    try:
        return read(dtype=dict.fromkeys(range(raw_width), float) | words)
    except pd.errors.ParserError:
        raise
    except ValueError:  # a column of numbers holds something else further down
        return read(dtype=words, low_memory=False)
