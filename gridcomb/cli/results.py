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
) -> None:
    """Print gain against training size."""
    from gridcomb.cli.gain_table import print_gain
    from gridcomb.runs.results import open_results

    if csv + markdown + latex > 1:
        raise InputError("choose one of --csv, --markdown and --latex")
    if markdown or latex:
        from gridcomb.analysis import tables
        from gridcomb.runs.run import analyse

        frame = analyse(folder, tables.gain_table)
        sys.stdout.write(tables.to_markdown(frame) if markdown else tables.to_latex(frame))
        return
    results = open_results(folder)
    if csv:
        from gridcomb.analysis.tables import cells, to_csv

        sys.stdout.write(to_csv(cells(results)))
        return
    note(results.attrs["data"])
    print_gain(folder, results)
    for message in results.attrs["failures"]:
        note(f"failed: {message}")
