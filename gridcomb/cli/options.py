"""The options that say how to read data, which mean the same in every command."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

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


def reading(
    test: Path | None, label: str | None, groups: str | None, header: bool | None
) -> dict[str, Any]:
    """Those that were given, as keys of [data]."""
    given = {"test": test, "label": _column(label), "groups": _column(groups), "header": header}
    return {key: value for key, value in given.items() if value is not None}


def _column(text: str | None) -> int | str | None:
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else text
