"""The paper under the ink: which shade it is, how it is lit, and how noisy it is."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from gridcomb.data.characters.style import SMALL_PICTURE
from gridcomb.jit import compiled

CELLS = 40  # along the shorter side; lighting is estimated on this grid
# The broadest stroke that is not taken for a shadow, as a share of the shorter side.
FINE, NARROW, MIDDLE, WIDE = 0.06, 0.11, 0.2, 0.4
_DESK = 0.3  # of the paper's brightness; what is darker lies beside the paper


class Page(NamedTuple):
    """A picture with dark ink, and its means over square cells."""

    grey: np.ndarray
    cells: np.ndarray
    step: int  # a cell's side

    @classmethod
    def of(cls, grey: np.ndarray) -> Page:
        step = max(1, min(grey.shape) // CELLS, max(grey.shape) // (4 * CELLS))
        cells = np.array(Image.fromarray(grey).reduce(step), np.float32)
        grey = np.require(grey, requirements=["C", "W"])
        return cls(_smoothed(grey) if min(grey.shape) >= SMALL_PICTURE else grey, cells, step)

    def inverted(self) -> Page:
        return Page(255 - self.grey, 255 - self.cells, self.step)

    def paper(self, share: float) -> np.ndarray:
        """Each cell's brightness without strokes up to `share` broad. Shadows stay, and so does
        anything dark that runs out of the picture."""
        reach = self._reach(share)
        brightest = _window_maxima(self.cells, reach, beyond=reach + 1)
        # The way back goes one cell further, so that the edge of a shadow leaves no line.
        return -_window_maxima(-brightest, reach + 1, beyond=-reach - 1)

    def cropped_paper(self) -> np.ndarray:
        """The same for a picture cut so close that strokes run along its edge."""
        reach = max(self.cells.shape) // 4
        padded = np.pad(self.cells, 1, constant_values=self.cells.max())
        return -_window_maxima(-_window_maxima(padded, reach, beyond=0), reach, beyond=-1)

    def ink(self, paper: np.ndarray) -> np.ndarray:
        """How much darker than the paper each pixel is, from 0 to 255."""
        brightest = max(float(paper.max()), 1)
        gain = np.where(paper < _DESK * brightest, 0, 255 / np.maximum(paper, brightest / 2))
        return _darkness(self.grey, paper, gain.astype(np.float32), self.step)

    def noise(self) -> float:
        """The paper's deviation from pixel to pixel, on the scale of `ink`."""
        return self._grain() * 255 / max(float(self.cells.max()), 64)

    def _grain(self) -> float:
        some = self.grey[:: self.step, ::3].astype(np.int16)
        steps = np.abs(np.diff(some)).ravel()
        if not steps.size:
            return 0.0
        lower = np.partition(steps, part := int(0.7 * steps.size))[: part + 1]
        return 2.2 * float(lower.mean())  # the steps at strokes are left out

    def light_ink_odds(self) -> float:
        """How far light strokes outweigh dark ones. Both must stand out from the local median."""
        reach = max(1, self._reach(WIDE) // 4)
        windows = sliding_window_view(
            np.pad(self.cells[::4, ::4], reach, "edge"), [2 * reach + 1] * 2
        )
        coarse = np.median(windows, axis=(2, 3))
        usual = coarse.repeat(4, 0).repeat(4, 1)[: len(self.cells), : self.cells.shape[1]]
        weights, grain = [], self._grain()
        for page, middle in (self, usual), (self.inverted(), 255 - usual):
            paper = np.minimum(page.paper(WIDE), middle)
            ink = _darkness(page.grey, paper, np.ones_like(paper), self.step)
            ink = np.maximum(ink[::2, ::2] - np.float32(3 * grain), 0)
            # Strokes have long, sharp edges; a corner of the paper or a patch of light has not.
            edges = np.abs(np.diff(ink, axis=0)), np.abs(np.diff(ink, axis=1))
            weights.append(sum(float((e * e * e).sum()) for e in edges) + (1 + 4 * grain) ** 3)
        return weights[1] / weights[0]

    def _reach(self, share: float) -> int:
        return max(1, round(share * min(self.cells.shape) / 2))


@compiled
def _window_maxima(cells: np.ndarray, reach: int, beyond: int) -> np.ndarray:
    """The highest value within `reach` of each cell, and of places up to `beyond` outside them."""
    for _ in range(2):
        count, width = cells.shape
        out, line = np.empty((width, count + 2 * beyond), np.float32), np.empty(width, np.float32)
        for y in range(-beyond, count + beyond):
            first = min(max(y - reach, 0), count - 1)
            for x in range(width):
                line[x] = cells[first, x]
            for v in range(first + 1, min(y + reach + 1, count)):
                for x in range(width):
                    line[x] = max(line[x], cells[np.uintp(v), x])
            for x in range(width):
                out[x, y + beyond] = line[x]
        cells = out
    return cells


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
