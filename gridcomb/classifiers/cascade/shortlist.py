"""The cascade's last stage: a Gaussian SVM that runs only the machines of shortlisted classes."""

import numpy as np

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.model import SVMModel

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
        outputs = np.zeros((len(X), len(self.machines)))
        for index, machine in enumerate(self.machines):
            rows = np.flatnonzero(shortlist[:, index])
            outputs[rows, index] = machine(X[rows])
        return among(self.svm.profiles_of(outputs), shortlist)


class _Machine:
    def __init__(self, machine: Expansion) -> None:
        vectors, self.rate = machine.vectors, float(machine.forms[0, 1])
        self.center, self.bias, self.weights = machine.center, machine.bias[0], machine.weights
        self.vectors = np.ascontiguousarray(2 * self.rate * vectors.T)
        self.norms = self.rate * np.square(vectors).sum(axis=1)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = np.zeros((-(-len(X) // SAMPLES) * SAMPLES, X.shape[1]), self.vectors.dtype)
        rows[: len(X)] = X - self.center
        outputs = np.empty(len(rows))
        for start in range(0, len(rows), SAMPLES * TILES):
            some = rows[start : start + SAMPLES * TILES]
            kernel = some @ self.vectors
            kernel -= self.norms
            kernel -= self.rate * np.square(some).sum(axis=1, keepdims=True)
            outputs[start : start + len(some)] = np.exp(kernel, out=kernel) @ self.weights
        return outputs[: len(X)] + self.bias
