"""What analysis works on: a results Dataset, or a run, which also has each sample's outputs."""

import json
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import CELL
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import Metric, metric_of


class Run(Protocol):
    """The part of `gridcomb.open_run`'s value that analysis needs."""

    store: Any
    stored: Any
    index: Any

    @property
    def results(self) -> xr.Dataset: ...

    @property
    def classes(self) -> np.ndarray: ...

    def fits_of(self, of: str, cell: dict[str, Any]) -> list[Any]: ...

    def key(self, cell: dict[str, Any], fit: Any) -> str: ...

    def probabilities(self, of: str | None = None, **coordinates: Any) -> xr.DataArray: ...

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


def results_of(
    source: ResultsOrRun, only: Mapping[str, Any] | None = None, suite: bool = False
) -> xr.Dataset:
    """The results with all their dimensions, narrowed to a value or a list along some."""
    results = getattr(source, "results", source)
    if not isinstance(results, xr.Dataset) or "validation_error" not in results:
        raise InputError("expected what gridcomb.run, open_results or open_run returns")
    dims = ("dataset", *CELL) if "dataset" in results.coords else CELL
    if "dataset" in dims and not suite:
        raise InputError("these are a suite's results: use `compare`, or open one set's folder")
    for dim in dims:
        if dim not in results.dims:
            raise InputError(f"the results have lost {dim!r}; select with a list: {dim}=[...]")
    for dim, wanted in (only or {}).items():
        if dim not in dims:
            raise unknown("dimension", dim, dims)
        valid, wanted = results[dim].values.tolist(), np.atleast_1d(wanted).tolist()
        for value in wanted or [None]:
            if value not in valid:
                raise unknown(dim, value, map(str, valid))
        results = results.isel({dim: [k for k, value in enumerate(valid) if value in wanted]})
    return results


def fact(results: xr.Dataset, name: str) -> Any:
    """An attribute that is stored as JSON."""
    return json.loads(results.attrs[name])


def metric_in(results: xr.Dataset) -> Metric:
    return metric_of([results.attrs["metric"], fact(results, "costs")])


def scores_of(results: xr.Dataset, name: str = "score") -> xr.DataArray:
    """In the metric that the run was asked for."""
    return results[name].sel(metric=results.attrs["metric"], drop=True)


def own_outputs(results: xr.Dataset) -> bool:
    """Whether the members are outputs that the user brought, with no classifier of ours."""
    return "data" not in fact(results, "grid")


def combining_rows(results: xr.Dataset) -> list[str]:
    """The classifiers that have a combination, but for those that a pool speaks for."""
    done = results.validation_score.notnull().transpose("classifier", ...).values
    rows = [row for row, one in zip(results.classifier.values, done, strict=True) if one.any()]
    pools = fact(results, "pools")
    pooled = {kind for row in rows if len(pools[row]) > 1 for kind in pools[row]}
    return [row for row in rows if row not in pooled]


def resampled(results: xr.Dataset) -> bool:
    """Whether there are several folds, so that one's validation rows are another's test rows."""
    return bool(fact(results, "grid").get("data", {}).get("resampling", "holdout") != "holdout")


def described(dataset: xr.Dataset, **long_names: str) -> xr.Dataset:
    for name, long_name in long_names.items():
        dataset[name].attrs = {"long_name": long_name}
    return dataset
