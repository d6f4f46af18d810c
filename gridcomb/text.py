"""Users' text, made safe to show."""

import re
from typing import Any

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")  # a signed number is none


def printable(text: object) -> str:
    """With control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def inert(value: Any) -> Any:
    """For CSV: text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
