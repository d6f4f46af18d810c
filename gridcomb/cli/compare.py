"""The command that compares methods over data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gridcomb.cli.options import listed
from gridcomb.cli.printing import note
from gridcomb.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

PICTURES = (".pdf", ".png", ".svg")
Names = Annotated[list[str] | None, Option(metavar="NAME,...", help="Only these.")]
Name = Annotated[str | None, Option(metavar="NAME", help="[default: the largest]")]


def compare(
    sources: Annotated[
        list[str],
        Argument(
            metavar="DIR...",
            help="A suite, several runs, or a CSV file with a row for each data set and a column "
            "of losses for each method.",
        ),
    ],
    control: Annotated[
        str | None, Option(metavar="METHOD", help="Test against this one.  [default: all pairs]")
    ] = None,
    higher_is_better: Annotated[
        bool, Option("--higher-is-better", help="The file holds scores such as accuracies.")
    ] = False,
    methods: Names = None,
    datasets: Names = None,
    members: Annotated[bool, Option("--members", help="Rank the runs' members too.")] = False,
    metric: Annotated[str | None, Option(metavar="NAME", help="[default: the runs' own]")] = None,
    train_size: Annotated[
        float | None, Option(metavar="SIZE", help="A share or a count.  [default: the largest]")
    ] = None,
    classifier: Name = None,
    ensemble: Name = None,
    drop: Annotated[
        str, Option(metavar="fewest|sets|methods", help="What a missing score leaves out.")
    ] = "fewest",
    level: Annotated[float, Option(help="The level of significance.")] = 0.05,
    rope: Annotated[
        float | None, Option(help="A difference too small to matter.  [default: 0.01]")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    pairs: Annotated[bool, Option("--pairs", help="A row for each pair of methods.")] = False,
    csv: Annotated[bool, Option("--csv", help="The table, as CSV.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="The table, as Markdown.")] = False,
    latex: Annotated[bool, Option("--latex", help="A table for a paper.")] = False,
    diagram: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the critical-difference diagram.")
    ] = None,
) -> None:
    """Rank methods over many data sets, and test their differences."""
    if csv + markdown + latex > 1:
        raise InputError("choose one of --csv, --markdown and --latex")
    if diagram and (diagram.suffix.lower() not in PICTURES or not diagram.parent.is_dir()):
        raise InputError(f"--diagram {diagram}: expected a pdf, png or svg in a folder that exists")
    from gridcomb.analysis.comparison.ranking import compare
    from gridcomb.cli.suite_table import print_comparison

    source: Any = sources
    only = {"train_size": train_size, "classifier": classifier, "ensemble": ensemble}
    if files := [name for name in sources if Path(name).is_file()]:
        if len(sources) > 1:
            raise InputError(f"{files[0]} is a file; give one table of losses, or runs' folders")
        source = _read_table(Path(files[0]))
    found = compare(
        source,
        control=control,
        methods=listed(methods) or None,
        higher_is_better=higher_is_better,
        members=members,
        metric=metric,
        drop=drop,
        level=level,
        rope=rope,
        seed=seed,
        dataset=listed(datasets) or None,
        **only,  # type: ignore[arg-type]
    )
    form = "csv" if csv else "markdown" if markdown else "latex" if latex else ""
    print_comparison(found, form, pairs)
    if diagram:
        _draw(found, diagram)


def _read_table(path: Path) -> pd.DataFrame:
    """Read as any data file is. The first row names the methods."""
    import pandas as pd

    from gridcomb.data.readers.sources import Hints, open_source
    from gridcomb.data.table import Table, refuse

    table = open_source(path, str(path), Hints(header=True))
    if not isinstance(table, Table) or not table.names:
        raise InputError(f"{path}: expected a table whose first row names the methods")
    first = table.columns[0]
    numbered = table.names[0].casefold().replace(" ", "") in ("", "dataset", "id", "name")
    named = numbered or pd.isna(first.numbers).mean() > 0.5
    columns = range(int(named), table.width)
    refuse(table.problems(columns, mend="correct it or empty the cell"))
    frame = pd.DataFrame({k: table.columns[k].numbers for k in columns})
    names = first.series.astype(str) if named else range(1, len(table) + 1)
    index = pd.Index([*map(str, names)] if table.index is None else table.index)
    return frame.set_axis(index).set_axis(table.names[int(named) :], axis=1)


def _draw(found: xr.Dataset, path: Path) -> None:
    from gridcomb.analysis.comparison.figures import plot_critical_difference

    try:
        plot_critical_difference(found).savefig(path)
    except OSError as error:
        raise InputError(f"--diagram {path}: {error.strerror}") from None
    note(f"Wrote {path}")
