"""What one column of a table holds: numbers, words, dates or nothing."""

import re
import unicodedata
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from gridcomb.data.labels import ABSENT, PLAIN_NUMBER, folded, name_of

MISSING = {*ABSENT, "-", "--", ".", "none"}  # among numbers; among words these are categories
UNSEEN = -1  # the code of a category that the training data lacks
_SAMPLE = 2000
_FEW_CODES = 12
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}
_UNIT = re.compile(r"^([+-]?)[$€£¥]\s?|\s?[$€£¥%]$")
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|[+-]\d\d:?\d\d))?"
_DATE = re.compile(rf"({_DAY}|[A-Za-z]{{3,9}} \d\d?, \d{{4}})([T ]{_TIME})?|{_TIME}")

Kind = Literal["numbers", "words", "dates", "empty"]


def to_number(cell: Any, decimal: str) -> float:
    """A cell's value as a spreadsheet may show it, or NaN if it has none."""
    cell = name_of(cell) if isinstance(cell, bytes) else cell
    text = _UNIT.sub(r"\1", str(cell).strip().replace("−", "-"))
    if not isinstance(cell, str):
        decimal = "."
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return np.nan
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return _TRUTH.get(text.lower(), np.nan)


def is_word(cell: str) -> bool:
    """Whether text could be a name. "(8)" and dates are numbers in a form we do not read."""
    lettered = any(map(str.isalpha, cell)) or not any(map(str.isdigit, cell))
    return lettered and cell.lower() not in MISSING and np.isnan(to_number(cell, "."))


def category_of(cell: Any) -> str:
    """A cell as a category's name, empty if it is missing. 1, 1.0 and "1" are the same."""
    name = " ".join(unicodedata.normalize("NFKC", name_of(cell)).split())
    if "." in name and PLAIN_NUMBER.fullmatch(name):
        return repr(float(name)).removesuffix(".0")
    return "" if name.lower() in ABSENT else name


