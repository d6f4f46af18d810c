"""Choosing a cell the only fair way: on validation data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.metrics.choice import best
from gridcomb.metrics.table import METRICS

if TYPE_CHECKING:
    import xarray as xr

CHOICES = ("ensemble", "combiner", "combiner_size")
MODELS = ("combination", "best_member", "joint")


def chosen(results: "xr.Dataset", among: Sequence[str] = CHOICES) -> "xr.Dataset":
    """The results of the cell with the lowest `selection_loss` along the dimensions `among`.

    Those dimensions become coordinates that name the choice. A tie goes to the first listed;
    where no cell is done, that is the first, with NaN results.
    """
    import xarray as xr

    among = [dim for dim in among if dim in results.dims]
    if not among:
        return results
    losses = results.selection_loss.transpose(..., *among)
    rest, shape = losses.dims[: -len(among)], losses.shape[-len(among) :]
    places = np.unravel_index(best(losses.values.reshape(*losses.shape[: len(rest)], -1)), shape)
    choice = {dim: xr.Variable(rest, place) for dim, place in zip(among, places, strict=True)}
    return results.drop_dims("inputs", errors="ignore").isel(choice)


def recommended(results: "xr.Dataset", of: str | None = None) -> tuple[str, dict[str, Any]]:
    """Which of `MODELS` to use, and its cell, at the largest training size that has a result.

    The terminal, the report and `export` all ask here. Repeats are averaged.
    """
    metric, dims = METRICS[results.attrs["metric"]], ("classifier", *CHOICES)
    for k in reversed(range(results.sizes["train_size"])):
        at, found = results.isel(train_size=k), {}
        for model in MODELS if of is None else [of]:
            if model == "combination":
                ranked = judged = at.selection_loss
            else:
                ranked = metric.flipped(at[f"{model}_validation_score"])
                judged = at[f"{model}_selection_loss"]
            ranked, judged = (
                one.mean("repeat").transpose(*dims[: one.ndim - 1]) for one in (ranked, judged)
            )
            place = np.unravel_index(best(ranked.values.ravel()), ranked.shape)
            if not np.isnan(ranked.values[place]):
                found[model] = judged.values[place], place
        if found:
            break
    winner = [*found][int(best([loss for loss, _ in found.values()]))] if found else of or MODELS[0]
    indices = [*(found[winner][1] if found else ()), 0, 0, 0, 0]
    size = results.train_size.values[k if found else -1].item()
    cell = {dim: results[dim].values.tolist()[i] for dim, i in zip(dims, indices, strict=False)}
    return winner, {"train_size": size} | cell
