"""The one loop behind every template measure: compare each profile with each template."""

from enum import IntEnum

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.jit import compiled

LANES = 128  # samples side by side, so that the compiler vectorises across them
LARGE = 2**14  # template entries from which a matrix product beats the loop


class Reduction(IntEnum):
    """A sum or maximum over the elements of a profile x and a template t, with e = w (x - t)."""

    SUM_ABS = 0  # |e|
    SUM_SQUARE = 1  # e²
    SUM_CUBE = 2  # |e|³
    SUM_MIN = 3  # min(x, t)
    SUM_XOR = 4  # max(min(x, 1 - t), min(1 - x, t))
    SUM_CANBERRA = 5  # |e| / (x + t)
    SUM_CHI2 = 6  # e² / (x + t)
    MAX_ABS = 7  # |e|
    MAX_EXCESS = 8  # max(0, e)
    MAX_MIN = 9  # min(x, t)


def compare(
    fold: Reduction, x: np.ndarray, t: np.ndarray, w: np.ndarray | None = None
) -> np.ndarray:
    """(sample, class) values for x (sample, element), and t and w (class, element)."""
    if fold == Reduction.SUM_SQUARE and t.size > LARGE:
        return _squares_by_product(x, t, w)
    values = np.empty((len(x), len(t)))
    t, w = np.array(t, order="C"), np.ones(t.shape) if w is None else np.array(w, order="C")
    for array in t, w:  # the loop checks no bounds, and they may come from a file
        require_floats(array, (len(t), x.shape[1]), "the classes' means or scales")
    _compare(int(fold), x, t, w, values)
    return values


def _squares_by_product(x: np.ndarray, t: np.ndarray, w: np.ndarray | None) -> np.ndarray:
    own = np.einsum("nk,nk->n", x, x)[:, None] if w is None else (x * x) @ (w * w).T
    scaled = t if w is None else w * w * t
    return np.maximum(own - 2 * (x @ scaled.T) + np.einsum("jk,jk->j", scaled, t), 0)


@compiled
def _compare(fold: int, x: np.ndarray, t: np.ndarray, w: np.ndarray, values: np.ndarray) -> None:
    lanes, folded = np.zeros((x.shape[1], LANES)), np.empty(LANES)
    for start in range(0, len(x), LANES):
        count = min(LANES, len(x) - start)
        for n in range(count):
            for k in range(x.shape[1]):
                lanes[k, n] = x[start + n, k]
        for j in range(len(t)):
            _fold(fold, lanes, t[j], w[j], folded)
            for n in range(count):
                values[start + n, j] = folded[n]


@compiled
def _fold(fold: int, x: np.ndarray, ts: np.ndarray, ws: np.ndarray, out: np.ndarray) -> None:
    lanes = range(len(out))
    for n in lanes:
        out[n] = 0.0
    for k in range(len(ts)):
        t, w = ts[k], ws[k]
        if fold == Reduction.SUM_ABS:
            for n in lanes:
                out[n] += w * abs(x[k, n] - t)
        elif fold == Reduction.SUM_SQUARE:
            for n in lanes:
                out[n] += (w * (x[k, n] - t)) ** 2
        elif fold == Reduction.SUM_CUBE:
            for n in lanes:
                out[n] += abs(x[k, n] - t) ** 3
        elif fold == Reduction.SUM_MIN:
            for n in lanes:
                out[n] += min(x[k, n], t)
        elif fold == Reduction.SUM_XOR:
            for n in lanes:
                out[n] += max(min(x[k, n], 1 - t), min(1 - x[k, n], t))
        elif fold == Reduction.SUM_CANBERRA:
            for n in lanes:
                out[n] += abs(x[k, n] - t) / max(x[k, n] + t, 1e-300)
        elif fold == Reduction.SUM_CHI2:
            for n in lanes:
                out[n] += (x[k, n] - t) ** 2 / max(x[k, n] + t, 1e-300)
        elif fold == Reduction.MAX_ABS:
            for n in lanes:
                out[n] = max(out[n], abs(x[k, n] - t))
        elif fold == Reduction.MAX_EXCESS:
            for n in lanes:
                out[n] = max(out[n], x[k, n] - t)
        else:
            for n in lanes:
                out[n] = max(out[n], min(x[k, n], t))
