"""Choosing a cell the only fair way: on validation data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

CHOICES = ("ensemble", "combiner", "combiner_size")


def chosen(results: "xr.Dataset", among: Sequence[str] = CHOICES) -> "xr.Dataset":
    """The results of the cell with the lowest validation error along the dimensions `among`.

    Those dimensions become coordinates that name the choice. A tie goes to the first listed;
    where no cell is done, that is the first, with NaN results.
    """
    among = [dim for dim in among if dim in results.dims]
    if not among:
        return results
    best = results.validation_error.fillna(float("inf")).argmin(among)
    return results.drop_dims("inputs", errors="ignore").isel(best)
