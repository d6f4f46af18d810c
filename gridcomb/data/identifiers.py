"""Columns that name, number or date the rows. In a file sorted by class they give it away."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from gridcomb.data.readers.arrays import LABEL_NAMES

if TYPE_CHECKING:
    from gridcomb.data.cells import Cells
    from gridcomb.data.table import Table

IDENTIFIER, TIMESTAMP, FREE_TEXT, EMPTY = "identifier", "timestamp", "free text", "empty"
CONSTANT = "one text throughout"
LEAST_ROWS = 12  # with fewer, only a column's name can tell
_HEAD = 32
_MANY = 20
_LONGEST_ID = 256

_ID_WORDS = {"id", "ids", "uuid", "guid", "identifier"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "key", "serial", "row", "idx", "unnamed"}
_DATE_WORDS = {"timestamp", "datetime", "date"}
_SUBJECTS = set(
    """patient subject participant person writer speaker author animal specimen sample case record
    session customer user student employee passenger""".split()  # noqa: SIM905
)
_MEASURES = set(
    """weight mass height length width depth size area volume distance age duration price cost
    income salary amount balance revenue sales value score count total population temperature
    pressure speed energy dose level rate kg g mg cm mm km""".split()  # noqa: SIM905
)


def non_features(table: Table, among: Iterable[int] | None = None) -> dict[int, str]:
    """The columns that are no features, each with what it is instead."""
    found = {}
    for i in range(table.width) if among is None else sorted(among):
        cells, name = table.columns[i], table.name(i)
        if name and name.lower() in LABEL_NAMES[:-1] and cells.kind != "empty":
            continue
        if cells.kind == "empty":
            found[i] = EMPTY
        elif cells.kind == "dates":
            found[i] = TIMESTAMP
        elif cells.kind == "words":
            found[i] = _of_words(cells, _words_in(name))
        else:
            # pandas and R leave the name of the row names empty.
            name = "id" if i == 0 and name == "" and (cells.counts == 1).all() else name
            found[i] = _of_numbers(cells.numbers, _words_in(name), table.width)
    return {i: what for i, what in found.items() if what}


def id_column(table: Table, left_out: dict[int, str] | None = None) -> int | None:
    """The column that best tells the rows apart, if any does."""
    left_out = non_features(table) if left_out is None else left_out

    def rank(i: int) -> tuple[bool, bool, bool]:
        repeats = len(table.columns[i].counts) < len(table)
        return repeats, not _named_id(_words_in(table.name(i))), not table.name(i)

    found = [i for i, what in left_out.items() if what in (IDENTIFIER, TIMESTAMP)]
    found = [i for i in found if not all(rank(i)[:2]) and _is_short(table.columns[i])]
    return min(found, key=lambda i: (left_out[i] == TIMESTAMP, *rank(i)), default=None)


def has_non_features(matrix: np.ndarray) -> bool:
    """Whether an array has an empty column, or some identifiers beside other columns."""
    head = matrix[:_HEAD].astype(float)
    if any(np.isnan(matrix[:, j]).all() for j in np.flatnonzero(np.isnan(head).all(axis=0))):
        return True
    repeats = np.count_nonzero(np.diff(np.sort(head, axis=0), axis=0) == 0, axis=0)
    varied = (repeats < len(head) / 4) | ((head[1:] > head[:-1]).sum(axis=0) > 0.8 * len(head))
    possible = ((np.floor(head) == head).all(axis=0) & varied) | (head[0] > 1e7)
    width = matrix.shape[1]
    found = [_of_numbers(matrix[:, j].astype(float), [], width) for j in np.flatnonzero(possible)]
    return 0 < sum(map(bool, found)) < width


def _is_short(cells: Cells) -> bool:
    return cells.distinct[1].dtype != object or (
        max(map(len, map(str, cells.distinct[1]))) <= _LONGEST_ID
    )


def _words_in(name: str | None) -> list[str]:
    """ "PatientID", "patient_id" and "patientid" all give "patient" and "id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name or "").replace("#", " no ")
    words = re.findall(r"[^\W\d_]+|\d+", spaced.lower())
    if words and words[-1].endswith("id") and words[-1][:-2] in _SUBJECTS | _NUMBER_WORDS:
        return [*words[:-1], words[-1][:-2], "id"]
    return words


def _named_id(words: list[str]) -> bool:
    return bool(words) and (
        words[-1] in _ID_WORDS or (words[0] in _ID_WORDS and not words[-1].isdecimal())
    )


