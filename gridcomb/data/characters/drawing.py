"""A character that was found, drawn at a style's size and with its pen."""

import numpy as np

from gridcomb.data.characters.pieces import Character
from gridcomb.data.characters.style import Style
from gridcomb.jit import compiled

_DETAIL = 80  # pixels along a character while its strokes are widened
_USUAL = 0.85, 1.35  # strokes within these shares of the style's width stay as they are
_THINNEST = 0.65  # of its width is left of a thick stroke, so that its thin parts survive


def draw(character: Character, style: Style, shape: tuple[int, int]) -> np.ndarray:
    fine = max(1, round(_DETAIL / style.size))
    size, pen = fine * style.size, fine * style.stroke
    own = character.stroke * size / character.size
    if own < _USUAL[0] * pen:
        growth = (pen - own) / (1 - own / size)
    else:
        growth = max(min(own, _USUAL[1] * pen), _THINNEST * own) - own
    scale = (size - growth) / character.size
    margin = int(abs(growth) / 2) + 2
    strokes = _resampled(character.ink, character.threshold, scale, margin)
    strokes = _widened(strokes, growth / 2)
    corner = []
    for axis, side in enumerate(shape):
        mass = strokes.sum(axis=1 - axis)
        if not mass.any():
            return np.zeros(shape, np.uint8)
        first, last = np.flatnonzero(mass)[[0, -1]]
        start = fine * (style.centre[axis] + 0.5) - 0.5 - mass @ np.arange(len(mass)) / mass.sum()
        corner.append(round(max(min(start, fine * side - 1 - last), -first)))
    return _shrunk(strokes, fine, corner[0], corner[1], *shape)


@compiled
def _resampled(ink: np.ndarray, threshold: float, scale: float, margin: int) -> np.ndarray:
    """1 for a stroke and 0 for paper, at `scale` times the size."""
    height, width = ink.shape
    out = np.zeros((int(height * scale) + 2 * margin, int(width * scale) + 2 * margin), np.uint8)
    for row in range(int(height * scale)):
        v = min(max((row + 0.5) / scale - 0.5, 0.0), height - 1.001)
        y = int(v)
        for column in range(int(width * scale)):
            u = min(max((column + 0.5) / scale - 0.5, 0.0), width - 1.001)
            x = int(u)
            upper = ink[y, x] * (x + 1 - u) + ink[y, x + 1] * (u - x)
            lower = ink[y + 1, x] * (x + 1 - u) + ink[y + 1, x + 1] * (u - x)
            out[row + margin, column + margin] = upper + (v - y) * (lower - upper) >= threshold
    if scale < 1:  # a thin stroke could pass between the samples
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                if ink[y, x] >= threshold:
                    across = max(ink[y, x - 1], ink[y, x + 1]) <= ink[y, x]
                    if across or max(ink[y - 1, x], ink[y + 1, x]) <= ink[y, x]:
                        out[int((y + 0.5) * scale) + margin, int((x + 0.5) * scale) + margin] = 1
    return out


@compiled
def _widened(strokes: np.ndarray, radius: float) -> np.ndarray:
    """A round pen, or for a negative radius an eraser, drawn along the outline."""
    out, shade = strokes.copy(), np.uint8(radius > 0)
    limit = abs(radius) + 0.3
    reach, (height, width) = int(limit), strokes.shape
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            around = strokes[y - 1, x] + strokes[y + 1, x] + strokes[y, x - 1] + strokes[y, x + 1]
            if strokes[y, x] == shade and around != 4 * shade:
                for v in range(max(y - reach, 0), min(y + reach + 1, height)):
                    half = int(np.sqrt(limit**2 - (v - y) ** 2))
                    for u in range(max(x - half, 0), min(x + half + 1, width)):
                        out[v, u] = shade
    return out


@compiled
def _shrunk(
    strokes: np.ndarray, fine: int, top: int, left: int, height: int, width: int
) -> np.ndarray:
    """The share of each pixel that the strokes cover, when their corner is at (top, left)."""
    counts = np.zeros((height, width), np.int32)
    for y in range(max(-top, 0), min(strokes.shape[0], fine * height - top)):
        for x in range(max(-left, 0), min(strokes.shape[1], fine * width - left)):
            if strokes[y, x]:
                counts[(y + top) // fine, (x + left) // fine] += 1
    out = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            out[y, x] = 255 * counts[y, x] // fine**2
    return out
