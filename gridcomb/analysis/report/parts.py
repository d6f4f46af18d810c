"""What the page is made of: sections of text, pictures and tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gridcomb.analysis.figures.style import Chart
from gridcomb.analysis.report.embed import svg_address, text_address
from gridcomb.analysis.tables import to_csv, to_latex
from gridcomb.analysis.text import BLANK, Scale
from gridcomb.text import printable

MOST_COLUMNS = 9  # as many as fit across A4; a wider table is continued below
MOST_ROWS, MOST_FIGURE_ROWS = 1000, 60  # on the page; the CSV file has them all


@dataclass
class Column:
    title: str
    texts: list[str]
    saved: dict[str, Any]  # its columns in a saved file
    numbers: Sequence[float] | None = None  # to sort by
    higher_first: bool = False
    shades: Sequence[float] | None = None  # from -1, a loss, to 1, a gain
    tones: Sequence[str] | None = None  # "good", "bad" or "flat"


def words(title: str, values: Iterable[Any], tones: Sequence[str] | None = None) -> Column:
    texts = [str(value) for value in values]
    return Column(title, [printable(text) or BLANK for text in texts], {title: texts}, tones=tones)


def numbers(
    title: str, values: Any, text: str | Callable[[float], str] = ",.0f", higher_first: bool = False
) -> Column:
    """`text` is a format, or a function that writes a number."""
    values, write = np.asarray(values), f"{{:{text}}}".format if isinstance(text, str) else text
    texts = [BLANK if np.isnan(value) else write(value) for value in values.tolist()]
    return Column(title, texts, {title: values}, values.tolist(), higher_first)


def scores(title: str, values: Any, scale: Scale) -> Column:
    column = numbers(title, values, scale.number, scale.metric.higher_is_better)
    return replace(column, saved={title: scale.shown(values)})


def gains(title: str, values: Any, scale: Scale, shaded: bool = False) -> Column:
    column = numbers(title, values, lambda value: scale.number(value, "+"), higher_first=True)
    if shaded and np.isfinite(values := np.asarray(values)).any():
        column.shades = np.clip(
            np.nan_to_num(values / (np.nanquantile(abs(values), 0.85) or 1)), -1, 1
        )
    return replace(column, saved={title: scale.shown(values)})


def intervals(of: str, low: Any, high: Any, scale: Scale, sign: str = "") -> Column:
    low, high = np.asarray(low), np.asarray(high)
    texts = [scale.span(*ends, sign) for ends in zip(low, high, strict=True)]
    saved = {f"{of}, low": scale.shown(low), f"{of}, high": scale.shown(high)}
    return Column("95% interval", texts, saved, low.tolist())


@dataclass
class ReportTable:
    """The first column labels the rows. A column that is blank throughout is left out."""

    name: str  # of its saved files
    caption: str
    columns: list[Column]
    sortable: bool = False
    shown: int = MOST_ROWS  # rows, until the reader asks for all
    most: int = MOST_ROWS

    def __post_init__(self) -> None:
        self.rows = len(self.columns[0].texts)
        self.columns[1:] = [one for one in self.columns[1:] if set(one.texts) != {BLANK}]

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, caption: str = "", **options: Any) -> Self:
        return cls(name, caption, [_column(str(t), one) for t, one in frame.items()], **options)

    def pieces(self) -> list[list[Column]]:
        first, *rest = self.columns
        count = max(-(-len(rest) // (MOST_COLUMNS - 1)), 1)
        return [
            [first, *(rest[k] for k in part)] for part in np.array_split(range(len(rest)), count)
        ]

    def files(self) -> dict[str, tuple[str, str]]:
        """By format, the file's name and its address."""
        frame = pd.DataFrame({t: one for c in self.columns for t, one in c.saved.items()})
        return {
            "CSV": (f"{self.name}.csv", text_address("csv", to_csv(frame))),
            "LaTeX": (f"{self.name}.tex", text_address("plain", to_latex(frame[: self.most]))),
        }


def _column(title: str, values: pd.Series) -> Column:
    title = printable(title)
    if values.dtype.kind != "f":
        return numbers(title, values) if values.dtype.kind in "iu" else words(title, values)
    known = values.dropna()
    digits = next((n for n in range(5) if np.allclose(known, known.round(n), 1e-9, 0)), None)
    return numbers(title, values + 0.0, ".4g" if digits is None else f",.{digits}f")


class Picture(NamedTuple):
    address: str
    title: str
    caption: str = ""
    table: ReportTable | None = None

    @classmethod
    def of(cls, figure: Chart, caption: str = "") -> Picture:
        title = figure.axes[0].get_title("left").replace(r"\$", "$")
        name = "-".join("".join(c if c.isalnum() else " " for c in title).lower().split())
        assert figure.table is not None
        table = ReportTable.of(name or "figure", figure.table, most=MOST_FIGURE_ROWS)
        return cls(svg_address(figure), title, caption, table)


@dataclass
class Section:
    anchor: str
    title: str
    paragraphs: list[str] = field(default_factory=list)  # `code` may stand in backticks
    pictures: list[Picture] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)
    glyphs: list[Picture] = field(default_factory=list)
    glyphs_caption: str = ""
    small: bool = False  # its pictures go three abreast
