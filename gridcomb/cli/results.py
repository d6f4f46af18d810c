"""The commands that read a finished run."""

import sys
from typing import Annotated

from typer import Argument, Option

from gridcomb.cli.printing import note
from gridcomb.errors import InputError

Folder = Annotated[str, Argument(metavar="DIR", help="A run's folder or address.")]


def show(
    folder: Folder,
    csv: Annotated[bool, Option("--csv", help="Every cell, as CSV.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Gain by size, as Markdown.")] = False,
    latex: Annotated[bool, Option("--latex", help="Gain by size, as LaTeX.")] = False,
    target: Annotated[
        str | None,
        Option(metavar="SCORE", help="Tell the labels needed for this score, such as 5%."),
    ] = None,
) -> None:
    """Print what to use, and gain against training size."""
    from gridcomb.cli.gain_table import print_gain
    from gridcomb.runs.results import open_results

    if csv + markdown + latex > 1:
        raise InputError("choose one of --csv, --markdown and --latex")
    if target is not None and (csv or markdown or latex):
        raise InputError("--target goes with the plain answer, not --csv, --markdown or --latex")
    wanted = None if target is None else _score(target)
    results = open_results(folder)
    if "dataset" in results.dims:
        from gridcomb.cli.suite_table import show_suite

        if target is not None:
            raise InputError(f"--target goes with one set's folder, and {folder} is a suite")
        form = "csv" if csv else "markdown" if markdown else "latex" if latex else ""
        show_suite(folder, results, form)
        return
    if markdown or latex:
        from gridcomb.analysis import tables
        from gridcomb.runs.run import analyse

        frame = analyse(folder, tables.gain_table, results)
        sys.stdout.write(tables.to_markdown(frame) if markdown else tables.to_latex(frame))
        return
    if csv:
        from gridcomb.analysis.tables import cells, to_csv

        sys.stdout.write(to_csv(cells(results)))
        return
    note(results.attrs["data"])
    print_gain(folder, results, target=wanted)
    for message in results.attrs["failures"]:
        note(f"failed: {message}")


def _score(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"--target {text}: expected a score, such as 0.05 or 5%") from None
