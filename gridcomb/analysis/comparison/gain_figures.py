"""Pictures of a suite's gains."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.ticker import MaxNLocator

from gridcomb.analysis.comparison.gains import FACTORS, suite_gains
from gridcomb.analysis.comparison.sources import size_name
from gridcomb.analysis.comparison.tables import gain_table
from gridcomb.analysis.figures import style
from gridcomb.analysis.text import Scale, p_text
from gridcomb.errors import unknown

TITLES = {
    "samples": "Gain against the size of the set",
    "classes": "Gain against classes",
    "diversity": "Gain against diversity",
    "gap": "Gain against the gap between members",
}


def plot_suite_gain(source: Any, **only: Any) -> style.Chart:
    """Gain against training size: a faint line for each data set, and their mean."""
    gains = _gains(source, only)
    scale, x = Scale.of(gains), np.arange(gains.sizes["train_size"])
    figure, ax = style.panel()
    each = scale.factor * gains.gain.values.T
    lines = ax.plot(x, each, color=style.PALETTE[0], alpha=0.3, linewidth=0.8, marker=".", mew=0)
    lines[0].set_label("a data set")
    mean, low, high = (scale.factor * gains[name].values for name in ("mean_gain", "low", "high"))
    look = style.MODEL_STYLES["combination"] | style.LINE
    ax.errorbar(x, mean, [mean - low, high - mean], capsize=3, label="mean, 95% interval", **look)
    style.zero_line(ax)
    ax.set_xticks(x, [*map(size_name, gains.train_size.values)])
    ax.set_xlim(-0.3, x[-1] + 0.3)
    style.annotate(ax, "Gain against training size", "training samples", _gain_name(scale))
    style.legend(ax)
    return figure.showing(gain_table(gains))


def plot_gain_against(source: Any, factor: str, **only: Any) -> style.Chart:
    """Each set's gain at the largest size against "samples", "classes", "diversity" or "gap"."""
    if factor not in FACTORS:
        raise unknown("factor", factor, FACTORS)
    at = _gains(source, only).isel(train_size=-1).sel(factor=factor)
    scale, name = Scale.of(at), FACTORS[factor]
    x, y = at.factor_value.values, scale.factor * at.gain.values
    if factor == "gap" and scale.metric.percent:
        x, name = scale.factor * x, f"{name}, points"
    figure, ax = style.panel()
    rho = f"ρ = {at.correlation.item():.2f}, {p_text(at.correlation_p.item())}"
    look: dict[str, Any] = {"color": style.PALETTE[0], "alpha": 0.7, "mew": 0, "ms": 5}
    ax.plot(x, y, "o", label=rho if at.correlation.notnull() else None, **look)
    style.zero_line(ax)
    if factor == "samples":
        style.log_axis(ax, "x", x)
    if factor == "classes":
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    style.annotate(ax, TITLES[factor], name, _gain_name(scale))
    style.legend(ax, handlelength=0, markerscale=0)
    return figure.showing(pd.DataFrame({"data set": at.dataset.values, name: x, "gain": y}))


def _gains(source: Any, only: dict[str, Any]) -> xr.Dataset:
    if isinstance(source, xr.Dataset) and "mean_gain" in source and not only:
        return source
    return suite_gains(source, **only)


def _gain_name(scale: Scale) -> str:
    return f"gain, {scale.gain_unit}"
