"""Whether a model's probabilities are true, and how well they rank two classes.

`of` is "combination", "best_member" or "joint", and by default the recommended model.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.paired import wilson
from gridcomb.analysis.source import Run, described, needs_run
from gridcomb.errors import NotApplicable

BINS = 10


def calibration(run: Run, of: str | None = None, **cell: Any) -> xr.Dataset:
    """How often it was right, for each tenth of the probabilities that it gave.

    They are those of the rarer of two classes, or among more classes, of the likeliest.
    """
    return calibration_of(labelled_probabilities(run, of, **cell))


def threshold_curve(run: Run, of: str | None = None, **cell: Any) -> xr.Dataset:
    """The ROC and precision-recall curves of the rarer of two classes, as a threshold falls."""
    return threshold_curve_of(labelled_probabilities(run, of, **cell))


def labelled_probabilities(run: Run, of: str | None = None, **cell: Any) -> xr.DataArray:
    """(sample, class), with each sample's class index as `truth`."""
    if needs_run(run).index.format_version == 1:
        raise NotApplicable("a run of format 1 has no calibrated probabilities; run it again")
    found = run.probabilities(of, **cell)
    return found.assign_coords(truth=("sample", run.stored.truth("y")[found["sample"].values]))


def _rarer(probabilities: xr.DataArray) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    y = probabilities.truth.values
    k = int(y.mean() <= 0.5)
    return probabilities.values[:, k], y == k, {"class": str(probabilities["class"].values[k])}


def calibration_of(probabilities: xr.DataArray) -> xr.Dataset:
    if probabilities.sizes["class"] == 2:
        p, true, attributes = _rarer(probabilities)
    else:
        p, true = probabilities.values.max(axis=1), probabilities.values.argmax(axis=1)
        true, attributes = true == probabilities.truth.values, {}
    table = pd.DataFrame({"predicted": p, "observed": true})
    bins = table.groupby(np.minimum(p * BINS, BINS - 1).astype(int))
    table = bins.mean().assign(samples=bins.size()).rename_axis("bin")
    table[["low", "high"]] = list(map(wilson, table.observed, table.samples, strict=True))
    return described(
        table.to_xarray().assign_attrs(attributes),
        predicted="mean probability given",
        observed="share that came true",
        samples="test samples",
        low="lower end of that share's 95% interval",
        high="upper end of that share's 95% interval",
    )


def threshold_curve_of(probabilities: xr.DataArray) -> xr.Dataset:
    if probabilities.sizes["class"] != 2 or np.ptp(probabilities.truth.values) == 0:
        raise NotApplicable("ROC and precision-recall curves need test samples of just two classes")
    p, true, attributes = _rarer(probabilities)
    thresholds, place = np.unique(-p, return_inverse=True)
    hits, flagged = np.bincount(place, true).cumsum(), np.bincount(place).cumsum()
    rates = {
        "recall": hits / true.sum(),
        "false_positive_rate": (flagged - hits) / (~true).sum(),
        "precision": hits / flagged,
    }
    found = {name: ("threshold", values) for name, values in rates.items()}
    return described(
        xr.Dataset(found, {"threshold": -thresholds}, attributes),
        recall="share of the class whose probability is at least the threshold",
        false_positive_rate="the same share of the other class",
        precision="share of those samples that are of the class",
    )
