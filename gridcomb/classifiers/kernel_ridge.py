"""Least squares with a Laplacian kernel, whose leave-one-out outputs have a closed form."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.distances import as_columns, in_tiles, laplacian, manhattan
from gridcomb.classifiers.probabilities import best_slope, softmax, validation_loss
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

# Pairs of bandwidth and penalty, from a fit that follows every row to one that smooths much.
CANDIDATES = (0.25, 0.01), (1.0, 0.01), (1.0, 0.2), (1.0, 1.5)
SEARCH_ROWS = 800
BLOCK = 5000  # rows of one system of equations; the outputs of several are averaged
SOFTNESS = 0.15  # outputs below this fade towards a probability of 0
SLOPES = 0.7, 7.0


@packable("KernelRidgeOptions")
class KernelRidgeOptions(Options):
    """A parameter left as None is searched."""

    bandwidth: float | None = Field(None, ge=1e-3, le=100)  # in mean distances between rows
    penalty: float | None = Field(None, ge=1e-3, le=1e6)


@packable("KernelRidge")
@dataclass(frozen=True)
class KernelRidge(Classifier):
    summary = "kernel ridge classifier"

    columns: np.ndarray  # the training rows, as (column, row)
    coefficients: np.ndarray  # (row, class)
    bias: np.ndarray
    reach: float  # the distance at which the kernel has fallen to 1 / e
    bandwidth: float
    penalty: float
    slope: float = 1.0

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.slope * soft_logs(self.outputs(X)))

    @one_blas_thread()
    def outputs(self, X: np.ndarray) -> np.ndarray:
        coefficients = self.coefficients.astype(float)

        def tile(rows: slice) -> np.ndarray:
            return laplacian(manhattan(X[rows], self.columns), self.reach) @ coefficients

        return in_tiles(tile, len(X), len(coefficients)) + self.bias

    def check(self, n_classes: int) -> None:
        rows = len(self.coefficients)
        require_floats(self.columns, (len(self.columns), rows), "kernel ridge, rows")
        require_floats(self.coefficients, (rows, n_classes), "kernel ridge, coefficients")
        require_floats(self.bias, (n_classes,), "kernel ridge, bias")
        require(rows and 1e-30 < self.reach < np.inf, "kernel ridge, kernel")
        require(0 < self.slope <= SLOPES[1], "kernel ridge, slope")


class Setting(NamedTuple):
    bandwidth: float
    penalty: float


def soft_logs(outputs: np.ndarray) -> np.ndarray:
    return np.log(np.logaddexp(0, outputs / SOFTNESS) + 1e-12)


def ridge_factor(kernel: np.ndarray, penalty: float, weights: np.ndarray) -> np.ndarray:
    """Cholesky's lower factor of the weighted least-squares system. It overwrites `kernel`."""
    with import_lock:
        from scipy.linalg import cholesky

    kernel += 1  # the bias
    ridge = penalty / np.maximum(weights, 1e-9)
    # Rounding must not leave the matrix indefinite, as it could where rows are copies.
    kernel[np.diag_indices(len(kernel))] += np.maximum(ridge, 1e-6 * len(kernel))
    return cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)


@one_blas_thread()
def _refit(
    training: Training, options: KernelRidgeOptions, model: KernelRidge, threads: int
) -> KernelRidge:
    whole, _ = _fitted(training.joined(), Setting(model.bandwidth, model.penalty))
    return replace(whole, slope=model.slope)


@one_blas_thread()
def _validate(training: Training, options: KernelRidgeOptions, threads: int) -> Validated:
    given = (Setting(options.bandwidth or b, options.penalty or p) for b, p in CANDIDATES)
    settings = list(dict.fromkeys(given))
    first = training.head(SEARCH_ROWS, SEARCH_ROWS)
    tried = [_calibrated(first, setting) for setting in settings]
    best = int(np.argmin([validation_loss(one.profiles, first) for one in tried]))
    if max(len(training.y), len(training.y_val)) <= SEARCH_ROWS:
        return tried[best]
    return _calibrated(training, settings[best])


