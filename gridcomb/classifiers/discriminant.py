"""Friedman's regularised discriminant analysis, with Student's heavier tails."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.probabilities import best_slope, log_priors, softmax, validation_loss
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

POOLINGS = 1.0, 0.5, 0.1
PENALTIES = 1e-6, 0.003, 0.1, 0.5  # the first sees small differences between columns that agree
FREEDOM = 8  # the degrees of freedom of the tails
SLOPES = 0.08, 3.0
MOST_AXES = 200  # wider rows are reduced to their principal components
MOST_VALUES = 1_000_000  # in the classes' own covariances; beyond this the search shares one
SEARCH_ROWS = 10_000


@packable("DiscriminantOptions")
class DiscriminantOptions(Options):
    """A parameter left as None is searched."""

    pooling: float | None = Field(None, ge=0, le=1)  # 1: linear, 0: quadratic
    penalty: float | None = Field(None, ge=1e-6, le=1e6)  # added to each variance, in mean ones


@packable("Discriminant")
@dataclass(frozen=True)
class Discriminant(Classifier):
    summary = "discriminant analysis"

    axes: np.ndarray | None  # (feature, axis)
    centres: np.ndarray  # (class, axis)
    whitenings: np.ndarray  # (class, axis, axis), triangular; or one for all classes
    bias: np.ndarray
    pooling: float
    penalty: float
    slope: float = 1.0

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.slope * self.log_densities(X) + self.bias)

    @one_blas_thread()
    def log_densities(self, X: np.ndarray) -> np.ndarray:
        return self.of_reduced(_reduced(X, self.axes))

    def of_reduced(self, X: np.ndarray) -> np.ndarray:
        if len(self.whitenings) == 1:
            X, centres = X @ self.whitenings[0], self.centres @ self.whitenings[0]
            squares = np.maximum(_squares(X)[:, None] - 2 * X @ centres.T + _squares(centres), 0)
        else:
            pairs = zip(self.centres, self.whitenings, strict=True)
            squares = np.stack([_squares((X - centre) @ W) for centre, W in pairs], axis=1)
        volumes = np.log(self.whitenings.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return volumes - (X.shape[1] + FREEDOM) / 2 * np.log1p(squares / FREEDOM)

    def check(self, n_classes: int) -> None:
        width, count = self.centres.shape[-1], 1 if len(self.whitenings) == 1 else n_classes
        if self.axes is not None:
            require_floats(self.axes, (len(self.axes), width), "discriminant, axes")
        require_floats(self.centres, (n_classes, width), "discriminant, centres")
        require_floats(self.whitenings, (count, width, width), "discriminant, covariances")
        require((self.whitenings.diagonal(axis1=1, axis2=2) > 0).all(), "discriminant, covariances")
        require_floats(self.bias, (n_classes,), "discriminant, bias")
        require(0 < self.slope <= SLOPES[1], "discriminant, slope")


def _squares(X: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", X, X)


def _reduced(X: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    return np.asarray(X, float) if axes is None else X @ axes.astype(float)


class _Moments:
    """The classes' weights, centres and scatter, from which every setting's model follows."""

    def __init__(self, training: Training, axes: np.ndarray | None, quadratic: bool) -> None:
        X, y, k = training.X, training.y, training.n_classes
        weights, width = training.row_weights(), X.shape[1] if axes is None else axes.shape[1]
        self.axes, self.bias, self.mass = axes, log_priors(training), np.bincount(y, weights, k)
        self.centres, self.scatters = (
            np.zeros((k, width)),
            np.zeros((k if quadratic else 1, width, width)),
        )
        for label in np.flatnonzero(self.mass):
            rows, own = _reduced(X[y == label], axes), weights[y == label]
            self.centres[label] = own @ rows / own.sum()
            rows = (rows - self.centres[label]) * np.sqrt(own)[:, None]
            self.scatters[label if quadratic else 0] += rows.T @ rows
        between = self.centres - self.mass @ self.centres / len(y)
        total = np.trace(self.scatters.sum(axis=0)) + self.mass @ _squares(between)
        self.variance = total / len(y) / width or 1.0

    def model(self, pooling: float, penalty: float) -> Discriminant:
        with import_lock:
            from scipy.linalg import lapack

        covariances = self.scatters.sum(axis=0, keepdims=True) / self.mass.sum()
        if pooling < 1:
            shared = pooling * self.mass.mean() + 1e-9
            mass = (1 - pooling) * self.mass[:, None, None] + shared
            covariances = ((1 - pooling) * self.scatters + shared * covariances) / mass
        ridge = penalty * self.variance * np.eye(self.centres.shape[1])
        factors = np.linalg.cholesky(covariances + ridge)
        whitenings = np.array([lapack.dtrtri(factor, lower=True)[0].T for factor in factors])
        return Discriminant(self.axes, self.centres, whitenings, self.bias, pooling, penalty)


@one_blas_thread()
def _refit(
    training: Training, options: DiscriminantOptions, model: Discriminant, threads: int
) -> Discriminant:
    moments = _Moments(training.joined(), model.axes, model.pooling < 1)
    return replace(moments.model(model.pooling, model.penalty), slope=model.slope)


@one_blas_thread()
def _validate(training: Training, options: DiscriminantOptions, threads: int) -> Validated:
    axes = _principal_axes(training) if training.X.shape[1] > MOST_AXES else None
    poolings = _poolings(options, training.X.shape[1], training.n_classes)
    penalties = PENALTIES if options.penalty is None else (options.penalty,)
    X_val, quadratic = _reduced(training.X_val, axes), min(poolings) < 1
    parts = training.parts()
    folds = [_Moments(training.only(kept), axes, quadratic) for kept, _ in parts]

    def validated(setting: tuple[float, float], rows: int) -> tuple[np.ndarray, float]:
        scores, priors = np.empty((2, min(rows, len(X_val)), training.n_classes))
        for moments, (_, held) in zip(folds, parts, strict=True):
            held = held[held < rows]
            scores[held], priors[held] = (
                moments.model(*setting).of_reduced(X_val[held]),
                moments.bias,
            )
        slope = best_slope(scores, training, *SLOPES, priors)
        return softmax(slope * scores + priors), slope

    def loss(setting: tuple[float, float]) -> float:
        return validation_loss(validated(setting, SEARCH_ROWS)[0], training)

    best = min(product(poolings, penalties), key=loss)
    profiles, slope = validated(best, len(X_val))
    whole = folds[0] if training.folds is None else _Moments(training, axes, best[0] < 1)
    return Validated(replace(whole.model(*best), slope=slope), profiles)


def _poolings(options: DiscriminantOptions, width: int, n_classes: int) -> tuple[float, ...]:
    if options.pooling is not None:
        return (options.pooling,)
    return POOLINGS if n_classes * min(width, MOST_AXES) ** 2 <= MOST_VALUES else (1.0,)


def _principal_axes(training: Training) -> np.ndarray:
    with import_lock:
        from sklearn.utils.extmath import randomized_svd

    X = np.asarray(training.X[:SEARCH_ROWS], np.float32)
    count = min(MOST_AXES, len(X))
    axes = randomized_svd(X - X.mean(axis=0), count, n_iter=2, random_state=training.seed)[2]
    return np.ascontiguousarray(axes.T)


def _cost(options: DiscriminantOptions, size: Size) -> Cost:
    width, poolings = min(size.width, MOST_AXES), _poolings(options, size.width, size.n_classes)
    count = 1 if min(poolings) == 1 else size.n_classes
    each = (width + 10) * width * count * 8e-11 + size.n_classes * 1e-8
    searched = min(size.validation_rows, SEARCH_ROWS) * each + size.folds * count * width**3 * 1e-10
    seconds = len(poolings) * len(PENALTIES) * (1.5e-3 + searched)
    seconds += (size.validation_rows + size.test_rows) * each
    seconds += size.folds * size.rows * (width * (size.width + 200) * 5e-11 + size.n_classes * 2e-9)
    axes = 0 if width == size.width else size.width * width
    seconds += axes * min(size.rows, SEARCH_ROWS) * 4e-10
    stored = 8 * width * (count * width + size.n_classes) + 4 * axes
    memory = (size.folds + 3) * stored + size.rows * (12 * size.width + 50 * size.n_classes)
    return Cost(seconds, stored, memory)


DISCRIMINANT = validating_type(
    "regularised discriminant analysis", _validate, _refit, DiscriminantOptions(), _cost, version=2
)
