"""Ruled and squared lines: found by a Hough transform, and erased without cutting strokes."""

import numpy as np

from gridcomb.jit import compiled

STATIONS = 48  # columns at which a line is looked for
STEEPEST = 0.22  # rows per column: about 12 degrees
_THICKEST = 0.02  # a line's half width, as a share of its length
_SHORTEST = 48  # pixels


def erase_lines(ink: np.ndarray, floor: float, darkest: float) -> None:
    """Erase, in place, thin straight lines that cross the picture.

    `floor` is the level of noise. Lines darker than `darkest` are left alone.
    """
    for view in ink, ink.T:
        if view.shape[1] >= _SHORTEST:
            columns = np.linspace(0, view.shape[1] - 1, STATIONS).round().astype(np.intp)
            samples = np.ascontiguousarray(view[:, columns].T)
            lines = _find(samples, view.shape[1], floor, darkest, float(samples.max()))
            if len(lines):
                rows = np.ascontiguousarray(view)
                _erase(rows, lines, floor)
                view[:] = rows


@compiled
def _find(samples: np.ndarray, width: int, floor: float, darkest: float, peak: float) -> np.ndarray:
    """For each line: its middle row, its rise over the picture, its half width and its level."""
    count, height = samples.shape
    reach = max(2, int(_THICKEST * width))
    turns = min(int(STEEPEST * width / 2), 60)
    unit = STEEPEST * width / turns
    votes = np.zeros((height + 2, 2 * turns + 1), np.int16)
    crests = np.zeros((count, height), np.uint8)
    for k in range(count):
        along = np.float32((k / (count - 1) - 0.5) * unit)
        for y in range(1, height - 1):
            value = samples[k, y]
            if value > floor and value >= samples[k, y - 1] and value > samples[k, y + 1]:
                sides = max(samples[k, max(y - reach, 0)], samples[k, min(y + reach, height - 1)])
                near = max(samples[k, max(y - 3, 0)], samples[k, min(y + 3, height - 1)])
                if min(sides, near) < 0.6 * value:
                    crests[k, y] = value
                    for turn in range(2 * turns + 1):
                        row = int(np.float32(y + 1.5) - along * np.float32(turn - turns))
                        if 0 < row <= height:
                            votes[row, turn] += 1

    best, best_turn = np.zeros(height, np.intp), np.zeros(height, np.intp)
    for y in range(height):
        for turn in range(2 * turns + 1):
            total = 2 * (votes[y, turn] + votes[y + 2, turn]) + 3 * votes[y + 1, turn]
            if total > best[y]:
                best[y], best_turn[y] = total, turn

    lines, found = np.empty((height, 4)), 0
    rows, levels = np.empty(count, np.intp), np.empty(count)
    for _ in range(height):
        y = int(best.argmax())
        if best[y] < count:
            break
        best[y], rise = 0, (best_turn[y] - turns) * unit
        hits = inside = 0
        for k in range(count):
            rows[k] = round(y + rise * (k / (count - 1) - 0.5))
            if 1 <= rows[k] < height - 1:
                inside += 1
                levels[hits] = max(
                    crests[k, rows[k] - 1], crests[k, rows[k]], crests[k, rows[k] + 1]
                )
                hits += levels[hits] > 0
        if hits < 0.35 * count:
            continue
        level = _middle(levels, hits)
        covered = 0
        profile = np.zeros(reach + 1)
        for k in range(count):
            if 1 <= rows[k] < height - 1:
                row = rows[k]
                here = max(samples[k, row - 1], samples[k, row], samples[k, row + 1])
                covered += here > 0.4 * level
                for d in range(1, reach + 1):
                    above, below = samples[k, max(row - d, 0)], samples[k, min(row + d, height - 1)]
                    profile[d] += max(above, below) > 0.3 * level
        half = 1
        while half <= reach and profile[half] > 0.6 * covered:
            half += 1
        # A long stroke is straight too, but it is as dark as the rest and ends short of the edge.
        needed = 0.92 * inside if level > 0.55 * peak else 0.55 * count
        if covered >= needed and half <= reach and level <= darkest:
            lines[found, 0], lines[found, 1], lines[found, 2], lines[found, 3] = (
                y,
                rise,
                half,
                level,
            )
            found += 1
            for k in range(count):
                crests[k, max(rows[k] - half, 0) : max(rows[k] + half + 1, 0)] = 0
    return lines[:found]


@compiled
def _middle(values: np.ndarray, count: int) -> float:
    """The median of the first few grey levels."""
    for i in range(count):
        below = equal = 0
        for j in range(count):
            below += values[j] < values[i]
            equal += values[j] == values[i]
        if below <= count // 2 < below + equal:
            return values[i]
    return 0.0


@compiled
def _erase(ink: np.ndarray, lines: np.ndarray, floor: float) -> None:
    height, width = ink.shape
    above, below = np.empty(width, np.uint8), np.empty(width, np.uint8)
    rows = np.empty(width, np.intp)
    for middle, rise, reach, level in lines:
        half = int(reach)
        darker = 1.3 * level + floor
        for x in range(width):
            rows[x] = np.floor(middle + rise * (x / (width - 1) - 0.5) + 0.5)
            top, bottom = rows[x] - half - 1, rows[x] + half + 1
            above[x] = ink[top, x] if 0 <= top < height else 0
            below[x] = ink[bottom, x] if 0 <= bottom < height else 0
        for x in range(width):
            # Where a stroke goes in at one side and out at the other, it goes on under the line.
            crossing = 0
            lean = min(half + 1, x, width - 1 - x)
            for shift in range(-lean, lean + 1):
                pair = min(above[np.uintp(x + shift)], below[np.uintp(x - shift)])
                crossing = max(crossing, pair)
            for y in range(max(rows[x] - half, 0), min(rows[x] + half + 1, height)):
                if ink[y, x] < darker:
                    ink[y, x] = min(ink[y, x], crossing)
