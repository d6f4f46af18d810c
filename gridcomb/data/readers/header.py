"""What stands above the samples of a text table: a title, comments, a header or nothing."""

import re

import numpy as np

from gridcomb.data.cells import is_word, to_number
from gridcomb.data.dataset import Columns
from gridcomb.data.labels import ABSENT
from gridcomb.data.readers.arrays import LABEL_NAMES
from gridcomb.data.readers.dialect import Row, is_number, usual_width

_SURE_COUNT = 8  # a first row that counts this far is column numbers, whatever lies below it
_LIKELY_COUNT = 5  # and this far, if the samples are unlike it


def without_title(rows: list[Row], delimiter: str) -> list[Row]:
    """Drop titles and comments from the top. A comment as wide as the table is its header."""
    width = usual_width(rows)

    def full(row: Row) -> bool:
        filled = 1 + sum(map(bool, row.cells[1:]))  # a column of row names has no name
        # "#DIV/0!" and the class "#" start samples, not comments.
        sample = len(row.cells) == width and 2 * row.numbers >= width
        wide = row.raw >= width and row.numbers > 0
        if wide and any(_same_kinds(row, other) for other in rows[-20:]):
            return sample or not row.comment  # a sample, however many holes it has
        return (sample or not row.comment) and 2 * filled > width and len(row.cells) >= width - 1

    def wordy(row: Row) -> bool:
        return not row.numbers and any(map(is_word, row.cells))

    start = next((i for i, row in enumerate(rows) if full(row)), 0)
    if any(row.numbers for row in rows[start:]):
        for i, row in enumerate(rows[start : start + 10], start):
            if full(row) and wordy(row) and all(len(r.cells) != width for r in rows[start:i]):
                start = i
    if wordy(rows[start]):
        return _one_header(rows[start:])
    # With no header to end the preamble, a short row of numbers is a damaged sample.
    for i, row in enumerate(rows[:start]):
        if not row.comment and is_number(row.cells[0]):
            return rows[i:]
    if start and (above := rows[start - 1]).comment:
        names = [above.cells[0].lstrip("#% "), *above.cells[1:]]
        names = names[1:] if delimiter == " " and not names[0] else names
        if len(names) == width and wordy(above):
            return [above._replace(cells=names), *rows[start:]]
    return rows[start:]


def _one_header(rows: list[Row]) -> list[Row]:
    """Of two rows of words above numbers, keep the names: not the units, nor codes like X1."""
    if len(rows) < 4 or rows[1].numbers:
        return rows
    top, second, *body = rows
    named = [i for i, cell in enumerate(second.cells) if is_word(cell)]
    if sum(all(row.cells[i:] and is_number(row.cells[i]) for row in body[:5]) for i in named) < 2:
        return rows
    coded = all(re.fullmatch(r"[A-Za-z]?\d*", cell) for cell in top.cells) and not all(top.cells)
    return [second if coded or len(set(top.cells)) < len(set(second.cells)) else top, *body]


def _same_kinds(row: Row, other: Row) -> bool:
    """Whether two rows have their numbers in the same places, where both have anything."""
    pairs = [pair for pair in zip(row.cells, other.cells, strict=False) if all(pair)]
    return len(pairs) > 1 and all(is_number(one) == is_number(two) for one, two in pairs)


def has_header(rows: list[Row], like: Columns | None) -> bool | None:
    """Whether the first row names the columns; None if that cannot be told."""
    first, body = rows[0].cells, [row.cells for row in rows[1:50]]
    if like and like.names:
        unlabelled = [name for i, name in enumerate(like.names) if i != like.label]
        known = {name.lower() for name in like.names if is_word(name)}
        mostly_known = 2 * sum(cell.lower() in known for cell in first) > len(first)
        if mostly_known or first in (like.names, unlabelled):
            return True
    if like and any(cell in names for names in like.categories for cell in first if is_word(cell)):
        return False
    below = [[row[i] for row in body if i < len(row)] for i in range(len(first))]
    below = [[cell for cell in cells if cell.lower() not in ABSENT] for cells in below]
    numeric = [i for i, cells in enumerate(below) if 2 * sum(map(is_number, cells)) > len(cells)]
    words = [i for i in numeric if is_word(first[i])]
    fresh = [cell for cell, cells in zip(first, below, strict=True) if cell not in cells]
    if not rows[0].numbers:
        # Above numbers a word is a name. Above categories it is one if it is none of them.
        among = [
            cell in cells
            for cell, cells in zip(first, below, strict=True)
            if 2 * len(set(cells)) <= len(cells)
        ]
        return bool(words) or (any(map(is_word, fresh)) and 2 * sum(among) < max(1, len(among)))
    if len(words) > max(1, len(numeric) / 2):
        return True
    numbered = [first[i] for i in numeric if is_number(first[i])]
    values = np.array([to_number(cell.replace(",", "."), ".") for cell in numbered])
    count = _counting(numbered)
    fractions = any(not cell.isdecimal() for i in numeric[:count] for cell in below[i])
    unlike = fractions or any(_beyond(first[i], below[i]) for i in numeric[:count])
    if count >= (_LIKELY_COUNT if unlike else _SURE_COUNT):
        return _counting(body[0] if body else []) < _LIKELY_COUNT or None
    # Columns may be named by numbers, such as wavelengths, with a word for the label only.
    titled = any(cell.lower() in LABEL_NAMES for cell in fresh if cell != "Y")
    ordered = len(np.unique(np.sign(np.diff(values)))) <= 1
    unnamed = count == len(numbered) > 0 and (not first[0] or (count > 1 and words))  # by pandas
    if body and ((titled and ordered) or unnamed):
        return True
    if like is not None:
        return False
    if words:
        return None
    if count < _LIKELY_COUNT and all(first[i] in below[i] for i in numeric):
        return False
    if first in body or any(cell in below[i] for i, cell in enumerate(first) if i not in numeric):
        return False  # it, or its label, comes again below
    few = [cells for i, cells in enumerate(below) if i not in numeric and len(cells) > 30]
    if sum(len(set(cells)) < len(cells) / 5 for cells in few) > (0 if ordered else 1):
        return None  # its words stand above categories, and are none of them
    steps = np.diff(values[:-1] if len(numbered) == len(first) else values)
    even = len(steps) >= 4 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.05)
    return None if even or count >= max(2, len(numbered) - 1) else False


def _beyond(cell: str, column: list[str]) -> bool:
    """Whether a number lies far outside a column of whole numbers."""
    least, most = min(map(int, column)), max(map(int, column))
    return not 2 * least - most <= to_number(cell, ".") <= 2 * most - least


def _counting(cells: list[str]) -> int:
    """How many cells count up from 0 or 1, if all do but perhaps a label column at either end."""
    for run in (cells, cells[:-1], cells[1:]):
        if run[:1] in (["0"], ["1"]) and run == [str(int(run[0]) + i) for i in range(len(run))]:
            return len(run)
    return 0