def _names_subjects(words: list[str], distinct: int) -> bool:
    """Whether the name says that the values are people or samples, even where they recur."""
    rest = set(words) - _ID_WORDS - _NUMBER_WORDS
    if _named_id(words):
        return rest <= _SUBJECTS
    return bool(rest) and rest <= _SUBJECTS and words[0] in rest and distinct > _MANY


def _of_words(cells: Cells, words: list[str]) -> str:
    texts = cells.sample
    once = np.count_nonzero(cells.counts == 1)
    spaces = sum(text.count(" ") for text in texts) / len(texts)
    if not cells.nominal and list(texts.values()) == [len(cells)]:
        return CONSTANT
    if spaces >= 4 and (len(texts) > _MANY or once > max(2, sum(texts.values()) / 2)):
        return FREE_TEXT
    if not _is_short(cells):
        return FREE_TEXT
    mostly_once = once > len(cells) / 2 and (
        len(cells) >= LEAST_ROWS or len(texts) == len(cells) > 3
    )
    return IDENTIFIER if mostly_once or _names_subjects(words, len(cells.counts)) else ""


def _of_numbers(values: np.ndarray, words: list[str], width: int) -> str:
    head = values[:_HEAD]
    timed = words == ["time"] or bool(words and words[-1] in _DATE_WORDS)
    if not timed and not head[0] > 1e7 and (np.floor(head) < head).any():
        return ""
    named = _named_id(words) or words == ["index"] or set(words) & (_NUMBER_WORDS | _SUBJECTS)
    varied = len(set(head.tolist())) >= 0.75 * len(head) or np.mean(np.diff(head) > 0) > 0.8
    if not (named or timed or varied or head[0] > 1e7):
        return ""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return ""
    distinct, steps = np.unique(values), np.diff(values)
    whole, measure = not (distinct % 1).any() and distinct[-1] < 2**64, bool(set(words) & _MEASURES)
    if whole and _by_name(words, len(distinct), len(values), measure):
        return IDENTIFIER
    if len(values) < LEAST_ROWS:
        return ""
    if whole and distinct[0] in (0, 1) and (steps == 1).all():
        return IDENTIFIER
    if measure:
        return ""
    in_order = max(np.mean(steps >= 0), np.mean(steps <= 0)) >= 0.9
    if len(distinct) > _MANY and timed and (in_order or words != ["time"]):
        return TIMESTAMP
    if (whole or in_order) and _are_times(distinct):
        return TIMESTAMP
    return IDENTIFIER if whole and _are_serial(distinct, steps, width) else ""


def _by_name(words: list[str], distinct: int, rows: int, measure: bool) -> bool:
    if _names_subjects(words, distinct):
        return True
    if _named_id(words):
        return distinct > min(_MANY, rows - 1)
    numbered = words in (["index"], ["unnamed", "0"]) or (words and words[-1] in _NUMBER_WORDS)
    return bool(numbered) and not measure and distinct > 0.9 * rows


def _are_times(distinct: np.ndarray) -> bool:
    """Whether sorted values are days like 20241231, or times since 1970 in any usual unit."""
    least, most = distinct[0], distinct[-1]
    if len(distinct) < LEAST_ROWS:
        return False
    if least >= 19000101 and most <= 21001231:
        return bool(((distinct % 100 <= 31) & (distinct // 100 % 100 <= 12)).all())
    units = (1, 1e3, 1e6, 1e9)
    return any(least > 8e8 * unit and most < min(2.2e9 * unit, 1.5 * least) for unit in units)


def _are_serial(distinct: np.ndarray, steps: np.ndarray, width: int) -> bool:
    """Whether whole numbers were given out to the rows, and not measured on them."""
    rows, gaps = len(steps) + 1, np.diff(distinct)
    rising, falling = np.mean(steps > 0), np.mean(steps < 0)
    if rising >= 0.9 and np.mean(steps == 1) >= 0.5 and len(distinct) > max(2 * _MANY, rows / 8):
        return True  # a count that starts again now and then
    ties = rows - len(distinct)
    if ties > rows / 10:
        return False
    # Measurements that lie this close together would often coincide.
    expected_ties = np.sum(0.5 / gaps)
    if expected_ties > 5 + np.log(width) + 10 * ties:
        return True
    if max(rising, falling) < 0.9 or (ties and not min(rising, falling)):
        return False
    # Sorted measurements thin out towards an end; serial numbers go on at one pace.
    edge = max(3, len(gaps) // 10)
    return max(np.median(gaps[:edge]), np.median(gaps[-edge:])) <= 2.5 * np.median(gaps)
