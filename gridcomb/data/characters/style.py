"""How a model's characters look: their size, their pen, and their place on the canvas."""

from dataclasses import dataclass

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.packing import packable

WORKING_SIDE = 1280  # larger pictures are reduced before the character is looked for
SMALL_PICTURE = 100  # pixels a side; a smaller one is cut close, and has no detail to spare
_HAZE = 0.12  # the share of an image that may be faintly inked, away from any stroke
_SOLID = 0.45  # of a character's size
_DOTTED = 0.025  # the share of characters in several rows from which a script has dots


@packable("Style")
@dataclass(frozen=True)
class Style:
    """What a character that was found is made to look like. Lengths are in canvas pixels."""

    size: float  # the longer side of its box
    stroke: float
    centre: tuple[float, float]  # the row and column of its centroid
    dots: bool  # whether a small mark near a character may belong to it
    redraw_all: bool  # else clean images of the canvas's shape stay as they are, as in training
    dark: bool | None = None  # the ink's shade, where the user gave it

    def check(self) -> None:
        require_floats(np.array([self.size, self.stroke, *self.centre], float), (4,), "layout, ink")
        require(0 < self.stroke <= self.size and 1 <= self.size <= WORKING_SIDE, "layout, ink")


def are_clean(marks: np.ndarray) -> np.ndarray:
    """For each image, whether it is strokes on a ground of exactly 0."""
    peaks = marks.max(axis=(1, 2), keepdims=True)
    near = marks > peaks // 4
    for view in near, near.swapaxes(1, 2):
        view[:, 1:] |= view[:, :-1].copy()
        view[:, :-1] |= view[:, 1:].copy()
    hazy = np.count_nonzero((marks > 0) & ~near, axis=(1, 2)) > _HAZE * marks[0].size
    return ~hazy & (np.count_nonzero(marks, axis=(1, 2)) < 0.9 * marks[0].size)


def are_solid(filled: np.ndarray, size: float) -> np.ndarray:
    """For each mask, whether it holds a filled square too broad for a stroke of this character."""
    side = max(3, round(_SOLID * size))
    sums = np.pad(filled, [(0, 0), (1, 0), (1, 0)]).cumsum(1, np.int32).cumsum(2, np.int32)
    bands = sums[:, side:] - sums[:, :-side]
    return (bands[:, :, side:] - bands[:, :, :-side] == side * side).any(axis=(1, 2))


def style_of(marks: np.ndarray) -> Style | None:
    """The usual look of clean images; None where all are blank."""
    marks = marks[marks.any(axis=(1, 2))]
    if not len(marks):
        return None
    ink = np.pad(marks, [(0, 0), (1, 1), (1, 1)]).astype(np.float32)
    ink /= ink.max(axis=(1, 2), keepdims=True)
    area = ink.sum(axis=(1, 2))
    falling, rising = ink[:, 1:, 1:] - ink[:, :-1, :-1], ink[:, 1:, :-1] - ink[:, :-1, 1:]
    outline = np.hypot(falling, rising).sum(axis=(1, 2)) / np.sqrt(2)
    rows, columns = (ink.max(axis=axis) > 0.4 for axis in (2, 1))
    spans = [on.shape[1] - on.argmax(axis=1) - on[:, ::-1].argmax(axis=1) for on in (rows, columns)]
    row, column = (
        float(np.median(mass @ np.arange(mass.shape[1]) / area)) - 1
        for mass in (ink.sum(axis=2), ink.sum(axis=1))
    )
    size = float(np.median(np.maximum(*spans)))
    stroke = min(float(np.median(2 * area / outline)), size)
    dots = have_dots(rows.sum(axis=1) < spans[0])
    return Style(size, stroke, (row, column), dots, redraw_all=False)


def have_dots(gapped: np.ndarray) -> bool:
    """Whether a script has parts that float, given which characters have a blank row inside."""
    return bool(gapped.mean() > _DOTTED)
