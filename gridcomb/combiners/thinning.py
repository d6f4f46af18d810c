"""Fewer rows for a fit. Most rows are decided by a wide margin, and teach little."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridcomb.combiners.arrays import TINY, Labels, Supports
from gridcomb.jit import compiled


class Thinned(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray  # how many rows each stands for, so that sums keep their expectation


def rivalry(supports: Supports, y: Labels) -> np.ndarray:
    """The best other class's support over the true class's: above 1 where a row is misjudged."""
    ratios = np.empty(len(y))
    _rivalry(supports, y, ratios)
    return ratios


def thinned(rivalries: np.ndarray, y: Labels, budget: int) -> Thinned:
    """About `budget` rows: half from the hardest, half from the rest, and some of every class."""
    n = len(y)
    if n <= budget:
        return Thinned(np.arange(n), np.ones(n))
    hard = min(max(budget // 2, 2 * int(np.count_nonzero(rivalries >= 1))), n // 2)
    draws, ties = _draws(n)
    chances = np.full(n, budget / 2 / (n - hard))
    # Votes tie in droves, and which of those count as hard must not depend on the processor.
    keys = rivalries + 1e-9 * ties * (rivalries + 1e-9)
    chances[keys >= np.partition(keys, n - hard)[n - hard]] = budget / 2 / hard
    counts = np.bincount(y)
    least = budget / 4 / len(counts) / np.maximum(counts, 1)
    chances = np.maximum(chances, least[y]).clip(max=1)
    rows = np.flatnonzero(draws < chances)
    return Thinned(rows, 1 / chances[rows])


@lru_cache(2)
def _draws(n: int) -> np.ndarray:
    return np.random.default_rng(0).random((2, n))


@compiled
def _rivalry(supports: Supports, y: Labels, ratios: np.ndarray) -> None:
    for n in range(len(y)):
        rival = 0.0
        for j in range(supports.shape[1]):
            rival = max(rival, supports[n, j] * (j != y[n]))
        ratios[n] = (rival + TINY) / (supports[n, y[n]] + TINY)
