"""Shares of the ink in the sectors of rings round its centroid."""

import math
from collections.abc import Sequence

import numpy as np

from gridcomb.features.glyphs import Glyphs
from gridcomb.jit import compiled


def rings(glyphs: Glyphs, sectors: Sequence[int], radii: Sequence[float]) -> np.ndarray:
    """Ring by ring from the centre; sectors run clockwise from three o'clock.

    `radii` are the borders between rings, as shares of the distance to the farthest ink.
    """
    out = np.zeros((len(glyphs.ink), sum(sectors)), np.float32)
    counts, borders = np.array(sectors, np.intp), np.array(radii, np.float64)
    _rings(glyphs.ink, glyphs.box, glyphs.threshold, counts, borders, out)
    return out


@compiled
def _turn(y: float, x: float) -> float:
    """The angle of (x, y) in turns, within 0.0003. It costs a fraction of atan2."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-9)
    turn = ratio * (0.125 + (1 - ratio) * (0.03895 + 0.01055 * ratio))
    turn = 0.25 - turn if abs(y) > abs(x) else turn
    turn = 0.5 - turn if x < 0 else turn
    return 1 - turn if y < 0 else turn


@compiled
def _rings(
    ink: np.ndarray,
    box: np.ndarray,
    threshold: float,
    sectors: np.ndarray,
    radii: np.ndarray,
    out: np.ndarray,
) -> None:
    most = ink.shape[1] * ink.shape[2]
    ys, xs = np.empty(most, np.float32), np.empty(most, np.float32)
    greys, left_over = np.empty(most, np.float32), np.empty(most, np.float32)
    distances, turns = np.empty(most, np.float32), np.empty(most, np.float32)
    zones = np.empty(out.shape[1] + 2)
    for i in range(len(ink)):
        count = 0
        for y in range(box[i, 2]):
            for x in range(box[i, 3]):
                at, grey = np.uintp(count), ink[i, np.uintp(box[i, 0] + y), np.uintp(box[i, 1] + x)]
                ys[at], xs[at], greys[at] = y, x, grey
                count += grey > 0
        if count == 0:
            continue
        total = centre_y = centre_x = reach = 0.0
        for p in range(count):
            total += greys[p]
            centre_y += greys[p] * ys[p]
            centre_x += greys[p] * xs[p]
        for p in range(count):
            dy, dx = ys[p] - centre_y / total, xs[p] - centre_x / total
            distances[p], turns[p] = math.sqrt(dy * dy + dx * dx), _turn(dy, dx)
            reach = max(reach, distances[p] if greys[p] >= threshold else 0.0)
            left_over[p] = 1

        # A sector may be smaller than a pixel, so a pixel is shared between the rings that it
        # straddles and the two sectors nearest to it.
        column = 0
        for ring in range(len(sectors)):
            size = sectors[ring]
            border = radii[ring] * reach if ring < len(radii) else 1e9
            zones[: size + 2] = 0
            for p in range(count):
                outside = min(1.0, max(0.0, distances[p] + 0.5 - border))
                share = (left_over[p] - outside) * greys[p]
                left_over[p] = outside
                if share > 0:
                    place = turns[p] * size + 0.5
                    zone = int(place)
                    zones[np.uintp(zone)] += share * (zone + 1 - place)
                    zones[np.uintp(zone + 1)] += share * (place - zone)
            zones[size] += zones[0]
            zones[1] += zones[size + 1]
            for zone in range(size):
                out[i, column + zone] = zones[zone + 1] / total
            column += size
