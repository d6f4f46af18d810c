"""A suite's answer and a comparison, as the terminal shows them."""

import sys
import textwrap

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.comparison import answer, tables
from gridcomb.analysis.comparison.latex import comparison_latex
from gridcomb.analysis.tables import to_csv, to_latex, to_markdown
from gridcomb.analysis.text import BLANK, Scale, p_number
from gridcomb.cli.printing import note, print_table
from gridcomb.errors import InputError
from gridcomb.text import printable

MOST_ROWS = 10
WRITERS = {"csv": to_csv, "markdown": to_markdown, "latex": to_latex}
_WRAPPER = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False)


def show_suite(folder: str, results: xr.Dataset, form: str = "") -> None:
    """`form` is one of `WRITERS`, or empty for the answer."""
    if form == "csv":
        sys.stdout.write(to_csv(tables.suite_cells(results)))
    elif form:
        found = answer.suite_answer(results).found
        for text in found.attrs["notes"]:
            note(text)
        print_comparison(found, form)
    else:
        print_suite(folder, results)
    for message in results.attrs["failures"]:
        note(f"failed: {message}")


def print_suite(folder: str, results: xr.Dataset) -> None:
    own = f"For one set's own answer: gridcomb show {folder}/{results.dataset.values[0]}"
    try:
        headline, paragraphs, _, found, gains = answer.suite_answer(results)
    except InputError as error:  # too few sets have results; those that do are still of use
        _say(f"Nothing is compared: {error}")
        print(printable(own))
        return
    _say(headline, *paragraphs)
    _print_ranking(found, MOST_ROWS)
    if gains is not None and gains.sizes["train_size"] > 1:
        frame, scale = tables.gain_table(gains), Scale.of(gains)
        print(f"Gain over the best member, in {scale.gain_unit}, with its 95% interval")
        _print_frame(frame, tables.Numbers.of(found).decimals)
    _say(answer.key(found), *answer.twins(found), *answer.cautions(results, found))
    print(printable(f"For every method and test: gridcomb compare {folder}"))
    print(printable(own))


def print_comparison(found: xr.Dataset, form: str = "", pairs: bool = False) -> None:
    frame = tables.pairs_table(found) if pairs else tables.ranking_table(found)
    if form:
        paper = form == "latex" and not pairs
        sys.stdout.write(comparison_latex(found) if paper else WRITERS[form](frame))
        return
    _say(f"{answer.omnibus(found)} {answer.leader(found)}")
    if pairs:
        _print_frame(frame, 0)
    else:
        _print_ranking(found)
    _say(" ".join([answer.key(found, pairs), *answer.twins(found)]), end="\n")


def _print_ranking(found: xr.Dataset, most: int | None = None) -> None:
    frame, count = tables.ranking_table(found, most), found.attrs["n_methods"]
    if len(frame) < count:
        print(f"{len(frame)} of {count:,} methods")
    brief = frame.drop(columns=["against", "p", "P(better)", "P(worse)", "stands for"])
    _print_frame(brief, tables.Numbers.of(found).decimals)


def _print_frame(frame: pd.DataFrame, decimals: int) -> None:
    """`decimals` are those of the scores."""
    places = {"mean rank": 2, "wins": 0, "ties": 0, "losses": 0}

    def text(title: str, value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        if title in ("p", "Holm's p"):
            return p_number(value)
        digits = 2 if title.startswith("P(") else places.get(title, decimals)
        return BLANK if np.isnan(value) else f"{round(value, digits) or 0:.{digits}f}"

    rows = [[*map(text, frame.columns, row, strict=True)] for row in frame.itertuples(index=False)]
    align = "".join(">" if kind.kind in "if" else "<" for kind in frame.dtypes)
    print_table([list(frame.columns), *rows], align)
    print()


def _say(*paragraphs: str, end: str = "\n\n") -> None:
    for text in paragraphs:
        print(_WRAPPER.fill(printable(text)), end=end)
