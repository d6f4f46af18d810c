"""Machines of low rank, at given parameters.

Each class's machine is a sum of kernels at a fixed set of centres (Nyström's method), fitted
against the rest by the squared hinge loss. The rows pass by in pieces, so memory stays bounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import RBF, Kernel, factors, mirrored, transform
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.solver import Solution
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.packing import packable

PIECE = 256  # rows whose kernel values fit the second-level cache
MEMORY = 400 * 2**20  # bytes of kernel values that are kept between passes
PASSES = 60  # over the rows, at most
JITTER = 1e-4  # on the centres' kernel matrix; it keeps coefficients within float32's precision


@packable("ApproximateSVM")
@dataclass(frozen=True)
class ApproximateSVM(SVMModel):
    summary = "approximate SVM"

    def machines(self) -> None:  # type: ignore[override]
        """It has centres, not support vectors."""


class Basis:
    """The kernel between rows and centres at one sigma, and a last column of ones for the bias."""

    def __init__(self, training: Training, centres: np.ndarray, sigma: float) -> None:
        self.training, self.centres, self.kernel = training, centres, Kernel("rbf", sigma)
        self.center = centres.mean(axis=0)
        self.right = mirrored("rbf", self._factors(centres))
        self.right = np.vstack([self.right, np.zeros_like(self.right[:1])])  # at distance 0
        self.kept: dict[int, np.ndarray] = {}
        self.penalty = np.zeros((len(self.right),) * 2)
        self.penalty[:-1, :-1] = self._values(centres)[:, :-1] + JITTER * np.eye(len(centres))
        self.weights = np.ones(len(training.y)) if training.weights is None else training.weights
        head = min(len(training.y), 20 * len(self.right))
        K = self._values(training.X[:head]) * np.sqrt(self.weights[:head, None], dtype=np.float32)
        self.curvature = (K.T @ K).astype(float) * (len(training.y) / head)

    def _factors(self, X: np.ndarray) -> np.ndarray:
        """In units of sigma, with far rows drawn in so that float32 cannot overflow."""
        scaled = np.clip((X - self.center) / self.kernel.parameter, -1e15, 1e15)
        return factors("rbf", scaled, np.zeros(X.shape[1]), np.float32)

    def _values(self, X: np.ndarray) -> np.ndarray:
        K = self._factors(X) @ self.right.T
        transform(K.ravel(), RBF, 0.5, 0.0)
        return K

    def _pieces(self) -> Iterator[tuple[slice, np.ndarray]]:
        for first in range(0, len(self.training.y), PIECE):
            rows = slice(first, first + PIECE)
            if (K := self.kept.get(first)) is None:
                K = self._values(self.training.X[rows])
                if 4 * first * K.shape[1] < MEMORY:
                    self.kept[first] = K
            yield rows, K

    def solve(self, C: float, start: np.ndarray | None, tolerance: float) -> np.ndarray:
        """Coefficients, (centre + 1, machine), by L-BFGS in coordinates of even curvature."""
        with import_lock:
            from scipy.linalg import cholesky, solve_triangular
            from scipy.optimize import minimize

        code = code_matrix("ova", self.training.n_classes).astype(np.float32)
        total, weights = self.weights.sum(), self.weights.astype(np.float32)[:, None]
        penalty = self.penalty / (2 * C)
        # The shift outweighs the rounding of float32, so the matrix is positive definite.
        shift = 1e-6 * np.trace(self.curvature) / len(penalty) ** 0.5 * np.eye(len(penalty))
        root = cholesky(2 * (self.curvature + penalty + shift) / total, check_finite=False)

        def coefficients(u: np.ndarray) -> np.ndarray:
            return solve_triangular(root, u.reshape(len(root), -1), check_finite=False)

        def objective(u: np.ndarray) -> tuple[float, np.ndarray]:
            coef = coefficients(u)
            slope, single = penalty @ coef, coef.astype(np.float32)
            loss = np.vdot(coef, slope)
            for rows, K in self._pieces():
                sides = code[self.training.y[rows]]
                short = np.maximum(1 - sides * (K @ single), 0)
                pull = weights[rows] * short
                loss += float(np.vdot(pull, short))
                slope -= ((pull * sides).T @ K).T
            slope = solve_triangular(root, slope, trans="T", check_finite=False)
            return loss / total, 2 * slope.ravel() / total

        first = np.zeros((len(root), code.shape[1])) if start is None else root @ start
        history: list[float] = []

        def stop_when_level(intermediate_result: Any) -> None:
            history.append(intermediate_result.fun)
            if len(history) > 2 and history[-3] - history[-1] < tolerance * history[-1]:
                raise StopIteration

        limits = {"maxfun": PASSES, "ftol": 0, "gtol": 0}
        found = minimize(
            objective,
            first.ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=stop_when_level,
            options=limits,
        )
        return coefficients(found.x)

    def model(self, C: float, coef: np.ndarray) -> ApproximateSVM:
        """Not yet calibrated."""
        training, every, machines = self.training, np.arange(len(self.centres)), coef.shape[1]
        solutions = [Solution(self.kernel, C, every, one[:-1], one[-1], True) for one in coef.T]
        return ApproximateSVM(
            strategy="ova",
            decoding="probability",
            expansion=Expansion.of(self.centres, solutions),
            calibration=np.tile([0.0, 1.0, 0.0], (machines, 1)),
            counts=np.bincount(training.y, minlength=training.n_classes),
            parameters=np.tile([self.kernel.parameter, C], (machines, 1)),
            n_support=np.full(machines, len(every)),
            traces=[np.empty((0, 4))],
        )


def place_centres(training: Training, rank: int) -> np.ndarray:
    """A few steps of k-means, which covers the rows better than a sample of them does."""
    with import_lock:
        from sklearn.cluster import KMeans

    X = training.X[: 10 * rank].astype(float)
    if len(X) <= rank:
        return X
    with quiet_fit():
        return KMeans(rank, init=X[:rank], n_init=1, max_iter=4).fit(X).cluster_centers_
