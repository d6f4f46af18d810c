"""What the first lines of a text table show: its delimiter and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gridcomb.data.cells import to_number
from gridcomb.data.limits import LIMITS, within
from gridcomb.errors import InputError

DELIMITERS = ",\t;| "
_NUMBER = re.compile(r"[+\-−]?(\d+([.,'’\xa0\u202f]\d+)*\.?|[.,]\d+)([eE][+-]?\d+)?")


class Row(NamedTuple):
    line: int  # the first, from 1
    cells: list[str]  # stripped, without the empty ones at the end
    raw: int  # how many cells there were before that

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))

    @property
    def comment(self) -> bool:
        return self.cells[0].startswith(("#", "%"))


@lru_cache(4096)
def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def rows_of(
    path: Path, text: bytes, delimiter: str, first: int = 1, offset: int = 0
) -> Iterator[Row]:
    """The rows that are not empty. A space as `delimiter` stands for any run of white space."""
    stream = io.BytesIO(text)
    stream.seek(offset)
    lines = (line.decode() for line in stream)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, len(raw))
            line = reader.line_num + first
    except csv.Error:
        raise InputError(f"{path}, line {line}: a cell does not end; is a quote open?") from None


def first_rows(path: Path, text: bytes, delimiters: str = DELIMITERS) -> tuple[str, list[Row]]:
    """The delimiter that yields the most numbers, and the first rows as it splits them."""
    lines, size = [], 0
    for line in io.BytesIO(text):
        within(path, columns=max(line.count(mark) for mark in b",;\t|"))
        within(path, columns=len(line.split(None, LIMITS["columns"])))
        lines.append(line)
        size += len(line) if line.strip(b",;\t| \n") else 0
        if (size > 30_000 and len(lines) > 12) or size > 3_000_000:
            break
    head = b"".join(lines)
    candidates = {}
    for delimiter in delimiters:
        if delimiter == delimiters[0] or delimiter.encode() in head:
            with suppress(InputError):
                if rows := list(islice(rows_of(path, head, delimiter), 200)):
                    candidates[delimiter] = rows
    if not candidates:
        list(rows_of(path, head, ","))
        raise InputError(f"{path}: there are no rows in this file")

    def merit(delimiter: str) -> tuple[bool, bool, float, bool]:
        rows = candidates[delimiter][-30:]
        alike = Counter(row.raw for row in rows).most_common(1)[0][1] / len(rows)
        # Spaces and commas also occur within cells, so they need a clear lead.
        numbers = sum(row.numbers for row in rows) / (2 if delimiter == " " else 1)
        splits = usual_width(rows) > 1 and (delimiter != " " or numbers > 0 or alike == 1)
        return splits, splits and alike > 0.6, numbers, splits == (delimiter not in ", ")

    delimiter = max(candidates, key=merit)
    return delimiter, candidates[delimiter]


def usual_width(rows: list[Row]) -> int:
    """Empty cells at the end count as far as the samples have them and some row fills them."""
    samples = [row for row in rows if row.numbers and not row.comment]
    samples = samples if 10 * len(samples) > len(rows) else rows
    raw = Counter(row.raw for row in samples).most_common(1)[0][0]
    return max(len(row.cells) for row in rows if row.raw == raw)


def decimal_mark(path: Path, text: bytes, rows: list[Row], delimiter: str) -> str | None:
    """The decimal mark, or None if no number has one. "1,234" alone could be either."""
    marked = [
        (row.line, cell)
        for row in rows
        for cell in row.cells
        if ("," in cell or "." in cell) and is_number(cell)
    ]
    if not marked and delimiter != "," and b"," in text:
        late = islice(re.finditer(rb"(?<=[\n\t;| ])-?\d+,\d+(?=[\n\t;| ])", text), 20)
        marked = [(text.count(b"\n", 0, m.start()) + 1, m[0].decode()) for m in late]
    votes: Counter[str] = Counter()
    for _, cell in marked[:2000]:
        if votes.total() == 100:
            break
        point, comma = to_number(cell, "."), to_number(cell, ",")
        if np.isnan(point) != np.isnan(comma):
            votes["." if np.isnan(comma) else ","] += 1
    if votes or not marked:
        return votes.most_common(1)[0][0] if votes else None
    line, cell = next((found for found in marked if "," in found[1]), marked[0])
    # Among tabs, 1.234 is a decimal unless its column also holds the likes of 876.
    mixed = any(
        any("." in cell for cell in column) and any(re.fullmatch(r"-?\d{3}", c) for c in column)
        for column in zip_longest(*(row.cells for row in rows), fillvalue="")
    )
    if "," not in cell and (delimiter == "," or (delimiter != ";" and not mixed)):
        return "."
    raise InputError(
        f"{path}, line {line}: the mark in {cell!r} may be for decimals or for thousands; "
        'set `decimal` to "." or ","'
    )
