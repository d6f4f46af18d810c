"""Combining as classification: a second classifier learns from the flattened profile."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.calibration import sigmoid
from gridcomb.combiners.arrays import (
    CLASS,
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    Supports,
    among,
    class_counts,
    flat,
    total,
    truths,
)
from gridcomb.combiners.effort import COMPARISONS, VALUES, WIDTH, Effort, Size, work
from gridcomb.combiners.features import fit_standard, standard
from gridcomb.combiners.margins import gaussian_machines, linear_machines
from gridcomb.combiners.network import fit_network
from gridcomb.combiners.objectives import FLOOR, Weights
from gridcomb.combiners.products import check_product, fit_product, product_effort, weighted_product
from gridcomb.combiners.rule import Rule, with_seed
from gridcomb.combiners.softmax_regression import fit_softmax, log_probabilities
from gridcomb.combiners.thinning import Thinned, rivalry, thinned
from gridcomb.features import scaling
from gridcomb.features.scaling import fit_scaler
from gridcomb.options import Options
from gridcomb.splitting import deal_folds, stratified_order

State = dict[str, Any]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
SEARCH_ROWS = 2000
FIT_ROWS, PER_ERROR = 2000, 6  # rows kept: at least these, and so many for each error of the mean
FREE_WEIGHTS = 2**14  # more than these, and than there are samples, cannot all be learnt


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
    state = _survey(profiles, y)
    rows, weights = _telling_rows(profiles, y, sample_weight)
    x = _inputs(profiles[rows], state)
    return state | {"machines": machines(x, y[rows], profiles.shape[CLASS], weights, **options)}


def stacked_svm(profiles: Profiles, state: State) -> Supports:
    outputs = state["machines"].decisions(_inputs(profiles, state)).astype(np.float64)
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
    state = _survey(profiles, y)
    rows, weights = _telling_rows(profiles, y, sample_weight)
    state["scaler"] = fit_scaler(_inputs(profiles[rows], state), "center")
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
    x = state["scaler"](_inputs(profiles, state))
    if features is None:
        return x
    # Many features together weigh no more than the profile, which says far more.
    share = min(1, x.shape[1] / max(features.shape[1], 1)) ** 0.5
    return np.hstack([x, share * standard(features, state["features"])])


def tune_logistic(profiles: Profiles, y: Labels, seed: int, C: float | None) -> State:
    """Weaken the penalty for as long as the log loss of two folds falls.

    What carries over to the full fit is the penalty for each row, not C itself.
    """
    shared = _shares_weights(Size(*profiles.shape))
    if C is not None or len(y) < 2 or shared:
        return {"C": C or 1.0, "shared": shared}
    n_samples, rows = len(y), stratified_order(y, seed)[:SEARCH_ROWS]
    profiles, y = profiles[rows], y[rows]
    x, fold = _logs(_inputs(profiles, _survey(profiles, y))), deal_folds(y, 2, seed) == 0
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
    state = _survey(profiles, y)
    x = _logs(_inputs(profiles, state))
    return state | {"weights": fit_softmax(x, y, profiles.shape[CLASS], C, None, sample_weight)}


def stacked_logistic(profiles: Profiles, state: State) -> Supports:
    if "exponents" in state:
        return weighted_product(profiles, state)
    logs = log_probabilities(_logs(_inputs(profiles, state)), state["weights"])
    return among(state["present"], np.exp(logs))


def _shares_weights(size: Size) -> bool:
    """Whether all classes take the same weight for a member, and only for its own support."""
    return size.entries > max(FREE_WEIGHTS, size.samples) or WIDTH.passed(size)


def _survey(profiles: Profiles, y: Labels) -> State:
    """Members are taken in order of merit, so that the order they came in changes nothing."""
    merit = truths(profiles, y).sum(SAMPLE)
    return {"order": np.argsort(merit, kind="stable"), "present": class_counts(profiles, y) > 0}


def _telling_rows(profiles: Profiles, y: Labels, sample_weight: Weights) -> Thinned:
    """The more rows the members' mean gets wrong, the more are kept."""
    rivalries = rivalry(total(profiles), y)
    budget = max(FIT_ROWS, 20 * profiles.shape[CLASS], PER_ERROR * np.count_nonzero(rivalries >= 1))
    rows, weights = thinned(rivalries, y, int(budget))
    return Thinned(rows, weights if sample_weight is None else weights * sample_weight[rows] + 1e-9)


def _inputs(profiles: Profiles, state: State) -> np.ndarray:
    x = flat(profiles.take(state["order"], MEMBER)).astype(np.float32, copy=False)
    x *= x >= FLOOR  # the products of smaller ones would underflow, and slowly
    return x


def _logs(x: np.ndarray) -> np.ndarray:
    """Log supports, moved onto [0, 1]."""
    return 1 - np.log(x.clip(FLOOR), dtype=np.float64) / np.log(FLOOR)


def _check_survey(state: State, n_members: int, n_classes: int) -> None:
    require_indices(state["order"], n_members, "order")
    require((len(state["order"]), state["present"].shape) == (n_members, (n_classes,)), "order")


def _check_machines(state: State, n_members: int, n_classes: int) -> None:
    _check_survey(state, n_members, n_classes)
    state["machines"].check(1 if n_classes == 2 else n_classes)


def _check_network(state: State, n_members: int, n_classes: int) -> None:
    _check_survey(state, n_members, n_classes)
    for key in state.keys() & {"scaler", "features"}:
        state[key].check()
    state["network"].check(n_classes)


def _check_logistic(state: State, n_members: int, n_classes: int) -> None:
    if "exponents" in state:
        return check_product(state, n_members, n_classes)
    _check_survey(state, n_members, n_classes)
    return require_floats(state["weights"], (n_classes, n_members * n_classes + 1), "weights")


def _logistic_effort(size: Size) -> Effort:
    if _shares_weights(size):
        return product_effort(size)
    return Effort(
        0.01 + 1.1e-8 * size.entries * (size.samples + 5 * min(size.samples, SEARCH_ROWS)),
        24 * size.values,
    )


_row = partial(Rule, family="stackers", costly=True, weighs=True, version=2)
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
    _row(
        "stack-logistic",
        stacked_logistic,
        fit_stacked_logistic,
        summary="Logistic regression on log supports",
        tune=tune_logistic,
        options=Penalty(),
        thesis=False,
        check=_check_logistic,
        effort=_logistic_effort,
    ),
    _network(
        "stack-features",
        summary="Neural network on the profile and the features",
        needs="features",
        thesis=False,
        limits=(WIDTH, VALUES),
    ),
]
