"""Profiles and features as the inputs of a second classifier."""

from typing import Any

import numpy as np

from gridcomb.checking import require, require_indices
from gridcomb.combiners.arrays import (
    MEMBER,
    SAMPLE,
    Labels,
    Profiles,
    class_counts,
    flat,
    truths,
)
from gridcomb.combiners.objectives import FLOOR
from gridcomb.features.scaling import Scaler, fit_scaler

State = dict[str, Any]


def survey(profiles: Profiles, y: Labels) -> State:
    """Members are taken in order of merit, so that the order they came in changes nothing."""
    merit = truths(profiles, y).sum(SAMPLE)
    return {"order": np.argsort(merit, kind="stable"), "present": class_counts(profiles, y) > 0}


def stacked_inputs(profiles: Profiles, state: State) -> np.ndarray:
    x = flat(profiles.take(state["order"], MEMBER)).astype(np.float32, copy=False)
    x *= x >= FLOOR  # the products of smaller ones would underflow, and slowly
    return x


def check_survey(state: State, n_members: int, n_classes: int) -> None:
    require_indices(state["order"], n_members, "order")
    require((len(state["order"]), state["present"].shape) == (n_members, (n_classes,)), "order")


def fit_standard(features: np.ndarray) -> Scaler:
    """A missing value is taken as its column's mean."""
    known = np.isfinite(features)
    if not known.all():
        means = np.where(known, features, 0).sum(0, np.float64) / np.maximum(known.sum(0), 1)
        features = np.where(known, features, means)
    return fit_scaler(features, "standard")


def standard(features: np.ndarray, scaler: Scaler) -> np.ndarray:
    if features.shape[1:] == scaler.mean.shape and not (known := np.isfinite(features)).all():
        features = np.where(known, features, scaler.mean)
    return scaler(features)
