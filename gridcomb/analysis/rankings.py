"""Rules and their families, ranked over all the cases that a grid holds.

A *case* is one repeat, classifier, training size and ensemble.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.choice import CHOICES, chosen
from gridcomb.analysis.significance import LEVEL, corrected
from gridcomb.analysis.source import ResultsOrRun, described, results_of

CASE = ["repeat", "classifier", "train_size", "ensemble"]
SCORES = ["error", "validation_error", "selection_loss", "gain"]


def rank_rules(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Each rule's mean rank and gain, in order of rank on validation."""
    return _ranked(_cases(source, only), "combiner")


def rank_families(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """As `rank_rules`. In each case a family fields its rule that is best on validation."""
    cases = _cases(source, only)
    families = np.array(cases.family.values.tolist())
    names = list(dict.fromkeys(families.tolist()))
    fielded = [_best(cases.isel(combiner=families == name), ["combiner"]) for name in names]
    return _ranked(xr.concat(fielded, "family").assign_coords(family=names), "family")


def trained_against_fixed(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The trained rule and the fixed rule that validation chooses, at each combiner size."""
    scores = results_of(source, only)[SCORES]
    found = {}
    for name, kind in ("trained", scores.trained), ("fixed", ~scores.trained):
        found[f"{name}_error"] = _best(scores.where(kind), CHOICES[:2]).error
    errors = xr.Dataset(found)
    errors["advantage"] = errors.fixed_error - errors.trained_error
    return described(
        errors.mean("repeat"),
        trained_error="test error of the trained rule chosen on validation",
        fixed_error="test error of the fixed rule chosen on validation",
        advantage="fixed rule's error minus trained rule's",
    )


def _best(scores: xr.Dataset, among: Any) -> xr.Dataset:
    return chosen(scores, among).reset_coords(drop=True)


def _cases(source: ResultsOrRun, only: dict[str, Any]) -> xr.Dataset:
    """Each rule at its best combiner size. The correction counts all rules, asked for or not."""
    whole = results_of(source)
    results = results_of(whole.assign(corrected_p=corrected(whole).p_value), only)
    cases = results[SCORES]
    # As in the verdicts, members that are alike have nothing to gain from combining.
    unlike = results.diversity.sel(measure="disagreement", drop=True) > 0
    cases["better"] = (results.corrected_p < LEVEL) & (results.gain > 0) & unlike
    cases["worse"] = (results.corrected_p < LEVEL) & (results.gain < 0)
    return chosen(cases, ["combiner_size"]).drop_vars("combiner_size")


def _ranked(cases: xr.Dataset, dim: str) -> xr.Dataset:
    def mean_rank(errors: xr.DataArray) -> tuple[str, np.ndarray]:
        table = errors.transpose(*CASE, dim).values.reshape(-1, errors.sizes[dim])
        return dim, pd.DataFrame(table).rank(axis=1).mean().to_numpy()

    ranks = (
        cases[["error", "gain"]]
        .mean(CASE)
        .assign(
            validation_rank=mean_rank(cases.validation_error),
            test_rank=mean_rank(cases.error),
            gain_by_size=cases.gain.mean(["repeat", "classifier", "ensemble"]),
            cases=cases.error.count(CASE),
            better=cases.better.sum(CASE),
            worse=cases.worse.sum(CASE),
        )
    )
    return described(
        ranks.isel({dim: ranks.validation_rank.values.argsort(kind="stable")}),
        error="mean test error",
        gain="mean gain over each ensemble's best member",
        gain_by_size="mean gain at each training size",
        validation_rank="mean rank by validation error; 1 is best, and ties share",
        test_rank="mean rank by test error",
        cases="cases with a result",
        better="cases that beat their best member after Holm's correction",
        worse="cases that lose to their best member after Holm's correction",
    )
