"""Many machines evaluated together, over the union of their support vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.svm.kernels import (
    CODES,
    add_to_machines,
    center_of,
    factors,
    mirrored,
    narrowing,
    needs_float64,
)
from gridcomb.classifiers.svm.options import MAX_DEGREE
from gridcomb.classifiers.svm.solver import Solution
from gridcomb.packing import packable

# Every product has the same shape, padded if need be, so a row's bits ignore its batch.
SAMPLES, VECTORS = 384, 384


@packable("Expansion")
@dataclass(frozen=True)
class Expansion:
    """Vector v serves machines[starts[v]:starts[v + 1]] with the matching weights."""

    kernel: str
    center: np.ndarray
    vectors: np.ndarray  # measured from `center`, in the precision that the machines need
    starts: np.ndarray
    machines: np.ndarray
    weights: np.ndarray
    forms: np.ndarray  # (machine, 3)
    bias: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, solutions: Sequence[Solution]) -> Expansion:
        name = solutions[0].kernel.name
        forms = np.array([solution.kernel.form for solution in solutions])
        bias = np.array([solution.bias for solution in solutions])
        center, each = center_of(name, X), np.arange(len(solutions))
        if name == "linear":  # a machine collapses to its weight vector
            w = np.array([s.coef @ (X[s.support] - center.astype(float)) for s in solutions])
            starts, ones = np.arange(len(w) + 1), np.ones(len(w))
            return cls(name, center, w, starts, each, ones, forms, bias + w @ center)
        rows = np.concatenate([solution.support for solution in solutions])
        machines = np.repeat(each, [len(solution.support) for solution in solutions])
        weights = np.concatenate([solution.coef for solution in solutions])
        order = np.lexsort((forms[machines, 1], rows))
        union, starts = np.unique(rows[order], return_index=True)
        vectors = X[union] - center.astype(float)
        norms = np.zeros(len(X))
        norms[union] = np.einsum("ij,ij->i", vectors, vectors)
        if not any(needs_float64(s.kernel, s.coef, norms[s.support]) for s in solutions):
            vectors = vectors.astype(np.float32)
        starts = np.append(starts, len(rows))
        return cls(name, center, vectors, starts, machines[order], weights[order], forms, bias)

    def check(self, machines: int) -> None:
        require(self.kernel in CODES, "SVM, kernel")
        count, width, entries = len(self.vectors), len(self.center), len(self.machines)
        require_floats(self.center, (width,), "SVM, centre")
        require_floats(self.vectors, (count, width), "SVM, support vectors")
        require_floats(self.weights, (entries,), "SVM, weights")
        require_floats(self.bias, (machines,), "SVM, bias")
        require_floats(self.forms, (machines, 3), "SVM, kernel parameters")
        require_indices(self.machines, machines, "SVM, machines")
        require_indices(starts := self.starts, entries + 1, "SVM, starts")
        rising = len(starts) == count + 1 and (np.diff(starts) >= 0).all()
        require(rising and (starts[0], starts[-1]) == (0, entries), "SVM, starts")
        code, parameter, _ = self.forms.T
        top = MAX_DEGREE if self.kernel == "poly" else np.inf  # a degree is a loop's length
        fitting = (code == CODES[self.kernel]) & (parameter >= 0) & (parameter <= top)
        require(fitting.all(), "SVM, kernel parameters")
        require(self.kernel == "rbf" or self.vectors.itemsize == 8, "SVM, support vectors")

    def only(self, machine: int) -> Expansion:
        """One machine, with its own support vectors alone."""
        entries = np.flatnonzero(self.machines == machine)
        vectors = self.vectors[np.searchsorted(self.starts, entries, side="right") - 1]
        one, count = slice(machine, machine + 1), len(entries)
        sparse = np.arange(count + 1), np.zeros(count, self.machines.dtype), self.weights[entries]
        return Expansion(
            self.kernel, self.center, vectors, *sparse, self.forms[one], self.bias[one]
        )

    @cached_property
    def _left(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        rows = factors(self.kernel, self.vectors, np.zeros_like(self.center), self.vectors.dtype)
        narrow = narrowing(self.kernel, rows)
        return mirrored(self.kernel, narrow(rows)), narrow

    @one_blas_thread()
    def decisions(self, X: np.ndarray) -> np.ndarray:
        """(sample, machine)"""
        (left, narrow), decisions = self._left, np.empty((len(X), len(self.bias)))
        right = np.zeros((SAMPLES, left.shape[1]), left.dtype)
        buffer = np.empty((VECTORS, SAMPLES), left.dtype)
        for first in range(0, len(X), SAMPLES):
            batch = X[first : first + SAMPLES]
            if left.dtype == np.float32:  # far beyond every vector, and still short of overflow
                batch = np.clip(batch, self.center - 1e15, self.center + 1e15)
            right[: len(batch)] = narrow(factors(self.kernel, batch, self.center, left.dtype))
            out = np.zeros((len(self.bias), SAMPLES))
            for start in range(0, len(left), VECTORS):
                some = left[start : start + VECTORS]
                tile = np.matmul(some, right.T, out=buffer[: len(some)])
                starts = self.starts[start:]
                add_to_machines(tile, starts, self.machines, self.weights, self.forms, out)
            decisions[first : first + SAMPLES] = out.T[: len(batch)] + self.bias
        return decisions
