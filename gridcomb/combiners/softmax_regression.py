"""Multinomial logistic regression with a ridge penalty on all but the intercepts."""

import numpy as np

from gridcomb.importing import import_lock


def fit_softmax(
    x: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    C: float,
    start: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Weights (class, feature + 1), intercepts last, that minimise C × log loss + |W|² / 2."""
    with import_lock:
        from scipy.optimize import minimize

    inputs = np.vstack([x.T, np.ones(len(x))])
    ridge = np.append(np.full(x.shape[1], 1 / C), 0)
    # Members agree, so their columns are nearly collinear: search where they are uncorrelated.
    curvature = inputs @ inputs.T / (10 * n_classes) + np.diag(ridge)
    basis = np.linalg.inv(np.linalg.cholesky(curvature))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = point.reshape(n_classes, -1) @ basis
        value, misses = loss_and_gradient(weights @ inputs, y, sample_weight)
        gradient = (misses @ inputs.T + ridge * weights) @ basis.T
        return (ridge * weights**2).sum() / 2 + value, gradient.ravel()

    first = np.zeros((n_classes, len(inputs))) if start is None else start @ np.linalg.inv(basis)
    settings = {"maxiter": 300, "ftol": 1e-7}
    found = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options=settings)
    return found.x.reshape(n_classes, -1) @ basis


def loss_and_gradient(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """The summed log-loss, and its gradient by the logits (class, sample). It overwrites them."""
    (logs, misses), truths = _softmax(logits), (y, np.arange(len(y)))
    misses[truths] -= 1
    if weights is None:
        return -logs[truths].sum(), misses
    misses *= weights
    return -(logs[truths] * weights).sum(), misses


def log_probabilities(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(sample, class)."""
    return _softmax(weights[:, :-1] @ x.T + weights[:, -1:])[0].T


def _softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log probabilities and probabilities. Classes run down the rows, which vectorises the sums."""
    logits -= logits.max(0)
    odds = np.exp(logits)
    total = odds.sum(0)
    logits -= np.log(total)
    odds /= total
    return logits, odds
