"""For each size: which model to use, and whether combining pays."""

import json
from enum import StrEnum
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import CELL, MODELS, leading_size, preferred
from gridcomb.analysis.command import obstacle
from gridcomb.analysis.contest import Contender, Contest
from gridcomb.analysis.correction import corrected_p
from gridcomb.analysis.curves import curves_of
from gridcomb.analysis.gain import gains_of
from gridcomb.analysis.outputs import pooled
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.source import (
    ResultsOrRun,
    described,
    fact,
    metric_in,
)


class Verdict(StrEnum):
    NOTHING = "nothing combined"
    UNTESTED = "not tested"
    GUESSING = "no better than guessing"
    COPIES = "members are alike"
    WORSE = "worse than best member"
    JOINT_BETTER = "joint is better"
    NO_GAIN = "no gain shown"
    MEMBER_ONLY = "beats member, not joint"
    GAIN = "beats best member"
    BOTH = "beats member and joint"


# Here a difference would mean nothing.
VOID = (Verdict.NOTHING, Verdict.UNTESTED, Verdict.GUESSING, Verdict.COPIES)
PAYS = (Verdict.GAIN, Verdict.BOTH)


def recommend(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The model that validation chooses at each size, and the test set's verdict on combining.

    The choice runs over classifiers too. The variables are those of `gain_curve`, and more.
    """
    contest = Contest(source, only)
    results, found = contest.results, gains_of(contest)
    kinds = [preferred(one) if one else "" for one in contest.choices]
    found["recommended"] = "train_size", kinds
    found["corrected_p"] = corrected_p(contest, found)
    each = [_row(found, k) for k in range(len(kinds))]
    found["guessing"] = "train_size", [_guessing(at) for at in each]
    found["verdict"] = "train_size", [_verdict(at).value for at in each]
    shown = (found.corrected_p < LEVEL) & (found.gain > 0) & ~found.verdict.isin(VOID)
    found["beats"] = shown & found.beats_guessing.sel(model="combination", drop=True)

    metric = metric_in(results)
    curves = curves_of(found.score, results.labels_used, metric)
    found["samples_to_match"] = curves.samples_to_match
    found["single"] = "train_size", _single(found, metric.flipped(found.validation_score))
    for name in {"equal_labels_score", "equal_labels_error"} & curves.keys():
        spent = curves[name].sel(rival=found.single).drop_vars("rival")
        found[name] = spent.where(found.labels_used > found.train_size)
    combined = found.score.sel(model="combination", drop=True)
    better = metric.flipped(found.equal_labels_score) < metric.flipped(combined)
    found["train_instead"] = better & ~found.guessing

    leading = leading_size(results)
    model = contest.contenders[leading].get(kinds[leading])
    found.attrs |= _facts(contest, model) | {"train_size": contest.sizes[leading]}
    if model and "test_set" in results.dims:
        scores = contest.figures(model, "test_set_score").mean(axis=0)[:, contest.asked]
        found["test_set_score"] = xr.DataArray(scores, [results.test_set])
        found.test_set_score.attrs["long_name"] = "the recommended model's score on each test set"
    return described(
        found.assign(_classes(contest, model)),
        recommended="the model to use: the combination, the best member or the joint classifier",
        corrected_p="p_value after correction for the sizes, and for the choice if it is not blind",
        guessing="no model is shown to beat guessing",
        verdict="what the test set says of the chosen combination",
        beats="the combination is shown to beat this rival",
        single="the rival that is better on validation, given all the labels used",
        train_instead="the validation labels would have done more good as training data",
        class_samples="samples of each class",
        recall="share of each class that the recommended model finds, at the leading size",
    )


def _single(found: xr.Dataset, losses: xr.DataArray) -> np.ndarray:
    """The rival that validation prefers at a training size equal to the labels used."""
    rivals = losses.sel(model=found.rival.values).fillna(1e100).values
    wanted, sizes = np.log1p(found.labels_used.values), np.log1p(found.train_size.values)
    return found.rival.values[np.argmin([np.interp(wanted, sizes, one) for one in rivals], axis=0)]


def _row(found: xr.Dataset, size: int) -> dict[str, Any]:
    """One size, as plain arrays. `lead` is the sign of each gain that is more than chance."""
    names = "score", "gain", "corrected_p", "beats_guessing", "recommended", "combiner", "copies"
    at = {name: found.variables[name].isel(train_size=size).values for name in names}
    return at | {"lead": np.sign(at["gain"]) * (at["corrected_p"] < LEVEL)}


def _guessing(at: dict[str, Any]) -> bool:
    """One of three tests may pass by luck, so a rival counts only if it is chosen or is better."""
    counts = np.r_[True, at["lead"] < 0] | (np.array(MODELS) == at["recommended"])
    return bool(np.isfinite(at["score"]).any() and not at["beats_guessing"][counts].any())


def _verdict(at: dict[str, Any]) -> Verdict:
    member, joint = at["lead"]
    if np.isnan(member):
        return Verdict.UNTESTED if at["combiner"].item() else Verdict.NOTHING
    if _guessing(at):
        return Verdict.GUESSING
    if at["copies"] and not joint < 0:  # a trained rule can mend them, but that is its labels' work
        return Verdict.COPIES
    if member < 0:
        return Verdict.WORSE
    if joint < 0:
        return Verdict.JOINT_BETTER
    if member == 0 or not at["beats_guessing"][0]:
        return Verdict.NO_GAIN
    if np.isnan(joint):
        return Verdict.GAIN
    return Verdict.BOTH if joint else Verdict.MEMBER_ONLY


def _classes(contest: Contest, model: Contender | None) -> dict[str, xr.DataArray]:
    """From results alone, the recall is unknown."""
    counts = fact(contest.results, "class_counts") or {}
    names, samples = list(counts), np.array(list(counts.values()), int)
    recall = np.full(len(names), np.nan)
    if contest.run is not None and model and np.isfinite(contest.figures(model, "score")).any():
        said, names = pooled(contest.outputs(model)), list(map(str, contest.run.classes.tolist()))
        tested = np.bincount(said.truth, minlength=len(names))
        right = np.bincount(said.truth, said.decisions == said.truth, len(names))
        recall = np.divide(right, tested, out=np.full(len(names), np.nan), where=tested > 0)
        samples = samples if counts else np.bincount(contest.run.stored.truth("y"))
    coords = [("class", np.array(names, object))]
    return {"class_samples": xr.DataArray(samples, coords), "recall": xr.DataArray(recall, coords)}


def _facts(contest: Contest, model: Contender | None) -> dict[str, Any]:
    """What the answer says beside the figures. Lists and tables are JSON, as in the results."""
    results, run = contest.results, contest.run
    narrowed = any(results.sizes[dim] < contest.whole.sizes[dim] for dim in CELL)
    return {
        "name": results.attrs["name"],
        "notes": results.attrs["notes"],
        "repeats": len(model.cells) if model else 0,
        "cell": json.dumps(model.cell if model else None),
        "narrowed": int(narrowed),
        "folds": results.attrs.get("folds", 1),  # format 1 does not say
        "folder": "" if run is None else run.store.address,
        "not_exportable": obstacle(run, model) if run is not None and model else "",
    }
