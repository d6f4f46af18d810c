"""Combinations against their members: a point for each ensemble, size and repeat."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from gridcomb.analysis.ensembles import against_members
from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import Chart
from gridcomb.analysis.source import ResultsOrRun
from gridcomb.analysis.text import PERCENT, Scale
from gridcomb.errors import unknown


def plot_members(source: ResultsOrRun, **only: Any) -> Chart:
    """The combination's error against its members' mean; in another metric, against the best."""
    each = against_members(source, **only)
    (figure, ax), scale = style.panel(), Scale.of(each)
    members, x, y = each.best_member_score, "best member's {}", scale.heading("combined {}")
    if scale.metric.name == "error":
        members, x = each.mean_member_error, "members' mean {}"
    x = scale.heading(x)
    table = _scatter(ax, each, {x: scale.shown(members), y: scale.shown(each.score)})
    if (both := table[[x, y]].to_numpy()).size:
        ends = both.min(), both.max()
        ax.plot(ends, ends, color=style.MUTED, linewidth=0.9, label="no difference")
    for name in "xy":
        style.log_axis(ax, name, both)
    style.annotate(ax, "Combination against members", x, y)
    style.legend(ax)
    return figure.showing(table)


def plot_diversity(source: ResultsOrRun, measure: str = "q", **only: Any) -> Chart:
    """Relative gain against a measure of diversity."""
    each = against_members(source, **only)
    if measure not in (valid := each.measure.values.tolist()):
        raise unknown("measure", measure, valid)
    figure, ax = style.panel()
    x = "Yule's Q (lower is more diverse)" if measure == "q" else measure.replace("_", " ")
    y = "best member's loss removed, %"
    diversity = each.diversity.sel(measure=measure).values.round(4)
    table = _scatter(ax, each, {x: diversity, y: PERCENT.shown(each.relative_gain)})
    style.zero_line(ax)
    style.annotate(ax, "Gain against diversity", x, y)
    style.legend(ax)
    return figure.showing(table)


def _scatter(ax: Axes, each: xr.Dataset, values: dict[str, np.ndarray]) -> pd.DataFrame:
    """`values` holds x and then y, in the shape of `each.score`."""
    table = each.score.reset_coords(drop=True).to_dataframe().reset_index()
    table = table.assign(**{name: one.ravel() for name, one in values.items()}).dropna()
    size, groups = 4 if len(table) > 30 else 6, table.groupby("classifier", sort=False)
    for (name, rows), look in zip(groups, style.series_styles(), strict=False):
        x, y = (rows[column] for column in values)
        label = style.label(name) if len(groups) > 1 else None
        ax.plot(x, y, ls="", ms=size, mew=0, alpha=0.7, label=label, **look)
    places = [d for d in ("ensemble", "classifier", "train_size", "repeat") if each.sizes[d] > 1]
    return table[[*places, *values]].rename(columns={"train_size": "training samples"})
