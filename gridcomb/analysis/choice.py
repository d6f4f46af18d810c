"""Choosing a cell the only fair way: on validation data."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gridcomb.metrics.choice import best
from gridcomb.metrics.table import METRICS

if TYPE_CHECKING:
    import xarray as xr

CHOICES = ("ensemble", "combiner", "combiner_size")
CELL = ("repeat", "classifier", "train_size", *CHOICES)
MODELS = ("combination", "best_member", "joint")


class Choice(NamedTuple):
    """One model, the same in every repeat."""

    cell: dict[str, Any]  # where it is found, in the first repeat that has it
    selection_loss: float


def chosen(results: xr.Dataset, among: Sequence[str] = CHOICES) -> xr.Dataset:
    """The results of the cell with the lowest `selection_loss` along the dimensions `among`.

    Those dimensions become coordinates that name the choice. A tie goes to the first listed;
    where no cell is done, that is the first, with NaN results.
    """
    import xarray as xr

    among = [dim for dim in among if dim in results.dims]
    if not among:
        return results
    # Results of format 1 lack it where xarray alone has opened them.
    losses = results["selection_loss" if "selection_loss" in results else "validation_error"]
    losses = losses.transpose(..., *among)
    rest, shape = losses.dims[: -len(among)], losses.shape[-len(among) :]
    places = np.unravel_index(best(losses.values.reshape(*losses.shape[: len(rest)], -1)), shape)
    choice = {dim: xr.Variable(rest, place) for dim, place in zip(among, places, strict=True)}
    return results.drop_dims("inputs", errors="ignore").isel(choice)


def recommended(results: xr.Dataset, of: str | None = None) -> tuple[str, dict[str, Any]]:
    """Which of `MODELS` to use, and its cell, at the `leading_size`.

    The terminal, the report and `export` all ask here.
    """
    size = leading_size(results, of)
    found = choices(results, size, MODELS if of is None else [of])
    if not found:
        return of or MODELS[0], _cell(results, (0, 0, size))
    return (kind := preferred(found)), found[kind].cell


def leading_size(results: xr.Dataset, of: str | None = None) -> int:
    """The place of the largest size that has a combination, or failing that, any model."""
    for kind in MODELS if of is None else [of]:
        known = np.isfinite(values_of(results, f"{prefix_of(kind)}validation_score"))
        if len(sizes := np.nonzero(known)[2]):
            return int(sizes.max())
    return results.sizes["train_size"] - 1


def preferred(found: dict[str, Choice]) -> str:
    return [*found][int(best([one.selection_loss for one in found.values()]))]


def choices(results: xr.Dataset, size: int, kinds: Sequence[str] = MODELS) -> dict[str, Choice]:
    """At the size in this place, the model of each kind that does best over the repeats."""
    metric, found = METRICS[results.attrs["metric"]], {}
    for kind in kinds:
        ranked = judged = values_of(results, f"{prefix_of(kind)}selection_loss")[:, :, size]
        if kind != "combination":
            ranked = metric.flipped(values_of(results, f"{kind}_validation_score")[:, :, size])
        # On one table the joint classifiers are the members, and count only if asked for.
        if kind == "joint" and ((own := _distinct_joints(results, size)).any() or len(kinds) > 1):
            ranked = np.where(own, ranked, np.nan)
        if not (counts := np.isfinite(ranked).sum(axis=0)).any():
            continue
        # In an unfinished run, compare only those that have the most repeats.
        sums = np.where(counts == counts.max(), np.nansum(ranked, axis=0), np.nan)
        row, *rest = np.unravel_index(best(sums.ravel()), sums.shape)
        repeats = np.flatnonzero(np.isfinite(np.moveaxis(ranked, 0, -1)[row, *rest]))
        first = repeats[0]
        if kind != "combination":  # repeats may differ in which classifier is best
            variable = "best_member" if kind == "best_member" else "joint_classifier"
            names = values_of(results, variable)[repeats, row, size, *rest].tolist()
            first = repeats[names.index(Counter(names).most_common(1)[0][0])]
        loss = float(judged[repeats, row, *rest].mean())
        found[kind] = Choice(_cell(results, (first, row, size, *rest)), loss)
    return found


def _distinct_joints(results: xr.Dataset, size: int) -> np.ndarray:
    """Not a member over again, nor a pool's, which is that of one of its types."""
    pools, rows = json.loads(results.attrs["pools"]), results.classifier.values.tolist()
    own = [len(pools[row]) == 1 or not set(pools[row]) <= set(rows) for row in rows]
    return ~values_of(results, "joint_is_member")[:, :, size] & np.array(own)[:, None]


def prefix_of(kind: str) -> str:
    """Of the results' variables for this kind of model."""
    return "" if kind == "combination" else f"{kind}_"


def values_of(results: xr.Dataset, name: str) -> np.ndarray:
    """With the axes in the order of `CELL`."""
    variable = results.variables[name]
    return variable.transpose(*(dim for dim in CELL if dim in variable.dims), ...).values


def _cell(results: xr.Dataset, place: tuple[Any, ...]) -> dict[str, Any]:
    pairs = zip(CELL, (*place, 0, 0, 0), strict=False)
    return {dim: results.variables[dim].values.tolist()[k] for dim, k in pairs}
