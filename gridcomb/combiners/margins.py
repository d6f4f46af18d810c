"""Quick one-against-all SVMs with the squared hinge loss, on features that all machines share.

Rows are float32, and each has a weight.
"""

import numpy as np

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.solver import Solution
from gridcomb.jit import compiled

TOLERANCE, PASSES = 0.1, 300
LANDMARKS = 96


def linear_machines(
    x: np.ndarray, y: np.ndarray, n_classes: int, weights: np.ndarray, C: float | None
) -> Expansion:
    """By default, C is 1 over the rows' spread."""
    centre, spread = _moments(x, weights)
    costs = weights * (1 if C is None else C * spread)
    slopes, bias = _fit((x - centre) / spread**0.5, y, n_classes, costs)
    slopes /= spread**0.5
    # As an expansion, a weight vector is the difference of itself and the origin.
    terms = [(np.array([j, len(bias)]), np.array([1.0, -1.0])) for j in range(len(bias))]
    vectors = np.vstack([slopes, np.zeros_like(centre)])
    return _expansion(Kernel("linear"), vectors, terms, bias - slopes @ centre)


def gaussian_machines(
    x: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    weights: np.ndarray,
    C: float | None,
    sigma: float | None,
) -> Expansion:
    """Linear machines in the span of the kernel at some of the rows: Nyström's method."""
    centre, spread = _moments(x, weights)
    sigma = sigma or spread**0.5
    rows = np.random.default_rng(0).permutation(len(x))[: max(LANDMARKS, 2 * x.shape[1])]
    scaled = (x - centre) / sigma
    gram = _gaussian(*[scaled[rows].astype(np.float64)] * 2) + 1e-5 * np.eye(len(rows))
    whitener = np.linalg.inv(np.linalg.cholesky(gram)).T
    features = _gaussian(scaled, scaled[rows]) @ whitener.astype(np.float32)
    slopes, bias = _fit(features, y, n_classes, weights * (C or 2.0))
    terms = [(np.arange(len(rows)), coef) for coef in slopes @ whitener.T]
    return _expansion(Kernel("rbf", sigma), x[rows].astype(np.float64), terms, bias)


def _moments(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean row, and the mean squared distance from it."""
    shares = (weights / weights.sum()).astype(np.float32)
    centre = shares @ x
    return centre, max(float((shares @ np.square(x - centre)).sum()), 1e-8)


def _gaussian(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    exponents = x @ z.T
    exponents -= np.einsum("nk,nk->n", x, x)[:, None] / 2
    exponents -= np.einsum("mk,mk->m", z, z) / 2
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def _expansion(
    kernel: Kernel,
    vectors: np.ndarray,
    terms: list[tuple[np.ndarray, np.ndarray]],
    bias: np.ndarray,
) -> Expansion:
    pairs = zip(terms, bias.tolist(), strict=True)
    return Expansion.of(vectors, [Solution(kernel, 1.0, *term, b, True) for term, b in pairs])


def _fit(
    x: np.ndarray, y: np.ndarray, n_classes: int, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each class, the w and b that minimise (|w|² + b²) / 2 + Σ cost × max(0, 1 ∓ (w·x + b))².

    Two classes share one machine, positive for the first.
    """
    features = np.hstack([x, np.ones((len(x), 1), np.float32)])
    weights = np.zeros((1 if n_classes == 2 else n_classes, features.shape[1]), np.float32)
    ridges = 0.5 / np.maximum(costs, 1e-12)
    curvatures = np.einsum("nk,nk->n", features, features) + ridges
    for j, w in enumerate(weights):
        _descend(features, np.where(y == j, 1.0, -1.0), ridges, curvatures, w)
    return weights[:, :-1].astype(np.float64), weights[:, -1].astype(np.float64)


@compiled
def _descend(
    x: np.ndarray, sides: np.ndarray, ridges: np.ndarray, curvatures: np.ndarray, w: np.ndarray
) -> None:
    """Dual coordinate descent (Hsieh et al.). Rows beyond the margin rest until the last check."""
    alphas, rows, active, state = np.zeros(len(x)), np.arange(len(x)), len(x), 1
    for _ in range(PASSES):
        whole, worst, place = active == len(x), 0.0, 0
        for first in range(active):
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
            other = first + ((state * (active - first)) >> 32)
            n = rows[other]
            rows[other], rows[first] = rows[first], n
            output = np.float32(0)
            for k in range(len(w)):
                output += w[k] * x[n, k]
            slope = sides[n] * output - 1 + ridges[n] * alphas[n]
            if alphas[n] > 0 or slope < 0:
                worst = max(worst, abs(slope))
                step = max(-slope / curvatures[n], -alphas[n])
                alphas[n] += step
                change = np.float32(step * sides[n])
                for k in range(len(w)):
                    w[k] += change * x[n, k]
            if slope < TOLERANCE or alphas[n] > 0:
                rows[first], rows[place] = rows[place], n
                place += 1
        if worst < TOLERANCE and whole:
            return
        active = len(x) if worst < TOLERANCE else place
