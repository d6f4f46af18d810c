"""The cascade's last stage: a Gaussian SVM that runs only the machines of shortlisted classes."""

import numpy as np

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import RBF, factors, mirrored, transform
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.jit import compiled

HELD = 256  # samples at once


def ranks(profiles: np.ndarray) -> np.ndarray:
    """Each class's place in its row, from 0 for the largest support."""
    return np.argsort(np.argsort(-profiles, axis=1, kind="stable"), axis=1)


def among(profiles: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
    """Profiles given that the class is on the shortlist, a (sample, class) mask."""
    kept = np.maximum(profiles, np.finfo(float).tiny) * shortlist
    return kept / kept.sum(axis=1, keepdims=True)


class Shortlisted:
    def __init__(self, svm: SVMModel) -> None:
        self.svm = svm
        self.machines = [_Machine(svm.machine(index)) for index in range(len(svm.calibration))]

    def profiles(self, X: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
        # One against all, the ratio of two classes' supports needs their two machines alone.
        outputs, whole = np.zeros((len(X), len(self.machines))), self.svm.expansion
        samples = factors("rbf", X, whole.center, whole.vectors.dtype)
        for index, machine in enumerate(self.machines):
            rows = np.flatnonzero(shortlist[:, index])
            outputs[rows, index] = machine(samples[rows])
        return among(self.svm.profiles_of(outputs), shortlist)


class _Machine:
    """It sees few samples, so the wide tiles of an `Expansion` would be mostly padding."""

    def __init__(self, machine: Expansion) -> None:
        self.bias, self.weights, self.rate = machine.bias[0], machine.weights, machine.forms[0, 1]
        vectors = factors("rbf", machine.vectors, 0 * machine.center, machine.vectors.dtype)
        self.vectors = np.ascontiguousarray(mirrored("rbf", vectors).T)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        outputs = np.empty(len(samples))
        for start in range(0, len(samples), HELD):
            kernel = samples[start : start + HELD] @ self.vectors
            transform(kernel.ravel(), RBF, self.rate, 0.0)
            _weigh(kernel, self.weights, outputs[start:])
        return outputs + self.bias


@compiled
def _weigh(kernel: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """`kernel @ weights` in float64, without NumPy's widened copy of the kernel."""
    for i in range(len(kernel)):
        total = 0.0
        for j in range(len(weights)):
            total += kernel[i, j] * weights[j]
        sums[i] = total
