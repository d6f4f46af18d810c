"""Checks for what a model file holds. Compiled loops check no bounds, so these come first."""

from typing import Any

import numpy as np

from gridcomb.errors import InputError


def require(holds: Any, what: str) -> None:
    if not holds:
        raise InputError(f"{what}: wrong type, size or value")


def require_floats(array: np.ndarray, shape: tuple[int, ...], what: str) -> None:
    right = array.dtype in (np.float32, np.float64) and array.shape == shape
    require(right and np.isfinite(array).all(), what)


def require_indices(array: np.ndarray, stop: float, what: str) -> None:
    right = array.ndim == 1 and array.dtype.kind == "i"
    require(right and ((array >= 0) & (array < stop)).all(), what)
