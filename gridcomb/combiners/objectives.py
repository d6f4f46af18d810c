"""What the weights of a blend minimise for each metric.

Decisions give a search too little to go by, so error is served by the squared error, with
classes weighed as the metric weighs them. Log-loss and AUC each have a loss of their own.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gridcomb.combiners.arrays import (
    CLASS,
    Labels,
    Profiles,
    class_counts,
    flat,
    parts,
    truths,
)
from gridcomb.metrics.table import Metric

# From how often each member is in a team, the loss of that team with each member added once more.
Objective = Callable[[np.ndarray], np.ndarray]
Weights = np.ndarray | None  # of the rows; None if all count alike
FLOOR = 1e-6  # a member's zero is strong evidence, not proof
PAIRS = 20_000  # of samples, which stand for all those that AUC counts


def row_weights(profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights) -> Weights:
    """How much each row matters to the metric, 1 on average. None if all matter alike."""
    counts = np.bincount(y, sample_weight, profiles.shape[CLASS])
    if sample_weight is None and metric.mistake_costs(counts) is None:
        return None
    weights = metric.class_weights(counts)[y] * (1 if sample_weight is None else sample_weight)
    return weights / weights.mean()


def residuals(profiles: Profiles, y: Labels, weights: Weights) -> np.ndarray:
    """Supports minus their targets, as (member, class, sample), times the weights' roots."""
    misses = profiles.transpose(1, 2, 0).copy()
    misses[:, y, np.arange(len(y))] -= 1
    return misses if weights is None else misses * np.sqrt(weights)


def error_products(profiles: Profiles, y: Labels, weights: Weights) -> np.ndarray:
    """The matrix C for which w'Cw is the squared error of weights w that sum to 1."""
    products = np.zeros((profiles.shape[1],) * 2)
    for rows, part in parts(profiles):
        misses = flat(residuals(part, y[rows], None if weights is None else weights[rows]))
        products += misses @ misses.T
    return products / len(y)


def objective(profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights) -> Objective:
    weights = row_weights(profiles, y, metric, sample_weight)
    return _OBJECTIVES[metric.surrogate](profiles, y, weights)


def squared_error(profiles: Profiles, y: Labels, weights: Weights) -> Objective:
    return partial(_squared_error, error_products(profiles, y, weights))


def _squared_error(products: np.ndarray, picks: np.ndarray) -> np.ndarray:
    team = np.flatnonzero(picks)
    shared = picks[team] @ products[team]
    return (picks @ shared + 2 * shared + products.diagonal()) / (picks.sum() + 1) ** 2


def log_loss(profiles: Profiles, y: Labels, weights: Weights) -> Objective:
    """Of the blend's shares, since a member's supports need not sum to 1."""
    right = np.ascontiguousarray(truths(profiles, y).T) + FLOOR
    mass = np.ascontiguousarray(profiles.sum(CLASS, np.float64).T) + FLOOR * profiles.shape[CLASS]
    shares = (np.ones(len(y)) if weights is None else weights) / len(y)
    return lambda picks: np.log((picks @ mass + mass) / (picks @ right + right)) @ shares


def misranking(profiles: Profiles, y: Labels, weights: Weights) -> Objective:
    """The Brier score of telling which of two samples is of a class, given that one is.

    It depends on the ratio of their odds alone. So, as in AUC, a bias for a class costs nothing.
    """
    counts, rng = class_counts(profiles, y), np.random.default_rng(0)
    if np.count_nonzero(counts) < 2:
        return squared_error(profiles, y, weights)
    order, starts = np.argsort(y, kind="stable"), np.cumsum(counts) - counts
    k = np.resize(np.flatnonzero(counts), min(PAIRS, 20 * len(y)))
    own = order[starts[k] + rng.integers(counts[k])]
    other = order[(starts[k] + counts[k] + rng.integers(len(y) - counts[k])) % len(y)]
    mass = profiles.sum(CLASS, np.float64)
    high, low = profiles[own, :, k], profiles[other, :, k]
    terms = np.stack([high, mass[own] - high, low, mass[other] - low]).swapaxes(1, 2)
    terms = np.ascontiguousarray(terms.clip(0) + FLOOR)
    shares = np.ones(len(k)) if weights is None else weights[own] * weights[other] + FLOOR
    shares /= np.bincount(k, shares)[k] * np.count_nonzero(counts)

    def loss(picks: np.ndarray) -> np.ndarray:
        high, not_high, low, not_low = (picks @ terms)[:, None] + terms
        return np.square(1 / (1 + high * not_low / (low * not_high))) @ shares

    return loss


_OBJECTIVES = {"squared-error": squared_error, "log-loss": log_loss, "misranking": misranking}
