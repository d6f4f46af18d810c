"""Weights as repeated rows, for the methods that know no weights."""

import numpy as np

from gridcomb.splitting import LEAST_TESTED

MOST_REPEATS = 4  # on average; more would multiply the work


def as_repeats(weights: np.ndarray) -> np.ndarray | None:
    """Small whole-number weights, as how often to repeat each row."""
    whole = not (weights % 1).any() and weights.mean() <= MOST_REPEATS
    return weights.astype(int) if whole else None


def weighted_rows(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The rows, each repeated in proportion to its weight, as nearly as can be within its class."""
    rows = np.arange(len(y))
    if weights is None:
        return rows
    if (repeats := as_repeats(weights)) is None:
        by_class, repeats = np.argsort(y, kind="stable"), np.empty(len(y), int)
        repeats[by_class] = np.diff(np.rint(weights[by_class].cumsum() / weights.mean()), prepend=0)
    return rows.repeat(repeats)


def within_classes(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """Weights for a mean over the classes, from which no class may vanish by its weight.

    A class of one or two rows would add only noise to that mean, so it is left out.
    """
    counts = np.bincount(y)
    if weights is not None:
        weights = weights * counts[y] / np.bincount(y, weights)[y]
    judged = counts >= LEAST_TESTED
    if judged[y].all() or judged.sum() < 2:
        return weights
    return judged[y] * (1.0 if weights is None else weights)
