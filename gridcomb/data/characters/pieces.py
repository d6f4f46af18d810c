"""Connected pieces of ink, and which of them make up the character."""

from typing import NamedTuple

import numpy as np

from gridcomb.data.characters.style import SMALL_PICTURE
from gridcomb.jit import compiled

TOP, LEFT, BOTTOM, RIGHT, AREA, OUTLINE, PEAK, SHARPNESS, EDGE_LEVEL = range(9)
_BLANK = 12  # grey levels; fainter marks are the paper's own
_AT_THE_EDGE = 0.1  # the weight of a piece that runs out of the picture
_CUT = 0.7  # of the level at the strokes' edges, so that lighter stretches stay whole


class Character(NamedTuple):
    """The ink in and just round a character's box, with all other marks erased."""

    ink: np.ndarray
    threshold: float  # from which a pixel is part of a stroke
    box: tuple[int, int, int, int]  # top, left, bottom and right in the picture, the ends excluded
    stroke: float  # the mean width, in pixels
    sharpness: float  # the sum of squared steps in grey: much for ink, and little for a shadow
    margin: int  # from the box to the nearest edge of the picture

    @property
    def size(self) -> int:
        top, left, bottom, right = self.box
        return max(bottom - top, right - left)


def pick_character(ink: np.ndarray, noise: float, dots: bool) -> Character | None:
    """The strongest piece with those that belong to it. `dots` admits ones like that of an i."""
    peak = float(ink.max())
    if peak < _BLANK:
        return None
    floor = min(max(4 * noise, 0.12 * peak), 0.5 * peak)
    labels, pieces = _label(ink, floor, noise)
    if (frames := _frames(labels, pieces, noise, enclosing=not dots)).any():
        return pick_character(ink * ~np.append(False, frames)[labels], noise, dots)
    strongest = pieces[_weights(pieces, ink.shape).argmax()]
    if strongest[PEAK] < 6 * noise and strongest[AREA] < 0.01 * ink.size:
        return None
    threshold = max(_CUT * strongest[EDGE_LEVEL], min(3 * noise, strongest[EDGE_LEVEL]))
    labels, pieces = _label(ink, threshold, noise)
    if not len(pieces):
        return None
    chosen = _gather(labels, pieces, dots)
    own = pieces[chosen]
    top, left, bottom, right = _box(own).astype(int).tolist()
    kept = _cut_out(ink, labels, np.append(False, chosen), top, left, bottom, right)
    margin = min(top, left, ink.shape[0] - bottom, ink.shape[1] - right)
    box = top, left, bottom, right
    return Character(kept, threshold, box, _stroke(own), own[:, SHARPNESS].sum(), margin)


def _frames(labels: np.ndarray, pieces: np.ndarray, noise: float, enclosing: bool) -> np.ndarray:
    """Which pieces are the paper's edge or, if `enclosing`, a printed box round other writing."""
    frames, extents = np.zeros(len(pieces), bool), _extents(pieces)
    outside, side = _at_the_edge(pieces, labels.shape), min(labels.shape)
    writing = (extents > 0.06 * side) & (pieces[:, AREA] < 0.5 * extents**2)
    writing &= ~outside & (pieces[:, PEAK] > max(8 * noise, 0.15 * pieces[:, PEAK].max()))
    for k in np.flatnonzero(extents > 0.08 * side):
        boxes = []
        if side >= SMALL_PICTURE and extents[k] > (0.3 if outside[k] else 0.7) * side:
            boxes.append(np.array([0, 0, *labels.shape]))
        if enclosing and pieces[k, OUTLINE] > 6 * extents[k]:
            boxes.append(pieces[k, :AREA])
        for box in boxes:
            inset = 0.11 * (box[2:] - box[:2])
            top, left, bottom, right = np.rint(box + np.append(inset, -inset)).astype(int)
            middle = labels[top:bottom, left:right]
            if not (middle == k + 1).any():
                frames[k] |= np.append(False, writing)[middle].any()
    return frames


def _box(pieces: np.ndarray) -> np.ndarray:
    return np.append(pieces[:, :BOTTOM].min(axis=0), pieces[:, BOTTOM:AREA].max(axis=0))


def _stroke(pieces: np.ndarray) -> float:
    # An outline that is counted in pixels' sides is 4 / pi too long.
    return float(2 * pieces[:, AREA].sum() / (pieces[:, OUTLINE].sum() * np.pi / 4))


def _extents(pieces: np.ndarray) -> np.ndarray:
    return (pieces[:, BOTTOM:AREA] - pieces[:, :BOTTOM]).max(axis=1)


