"""The four kernels, each a cheap function of one matrix product, which we call its base.

The base is the squared distance for the Gaussian kernel and the dot product for the others.
It does not depend on the kernel's parameters, so it can be kept through a search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import factorial, log
from typing import Any

import numpy as np

from gridcomb.jit import compiled
from gridcomb.packing import packable

RBF, LINEAR, POLY, SIGMOID = range(4)
CODES = {"rbf": RBF, "linear": LINEAR, "poly": POLY, "sigmoid": SIGMOID}

f32 = np.float32
LOG2_E = float(np.log2(np.e))
_EXP2 = np.polynomial.Chebyshev.interpolate(np.exp2, 5, domain=[-0.5, 0.5])
P0, P1, P2, P3, P4, P5 = (f32(c) for c in _EXP2.convert(kind=np.polynomial.Polynomial).coef)
TAYLOR = tuple(log(2) ** k / factorial(k) for k in range(12, -1, -1))


@packable("Kernel")
@dataclass(frozen=True)
class Kernel:
    """`parameter` is sigma, the degree or kappa; the linear kernel has none."""

    name: str
    parameter: float = 0.0
    delta: float = 0.0

    @property
    def form(self) -> tuple[int, float, float]:
        """What the compiled loops take."""
        a = 0.5 / self.parameter**2 if self.name == "rbf" else self.parameter
        return CODES[self.name], float(a), float(self.delta)


def factors(name: str, X: np.ndarray, center: np.ndarray, dtype: Any) -> np.ndarray:
    """Rows whose product with `mirrored` rows is the base."""
    if name != "rbf":
        return np.asarray(X - center, dtype)
    rows = np.empty((len(X), X.shape[1] + 2), dtype)
    np.subtract(X, center, out=rows[:, :-2], dtype=np.result_type(X, center, dtype))
    rows[:, -2] = 1
    rows[:, -1] = np.einsum("ij,ij->i", rows[:, :-2], rows[:, :-2])
    return rows


def narrowing(name: str, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Drops the factors that add nothing to a product with `rows`, such as blank margins."""
    if name == "rbf":
        live = np.append(rows[:, :-2].any(axis=0), [True, True])
        if live.mean() <= 0.95:
            return partial(np.take, indices=np.flatnonzero(live), axis=1)
    return np.asarray


def mirrored(name: str, rows: np.ndarray) -> np.ndarray:
    """The other side of the product: |x - z|² = (-2x, |x|², 1) . (z, 1, |z|²)."""
    if name != "rbf":
        return rows
    other = -2 * rows
    other[:, -2], other[:, -1] = rows[:, -1], 1
    if rows.itemsize == 8:  # err low, so that equal rows are at distance 0 however small sigma is
        other[:, -2] *= 1 - 4 * np.sqrt(rows.shape[1]) * np.finfo(float).eps
    return other


def center_of(name: str, X: np.ndarray) -> np.ndarray:
    """A shift that saves precision, for the kernels whose machines it does not change."""
    if name in ("rbf", "linear") and len(X):
        return X[:: 1 + len(X) // 1000].mean(axis=0, dtype=float).astype(X.dtype)
    return np.zeros(X.shape[1], X.dtype)


def needs_float64(kernel: Kernel, coef: np.ndarray, norms: np.ndarray) -> bool:
    """Whether float32 rounding could move a decision by 0.001; `norms` are squared."""
    if kernel.name != "rbf" or not 1e-8 < kernel.parameter < 1e8:
        return True
    spread = np.abs(coef) * (1 + kernel.form[1] * norms.astype(float))
    return not np.sqrt(spread @ spread) * np.finfo(f32).eps < 1e-3


@compiled
def _exp2(x: np.float32) -> np.float32:
    """2**x for x <= 0, to float32 precision, in a form that LLVM vectorises (libm's is not)."""
    x = min(max(x, f32(-60)), f32(0))
    whole = np.rint(x)
    r = x - whole
    power = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(f32)
    return power * (P0 + r * (P1 + r * (P2 + r * (P3 + r * (P4 + r * P5)))))


@compiled
def _exp2_double(x: float) -> float:
    """The same to float64 precision."""
    x = min(max(x, -600.0), 0.0)
    whole, series = np.rint(x), 0.0
    for coefficient in TAYLOR:
        series = series * (x - whole) + coefficient
    return series * np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64)


