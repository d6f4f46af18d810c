"""The command that builds the cheapest cascade of a run's classifiers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gridcomb.cli.printing import note, print_table, size_text
from gridcomb.cli.results import Folder
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.runs.cascade import CheapestCascade

FIGURES = (".png", ".svg", ".pdf")
MOST_ROWS = 16  # beyond it, single classifiers that another beats on both counts are left out


def cascade(
    folder: Folder,
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="The model file to write, if any.")
    ] = None,
    margin: Annotated[
        str,
        Option(
            metavar="SCORE",
            help="The validation error allowed above the best classifier's, as 0.005 or 0.5%.",
        ),
    ] = "0",
    caution: Annotated[
        float, Option(help="Each gate passes on this share more than validation requires.")
    ] = 0.5,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Draw error against cost: png, svg or pdf.")
    ] = None,
    train_size: Annotated[int | None, Option(help="Default: the largest.")] = None,
    repeat: int | None = None,
) -> None:
    """Put a run's classifiers in a row, so that the costly ones see only the hard samples."""
    from gridcomb.models.file import check_writable
    from gridcomb.runs.cascade import cheapest_cascade

    if model is not None:
        check_writable(model)
    if figure is not None:
        _check_figure(figure, model)
    found = cheapest_cascade(
        folder, _fraction(margin), caution=caution, train_size=train_size, repeat=repeat
    )
    _print(found)
    if model is not None:
        found.save(model)
        what = f"the cascade, as fitted on {found.train_size:,} samples"
        note(f"Wrote {model}, {size_text(model.stat().st_size)}: {what}")
    if figure is not None:
        from gridcomb.analysis.figures.cascade import plot_cascade

        try:
            plot_cascade(found).savefig(figure)
        except OSError as error:
            raise InputError(f"--figure {figure}: {error.strerror}") from None
        note(f"Wrote {figure}")


def _fraction(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"--margin {text!r}: expected a number, as in 0.005 or 0.5%") from None


def _check_figure(figure: Path, model: Path | None) -> None:
    if figure.suffix.lower() not in FIGURES:
        raise InputError(f"--figure {figure}: expected a name that ends in {', '.join(FIGURES)}")
    if figure.is_dir() or not figure.parent.is_dir():
        raise InputError(f"--figure {figure}: expected a file in a folder that exists")
    if model is not None and figure.resolve() == model.resolve():
        raise InputError(f"--figure {figure}: that is the model's file")


def _print(found: CheapestCascade) -> None:
    from gridcomb.analysis.text import Scale, listed
    from gridcomb.text import printable
    from gridcomb.words import counted

    scale, curve, label = Scale(found.metric), found.curve, found.metric.label
    chosen, best = curve[curve.chosen].iloc[0], curve[curve.best_single].iloc[0]
    name = printable(best.classifiers[0])
    if chosen.best_single:
        print(f"Nothing within the margin is cheaper than the best single classifier, {name}.")
    else:
        what = "cascade" if len(found.stages) > 1 else "choice"
        saving = f"{100 * chosen.cost / best.cost:.3g}%"
        print(f"The {what} takes {saving} of the work of the best single classifier, {name}.")
    print(
        f"Validation {label}: {scale.score(chosen.validation)} against "
        f"{scale.score(best.validation)}, with a margin of {scale.gain(found.margin)}, on "
        f"{counted(found.validation_size, 'sample')}.\n"
        f"Test {label}: {scale.score(chosen.test)} against {scale.score(best.test)}.\n"
    )
    stages = [
        (k, row.classifier, f"{row.gate:.4f}", f"{row.cost:,.0f}", f"{row.test_share:.1%}")
        for k, row in enumerate(found.stages.itertuples(), 1)
    ]
    print_table([("stage", "classifier", "gate", "operations", "test share"), *stages], "><>>>")
    if len(curve) > MOST_ROWS:
        curve = curve[curve.efficient | curve.chosen | curve.best_single]
    scores = scale.heading("validation"), scale.heading("test")
    header = "", "margin", "operations", *scores, "classifiers"
    rows = [
        (
            "chosen" if row.chosen else "best single" if row.best_single else "",
            scale.number(row.margin),
            f"{row.cost:,.0f}",
            *map(scale.number, (row.validation, row.test)),
            " > ".join(row.classifiers),
        )
        for row in curve.itertuples()
    ]
    print()
    print_table([header, *rows], "<>>>><")
    if (curve.validation[curve.cost < chosen.cost] <= best.validation + found.margin).any():
        print("\nA cheaper row is within the margin too, but perhaps only by luck; see --caution.")
    if found.left_out:
        note(f"Left out, since their cost is unknown: {listed(found.left_out)}.")