def _at_the_edge(pieces: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return ((pieces[:, :BOTTOM] == 0) | (pieces[:, BOTTOM:AREA] == shape)).any(axis=1)


def _weights(pieces: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Length counts beside sharpness, so that a pencil stroke outweighs a black speck."""
    weights = pieces[:, SHARPNESS] * np.sqrt(_extents(pieces))
    return np.where(_at_the_edge(pieces, shape), _AT_THE_EDGE * weights, weights)


def _gather(labels: np.ndarray, pieces: np.ndarray, dots: bool) -> np.ndarray:
    chosen = np.arange(len(pieces)) == _weights(pieces, labels.shape).argmax()
    if len(pieces) == 1:
        return chosen
    main, stroke = pieces[chosen][0], _stroke(pieces[chosen])
    area, extents = pieces[:, AREA], _extents(pieces)
    inked = (pieces[:, PEAK] > 0.5 * main[PEAK]) & (area >= 0.4 * stroke**2)
    crispness = pieces[:, SHARPNESS] / pieces[:, OUTLINE]
    inked &= crispness >= 0.1 * crispness[chosen]  # a shadow's outline is soft
    outside = _at_the_edge(pieces, labels.shape)
    while True:
        box = _box(pieces[chosen])
        size = (box[2:] - box[:2]).max()
        apart = np.maximum(pieces[:, :BOTTOM] - box[2:], box[:2] - pieces[:, BOTTOM:AREA])
        gaps = np.hypot(*apart.clip(0).T)
        long = (extents >= max(0.15 * size, 3 * stroke)) | (area > 0.2 * area[chosen].sum())
        # What comes in from the edge is a neighbour or a finger, unless the picture is cut close.
        free = ~chosen & (~outside | (size > 0.5 * max(labels.shape)))
        more = free & inked & long & (gaps <= 0.55 * np.maximum(size, extents))
        near = int(max(1.5 * stroke, 0.06 * size)) + 1
        for k in np.flatnonzero(free & ~more & (gaps <= near) & (area >= 0.4 * stroke**2)):
            top, left, bottom, right = pieces[k, :AREA].astype(int)
            around = labels[max(top - near, 0) : bottom + near, max(left - near, 0) : right + near]
            more[k] = np.append(False, chosen)[around].any()
        if not more.any():
            break
        chosen |= more
    if dots:
        # Specks lie all over the page. A dot is near, and larger than they are.
        near_by = gaps <= 0.6 * size
        specks = area[~chosen & ~near_by & ~long]
        larger = area > (1.5 * specks.max() if len(specks) > 1 else 0)
        chosen |= free & inked & near_by & larger
    return chosen


@compiled
def _label(ink: np.ndarray, threshold: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece, counted from 1, and a row of measurements for each piece."""
    height, width = ink.shape
    least = np.uint8(min(max(np.ceil(threshold), 1), 255))
    grain = int(noise)
    labels, stack = np.zeros((height, width), np.int32), np.empty((ink.size, 2), np.int32)
    pieces, count = np.empty(((height // 2 + 1) * (width // 2 + 1), 9)), 0
    for row in range(height):
        for column in range(width):
            if ink[row, column] < least or labels[row, column]:
                continue
            count += 1
            labels[row, column], stack[0, 0], stack[0, 1], waiting = count, row, column, 1
            left, bottom, right = column, row, column
            area = outline = peak = sharpness = weighted = 0
            while waiting:
                waiting -= 1
                y, x = stack[waiting, 0], stack[waiting, 1]
                value = int(np.intp(ink[y, x]))
                left, bottom, right = min(left, x), max(bottom, y), max(right, x)
                area, peak = area + 1, max(peak, value)
                for v in range(y - 1, y + 2):
                    for u in range(x - 1, x + 2):
                        inside = 0 <= v < height and 0 <= u < width
                        other = int(np.intp(ink[np.uintp(v), np.uintp(u)])) if inside else 0
                        if v == y or u == x:
                            outline += int(other < least)
                            step = max(value - other - grain, 0) ** 2 if inside else 0
                            sharpness += step
                            weighted += step * (value + other)
                        if other >= least and not labels[np.uintp(v), np.uintp(u)]:
                            labels[v, u], stack[waiting, 0], stack[waiting, 1] = count, v, u
                            waiting += 1
            piece = pieces[count - 1]
            piece[TOP], piece[LEFT], piece[BOTTOM], piece[RIGHT] = row, left, bottom + 1, right + 1
            piece[AREA], piece[OUTLINE], piece[PEAK] = area, outline, peak
            piece[SHARPNESS] = sharpness
            piece[EDGE_LEVEL] = weighted / (2 * sharpness) if sharpness else peak / 2
    return labels, pieces[:count]


@compiled
def _cut_out(
    ink: np.ndarray,
    labels: np.ndarray,
    chosen: np.ndarray,
    top: int,
    left: int,
    bottom: int,
    right: int,
) -> np.ndarray:
    """The box and one pixel round it, without the pieces that were not chosen."""
    out = np.zeros((bottom - top + 2, right - left + 2), np.uint8)
    for y in range(max(top - 1, 0), min(bottom + 1, ink.shape[0])):
        for x in range(max(left - 1, 0), min(right + 1, ink.shape[1])):
            if labels[y, x] == 0 or chosen[labels[y, x]]:
                out[y - top + 1, x - left + 1] = ink[y, x]
    return out
