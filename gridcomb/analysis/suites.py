"""The results of several data sets as one Dataset, along the dimension `dataset`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.source import fact, metric_in
from gridcomb.errors import InputError

POOL, FULL = "pool", "full"  # stand for names that differ from set to set
EVERY = 0  # as a combiner size: all the validation samples that a set has
SPARSEST = 4  # the most that a dimension may grow by names that few sets share
_OWN = ["machine", "step", "traced", "inputs", "test_set"]  # these stay in each set's own run
_SHARED = ("metric", "format_version", "versions", "seed")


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
    rows, ensembles = _common_names(done, "pools", POOL), _common_names(done, "ensembles", FULL)
    each = {}
    for name, one in done.items():
        own = counts[name] if counts else one.train_size.values[-1:]
        one = one.assign(fit_seconds=one.fit_seconds.sum("inputs", min_count=1, keep_attrs=True))
        one = one.drop_dims(_OWN, errors="ignore").sel(train_size=list(own))
        labels: dict[str, list[Any]] = {
            "train_size": [1.0] if sizes is None else list(sizes),
            "combiner_size": _combiner_sizes(one),
            "classifier": [rows[name].get(v, v) for v in one.classifier.values],
            "ensemble": [ensembles[name].get(v, v) for v in one.ensemble.values],
        }
        coords = {dim: (dim, _array(values), one[dim].attrs) for dim, values in labels.items()}
        each[name] = one.assign(_facts(one)).assign_coords(coords)
    whole = _stacked(each, list(results))
    whole.train_size.attrs = {"long_name": "training samples, as a share or a count"}
    first = next(iter(done.values()))
    return whole.assign_attrs({key: first.attrs[key] for key in _SHARED})


def _combiner_sizes(results: xr.Dataset) -> list[int]:
    *smaller, largest = results.combiner_size.values.tolist()
    asked = fact(results, "grid").get("grid", {}).get("combiner_sizes", ["all"])
    return [*smaller, largest if largest in asked and "all" not in asked else EVERY]


def _facts(results: xr.Dataset) -> dict[str, Any]:
    """What a set's attributes say, as variables."""
    pools, ensembles = fact(results, "pools"), fact(results, "ensembles")
    rows, features = results.classifier.values.tolist(), results.features.values.tolist()
    scores = results.member_validation_score.transpose("repeat", "train_size", ...).values
    losses, shape = metric_in(results).flipped(scores), (len(rows), results.sizes["ensemble"])
    members, gap = np.zeros(shape, int), np.full((*shape, *scores.shape[:2]), np.nan)
    for i, j in np.ndindex(shape):
        kinds, sets = pools[rows[i]], ensembles[results.ensemble.values[j]]
        members[i, j] = len(kinds) * len(sets)
        if set(kinds) <= set(rows) and set(sets) <= set(features):
            own = losses[:, :, [*map(rows.index, kinds)]][..., [*map(features.index, sets)]]
            gap[i, j] = own.mean(axis=(2, 3)) - own.min(axis=(2, 3))
    counts = fact(results, "class_counts")
    facts = {
        "train_samples": ("train_size", results.train_size.values, "training samples"),
        "n_classes": ((), results.attrs["n_classes"], "classes"),
        "samples": ((), sum(counts.values()) if counts else np.nan, "labelled rows"),
        "data_digest": ((), np.array(results.attrs["data_digest"], object), "digest of the data"),
        "n_members": (("classifier", "ensemble"), members, "members"),
        "member_gap": (
            ("repeat", "classifier", "train_size", "ensemble"),
            gap.transpose(2, 0, 3, 1),
            "the best member's lead over the members' mean, on validation",
        ),
    }
    return {name: (dims, values, {"long_name": n}) for name, (dims, values, n) in facts.items()}


def _common_names(
    done: Mapping[str, xr.Dataset], key: str, common: str
) -> dict[str, dict[str, str]]:
    """Where the sets do not share their largest pool or ensemble, one name for each set's own."""
    parts = {name: fact(one, key) for name, one in done.items()}
    largest = {}
    for name, own in parts.items():
        most = max(map(len, own.values()))
        largest[name] = [label for label, held in own.items() if len(held) == most]
    if set.intersection(*map(set, largest.values())):
        return {name: {} for name in done}
    while any(common in own for own in parts.values()):
        common += "*"
    return {name: {labels[0]: common} for name, labels in largest.items()}


def _stacked(each: dict[str, xr.Dataset], names: list[str]) -> xr.Dataset:
    """Labels keep the order in which they first appear, which xarray's outer join would not."""
    first = next(iter(each.values()))
    own = {name: {dim: one[dim].values.tolist() for dim in one.dims} for name, one in each.items()}
    labels = {dim: _union(dim, [one.get(dim, []) for one in own.values()]) for dim in first.dims}
    places = {dim: {label: k for k, label in enumerate(known)} for dim, known in labels.items()}
    variables = {}
    for key, like in [
        *first.data_vars.items(),
        ("family", first.family),
        ("trained", first.trained),
    ]:
        if not all(labels[dim] for dim in like.dims):
            continue
        of_rules = key in first.coords
        blank: Any = {"O": "", "U": "", "b": False}.get(like.dtype.kind, np.nan)
        kind = object if isinstance(blank, str) else np.result_type(like.dtype, blank)
        shape = [len(labels[dim]) for dim in like.dims]
        values = np.full([1 if of_rules else len(names), *shape], blank, kind)
        if key == "status":
            values[...] = "missing"
        for row, name in enumerate(names):
            if name not in each or key not in each[name].variables:
                continue
            if key == "status":
                values[row] = "not applicable"
            to = [[places[d][v] for v in own[name][d] if v in places[d]] for d in like.dims]
            kept = [[k for k, v in enumerate(own[name][d]) if v in places[d]] for d in like.dims]
            given = each[name].variables[key].transpose(*like.dims).values
            values[np.ix_([0 if of_rules else row], *to)] = given[np.ix_(*kept)]
        dims = like.dims if of_rules else ("dataset", *like.dims)
        variables[key] = dims, values[0] if of_rules else values, like.attrs
    coords = {dim: (dim, _array(known), first[dim].attrs) for dim, known in labels.items() if known}
    coords["dataset"] = "dataset", _array(names), {"long_name": "data set"}
    return xr.Dataset(variables, coords).set_coords(["family", "trained"])


def _union(dim: Any, lists: list[list[Any]]) -> list[Any]:
    """Members and ensembles under each set's own names would fill the memory with blanks."""
    labels = list(dict.fromkeys(label for one in lists for label in one))
    if dim == "combiner_size":
        return sorted(labels, key=lambda size: (size == EVERY, size))
    if dim not in ("member", "ensemble") or len(labels) <= SPARSEST * max(map(len, lists)):
        return labels
    return [] if dim == "member" else [v for v in labels if all(v in one for one in lists)]


def _array(values: list[Any]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None)
