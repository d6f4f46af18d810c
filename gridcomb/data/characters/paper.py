"""The paper under the ink: which shade it is, how it is lit, and how noisy it is."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from gridcomb.jit import compiled

CELLS = 40  # along the shorter side; lighting is estimated on this grid
# The broadest stroke that is not taken for a shadow, as a share of the shorter side.
FINE, NARROW, MIDDLE, WIDE = 0.06, 0.11, 0.2, 0.4
_SMOOTH_FROM = 100  # pixels a side; smaller pictures have no detail to spare
_DESK = 0.3  # of the paper's brightness; what is darker lies beside the paper


class Page(NamedTuple):
    """A picture with dark ink, and its means over square cells."""

    grey: np.ndarray
    cells: np.ndarray
    step: int  # a cell's side

    @classmethod
    def of(cls, grey: np.ndarray) -> "Page":
        step = max(1, min(grey.shape) // CELLS, max(grey.shape) // (4 * CELLS))
        cells = np.asarray(Image.fromarray(grey).reduce(step), np.float32)
        grey = np.require(grey, requirements=["C", "W"])
        return cls(_smoothed(grey) if min(grey.shape) >= _SMOOTH_FROM else grey, cells, step)

    def inverted(self) -> "Page":
        return Page(255 - self.grey, 255 - self.cells, self.step)

    def paper(self, share: float) -> np.ndarray:
        """Each cell's brightness without strokes up to `share` broad. Shadows stay, and so does
        anything dark that runs out of the picture."""
        side = self._window(share)
        closed = ndimage.grey_closing(np.pad(self.cells, side // 2, "edge"), side, mode="nearest")
        inside = slice(side // 2, -(side // 2))
        # One cell further, so that the edge of a shadow leaves no line.
        return ndimage.minimum_filter(closed[inside, inside], 3)

    def cropped_paper(self) -> np.ndarray:
        """The same for a picture cut so close that strokes run along its edge."""
        side = 2 * (max(self.cells.shape) // 4) + 1
        padded = np.pad(self.cells, 1, constant_values=self.cells.max())
        closed = ndimage.grey_closing(padded, side, mode="nearest")
        return np.ascontiguousarray(closed[1:-1, 1:-1])

    def ink(self, paper: np.ndarray) -> np.ndarray:
        """How much darker than the paper each pixel is, from 0 to 255."""
        brightest = max(float(paper.max()), 1)
        gain = np.where(paper < _DESK * brightest, 0, 255 / np.maximum(paper, brightest / 2))
        return _darkness(self.grey, paper, gain.astype(np.float32), self.step)

    def noise(self) -> float:
        """The paper's deviation from pixel to pixel, on the scale of `ink`."""
        some = self.grey[:: self.step, ::3].astype(np.int16)
        steps = np.abs(np.diff(some)).ravel()
        if not steps.size:
            return 0.0
        lower = np.partition(steps, part := int(0.7 * steps.size))[: part + 1]
        return float(2.2 * lower.mean() * 255 / max(self.cells.max(), 64))

    def light_ink_odds(self) -> float:
        """How far light strokes outweigh dark ones. Both must stand out from the local median."""
        half = self._window(WIDE) // 4
        coarse = ndimage.median_filter(self.cells[::2, ::2], 2 * half + 1, mode="nearest")
        usual = coarse.repeat(2, 0).repeat(2, 1)[: len(self.cells), : self.cells.shape[1]]
        weights = []
        for page, middle in (self, usual), (self.inverted(), 255 - usual):
            paper = np.minimum(page.paper(WIDE), middle)
            ink = _darkness(page.grey, paper, np.ones_like(paper), self.step).astype(np.float32)
            # Strokes have long, sharp edges; a corner of the paper or a patch of light has not.
            edges = np.abs(np.diff(ink[::2, ::2], axis=0)), np.abs(np.diff(ink[::2, ::2], axis=1))
            weights.append(sum(float((e * e * e).sum()) for e in edges) + 1)
        return weights[1] / weights[0]

    def _window(self, share: float) -> int:
        return 2 * max(1, round(share * min(self.cells.shape) / 2)) + 1


@compiled
def _smoothed(grey: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    out, line = np.empty_like(grey), np.empty(width + 2, np.uint16)
    for y in range(height):
        above, here, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = above[x] + 2 * here[x] + below[x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            out[y, x] = (line[x] + 2 * line[x + 1] + line[x + 2] + 8) >> 4
    return out


@compiled
def _widened(cells: np.ndarray, step: int, width: int) -> np.ndarray:
    """Each row of cells, interpolated to one value a pixel."""
    out = np.empty((len(cells), width), np.float32)
    for x in range(width):
        place = min(max((x + 0.5) / step - 0.5, 0.0), cells.shape[1] - 1.0)
        left = int(place)
        right, share = min(left + 1, cells.shape[1] - 1), np.float32(place - left)
        for y in range(len(cells)):
            out[y, x] = cells[y, left] + share * (cells[y, right] - cells[y, left])
    return out


@compiled
def _darkness(grey: np.ndarray, paper: np.ndarray, gain: np.ndarray, step: int) -> np.ndarray:
    height, width = grey.shape
    papers, gains = _widened(paper, step, width), _widened(gain, step, width)
    out = np.empty_like(grey)
    for y in range(height):
        place = min(max((y + 0.5) / step - 0.5, 0.0), len(paper) - 1.0)
        top = int(place)
        low, share = min(top + 1, len(paper) - 1), np.float32(place - top)
        for x in range(width):
            light = papers[top, x] + share * (papers[low, x] - papers[top, x])
            factor = gains[top, x] + share * (gains[low, x] - gains[top, x])
            value = (light - np.float32(grey[y, x])) * factor
            out[y, x] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return out
