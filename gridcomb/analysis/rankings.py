"""Rules and their families, ranked over all the cases that a grid holds.

A *case* is one repeat, classifier, training size and ensemble.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.choice import CHOICES, chosen, recommended
from gridcomb.analysis.contest import Contest
from gridcomb.analysis.significance import LEVEL, corrected
from gridcomb.analysis.source import ResultsOrRun, described, metric_in, results_of, scores_of

CASE = ["repeat", "classifier", "train_size", "ensemble"]
SCORES = ["error", "validation_score", "selection_loss", "gain"]


def rank_rules(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """Each rule's mean rank and gain, in order of rank on validation.

    Rules that decide alike in every case count once, and share a rank.
    """
    cases = _cases(source, only)
    twins = _twins(results_of(source, only))
    return _ranked(cases.assign_coords(same_as=("combiner", twins)), "combiner")


def rule_scores(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The rules on the chosen combination's members and size, in the order of the choice.

    Their `gain` is over the best member of the answer.
    """
    contest = Contest(source, only)
    results = contest.results
    cell = recommended(results, "combination")[1]
    place = {dim: cell[dim] for dim in ("classifier", "train_size", "ensemble")}
    results = results_of(results, place)
    rules = _scores(results).squeeze(list(place)).mean("repeat", keep_attrs=True)
    rules = chosen(rules, ["combiner_size"]).assign_coords(same_as=("combiner", _twins(results)))
    member = contest.scores().sel(model="best_member", train_size=cell["train_size"]).item()
    flipped, losses = metric_in(results).flipped, rules.selection_loss.values
    rules["gain"] = flipped(member) - flipped(rules.score)
    rules = rules.isel(combiner=losses.argsort(kind="stable")[: np.isfinite(losses).sum()])
    return rules.assign_attrs(metric=results.attrs["metric"])


def _twins(results: xr.Dataset) -> list[str]:
    """For each rule, the one that stands for all that decide as it does. Format 1 knows none."""
    names = results.combiner.values.tolist()
    said = results.decides_as.transpose("combiner", ...).values.reshape(len(names), -1).tolist()
    keys = [tuple(row) if any(row) else (name,) for name, row in zip(names, said, strict=True)]
    first: dict[tuple[str, ...], str] = {}
    for name, key in sorted(zip(names, keys, strict=True), key=lambda one: one[0] not in one[1]):
        first.setdefault(key, name)
    return [first[key] for key in keys]


def _scores(results: xr.Dataset) -> xr.Dataset:
    return results[SCORES].assign(score=scores_of(results))


def rank_families(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """As `rank_rules`. In each case a family fields its rule that is best on validation."""
    cases = _cases(source, only)
    families = np.array(cases.family.values.tolist())
    names = list(dict.fromkeys(families.tolist()))
    fielded = [_best(cases.isel(combiner=families == name), ["combiner"]) for name in names]
    return _ranked(xr.concat(fielded, "family").assign_coords(family=names), "family")


def trained_against_fixed(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The trained rule and the fixed rule that validation chooses, at each combiner size."""
    results = results_of(source, only)
    scores, found = _scores(results), xr.Dataset()
    for name, kind in ("trained", scores.trained), ("fixed", ~scores.trained):
        rule = _best(scores.where(kind), CHOICES[:2])
        found[f"{name}_error"], found[f"{name}_score"] = rule.error, rule.score
    flipped = metric_in(results).flipped
    found["advantage"] = flipped(found.fixed_score) - flipped(found.trained_score)
    return described(
        found.mean("repeat").assign_attrs(metric=results.attrs["metric"]),
        trained_error="test error of the trained rule chosen on validation",
        fixed_error="test error of the fixed rule chosen on validation",
        trained_score="test score of that trained rule",
        fixed_score="test score of that fixed rule",
        advantage="by how much the trained rule beats the fixed one",
    )


def _best(scores: xr.Dataset, among: Any) -> xr.Dataset:
    return chosen(scores, among).reset_coords(drop=True)


def _cases(source: ResultsOrRun, only: dict[str, Any]) -> xr.Dataset:
    """Each rule at its best combiner size. The correction counts all rules, asked for or not."""
    whole = results_of(source)
    results = results_of(whole.assign(corrected_p=corrected(whole).p_value), only)
    cases = _scores(results)
    # As in the verdicts, members that are alike have nothing to gain from combining.
    unlike = results.diversity.sel(measure="disagreement", drop=True) > 0
    unlike |= metric_in(results).judges == "probabilities"
    cases["better"] = (results.corrected_p < LEVEL) & (results.gain > 0) & unlike
    cases["worse"] = (results.corrected_p < LEVEL) & (results.gain < 0)
    return chosen(cases, ["combiner_size"]).drop_vars("combiner_size")


def _ranked(cases: xr.Dataset, dim: str) -> xr.Dataset:
    names, metric = cases[dim].values, metric_in(cases)
    same_as = cases.same_as.values if "same_as" in cases.coords else names

    def mean_rank(scores: xr.DataArray) -> tuple[str, np.ndarray]:
        losses = metric.flipped(scores).transpose(*CASE, dim).values.reshape(-1, len(names))
        distinct = pd.DataFrame(losses.round(12), columns=names)[names[names == same_as]]
        return dim, distinct.rank(axis=1).mean()[same_as].to_numpy()

    ranks = (
        cases[["error", "score", "gain"]]
        .mean(CASE)
        .assign(
            validation_rank=mean_rank(cases.validation_score),
            test_rank=mean_rank(cases.score),
            gain_by_size=cases.gain.mean(["repeat", "classifier", "ensemble"]),
            cases=cases.validation_score.count(CASE),
            better=cases.better.sum(CASE),
            worse=cases.worse.sum(CASE),
        )
        .drop_attrs()
        .assign_attrs(metric=metric.name)
    )
    return described(
        ranks.isel({dim: ranks.validation_rank.values.argsort(kind="stable")}),
        score="mean test score",
        error="mean test error",
        gain="mean gain over each ensemble's best member",
        gain_by_size="mean gain at each training size",
        validation_rank="mean rank by validation score; 1 is best, and ties share",
        test_rank="mean rank by test score",
        cases="cases with a result",
        better="cases that beat their best member after Holm's correction",
        worse="cases that lose to their best member after Holm's correction",
    )
