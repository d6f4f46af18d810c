"""Kernel sums and blocks over one training set, with bounded caches of base values.

Sizes are constants, never read from the machine, so that results repeat bit for bit.
"""

from typing import Any, Protocol

import numpy as np

from gridcomb.classifiers.svm.kernels import (
    Kernel,
    add_rows,
    center_of,
    factors,
    fill_block,
    mirrored,
)

MEMORY = 640 * 2**20  # bytes of cached rows for one search
POOL = 4096  # most samples in a pool
TILE_ROWS, TILE_COLUMNS = 192, 1024  # a tile of base values fits the second-level cache


class Sums(Protocol):
    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        """weights @ K[rows, :n]."""


class Pool(Sums, Protocol):
    """The kernel among a few samples, which `rows` number from 0."""

    def block(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """K[rows][:, rows]."""


class Gram:
    """The kernel between training samples, at any parameters."""

    def __init__(self, name: str, X: np.ndarray, dtype: Any, memory: int) -> None:
        self.name, self.dtype, self.memory = name, dtype, memory
        self.center = center_of(name, X)
        self.rows = factors(name, X, self.center, dtype)
        self.all = self._against(self.rows)
        self._square = _Square(self, min(len(X), POOL + POOL // 2))

    def against(self, Z: np.ndarray) -> Sums:
        """The kernel between the training samples and other samples."""
        return self._against(factors(self.name, Z, self.center, self.dtype), share=4)

    def pool(self, samples: np.ndarray) -> Pool:
        if self.name == "linear":
            rows = self.rows[samples]
            return _Linear(rows, rows)
        return self._square.holding(samples)

    def _against(self, columns: np.ndarray, share: int = 1) -> Sums:
        if self.name == "linear":
            return _Linear(self.rows, columns)
        return _RowCache(self.name, self.rows, columns, self.memory // share)


class _Linear:
    """Sums go through the weight vector, so there is nothing to cache."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray) -> None:
        self.rows, self.columns = rows, columns

    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        return self.columns[:n] @ (weights @ self.rows[rows])

    def block(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        return self.rows[rows] @ self.rows[rows].T


class _RowCache:
    """Base rows of recent support vectors. Neighbouring candidates share most of them."""

    def __init__(self, name: str, rows: np.ndarray, columns: np.ndarray, memory: int) -> None:
        self.name, self.rows, self.columns = name, rows, columns
        slots = min(len(rows), memory // max(1, len(columns) * rows.itemsize))
        self.base = np.empty((slots, len(columns)), rows.dtype)  # pages cost only once touched
        self.slot = np.full(len(rows), -1)
        self.owner = np.full(slots, -1)
        self.filled = np.zeros(slots, int)
        self.used = np.zeros(slots, int)
        self.clock = 0

    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        out = np.zeros(n)
        slots = self._reserve(rows)
        kept = slots >= 0
        for start in np.unique(self.filled[slots[kept]]):
            self._fill(slots[kept][self.filled[slots[kept]] == start], start, n)
        add_rows(self.base, slots[kept], weights[kept], kernel.form, out)
        rows, weights = rows[~kept], weights[~kept]
        for first in range(0, len(rows), TILE_ROWS):
            some = slice(first, first + TILE_ROWS)
            left = mirrored(self.name, self.rows[rows[some]])
            for start in range(0, n, TILE_COLUMNS):
                strip = slice(start, min(n, start + TILE_COLUMNS))
                tile = left @ self.columns[strip].T
                add_rows(tile, np.arange(len(left)), weights[some], kernel.form, out[strip])
        return out

    def _reserve(self, rows: np.ndarray) -> np.ndarray:
        """The rows' slots, taking the longest unused for new rows; -1 where none is left."""
        self.clock += 1
        slots = self.slot[rows]
        self.used[slots[slots >= 0]] = self.clock
        new = rows[slots < 0]
        if len(new):
            spare = np.argsort(self.used, kind="stable")[: len(new)]
            spare = spare[self.used[spare] < self.clock]
            evicted = self.owner[spare]
            self.slot[evicted[evicted >= 0]] = -1
            self.slot[new[: len(spare)]] = spare
            self.owner[spare], self.filled[spare] = new[: len(spare)], 0
            self.used[spare] = self.clock
        return self.slot[rows]

    def _fill(self, slots: np.ndarray, start: int, stop: int) -> None:
        if start >= stop:
            return
        self.filled[slots] = stop
        slots = np.sort(slots)
        left = mirrored(self.name, self.rows[self.owner[slots]])
        if slots[-1] - slots[0] == len(slots) - 1:  # adjoining rows are written in place
            target = self.base[slots[0] : slots[-1] + 1, start:stop]
            np.matmul(left, self.columns[start:stop].T, out=target)
            return
        for first in range(start, stop, TILE_COLUMNS):
            strip = slice(first, min(stop, first + TILE_COLUMNS))
            self.base[slots, strip] = left @ self.columns[strip].T


class _Square:
    """Base values among all samples that have been in a pool; each pair is computed once."""

    def __init__(self, gram: Gram, capacity: int) -> None:
        self.name, self.rows, self.capacity = gram.name, gram.rows, capacity
        self.base = np.empty((0, 0), gram.dtype)
        self.place = np.full(len(gram.rows), -1)
        self.members = self.places = np.empty(0, int)

    def holding(self, samples: np.ndarray) -> "_Square":
        new = samples[self.place[samples] < 0]
        # Every sum runs over all members, so start afresh once most are no longer wanted.
        if len(self.members) + len(new) > min(self.capacity, 3 * len(samples) + 512):
            self.place[self.members] = -1
            self.members, new = self.members[:0], samples
        if len(new):
            self._append(new)
        self.places = self.place[samples]
        return self

    def _append(self, new: np.ndarray) -> None:
        old, size = len(self.members), len(self.members) + len(new)
        if size > len(self.base):
            side = min(self.capacity, 2 * size) | 16  # a power of two would thrash the cache
            grown = np.empty((side, side), self.base.dtype)
            grown[:old, :old] = self.base[:old, :old]
            self.base = grown
        self.place[new] = np.arange(old, size)
        self.members = np.concatenate([self.members, new])
        left = mirrored(self.name, self.rows[new])
        np.matmul(left, self.rows[self.members].T, out=self.base[old:size, :size])
        self.base[:old, old:size] = self.base[old:size, :old].T

    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        out = np.zeros(len(self.members))
        add_rows(self.base, self.places[rows], weights, kernel.form, out)
        return out[self.places[:n]]

    def block(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), len(rows)), self.base.dtype)
        fill_block(self.base, self.places[rows].astype(np.uint32), kernel.form, out)
        return out
