"""Rules that see only the order in which each member puts the classes."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gridcomb.classifiers.calibration import sigmoid
from gridcomb.combiners.arrays import (
    CLASS,
    MEMBER,
    Labels,
    Profiles,
    Supports,
    accuracies,
    normalised,
    parts,
    truths,
)
from gridcomb.combiners.averages import maximum, mean
from gridcomb.combiners.effort import MEMBERS, work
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
    tables = [_Pairs.of(part, y[rows]) for rows, part in parts(profiles)]
    weights = _newton(tables[:1], np.zeros(profiles.shape[MEMBER] + 1))
    return weights if len(tables) == 1 else _newton(tables, weights)


class _Pairs(NamedTuple):
    """Pairs of sample and class. With few members and classes, most are alike and merged."""

    halves: np.ndarray  # (member, pair): twice the number of classes beaten
    counts: np.ndarray
    unit: float  # turns `halves` into shares
    observed: np.ndarray  # the sum of the true classes' inputs

    @classmethod
    def of(cls, profiles: Profiles, y: Labels) -> Self:
        _, n_members, n_classes = profiles.shape
        shares, top = beaten(profiles), 2 * (n_classes - 1)
        observed = np.append(truths(shares, y).sum(0), len(y))
        shares *= top
        halves = np.rint(shares, out=shares).astype(np.min_scalar_type(top))
        halves = halves.swapaxes(0, MEMBER).reshape(n_members, -1)
        counts: np.ndarray = np.ones(halves.shape[1], np.uint8)
        if (top + 1) ** n_members <= 4 * len(counts):
            shape = (top + 1,) * n_members
            counts = np.bincount(np.ravel_multi_index(tuple(halves), shape))
            cells = np.flatnonzero(counts != 0)
            halves, counts = np.array(np.unravel_index(cells, shape)), counts[cells]
        return cls(halves, counts, 1 / top, observed)


def _newton(tables: list[_Pairs], weights: np.ndarray) -> np.ndarray:
    def slope(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = RIDGE * weights, RIDGE * np.eye(len(weights))
        for halves, counts, unit, observed in tables:
            gradient -= observed
            for start in range(0, len(counts), 8192):
                times = counts[start : start + 8192]
                block = np.vstack([unit * halves[:, start : start + 8192], np.ones(len(times))])
                p = sigmoid(weights @ block)
                gradient += block @ (times * p)
                hessian += (block * (times * (p - p * p))) @ block.T
        return gradient, hessian

    rate, (gradient, hessian) = 1.0, slope(weights)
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


_row = partial(Rule, family="ranks", effort=work(values=20))
RULES = [
    _row("highest-rank", highest_rank, summary="Best rank that any member gives"),
    _row("borda", borda, summary="Borda count"),
    _row(
        "weighted-borda",
        weighted_borda,
        accuracy_weights,
        summary="Borda count by accuracy",
        weights=np.asarray,
    ),
    _row(
        "rank-logistic",
        rank_logistic,
        fit_rank_logistic,
        summary="Logistic regression on ranks",
        limits=(MEMBERS,),
        effort=work(0.002, values=80, memory={"values": 3}),
    ),
]
