"""Which column of the user's outputs stands for which label.

A wrong match would give plausible nonsense, so whatever is in doubt is refused.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gridcomb.analysis.significance import mcnemar
from gridcomb.data.outputs import Outputs
from gridcomb.errors import InputError

FALSE_ALARMS = 1e-3
HINT = "give each column's label with `classes`"


def columns_of(
    labels: np.ndarray, outputs: Outputs, stated: Sequence[Any] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each column, and each label's column."""
    seen, y = np.unique(labels, return_inverse=True)
    width, texts, header = outputs.profiles.shape[2], seen.astype(str).tolist(), outputs.classes
    names = _spelt(header, texts) if header else None
    if stated is not None:
        listed = [str(name) for name in stated]
        if len(listed) != width or len(set(listed)) != width:
            raise InputError(f"classes: expected {width} distinct names, one for each column")
        if (spelt := _spelt(listed, texts)) is None:
            stray = min(set(texts) - set(listed))
            raise InputError(f"label {stray!r} is not among the classes {listed}")
        if names and names != spelt and header != [str(k) for k in range(width)]:
            raise InputError(f"classes: {listed} contradicts the outputs' header, {header}")
        names = spelt
    if names:
        classes = np.array(names)
        with suppress(ValueError, OverflowError):  # a class without samples may be spelt any way
            classes = classes.astype(seen.dtype) if seen.dtype.kind in "iuf" else classes
        return classes, np.array([names.index(text) for text in texts])[y]
    indices = seen.dtype.kind in "iu" and seen[0] == 0 and seen[-1] < width
    if header and not _counts(header) and (not indices or any(map(str.isdecimal, header))):
        strays = [text for text in texts if text not in header][:12] or texts[:12]
        raise InputError(f"the outputs' header {header} does not name the labels {strays}; {HINT}")
    if len(seen) == width:
        return seen, y
    if indices:
        return np.arange(width), seen[y]
    raise InputError(
        f"the labels have {len(seen)} classes, but the outputs have {width} columns; {HINT}"
    )


def _spelt(names: list[str], labels: list[str]) -> list[str] | None:
    """The labels in `names`, if all are there in one pattern, such as p_cat or P(Cat)."""
    if set(labels) <= set(names) and len(set(names)) == len(names):
        return names
    folded, known = [name.casefold() for name in names], {one.casefold(): one for one in labels}
    if len(set(folded)) < len(names) or len(known) < len(labels):
        return None
    first = re.escape(labels[0].casefold())
    for name in sorted(folded, key=len):
        for found in re.finditer(first, name):
            start, end = name[: found.start()], name[found.end() :]
            if {start + label + end for label in known} <= set(folded):
                cores = [one.removeprefix(start).removesuffix(end) for one in folded]
                return [known.get(core, core) for core in cores]
    return None


def _counts(header: list[str]) -> bool:
    """Whether it merely numbers the columns, as p0, p1, p2 or V1, V2, V3 do."""
    stems = {name.rstrip("0123456789") for name in header}
    numbered = ([f"{min(stems)}{k + first}" for k in range(len(header))] for first in (0, 1))
    return header in numbered


def check_order(
    part: str, outputs: Outputs, y: np.ndarray, classes: np.ndarray, stated: bool
) -> None:
    """Refuse a member that is clearly better with its columns in another order.

    Where the user has `stated` the order, it stands, with a warning.
    """
    from scipy.optimize import linear_sum_assignment

    k = len(classes)
    for name, said in zip(outputs.members, outputs.profiles.argmax(axis=2).T, strict=True):
        confusion = np.bincount(said * k + y, minlength=k * k).reshape(k, k)
        meant = linear_sum_assignment(confusion + np.eye(k) / (k + 1), maximize=True)[1]
        now, then = said == y, meant[said] == y
        # Allow for having looked at every way of moving that many columns.
        level = FALSE_ALARMS * float(k) ** -int(np.count_nonzero(meant != np.arange(k)))
        chance = mcnemar(np.sum(then & ~now), np.sum(now & ~then)) >= level
        if chance or then.sum() <= np.bincount(y).max():
            continue
        message = (
            f"{part}, member {name!r}: it is right on {now.mean():.0%} with its columns read as "
            f"{classes.tolist()!s:.200}, but on {then.mean():.0%} as "
            f"{classes[meant].tolist()!s:.200}"
        )
        if not stated:
            raise InputError(f"{message}; reorder them, or {HINT}")
        logging.getLogger("gridcomb").warning(message)
