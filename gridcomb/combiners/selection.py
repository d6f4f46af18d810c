"""Weighted means whose weights are never negative, and are often zero: members are selected."""

from functools import partial

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import EPS, MEMBER, Labels, Profiles, normalised, one_hot, truths
from gridcomb.combiners.effort import MEMBERS, work
from gridcomb.combiners.objectives import Objective, Weights, error_products, objective, row_weights
from gridcomb.combiners.rule import Rule, with_seed
from gridcomb.combiners.weights import check_weights, member_losses, ridged, weighted_sum
from gridcomb.importing import import_lock
from gridcomb.metrics.table import Metric
from gridcomb.options import Options
from gridcomb.splitting import deal_folds


class Rounds(Options):
    rounds: int = Field(default=50, ge=1, le=10_000)


class Shrinking(Rounds):
    shrinkage: float = Field(default=8.0, ge=0, le=1e6)  # in samples


class Caution(Rounds):
    shrinkage: float = Field(default=100.0, ge=0, le=1e6)  # in samples
    evidence: float = Field(default=5.0, gt=0, le=1e6)  # in samples; so much halves the shrinkage


class Pruning(Rounds):
    keep: float = Field(default=0.5, gt=0, le=1)


class Bagging(Rounds):
    bags: int = Field(default=10, ge=1, le=1000)


