"""Choosing a cell the only fair way: on validation data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gridcomb.metrics.choice import best

if TYPE_CHECKING:
    import xarray as xr

CHOICES = ("ensemble", "combiner", "combiner_size")


def chosen(results: "xr.Dataset", among: Sequence[str] = CHOICES) -> "xr.Dataset":
    """The results of the cell with the lowest validation error along the dimensions `among`.

    Those dimensions become coordinates that name the choice. A tie goes to the first listed;
    where no cell is done, that is the first, with NaN results.
    """
    import xarray as xr

    among = [dim for dim in among if dim in results.dims]
    if not among:
        return results
    losses = results.validation_error.transpose(..., *among)
    rest, shape = losses.dims[: -len(among)], losses.shape[-len(among) :]
    places = np.unravel_index(best(losses.values.reshape(*losses.shape[: len(rest)], -1)), shape)
    choice = {dim: xr.Variable(rest, place) for dim, place in zip(among, places, strict=True)}
    return results.drop_dims("inputs", errors="ignore").isel(choice)
