"""Whether a difference between two classifiers on one test set is more than chance."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.analysis.choice import CELL, CHOICES

if TYPE_CHECKING:
    import xarray as xr

    from gridcomb.analysis.source import ResultsOrRun

LEVEL = 0.05


def mcnemar(wins: ArrayLike, losses: ArrayLike) -> np.ndarray:
    """The exact two-sided p-value, from the counts of samples that only one side gets right."""
    from scipy.special import betainc

    fewer, more = np.minimum(wins, losses), np.maximum(wins, losses)
    return np.minimum(1, 2 * betainc(np.maximum(more, 1e-300), fewer + 1, 0.5))


def flip_test(leads: np.ndarray, unseen: float = 0) -> np.ndarray:
    """The two-sided p-value for flipping the signs of units' leads, along the last axis.

    It is the normal approximation, with one typical step taken off for continuity. `unseen`
    is a lead that could have occurred, and adds to the noise.
    """
    from scipy.special import erfc

    squares = np.einsum("...n,...n->...", leads, leads)
    step = squares / np.maximum(np.abs(leads).sum(axis=-1), 1e-300)
    excess = np.maximum(np.abs(leads.sum(axis=-1)) - step, 0)
    return erfc(excess / np.sqrt(np.maximum(2 * (squares + unseen**2), 1e-300)))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values along the last axis. A NaN is no test, and stays NaN."""
    p = np.asarray(p_values, float)
    order = p.argsort(axis=-1)
    left = np.isfinite(p).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    adjusted = np.maximum.accumulate(left * np.take_along_axis(p, order, -1), axis=-1)
    return np.take_along_axis(np.minimum(adjusted, 1), order.argsort(axis=-1), -1)


def corrected(source: ResultsOrRun) -> xr.Dataset:
    """Every cell's paired tests, with Holm's correction within a repeat, classifier and size.

    A fixed rule is the same at every combiner size, and so counts as one test.
    """
    from gridcomb.analysis.source import described, results_of

    results = results_of(source)
    tests = results[["p_value", "joint_p_value"]].transpose(*CELL)
    own = results.trained | (results.combiner_size == results.combiner_size[0])

    def adjust(p: xr.DataArray) -> xr.DataArray:
        values = p.where(own).values
        families = values.reshape(*values.shape[: -len(CHOICES)], -1)
        p = p.copy(data=holm(families).reshape(values.shape))
        return p.where(own, p.isel(combiner_size=0, drop=True))

    return described(
        tests.map(adjust),
        p_value="paired test against the best member, after Holm's correction",
        joint_p_value="paired test against the joint classifier, after Holm's correction",
    )
