"""Figures of a run's outputs for each sample."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, MODEL_STYLES, SQUARE, Chart
from gridcomb.analysis.samples import bias_variance, confusion, profile_covariance, reject_curve
from gridcomb.analysis.source import Run, needs_run, results_of
from gridcomb.analysis.text import NAMES, PERCENT

MOST_CLASSES = 16
LEVELS = np.linspace(0, 0.5, 51)  # of rejection
REJECTED, ACCEPTED = "rejected, %", "error among the accepted, %"


def plot_confusion(run: Run, of: str = "combination", **cell: Any) -> Chart:
    """The mistakes of a confusion matrix; among many classes, those most involved in them."""
    counts = confusion(run, of, **cell)
    wrong = counts.values * (1 - np.eye(len(counts), dtype=int))
    true, said = np.nonzero(wrong)
    classes = counts.truth.values.astype(str)
    table = pd.DataFrame({"true class": classes[true], "read as": classes[said]})
    table["samples"] = wrong[true, said]
    kept = np.sort((-wrong.sum(axis=0) - wrong.sum(axis=1)).argsort(kind="stable")[:MOST_CLASSES])
    wrong = wrong[np.ix_(kept, kept)]
    figure, ax = style.panel(SQUARE)
    most = max(wrong.max(), 3)
    _matrix(ax, wrong, cmap="Oranges", vmin=0, vmax=most)
    for (row, column), count in np.ndenumerate(wrong):
        if count:
            colour = "w" if count > 0.6 * most else style.INK
            size = 8.5 if len(kept) <= 10 else 7
            ax.text(
                column, row, style.compact(count), ha="center", va="center", size=size, c=colour
            )
    names = [style.label(name, 12) for name in counts.truth.values[kept]]
    crowded = max(map(len, names)) * len(kept) > 34
    ax.set_xticks(range(len(kept)), names, rotation=90 if crowded else 0)
    ax.set_yticks(range(len(kept)), names)
    part = f", {len(kept)} of {len(counts):,} classes" if len(kept) < len(counts) else ""
    style.annotate(
        ax, f"Mistakes{part}", f"predicted by {style.label(NAMES.get(of, of))}", "true class"
    )
    return figure.showing(table.sort_values("samples", ascending=False, kind="stable"))


def plot_covariance(run: Run, **cell: Any) -> Chart:
    """The covariance of the members' supports: a block for each pair of members."""
    covariance = profile_covariance(run, **cell)
    members, classes = covariance.shape[:2]
    values = covariance.values.reshape(members * classes, -1)
    figure, ax = style.panel(SQUARE)
    most = np.abs(values).max() or 1
    image = _matrix(ax, values, cmap="RdBu_r", vmin=-most, vmax=most)
    bar = figure.colorbar(image, shrink=0.7)
    bar.ax.tick_params(length=0, labelsize=8, labelcolor=style.MUTED)
    bar.ax.spines[:].set_visible(False)
    shown = np.arange(members)[:: -(-members // 12)]
    names = [style.label(name, 14) for name in covariance.member.values[shown]]
    middles = (shown + 0.5) * classes - 0.5
    ax.set_xticks(middles, names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(middles, names)
    style.annotate(ax, "Covariance of the members")
    outputs = np.array([f"{m}: {k}" for m in covariance.member.values for k in run.classes])
    first, second = np.triu_indices(len(values))
    table = pd.DataFrame({"member: class": outputs[first], "with": outputs[second]})
    return figure.showing(table.assign(covariance=values[first, second].round(4)))


def _matrix(ax: Axes, values: np.ndarray, **colours: Any) -> Any:
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
    return ax.imshow(values, interpolation="none", **colours)


def plot_reject(run: Run, by: str = "margin", **cell: Any) -> Chart:
    """Error among the accepted samples, as the least sure are rejected."""
    said = needs_run(run).predictions(**cell)
    where = {dim: said[dim].values.item() for dim in run.results.best_member.dims}
    models = {
        "combination": "combination",
        "best_member": run.results.best_member.sel(where).item(),
    }
    (figure, ax), tables = style.panel(SQUARE), []
    for model, of in models.items():
        curve = reject_curve(run, of, by, **cell)
        # Only rejection rates that a threshold reaches: tied supports go together.
        curve = curve.isel(
            threshold=np.unique(np.searchsorted(curve.rejection, LEVELS, "right") - 1)
        )
        look = LINE | MODEL_STYLES[model]
        look["markevery"] = None if len(curve.threshold) < 12 else [0]
        x, y = PERCENT.shown(curve.rejection), PERCENT.shown(1 - curve.reliability)
        ax.plot(x, y, label=NAMES[model], **look)
        tables.append(pd.DataFrame({"model": NAMES[model], REJECTED: x, ACCEPTED: y}))
    ax.set_xlim(-1, 100 * LEVELS[-1])
    style.zero_line(ax)
    style.annotate(ax, "Rejecting the least sure", REJECTED, ACCEPTED)
    style.legend(ax)
    return figure.showing(pd.concat(tables))


def plot_bias_variance(run: Run, **only: Any) -> Chart:
    """Bias, solid, and variance, dashed, against training size."""
    parts = 100 * bias_variance(run, **only)
    figure, ax = style.panel()
    x = style.positions(parts.train_size)
    for model, look in MODEL_STYLES.items():
        if (one := parts.sel(model=model)).bias.notnull().any():
            ax.plot(x, one.bias, label=NAMES[model], **look, **LINE)
            ax.plot(x, one.variance, linestyle="--", markerfacecolor="w", **look, **LINE)
    style.zero_line(ax)
    axis = style.size_axis(
        ax, parts.train_size.values.tolist(), results_of(run, only).labels_used.values.tolist()
    )
    style.annotate(ax, "Bias (solid) and variance (dashed)", axis, "share of test samples, %")
    style.legend(ax)
    table = parts[["bias", "variance"]].to_dataframe().dropna().round(2).reset_index()
    table["model"] = table.model.map(NAMES)
    return figure.showing(
        table.set_axis(["model", "training samples", "bias, %", "variance, %"], axis=1)
    )
