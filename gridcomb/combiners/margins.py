"""Quick one-against-all SVMs with the squared hinge loss, on features that all machines share."""

import numpy as np

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.solver import Solution
from gridcomb.jit import compiled

TOLERANCE, PASSES = 0.05, 300


class Basis:
    """The span of the kernel at some landmarks, in which a machine is linear (Nyström's method).

    The linear kernel needs no landmarks.
    """

    def __init__(self, landmarks: np.ndarray, sigma: float | None) -> None:
        self.landmarks, self.sigma = landmarks.astype(np.float64), sigma
        if sigma is not None:
            gram = self._kernel(self.landmarks)
            self.whitener = np.linalg.inv(np.linalg.cholesky(gram + 1e-5 * np.eye(len(gram)))).T

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Float32 features, with a last one of 1 for the bias."""
        features = x if self.sigma is None else self._kernel(x) @ self.whitener.astype(x.dtype)
        return np.hstack([features, np.ones((len(x), 1))], dtype=np.float32)

    def machines(self, weights: np.ndarray) -> Expansion:
        """From weights (machine, feature)."""
        slopes, bias = weights[:, :-1].astype(np.float64), weights[:, -1]
        if self.sigma is None:  # a weight vector is the difference of itself and the origin
            kernel, vectors = Kernel("linear"), np.vstack([slopes, 0 * slopes[:1]])
            terms = [(np.array([j, len(bias)]), np.array([1.0, -1.0])) for j in range(len(bias))]
        else:
            kernel, vectors = Kernel("rbf", self.sigma), self.landmarks
            terms = [(np.arange(len(vectors)), coef) for coef in slopes @ self.whitener.T]
        pairs = zip(terms, bias.tolist(), strict=True)
        return Expansion.of(vectors, [Solution(kernel, 1.0, *term, b, True) for term, b in pairs])

    def _kernel(self, x: np.ndarray) -> np.ndarray:
        assert self.sigma is not None
        z = self.landmarks.astype(x.dtype)
        exponents = x @ z.T
        exponents -= np.einsum("nk,nk->n", x, x)[:, None] / 2
        exponents -= np.einsum("mk,mk->m", z, z) / 2
        exponents /= self.sigma**2
        return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def fit_margins(
    features: np.ndarray, y: np.ndarray, n_classes: int, costs: np.ndarray
) -> np.ndarray:
    """For each class, the w that minimises |w|² / 2 + Σ cost × max(0, 1 ∓ w·x)².

    Two classes share one machine, positive for the first.
    """
    weights = np.zeros((1 if n_classes == 2 else n_classes, features.shape[1]), np.float32)
    ridges = 0.5 / np.maximum(costs, 1e-12)
    curvatures = np.einsum("nk,nk->n", features, features) + ridges
    for j, w in enumerate(weights):
        _descend(features, np.where(y == j, 1.0, -1.0), ridges, curvatures, w)
    return weights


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
            if slope < 2 * TOLERANCE or alphas[n] > 0:
                rows[first], rows[place] = rows[place], n
                place += 1
        if worst < TOLERANCE and whole:
            return
        active = len(x) if worst < TOLERANCE else place
