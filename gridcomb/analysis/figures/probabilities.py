"""Figures of a model's probabilities."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, PALETTE, SQUARE, Chart
from gridcomb.analysis.probabilities import calibration, threshold_curve
from gridcomb.analysis.source import Run

STEPS = 100  # along each rate, which bounds the points drawn


def plot_calibration(run: Run, of: str | None = None, **cell: Any) -> Chart:
    """The share that came true against the probability given, with 95% intervals."""
    return calibration_figure(calibration(run, of, **cell))


def plot_roc(run: Run, of: str | None = None, **cell: Any) -> Chart:
    """Recall against the rate of false positives, for the rarer of two classes."""
    return roc_figure(threshold_curve(run, of, **cell))


def plot_precision_recall(run: Run, of: str | None = None, **cell: Any) -> Chart:
    """Precision against recall, for the rarer of two classes."""
    return precision_recall_figure(threshold_curve(run, of, **cell))


def calibration_figure(bins: xr.Dataset) -> Chart:
    figure, ax = _square((0, 1), "true probabilities")
    ax.vlines(bins.predicted, bins.low, bins.high, color=PALETTE[0], alpha=0.4, linewidth=1.2)
    ax.plot(bins.predicted, bins.observed, "o", color=PALETTE[0], markersize=5)
    of = f"“{style.label(bins.attrs['class'], 16)}”" if bins.attrs else "the likeliest class"
    style.annotate(ax, "Calibration", f"probability given to {of}", "share that came true")
    style.legend(ax)
    names = {"predicted": "probability given", "observed": "share that came true"}
    return figure.showing(bins.to_dataframe().rename(columns=names).round(4))


def roc_figure(curve: xr.Dataset) -> Chart:
    figure, ax = _square((0, 1), "guessing")
    points = _thinned(curve)
    x, y = (np.r_[0, points[name]] for name in ("false_positive_rate", "recall"))
    ax.plot(x, y, color=PALETTE[0], **LINE)
    title = f"ROC curve of “{style.label(curve.attrs['class'], 16)}”"
    style.annotate(ax, title, "false-positive rate", "recall")
    style.legend(ax, loc="lower right")
    table = points[["threshold", "false_positive_rate", "recall"]].round(4)
    return figure.showing(table.rename(columns={"false_positive_rate": "false-positive rate"}))


def precision_recall_figure(curve: xr.Dataset) -> Chart:
    figure, ax = _square([curve.precision.values[-1]] * 2, "guessing")
    points = _thinned(curve)
    x, y = np.r_[0, points.recall], np.r_[points.precision.iloc[0], points.precision]
    ax.plot(x, y, color=PALETTE[0], drawstyle="steps-pre", **LINE)
    title = f"Precision and recall of “{style.label(curve.attrs['class'], 12)}”"
    style.annotate(ax, title, "recall", "precision")
    style.legend(ax)
    return figure.showing(points[["threshold", "recall", "precision"]].round(4))


def _square(reference: Any, name: str) -> tuple[Chart, Axes]:
    figure, ax = style.panel(SQUARE)
    ax.plot((0, 1), reference, "--", color=style.MUTED, linewidth=0.9, label=name)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, ax


def _thinned(curve: xr.Dataset) -> Any:
    """The first point in each step of either rate, and the last before it."""
    steps = np.floor(STEPS * curve.recall.values) + np.floor(
        STEPS * curve.false_positive_rate.values
    )
    firsts = np.unique(steps, return_index=True)[1]
    kept = np.union1d(firsts, np.r_[firsts[1:] - 1, len(steps) - 1])
    return curve.isel(threshold=kept).to_dataframe().reset_index()
