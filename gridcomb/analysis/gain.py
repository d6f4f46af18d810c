"""Gain against training size, with intervals and tests."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betainc

from gridcomb.analysis.choice import CHOICES
from gridcomb.analysis.contest import PLACES, RIVALS, candidates, mean_errors
from gridcomb.analysis.paired import Paired
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.source import ResultsOrRun, Run, classes_of, described, results_of, run_of
from gridcomb.analysis.text import fitted

CHOICE = ("classifier", *CHOICES)
_AGAINST = {"gain": np.nan, "low": np.nan, "high": np.nan, "p_value": np.nan}
_AGAINST_BLANK: dict[str, Any] = _AGAINST | {"paired": False, "rival_name": ""}
_CHOICE_BLANK: dict[str, Any] = dict.fromkeys(CHOICE, "") | {"combiner_size": 0, "votes": 0}
_CHOICE_BLANK |= {"error_sd": np.nan, "copies": False, "guessing": False}


class Outcome(NamedTuple):
    """For each test sample."""

    right: np.ndarray
    truth: np.ndarray
    units: np.ndarray


def gain_curve(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """For each classifier and size, the combination chosen on validation against its rivals.

    Keywords narrow the choice, as in `combiner="mean"`. Given a run, the intervals and tests
    count a group or a retested sample once; given results, they take samples as independent.
    """
    results = results_of(source, only)
    each = [
        compare(results.isel(classifier=[k]), run_of(source)).drop_vars("classifier")
        for k in range(results.sizes["classifier"])
    ]
    names = results.classifier.values.tolist()
    return xr.concat(each, "classifier", coords="minimal").assign_coords(classifier=names)


def compare(results: xr.Dataset, run: Run | None) -> xr.Dataset:
    """One contest for each size, among all the cells of `results`."""
    table = candidates(results)
    errors = mean_errors(results, table)
    table = table[table.model.isin(errors.dropna("model", how="all").model.values)]
    choices, rivals = [], []
    for size in results.train_size.values:
        at = table[table.train_size == size].set_index("repeat", drop=False)
        if run is not None:
            at["outcome"] = _outcomes(run, at)
        ours = at[at.model == "combination"]
        guessing = _guessing(at, classes_of(results))
        choices.append(_CHOICE_BLANK | _choice(ours) | {"guessing": guessing})
        rivals.append([_AGAINST_BLANK | _against(ours, at[at.model == r]) for r in RIVALS])
    validation = mean_errors(results, table, "validation_error")
    found: dict[str, Any] = {"error": errors, "validation_error": validation}
    found |= {name: ("train_size", [one[name] for one in choices]) for name in _CHOICE_BLANK}
    for name in _AGAINST_BLANK:
        found[name] = ("train_size", "rival"), [[one[name] for one in row] for row in rivals]
    return described(
        xr.Dataset(found, {"rival": list(RIVALS), "labels_used": results.labels_used}),
        error="test error, mean over repeats",
        validation_error="validation error, mean over repeats",
        error_sd="standard deviation of the combination's error over repeats",
        votes="repeats that made the choice named here, which is the commonest",
        copies="the chosen members are right on the very same test samples",
        guessing="the combination is not shown to beat naming the commonest class",
        gain="rival's error minus the combination's",
        low="lower end of the gain's 95% interval",
        high="upper end of the gain's 95% interval",
        p_value="exact two-sided test of the gain",
        paired="false where only the two error rates are known, and the worst pairing is assumed",
        rival_name="the rival chosen most often",
        **{dim: f"{dim} chosen on validation".replace("_", " ") for dim in CHOICE},
    )


def _choice(ours: pd.DataFrame) -> dict[str, Any]:
    if ours.empty:
        return {}
    [(cell, votes)] = Counter(ours[list(CHOICE)].itertuples(index=False)).most_common(1)
    found = dict(zip(CHOICE, cell, strict=True)) | {"votes": votes, "error_sd": ours.error.std()}
    found |= {"combiner_size": int(found["combiner_size"]), "copies": not ours.disagreement.any()}
    return found


def _guessing(at: pd.DataFrame, classes: int) -> bool:
    """A trained rule beats useless members by learning the classes' shares, which is no gain."""
    ours, member = (at[at.model == model] for model in ("combination", "best_member"))
    if ours.empty:
        return False
    if "outcome" not in at:  # the shares are unknown, so ask that a member beat a blind guess
        samples = member.samples.mean()
        wrong = member.error.mean() * samples
        return bool(betainc(max(samples - wrong, 1e-9), wrong + 1, 1 / classes) >= LEVEL / 2)
    right, truth, units = _pooled(ours)
    labels, counts = np.unique(truth, return_counts=True)
    guess = Paired.of_samples(right, truth == labels[counts.argmax()], units)
    return bool(guess.lead @ guess.units <= 0 or guess.p_value() >= LEVEL)


def _against(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, Any]:
    if theirs.empty:
        return {}
    found: dict[str, Any] = {
        "rival_name": Counter(map(_name, theirs.itertuples())).most_common(1)[0][0]
    }
    if ours.empty:
        return found
    ours = ours.loc[theirs.index]
    gain = theirs.error - ours.error
    if "outcome" in ours:
        right, _, units = _pooled(ours)
        paired = Paired.of_samples(right, _pooled(theirs).right, units)
    else:
        # Both fallbacks err on the safe side: the most disagreement that the two error rates
        # allow, and repeats that add no evidence.
        most = np.minimum(theirs.error, 1 - ours.error) * ours.samples
        wins, losses = theirs.wins.fillna(most), theirs.losses.fillna(most - gain * ours.samples)
        paired = Paired.of_counts(wins.mean(), losses.mean(), ours.samples.mean())
    found |= dict(zip(_AGAINST, (gain.mean(), *paired.interval(), paired.p_value()), strict=True))
    return found | {"paired": "outcome" in ours or bool(theirs.wins.notna().all())}


def _name(row: Any) -> str:
    if row.model == "joint":
        return fitted(row.classifier, row.ensemble)
    if "+" in row.classifier:  # in a pool, a member's name holds its type
        return fitted(*row.best_member.split(":", 1))
    return fitted(row.classifier, row.best_member)


def predictions_of(run: Run, row: Any) -> xr.Dataset:
    """Those of the cell that a row of `candidates` names."""
    cell = {dim: getattr(row, dim) for dim in ("repeat", "train_size", *PLACES)}
    if row.model == "combination":
        cell |= {"combiner": row.combiner, "combiner_size": int(row.combiner_size)}
    return run.predictions(**cell)


def _outcomes(run: Run, table: pd.DataFrame) -> list[Outcome]:
    found = []
    for row in table.itertuples():
        said = predictions_of(run, row).variables
        truth, units = said["truth"].values, said["group" if "group" in said else "sample"].values
        found.append(Outcome(said[row.model].values == truth, truth, units))
    return found


def _pooled(rows: pd.DataFrame) -> Outcome:
    return Outcome(*map(np.concatenate, zip(*rows.outcome, strict=True)))
