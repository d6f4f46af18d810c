"""What a network does between its matrix products, in place."""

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
def tanh(units: np.ndarray, bias: np.ndarray) -> None:
    """Of units + bias, (sample, unit), in float32 to 1e-6. NumPy's takes four times as long."""
    for n in range(len(units)):
        for k in range(len(bias)):
            x = min(max(np.float32(units[n, k] + bias[k]), -FLAT), FLAT)
            top = bottom = np.float32(0)
            for coefficient in TOP:
                top = top * (x * x) + coefficient
            for coefficient in BOTTOM:
                bottom = bottom * (x * x) + coefficient
            units[n, k] = x * top / bottom


def to_probabilities(logits: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """The softmax of logits + bias, (sample, class). NumPy is slow along such short rows."""
    _below_largest(logits, bias)
    _normalise(np.exp(logits, out=logits))
    return logits


@compiled
def _below_largest(logits: np.ndarray, bias: np.ndarray) -> None:
    for n in range(len(logits)):
        top = logits[n, 0] + bias[0]
        for j in range(len(bias)):
            top = max(top, logits[n, j] + bias[j])
        for j in range(len(bias)):
            logits[n, j] += bias[j] - top


@compiled
def _normalise(odds: np.ndarray) -> None:
    for n in range(len(odds)):
        total = np.float32(0)
        for j in range(odds.shape[1]):
            total += odds[n, j]
        for j in range(odds.shape[1]):
            odds[n, j] /= total
