"""Weighted sums of the supports. The rules differ in where the weights come from."""

from functools import partial

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import (
    CLASS,
    EPS,
    MAX_WIDTH,
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    Supports,
    accuracies,
    among,
    at_most,
    choices,
    class_counts,
    class_means,
    flat,
    hits,
    into_unit,
    normalised,
    one_hot,
)
from gridcomb.combiners.rule import Rule
from gridcomb.options import Options

RIDGE = 1e-8  # relative to the mean variance; members may be copies of each other
MAX_SEARCHED_MEMBERS = 128


class Rounds(Options):
    rounds: int = Field(default=50, ge=1, le=10_000)


def weighted_sum(profiles: Profiles, weights: np.ndarray) -> Supports:
    return np.einsum("nij,i->nj", profiles, weights)


def committee(profiles: Profiles, weights: np.ndarray) -> Supports:
    """Weights may be negative, so the sum may leave [0, 1]."""
    return into_unit(weighted_sum(profiles, weights))


def committee_per_class(profiles: Profiles, weights: np.ndarray) -> Supports:
    return into_unit(np.einsum("nij,ij->nj", profiles, weights))


def dynamic_weights(profiles: Profiles) -> Supports:
    """Each member weighs as much as it is sure of this sample."""
    certainty = np.take_along_axis(profiles, choices(profiles)[..., None], CLASS)[..., 0]
    return np.einsum("nij,ni->nj", profiles, normalised(certainty))


def inverse_errors(profiles: Profiles, y: Labels) -> np.ndarray:
    return normalised(1 / (1 - accuracies(profiles, y)))


def best_member(profiles: Profiles, y: Labels) -> np.ndarray:
    """All weight on the fewest errors; among equals, on the least squared error."""
    squared = np.square(_residuals(profiles, y)).sum((1, 2))
    best = np.lexsort((squared, -hits(profiles, y).sum(SAMPLE)))[:1]
    return one_hot(best, profiles.shape[MEMBER])[0]


def error_products(profiles: Profiles, y: Labels) -> np.ndarray:
    """The matrix C for which w'Cw is the squared error of weights w that sum to 1."""
    at_most(MAX_WIDTH, profiles.shape[MEMBER], "members")
    residuals = flat(_residuals(profiles, y))
    return residuals @ residuals.T / len(y)


def least_squares_weights(products: np.ndarray) -> np.ndarray:
    """The w that minimises w'Cw, given that it sums to 1."""
    weights = np.linalg.solve(_ridged(products), np.ones(len(products)))
    return weights / weights.sum()


def fit_committee(profiles: Profiles, y: Labels) -> np.ndarray:
    return least_squares_weights(error_products(profiles, y))


def fit_committee_per_class(profiles: Profiles, y: Labels) -> np.ndarray:
    at_most(MAX_WIDTH, profiles.shape[MEMBER], "members")
    by_class = _residuals(profiles, y).swapaxes(0, 1)
    return np.stack([least_squares_weights(r @ r.T) for r in by_class], axis=CLASS)


def fit_committee_optimized(profiles: Profiles, y: Labels) -> np.ndarray:
    """From the committee's weights, step to or from one member while that removes errors."""
    n_samples, n_members, _ = profiles.shape
    at_most(MAX_SEARCHED_MEMBERS, n_members, "members")
    products = error_products(profiles, y)
    by_member = np.ascontiguousarray(profiles.transpose(1, 2, 0))
    leads = by_member[:, y, np.arange(n_samples)][:, None] - by_member  # of the true class
    leads[:, y, np.arange(n_samples)] = 1
    least = leads.min((0, 1))
    order = np.argsort(least)
    leads, least = leads.take(order, axis=2), least[order]

    def score(weights: np.ndarray) -> tuple[int, float]:
        # Leads are at most 1, which bounds the harm of negative weights: other rows are safe.
        negative = -weights.clip(max=0).sum()
        unsafe = np.searchsorted(least, negative / (1 + negative) + 2 * EPS)
        lead = np.einsum("ijn,i->jn", leads[:, :, :unsafe], weights).min(0)
        return int(np.count_nonzero(lead <= EPS)), weights @ products @ weights

    weights, step = least_squares_weights(products), 0.5
    errors = score(weights)[0]
    for _ in range(50):
        moves = step * (np.eye(n_members) - weights)
        best = min(np.concatenate([weights + moves, weights - moves]), key=score)
        if (fewer := score(best)[0]) < errors:
            weights, errors = best, fewer
        elif (step := step / 2) < 1 / 64:
            break
    return weights


def greedy_selection(profiles: Profiles, y: Labels, rounds: int) -> np.ndarray:
    """Add the member that helps most, with replacement, and keep the best team on the way."""
    products = error_products(profiles, y)
    picks, shared = np.zeros(len(products)), np.zeros(len(products))
    best, least = picks, np.inf
    for size in range(1, rounds + 1):
        member = np.argmin(2 * shared + products.diagonal())
        picks[member] += 1
        shared += products[member]
        if (error := float(picks @ shared) / size**2) < least * (1 - EPS):
            best, least = picks / size, error
    return best


def fit_regression(profiles: Profiles, y: Labels) -> dict[str, np.ndarray]:
    x, counts = flat(profiles), class_counts(profiles, y)
    at_most(MAX_WIDTH, x.shape[1], "members × classes")
    centre = x.mean(SAMPLE)
    x = x - centre
    moments = class_means(x, y, len(counts)).T * counts
    weights = np.linalg.solve(_ridged(x.T @ x), moments)
    intercept = counts / len(y) - centre @ weights
    return {"weights": weights, "intercept": intercept, "present": counts > 0}


def regression(profiles: Profiles, state: dict[str, np.ndarray]) -> Supports:
    scores = flat(profiles) @ state["weights"] + state["intercept"]
    return among(state["present"], into_unit(scores))


def _residuals(profiles: Profiles, y: Labels) -> np.ndarray:
    """Supports minus their targets, as (member, class, sample)."""
    residuals = profiles.transpose(1, 2, 0).copy()
    residuals[:, y, np.arange(len(y))] -= 1
    return residuals


def _ridged(matrix: np.ndarray) -> np.ndarray:
    return matrix + max(RIDGE * matrix.trace() / len(matrix), EPS**1.5) * np.eye(len(matrix))


_row = partial(Rule, family="weights")
_weighted = partial(_row, weights=np.asarray)
RULES = [
    _weighted("committee", committee, fit_committee, summary="Weights of least squared error"),
    _row(
        "committee-per-class",
        committee_per_class,
        fit_committee_per_class,
        summary="Weights of least squared error for each class",
    ),
    _weighted(
        "committee-optimized",
        committee,
        fit_committee_optimized,
        summary="Weights searched for the fewest errors",
    ),
    _weighted("performance-weights", weighted_sum, inverse_errors, summary="Weights of 1 / error"),
    _row("dynamic-weights", dynamic_weights, summary="Weights by certainty, sample by sample"),
    _weighted(
        "single-best", weighted_sum, best_member, summary="The best member alone", thesis=False
    ),
    _weighted(
        "greedy-selection",
        weighted_sum,
        greedy_selection,
        summary="Forward selection with replacement",
        options=Rounds(),
        thesis=False,
    ),
    _row("linear-regression", regression, fit_regression, summary="Least squares on all supports"),
]
