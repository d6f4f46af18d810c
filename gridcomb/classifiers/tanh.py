"""A layer's tanh in float32, several times as fast as NumPy's, to within 1e-6."""

import numpy as np
from numpy.polynomial import Polynomial

from gridcomb.jit import compiled

FLAT = np.float32(8)  # beyond this, tanh is 1 in float32


def _lambert(depth: int) -> list[tuple[np.float32, ...]]:
    """tanh(x) / x = 1 / (1 + x² / (3 + x² / (5 + ...))), as two polynomials in x²."""
    top, bottom = Polynomial([0.0]), Polynomial([1.0])
    for k in range(2 * depth - 1, 0, -2):
        top, bottom = bottom, k * bottom + Polynomial([0, 1]) * top
    return [tuple((one.coef[::-1] / bottom.coef[0]).astype(np.float32)) for one in (top, bottom)]


TOP, BOTTOM = _lambert(14)


@compiled
def activate(units: np.ndarray, bias: np.ndarray) -> None:
    """tanh(units + bias) in place, for (sample, unit)."""
    for n in range(len(units)):
        for k in range(len(bias)):
            x = min(max(np.float32(units[n, k] + bias[k]), -FLAT), FLAT)
            top = bottom = np.float32(0)
            for coefficient in TOP:
                top = top * (x * x) + coefficient
            for coefficient in BOTTOM:
                bottom = bottom * (x * x) + coefficient
            units[n, k] = x * top / bottom
