"""Kernel sums and blocks over one training set, with bounded caches of base values.

Sizes are constants, never read from the machine, so that results repeat bit for bit.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gridcomb.classifiers.svm.kernels import (
    Kernel,
    add_rows,
    center_of,
    factors,
    fill_block,
    mirrored,
    narrowing,
    transform,
)

MEMORY = 768 * 2**20  # bytes of cached rows for one search
NARROW = 36  # with fewer features, a base value costs less to compute than to store
TILE_ROWS, TILE_COLUMNS = 256, 512  # a tile of base values fits the second-level cache


class Sums(Protocol):
    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        """weights @ K[rows, :n]."""


class Gram:
    """The kernel between training samples, at any parameters."""

    def __init__(self, name: str, X: np.ndarray, dtype: Any, memory: int) -> None:
        self.name, self.memory = name, memory
        self.center = center_of(name, X)
        rows = factors(name, X, self.center, dtype)
        self._narrow = narrowing(name, rows)
        self.rows = self._narrow(rows)
        self.caches = name != "linear" and X.shape[1] >= NARROW
        self._arena = self._space(2 * _stride(len(X)), 10 / 12)
        self.all = _Columns(self, self.rows, self._arena)
        self._pooled = _Columns(self, self.rows[:0], self._arena[:0])
        self._place, self._members = np.full(len(X), -1), 0

    def _space(self, columns: int, share: float) -> np.ndarray:
        """Room for a cache. Its pages cost only once they are touched."""
        values = min(len(self.rows) * _stride(columns), share * self.memory // self.rows.itemsize)
        return np.empty(int(values) * self.caches, self.rows.dtype)

    def against(self, Z: np.ndarray) -> Sums:
        """The kernel between the training samples and other samples."""
        columns = self._narrow(factors(self.name, Z, self.center, self.rows.dtype))
        return _Columns(self, columns, self._space(len(Z), 1 / 12))

    def sums(
        self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int, known: np.ndarray
    ) -> np.ndarray:
        """weights @ K[rows, :n], except that the columns `known` may be left at 0."""
        if self.all.keeps(n) or 8 * len(known) < n or self.name == "linear":
            return self.all.sums(kernel, rows, weights, n)
        out, rest = np.zeros(n), np.delete(np.arange(n), known)
        columns = _Columns(self, self.rows[rest], self._arena[:0])
        out[rest] = columns.sums(kernel, rows, weights, len(rest))
        return out

    def pool(self, samples: np.ndarray, n: int) -> ActiveRows:
        """For some of the first n samples. It is valid until the next pool is made."""
        if not self.caches:
            columns = _Columns(self, self.rows[samples], self._arena)
            return ActiveRows(columns, samples, np.arange(len(samples)), len(samples))
        # Whole rows take longer to sum, but are computed only once: that suits many features.
        if n < max(2, self.rows.shape[1] / 48) * len(samples) and self.all.fits(len(samples), n):
            self.all.confine(len(self._arena))
            self._pooled = _Columns(self, self.rows[:0], self._arena[:0])
            return ActiveRows(self.all, samples, samples, n)
        # Columns stay from pool to pool, until they outgrow their room or most are not wanted.
        new, room = samples[self._place[samples] < 0], len(self._pooled.columns)
        if self._members + len(new) > min(room, 2 * len(samples) + 256):
            room = min(len(self.rows), 3 * len(samples) // 2 + 256)
            empty = np.empty((room, self.rows.shape[1]), self.rows.dtype)
            # A pool's rows are read many times in a round, so they get their room first.
            border = max(0, len(self._arena) - room * _stride(room))
            self.all.confine(border)
            self._pooled = _Columns(self, empty, self._arena[border:])
            self._place[:], self._members, new = -1, 0, samples
        self._place[new] = self._members + np.arange(len(new))
        self._pooled.columns[self._place[new]] = self.rows[new]
        self._members += len(new)
        return ActiveRows(self._pooled, samples, self._place[samples], self._members)


@dataclass(frozen=True)
class ActiveRows:
    """The kernel among a few samples, which `rows` number from 0."""

    columns: _Columns
    samples: np.ndarray
    places: np.ndarray  # of the samples among the first `n` columns
    n: int

    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ K[rows]."""
        return self.columns.sums(kernel, self.samples[rows], weights, self.n)[self.places]

    def block(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """K[rows][:, rows]. It is fastest in order of `places`.

        The last row must be repeated up to a multiple of four.
        """
        return self.columns.block(kernel, self.samples[rows], self.places[rows], self.n)


class _Columns:
    """The kernel between training rows and some columns, keeping the base rows last used.

    Neighbouring candidates of a search share most of their support vectors.
    """

    def __init__(self, gram: Gram, columns: np.ndarray, space: np.ndarray) -> None:
        self.name, self.rows, self.columns = gram.name, gram.rows, columns
        stride = _stride(len(columns))
        slots = min(len(self.rows), len(space) // stride)
        self.base = self._whole = space[: slots * stride].reshape(slots, stride)
        self.slot = np.full(len(self.rows) if slots else 0, -1)
        self.owner, self.filled = np.full(slots, -1), np.zeros(slots, int)
        self.used, self.clock = np.zeros(slots, int), 0

    def confine(self, values: int) -> None:
        """Use no more than the first `values` of the space."""
        self.base = self._whole[: values // self._whole.shape[1]]
        lost = self.owner[len(self.base) :]
        self.slot[lost[lost >= 0]] = -1
        lost[:], self.used[len(self.base) :] = -1, 0

    def fits(self, rows: int, n: int) -> bool:
        """Whether it would keep that many rows, given all its space."""
        return rows <= len(self._whole) and self._worth_a_slot(n)

    def keeps(self, n: int) -> bool:
        return len(self.base) > 0 and self._worth_a_slot(n)

    def _worth_a_slot(self, n: int) -> bool:
        """Short rows, as in the stages of a cold start, are not."""
        return 2 * n >= len(self.columns)

    def sums(self, kernel: Kernel, rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
        if self.name == "linear":  # through the weight vector
            return self.columns[:n] @ (weights @ self.rows[rows])
        out, form = np.zeros(n), kernel.form
        if self.keeps(n):
            slots = self._fetch(rows, n)
            kept = slots >= 0
            add_rows(self.base, slots[kept], weights[kept], form, out)
            rows, weights = rows[~kept], weights[~kept]
        space = np.empty(TILE_ROWS * TILE_COLUMNS, self.rows.dtype)
        for first in range(0, len(rows), TILE_ROWS):
            some = slice(first, first + TILE_ROWS)
            left = mirrored(self.name, self.rows[rows[some]])
            each, width = np.arange(len(left)), TILE_ROWS // len(left) * TILE_COLUMNS
            for start in range(0, n, width):
                right = self.columns[start : min(n, start + width)]
                tile = space[: len(left) * len(right)].reshape(len(left), -1)
                np.matmul(left, right.T, out=tile)
                add_rows(tile, each, weights[some], form, out[start : start + width])
        return out

    def block(self, kernel: Kernel, rows: np.ndarray, places: np.ndarray, n: int) -> np.ndarray:
        distinct = rows[: 1 + np.argmax(rows == rows[-1])]  # the rest is padding
        if self.keeps(n) and len(distinct) <= len(self.base):
            self._fetch(distinct, n)
            out = np.empty((len(rows),) * 2, self.base.dtype)
            fill_block(self.base, self.slot[rows], places.astype(np.uint32), kernel.form, out)
            return out
        picked = self.rows[rows]
        out = mirrored(self.name, picked) @ picked.T
        if self.name != "linear":
            transform(out.ravel(), *kernel.form)
        return out

    def _fetch(self, rows: np.ndarray, n: int) -> np.ndarray:
        """The rows' slots, filled to n; -1 where none is left. The longest unused make way."""
        self.clock += 1
        slots = self.slot[rows]
        self.used[slots[slots >= 0]] = self.clock
        if len(new := rows[slots < 0]):
            spare = np.argsort(self.used[: len(self.base)], kind="stable")[: len(new)]
            spare = spare[self.used[spare] < self.clock]
            evicted = self.owner[spare]
            self.slot[evicted[evicted >= 0]] = -1
            self.slot[new[: len(spare)]] = spare
            self.owner[spare], self.filled[spare] = new[: len(spare)], 0
            self.used[spare] = self.clock
            slots = self.slot[rows]
        short = slots[(slots >= 0) & (self.filled[slots] < n)]
        for start in np.unique(self.filled[short]):
            self._fill(np.sort(short[self.filled[short] == start]), start, n)
        return slots

    def _fill(self, slots: np.ndarray, start: int, stop: int) -> None:
        self.filled[slots] = stop
        left = mirrored(self.name, self.rows[self.owner[slots]])
        if slots[-1] - slots[0] == len(slots) - 1:  # adjoining rows are written in place
            target = self.base[slots[0] : slots[-1] + 1, start:stop]
            np.matmul(left, self.columns[start:stop].T, out=target)
            return
        for first in range(start, stop, 2 * TILE_COLUMNS):
            strip = slice(first, min(stop, first + 2 * TILE_COLUMNS))
            self.base[slots, strip] = left @ self.columns[strip].T


def _stride(columns: int) -> int:
    """Whole cache lines, and an odd number of them, which spreads rows over the cache's sets."""
    return (columns + 15) // 16 * 16 | 16
