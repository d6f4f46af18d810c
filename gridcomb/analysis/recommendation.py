"""For each size: which combination, and whether it pays."""

from enum import StrEnum
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.curves import curves_of
from gridcomb.analysis.gain import compare
from gridcomb.analysis.significance import LEVEL, holm
from gridcomb.analysis.source import ResultsOrRun, described, resampled, results_of, run_of


class Verdict(StrEnum):
    NOTHING = "nothing combined"
    GUESSING = "no better than guessing"
    COPIES = "members are alike"
    WORSE = "worse than best member"
    NO_GAIN = "no gain shown"
    JOINT_BETTER = "joint is better"
    MEMBER_ONLY = "beats member, not joint"
    GAIN = "beats best member"
    BOTH = "beats member and joint"


VOID = (Verdict.NOTHING, Verdict.GUESSING, Verdict.COPIES)  # a difference would mean nothing
BEATS_MEMBER = (Verdict.JOINT_BETTER, Verdict.MEMBER_ONLY, Verdict.GAIN, Verdict.BOTH)
PAYS = (Verdict.GAIN, Verdict.BOTH)


def recommend(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The combination that validation chooses at each size, and the test set's verdict on it.

    The choice runs over classifiers too. The variables are those of `gain_curve`, and more.
    """
    results = results_of(source, only)
    found = compare(results, run_of(source))
    p = found.p_value
    if resampled(results):
        # Folds lend each other test rows for validation, so the choice was not blind: pay for
        # every cell that might have been chosen.
        tried = results.error.count(["classifier", "ensemble", "combiner", "combiner_size"])
        p = p * tried.max("repeat")
    found["corrected_p"] = p.copy(data=holm(p.values.T).T)
    sizes = [found.isel(train_size=k) for k in range(found.sizes["train_size"])]
    found["verdict"] = "train_size", [_verdict(at).value for at in sizes]

    curves = curves_of(found.error, results.labels_used)
    found["samples_to_match"] = curves.samples_to_match
    found["single"] = "train_size", _single(found)
    spent = curves.equal_labels_error.sel(rival=found.single).drop_vars("rival")
    found["equal_labels_error"] = spent.where(found.labels_used > found.train_size)
    combined = found.error.sel(model="combination", drop=True)
    found["train_instead"] = (found.equal_labels_error < combined) & ~found.guessing
    return described(
        found,
        corrected_p="p_value after Holm's correction over the sizes",
        verdict="what the test set says of the chosen combination",
        single="the rival with the lower validation error, given all the labels used",
        equal_labels_error="that rival's error if it trained on all the labels used",
        train_instead="the validation labels would have done more good as training data",
    )


def _single(found: xr.Dataset) -> np.ndarray:
    """The rival that validation prefers at a training size equal to the labels used."""
    errors = found.validation_error.sel(model=found.rival.values).fillna(2).values
    wanted, sizes = np.log1p(found.labels_used.values), np.log1p(found.train_size.values)
    return found.rival.values[np.argmin([np.interp(wanted, sizes, one) for one in errors], axis=0)]


def _verdict(at: xr.Dataset) -> Verdict:
    if np.isnan(at.gain.values[0]):
        return Verdict.NOTHING
    if at.guessing:
        return Verdict.GUESSING
    if at.copies:  # a trained rule can still mend them, but with its labels, not by combining
        return Verdict.COPIES
    member, joint = np.sign(at.gain.values) * (at.corrected_p.values < LEVEL)
    if member <= 0:
        return Verdict.WORSE if member else Verdict.NO_GAIN
    if np.isnan(joint):
        return Verdict.GAIN
    return {-1: Verdict.JOINT_BETTER, 0: Verdict.MEMBER_ONLY, 1: Verdict.BOTH}[joint]
