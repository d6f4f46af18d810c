"""A table whose columns have no roles yet, and their conversion to numbers and labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gridcomb.data.cells import MISSING, Cells, to_number
from gridcomb.data.labels import ABSENT, as_labels, name_of
from gridcomb.data.limits import check_shape
from gridcomb.data.readers.arrays import fits_single, float_type, spread_rows
from gridcomb.errors import InputError

_MOST_PROBLEMS = 10
_MEND = "correct it or empty the cell, or list the column under `ignore` (--ignore)"


@dataclass(frozen=True)
class Table:
    where: str
    frame: pd.DataFrame
    names: list[str] | None
    lines: np.ndarray | None = None  # of each row in its file
    decimal: str | None = None  # None where nothing in the table shows it
    notes: tuple[str, ...] = ()
    typed: bool = False  # whether text came as text, and not merely from a file
    nominal: frozenset[int] = frozenset()  # columns that the source declares to be categories
    outputs: tuple[int, ...] = ()  # columns that it declares to be the label
    usual_label: int | None = None  # where its format has the label by convention
    index: np.ndarray | None = None  # ids that are not in a column
    open_end: bool = False  # whether the last line has no line end, as when a file is cut off

    @classmethod
    def from_frame(cls, source: Any, where: str) -> Self:
        """From a DataFrame, or from an array, whose columns have no names."""
        named = isinstance(source, pd.DataFrame)
        frame = source if named else pd.DataFrame(source, copy=False).infer_objects()
        if frame.empty:
            raise InputError(f"{where}: the table is empty")
        check_shape(where, *frame.shape)
        dtypes = list(frame.dtypes)
        if any(dtype.kind == "c" for dtype in dtypes):
            raise InputError(f"{where}: expected real numbers, not complex ones")
        names = [str(name).strip() for name in frame.columns] if named else None
        nominal = frozenset(i for i, d in enumerate(dtypes) if isinstance(d, pd.CategoricalDtype))
        # An unnamed index of numbers is only what shuffling and filtering left behind.
        keyed = frame.index.nlevels == 1 and (frame.index.name or frame.index.dtype.kind == "O")
        index = Cells(frame.index.to_series(), ".", False).ids() if keyed else None
        return cls(where, frame, names, typed=True, nominal=nominal, index=index)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    @cached_property
    def columns(self) -> list[Cells]:
        return [
            Cells(series, self.decimal or ".", i in self.nominal)
            for i, (_, series) in enumerate(self.frame.items())
        ]

    def name(self, column: int) -> str | None:
        return self.names[column] if self.names else None

    def title(self, column: int) -> str:
        return f"column {self.short_title(column)}"

    def short_title(self, column: int) -> str:
        name = self.name(column)
        return f"{name[:60]!r}" if name and not name.isdecimal() else str(column)

    def place(self, row: int) -> str:
        return f"{self.where}, {f'row {row}' if self.lines is None else f'line {self.lines[row]}'}"

    def problems(
        self, columns: Sequence[int], rows: np.ndarray | bool = True, mend: str = _MEND
    ) -> list[str]:
        """For each column that should be numbers, the first of `rows` that holds something else."""
        found = []
        for column in columns:
            cells = self.columns[column]
            if (faults := cells.faults() & rows).any():
                row, more = int(faults.argmax()), int(faults.sum()) - 1
                if np.isinf(cells.numbers[row]):
                    cause = "the value is infinite"
                else:
                    wanted = "a date like 2024-12-31" if cells.kind == "dates" else "a number"
                    cause = f"{name_of(cells.series.iloc[row])!r:.40} is not {wanted}"
                if more:
                    cause += f" (and {more:,} more below it)"
                found.append(f"{self.place(row)}, {self.title(column)}: {cause}; {mend}")
        return found

    def matrix(
        self, columns: Sequence[int], categories: Mapping[int, np.ndarray], narrow: bool = False
    ) -> np.ndarray:
        """(row, column) with NaN for holes: in float64, or if `narrow` in the least that serves."""
        arrays = [
            self.columns[i].codes(categories[i]) if i in categories else self.columns[i].numbers
            for i in columns
        ]
        rows = np.array([array[spread_rows(len(self))] for array in arrays]).T
        matrix = _side_by_side(arrays, float_type(rows) if narrow else float)
        return (
            matrix if matrix.dtype == float or fits_single(matrix) else _side_by_side(arrays, float)
        )

    def numbers(self, columns: Sequence[int], mend: str = _MEND) -> np.ndarray:
        """Columns that must be finite numbers throughout, as (row, column)."""
        if not len(columns):
            raise InputError(f"{self.where}: there are no columns of numbers")
        refuse(self.problems(columns, mend=mend))
        matrix = self.matrix(columns, {})
        if (holes := np.isnan(matrix)).any():
            row, at = np.argwhere(holes)[0]
            raise InputError(f"{self.place(row)}, {self.title(columns[at])}: the value is missing")
        return matrix

    def labels(self, column: int, kind: str = "label", optional: bool = False) -> np.ndarray:
        """If `optional`, missing ones are masked, and otherwise refused."""
        codes, distinct = self.columns[column].distinct

        def place(code: int) -> str:
            return f"{self.place(int(np.argmax(codes == code)))}, {self.title(column)}"

        if distinct.dtype == object and not self.typed:
            names = [name_of(value) for value in distinct]
            self._refuse_damage(column, names, kind, place)
            distinct = np.where(_stand_for_none(names), "", distinct)
        found = as_labels(distinct, self.where, place, kind, self.typed, optional=True)
        unknown = np.append(np.ma.getmaskarray(found), True)[codes]
        values = np.ma.getdata(found)[codes] if len(found) else np.zeros(len(self), int)
        if not unknown.any():
            return values
        if optional:
            return np.ma.array(values, mask=unknown)
        row = int(unknown.argmax())
        raise InputError(f"{self.place(row)}, {self.title(column)}: the {kind} is missing")

    def _refuse_damage(
        self, column: int, names: list[str], kind: str, place: Callable[[int], str]
    ) -> None:
        """Faults in a file that would otherwise pass for one more class."""
        for i, name in enumerate(names):
            if "\n" in name:
                raise InputError(
                    f"{place(i)}: the {kind} runs over several lines; is a quote open?"
                )
        counts, last = self.columns[column].counts, self.columns[column].distinct[0][-1]
        if self.open_end and column == self.width - 1 and last >= 0 and counts[last] == 1:
            whole = [name for name in names if name.startswith(names[last]) and name != names[last]]
            if whole and names[last] and np.median(counts) > 3:
                raise InputError(
                    f"{place(last)}: {names[last]!r} looks like {whole[0]!r} cut off; "
                    "if the file is whole, end its last line"
                )


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all of a file's problems, if it has any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        listed = [f"({i}) {text}" for i, text in enumerate(problems[:_MOST_PROBLEMS], 1)]
        if len(problems) > _MOST_PROBLEMS:
            listed.append(f"And {len(problems) - _MOST_PROBLEMS:,} more")
        raise InputError(f"{len(problems):,} problems. {'. '.join(listed)}")


def _stand_for_none(names: list[str]) -> list[bool]:
    """Among numbers "none" marks a gap. Among words it is a class, as "NA" is among "EU", "AS"."""
    rest = [name for name in names if name.lower() not in MISSING]
    marks = set(ABSENT)
    if len(rest) > 1 and not any(np.isnan(to_number(name, ".")) for name in rest):
        marks = MISSING
    elif rest and all(len(name) == 2 and name.isalpha() and name.isupper() for name in rest):
        marks.remove("na")
    return [name.lower() in marks for name in names]


def _side_by_side(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    """Columns as one matrix in row order, turned in tiles that stay in the cache."""
    matrix: np.ndarray = np.empty((len(arrays[0]), len(arrays)), dtype)
    with np.errstate(over="ignore"):
        for left in range(0, len(arrays), 64):
            for top in range(0, len(matrix), 3000):
                tile = [array[top : top + 3000] for array in arrays[left : left + 64]]
                matrix[top : top + 3000, left : left + 64] = np.array(tile, dtype).T
    return matrix
