"""The combination that validation chooses, against the single classifiers that it chooses."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.choice import CHOICES, chosen

RIVALS = {"best_member": "", "joint": "joint_"}  # with the prefixes of their wins and losses
MODELS = ("combination", *RIVALS)
PLACES = ("classifier", "ensemble")  # of a rival


def candidates(results: xr.Dataset) -> pd.DataFrame:
    """A row for each model, size and repeat that has a result: its cell and its errors.

    A rival is the best of *any* ensemble, or leaving out a strong member would count as gain.
    `wins` and `losses` are the combination's against it, where the results hold that pair.
    """
    counts = [prefix + name for prefix in RIVALS.values() for name in ("wins", "losses")]
    errors = [f"{rival}_{name}" for rival in RIVALS for name in ("error", "validation_error")]
    slim = results[["error", "validation_error", "selection_loss", "best_member", *counts, *errors]]
    slim["disagreement"] = results.diversity.sel(measure="disagreement", drop=True)
    best = _rows(chosen(slim, ("classifier", *CHOICES)))
    found = {"combination": best}
    for rival, prefix in RIVALS.items():
        names: dict[Any, str] = {f"{rival}_{name}": name for name in ("error", "validation_error")}
        anywhere = slim[[*names, "best_member"]].rename(names)
        anywhere = _rows(chosen(anywhere.assign(selection_loss=anywhere.validation_error), PLACES))
        names |= {prefix + name: name for name in ("wins", "losses")}
        own = best[["classifier", "ensemble", "best_member", *names]].rename(columns=names)
        is_best = own.validation_error <= anywhere.validation_error
        found[rival] = pd.concat([own[is_best], anywhere[~is_best]]).sort_index()
    table = pd.concat(found, names=["model"]).reset_index()
    table["samples"] = table["repeat"].map(results.test_samples.to_series())
    table = table.dropna(subset="error")
    # Where only some repeats are combined so far, the others would make the means unlike.
    combined = table.model == "combination"
    in_repeat = combined.groupby([table.train_size, table["repeat"]]).transform("any")
    return table[in_repeat | ~combined.groupby(table.train_size).transform("any")]


def _rows(best: xr.Dataset) -> pd.DataFrame:
    return best.reset_coords().to_dataframe(["train_size", "repeat"])


def mean_errors(results: xr.Dataset, table: pd.DataFrame, of: str = "error") -> xr.DataArray:
    """Over repeats, (model, train_size). A joint that is just the best member is left out."""
    sizes = results.train_size.values
    means = table.groupby(["model", "train_size"])[of].mean()
    means = means.reindex(pd.MultiIndex.from_product([MODELS, sizes])).to_numpy(float, copy=True)
    errors = xr.DataArray(means.reshape(len(MODELS), -1), dims=("model", "train_size"))
    errors = errors.assign_coords(model=list(MODELS), train_size=results.train_size)
    return errors if has_joint(results) else errors.where(errors.model != "joint")


def has_joint(results: xr.Dataset) -> bool:
    """On one feature set, a pool's joint classifier is its best member over again."""
    joined = results.joint_error.notnull()
    alike = results.joint_validation_error == results.best_member_validation_error
    alike &= results.joint_error == results.best_member_error
    several = any("+" in name for name in results.ensemble.values.tolist())
    return bool(np.any(joined if several else joined & ~alike))
