"""Analyses of a run's outputs for each sample. Keywords name a cell, as in `Run.choose`."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.choice import MODELS
from gridcomb.analysis.contest import Contest
from gridcomb.analysis.outputs import Outputs, pooled
from gridcomb.analysis.source import Run, described, needs_run
from gridcomb.combiners import rejection
from gridcomb.errors import NotApplicable, unknown


def confusion(run: Run, of: str = "combination", **cell: Any) -> xr.DataArray:
    """Counts (truth, predicted) for "combination", "best_member", "joint" or a member's name."""
    said = needs_run(run).predictions(**cell)
    classes, k = said["class"].values, said.sizes["class"]
    pairs = _indices(said, said.truth) * k + _indices(said, _labels(said, of))
    counts = np.bincount(pairs, minlength=k * k).reshape(k, k)
    coords = [("truth", classes), ("predicted", classes)]
    return xr.DataArray(counts, coords, name="samples", attrs={"long_name": "test samples"})


def misread(run: Run, of: str | None = None, **cell: Any) -> xr.Dataset:
    """The test samples that any member or the combination gets wrong, the most misread first.

    With `of`, as in `confusion`, only those that this model gets wrong.
    """
    said = needs_run(run).predictions(**cell)
    said = said.isel(sample=np.unique(said["sample"], return_index=True)[1])
    said["members_wrong"] = (said.members != said.truth).sum("member")
    labels = said.get("combination", said.best_member) if of is None else _labels(said, of)
    wrong = labels != said.truth
    order = np.lexsort((-said.members_wrong.values, ~wrong.values))
    listed = wrong | (said.members_wrong > 0) if of is None else wrong
    said = said.isel(sample=order[: int(listed.sum())])
    return described(said, members_wrong="members that misread the sample")


def profile_covariance(run: Run, **cell: Any) -> xr.DataArray:
    """The covariance of every two supports, (member, class, other_member, other_class)."""
    profiles = needs_run(run).profiles(**cell)
    values = np.cov(profiles.values.reshape(len(profiles), -1), rowvar=False)
    dims = "member", "class"
    coords = [(side + dim, profiles[dim].values) for side in ("", "other_") for dim in dims]
    return xr.DataArray(values.reshape(2 * profiles.shape[1:]), coords, name="covariance")


def reject_curve(run: Run, of: str = "combination", by: str = "margin", **cell: Any) -> xr.Dataset:
    """Rates on the test set as a threshold rises, for the combination or a member by name.

    `by` is "margin", the best support's lead over the second, or "top", the best support.
    """
    said = needs_run(run).predictions(**cell)
    if of not in (valid := ["combination", *said.member.values.tolist()]):
        raise unknown("model", of, valid)
    truth, decisions = _indices(said, said.truth), _indices(said, _labels(said, of))
    supports = run.supports(**cell) if of == valid[0] else run.profiles(**cell).sel(member=of)
    rates = rejection.reject_curve(supports.values, truth, by=by, decisions=decisions)
    names = {
        "rejection": "share of test samples rejected",
        "recognition": "share of test samples accepted and right",
        "error": "share of test samples accepted and wrong",
        "reliability": "share right among the accepted",
    }
    found = {name: ("threshold", getattr(rates, name)) for name in names}
    return described(xr.Dataset(found, {"threshold": getattr(rates, by)}), **names)


def bias_variance(run: Run, **only: Any) -> xr.Dataset:
    """The 0-1 loss split into bias and variance over repeats, by model and training size.

    A sample's main prediction is its commonest. Only samples tested twice or more count.
    """
    contest = Contest(needs_run(run), only)
    if contest.results.sizes["repeat"] < 2:
        raise NotApplicable("bias and variance need a run with `repeats` of 2 or more")
    names = {
        "error": "test error on the samples tested twice or more",
        "bias": "share of samples whose main prediction is wrong",
        "variance": "share of predictions that differ from the main one",
        "net_variance": "error minus bias",
    }
    found = xr.Dataset({name: xr.full_like(contest.scores(), np.nan) for name in names})
    for size, contenders in zip(contest.sizes, contest.contenders, strict=True):
        for model, one in contenders.items():
            parts = _decomposed(pooled(contest.outputs(one)), len(run.classes))
            for name, value in zip(names, parts, strict=True):
                found[name].loc[model, size] = value
    return described(found, **names)


def _decomposed(outputs: Outputs, classes: int) -> tuple[float, ...]:
    truth, said = outputs.truth, outputs.decisions
    _, first, sample = np.unique(outputs.rows, return_index=True, return_inverse=True)
    votes = np.zeros((len(first), classes))
    np.add.at(votes, (sample, said), 1)
    retested = votes.sum(axis=1) > 1
    if not retested.any():
        return (np.nan,) * 4
    shares = votes[retested] / votes[retested].sum(axis=1, keepdims=True)
    true = np.arange(len(shares)), truth[first][retested]
    main = shares == shares.max(axis=1, keepdims=True)  # tied predictions count in equal parts
    error, bias = 1 - shares[true].mean(), 1 - (main[true] / main.sum(axis=1)).mean()
    return error, bias, 1 - shares.max(axis=1).mean(), error - bias


def _labels(said: xr.Dataset, of: str) -> xr.DataArray:
    members = said.member.values.tolist()
    if of in MODELS and of in said:
        return said[of]
    if of in members:
        return said.members.sel(member=of)
    if of in MODELS:
        raise NotApplicable(f"this cell has no result for {of!r}")
    raise unknown("model", of, [*MODELS, *members])


def _indices(said: xr.Dataset, labels: xr.DataArray) -> np.ndarray:
    return pd.Index(said["class"].values.tolist()).get_indexer(labels.values.tolist())