def best_member(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    """All weight on the least loss; among equals, on the least squared error."""
    losses = member_losses(profiles, y, metric, sample_weight)
    best = np.flatnonzero(losses <= losses.min() + EPS)
    if len(best) > 1:
        squared = [error_products(profiles[:, i : i + 1], y, sample_weight).item() for i in best]
        best = best[[np.argmin(squared)]]
    return one_hot(best, len(losses))[0]


def greedy_selection(
    profiles: Profiles, y: Labels, rounds: int, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    loss = objective(profiles, y, metric, sample_weight)
    return _select(loss, np.ones(profiles.shape[MEMBER], bool), rounds)


def shrunk_selection(
    profiles: Profiles,
    y: Labels,
    rounds: int,
    shrinkage: float,
    metric: Metric,
    sample_weight: Weights = None,
) -> np.ndarray:
    """Few samples cannot tell good members apart, so uneven weights have a price."""
    loss, count = objective(profiles, y, metric, sample_weight), profiles.shape[MEMBER]
    return _shrunk(loss, count, rounds, shrinkage / len(y))


def cautious_selection(
    profiles: Profiles,
    y: Labels,
    rounds: int,
    shrinkage: float,
    evidence: float,
    metric: Metric,
    sample_weight: Weights = None,
) -> np.ndarray:
    """The more clearly selection beats the plain mean, the less its weights are shrunk.

    No one shrinkage suits both members that are about as good, where the mean is hard to beat,
    and a member that has found what the others missed. The lead is counted in samples' worth of
    loss, as in a likelihood ratio; luck alone gives a few, however many samples there are.
    """
    loss, count = objective(profiles, y, metric, sample_weight), profiles.shape[MEMBER]
    even = loss(np.r_[0, np.ones(count - 1)])[0]
    least = _search(loss, np.ones(count, bool), rounds)[1]
    lead = len(y) * max(even - least, 0) / (least + 1 / len(y))
    return _shrunk(loss, count, rounds, shrinkage / (1 + lead / evidence) / len(y))


def pruned_selection(
    profiles: Profiles,
    y: Labels,
    rounds: int,
    keep: float,
    metric: Metric,
    sample_weight: Weights = None,
) -> np.ndarray:
    """Among many members, some poor ones would be picked by luck alone."""
    loss = objective(profiles, y, metric, sample_weight)
    alone = loss(np.zeros(profiles.shape[MEMBER]))
    worst_kept = np.sort(alone)[int(np.ceil(keep * len(alone))) - 1]
    return _select(loss, alone <= worst_kept, rounds)


def bagged_selection(
    profiles: Profiles,
    y: Labels,
    rounds: int,
    bags: int,
    seed: int,
    metric: Metric,
    sample_weight: Weights = None,
) -> np.ndarray:
    """The mean of selections on random halves of the rows, which follows their luck less."""
    weights, rng = np.zeros(profiles.shape[MEMBER]), np.random.default_rng(seed)
    for bag in range(bags):
        if bag % 2 == 0:  # each division gives two bags, so that all rows count alike
            halves = deal_folds(y, 2, rng)
        rows = np.flatnonzero(halves == bag % 2) if len(y) > 1 else [0]
        given = None if sample_weight is None else sample_weight[rows] + EPS
        weights += greedy_selection(profiles[rows], y[rows], rounds, metric, given)
    return weights / bags


def non_negative_weights(
    profiles: Profiles, y: Labels, metric: Metric, sample_weight: Weights = None
) -> np.ndarray:
    """Least squares against one-hot labels, with no weight below 0; then scaled to sum to 1."""
    with import_lock:
        from scipy.optimize import nnls

    weights = row_weights(profiles, y, metric, sample_weight)
    right = np.average(truths(profiles, y), 0, weights)
    gram = error_products(profiles, y, weights) + right + right[:, None] - 1
    root = np.linalg.cholesky(ridged(gram) + EPS * np.eye(len(gram)))
    found = nnls(root.T, np.linalg.solve(root, right))[0]
    return normalised(found if found.max() > EPS else np.ones(len(found)))


def _shrunk(loss: Objective, count: int, rounds: int, share: float) -> np.ndarray:
    """The sum of the squared weights costs this share of the best member's loss."""
    price = share * loss(np.zeros(count)).min()

    def priced(picks: np.ndarray) -> np.ndarray:
        return loss(picks) + price * (picks @ picks + 2 * picks + 1) / (picks.sum() + 1) ** 2

    return _select(priced, np.ones(count, bool), rounds)


def _select(loss: Objective, allowed: np.ndarray, rounds: int) -> np.ndarray:
    return _search(loss, allowed, rounds)[0]


def _search(loss: Objective, allowed: np.ndarray, rounds: int) -> tuple[np.ndarray, float]:
    """Add the member that helps most, with replacement. The best team on the way, and its loss."""
    picks = np.zeros(len(allowed))
    best, least = picks, np.inf
    for size in range(1, rounds + 1):
        losses = np.where(allowed, loss(picks), np.inf)
        member = np.argmax(losses <= losses.min() + 1e-14 * abs(losses.min()))
        picks[member] += 1
        if losses[member] < least * (1 - EPS):
            best, least = picks / size, losses[member]
    return best, least


_row = partial(
    Rule,
    supports=weighted_sum,
    family="selection",
    thesis=False,
    aims=True,
    weights=np.asarray,
    check=check_weights,
    limits=(MEMBERS,),
    effort=work(0.001, values=12),
)
RULES = [
    _row("single-best", fit=best_member, summary="The best member alone", limits=()),
    _row(
        "greedy-selection",
        fit=greedy_selection,
        summary="Forward selection with replacement",
        options=Rounds(),
    ),
    _row(
        "shrunk-selection",
        fit=shrunk_selection,
        summary="Forward selection, with more even weights on few samples",
        options=Shrinking(),
    ),
    _row(
        "cautious-selection",
        fit=cautious_selection,
        summary="Forward selection, near the mean unless it clearly beats the mean",
        options=Caution(),
        effort=work(0.002, values=12),
    ),
    _row(
        "pruned-selection",
        fit=pruned_selection,
        summary="Forward selection among the better members",
        options=Pruning(),
    ),
    _row(
        "bagged-selection",
        fit=bagged_selection,
        summary="The mean of forward selections on halves of the rows",
        tune=with_seed,
        options=Bagging(),
        effort=work(0.02, values=50, memory={"values": 2}),
    ),
    _row(
        "stack-non-negative", fit=non_negative_weights, summary="Least squares, no weight below 0"
    ),
]
