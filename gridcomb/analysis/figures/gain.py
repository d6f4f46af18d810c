"""Error and gain against training size."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gridcomb.analysis.curves import learning_curves
from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, MODEL_STYLES
from gridcomb.analysis.gain import gain_curve
from gridcomb.analysis.source import ResultsOrRun
from gridcomb.analysis.text import NAMES

COLUMNS = 4


def plot_gain(source: ResultsOrRun, **only: Any) -> Figure:
    """Test error, and gain with its 95% interval, against training size for each classifier."""
    curves = combined(gain_curve(source, **only))
    if len(curves) == 1:
        figure, axes = style.panels(1, 2)
        name = style.label(curves[0].classifier.item(), 26)
        draw_errors(axes[0, 0], curves[0], f"Test error of {name}")
        draw_gain(axes[0, 1], curves[0], "Gain from combining, with 95% intervals")
        for ax in axes.flat:
            style.legend(ax)
        return figure
    columns = min(len(curves), COLUMNS)
    rows = 2 * math.ceil(len(curves) / columns)
    figure, axes = style.panels(rows, columns, (max(3, 8.8 / columns), 2.8))
    for k, (top, bottom) in enumerate(zip(axes[::2].flat, axes[1::2].flat, strict=True)):
        if k >= len(curves):
            top.remove()
            bottom.remove()
            continue
        draw_column(top, bottom, curves[k], curves)
        for ax in (top, bottom) if k % columns else ():
            ax.set_ylabel("")
    keys = {line.get_label(): line for ax in figure.axes for line in ax.lines}
    names = [name for name in NAMES.values() if name in keys]
    figure.legend(
        [keys[name] for name in names],
        names,
        loc="outside upper center",
        ncols=len(names),
        frameon=False,
        labelcolor=style.INK,
    )
    note = "Gain is a rival's error minus the combination's; the bars are 95% intervals."
    figure.supxlabel(note, fontsize=9, color=style.MUTED)
    return figure


def combined(curve: xr.Dataset) -> list[xr.Dataset]:
    """Each classifier that has a combination, or all where none has."""
    each = [curve.isel(classifier=k) for k in range(curve.sizes["classifier"])]
    return [one for one in each if one.gain.notnull().any()] or each


def draw_column(top: Axes, bottom: Axes, curve: xr.Dataset, curves: list[xr.Dataset]) -> None:
    """One classifier's errors above its gains, on scales that suit all the `curves`."""
    errors = 100 * np.ravel([one.error for one in curves])
    gains = 100 * np.ravel([[one.low, one.high] for one in curves])
    for ax, values in (top, errors), (bottom, gains):
        ax.update_datalim(np.c_[values, values], updatex=False)
    draw_errors(top, curve, style.label(curve.classifier.item(), 26), errors)
    draw_gain(bottom, curve, "")
    top.set_xlabel("")
    top.tick_params(labelbottom=False)


def draw_errors(ax: Axes, curve: xr.Dataset, title: str, scale: Any = None) -> None:
    x = style.positions(curve.train_size)
    for model, look in MODEL_STYLES.items():
        if (errors := 100 * curve.error.sel(model=model)).notnull().any():
            ax.plot(x, errors, label=NAMES[model], **look, **LINE)
    style.log_axis(ax, "y", curve.error if scale is None else scale)
    style.annotate(ax, title, _sizes(ax, curve), "test error, %")


def draw_gain(ax: Axes, curve: xr.Dataset, title: str) -> None:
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


def _sizes(ax: Axes, curve: xr.Dataset) -> str:
    return style.size_axis(ax, curve.train_size.values.tolist(), curve.labels_used.values.tolist())


def plot_learning_curves(source: ResultsOrRun, **only: Any) -> Figure:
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
