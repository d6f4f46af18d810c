"""Exact nearest neighbours, sifted by a float32 matrix product."""

import numpy as np

from gridcomb.jit import compiled

ROWS, COLUMNS = 256, 1024  # a tile of products that stays in the cache


def nearest(x: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    """Indices of the k rows of `known` nearest each row of x, nearest first, then lowest first.

    The product only rules rows out. The rest are measured in float64, so that no rounding in
    it, and hence no other row of the batch, can change the answer.
    """
    found, squares = np.zeros((len(x), k), np.intp), np.full((len(x), k), 1e300)
    x = np.require(x, np.float64, ["C", "W"])
    slack = (x.shape[1] + 8) * 2.0**-23  # bounds the product's error, relative to the norms
    x32, x_norms = x.astype(np.float32), np.einsum("nk,nk->n", x, x) * (1 - slack)
    for first in range(0, len(known), COLUMNS):
        part = np.require(known[first : first + COLUMNS], np.float64, ["C", "W"])
        part32 = (-2 * part.T).astype(np.float32)
        norms = (np.einsum("nk,nk->n", part, part) * (1 - slack)).astype(np.float32)
        for start in range(0, len(x), ROWS):
            rows = slice(start, start + ROWS)
            tile = x32[rows] @ part32
            _sift(tile, norms, x_norms[rows], x[rows], part, first, found[rows], squares[rows])
    return found


@compiled
def _sift(
    tile: np.ndarray,
    norms: np.ndarray,
    x_norms: np.ndarray,
    x: np.ndarray,
    part: np.ndarray,
    first: int,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    last = found.shape[1] - 1
    for n in range(len(x)):
        bound = squares[n, last] - x_norms[n]
        for m in range(len(part)):
            if tile[n, m] + norms[m] > bound:
                continue
            square = 0.0
            for k in range(x.shape[1]):
                square += (x[n, k] - part[m, k]) ** 2
            if square >= squares[n, last] * (1 - 1e-12):
                continue
            place = last
            while place > 0 and square < squares[n, place - 1] * (1 - 1e-12):
                squares[n, place], found[n, place] = squares[n, place - 1], found[n, place - 1]
                place -= 1
            squares[n, place], found[n, place] = square, first + m
            bound = squares[n, last] - x_norms[n]
