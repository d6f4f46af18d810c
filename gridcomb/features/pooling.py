"""Ink, and the directions of its gradient, pooled with Gaussian weights on a square grid.

The grid is fitted to the glyph, not the glyph resampled to the grid: that blurs nothing, and
works alike for images of any size.
"""

import math

import numpy as np

from gridcomb.features.glyphs import Glyphs
from gridcomb.jit import compiled

PLACEMENTS = ("frame", "moment", "bimoment")
FRAME, MOMENT, BIMOMENT = range(3)
FRAME_SHARE = 0.8  # of the image's side that the grid covers; digits rarely fill their frame
DEVIATIONS = 4.0  # of the ink that a normalised grid covers
BLUR = math.sqrt(2) / math.pi  # the Gaussian's width in cells: the sampling theorem's choice


def pooled(glyphs: Glyphs, cells: int, placement: str, power: float) -> np.ndarray:
    """The ink in each cell to a `power`, row by row."""
    down, across, _ = _grid(glyphs, cells, placement)
    out = np.zeros((len(down), cells, cells), np.float32)
    _pool_ink(glyphs.ink, glyphs.extent, down, across, out)
    return (out**power).reshape(len(out), -1)


def gradient(
    glyphs: Glyphs, cells: int, placement: str, power: float, directions: int
) -> np.ndarray:
    """The Sobel gradient in each (row, direction, column), to a `power`.

    Direction 0 is ink increasing to the right; the others follow clockwise.
    """
    down, across, spans = _grid(glyphs, cells, placement)
    angles = np.arange(directions + 1) * (2 * np.pi / directions)
    compass = np.stack([np.cos(angles), np.sin(angles)]).round(12).astype(np.float32)
    out = np.zeros((len(down), cells, directions * cells), np.float32)
    _pool_gradient(glyphs.ink, glyphs.extent, down, across, spans, compass, out)
    return (out**power).reshape(len(out), -1)


def _grid(glyphs: Glyphs, cells: int, placement: str) -> tuple[np.ndarray, ...]:
    """Each row's and each column's weight in each cell, and the cells' height and width."""
    n, length = len(glyphs.ink), glyphs.extent.max()
    weights, spans = np.zeros((2, n, length, cells), np.float32), np.ones((n, 2))
    side = FRAME_SHARE * max(glyphs.frame)
    _place(glyphs.ink, glyphs.extent, PLACEMENTS.index(placement), side, weights, spans)
    return weights[0], weights[1], spans


@compiled
def _place(
    ink: np.ndarray,
    extent: np.ndarray,
    placement: int,
    side: float,
    weights: np.ndarray,
    spans: np.ndarray,
) -> None:
    cells = weights.shape[3]
    mass = np.empty((2, weights.shape[2]))
    centre, span, skew = np.empty(2), np.empty(2), np.zeros(2)
    for i in range(len(ink)):
        if extent[i, 0] == 0:
            continue
        mass[:] = 0
        total = 0.0
        for y in range(extent[i, 0]):
            for x in range(extent[i, 1]):
                mass[0, y] += ink[i, y, x]
                mass[1, x] += ink[i, y, x]
            total += mass[0, y]
        for axis in range(2):
            mean = variance = third = 0.0
            for at in range(extent[i, axis]):
                mean += mass[axis, at] * at / total
            for at in range(extent[i, axis]):
                variance += mass[axis, at] * (at - mean) ** 2 / total
                third += mass[axis, at] * (at - mean) * abs(at - mean) / total
            variance += 1 / 12  # a pixel has a width of its own
            centre[axis] = mean
            span[axis] = side if placement == FRAME else DEVIATIONS * math.sqrt(variance)
            skew[axis] = third / variance if placement == BIMOMENT else 0.0
        # Aspect-ratio adaptation: a narrow glyph is widened, but a 1 does not become a block.
        narrow = 0 if span[0] < span[1] else 1
        span[narrow] /= math.sqrt(math.sin(math.pi / 2 * span[narrow] / span[1 - narrow]))
        for axis in range(2):
            cell = spans[i, axis] = span[axis] / cells
            for at in range(extent[i, axis]):
                offset = at - centre[axis]
                stretch = math.sqrt(1 + (skew[axis] if offset > 0 else -skew[axis]))
                place = offset / (cell * stretch) + (cells - 1) / 2
                for c in range(cells):
                    exponent = 0.5 * ((place - c) / BLUR) ** 2
                    if exponent < 12:
                        weights[axis, i, at, c] = math.exp(np.float32(-exponent)) / cell


@compiled
def _pool_ink(
    ink: np.ndarray, extent: np.ndarray, down: np.ndarray, across: np.ndarray, out: np.ndarray
) -> None:
    cells = out.shape[1]
    line = np.empty(ink.shape[2], np.float32)
    for i in range(len(ink)):
        for r in range(cells):
            line[:] = 0
            for y in range(extent[i, 0]):
                weight = down[i, y, r]
                if weight > 0:
                    for x in range(extent[i, 1]):
                        line[x] += weight * ink[i, y, x]
            for c in range(cells):
                total = np.float32(0)
                for x in range(extent[i, 1]):
                    total += line[x] * across[i, x, c]
                out[i, r, c] = max(total, 0)


@compiled
def _pool_gradient(
    ink: np.ndarray,
    extent: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    spans: np.ndarray,
    compass: np.ndarray,
    out: np.ndarray,
) -> None:
    cells, directions = out.shape[1], compass.shape[1] - 1
    half, sine = directions // 2, compass[1, 1]
    line = np.empty(out.shape[2], np.float32)
    for i in range(len(ink)):
        # Slopes per cell rather than per pixel: the gradient that the resized glyph would have.
        unit_y, unit_x = np.float32(spans[i, 0] / 8 / sine), np.float32(spans[i, 1] / 8 / sine)
        for y in range(extent[i, 0] - 2):
            line[:] = 0
            for x in range(extent[i, 1] - 2):
                falling = ink[i, y + 2, x + 2] - ink[i, y, x]
                rising = ink[i, y, x + 2] - ink[i, y + 2, x]
                rightward = ink[i, y + 1, x + 2] - ink[i, y + 1, x]
                downward = ink[i, y + 2, x + 1] - ink[i, y, x + 1]
                gx = (falling + rising + rightward + rightward) * unit_x
                gy = (falling - rising + downward + downward) * unit_y
                if gx == 0 and gy == 0:
                    continue
                # Split the gradient between the two directions that enclose it.
                d = half if gy < 0 else 0
                for k in range(1, half):
                    d += (compass[0, k] * gy - compass[1, k] * gx > 0) != (gy < 0)
                at, after = np.uintp(d), np.uintp(d + 1)
                first = abs(gx * compass[1, after] - gy * compass[0, after])
                second = abs(gy * compass[0, at] - gx * compass[1, at])
                following = d + 1 if d + 1 < directions else 0
                for c in range(cells):
                    line[np.uintp(d * cells + c)] += first * across[i, x + 1, c]
                    line[np.uintp(following * cells + c)] += second * across[i, x + 1, c]
            for r in range(cells):
                weight = down[i, y + 1, r]
                for j in range(len(line)):
                    out[i, r, j] += weight * line[j]
