"""Weighted sums of the supports. The rules differ in where the weights come from."""

from functools import partial

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.combiners.arrays import (
    CLASS,
    EPS,
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    Supports,
    among,
    choices,
    class_counts,
    class_means,
    flat,
    into_unit,
    normalised,
    one_hot,
    parts,
)
from gridcomb.combiners.deciding import least_risk
from gridcomb.combiners.effort import MEMBERS, WIDTH, Effort, RuleSize, work
from gridcomb.combiners.objectives import Weights, error_products, objective, residuals, row_weights
from gridcomb.combiners.rule import Rule
from gridcomb.jit import compiled
from gridcomb.metrics.table import Metric

RIDGE = 1e-8  # relative to the mean variance; members may be copies of each other
WIDE = 512  # inputs from which a regression on fewer rows than that is solved for the rows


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


def member_losses(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights
) -> np.ndarray:
    """Each member's mean loss, with the decisions that the metric would draw from it."""
    if metric.judges == "probabilities":
        return objective(profiles, y, metric, sample_weight)(np.zeros(profiles.shape[MEMBER]))
    costs = metric.mistake_costs(np.bincount(y, sample_weight, profiles.shape[CLASS]))
    if costs is None:
        return np.average(choices(profiles) != y[:, None], SAMPLE, sample_weight)
    said = np.vstack([least_risk(part, costs) for _, part in parts(profiles)])
    if costs.ndim == 1:
        losses = (said != y[:, None]) * costs[y, None]
    else:
        losses = (costs - costs.diagonal()[:, None])[y[:, None], said]
    return np.average(losses / np.abs(costs).max(), SAMPLE, sample_weight)


