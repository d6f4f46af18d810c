"""Rules that see only the order in which each member puts the classes."""

from functools import partial

import numpy as np

from gridcomb.classifiers.calibration import sigmoid
from gridcomb.combiners.arrays import (
    CLASS,
    MAX_WIDTH,
    MEMBER,
    Labels,
    Profiles,
    Supports,
    accuracies,
    at_most,
    normalised,
    one_hot,
)
from gridcomb.combiners.averages import maximum, mean
from gridcomb.combiners.ordering import beaten
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.weights import weighted_sum

RIDGE = 1e-2  # keeps the weights finite where the ranks separate the classes


def borda(profiles: Profiles) -> Supports:
    return mean(beaten(profiles))


def highest_rank(profiles: Profiles) -> Supports:
    """Ranks differ by halves at least, so a quarter rank of Borda count only breaks ties."""
    shares, quarter = beaten(profiles), 0.25 / (profiles.shape[CLASS] - 1)
    return (maximum(shares) + quarter * mean(shares)) / (1 + quarter)


def accuracy_weights(profiles: Profiles, y: Labels) -> np.ndarray:
    return normalised(accuracies(profiles, y))


def weighted_borda(profiles: Profiles, weights: np.ndarray) -> Supports:
    return weighted_sum(beaten(profiles), weights)


def fit_rank_logistic(profiles: Profiles, y: Labels) -> np.ndarray:
    """The members' weights, then the intercept, by Newton's method on all (sample, class) pairs."""
    n_samples, n_members, n_classes = profiles.shape
    at_most(MAX_WIDTH, n_members, "members")
    inputs = np.ones((n_members + 1, n_samples * n_classes))
    inputs[:-1] = beaten(profiles).swapaxes(0, MEMBER).reshape(n_members, -1)
    observed = inputs @ one_hot(y, n_classes).ravel()

    def slope(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = RIDGE * weights - observed, RIDGE * np.eye(len(weights))
        for start in range(0, inputs.shape[1], 8192):
            block = inputs[:, start : start + 8192]
            p = sigmoid(weights @ block)
            gradient += block @ p
            hessian += (block * (p - p * p)) @ block.T
        return gradient, hessian

    weights, rate = np.zeros(n_members + 1), 1.0
    gradient, hessian = slope(weights)
    for _ in range(100):
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-6:
            return weights - step
        trial = slope(weights - rate * step)
        if trial[0] @ trial[0] < gradient @ gradient:
            weights, rate, (gradient, hessian) = weights - rate * step, 1.0, trial
        else:
            rate /= 2
    return weights


def rank_logistic(profiles: Profiles, weights: np.ndarray) -> Supports:
    return sigmoid(weighted_borda(profiles, weights[:-1]) + weights[-1])


_row = partial(Rule, family="ranks")
RULES = [
    _row("highest-rank", highest_rank, summary="Best rank that any member gives"),
    _row("borda", borda, summary="Borda count"),
    _row("weighted-borda", weighted_borda, accuracy_weights, summary="Borda count by accuracy"),
    _row("rank-logistic", rank_logistic, fit_rank_logistic, summary="Logistic regression on ranks"),
]
