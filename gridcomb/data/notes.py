"""What is said about a data set: one line of facts, and sentences on what was done to it."""

import math
from collections.abc import Iterable

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.data.labels import lookalikes
from gridcomb.data.readers.arrays import spread_rows
from gridcomb.data.splits import LEAST_TESTED, untestable
from gridcomb.data.tails import survey
from gridcomb.splitting import Units
from gridcomb.words import counted

_MOST_LISTED = 12


def listing(noun: str, items: Iterable[str], plural: str = "") -> str:
    """Such as "columns 'a', 'b' and 'c'"."""
    *others, last = items = list(items)
    if len(items) > _MOST_LISTED:
        others, last = others[:_MOST_LISTED], f"{len(items) - _MOST_LISTED:,} more"
    if not others:
        return f"{noun} {last}".lstrip()
    return f"{plural or (noun and noun + 's')} {', '.join(others)} and {last}".lstrip()


def summary(dataset: Dataset, groups: np.ndarray | None, label: str | None) -> str:
    """`groups` are the user's own, and `label` is the title of the label's column."""
    rows = f"{len(dataset.y) - dataset.n_test:,}"
    rows += f" training and {dataset.n_test:,} test" if dataset.n_test else ""
    facts = [f"{rows} rows"]
    if dataset.images is not None:
        facts = [f"{rows} images of {dataset.images.shape[1]} × {dataset.images.shape[2]}"]
    if dataset.views:
        widths = " + ".join(f"{X.shape[1]:,}" for X in dataset.views.values())
        facts.append("1 feature" if widths == "1" else f"{widths} features")
        if categorical := sum(len(one.categorical) for one in dataset.layout.sources.values()):
            facts[-1] += f" ({categorical:,} of categories)"
    facts.append(f"{len(dataset.classes):,} classes")
    if groups is not None:
        facts.append(f"{len(np.unique(groups[: len(dataset.y) - dataset.n_test])):,} groups")
    return f"{dataset.where}: {', '.join(facts)}" + (f"; label in {label}" if label else "")


def class_notes(dataset: Dataset) -> list[str]:
    notes = []
    y = dataset.y[: len(dataset.y) - dataset.n_test]
    counts = np.bincount(y)
    small = counts < (2 if dataset.n_test else LEAST_TESTED)
    if dataset.groups is not None and not dataset.n_test:
        small = untestable(y, Units(y, dataset.groups))
    if small.any():
        sizes = zip(dataset.classes[small].tolist(), counts[small], strict=True)
        classes = listing("class", (f"{c!r} ({counted(n, 'row')})" for c, n in sizes), "classes")
        use = "validated" if dataset.n_test else "tested"
        notes.append(f"Too small to split, so kept for training and not {use}: {classes}.")
    if alike := lookalikes(dataset.classes):
        notes.append(f"{alike[0]!r} and {alike[1]!r} count as different classes.")
    return notes


def view_notes(dataset: Dataset) -> list[str]:
    notes = []
    for view, values in dataset.views.items():
        X = values[: len(values) - dataset.n_test]
        names, categories = dataset.layout.features_of(view)
        found = _column_notes(X, [n if n.isdecimal() else repr(n) for n in names], categories)
        if len(dataset.views) == 1 and not categories and (side := _image_side(X)):
            found = [
                f"The rows look like images of {side} × {side}. If they are, set `image_shape` "
                f"(--image-shape {side}x{side}): features of the shape usually do much better.",
                *found,
            ]
        notes += [f"View {view!r}: {note}" if len(dataset.views) > 1 else note for note in found]
    return notes


def image_notes(dataset: Dataset) -> list[str]:
    ink = dataset.layout.ink
    if ink is None or ink.style is None or not ink.style.redraw_all:
        return []
    return [
        "A character was found in each picture and redrawn; `characters = false` prevents that."
    ]


def _column_notes(X: np.ndarray, titles: list[str], categories: dict[int, np.ndarray]) -> list[str]:
    def columns(positions: Iterable[int]) -> str:
        return listing("column", (titles[j] for j in positions))

    notes = []
    if (holes := np.count_nonzero(np.isnan(X), axis=0)).any():
        notes.append(
            f"Missing: {counted(holes.sum(), 'value')}, in {columns(np.flatnonzero(holes))}. "
            "A hole is marked as one, and among numbers filled from the training rows."
        )
    numeric = np.delete(np.arange(X.shape[1]), list(categories))
    found = survey(X.take(numeric, axis=1) if categories else X)
    if found.sentinels:
        listed = (f"{titles[numeric[j]]} ({value:.10g})" for j, value in found.sentinels)
        notes.append(
            f"A value far from all others counts as missing in {listing('column', listed)}."
        )
    if found.tails:
        notes.append(
            f"Outliers or heavy tails are drawn in, in {columns(numeric[[*found.tails]])}."
        )
    for j, names in categories.items():
        if len(names) < 1000 and (alike := lookalikes(names)):
            notes.append(f"In {columns([j])}, {alike[0]!r} and {alike[1]!r} count as different.")
    return notes


def _image_side(X: np.ndarray) -> int | None:
    """The side of the square, if a value is more like the one below it than others in its row."""
    side = math.isqrt(X.shape[1])
    if side < 8 or side * side != X.shape[1]:
        return None
    rows = X[spread_rows(len(X))].astype(float)
    with np.errstate(all="ignore"):
        rows -= rows.mean(axis=0)
        own, beside, across, below = (
            np.mean(rows[:, lag:] * rows[:, : X.shape[1] - lag]) for lag in (0, 1, side // 2, side)
        )
    return side if min(beside, below) > 0.25 * own and below > across + 0.15 * own else None
