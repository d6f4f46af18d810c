"""What a glyph looks like from outside: where its peripheries lie, and which way they run.

The six peripheries, in order: the first ink seen from the left, right, top and bottom, then the
start of the second run of ink seen from the top and bottom.
"""

from collections.abc import Sequence

import numpy as np

from gridcomb.features.curves import rescale
from gridcomb.features.glyphs import Glyphs
from gridcomb.jit import compiled

LEFT, RIGHT, TOP, BOTTOM, SECOND_TOP, SECOND_BOTTOM = range(6)
MISSING = -1


def profiles(glyphs: Glyphs, sizes: Sequence[int]) -> np.ndarray:
    """Each periphery's depth as a share of the box; 1 where a line meets no such ink."""
    depths, lengths = _peripheries(glyphs)
    across = np.maximum(glyphs.box[:, [3, 3, 2, 2, 2, 2], None], 1).astype(np.float32)
    shares = np.where(depths == MISSING, np.float32(1), depths.astype(np.float32) / across)
    return rescale(np.ascontiguousarray(shares), lengths, sizes)


def kirsch(glyphs: Glyphs, sizes: Sequence[int]) -> np.ndarray:
    """Three Kirsch edge strengths along each periphery, from 0 to 1; 0 where it is missing.

    They are vertical (left and right) or horizontal (the others), then the diagonals \\ and /.
    `sizes` has an entry for each of these 18 curves.
    """
    depths, lengths = _peripheries(glyphs)
    curves = np.zeros((len(depths), 18, depths.shape[2]), np.float32)
    _kirsch(glyphs.ink, glyphs.box, depths, curves)
    return rescale(curves, np.repeat(lengths, 3, axis=1), sizes)


def _peripheries(glyphs: Glyphs) -> tuple[np.ndarray, np.ndarray]:
    """Pixels from the box's edge, (sample, periphery, line), and each periphery's line count."""
    lengths = np.ascontiguousarray(glyphs.box[:, [2, 2, 3, 3, 3, 3]])
    depths = np.full((len(lengths), 6, lengths.max()), MISSING, np.int32)
    _trace(glyphs.ink, glyphs.box, glyphs.threshold, depths)
    return depths, lengths


@compiled
def _trace(ink: np.ndarray, box: np.ndarray, threshold: float, depths: np.ndarray) -> None:
    # Runs are recorded without branching on pixels, which a processor cannot predict.
    starts, ends = np.empty(ink.shape[1] + 1, np.intp), np.empty(ink.shape[1] + 1, np.intp)
    for i in range(len(ink)):
        top, left, height, width = box[i, 0], box[i, 1], box[i, 2], box[i, 3]
        for y in range(height):
            first, last = width, -1
            for x in range(width):
                here = ink[i, np.uintp(top + y), np.uintp(left + x)] >= threshold
                first = min(first, x if here else width)
                last = max(last, x if here else -1)
            if last >= 0:
                depths[i, LEFT, y], depths[i, RIGHT, y] = first, width - 1 - last
        for x in range(width):
            runs, before = 0, False
            for y in range(height + 1):  # the row under the box closes the last run
                here = ink[i, np.uintp(top + y), np.uintp(left + x)] >= threshold
                ends[np.uintp(runs)] = y
                starts[np.uintp(runs)] = starts[np.uintp(runs)] if before else y
                runs += before & (not here)
                before = here
            if runs > 0:
                depths[i, TOP, x], depths[i, BOTTOM, x] = starts[0], height - ends[runs - 1]
            if runs > 1:
                depths[i, SECOND_TOP, x] = starts[1]
                depths[i, SECOND_BOTTOM, x] = height - ends[runs - 2]


@compiled
def _kirsch(ink: np.ndarray, box: np.ndarray, depths: np.ndarray, curves: np.ndarray) -> None:
    for i in range(len(ink)):
        top, left, height, width = box[i, 0], box[i, 1], box[i, 2], box[i, 3]
        for side in range(6):
            for line in range(height if side <= RIGHT else width):
                depth = depths[i, side, line]
                if depth == MISSING:
                    continue
                if side <= RIGHT:
                    y, x = line, (depth if side == LEFT else width - 1 - depth)
                else:
                    y, x = (depth if side % 2 == 0 else height - 1 - depth), line
                y, x = y + top, x + left
                north, row, south = np.uintp(y - 1), np.uintp(y), np.uintp(y + 1)
                west, column, east = np.uintp(x - 1), np.uintp(x), np.uintp(x + 1)
                nw, n, ne = ink[i, north, west], ink[i, north, column], ink[i, north, east]
                sw, s, se = ink[i, south, west], ink[i, south, column], ink[i, south, east]
                w, e = ink[i, row, west], ink[i, row, east]
                ring = nw + n + ne + e + se + s + sw + w
                if side <= RIGHT:
                    curves[i, 3 * side, line] = _edge(ne + e + se, sw + w + nw, ring)
                else:
                    curves[i, 3 * side, line] = _edge(nw + n + ne, se + s + sw, ring)
                curves[i, 3 * side + 1, line] = _edge(n + ne + e, s + sw + w, ring)
                curves[i, 3 * side + 2, line] = _edge(e + se + s, w + nw + n, ring)


@compiled
def _edge(three: float, opposite: float, ring: float) -> float:
    """The stronger of two opposite masks: |5 (three neighbours) - 3 (the other five)| / 15."""
    return max(abs(8 * three - 3 * ring), abs(8 * opposite - 3 * ring)) / 15
