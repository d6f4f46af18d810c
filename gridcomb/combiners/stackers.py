"""Combining as classification: a second classifier learns from the flattened profile."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridcomb.classifiers.calibration import sigmoid
from gridcomb.classifiers.mlp import MLP, MLPOptions, fit_mlp
from gridcomb.classifiers.svm.fit import fit_search, fit_svm, searches
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.steps import versions
from gridcomb.classifiers.training import Training
from gridcomb.combiners.arrays import (
    CLASS,
    MAX_WIDTH,
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    Supports,
    among,
    at_most,
    class_counts,
    flat,
)
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.softmax_regression import fit_softmax, log_probabilities
from gridcomb.features import scaling
from gridcomb.features.scaling import fit_scaler
from gridcomb.options import Options
from gridcomb.splitting import deal_folds, stratified_order

State = dict[str, Any]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
SEARCH_ROWS = 2000
SEARCH_MACHINES = 16  # each holds its own copy of the rows
LOG_FLOOR = 1e-6  # a member's zero is strong evidence, not proof


class Penalty(Options):
    C: Positive | None = None


class Gaussian(Penalty):
    sigma: Positive | None = None


class Hidden(Options):
    hidden: int = Field(default=32, ge=1, le=10_000)


def tune_svm(kernel: str, profiles: Profiles, y: Labels, seed: int, **given: Any) -> State:
    """One search for all machines: members err too rarely to tune each on its own."""
    options = SVMOptions.parse({"kernel": kernel, "sharing": "shared", **given})
    if not options.searched:
        return {"options": options}
    profiles, y = _search_rows(profiles, y, seed)
    x = _inputs(profiles, _survey(profiles, y))
    training = Training.held_out(x, y, profiles.shape[CLASS], seed, fraction=0.5)
    (machines,) = searches(options, training.n_classes)
    counts = class_counts(profiles, y)
    commonest = sorted(machines, key=lambda j: -counts[j])[:SEARCH_MACHINES]
    best = fit_search(training, options, commonest)[0].solution
    sigma = best.kernel.parameter if kernel == "rbf" else None
    # With nothing left to search the machines are fitted one by one, and reuse their memory.
    return {"options": SVMOptions(kernel=options.kernel, C=best.C, sigma=sigma)}


def fit_stacked_svm(profiles: Profiles, y: Labels, options: SVMOptions) -> State:
    """The largest output decides, so no rows need to be kept back for calibration."""
    state = _survey(profiles, y)
    x = _inputs(profiles, state)
    model = fit_svm(Training(x, y, x[:0], y[:0], profiles.shape[CLASS]), options)
    return state | {"machines": model.expansion}


def stacked_svm(profiles: Profiles, state: State) -> Supports:
    outputs = state["machines"].decisions(_inputs(profiles, state)).astype(np.float64)
    if outputs.shape[1] == 1:  # two classes share one machine, positive for the first
        outputs = np.hstack([outputs, -outputs])
    return among(state["present"], sigmoid(outputs))


def with_seed(profiles: Profiles, y: Labels, seed: int, **options: Any) -> State:
    return {"seed": seed, **options}


def fit_stacked_mlp(profiles: Profiles, y: Labels, seed: int, hidden: int) -> State:
    """The network's learning rate is meant for inputs of unit variance."""
    state = _survey(profiles, y)
    x = _inputs(profiles, state)
    scaler = fit_scaler(x, "center")
    training = Training.held_out(scaler(x), y, profiles.shape[CLASS], seed)
    network = fit_mlp(training, MLPOptions.parse({"hidden": hidden}))
    return state | {"scaler": scaler, "network": network}


def stacked_mlp(profiles: Profiles, state: State) -> Supports:
    supports = state["network"].profiles(state["scaler"](_inputs(profiles, state)))
    return among(state["present"], supports.astype(np.float64))


def tune_logistic(profiles: Profiles, y: Labels, seed: int, C: float | None) -> State:
    """Weaken the penalty for as long as the log loss of two folds falls.

    What carries over to the full fit is the penalty for each row, not C itself.
    """
    if C is not None or len(y) < 2:
        return {"C": C or 1.0}
    n_samples = len(y)
    profiles, y = _search_rows(profiles, y, seed)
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
    return {"C": best * len(y) / 2 / n_samples}


def fit_stacked_logistic(profiles: Profiles, y: Labels, C: float) -> State:
    state = _survey(profiles, y)
    x = _logs(_inputs(profiles, state))
    return state | {"weights": fit_softmax(x, y, profiles.shape[CLASS], C)}


def stacked_logistic(profiles: Profiles, state: State) -> Supports:
    logs = log_probabilities(_logs(_inputs(profiles, state)), state["weights"])
    return among(state["present"], np.exp(logs))


def _survey(profiles: Profiles, y: Labels) -> State:
    """Members are taken in order of merit, so that the order they came in changes nothing."""
    at_most(MAX_WIDTH, profiles[0].size, "members × classes")
    merit = profiles[np.arange(len(y)), :, y].sum(SAMPLE)
    return {"order": np.argsort(merit, kind="stable"), "present": class_counts(profiles, y) > 0}


def _inputs(profiles: Profiles, state: State) -> np.ndarray:
    x = flat(profiles.take(state["order"], MEMBER)).astype(np.float32)
    return x * (x >= LOG_FLOOR)  # the products of smaller ones would underflow, and slowly


def _logs(x: np.ndarray) -> np.ndarray:
    """Log supports, moved onto [0, 1]."""
    return 1 - np.log(x.clip(LOG_FLOOR), dtype=np.float64) / np.log(LOG_FLOOR)


def _search_rows(profiles: Profiles, y: Labels, seed: int) -> tuple[Profiles, Labels]:
    rows = stratified_order(y, seed)[:SEARCH_ROWS]
    return profiles[rows], y[rows]


def _check_machines(state: State, n_members: int, n_classes: int) -> None:
    state["machines"].check(code_matrix("ova", n_classes).shape[1])


def _check_network(state: State, n_members: int, n_classes: int) -> None:
    state["scaler"].check()
    state["network"].check(n_classes)


_row = partial(Rule, family="stackers", costly=True)
_svm = partial(
    _row, supports=stacked_svm, fit=fit_stacked_svm, depends=versions(), check=_check_machines
)
RULES = [
    _svm(
        "stack-svm-linear",
        summary="Linear SVM on the profile",
        tune=partial(tune_svm, "linear"),
        options=Penalty(),
    ),
    _svm(
        "stack-svm-rbf",
        summary="Gaussian SVM on the profile",
        tune=partial(tune_svm, "rbf"),
        options=Gaussian(),
    ),
    _row(
        "stack-mlp",
        stacked_mlp,
        fit_stacked_mlp,
        summary="Neural network on the profile",
        tune=with_seed,
        options=Hidden(),
        depends=(MLP.version, scaling.VERSION),
        check=_check_network,
    ),
    _row(
        "stack-logistic",
        stacked_logistic,
        fit_stacked_logistic,
        summary="Logistic regression on log supports",
        tune=tune_logistic,
        options=Penalty(),
        thesis=False,
    ),
]
