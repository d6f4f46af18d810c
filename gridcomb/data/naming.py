"""The ways in which users name columns."""

from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from gridcomb.errors import InputError, unknown


def find_column(names: list[str] | None, count: int, wanted: Any, where: str) -> int:
    """A column's position from its name, or from its index, which may count from the end."""
    if isinstance(wanted, str):
        index = wanted.removeprefix("-").isdecimal()  # as the command line gives one
        for fold in (str, str.lower):
            found = [i for i, name in enumerate(names or []) if fold(name) == fold(wanted.strip())]
            if len(found) == 1:
                return found[0]
            if found and not index:
                raise InputError(f"{where}: several columns are named {wanted!r}; give an index")
        if not index:
            cause = unknown("column", wanted, names) if names else None
            raise InputError(f"{where}: {cause or f'no header, so no column named {wanted!r}'}")
    elif not isinstance(wanted, int | np.integer):
        raise InputError(f"{where}: expected a column's name or index, not {wanted!r:.40}")
    if not -count <= int(wanted) < count:
        raise InputError(f"{where}: no column {wanted}; the indices run from 0 to {count - 1}")
    return int(wanted) % count


def find_columns(names: list[str] | None, count: int, wanted: Any, where: str) -> list[int]:
    """Positions for a name, an index, a "first:last" range or a "fou_*" pattern."""
    many = isinstance(wanted, str) and wanted.lower() not in map(str.lower, names or [])
    if many and "*" in wanted:
        return [i for i, name in enumerate(names or []) if fnmatchcase(name, wanted)]
    if many and wanted.count(":") == 1:
        first, last = (find_column(names, count, end, where) for end in wanted.split(":"))
        return list(range(first, last + 1))
    return [find_column(names, count, wanted, where)]
