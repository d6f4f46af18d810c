"""The options for reading data and judging models, which mean the same in every command."""

import csv
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gridcomb.errors import InputError

Data = Annotated[
    Path | None, Option("--data", metavar="DIR", help="The folder of a named set's files.")
]
Test = Annotated[Path | None, Option(metavar="FILE", help="A test set, in the data's form.")]
Label = Annotated[
    str | None, Option(metavar="COLUMN|FILE", help="The labels: a name, an index or a file.")
]
Groups = Annotated[
    str | None, Option(metavar="COLUMN|FILE", help="Groups to keep whole, given like the labels.")
]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.")]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN,...", help="Columns to leave out.")]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN,...", help="Columns to use, though they look like identifiers."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
ImageShape = Annotated[
    str | None, Option(metavar="HxW", help="The rows are images of this size, such as 28x28.")
]
MetricName = Annotated[
    str | None,
    Option(
        "--metric",
        metavar="NAME",
        help="What to judge by: error (the default), balanced-error, log-loss, brier, auc or cost.",
    ),
]
Costs = Annotated[
    str | None,
    Option(
        metavar="CLASS=COST,...",
        help="The cost of missing each class (sick=20,well=1), or a matrix with a row for each "
        "true class ([[0,20],[1,0]]).",
    ),
]


def reading(
    test: Path | None,
    label: str | None,
    groups: str | None,
    header: bool | None,
    ignore: list[str] | None = None,
    keep: list[str] | None = None,
    image_shape: str | None = None,
    sheet: str | None = None,
) -> dict[str, Any]:
    """Those that were given, as keys of [data]."""
    given = {
        "test": test,
        "label": _column(label),
        "groups": _column(groups),
        "header": header,
        "ignore": [_column(name) for name in listed(ignore)] or None,
        "keep": [_column(name) for name in listed(keep)] or None,
        "image_shape": _shape(image_shape),
        "sheet": sheet,
    }
    return {key: value for key, value in given.items() if value is not None}


def listed(items: list[str] | None) -> list[str]:
    """The names of a repeatable option. They part at commas, except within double quotes."""
    rows = csv.reader([item.replace("\n", " ") for item in items or []], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def parse_costs(text: str | None) -> Any:
    """`--costs` as a grid file's `costs`: a matrix, or a mapping from true classes."""
    if text is None:
        return None
    try:
        if text.lstrip().startswith(("[", "{")):
            return tomllib.loads(f"costs = {text}")["costs"]
        pairs = [item.rsplit("=", 1) for item in listed([text])]
        costs = {label.strip(): float(cost) for label, cost in pairs}
    except ValueError:
        costs = {}
    if not costs:
        raise InputError(
            f"--costs {text!r}: expected CLASS=COST,... as in sick=20,well=1, "
            "or a matrix as in [[0,20],[1,0]]"
        )
    if len(costs) < len(pairs):
        raise InputError(f"--costs {text!r}: a class is named twice")
    return costs


def _shape(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×,]\s*(\d{1,9})\s*", text)):
        raise InputError(f"--image-shape {text!r}: expected height and width, as in 28x28")
    return int(match[1]), int(match[2])


def _column(text: str | None) -> int | str | None:
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else text
