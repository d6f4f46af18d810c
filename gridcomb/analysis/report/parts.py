"""What the page is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.figure import Figure

from gridcomb.analysis.report.embed import svg_address


class Entry(NamedTuple):
    """A table's cell."""

    text: str
    value: float | None = None  # a number, to sort by
    note: str = ""
    tone: str = ""  # "good", "bad" or "flat"
    shade: float = 0.0  # from -1, a loss, to 1, a gain


class Table(NamedTuple):
    caption: str
    rows: list[dict[str, Entry]]  # by column
    sortable: bool = False


class Picture(NamedTuple):
    address: str
    title: str
    caption: str = ""

    @classmethod
    def of(cls, figure: Figure, caption: str = "") -> "Picture":
        title = figure.axes[0].get_title("left").replace(r"\$", "$")
        return cls(svg_address(figure), title, caption)


@dataclass
class Section:
    title: str
    text: str = ""
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    glyphs: Sequence[Picture] = ()
    small: bool = False  # its pictures go three abreast
