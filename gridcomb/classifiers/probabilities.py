"""From scores to class probabilities, and the loss by which classifiers tune themselves."""

import numpy as np

from gridcomb.classifiers.activations import to_probabilities
from gridcomb.classifiers.training import Training, take
from gridcomb.importing import import_lock

FLOOR = 1e-3  # added to each probability in the loss, so that no single row decides
ABSENT = -30.0  # the logit of a class without training rows
MOST_SCORES = 200_000  # one slope needs no more


def softmax(logits: np.ndarray) -> np.ndarray:
    return to_probabilities(np.array(logits, float, order="C"), np.zeros(logits.shape[1]))


def log_priors(training: Training) -> np.ndarray:
    """Of the classes. One without training rows gets `ABSENT`."""
    shares = np.bincount(training.y, training.row_weights(), training.n_classes) / len(training.y)
    return np.log(shares + np.exp(ABSENT))


def log_loss(profiles: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """The weighted mean over rows, or 0 if there are none."""
    losses = np.log(1 + FLOOR) - np.log(profiles[np.arange(len(y)), y] + FLOOR)
    weights = np.ones(len(y)) if weights is None else weights
    return float((losses * weights).sum() / (weights.sum() or 1))


def brier(profiles: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """The weighted sum of squared errors. It overwrites `profiles`."""
    profiles[np.arange(len(y)), y] -= 1
    squares = np.square(profiles, out=profiles)
    return float((squares if weights is None else weights @ squares).sum(dtype=float))


def validation_loss(profiles: np.ndarray, training: Training) -> float:
    """That of the profiles of the first validation rows."""
    rows = slice(len(profiles))
    return log_loss(profiles, training.y_val[rows], take(training.weights_val, rows))


def best_slope(
    scores: np.ndarray,
    training: Training,
    least: float,
    most: float,
    bias: np.ndarray | None = None,
) -> float:
    """The factor on the validation rows' scores whose softmax has the least loss."""
    with import_lock:
        from scipy.optimize import minimize_scalar

    first = scores[: max(500, MOST_SCORES // scores.shape[1])]
    offset = 0 if bias is None else bias[: len(first)]

    def loss(log_slope: float) -> float:
        # The second term keeps the slope moderate where few rows, or none, speak for it.
        prior = (log_slope - np.log(least * most) / 2) ** 2 / (len(first) + 1)
        return validation_loss(softmax(np.exp(log_slope) * first + offset), training) + prior / 2

    found = minimize_scalar(loss, bounds=np.log([least, most]), options={"xatol": 0.02})
    return float(np.exp(found.x))
