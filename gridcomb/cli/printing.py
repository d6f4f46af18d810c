"""Plain tables for the terminal, in which users' text stays text."""

import sys
from collections.abc import Iterable, Sequence

from gridcomb.text import printable


def note(text: object) -> None:
    print(printable(text), file=sys.stderr)


def print_table(rows: Iterable[Sequence[object]], align: str) -> None:
    """`align` holds < or > for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{side}{width}}" for c, side, width in zip(row, align, widths, strict=True))
        print("  ".join(padded).rstrip())


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.{int(size < 1e7)}f} MB"


def time_text(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