class Cells:
    """One column. Text is examined once for each distinct value, and only when it is asked for."""

    def __init__(self, series: pd.Series, decimal: str, nominal: bool) -> None:
        self.series, self.decimal = series, decimal
        self.nominal = nominal  # whether the source declares it to be categories
        self.numeric = series.dtype.kind in "biuf"

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position among the distinct values, or -1 for a hole; and those values."""
        try:
            codes, values = pd.factorize(self.series.array)
        except TypeError:  # cells that are lists or the like
            codes, values = pd.factorize(self.series.astype(str).array)
        return codes, np.asarray(values)

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each distinct value occurs."""
        return np.bincount(self.distinct[0] + 1)[1:]

    @cached_property
    def sample(self) -> dict[str, int]:
        """The texts in the column with their counts; of many texts, an even selection."""
        step = len(self.counts) // _SAMPLE + 1
        texts = map(name_of, self.distinct[1][::step].tolist())
        found: dict[str, int] = {}
        for text, count in zip(texts, self.counts[::step].tolist(), strict=True):
            if text.lower() not in ABSENT:
                found[text] = found.get(text, 0) + count
        return found

    @cached_property
    def kind(self) -> Kind:
        if self.numeric and not self.nominal:
            return "empty" if np.isnan(self.numbers[0]) and self._all_holes() else "numbers"
        if not self.sample:
            return "empty"
        if self.nominal:
            return "words"
        if self.series.dtype.kind in "mM":
            return "dates" if self.series.dtype.kind == "M" else "numbers"
        filled = {text: n for text, n in self.sample.items() if text.lower() not in MISSING}
        words = {text: n for text, n in filled.items() if self._is_no_number(text)}
        if sum(n for text, n in words.items() if _DATE.fullmatch(text)) > sum(filled.values()) / 2:
            return "dates"
        numbers = [n for text, n in filled.items() if text not in words]
        return "words" if _are_categories(numbers, list(words.values())) else "numbers"

    def _all_holes(self) -> bool:
        return bool(np.isnan(self.numbers).all())

    def _is_no_number(self, text: str) -> bool:
        if len(text) > 15 and text.isdecimal():  # a code, whose last digits a float would lose
            return True
        # With the other decimal mark it is a number gone wrong, and still no category.
        return np.isnan(to_number(text, ".")) and np.isnan(to_number(text, ","))

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN for whatever is not a number. Dates and durations are in seconds."""
        series = self.series
        if self.numeric:
            plain = isinstance(series.dtype, np.dtype)
            return (
                np.asarray(series.array, float)
                if plain
                else series.to_numpy(float, na_value=np.nan)
            )
        if series.dtype.kind == "m":
            return series.dt.total_seconds().to_numpy(float, na_value=np.nan)
        if self.kind == "dates":
            dates = pd.to_datetime(
                series.astype(object), errors="coerce", format="ISO8601", utc=True
            )
            return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
        codes, values = self.distinct
        found = np.full(len(values) + 1, np.nan)
        if self.decimal == "." and len(values) > _SAMPLE:
            found[:-1] = pd.to_numeric(values, errors="coerce")
        rest = np.flatnonzero(np.isnan(found[:-1]))
        found[rest] = [to_number(cell, self.decimal) for cell in values[rest]]
        return found[codes]

    def faults(self) -> np.ndarray:
        """A mask of the cells that are neither a finite number nor missing."""
        if self.numeric or self.series.dtype.kind in "mM":
            return np.isinf(self.numbers)
        codes, values = self.distinct
        odd = np.unique(codes[~np.isfinite(self.numbers) & (codes >= 0)])
        return np.isin(codes, [i for i in odd if name_of(values[i]).lower() not in MISSING])

    @cached_property
    def _names(self) -> list[str]:
        return [category_of(value) for value in self.distinct[1].tolist()]

    def categories(self) -> np.ndarray:
        """Sorted. "Male", "male" and "MALE." are one, spelt as is most usual; "Aa" is not "aa"."""
        spellings: dict[str, dict[str, None]] = {}
        for i in np.argsort(-self.counts, kind="stable").tolist():
            if name := self._names[i]:
                spellings.setdefault(folded(name), {})[name] = None
        found = []
        for key, names in spellings.items():
            usual = (key, key.upper(), key.title(), key.capitalize())
            same = len(key) > 2 and all(name.rstrip(".") in usual for name in names)
            found += list(names)[: 1 if same or key == "no" else None]
        return np.array(sorted(found), str)

    def codes(self, categories: np.ndarray) -> np.ndarray:
        """Positions in `categories`, with NaN for holes. Case counts only where it must."""
        index: dict[str, float] = {name: i for i, name in enumerate(categories.tolist())}
        index[""] = np.nan
        if unseen := set(self._names) - set(index):
            loose = {folded(name): i for name, i in index.items()}
            index |= {name: loose.get(folded(name), UNSEEN) for name in unseen}
        return np.array([*(index[name] for name in self._names), np.nan])[self.distinct[0]]

    def has_fractions(self) -> bool:
        """A quick look at some rows."""
        some = self.numbers[:: len(self) // 50 + 1]
        return bool((np.floor(some) < some).any())

    def is_key(self) -> bool:
        """Whether it holds words or whole numbers, a different one in every row."""
        if self.kind == "numbers" and self.has_fractions():
            return False
        return len(self.counts) == len(self) > 2

    def ids(self) -> np.ndarray:
        """The values as whole numbers if they are stored so, and else as text."""
        if self.series.dtype.kind in "iu" and not self.series.hasnans:
            return self.series.to_numpy(getattr(self.series.dtype, "numpy_dtype", None))
        if self.numeric and (np.abs(self.numbers) < 2**53).all() and not (self.numbers % 1).any():
            return self.numbers.astype(np.int64)
        codes, values = self.distinct
        return np.strings.strip(np.append(values.astype(str), ""))[codes]


def _are_categories(numbers: list[int], words: list[int]) -> bool:
    """From the counts of a column's distinct numbers and words: is it more than stray words?"""
    if sum(words) > sum(numbers) and len(numbers) <= max(_FEW_CODES, len(words)):
        return True
    share = sum(words) / max(1, sum(words) + sum(numbers))
    if len(numbers) <= _FEW_CODES:  # such as 2, 4 and "more"
        return share >= 0.03 and sum(words) >= max(3, 2 * len(words))
    return share >= 0.1 and len(words) > _FEW_CODES  # such as ticket numbers, some with letters
