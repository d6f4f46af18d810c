"""Dynamic selection among the features: members vote where they have proved competent."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.checking import require, require_floats
from gridcomb.combiners.arrays import CLASS, Labels, Profiles, Supports, flat, hits, truths
from gridcomb.combiners.inputs import fit_standard, standard
from gridcomb.combiners.nearest import nearest
from gridcomb.combiners.neighbours import (
    NEIGHBOUR,
    Neighbourhood,
    local_vote,
    neighbour_effort,
    neighbour_row,
)
from gridcomb.features import scaling

State = dict[str, Any]
LEVELS = np.linspace(0.1, 1, 10)  # meta-features are counted in tenths
META_ROWS = 5000  # the meta-classifier has some twenty weights


class Neighbourhoods(Neighbourhood):
    k_profiles: int = Field(default=5, ge=1, le=1000)


def remember_features(profiles: Profiles, y: Labels, k: int, features: np.ndarray) -> State:
    scaler = fit_standard(features)
    return {
        "scaler": scaler,
        "x": standard(features, scaler),
        "hits": hits(profiles, y),
        "k": min(k, len(y)),
    }


def des_p(profiles: Profiles, state: State, features: np.ndarray) -> Supports:
    """A vote of the members that beat guessing on the neighbours."""
    right = state["hits"][_near(features, state)].sum(NEIGHBOUR)
    return local_vote(profiles, right * profiles.shape[CLASS] > state["k"])


def fit_meta_des(
    profiles: Profiles, y: Labels, k: int, k_profiles: int, features: np.ndarray
) -> State:
    """Multinomial naive Bayes learns from meta-features whether a member is right."""
    others = max(len(y) - 1, 1)
    state = remember_features(profiles, y, min(k, others), features)
    state |= {"profiles": flat(profiles).copy(), "truths": truths(profiles, y)}
    state["k_profiles"] = min(k_profiles, others)
    rows = np.random.default_rng(0).permutation(len(y))[:META_ROWS]
    near = _others(state["x"], rows, state["k"])
    alike = _others(state["profiles"], rows, state["k_profiles"])
    meta, right = _meta_features(profiles[rows], state, near, alike), state["hits"][rows]
    counts = np.array([meta[~right].sum(0), meta[right].sum(0)]) + 1.0
    logs = np.log(counts / counts.sum(1, keepdims=True))
    prior = np.log(max(right.sum(), 0.5) / max((~right).sum(), 0.5))
    return state | {"weights": np.append(logs[1] - logs[0], prior)}


def meta_des(profiles: Profiles, state: State, features: np.ndarray) -> Supports:
    """A vote of the members that are more likely right than wrong."""
    alike = nearest(flat(profiles), state["profiles"], state["k_profiles"])
    meta = _meta_features(profiles, state, _near(features, state), alike)
    return local_vote(profiles, meta @ state["weights"][:-1] + state["weights"][-1] > 0)


def _near(features: np.ndarray, state: State) -> np.ndarray:
    return nearest(standard(features, state["scaler"]), state["x"], state["k"])


def _others(known: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    """The neighbours of some known rows, without each row itself, unless it is the only one."""
    near = nearest(known[rows], known, min(k + 1, len(known)))
    last = np.argsort(near == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(near, last[:, :k], axis=1)


def _meta_features(
    profiles: Profiles, state: State, near: np.ndarray, alike: np.ndarray
) -> np.ndarray:
    """(sample, member, meta-feature)."""
    right = state["hits"][near]
    local = right.mean(NEIGHBOUR, keepdims=True)
    certainty = profiles.max(CLASS)[:, None]
    columns = right, state["truths"][near], local, state["hits"][alike], certainty
    return np.digitize(np.concatenate(columns, NEIGHBOUR), LEVELS).swapaxes(1, 2)


def _check(state: State, n_members: int, n_classes: int) -> None:
    state["scaler"].check()
    count = len(state["hits"])
    require_floats(state["x"], (count, len(state["scaler"].mean)), "features")
    require(state["hits"].shape == (count, n_members) and state["k"] in range(1, count + 1), "k")


def _check_meta(state: State, n_members: int, n_classes: int) -> None:
    _check(state, n_members, n_classes)
    count = len(state["hits"])
    require_floats(state["profiles"], (count, n_members * n_classes), "profiles")
    require_floats(state["truths"], (count, n_members), "supports")
    require(state["k_profiles"] in range(1, count + 1), "k_profiles")
    require_floats(state["weights"], (2 * state["k"] + state["k_profiles"] + 3,), "weights")


_row = partial(neighbour_row, needs="features", depends=(scaling.VERSION,))
RULES = [
    _row(
        "des-p",
        des_p,
        remember_features,
        check=_check,
        summary="Vote of the members that beat guessing nearby",
    ),
    _row(
        "meta-des",
        meta_des,
        fit_meta_des,
        check=_check_meta,
        summary="Vote of the members that a meta-classifier expects to be right",
        options=Neighbourhoods(),
        effort=partial(neighbour_effort, searches=3),
    ),
]