def inverse_losses(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    """A faultless member counts as half a sample wrong."""
    return normalised(1 / member_losses(profiles, y, metric, sample_weight).clip(0.5 / len(y)))


def least_squares_weights(products: np.ndarray) -> np.ndarray:
    """The w that minimises w'Cw, given that it sums to 1."""
    weights = np.linalg.solve(ridged(products), np.ones(len(products)))
    return weights / weights.sum()


def fit_committee(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    weights = row_weights(profiles, y, metric, sample_weight)
    return least_squares_weights(error_products(profiles, y, weights))


def fit_committee_per_class(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    weights = row_weights(profiles, y, metric, sample_weight)
    _, n_members, n_classes = profiles.shape
    products = np.zeros((n_classes, n_members, n_members))
    for rows, part in parts(profiles):
        misses = residuals(part, y[rows], None if weights is None else weights[rows])
        products += misses.swapaxes(0, 1) @ misses.transpose(1, 2, 0)
    return np.stack([least_squares_weights(one) for one in products], axis=CLASS)


def fit_committee_optimized(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    """From the committee's weights, step to or from one member while that removes errors."""
    counted = row_weights(profiles, y, metric, sample_weight)
    products, least = error_products(profiles, y, counted), np.empty(len(y))
    _least_leads(profiles, y, least)
    order = np.argsort(least)
    counted = np.ones(len(y)) if counted is None else counted

    def score(weights: np.ndarray) -> tuple[float, float]:
        # Leads are at most 1, which bounds the harm of negative weights: other rows are safe.
        negative = -weights.clip(max=0).sum()
        unsafe = order[: np.searchsorted(least, negative / (1 + negative) + 2 * EPS, sorter=order)]
        errors = _errors(profiles, y, counted, unsafe, weights)
        return round(errors, 6), weights @ products @ weights

    weights, step = least_squares_weights(products), 0.5
    errors = score(weights)[0]
    for _ in range(50):
        moves = step * (np.eye(len(weights)) - weights)
        best = min(np.concatenate([weights + moves, weights - moves]), key=score)
        if (fewer := score(best)[0]) < errors:
            weights, errors = best, fewer
        elif (step := step / 2) < 1 / 64:
            break
    return weights


@compiled
def _least_leads(profiles: Profiles, y: Labels, least: np.ndarray) -> None:
    """The least by which any member puts the true class ahead of another."""
    for n in range(len(y)):
        lead = 1.0
        for i in range(profiles.shape[1]):
            rival = 0.0
            for j in range(profiles.shape[2]):
                rival = max(rival, profiles[n, i, j] * (j != y[n]))
            lead = min(lead, profiles[n, i, y[n]] - rival)
        least[n] = lead


@compiled
def _errors(
    profiles: Profiles, y: Labels, counted: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> float:
    errors, sums = 0.0, np.empty(profiles.shape[2])
    for n in rows:
        for j in range(len(sums)):
            sums[j] = weights[0] * profiles[n, 0, j]
        for i in range(1, len(weights)):
            for j in range(len(sums)):
                sums[j] += weights[i] * profiles[n, i, j]
        level, reaching = sums[y[n]] - EPS, 0
        for j in range(len(sums)):
            reaching += sums[j] >= level
        errors += counted[n] * (reaching > 1)
    return errors


def fit_regression(profiles: Profiles, y: Labels) -> dict[str, np.ndarray]:
    counts, centre = class_counts(profiles, y), flat(profiles).mean(SAMPLE, np.float64)
    if len(centre) > max(WIDE, len(y)):  # the same solution, from the smaller matrix
        x, targets = flat(profiles) - centre, one_hot(y, len(counts)) - counts / len(y)
        weights = x.T @ np.linalg.solve(ridged(x @ x.T, len(centre)), targets)
    else:
        gram, moments = np.zeros((len(centre),) * 2), np.zeros((len(centre), len(counts)))
        for rows, part in parts(profiles):
            x = flat(part) - centre
            gram += x.T @ x
            moments += class_means(x, y[rows], len(counts)).T * class_counts(part, y[rows])
        weights = np.linalg.solve(ridged(gram), moments)
    intercept = counts / len(y) - centre @ weights
    return {"weights": weights, "intercept": intercept, "present": counts > 0}


def regression(profiles: Profiles, state: dict[str, np.ndarray]) -> Supports:
    scores = flat(profiles) @ state["weights"] + state["intercept"]
    return among(state["present"], into_unit(scores))


def ridged(matrix: np.ndarray, inputs: int | None = None) -> np.ndarray:
    ridge = max(RIDGE * matrix.trace() / (inputs or len(matrix)), EPS**1.5)
    return matrix + np.diag(np.full(len(matrix), ridge))


def check_weights(weights: np.ndarray, n_members: int, n_classes: int) -> None:
    require_floats(weights, (n_members,), "weights")


def _class_mean_weights(weights: np.ndarray) -> np.ndarray:
    return weights.mean(CLASS)


def _regression_effort(size: RuleSize) -> Effort:
    side = min(size.width, size.samples)
    products = side * size.width * size.samples + side**3 + 2 * size.comparisons
    return Effort(1e-8 * size.values + 6e-11 * products, 32 * side * size.width + 32 * size.entries)


_row = partial(Rule, family="weights")
_weighted = partial(_row, aims=True, weights=np.asarray, check=check_weights, limits=(MEMBERS,))
RULES = [
    _weighted("committee", committee, fit_committee, summary="Weights of least squared error"),
    _weighted(
        "committee-per-class",
        committee_per_class,
        fit_committee_per_class,
        summary="Weights of least squared error for each class",
        weights=_class_mean_weights,
        check=None,
    ),
    _weighted(
        "committee-optimized",
        committee,
        fit_committee_optimized,
        summary="Weights searched for the fewest errors",
        limits=(MEMBERS._replace(most=128),),
        effort=work(0.005, values=40),
    ),
    _weighted(
        "performance-weights",
        weighted_sum,
        inverse_losses,
        summary="Weights of 1 / loss",
        limits=(),
    ),
    _row("dynamic-weights", dynamic_weights, summary="Weights by certainty, sample by sample"),
    _row(
        "linear-regression",
        regression,
        fit_regression,
        summary="Least squares on all supports",
        limits=(WIDTH,),
        effort=_regression_effort,
    ),
]
