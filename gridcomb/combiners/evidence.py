"""Rules from theories of evidence: Bayes, Dempster and Shafer, and fuzzy measures."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import (
    CLASS,
    EPS,
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    Supports,
    among,
    class_counts,
    class_means,
    hits,
    log,
    normalised,
    softmax,
    total,
)
from gridcomb.combiners.averages import maximum
from gridcomb.combiners.ordering import descending
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.templates import BY_PRODUCT, fit_templates
from gridcomb.importing import import_lock
from gridcomb.jit import compiled
from gridcomb.options import Options

State = dict[str, Any]


class Proximity(Options):
    squared: bool = True


class Densities(Options):
    scale: float = Field(default=1, gt=0, le=1)


def priors(profiles: Profiles, y: Labels) -> np.ndarray:
    return class_counts(profiles, y) / len(y)


def probabilistic_product(profiles: Profiles, prior: np.ndarray) -> Supports:
    """Each member's posterior holds the prior once; all but one of these are divided out."""
    surplus = np.where(prior > 0, (profiles.shape[MEMBER] - 1) * np.log(prior.clip(EPS)), np.inf)
    return normalised(among(prior > 0, softmax(total(log(profiles)) - surplus)))


def beliefs(profiles: Profiles, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Proximities to the templates' rows and the beliefs from them: (member, class, sample)."""
    d = np.ascontiguousarray(profiles.transpose(1, 2, 0))
    t = state["means"].reshape(-1, *profiles.shape[1:]).swapaxes(0, 1)
    squares = (d * d).sum(1, keepdims=True) - 2 * t @ d + (t * t).sum(2, keepdims=True)
    distances = squares if state["options"]["squared"] else np.sqrt(squares.clip(0))
    near = state["present"][:, None] / (1 + distances)
    near /= near.sum(1, keepdims=True)
    far = np.maximum(1 - near, EPS)
    alone = near * far.prod(1, keepdims=True) / far  # near this class and no other
    return near, alone / (far + alone)


def dempster_shafer(profiles: Profiles, state: State) -> Supports:
    return softmax(log(beliefs(profiles, state)[1]).sum(0).T)


def sugeno_lambda(densities: np.ndarray) -> float:
    """The interaction under which all members together have measure 1."""
    with import_lock:
        from scipy.optimize import brentq

    def surplus(interaction: float) -> float:
        measure = 0.0
        for density in densities.tolist():
            measure = min(measure + density + interaction * density * measure, 2)
        return measure - 1

    if len(densities) == 1:
        return 0.0
    if surplus(-1) >= 0:  # the root is within rounding of -1
        return -1.0
    high = 1.0
    while surplus(high) < 0:
        high *= 2
    return brentq(surplus, -1, high, xtol=1e-14, maxiter=500)


def fuzzy_measure(densities: np.ndarray) -> State:
    """The state for densities of shape (member, class), or (member, 1) if classes share them."""
    densities = np.ascontiguousarray(densities.clip(1e-6, 1 - 1e-6))
    return {"densities": densities, "lambdas": np.array([sugeno_lambda(g) for g in densities.T])}


def fit_accuracies(profiles: Profiles, y: Labels, scale: float) -> State:
    return fuzzy_measure(scale * hits(profiles, y).mean(SAMPLE)[:, None])


def fit_recalls(profiles: Profiles, y: Labels, scale: float) -> State:
    """A class without samples takes the members' overall accuracies."""
    right = hits(profiles, y).astype(np.float64)
    recalls = class_means(right, y, profiles.shape[CLASS])
    recalls[class_counts(profiles, y) == 0] = right.mean(SAMPLE)
    return fuzzy_measure(scale * recalls.T)


def coalitions(profiles: Profiles, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Supports from the largest down, and the measure of the members that give at least each."""
    heights, members = descending(profiles)
    densities = np.broadcast_to(state["densities"], profiles.shape[1:]).copy()
    lambdas = np.broadcast_to(state["lambdas"], profiles.shape[CLASS]).copy()
    measures = np.ones_like(heights)
    _grow(members, densities, lambdas, measures)
    return heights, measures


def sugeno(profiles: Profiles, state: State) -> Supports:
    return maximum(np.minimum(*coalitions(profiles, state)))


def choquet(profiles: Profiles, state: State) -> Supports:
    heights, measures = coalitions(profiles, state)
    return total(heights * np.diff(measures, axis=MEMBER, prepend=0))


@compiled
def _grow(members: np.ndarray, g: np.ndarray, lambdas: np.ndarray, measures: np.ndarray) -> None:
    """The last coalition holds everyone, and keeps its measure of exactly 1."""
    n_samples, n_members, n_classes = members.shape
    for n in range(n_samples):
        for j in range(n_classes):
            measure = 0.0
            for t in range(n_members - 1):
                measure += g[members[n, t, j], j] * (1 + lambdas[j] * measure)
                measures[n, t, j] = measure


_row = partial(Rule, family="evidence")
_fuzzy = partial(_row, options=Densities())
RULES = [
    _row(
        "dempster-shafer",
        dempster_shafer,
        fit_templates,
        summary="Dempster's rule on proximities to the templates",
        options=Proximity(),
        **BY_PRODUCT,
    ),
    _row("probabilistic-product", probabilistic_product, priors, summary="Product with priors"),
    _fuzzy("fuzzy-integral", sugeno, fit_accuracies, summary="Sugeno integral by accuracy"),
    _fuzzy("fuzzy-integral-per-class", sugeno, fit_recalls, summary="Sugeno integral by recall"),
    _fuzzy("choquet", choquet, fit_accuracies, summary="Choquet integral", thesis=False),
]
