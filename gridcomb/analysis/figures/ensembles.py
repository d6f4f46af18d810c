"""Combinations against their members: a point for each ensemble, size and repeat."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridcomb.analysis.ensembles import against_members
from gridcomb.analysis.figures import style
from gridcomb.analysis.source import ResultsOrRun
from gridcomb.errors import unknown


def plot_members(source: ResultsOrRun, **only: Any) -> Figure:
    """The combination's error against its members' mean error."""
    each = against_members(source, **only)
    figure, ax = style.panel()
    _scatter(ax, 100 * each.mean_member_error, 100 * each.error)
    both = 100 * np.array([each.mean_member_error.where(each.error.notnull()), each.error])
    if (known := both[np.isfinite(both)]).size:
        ends = known.min(), known.max()
        ax.plot(ends, ends, color=style.MUTED, linewidth=0.9, label="equal error")
    for name in "xy":
        style.log_axis(ax, name, both)
    style.annotate(ax, "Combination against members", "members' mean error, %", "combined error, %")
    style.legend(ax, loc="upper left")
    return figure


def plot_diversity(source: ResultsOrRun, measure: str = "q", **only: Any) -> Figure:
    """Relative gain against a measure of diversity."""
    each = against_members(source, **only)
    if measure not in (valid := each.measure.values.tolist()):
        raise unknown("measure", measure, valid)
    figure, ax = style.panel()
    _scatter(ax, each.diversity.sel(measure=measure), 100 * each.relative_gain)
    style.zero_line(ax)
    name = "Yule's Q (lower is more diverse)" if measure == "q" else measure.replace("_", " ")
    style.annotate(ax, "Gain against diversity", name, "best member's errors removed, %")
    style.legend(ax)
    return figure


def _scatter(ax: Axes, x: xr.DataArray, y: xr.DataArray) -> None:
    for name, look in zip(x.classifier.values.tolist(), style.series_styles(), strict=False):
        across, up = (one.sel(classifier=name).values.ravel() for one in (x, y))
        if np.isfinite(up).any():
            size = 4 if y.size > 30 else 6
            ax.plot(across, up, ls="", ms=size, mew=0, alpha=0.7, label=style.label(name), **look)
