"""Bringing a table's columns to the scale that classifiers expect."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.errors import InputError
from gridcomb.jit import compiled
from gridcomb.packing import packable

Scale = Literal["standard", "center", "none"]
VERSION = 1  # raise it when results change, so that stored fits are not reused
BATCH_VALUES = 2**18
LEAST_LIMIT = 10.0


@packable("Scaler")
@dataclass(frozen=True)
class Scaler:
    """Column by column, (X - mean) * factor, held within ±limit."""

    mean: np.ndarray
    factor: np.ndarray
    limit: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        widths = {part.shape for part in (self.mean, self.factor, self.limit)}
        if widths != {X.shape[1:]}:
            raise InputError(f"expected rows of {len(self.mean)} values, not shape {X.shape}")
        out = np.empty(X.shape, np.float32)
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        for rows in _batches(X):
            _scale(
                np.require(X[rows], dtype, ["C", "W"]),
                self.mean,
                self.factor,
                self.limit,
                out[rows],
            )
        return out

    def check(self) -> None:
        for values in self.mean, self.factor, self.limit:
            require_floats(values, (len(self.mean),), "scaler")


def fit_scaler(X: np.ndarray, scale: Scale) -> Scaler:
    """`standard` gives each column variance 1; `center` divides all by one number to average 1.

    Both remove the mean. A column that varies by rounding alone becomes 0. One that barely
    varies has a huge factor, so new values are held to twice the largest seen here, or to 10.
    """
    ones = np.ones(X.shape[1])
    if scale == "none":
        return Scaler(0 * ones, ones, ones * np.finfo(np.float32).max)
    low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    # Moments are taken in units of each column's magnitude, where no square overflows.
    unit = np.maximum(np.maximum(-low, high), 1e-290)
    mean = sum((X[rows] / unit).sum(axis=0) for rows in _batches(X)) / len(X)
    variance = sum(np.square(X[rows] / unit - mean).sum(axis=0) for rows in _batches(X)) / len(X)
    rounding = 4 * np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps
    varies = high / unit - low / unit > rounding
    deviation = np.where(varies, np.sqrt(variance) * unit, 0)
    if scale == "center":
        deviation = ones * np.hypot.reduce(deviation / np.sqrt(len(ones)))
    factor = np.divide(1, deviation, out=0 * ones, where=varies)
    largest = np.maximum(high / unit - mean, mean - low / unit) * (unit * factor)
    return Scaler(mean * unit, factor, np.maximum(2 * largest, LEAST_LIMIT))


def _batches(X: np.ndarray) -> list[slice]:
    step = max(1, BATCH_VALUES // max(1, X.shape[1]))
    return [slice(start, start + step) for start in range(0, len(X), step)]


@compiled
def _scale(
    X: np.ndarray, mean: np.ndarray, factor: np.ndarray, limit: np.ndarray, out: np.ndarray
) -> None:
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            out[i, j] = min(limit[j], max(-limit[j], (X[i, j] - mean[j]) * factor[j]))
