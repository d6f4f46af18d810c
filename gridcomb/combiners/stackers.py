"""Combining as classification: a second classifier learns from the flattened profile."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridcomb.classifiers.calibration import sigmoid
from gridcomb.combiners.arrays import (
    CLASS,
    Labels,
    Profiles,
    Supports,
    among,
    total,
)
from gridcomb.combiners.effort import COMPARISONS, VALUES, WIDTH, work
from gridcomb.combiners.inputs import check_survey, fit_standard, stacked_inputs, standard, survey
from gridcomb.combiners.margins import gaussian_machines, linear_machines
from gridcomb.combiners.network import fit_network
from gridcomb.combiners.objectives import Weights
from gridcomb.combiners.rule import Rule, with_seed
from gridcomb.combiners.thinning import Thinned, rivalry, thinned
from gridcomb.features import scaling
from gridcomb.features.scaling import fit_scaler
from gridcomb.options import Options

State = dict[str, Any]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
FIT_ROWS, PER_ERROR = 2000, 6  # rows kept: at least these, and so many for each error of the mean


class Penalty(Options):
    C: Positive | None = None


class Gaussian(Penalty):
    sigma: Positive | None = None


class Hidden(Options):
    hidden: int = Field(default=32, ge=1, le=10_000)


def fit_stacked_svm(
    machines: Callable[..., Any],
    profiles: Profiles,
    y: Labels,
    sample_weight: Weights = None,
    **options: float | None,
) -> State:
    state = survey(profiles, y)
    rows, weights = _telling_rows(profiles, y, sample_weight)
    x = stacked_inputs(profiles[rows], state)
    return state | {"machines": machines(x, y[rows], profiles.shape[CLASS], weights, **options)}


def stacked_svm(profiles: Profiles, state: State) -> Supports:
    outputs = state["machines"].decisions(stacked_inputs(profiles, state)).astype(np.float64)
    if outputs.shape[1] == 1:  # two classes share one machine, positive for the first
        outputs = np.hstack([outputs, -outputs])
    return among(state["present"], sigmoid(outputs))


def fit_stacked_mlp(
    profiles: Profiles,
    y: Labels,
    seed: int,
    hidden: int,
    features: np.ndarray | None = None,
    sample_weight: Weights = None,
) -> State:
    """The network's learning rate is meant for inputs of unit variance."""
    state = survey(profiles, y)
    rows, weights = _telling_rows(profiles, y, sample_weight)
    state["scaler"] = fit_scaler(stacked_inputs(profiles[rows], state), "center")
    if features is not None:
        state["features"] = fit_standard(features)
        features = features[rows]
    x = _network_inputs(profiles[rows], state, features)
    return state | {
        "network": fit_network(x, y[rows], weights, profiles.shape[CLASS], hidden, seed)
    }


def stacked_mlp(profiles: Profiles, state: State, features: np.ndarray | None = None) -> Supports:
    supports = state["network"].profiles(_network_inputs(profiles, state, features))
    return among(state["present"], supports.astype(np.float64))


def _network_inputs(profiles: Profiles, state: State, features: np.ndarray | None) -> np.ndarray:
    x = state["scaler"](stacked_inputs(profiles, state))
    if features is None:
        return x
    # Many features together weigh no more than the profile, which says far more.
    share = min(1, x.shape[1] / max(features.shape[1], 1)) ** 0.5
    return np.hstack([x, share * standard(features, state["features"])])


def _telling_rows(profiles: Profiles, y: Labels, sample_weight: Weights) -> Thinned:
    """The more rows the members' mean gets wrong, the more are kept."""
    rivalries = rivalry(total(profiles), y)
    budget = max(FIT_ROWS, 20 * profiles.shape[CLASS], PER_ERROR * np.count_nonzero(rivalries >= 1))
    rows, weights = thinned(rivalries, y, int(budget))
    return Thinned(rows, weights if sample_weight is None else weights * sample_weight[rows] + 1e-9)


def _check_machines(state: State, n_members: int, n_classes: int) -> None:
    check_survey(state, n_members, n_classes)
    state["machines"].check(1 if n_classes == 2 else n_classes)


def _check_network(state: State, n_members: int, n_classes: int) -> None:
    check_survey(state, n_members, n_classes)
    for key in state.keys() & {"scaler", "features"}:
        state[key].check()
    state["network"].check(n_classes)


_row = partial(Rule, family="stackers", weighs=True, version=2)
_svm = partial(_row, supports=stacked_svm, check=_check_machines, limits=(WIDTH, COMPARISONS))
_network = partial(
    _row,
    supports=stacked_mlp,
    fit=fit_stacked_mlp,
    tune=with_seed,
    options=Hidden(),
    depends=(scaling.VERSION,),
    check=_check_network,
    effort=work(0.03, values=40, memory={"values": 12}),
)
RULES = [
    _svm(
        "stack-svm-linear",
        fit=partial(fit_stacked_svm, linear_machines),
        effort=work(0.003, values=70, comparisons=0.5, memory={"values": 12}),
        summary="Linear SVM on the profile",
        options=Penalty(),
    ),
    _svm(
        "stack-svm-rbf",
        fit=partial(fit_stacked_svm, gaussian_machines),
        effort=work(0.005, values=130, comparisons=4, memory={"values": 30}),
        summary="Gaussian SVM on the profile",
        options=Gaussian(),
    ),
    _network("stack-mlp", summary="Neural network on the profile", limits=(WIDTH,)),
    _network(
        "stack-features",
        summary="Neural network on the profile and the features",
        needs="features",
        thesis=False,
        limits=(WIDTH, VALUES),
    ),
]