@compiled
def transform(values: np.ndarray, code: int, a: float, b: float) -> None:
    """From base values to kernel values, in place. Only the Gaussian kernel comes in float32."""
    if values.itemsize == 4:
        rate = f32(-a * LOG2_E)
        for t in range(len(values)):
            values[t] = _exp2(rate * f32(values[t]))
    elif code == RBF:
        for t in range(len(values)):
            values[t] = _exp2_double(-a * LOG2_E * values[t])
    elif code == SIGMOID:
        for t in range(len(values)):
            x = a * values[t] - b
            decay = _exp2_double(-2 * LOG2_E * abs(x))
            values[t] = np.copysign((1 - decay) / (1 + decay), x)  # tanh(x)
    elif code == POLY:
        one, two, four, eight = int(a) & 1, int(a) & 2, int(a) & 4, int(a) & 8
        for t in range(len(values)):
            x = values[t] + 1.0
            x2 = x * x
            x4 = x2 * x2
            low = (x if one else 1.0) * (x2 if two else 1.0)
            values[t] = low * (x4 if four else 1.0) * (x4 * x4 if eight else 1.0)


@compiled
def _kernel_row(base: np.ndarray, code: int, a: float, b: float, out: np.ndarray) -> None:
    if base.itemsize == 4:
        rate = f32(-a * LOG2_E)
        for t in range(len(out)):
            out[t] = _exp2(rate * f32(base[t]))
        return
    for t in range(len(out)):
        out[t] = base[t]
    transform(out, code, a, b)


@compiled
def add_rows(
    base: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    form: tuple[int, float, float],
    out: np.ndarray,
) -> None:
    """out += weights @ K[rows], over as many columns as `out` has. K is never stored."""
    code, a, b = form
    values = np.zeros(len(out), base.dtype)
    if base.itemsize == 8:
        for k in range(len(rows)):
            _kernel_row(base[rows[k]], code, a, b, values)
            for t in range(len(out)):
                out[t] += weights[k] * values[t]
        return
    # Four rows at a time keep the memory busy. Sums stay in float32 for a few such steps only.
    rate, last = f32(-a * LOG2_E), len(rows) - 1
    for k in range(0, len(rows), 4):
        r0, w0 = base[rows[k]], f32(weights[k])
        r1, w1 = base[rows[min(k + 1, last)]], f32(weights[k + 1] if k + 1 <= last else 0)
        r2, w2 = base[rows[min(k + 2, last)]], f32(weights[k + 2] if k + 2 <= last else 0)
        r3, w3 = base[rows[min(k + 3, last)]], f32(weights[k + 3] if k + 3 <= last else 0)
        for t in range(len(out)):
            values[t] += (w0 * _exp2(rate * f32(r0[t])) + w1 * _exp2(rate * f32(r1[t]))) + (
                w2 * _exp2(rate * f32(r2[t])) + w3 * _exp2(rate * f32(r3[t]))
            )
        if k % 32 == 28 or k + 4 > last:
            for t in range(len(out)):
                out[t] += values[t]
                values[t] = 0


@compiled
def add_to_machines(
    base: np.ndarray,
    starts: np.ndarray,
    machines: np.ndarray,
    weights: np.ndarray,
    forms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each base row to the outputs of the machines that have it as a support vector."""
    values = np.empty(base.shape[1], base.dtype)
    for row in range(len(base)):
        ready = -1.0
        for entry in range(starts[row], starts[row + 1]):
            form, target, weight = forms[machines[entry]], out[machines[entry]], weights[entry]
            if form[1] != ready:  # machines that share a parameter share the kernel row
                ready = form[1]
                _kernel_row(base[row], int(form[0]), form[1], form[2], values)
            for t in range(len(values)):
                target[t] += weight * values[t]


@compiled
def fill_block(
    base: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    form: tuple[int, float, float],
    out: np.ndarray,
) -> None:
    """out = K[rows][:, columns], four rows at a time; unsigned columns spare a test of sign."""
    for k in range(0, len(rows), 4):
        s0, s1, s2, s3 = base[rows[k]], base[rows[k + 1]], base[rows[k + 2]], base[rows[k + 3]]
        t0, t1, t2, t3 = out[k], out[k + 1], out[k + 2], out[k + 3]
        for t in range(len(columns)):
            c = columns[t]
            t0[t], t1[t], t2[t], t3[t] = s0[c], s1[c], s2[c], s3[c]
        for row in range(k, k + 4):
            transform(out[row], form[0], form[1], form[2])
