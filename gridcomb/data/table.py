"""A table whose columns have no roles yet, and their conversion to numbers and labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gridcomb.data.labels import as_labels
from gridcomb.data.limits import check_shape
from gridcomb.data.readers.arrays import fits_single, float_type, spread_rows
from gridcomb.errors import InputError

MISSING = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}
_MEND = "list the column under `ignore`, or name it as `label` or `groups`"


def to_number(cell: Any, decimal: str) -> float:
    """A cell's value as a spreadsheet may show it, or NaN if it has none."""
    text = str(cell).strip().replace("−", "-")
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
    """Whether text could be a name. "5%", "(8)" and dates are numbers in a form we do not read."""
    lettered = any(map(str.isalpha, cell)) or not any(map(str.isdigit, cell))
    return lettered and cell.lower() not in MISSING and np.isnan(to_number(cell, "."))


@dataclass(frozen=True)
class Table:
    where: str
    frame: pd.DataFrame
    names: list[str] | None
    place: Callable[[int], str]  # of a row, for messages; it may raise a more telling error
    decimal: str | None = None  # None where nothing in the table shows it
    notes: tuple[str, ...] = ()
    typed: bool = False  # whether text came as text, and not merely from a file

    @classmethod
    def from_frame(cls, frame: Any, where: str) -> Self:
        frame = pd.DataFrame(frame)
        if frame.empty:
            raise InputError(f"{where}: the table is empty")
        check_shape(where, *frame.shape)
        named = any(isinstance(name, str | tuple) for name in frame.columns)
        names = [str(name).strip() for name in frame.columns] if named else None
        return cls(where, frame, names, lambda row: f"{where}, row {row}", typed=True)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    def title(self, column: int) -> str:
        name = self.names[column] if self.names else ""
        if name and not name.isdecimal():
            return f"column {name!r:.40}"
        return "the last column" if column == self.width - 1 else f"column {column}"

    def text_columns(self) -> list[int]:
        """The columns that mostly hold words. A stray word among numbers is a fault instead."""
        found = []
        for column, dtype in enumerate(self.frame.dtypes):
            if dtype.kind not in "iuf":
                cells = self.frame.iloc[spread_rows(len(self)), column].dropna()
                filled = [text for c in cells if (text := str(c).strip()).lower() not in MISSING]
                if 2 * sum(map(is_word, filled)) > len(filled):
                    found.append(column)
        return found

    def sample(self, rows: int) -> np.ndarray:
        """Evenly spread rows as numbers, with NaN for whatever is not one."""
        return np.column_stack(self._floats(self.frame.iloc[:: max(1, len(self) // rows)]))

    def _floats(self, frame: pd.DataFrame) -> list[np.ndarray]:
        def floats(cells: pd.Series) -> np.ndarray:
            if cells.dtype.kind in "biuf":
                return cells.to_numpy(float, na_value=np.nan)
            codes, distinct = pd.factorize(cells, use_na_sentinel=False)
            return np.array([to_number(cell, self.decimal or ".") for cell in distinct])[codes]

        return [floats(cells) for _, cells in frame.items()]

    def numbers(
        self, columns: Sequence[int], narrow: bool = False, mend: str = _MEND
    ) -> np.ndarray:
        """Finite numbers as (row, column): in float64, or if `narrow` in the least that serves."""
        if not len(columns):
            raise InputError(f"{self.where}: there are no feature columns")
        arrays = self._floats(self.frame.iloc[:, list(columns)])
        rows = np.column_stack([array[spread_rows(len(self))] for array in arrays])
        matrix = _side_by_side(arrays, float_type(rows) if narrow else float)
        if fits_single(matrix):
            return matrix
        matrix = _side_by_side(arrays, float)
        if (finite := np.isfinite(matrix)).all():
            return matrix
        row, at = (int(i) for i in np.unravel_index(finite.argmin(), matrix.shape))
        cell = self.frame.iloc[row, columns[at]]
        if np.isinf(matrix[row, at]):
            cause = "the value is infinite"
        elif str(cell).strip().lower() in MISSING:
            cause = "the value is missing"
        else:
            cause = f"{str(cell)!r:.40} is not a number"
        if not np.isfinite(matrix[:, at]).any():
            cause += f"; {mend}"
        raise InputError(f"{self.place(row)}, {self.title(columns[at])}: {cause}")

    def labels(self, column: int, kind: str = "label") -> np.ndarray:
        codes, distinct = pd.factorize(self.frame.iloc[:, column], use_na_sentinel=False)

        def place(code: int) -> str:
            return f"{self.place(int(np.argmax(codes == code)))}, {self.title(column)}"

        found = as_labels(np.asarray(distinct), self.where, place, kind, self.typed)
        if found.dtype.kind == "U" and not self.typed:
            _refuse_damage(found.tolist(), kind, place)
        return found[codes]


def _side_by_side(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    """Columns as one matrix in row order, turned in tiles that stay in the cache."""
    matrix: np.ndarray = np.empty((len(arrays[0]), len(arrays)), dtype)
    with np.errstate(over="ignore"):
        for left in range(0, len(arrays), 64):
            for top in range(0, len(matrix), 3000):
                tile = [array[top : top + 3000] for array in arrays[left : left + 64]]
                matrix[top : top + 3000, left : left + 64] = np.array(tile, dtype).T
    return matrix


def _refuse_damage(names: list[str], kind: str, place: Callable[[int], str]) -> None:
    """Faults in a file that would otherwise pass for one more class."""
    worded = [i for i, name in enumerate(names) if np.isnan(to_number(name, "."))]
    for i in worded:
        if "\n" in names[i]:
            raise InputError(f"{place(i)}: the {kind} runs over several lines; is a quote open?")
        # Among words, "NA" or "none" may well be a class; among numbers it marks a gap.
        if names[i].lower() in MISSING and len(worded) == 1 and len(names) > 2:
            raise InputError(f"{place(i)}: the {kind} is missing ({names[i]!r})")
