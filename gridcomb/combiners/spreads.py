"""Extended templates, which keep each class's spread as well as its mean profile."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import (
    MAX_WIDTH,
    Labels,
    Profiles,
    Supports,
    at_most,
    class_counts,
    class_means,
    flat,
    log,
    softmax,
)
from gridcomb.combiners.comparisons import Fold, compare
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.templates import fit_templates
from gridcomb.options import Options

State = dict[str, Any]
MIN_VARIANCE = 1e-12
MAX_COVARIANCES = 2**25  # entries in all classes' matrices: 256 MiB


class Shrinkage(Options):
    # Rows that sum to 1 make every covariance singular, so some is always needed.
    shrinkage: float = Field(default=0.01, ge=1e-9, le=1)


def fit_deviations(profiles: Profiles, y: Labels) -> State:
    state, residuals, counts = _centred(profiles, y)
    squares = class_means(np.square(residuals), y, len(counts)) * counts[:, None]
    own = squares / np.maximum(counts - 1, 1)[:, None]
    variances = np.where(counts[:, None] > 1, own, squares.sum(0) / _freedom(counts))
    return state | {"scales": np.maximum(variances, MIN_VARIANCE) ** -0.5, "counts": counts}


def standardized(profiles: Profiles, state: State) -> Supports:
    return state["present"] / (1 + np.sqrt(_scaled(Fold.SUM_SQUARE, profiles, state)))


def frechet(profiles: Profiles, state: State) -> Supports:
    return state["present"] / (1 + _scaled(Fold.SUM_ABS, profiles, state))


def gaussian_likelihood(profiles: Profiles, state: State) -> Supports:
    """The posterior, if each support is an independent Gaussian within a class."""
    log_heights = log(state["counts"]) + np.log(state["scales"]).sum(1)
    return softmax(log_heights - _scaled(Fold.SUM_SQUARE, profiles, state) / 2)


def fit_pooled(profiles: Profiles, y: Labels, shrinkage: float) -> State:
    at_most(MAX_WIDTH, profiles[0].size, "members × classes")
    state, residuals, counts = _centred(profiles, y)
    whitener = _whitener(residuals, _freedom(counts), shrinkage)
    return state | {"whitener": whitener, "means": state["means"] @ whitener}


def mahalanobis(profiles: Profiles, state: State) -> Supports:
    squares = compare(Fold.SUM_SQUARE, flat(profiles) @ state["whitener"], state["means"])
    return state["present"] / (1 + np.sqrt(squares))


def fit_per_class(profiles: Profiles, y: Labels, shrinkage: float) -> State:
    _, n_members, n_classes = profiles.shape
    at_most(MAX_COVARIANCES, n_members**2 * n_classes**3, "covariances (members² × classes³)")
    state, residuals, counts = _centred(profiles, y)
    whiteners = np.empty((n_classes, n_members * n_classes, n_members * n_classes))
    if (counts < 2).any():
        whiteners[counts < 2] = _whitener(residuals, _freedom(counts), shrinkage)
    for j in np.flatnonzero(counts >= 2):
        whiteners[j] = _whitener(residuals[y == j], counts[j] - 1, shrinkage)
    return state | {"whiteners": whiteners}


def mahalanobis_per_class(profiles: Profiles, state: State) -> Supports:
    x, supports = flat(profiles), np.zeros((len(profiles), len(state["means"])))
    for j in np.flatnonzero(state["present"]):
        white = (x - state["means"][j]) @ state["whiteners"][j]
        supports[:, j] = 1 / (1 + np.sqrt(np.einsum("nk,nk->n", white, white)))
    return supports


def _centred(profiles: Profiles, y: Labels) -> tuple[State, np.ndarray, np.ndarray]:
    state = fit_templates(profiles, y)
    return state, flat(profiles) - state["means"][y], class_counts(profiles, y)


def _freedom(counts: np.ndarray) -> int:
    return max(int(counts.sum() - np.count_nonzero(counts)), 1)


def _scaled(fold: Fold, profiles: Profiles, state: State) -> np.ndarray:
    return compare(fold, flat(profiles), state["means"], state["scales"])


def _whitener(residuals: np.ndarray, freedom: int, shrinkage: float) -> np.ndarray:
    """W such that |eW| is the Mahalanobis length of e under the shrunk covariance."""
    from scipy.linalg.lapack import dtrtri

    covariance = residuals.T @ residuals / freedom
    ridge = max(shrinkage * covariance.trace() / len(covariance), MIN_VARIANCE)
    shrunk = (1 - shrinkage) * covariance + ridge * np.eye(len(covariance))
    return np.ascontiguousarray(dtrtri(np.linalg.cholesky(shrunk).T)[0])


_row = partial(Rule, family="extended templates")
RULES = [
    _row("edt-standardized", standardized, fit_deviations, summary="Euclidean, in deviations"),
    _row("edt-frechet", frechet, fit_deviations, summary="Manhattan, in deviations"),
    _row(
        "edt-mahalanobis",
        mahalanobis,
        fit_pooled,
        summary="Mahalanobis distance, one covariance",
        options=Shrinkage(),
    ),
    _row(
        "edt-mahalanobis-per-class",
        mahalanobis_per_class,
        fit_per_class,
        summary="Mahalanobis distance, a covariance for each class",
        options=Shrinkage(),
    ),
    _row(
        "gaussian-likelihood",
        gaussian_likelihood,
        fit_deviations,
        summary="Gaussian naive Bayes on the supports",
        thesis=False,
    ),
]
