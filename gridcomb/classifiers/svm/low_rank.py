"""An approximate Gaussian SVM, whose time grows only linearly with the rows.

Each class's machine is a sum of kernels at a fixed set of centres (Nyström's method), fitted
against the rest by the squared hinge loss. The rows pass by in pieces, so memory stays bounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import ClassifierType, Cost, Size, Validated
from gridcomb.classifiers.probabilities import log_loss
from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import RBF, Kernel, factors, mirrored, transform
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import Positive
from gridcomb.classifiers.svm.search import Point
from gridcomb.classifiers.svm.solver import Solution
from gridcomb.classifiers.training import Training
from gridcomb.options import Options
from gridcomb.packing import packable

SEARCH_ROWS, JUDGES = 12_000, 6000
CALIBRATION_OUTPUTS = 2_000_000
PIECE = 256  # rows whose kernel values fit the second-level cache
MEMORY = 400 * 2**20  # bytes of kernel values that are kept between passes
PASSES = 60  # over the rows, at most
STEPS = 6  # of the search in one direction, at most
JITTER = 1e-4  # on the centres' kernel matrix; it keeps coefficients within float32's precision


@packable("ApproximateOptions")
class ApproximateOptions(Options):
    """A parameter left as None is searched."""

    rank: int = Field(1000, ge=1, le=8000)  # the number of centres
    sigma: Positive | None = None
    C: Positive | None = None


@packable("ApproximateSVM")
@dataclass(frozen=True)
class ApproximateSVM(SVMModel):
    summary = "approximate SVM"

    def machines(self) -> None:  # type: ignore[override]
        """It has centres, not support vectors."""


class _Basis:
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


def _centres(training: Training, rank: int) -> np.ndarray:
    """A few steps of k-means, which covers the rows better than a sample of them does."""
    from sklearn.cluster import KMeans

    X = training.X[: 10 * rank].astype(float)
    if len(X) <= rank:
        return X
    with quiet_fit():
        return KMeans(rank, init=X[:rank], n_init=1, max_iter=4).fit(X).cluster_centers_


def _calibrated(model: ApproximateSVM, training: Training) -> tuple[ApproximateSVM, float]:
    """The model calibrated on the validation rows, and its loss on them."""
    judges = training.head(0, CALIBRATION_OUTPUTS // len(model.calibration))
    f, y = model.decisions(judges.X_val), judges.y_val
    weights = np.ones(len(y)) if judges.weights_val is None else judges.weights_val
    sides, starts = code_matrix("ova", training.n_classes)[y], np.arange(f.shape[1] + 1) * len(y)
    fitted = calibration.calibrate_together(
        f.T.ravel(), sides.T.ravel(), np.tile(weights, f.shape[1]), starts
    )
    model = replace(model, calibration=fitted)
    return model, log_loss(model.profiles_of(f), y, weights)


def _search(training: Training, centres: np.ndarray, options: ApproximateOptions) -> Point:
    """On the first rows, walk along sigma and then along C while the validation loss falls."""
    head, spread = training.head(SEARCH_ROWS, JUDGES), float(centres.var(axis=0).sum()) or 1.0
    weight = 1.0 if head.weights is None else float(head.weights.mean())
    best = Point(options.sigma or (spread / 2) ** 0.5, options.C or 2 / weight)
    moves = [(2**0.5, 2.0 if options.C is None else 1.0)] if options.sigma is None else []
    moves += [(1.0, 4.0)] if options.C is None else []
    if not moves or not len(head.y_val):
        return best

    def judged(point: Point, basis: _Basis | None, start: np.ndarray | None) -> tuple:
        if basis is None or basis.kernel.parameter != point.parameter:
            basis, start = _Basis(head, centres, point.parameter), None
        coef = basis.solve(point.C, start, 1e-2)
        return _calibrated(basis.model(point.C, coef), head)[1], basis, coef

    lowest, *state = judged(best, None, None)
    for wider, firmer in moves:
        origin = best
        for sign in 1, -1:
            for _ in range(STEPS):
                point = Point(best.parameter * wider**sign, best.C * firmer**sign)
                loss, *found = judged(point, *state)
                if loss >= 0.997 * lowest:
                    break
                best, lowest, state = point, loss, found
            if best != origin:
                break
    return best


def _solved(
    training: Training, centres: np.ndarray, point: Point, start: np.ndarray | None = None
) -> tuple[ApproximateSVM, np.ndarray]:
    basis = _Basis(training, centres, point.parameter)
    coef = basis.solve(point.C, start, 1e-3)
    return basis.model(point.C, coef), coef


@one_blas_thread()
def fit_approximate(
    training: Training, options: ApproximateOptions, *, refit: bool = False, threads: int = 1
) -> ApproximateSVM:
    apart = training.with_validation()
    centres = _centres(apart, options.rank)
    best = _search(apart, centres, options)
    model, coef = _solved(apart, centres, best)
    model = _calibrated(model, apart)[0]
    if refit or training.folds is not None:
        whole = _solved(training.joined(), centres, best, coef)[0]
        model = replace(whole, calibration=model.calibration)
    return model


@one_blas_thread()
def _again(
    training: Training, options: ApproximateOptions, model: ApproximateSVM
) -> ApproximateSVM:
    """A fit to other rows, with the model's parameters and calibration."""
    own = _solved(training, _centres(training, options.rank), Point(*model.parameters[0]))[0]
    return replace(own, calibration=model.calibration)


def _refit(
    training: Training, options: ApproximateOptions, model: ApproximateSVM, threads: int = 1
) -> ApproximateSVM:
    return _again(training.joined(), options, model)


def _finish(training: Training, options: ApproximateOptions, results: Any) -> Validated:
    model = fit_approximate(training, options)
    if training.folds is None:
        return Validated(model, model.profiles(training.X_val))
    profiles = np.empty((len(training.y), training.n_classes))
    for kept, held in training.parts():
        profiles[held] = _again(training.only(kept), options, model).profiles(training.X[held])
    return Validated(model, profiles)


def _cost(options: ApproximateOptions, size: Size) -> Cost:
    rank = min(options.rank, size.rows)

    def seconds(rows: int) -> float:
        computed = rows + 15 * max(0, rows - MEMORY // (4 * rank))
        passes = 15 * rows * rank * (size.n_classes + 10) * 5e-11
        factoring = rank**2 * (min(rows, 20 * rank) + 5 * rank) * 1.5e-11
        return 0.01 + factoring + passes + computed * rank * (size.width + 30) * 2.5e-11

    fits = size.folds + 2 if size.folds > 1 else 1
    return Cost(
        seconds=7 * seconds(min(size.rows, SEARCH_ROWS)) + fits * seconds(size.rows),
        stored=rank * (8 * size.width + 16 * size.n_classes),
        memory=min(MEMORY, 8 * size.rows * rank) + 100 * rank**2 + 300 * rank * size.n_classes,
    )


def _versions(options: ApproximateOptions) -> int:
    return calibration.VERSION


APPROXIMATE = ClassifierType(
    "approximate Gaussian SVM of low rank, for very many rows",
    fit_approximate,
    ApproximateOptions(),
    depends=_versions,
    cost=_cost,
    finish=_finish,
    refit=_refit,
)
