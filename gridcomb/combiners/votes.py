"""Rules that see only the class that each member decides."""

from functools import partial
from typing import Any, Literal

import numpy as np

from gridcomb.combiners.arrays import (
    CLASS,
    MEMBER,
    Labels,
    Profiles,
    Supports,
    accuracies,
    among,
    choices,
    class_counts,
    log,
    normalised,
    softmax,
    tally,
)
from gridcomb.combiners.effort import ENTRIES, work
from gridcomb.combiners.rule import Rule
from gridcomb.options import Options


class BayesForm(Options):
    form: Literal["smoothed", "unsmoothed", "xu"] = "smoothed"


def vote(profiles: Profiles) -> Supports:
    return tally(choices(profiles), profiles.shape[CLASS]) / profiles.shape[MEMBER]


def log_odds(profiles: Profiles, y: Labels) -> np.ndarray:
    """The best weights for independent voters. One that is no better than chance gets none."""
    right = accuracies(profiles, y)
    return normalised(np.log((profiles.shape[CLASS] - 1) * right / (1 - right)).clip(0))


def weighted_vote(profiles: Profiles, weights: np.ndarray) -> Supports:
    return tally(choices(profiles), profiles.shape[CLASS], weights)


def _shares(weights: np.ndarray) -> np.ndarray:
    """Where no member beats chance, the mean of them all decides."""
    return weights if weights.any() else np.full(len(weights), 1 / len(weights))


def fit_naive_bayes(profiles: Profiles, y: Labels, form: str) -> dict[str, np.ndarray]:
    c = profiles.shape[CLASS]
    counts = class_counts(profiles, y)
    confusion = tally(choices(profiles).T * c + y, c * c).reshape(-1, c, c)  # said, true
    if form == "xu":
        said = confusion.sum(CLASS, keepdims=True)
        prior, factors = counts > 0, np.where(said, confusion / np.maximum(said, 1), 1 / c)
    elif form == "smoothed":
        prior, factors = counts, (confusion + 1 / c) / (counts + 1)
    else:
        prior, factors = counts, confusion / np.maximum(counts, 1)
    return {"prior": prior / len(y), "log_factors": log(factors)}


def naive_bayes(profiles: Profiles, state: dict[str, np.ndarray]) -> Supports:
    said = choices(profiles).T
    evidence = sum(table[labels] for table, labels in zip(state["log_factors"], said, strict=True))
    return normalised(among(state["prior"] > 0, softmax(log(state["prior"]) + evidence)))


def fit_bks(profiles: Profiles, y: Labels) -> dict[str, Any]:
    """Count the classes in each cell: each tuple of decisions that occurs.

    Cells are numbered one member at a time, so no code overflows however many members there are.
    """
    c = profiles.shape[CLASS]
    cell, levels = np.zeros(len(y), np.intp), []
    for said in choices(profiles).T:
        codes, cell = np.unique(cell * c + said, return_inverse=True)
        levels.append(codes)
    counts = np.bincount(cell * c + y, minlength=len(levels[-1]) * c).reshape(-1, c)
    return {"levels": levels, "counts": counts, "prior": class_counts(profiles, y) / len(y)}


def bks(profiles: Profiles, state: dict[str, Any]) -> Supports:
    counts, seen = _look_up(profiles, state)
    return np.where(seen, normalised(counts), state["prior"])


def bks_vote(profiles: Profiles, state: dict[str, Any]) -> Supports:
    """The whole vote weighs half a sample, so it settles only empty and tied cells."""
    counts, seen = _look_up(profiles, state)
    return normalised(counts * seen + vote(profiles) / 2)


def _look_up(profiles: Profiles, state: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    cell, seen = np.zeros(len(profiles), np.intp), np.ones(len(profiles), bool)
    for codes, said in zip(state["levels"], choices(profiles).T, strict=True):
        code = cell * profiles.shape[CLASS] + said
        cell = np.searchsorted(codes[:-1], code)
        seen &= codes[cell] == code
    return state["counts"][cell], seen[:, None]


_row = partial(Rule, family="votes")
RULES = [
    _row("vote", vote, summary="Plurality vote"),
    _row(
        "weighted-vote",
        weighted_vote,
        log_odds,
        summary="Vote by log-odds",
        thesis=False,
        weights=_shares,
    ),
    _row(
        "naive-bayes",
        naive_bayes,
        fit_naive_bayes,
        summary="Product over the members' confusion matrices",
        options=BayesForm(),
        limits=(ENTRIES._replace(most=2**25),),
        effort=work(values=10, entries=40, memory={"entries": 40}),
    ),
    _row("bks", bks, fit_bks, summary="Behaviour-knowledge space: a table of decision tuples"),
    _row("bks-vote", bks_vote, fit_bks, summary="The same, with a vote in empty and tied cells"),
]
