"""The commands that compute or tidy a run."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from gridcomb.cli.options import (
    Costs,
    Data,
    Groups,
    Header,
    Ignore,
    ImageShape,
    Keep,
    Label,
    MetricName,
    Sheet,
    Test,
    parse_costs,
    reading,
)
from gridcomb.cli.printing import note, size_text

if TYPE_CHECKING:
    import xarray as xr

    from gridcomb.grid.spec import Grid
    from gridcomb.grid.suite import Suite

GridOrData = Annotated[
    str, Argument(metavar="[GRID]", help="A grid file, a shipped grid, or a data file or folder.")
]
Out = Annotated[
    str | None, Option(metavar="DIR", help="The run's folder or address.  [default: runs/NAME]")
]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="[default: one for each core]")]


def run(
    source: GridOrData = "quick",
    out: Out = None,
    data: Data = None,
    workers: Workers = None,
    cluster: Annotated[
        str | None,
        Option(metavar="FILE|ADDRESS", help="A cluster file, scheduler file or scheduler."),
    ] = None,
    test: Test = None,
    label: Label = None,
    groups: Groups = None,
    header: Header = None,
    ignore: Ignore = None,
    keep: Keep = None,
    image_shape: ImageShape = None,
    sheet: Sheet = None,
    metric: MetricName = None,
    costs: Costs = None,
) -> None:
    """Run a grid or a suite, or resume it."""
    from gridcomb.cluster.launch import head_start
    from gridcomb.grid import PRELOAD

    with head_start(workers, cluster, PRELOAD) as launch:
        from gridcomb.grid.runner import prepare, run_plan, run_suite, save_grid
        from gridcomb.grid.suite import Suite

        given = reading(test, label, groups, header, ignore, keep, image_shape, sheet)
        grid, from_data = _grid(source, given)
        grid = grid.with_metric(metric, parse_costs(costs))
        if isinstance(grid, Suite):
            results = run_suite(*grid.prepare(out, data), launch, progress=True)
        else:
            study, plan, store = prepare(grid, out, data)
            note(study.dataset.summary)
            if from_data:
                note(f"The grid is saved as {save_grid(study.grid, plan, store)}")
            results = run_plan(plan, store, launch, progress=True)
    folder = out or str(Path("runs", grid.name))
    fits = "{fits_computed:,} fits computed, {fits_reused:,} reused".format(**results.attrs)
    note(f"{fits}; results in {folder}")
    _finish(folder, results)


def plan(
    source: GridOrData = "quick",
    out: Out = None,
    data: Data = None,
    test: Test = None,
    label: Label = None,
    groups: Groups = None,
    header: Header = None,
    ignore: Ignore = None,
    keep: Keep = None,
    image_shape: ImageShape = None,
    sheet: Sheet = None,
    metric: MetricName = None,
    costs: Costs = None,
) -> None:
    """Show a grid's work without doing any."""
    given = reading(test, label, groups, header, ignore, keep, image_shape, sheet)
    grid, _ = _grid(source, given)
    grid = grid.with_metric(metric, parse_costs(costs))
    from gridcomb.cli.plan_table import print_cells, print_work
    from gridcomb.grid.runner import prepare
    from gridcomb.grid.suite import Suite

    if isinstance(grid, Suite):
        plans = grid.prepare(out, data, trial=True)[2]
        print(f"{len(plans):,} data sets")
    else:
        study, plan, store = prepare(grid, out, data, trial=True)
        note(study.dataset.summary)
        print_cells(study)
        plans = {store: plan}
    print_work(plans)


def combine(
    validation: Annotated[
        list[Path], Option(metavar="FILE", help="Validation outputs; repeat for each model.")
    ],
    validation_labels: Annotated[Path, Option(metavar="FILE", help="The true labels.")],
    test: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Test outputs, in the same order.")
    ] = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="The true labels, if you have them.")
    ] = None,
    logits: Annotated[bool, Option("--logits", help="The outputs are logits.")] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write the blend's test predictions as CSV.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Write the members' weights as CSV.")
    ] = None,
    combiners: Annotated[str, Option(help="Names with commas, 'thesis' or 'all'.")] = "all",
    ensembles: Annotated[str, Option(help="'full', or 'all' for every subset.")] = "full",
    classes: Annotated[str | None, Option(help="The columns' labels, with commas.")] = None,
    metric: MetricName = None,
    costs: Costs = None,
    seed: Annotated[int, Option(min=0)] = 0,
    out: Annotated[str | None, Option(metavar="DIR", help="Keep the run here.")] = None,
    workers: Workers = None,
) -> None:
    """Blend your own models, from their outputs."""
    from gridcomb.grid.combine import combine

    with TemporaryDirectory() as scratch:
        results = combine(
            validation,
            validation_labels,
            test or None,
            test_labels,
            combiners=[name.strip() for name in combiners.split(",")],
            ensembles=ensembles,
            classes=[name.strip() for name in classes.split(",")] if classes else None,
            logits=logits,
            predictions=predictions,
            weights=weights,
            metric=metric,
            costs=parse_costs(costs),
            seed=seed,
            out=out or scratch,
            workers=workers,
            progress=True,
        )
        note(results.attrs["data"])
        _finish(out or scratch, results, kept=out is not None)


def clean(
    folder: Annotated[str, Argument(metavar="DIR")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove stored work that the last grid does not use."""
    from gridcomb.runs.clean import clean

    count, size = clean(folder, dry_run)
    print(f"{'Would remove' if dry_run else 'Removed'} {count:,} artifacts, {size_text(size)}.")


def _grid(source: str, given: dict[str, Any]) -> tuple[Grid | Suite, bool]:
    """The grid, and whether it was made up for a data file."""
    from gridcomb.errors import InputError
    from gridcomb.grid.spec import Grid, is_data
    from gridcomb.grid.suite import Suite

    if is_data(source):
        return Grid.for_data(Path(source), **given), True
    if given:
        raise InputError(
            f"--{min(given).replace('_', '-')} goes with a data file; a grid has it under [data]"
        )
    return Suite.of(source) or Grid.of(source), False


def _finish(folder: str, results: xr.Dataset, kept: bool = True) -> None:
    from gridcomb.cli.gain_table import print_gain

    print_gain(folder, results, kept=kept)
    if results.attrs["failures"] or results.attrs["missing"]:
        raise Exit(1)
