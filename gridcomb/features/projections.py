"""Ink along the rows, the columns and both diagonals of the bounding box."""

from collections.abc import Sequence

import numpy as np

from gridcomb.features.curves import rescale
from gridcomb.features.glyphs import Glyphs
from gridcomb.jit import compiled


def projections(glyphs: Glyphs, sizes: Sequence[int]) -> np.ndarray:
    """Rows from the top, columns from the left, then the diagonals / and \\ from the top."""
    height, width = glyphs.box[:, 2], glyphs.box[:, 3]
    diagonals = np.maximum(height + width - 1, 0)
    curves = np.zeros((len(height), 4, diagonals.max()), np.float32)
    _project(glyphs.ink, glyphs.box, curves)
    return rescale(curves, np.stack([height, width, diagonals, diagonals], axis=1), sizes)


@compiled
def _project(ink: np.ndarray, box: np.ndarray, curves: np.ndarray) -> None:
    for i in range(len(ink)):
        top, left, height, width = box[i, 0], box[i, 1], box[i, 2], box[i, 3]
        for y in range(height):
            total = np.float32(0)
            for x in range(width):
                grey = ink[i, np.uintp(top + y), np.uintp(left + x)]
                total += grey
                curves[i, 1, x] += grey
                curves[i, 2, np.uintp(y + x)] += grey
                curves[i, 3, np.uintp(y + width - 1 - x)] += grey
            curves[i, 0, y] = total / width
        for x in range(width):
            curves[i, 1, x] /= height
        for d in range(height + width - 1):
            curves[i, 2, d] /= min(height, width)  # the longest diagonal
            curves[i, 3, d] /= min(height, width)
