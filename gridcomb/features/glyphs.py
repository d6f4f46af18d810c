"""Preprocessing: images in, upright and cropped glyphs out.

Every measurement is taken after the crop, so nothing depends on where the ink lay in the image.
"""

from typing import NamedTuple

import numpy as np

from gridcomb.features.kfill import kfill
from gridcomb.jit import compiled

SLANTS = ("none", "thesis", "moment")
NONE, THESIS, MOMENT = range(3)
BORDER = 2  # blank pixels round a glyph: room for a 3 x 3 operator just outside the ink
BAND = 0.25  # the thesis joins the centroids of the top and bottom quarters


class Glyphs(NamedTuple):
    """A batch of preprocessed images. A blank image has an empty box."""

    ink: np.ndarray  # (sample, row, column), 0 to 1; undefined outside the sample's extent
    extent: np.ndarray  # (sample, 2): rows and columns in use, the blank border included
    box: np.ndarray  # (sample, 4): top, left, height, width of the ink above the threshold
    threshold: float
    frame: tuple[int, int]  # the shape of the original images


def preprocess(images: np.ndarray, window: int, slant: str, threshold: float) -> Glyphs:
    """Remove noise, correct the slant and find the bounding box, in that order.

    Ink is measured against the image's strongest pixel, so a faint scan is like a bold one.
    """
    images = (
        kfill(images, window, threshold) if window else np.require(images, requirements=["C", "W"])
    )
    n, height, width = images.shape
    sheared = width + 1 + (height if slant != "none" else 0)
    ink = np.empty((n, height + 2 * BORDER, sheared + 2 * BORDER), np.float32)
    extent, box = np.zeros((n, 2), np.intp), np.zeros((n, 4), np.intp)
    _straighten(images, SLANTS.index(slant), threshold, ink, extent, box)
    return Glyphs(ink, extent, box, threshold, (height, width))


@compiled
def _span(values: np.ndarray, count: int, least: float) -> tuple[int, int]:
    """The first index and the length of the stretch holding every value of at least `least`."""
    start, stop = 0, count
    while start < stop and values[start] < least:
        start += 1
    while start < stop and values[stop - 1] < least:
        stop -= 1
    return start, stop - start


@compiled
def _thesis_slope(mass: np.ndarray, moment: np.ndarray, height: int) -> float:
    """Columns per row, along the line through the centroids of the top and bottom bands."""
    top = top_x = top_y = low = low_x = low_y = 0.0
    for y in range(height):
        share, mirror = min(1.0, BAND * height - y), height - 1 - y
        if share <= 0:
            break
        top += share * mass[y]
        top_x += share * moment[y]
        top_y += share * mass[y] * y
        low += share * mass[mirror]
        low_x += share * moment[mirror]
        low_y += share * mass[mirror] * mirror
    return (low_x / low - top_x / top) / (low_y / low - top_y / top)


@compiled
def _moment_slope(mass: np.ndarray, moment: np.ndarray, height: int) -> float:
    """Columns per row, as cov(x, y) / var(y)."""
    total = sum_x = sum_y = sum_xy = sum_yy = 0.0
    for y in range(height):
        total += mass[y]
        sum_x += moment[y]
        sum_y += mass[y] * y
        sum_xy += moment[y] * y
        sum_yy += mass[y] * y * y
    return (sum_xy - sum_x * sum_y / total) / (sum_yy - sum_y * sum_y / total)


@compiled
def _straighten(
    images: np.ndarray,
    slant: int,
    threshold: float,
    ink: np.ndarray,
    extent: np.ndarray,
    box: np.ndarray,
) -> None:
    n, rows, columns = images.shape
    row_peak, column_peak = np.empty(ink.shape[1], np.float32), np.empty(ink.shape[2], np.float32)
    mass, moment = np.empty(rows), np.empty(rows)
    line = np.zeros(columns + 2, np.float32)
    for i in range(n):
        column_peak[:] = 0
        for y in range(rows):
            total = 0
            for x in range(columns):
                total += images[i, y, x]
                column_peak[x] = max(column_peak[x], np.float32(images[i, y, x]))
            row_peak[y] = total
        top, height = _span(row_peak, rows, 1.0)
        left, width = _span(column_peak, columns, 1.0)
        if height == 0:
            continue
        peak = np.float32(0)
        for x in range(columns):
            peak = max(peak, column_peak[x])

        centre = total_mass = slope = 0.0
        if slant != NONE and height > 1:
            for y in range(height):
                total = weighted = 0
                for x in range(width):
                    value = images[i, np.uintp(top + y), np.uintp(left + x)]
                    total += value
                    weighted += value * x
                mass[y], moment[y] = total, weighted
                total_mass += total
                centre += total * y
            centre /= total_mass
            if slant == THESIS:
                slope = _thesis_slope(mass, moment, height)
            else:
                slope = _moment_slope(mass, moment, height)
            slope = min(1.0, max(-1.0, slope))

        # Row y moves right by slope * (centre - y), plus whole pixels to keep that positive.
        shifts = slope * centre, slope * (centre - height + 1)
        room = np.ceil(-min(shifts))
        used = width + int(max(shifts) + room) + 1 + 2 * BORDER
        extent[i, 0], extent[i, 1] = height + 2 * BORDER, used
        for y in range(height + 2 * BORDER):
            row_peak[y] = 0
            for x in range(used):
                ink[i, y, x] = 0
        column_peak[:] = 0
        line[width + 1] = 0
        for y in range(height):
            shift = max(0.0, slope * (centre - y) + room)
            start = BORDER + min(int(shift), used - width - 1 - 2 * BORDER)
            spill = np.float32(shift - (start - BORDER))
            for x in range(width):
                line[x + 1] = np.float32(images[i, np.uintp(top + y), np.uintp(left + x)]) / peak
            strongest = np.float32(0)
            for x in range(width + 1):
                grey = line[x + 1] + spill * (line[x] - line[x + 1])
                column = np.uintp(start + x)
                ink[i, y + BORDER, column] = grey
                column_peak[column] = max(column_peak[column], grey)
                strongest = max(strongest, grey)
            row_peak[y + BORDER] = strongest
        box[i, 0], box[i, 2] = _span(row_peak, height + 2 * BORDER, threshold)
        box[i, 1], box[i, 3] = _span(column_peak, used, threshold)
