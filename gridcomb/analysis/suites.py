"""The results of several data sets as one Dataset, along the dimension `dataset`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.errors import InputError

POOL, FULL = "pool", "full"  # stand for names that differ from set to set
EVERY = 0  # as a combiner size: all the validation samples that a set has
_OWN = ["machine", "step", "traced", "inputs", "test_set"]  # these stay in each set's own run


def merged(
    results: Mapping[str, xr.Dataset | None],
    sizes: Sequence[float] | None = None,
    counts: Mapping[str, Sequence[int]] | None = None,
) -> xr.Dataset:
    """A set whose results are None has no cell done.

    `sizes` are the shares or counts that were asked for, and `counts` what they came to on each
    set. Without them, each set brings its largest training size, as the share 1.
    """
    done = {name: one for name, one in results.items() if one is not None}
    if not done:
        raise InputError("no data set has results")
    if len(metrics := {one.attrs["metric"] for one in done.values()}) > 1:
        raise InputError(f"the runs were judged by different metrics: {', '.join(sorted(metrics))}")
    names = {dim: _common_names(done, dim) for dim in ("classifier", "ensemble")}
    each = []
    for name, one in done.items():
        own = counts[name] if counts else one.train_size.values[-1:]
        one = one.drop_dims(_OWN, errors="ignore").sel(train_size=list(own))
        one = one.assign(train_samples=one.train_size.variable, **_facts(one))
        largest = one.combiner_size.values[-1]
        coords: dict[str, Any] = {
            "train_size": [1.0] if sizes is None else list(sizes),
            "combiner_size": [EVERY if n == largest else n for n in one.combiner_size.values],
        }
        for dim, renamed in names.items():
            coords[dim] = np.array([renamed[name].get(v, v) for v in one[dim].values], object)
        each.append(one.assign_coords({d: (d, v, one[d].attrs) for d, v in coords.items()}))
    return _concatenated(dict(zip(done, each, strict=True)), list(results))


def _facts(results: xr.Dataset) -> dict[str, Any]:
    counts = json.loads(results.attrs["class_counts"])
    return {
        "n_classes": ((), results.attrs["n_classes"], {"long_name": "classes"}),
        "samples": ((), sum(counts.values()) if counts else np.nan, {"long_name": "labelled rows"}),
    }


def _common_names(done: Mapping[str, xr.Dataset], dim: str) -> dict[str, dict[str, str]]:
    """Where each set's largest pool or ensemble has its own name, one name for them all."""
    key, common = ("pools", POOL) if dim == "classifier" else ("ensembles", FULL)
    parts = {name: json.loads(one.attrs[key]) for name, one in done.items()}
    largest = {name: max(own, key=lambda one: len(own[one])) for name, own in parts.items()}
    alike = len(set(largest.values())) == 1
    return {name: {} if alike else {own: common} for name, own in largest.items()}


def _concatenated(each: dict[str, xr.Dataset], names: list[str]) -> xr.Dataset:
    """Coordinates keep the order in which they first appear, which an outer join would not."""
    first = next(iter(each.values()))
    blanks = {name: "" for name, one in first.items() if one.dtype.kind in "OU"}
    blanks |= {"status": "not applicable", "joint_is_member": False}  # type: ignore[dict-item]
    indexes = {
        dim: list(dict.fromkeys(value for one in each.values() for value in one[dim].values))
        for dim in first.indexes
    }
    of_rules = xr.concat(
        [one[["family", "trained"]] for one in each.values()], "combiner", join="outer"
    )
    aligned = [
        one.drop_vars(["family", "trained"]).reindex(indexes, fill_value=blanks)
        for one in each.values()
    ]
    whole = xr.concat(aligned, "dataset", data_vars="all", coords="minimal", join="exact")
    whole = whole.assign_coords(dataset=list(each))
    whole = whole.reindex(dataset=names, fill_value=blanks | {"status": "missing"})
    whole = whole.assign_coords(of_rules.drop_duplicates("combiner").coords)
    texts = {
        n: (n, v.values.astype(object), v.attrs)
        for n, v in whole.coords.items()
        if v.dtype.kind == "U"
    }
    shared = ("metric", "format_version", "versions", "seed")
    return (
        whole.assign_coords(texts)
        .drop_attrs(deep=False)
        .assign_attrs({k: first.attrs[k] for k in shared})
    )
