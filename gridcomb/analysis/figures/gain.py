"""Error and gain against training size."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridcomb.analysis.curves import learning_curves
from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, MODEL_STYLES
from gridcomb.analysis.gain import gain_curve
from gridcomb.analysis.source import Source
from gridcomb.analysis.text import NAMES

COLUMNS = 4


def plot_gain(source: Source, **only: Any) -> Figure:
    """Test error, and gain with its 95% interval, against training size for each classifier."""
    curves = combined(gain_curve(source, **only))
    if len(curves) == 1:
        figure, axes = style.panels(1, 2)
        draw_errors(
            axes[0, 0], curves[0], f"Test error of {style.label(curves[0].classifier.item(), 26)}"
        )
        draw_gain(axes[0, 1], curves[0], "Gain from combining, with 95% intervals")
        return figure
    columns = min(len(curves), COLUMNS)
    figure, axes = style.panels(
        2 * -(-len(curves) // columns), columns, (max(3, 8.8 / columns), 2.8)
    )
    tops, bottoms = axes[::2].ravel(), axes[1::2].ravel()
    errors = np.array([curve.error.values for curve in curves])
    for k, (top, bottom, curve) in enumerate(zip(tops, bottoms, curves, strict=False)):
        top.sharey(tops[0])
        bottom.sharey(bottoms[0])
        draw_errors(top, curve, style.label(curve.classifier.item(), 26), errors, keyed=not k)
        draw_gain(bottom, curve, "", keyed=not k)
        top.set_xlabel("")
        top.tick_params(labelbottom=False)
        if k % columns:
            top.set_ylabel("")
            bottom.set_ylabel("")
    for ax in *tops[len(curves) :], *bottoms[len(curves) :]:
        ax.remove()
    return figure


def combined(curve: xr.Dataset) -> list[xr.Dataset]:
    """Each classifier that has a combination, or all where none has."""
    each = [curve.isel(classifier=k) for k in range(curve.sizes["classifier"])]
    return [one for one in each if one.gain.notnull().any()] or each


def draw_errors(
    ax: Axes, curve: xr.Dataset, title: str, scale: Any = None, keyed: bool = True
) -> None:
    x = style.positions(curve.train_size)
    for model, look in MODEL_STYLES.items():
        if (errors := 100 * curve.error.sel(model=model)).notnull().any():
            ax.plot(x, errors, label=NAMES[model], **look, **LINE)
    style.log_axis(ax, "y", curve.error if scale is None else scale)
    style.annotate(ax, title, _sizes(ax, curve), "test error, %")
    if keyed:
        style.legend(ax)


def draw_gain(ax: Axes, curve: xr.Dataset, title: str, keyed: bool = True) -> None:
    x = style.positions(curve.train_size)
    for rival, nudge in zip(curve.rival.values.tolist(), (0.99, 1.01), strict=True):
        gain, low, high = (100 * curve[n].sel(rival=rival).values for n in ("gain", "low", "high"))
        if np.isfinite(gain).any():
            look = MODEL_STYLES[rival]
            ax.fill_between(x * nudge, low, high, color=look["color"], alpha=0.13, linewidth=0)
            ax.vlines(x * nudge, low, high, color=look["color"], alpha=0.55, linewidth=1.2)
            ax.plot(x * nudge, gain, label=f"over the {NAMES[rival]}", **look, **LINE)
    style.zero_line(ax)
    style.annotate(ax, title, _sizes(ax, curve), "gain, percentage points")
    if keyed:
        style.legend(ax)


def _sizes(ax: Axes, curve: xr.Dataset) -> str:
    return style.size_axis(ax, curve.train_size.values.tolist(), curve.labels_used.values.tolist())


def plot_learning_curves(source: Source, **only: Any) -> Figure:
    """Measured errors, and dashed on a shaded ground, their extrapolation."""
    curves = learning_curves(source, **only)
    figure, ax = style.panel()
    sizes, last = curves.train_size.values.tolist(), int(curves.measured_to.max())
    for model, look in MODEL_STYLES.items():
        one = curves.sel(model=model)
        if one.error.notnull().any():
            ax.plot(style.positions(sizes), 100 * one.error, label=NAMES[model], **look, **LINE)
            beyond = one.curve.where(one.samples >= one.measured_to)
            ax.plot(one.samples, 100 * beyond, "--", color=look["color"], **LINE)
    if curves.curve.where(curves.samples > last).notnull().any():
        sizes.append(int(curves.samples[-1]))
        ax.axvspan(last, 2 * sizes[-1], color=style.FAINT, alpha=0.6, linewidth=0)
        ax.text(
            0.99,
            0.97,
            "extrapolated",
            transform=ax.transAxes,
            ha="right",
            va="top",
            size=8.5,
            color=style.MUTED,
        )
    style.log_axis(ax, "y", curves.curve)
    style.annotate(ax, "Learning curves", style.size_axis(ax, sizes), "test error, %")
    style.legend(ax, loc="lower left")
    return figure
