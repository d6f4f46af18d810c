"""Distances between rows.

`knn` and `kernel-ridge` sum the columns' absolute differences, which suits tables better than
Euclid's distance. Like a tree, it treats each column apart, and one large difference does not
drown the others. `rfm` rotates the rows, so it needs Euclid's.
"""

from collections.abc import Callable

import numpy as np

from gridcomb.checking import require
from gridcomb.classifiers.svm.kernels import RBF, factors, mirrored, transform
from gridcomb.jit import compiled

TILE = 2**19  # distances that are held at once
RUN = 1024  # stored rows that stay in the cache


def as_columns(X: np.ndarray) -> np.ndarray:
    """Rows as they are stored to be measured against: (column, row)."""
    return np.array(X.T, np.float32, order="C")


def manhattan(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(row of X, stored row). Each sum has one order, whatever the batch."""
    require(X.shape[1:] == columns.shape[:1], "distances, width of the rows")
    return _manhattan(np.ascontiguousarray(X, np.float32), columns)


def euclidean(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(row of X, stored row), in the precision of the arguments."""
    centre = rows.mean(axis=0)  # far from the origin, the squares would cancel
    left, right = (factors("rbf", one, centre, np.result_type(X, rows)) for one in (X, rows))
    _roots((squares := left @ mirrored("rbf", right).T).ravel())
    return squares


def laplacian(distances: np.ndarray, reach: float) -> np.ndarray:
    """exp(-distances / reach), in place. It never gives subnormal numbers, which are very slow."""
    transform(distances.ravel(), RBF, 1 / reach, 0.0)
    return distances


def in_tiles(function: Callable[[slice], np.ndarray], rows: int, stored: int) -> np.ndarray:
    """`function` of a few of the rows at a time, so that their distances take little memory."""
    step = max(16, TILE // stored)
    return np.concatenate([function(slice(at, at + step)) for at in range(0, rows or 1, step)])


@compiled
def _roots(squares: np.ndarray) -> None:
    for t in range(len(squares)):
        squares[t] = np.sqrt(abs(squares[t]))


@compiled
def _manhattan(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    distances = np.zeros((len(X), columns.shape[1]), np.float32)
    for start in range(0, columns.shape[1], RUN):
        for first in range(0, len(X), 8):
            for j in range(len(columns)):
                others = columns[j, start : start + RUN]
                for row in range(first, min(first + 8, len(X))):
                    x, sums = X[row, j], distances[row, start : start + RUN]
                    for other in range(len(sums)):
                        sums[other] += abs(others[other] - x)
    return distances
