"""Small synthetic problems, and textbook formulas to check the classifiers against."""

import numpy as np
from scipy.spatial.distance import cdist

from gridcomb.classifiers.training import Training


def blobs(n, classes=3, width=4, spread=1.0, seed=0):
    """Overlapping Gaussian classes. The centres are the same for every seed."""
    centres = 1.5 * np.random.default_rng(99).normal(size=(classes, width))
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    return centres[y] + spread * rng.normal(size=(n, width)), y


def checkerboard(n, seed=0):
    """Two classes that only a narrow kernel can separate."""
    X = np.random.default_rng(seed).uniform(0, 4, (n, 2))
    return X, np.floor(X).sum(axis=1).astype(int) % 2


def task(n=150, classes=3, **shape):
    return Training(*blobs(n, classes, **shape), *blobs(n, classes, seed=1, **shape), classes)


def kernel_matrix(kernel, A, B):
    A, B = np.asarray(A, float), np.asarray(B, float)
    if kernel.name == "rbf":
        return np.exp(-cdist(A, B, "sqeuclidean") / (2 * kernel.parameter**2))
    if kernel.name == "poly":
        return (A @ B.T + 1) ** kernel.parameter
    if kernel.name == "sigmoid":
        return np.tanh(kernel.parameter * A @ B.T - kernel.delta)
    return A @ B.T
