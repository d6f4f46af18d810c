"""What makes one classifier better than another, and the one way to choose a best."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Metric:
    summary: str
    score: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of decisions (..., sample) and labels


def _error(decisions: np.ndarray, y: np.ndarray) -> np.ndarray:
    return count(decisions != y) / len(y)


METRICS = {"error": Metric("the share of samples decided wrongly", _error)}


def count(mask: np.ndarray) -> np.ndarray:
    """Trues along the last axis; NumPy counts fast only without an axis."""
    return np.reshape([np.count_nonzero(row) for row in np.atleast_2d(mask)], mask.shape[:-1])


def best(losses: ArrayLike) -> np.ndarray:
    """The index of the lowest loss along the last axis. A tie goes to the first; NaN comes last."""
    return np.nan_to_num(losses, nan=np.inf, posinf=np.finfo(float).max).argmin(axis=-1)
