"""Small synthetic problems, and textbook formulas to check the classifiers against."""

import numpy as np
from scipy.spatial.distance import cdist

from gridcomb.classifiers.training import Training, take
from gridcomb.splitting import deal_folds, holdout, stratified_order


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


def held_out(X, y, n_classes, seed, fraction=0.2, weights=None):
    """A task with a stratified share of the rows set aside for validation."""
    whole = Training(X, y, X, y, n_classes, seed, weights=weights)
    return whole.divided(*holdout(y, fraction, seed))


def crossed(X, y, n_classes, seed, k, weights=None):
    """A task with `k` stratified folds."""
    order = stratified_order(y, seed)
    X, y, weights = X[order], y[order], take(weights, order)
    return Training(X, y, X, y, n_classes, seed, deal_folds(y, k, seed), None, weights, weights)
