"""The cascade's last stage: a Gaussian SVM that runs only the machines of shortlisted classes."""

import numpy as np

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.jit import compiled

# A machine sees few samples here, so the SVM's own wide tiles would be mostly padding.
SAMPLES = 16
TILES = 16  # held at once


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
        outputs, centred = np.zeros((len(X), len(self.machines))), X - self.svm.expansion.center
        for index, machine in enumerate(self.machines):
            rows = np.flatnonzero(shortlist[:, index])
            outputs[rows, index] = machine(centred[rows])
        return among(self.svm.profiles_of(outputs), shortlist)


class _Machine:
    def __init__(self, machine: Expansion) -> None:
        vectors, self.rate = machine.vectors, float(machine.forms[0, 1])
        self.bias, self.weights = machine.bias[0], machine.weights
        self.vectors = np.ascontiguousarray(2 * self.rate * vectors.T)
        self.norms = self.rate * np.square(vectors).sum(axis=1)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = np.zeros((-(-len(X) // SAMPLES) * SAMPLES, X.shape[1]), self.vectors.dtype)
        rows[: len(X)] = X
        outputs = np.empty(len(X))
        for start in range(0, len(X), SAMPLES * TILES):
            some, count = rows[start : start + SAMPLES * TILES], len(X) - start
            kernel = (some @ self.vectors)[:count]
            kernel -= self.norms
            kernel -= self.rate * np.square(some[:count]).sum(axis=1, keepdims=True)
            _weigh(np.exp(kernel, out=kernel), self.weights, outputs[start:])
        return outputs + self.bias


@compiled
def _weigh(kernel: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """`kernel @ weights` in float64, without NumPy's widened copy of the kernel."""
    for i in range(len(kernel)):
        total = 0.0
        for j in range(len(weights)):
            total += kernel[i, j] * weights[j]
        sums[i] = total
