"""One Gaussian machine, fitted at a list of parameters."""

import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.solver import Solution, Solver
from gridcomb.errors import InputError
from gridcomb.importing import import_lock


@one_blas_thread()
def svm_path(
    X: ArrayLike, y: ArrayLike, X_eval: ArrayLike, candidates: Iterable[tuple[float, float]]
) -> np.ndarray:
    """Decision values, (candidate, sample), on `X_eval` for each (sigma, C); y holds -1 and +1.

    Each fit starts from a recent one, so neighbouring candidates should follow each other.
    """
    X, X_eval, y = _table(X, "X"), _table(X_eval, "X_eval"), np.asarray(y)
    if y.shape != (len(X),) or set(np.unique(y).tolist()) != {-1, 1}:
        raise InputError(f"y must hold one label for each of {len(X)} rows: both -1 and +1 only")
    if X.shape[1] != X_eval.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns, but X_eval has {X_eval.shape[1]}")
    pairs = [(float(sigma), float(C)) for sigma, C in candidates]
    if not all(1e-100 < value < 1e100 for pair in pairs for value in pair):
        raise InputError("every sigma and C must be positive and finite")

    order = np.random.default_rng(0).permutation(len(y))  # a cold start needs fair prefixes
    solver = Solver("rbf", X := X[order], y[order])
    solutions = [solver.solve(Kernel("rbf", sigma), C) for sigma, C in pairs]
    for solution in solutions:
        warn_unless_converged(solution)
    if not solutions:
        return np.empty((0, len(X_eval)))
    return np.ascontiguousarray(Expansion.of(X, solutions).decisions(X_eval).T)


def warn_unless_converged(solution: Solution) -> None:
    if not solution.converged:
        with import_lock:
            from sklearn.exceptions import ConvergenceWarning

        message = f"the solver reached its step limit at C = {solution.C:g}: scale X or lower C"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _table(values: ArrayLike, name: str) -> np.ndarray:
    table = np.asarray(values)
    if table.ndim != 2 or table.dtype.kind not in "biuf" or not np.isfinite(table).all():
        raise InputError(f"{name} must be a table of finite numbers, (sample, feature)")
    return table if table.dtype == np.float32 else table.astype(float, copy=False)
