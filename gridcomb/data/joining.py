"""Matching the rows of two sources by their ids."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.errors import InputError


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _stem(name: str) -> str:
    return re.sub(r"\.[A-Za-z]{3,4}$", "", _path(name).name)


# Ids as they are, then as people vary them: file names with more or less of their folder or
# without their suffix, and numbers that lost their leading zeros in a spreadsheet.
_SPELLINGS: list[Callable[[str], str]] = [
    str,
    lambda name: "/".join(_path(name).parts[-2:]),
    lambda name: _path(name).name,
    lambda name: _stem(name).lstrip("0").casefold(),
]


def join_by_id(
    ids: np.ndarray, other: np.ndarray, where: str, other_where: str, spare: bool = False
) -> np.ndarray:
    """The rows of `other` in the order of `ids`, so that `other[rows]` matches `ids`.

    Ids that recur, or that only one side has, are refused; with `spare`, `other` may have more.
    """
    if len(ids) == len(other) and ids.dtype.kind == other.dtype.kind and (ids == other).all():
        return np.arange(len(ids))
    best = None
    for spell in _SPELLINGS:
        wanted = [spell(name) for name in ids.astype(str).tolist()]
        given = [spell(name) for name in other.astype(str).tolist()]
        position = {name: row for row, name in enumerate(given)}
        rows = np.array([position.get(name, -1) for name in wanted], np.intp)
        matched = len(np.unique(rows[rows >= 0]))
        if matched == len(ids) and len(position) == len(other) and (spare or matched == len(other)):
            return rows
        if best is None or matched > best[0]:
            best = matched, rows, wanted, given
    assert best is not None
    _, rows, wanted, given = best
    for names, spelt, place in (ids, wanted, where), (other, given, other_where):
        _, first, counts = np.unique(spelt, return_index=True, return_counts=True)
        if counts.max() > 1:
            raise InputError(
                f"{place}: the id {names[first[counts.argmax()]].item()!r} occurs {counts.max()} "
                "times, so the rows cannot be joined by id"
            )
    lacking, place, holder = ids[rows < 0], other_where, where
    if not len(lacking):
        lacking, place, holder = np.delete(other, rows), where, other_where
    more = f", nor for {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
    raise InputError(
        f"{place}: there is no row for the id {lacking[0].item()!r} of {holder}{more}; "
        "files that both have ids are joined by them, so they must have the same ones"
    )


def rows_matching(part: Part, other: Part) -> np.ndarray | None:
    """The rows of `other` in the order of `part`; None if only their positions can match them."""
    if part.ids is None or other.ids is None:
        return None
    try:
        return join_by_id(part.ids, other.ids, part.where, other.where)
    except InputError:
        if not (part.loose_ids or other.loose_ids):
            raise
        return None


def counts_rows(ids: np.ndarray) -> bool:
    """Whether ids merely number the rows, from 0 or 1."""
    return ids.dtype.kind in "iu" and ids[0] in (0, 1) and bool((np.diff(ids) == 1).all())