def _calibrated(training: Training, setting: Setting) -> Validated:
    model, outputs = _fitted(training, setting)
    slope = best_slope(logs := soft_logs(outputs), training, *SLOPES)
    return Validated(replace(model, slope=slope), softmax(slope * logs))


def _fitted(training: Training, setting: Setting) -> tuple[KernelRidge, np.ndarray]:
    """The mean of the blocks' models, and its outputs on the validation rows."""
    X, units = training.X, training.left_out_together()
    reach = setting.bandwidth * float(manhattan(X[:100], as_columns(X[:300])).mean()) or 1.0
    count = -(-len(X) // BLOCK)
    blocks = np.array_split(np.argsort(units % count, kind="stable"), count)
    parts, outputs = [], np.zeros((len(training.y_val), training.n_classes))
    judges = np.full(len(outputs), count)
    for rows in blocks:
        part, left_out = _solved(training.only(rows), reach, setting)
        parts.append(part)
        if left_out is None:
            outputs += part.outputs(training.X_val)
            continue
        known = np.isin(units, units[rows])
        outputs[~known] += part.outputs(X[~known])
        outputs[rows] += left_out
        known[rows] = False
        judges -= known  # rows of another block, whose group reaches into this one
    columns = np.hstack([part.columns for part in parts])
    coefficients = np.vstack([part.coefficients for part in parts]) / count
    bias = np.mean([part.bias for part in parts], axis=0)
    return KernelRidge(columns, coefficients, bias, reach, *setting), outputs / judges[:, None]


def _solved(
    training: Training, reach: float, setting: Setting
) -> tuple[KernelRidge, np.ndarray | None]:
    """One block's model and, under folds, each row's output from a fit without its group."""
    with import_lock:
        from scipy.linalg import cho_solve, lapack

    columns, targets = as_columns(training.X), np.eye(training.n_classes, dtype="f")[training.y]
    kernel = laplacian(manhattan(training.X, columns), reach)
    factor = ridge_factor(kernel, setting.penalty, training.row_weights())
    coefficients = np.ascontiguousarray(cho_solve((factor, True), targets, check_finite=False))
    model = KernelRidge(columns, coefficients, coefficients.sum(0, float), reach, *setting)
    if training.folds is None:
        return model, None
    # A group's residuals without it are its coefficients over its part of the inverse matrix.
    root = lapack.strtri(factor, lower=True, overwrite_c=True)[0].T
    residuals = coefficients / np.einsum("ij,ij->i", root, root)[:, None]
    units = training.left_out_together()
    for unit in np.flatnonzero(np.bincount(units) > 1):
        part = root[rows := np.flatnonzero(units == unit)].astype(float)
        residuals[rows] = np.linalg.solve(part @ part.T, coefficients[rows])
    return model, targets - residuals


def _cost(options: KernelRidgeOptions, size: Size) -> Cost:
    def solving(rows: int) -> float:
        return 0.001 + rows**2 * (rows * 6e-12 * min(size.folds, 2) + pair)

    pair, block = 3e-9 + (size.width + size.n_classes / 2) * 6e-11, min(size.rows, BLOCK)
    seconds = len(CANDIDATES) * solving(min(block, SEARCH_ROWS)) + size.rows / block * solving(
        block
    )
    judged = size.validation_rows + size.test_rows
    stored = 4 * size.rows * (size.width + size.n_classes)
    memory = 4 * block**2 + 3 * stored + 40 * judged * size.n_classes
    return Cost(seconds + judged * size.rows * pair, stored, memory)


KERNEL_RIDGE = validating_type(
    "least squares with a Laplacian kernel",
    _validate,
    _refit,
    KernelRidgeOptions(),
    _cost,
    version=2,
)
