"""What analysis works on: a results Dataset, or a run, which also has each sample's outputs."""

import json
import re
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import CHOICES
from gridcomb.errors import InputError, unknown

CELL = ("repeat", "classifier", "train_size", *CHOICES)


class Run(Protocol):
    """The part of `gridcomb.open_run`'s value that analysis needs."""

    @property
    def results(self) -> xr.Dataset: ...

    def predictions(self, **coordinates: Any) -> xr.Dataset: ...

    def profiles(self, **coordinates: Any) -> xr.DataArray: ...

    def supports(self, **coordinates: Any) -> xr.DataArray: ...

    def images(self, samples: Any) -> np.ndarray | None: ...


ResultsOrRun = xr.Dataset | Run


def run_of(source: ResultsOrRun) -> Run | None:
    return None if isinstance(source, xr.Dataset) else source


def needs_run(source: ResultsOrRun) -> Run:
    if isinstance(source, xr.Dataset) or not hasattr(source, "predictions"):
        raise InputError("this needs each sample's outputs: pass gridcomb.open_run(folder)")
    return source


def results_of(source: ResultsOrRun, only: Mapping[str, Any] | None = None) -> xr.Dataset:
    """The results with all their dimensions, narrowed to a value or a list along some."""
    results = getattr(source, "results", source)
    if not isinstance(results, xr.Dataset) or "validation_error" not in results:
        raise InputError("expected what gridcomb.run, open_results or open_run returns")
    for dim in CELL:
        if dim not in results.dims:
            raise InputError(f"the results have lost {dim!r}; select with a list: {dim}=[...]")
    for dim, wanted in (only or {}).items():
        if dim not in CELL:
            raise unknown("dimension", dim, CELL)
        valid, wanted = results[dim].values.tolist(), np.atleast_1d(wanted).tolist()
        for value in wanted or [None]:
            if value not in valid:
                raise unknown(dim, value, map(str, valid))
        results = results.isel({dim: [k for k, value in enumerate(valid) if value in wanted]})
    return results


def grid_of(results: xr.Dataset) -> dict[str, Any]:
    return dict(json.loads(results.attrs.get("grid", "{}")))


def resampled(results: xr.Dataset) -> bool:
    """Whether there are several folds, so that one's validation rows are another's test rows."""
    return bool(grid_of(results).get("data", {}).get("resampling", "holdout") != "holdout")


def classes_of(results: xr.Dataset) -> int:
    return int(re.findall(r"([\d,]+) classes", results.attrs["data"])[-1].replace(",", ""))


def described(dataset: xr.Dataset, **long_names: str) -> xr.Dataset:
    for name, long_name in long_names.items():
        dataset[name].attrs = {"long_name": long_name}
    return dataset
