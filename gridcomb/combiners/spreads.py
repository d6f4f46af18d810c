"""Extended templates, which keep each class's spread as well as its mean profile."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import (
    Labels,
    Profiles,
    Supports,
    class_counts,
    class_sums,
    flat,
    log,
    parts,
    softmax,
)
from gridcomb.combiners.comparisons import Reduction, compare
from gridcomb.combiners.effort import ENTRIES, WIDTH, Effort, Limit, RuleSize
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.templates import BY_LOOP, BY_PRODUCT, fit_templates
from gridcomb.importing import import_lock
from gridcomb.options import Options

State = dict[str, Any]
MIN_VARIANCE = 1e-12
COVARIANCES = Limit("covariances", 2**25, "covariances (members² × classes³)")  # 256 MiB


class Shrinkage(Options):
    # Rows that sum to 1 make every covariance singular, so some is always needed.
    shrinkage: float = Field(default=0.01, ge=1e-9, le=1)


def fit_deviations(profiles: Profiles, y: Labels) -> State:
    state, counts = fit_templates(profiles, y), class_counts(profiles, y)
    squares = sum(class_sums(e * e, own, len(counts)) for e, own in _residuals(profiles, y, state))
    own = squares / np.maximum(counts - 1, 1)[:, None]
    variances = np.where(counts[:, None] > 1, own, np.sum(squares, 0) / _freedom(counts))
    return state | {"scales": np.maximum(variances, MIN_VARIANCE) ** -0.5, "counts": counts}


def standardized(profiles: Profiles, state: State) -> Supports:
    return state["present"] / (1 + np.sqrt(_scaled(Reduction.SUM_SQUARE, profiles, state)))


def frechet(profiles: Profiles, state: State) -> Supports:
    return state["present"] / (1 + _scaled(Reduction.SUM_ABS, profiles, state))


def gaussian_likelihood(profiles: Profiles, state: State) -> Supports:
    """The posterior, if each support is an independent Gaussian within a class."""
    log_heights = log(state["counts"]) + np.log(state["scales"]).sum(1)
    return softmax(log_heights - _scaled(Reduction.SUM_SQUARE, profiles, state) / 2)


def fit_pooled(profiles: Profiles, y: Labels, shrinkage: float) -> State:
    state = fit_templates(profiles, y)
    whitener = _whitener(profiles, y, state, shrinkage)
    return state | {"whitener": whitener, "means": state["means"] @ whitener}


def mahalanobis(profiles: Profiles, state: State) -> Supports:
    squares = compare(Reduction.SUM_SQUARE, flat(profiles) @ state["whitener"], state["means"])
    return state["present"] / (1 + np.sqrt(squares))


def fit_per_class(profiles: Profiles, y: Labels, shrinkage: float) -> State:
    _, n_members, n_classes = profiles.shape
    state, counts = fit_templates(profiles, y), class_counts(profiles, y)
    whiteners = np.empty((n_classes, n_members * n_classes, n_members * n_classes))
    if (counts < 2).any():
        whiteners[counts < 2] = _whitener(profiles, y, state, shrinkage)
    for j in np.flatnonzero(counts >= 2):
        whiteners[j] = _whitener(profiles[y == j], y[y == j], state, shrinkage)
    return state | {"whiteners": whiteners}


def mahalanobis_per_class(profiles: Profiles, state: State) -> Supports:
    x, squares = flat(profiles), np.zeros((len(state["means"]), len(profiles)))
    for j in np.flatnonzero(state["present"]):
        white = (x - state["means"][j]) @ state["whiteners"][j]
        np.einsum("nk,nk->n", white, white, out=squares[j])
    return state["present"] / (1 + np.sqrt(squares.T))


def _residuals(profiles: Profiles, y: Labels, state: State) -> Iterator[tuple[np.ndarray, Labels]]:
    """Profiles less their own class's mean, in parts, with their labels."""
    return ((flat(part) - state["means"][y[rows]], y[rows]) for rows, part in parts(profiles))


def _freedom(counts: np.ndarray) -> int:
    return max(int(counts.sum() - np.count_nonzero(counts)), 1)


def _scaled(fold: Reduction, profiles: Profiles, state: State) -> np.ndarray:
    return compare(fold, flat(profiles), state["means"], state["scales"])


def _whitener(profiles: Profiles, y: Labels, state: State, shrinkage: float) -> np.ndarray:
    """W such that |eW| is the Mahalanobis length of e under the shrunk covariance."""
    with import_lock:
        from scipy.linalg.lapack import dtrtri

    covariance = np.zeros((profiles[0].size,) * 2)
    for residuals, _ in _residuals(profiles, y, state):
        covariance += residuals.T @ residuals
    covariance /= _freedom(class_counts(profiles, y))
    ridge = max(shrinkage * covariance.trace() / len(covariance), MIN_VARIANCE)
    covariance *= 1 - shrinkage
    covariance.flat[:: len(covariance) + 1] += ridge
    return np.ascontiguousarray(dtrtri(np.linalg.cholesky(covariance).T)[0])


def _pooled_effort(size: RuleSize) -> Effort:
    return Effort(
        1e-8 * size.values + 2e-10 * size.width**2 * (size.samples + size.width), 48 * size.width**2
    )


def _per_class_effort(size: RuleSize) -> Effort:
    return Effort(
        1e-10 * size.covariances * (size.samples + 4 * size.width + 500), 24 * size.covariances
    )


_row = partial(Rule, family="extended templates")
RULES = [
    _row(
        "edt-standardized",
        standardized,
        fit_deviations,
        summary="Euclidean, in deviations",
        **BY_PRODUCT,
    ),
    _row("edt-frechet", frechet, fit_deviations, summary="Manhattan, in deviations", **BY_LOOP),
    _row(
        "edt-mahalanobis",
        mahalanobis,
        fit_pooled,
        summary="Mahalanobis distance, one covariance",
        limits=(WIDTH, ENTRIES),
        effort=_pooled_effort,
        options=Shrinkage(),
    ),
    _row(
        "edt-mahalanobis-per-class",
        mahalanobis_per_class,
        fit_per_class,
        summary="Mahalanobis distance, a covariance for each class",
        limits=(COVARIANCES,),
        effort=_per_class_effort,
        options=Shrinkage(),
    ),
    _row(
        "gaussian-likelihood",
        gaussian_likelihood,
        fit_deviations,
        summary="Gaussian naive Bayes on the supports",
        thesis=False,
        **BY_PRODUCT,
    ),
]
