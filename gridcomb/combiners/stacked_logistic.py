"""Logistic regression on the logarithms of all supports."""

from typing import Any

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.combiners.arrays import (
    CLASS,
    Labels,
    Profiles,
    Supports,
    among,
)
from gridcomb.combiners.effort import WIDTH, Effort, RuleSize
from gridcomb.combiners.inputs import check_survey, stacked_inputs, survey
from gridcomb.combiners.objectives import FLOOR, Weights
from gridcomb.combiners.products import check_product, fit_product, product_effort, weighted_product
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.softmax_regression import fit_softmax, log_probabilities
from gridcomb.combiners.stackers import Penalty, State
from gridcomb.splitting import deal_folds, stratified_order

SEARCH_ROWS = 2000
FREE_WEIGHTS = 2**14  # more than these, and than there are samples, cannot all be learnt


def tune_logistic(profiles: Profiles, y: Labels, seed: int, C: float | None) -> State:
    """Weaken the penalty for as long as the log loss of two folds falls.

    What carries over to the full fit is the penalty for each row, not C itself.
    """
    shared = _shares_weights(RuleSize(*profiles.shape))
    if C is not None or len(y) < 2 or shared:
        return {"C": C or 1.0, "shared": shared}
    n_samples, rows = len(y), stratified_order(y, seed)[:SEARCH_ROWS]
    profiles, y = profiles[rows], y[rows]
    x, fold = _logs(stacked_inputs(profiles, survey(profiles, y))), deal_folds(y, 2, seed) == 0
    fits: list[Any] = [None, None]
    best, least = 0.0, np.inf
    for candidate in 4.0 ** np.arange(-2, 7):
        loss = 0.0
        for k, rows in enumerate((fold, ~fold)):
            fits[k] = fit_softmax(x[rows], y[rows], profiles.shape[CLASS], candidate, fits[k])
            judged = ~rows & np.isin(y, y[rows])
            loss -= log_probabilities(x, fits[k])[judged, y[judged]].sum()
        if loss >= least:
            break
        best, least = float(candidate), loss
    return {"C": best * len(y) / 2 / n_samples, "shared": False}


def fit_stacked_logistic(
    profiles: Profiles, y: Labels, C: float, shared: bool, sample_weight: Weights = None
) -> State:
    if shared:
        return fit_product(profiles, y, C, sample_weight)
    state = survey(profiles, y)
    x = _logs(stacked_inputs(profiles, state))
    return state | {"weights": fit_softmax(x, y, profiles.shape[CLASS], C, None, sample_weight)}


def stacked_logistic(profiles: Profiles, state: State) -> Supports:
    if "exponents" in state:
        return weighted_product(profiles, state)
    logs = log_probabilities(_logs(stacked_inputs(profiles, state)), state["weights"])
    return among(state["present"], np.exp(logs))


def _shares_weights(size: RuleSize) -> bool:
    """Whether all classes take the same weight for a member, and only for its own support."""
    return size.entries > max(FREE_WEIGHTS, size.samples) or WIDTH.passed(size)


def _logs(x: np.ndarray) -> np.ndarray:
    """Log supports, moved onto [0, 1]."""
    return 1 - np.log(x.clip(FLOOR), dtype=np.float64) / np.log(FLOOR)


def _check_logistic(state: State, n_members: int, n_classes: int) -> None:
    if "exponents" in state:
        return check_product(state, n_members, n_classes)
    check_survey(state, n_members, n_classes)
    return require_floats(state["weights"], (n_classes, n_members * n_classes + 1), "weights")


def _logistic_effort(size: RuleSize) -> Effort:
    if _shares_weights(size):
        return product_effort(size)
    return Effort(
        0.01 + 1.1e-8 * size.entries * (size.samples + 5 * min(size.samples, SEARCH_ROWS)),
        24 * size.values,
    )


RULES = [
    Rule(
        "stack-logistic",
        stacked_logistic,
        fit_stacked_logistic,
        family="stackers",
        weighs=True,
        version=2,
        summary="Logistic regression on log supports",
        tune=tune_logistic,
        options=Penalty(),
        thesis=False,
        costly=True,
        check=_check_logistic,
        effort=_logistic_effort,
    ),
]
