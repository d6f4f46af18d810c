"""Scores and gains: of the answer's models, and against training size."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from gridcomb.analysis.answer import leading
from gridcomb.analysis.curves import learning_curves
from gridcomb.analysis.ensembles import member_scores
from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, MODEL_STYLES, Chart
from gridcomb.analysis.gain import gain_curve
from gridcomb.analysis.recommendation import recommend
from gridcomb.analysis.source import ResultsOrRun, combining_rows, results_of
from gridcomb.analysis.text import NAMES, Scale

COLUMNS, MOST_MEMBERS = 4, 10


def plot_scores(source: ResultsOrRun, **only: Any) -> Chart:
    """The answer's models with their 95% intervals, above the members."""
    return scores_figure(leading(recommend(source, **only)), member_scores(source, **only))


def scores_figure(at: xr.Dataset, members: xr.Dataset) -> Chart:
    scale, names = Scale.of(at), ["model_name", "score", "score_low", "score_high"]
    models = at[names].reset_coords(drop=True).to_dataframe().dropna(subset="score")
    others = members[names[:2]].reset_coords(drop=True).to_dataframe().dropna()
    others = others[~others.model_name.isin(models.model_name)][:MOST_MEMBERS]
    table = pd.concat([models, others])
    table[names[1:]] = scale.shown(table[names[1:]])
    figure, ax = style.panel((style.PANEL[0], max(2.2, 1.1 + 0.27 * len(table))))
    labels = []
    for row, (kind, one) in enumerate(table.iterrows()):
        look = MODEL_STYLES.get(str(kind), {"color": style.MUTED, "marker": "."})
        ax.hlines(row, one.score_low, one.score_high, color=look["color"], alpha=0.55)
        ax.plot(one.score, row, **look, markersize=6)
        name = style.label(one.model_name, 24)
        best = f"{name}\n(best member)" if kind == "best_member" else NAMES.get(str(kind), name)
        labels.append(best)
    ax.set_yticks(range(len(table)), labels, fontsize=8.5, color=style.INK, linespacing=0.95)
    ax.set_ylim(max(len(table), 1) - 0.5, -0.6)
    better = "higher" if scale.metric.higher_is_better else "lower"
    style.annotate(ax, "The models", f"{scale.heading()} ({better} is better)")
    return figure.showing(table.set_axis(["model", scale.heading(), "low", "high"], axis=1))


def plot_gain(source: ResultsOrRun, **only: Any) -> Chart:
    """The score, and gain with its 95% interval, against training size for each classifier."""
    curves = classifier_curves(source, only)
    table = pd.concat(curve_table(one).assign(classifier=one.classifier.item()) for one in curves)
    if len(curves) == 1:
        figure, axes = style.panels(1, 2)
        name = style.label(curves[0].classifier.item(), 22)
        draw_scores(axes[0, 0], curves[0], f"Test {Scale.of(curves[0]).metric.label} of {name}")
        draw_gain(axes[0, 1], curves[0], "Gain from combining, with 95% intervals")
        for ax in axes.flat:
            style.legend(ax)
        return figure.showing(table)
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
    note = "Gain is by how much the combination beats a rival; the bars are 95% intervals."
    figure.supxlabel(note, fontsize=9, color=style.MUTED)
    return figure.showing(table)


def classifier_curves(source: ResultsOrRun, only: dict[str, Any]) -> list[xr.Dataset]:
    """Of each classifier that has a combination, or of all where none has."""
    if rows := combining_rows(results_of(source, only)):
        only = only | {"classifier": rows}
    curve = gain_curve(source, **only)
    return [curve.isel(classifier=k) for k in range(curve.sizes["classifier"])]


def curve_table(curve: xr.Dataset, scores: bool = True, gains: bool = True) -> pd.DataFrame:
    scale, table = Scale.of(curve), {"training samples": curve.train_size.values}
    for model, name in NAMES.items() if scores else ():
        table[name] = scale.shown(curve.score.sel(model=model))
    for rival in curve.rival.values.tolist() if gains else ():
        for name in "gain", "low", "high":
            table[f"{name}, {NAMES[rival]}"] = scale.shown(curve[name].sel(rival=rival))
    return pd.DataFrame(table).dropna(axis=1, how="all")


def curve_figure(curve: xr.Dataset, gains: bool = False) -> Chart:
    """One panel: the three models' scores, or else the gains."""
    figure, ax = style.panel()
    if gains:
        draw_gain(ax, curve, "Gain from combining")
    else:
        draw_scores(ax, curve, f"Test {Scale.of(curve).metric.label}")
    style.legend(ax)
    return figure.showing(curve_table(curve, not gains, gains))


def draw_column(top: Axes, bottom: Axes, curve: xr.Dataset, curves: list[xr.Dataset]) -> None:
    """One classifier's scores above its gains, on scales that suit all the `curves`."""
    factor = Scale.of(curve).factor
    scores = factor * np.ravel([one.score for one in curves])
    gains = factor * np.ravel([[one.low, one.high] for one in curves])
    for ax, values in (top, scores), (bottom, gains):
        ax.update_datalim(np.c_[values, values], updatex=False)
    draw_scores(top, curve, style.label(curve.classifier.item(), 26), scores)
    draw_gain(bottom, curve, "")
    top.set_xlabel("")
    top.tick_params(labelbottom=False)


def draw_scores(ax: Axes, curve: xr.Dataset, title: str, span: Any = None) -> None:
    x, scale = style.positions(curve.train_size), Scale.of(curve)
    for model, look in MODEL_STYLES.items():
        if (scores := scale.factor * curve.score.sel(model=model)).notnull().any():
            ax.plot(x, scores, label=NAMES[model], **look, **LINE)
    style.log_axis(ax, "y", curve.score if span is None else span)
    style.annotate(ax, title, _sizes(ax, curve), scale.heading())


def draw_gain(ax: Axes, curve: xr.Dataset, title: str) -> None:
    x, scale = style.positions(curve.train_size), Scale.of(curve)
    for rival, nudge in zip(curve.rival.values.tolist(), (0.99, 1.01), strict=True):
        one = curve.sel(rival=rival)
        gain, low, high = (scale.factor * one[name].values for name in ("gain", "low", "high"))
        if np.isfinite(gain).any():
            look = MODEL_STYLES[rival]
            ax.fill_between(x * nudge, low, high, color=look["color"], alpha=0.13, linewidth=0)
            ax.vlines(x * nudge, low, high, color=look["color"], alpha=0.55, linewidth=1.2)
            ax.plot(x * nudge, gain, label=f"over the {NAMES[rival]}", **look, **LINE)
    style.zero_line(ax)
    style.annotate(ax, title, _sizes(ax, curve), f"gain, {scale.gain_unit}")


def _sizes(ax: Axes, curve: xr.Dataset) -> str:
    return style.size_axis(ax, curve.train_size.values.tolist(), curve.labels_used.values.tolist())


def plot_learning_curves(source: ResultsOrRun, **only: Any) -> Chart:
    """Measured scores, and dashed on a shaded ground, their extrapolation."""
    curves = learning_curves(source, **only)
    (figure, ax), scale = style.panel(), Scale.of(curves)
    sizes, last = curves.train_size.values.tolist(), int(curves.measured_to.max())
    for model, look in MODEL_STYLES.items():
        one = curves.sel(model=model)
        if one.score.notnull().any():
            scores = scale.factor * one.score
            ax.plot(style.positions(sizes), scores, label=NAMES[model], **look, **LINE)
            beyond = scale.factor * one.curve.where(one.samples >= one.measured_to)
            ax.plot(one.samples, beyond, "--", color=look["color"], **LINE)
    listed = curves.samples.isin(sizes).values
    if curves.curve.where(curves.samples > last).notnull().any():
        listed[np.flatnonzero(curves.samples > last)[::-6]] = True
        sizes.append(int(curves.samples[-1]))
        ax.axvspan(last, 2 * sizes[-1], color=style.FAINT, alpha=0.6, lw=0, label="extrapolated")
    style.log_axis(ax, "y", curves.curve)
    style.annotate(ax, "Learning curves", style.size_axis(ax, sizes), scale.heading())
    style.legend(ax)
    points = curves.curve.isel(samples=listed)
    table = {"training samples": points.samples.values.astype(int)}
    table |= {name: scale.shown(points.sel(model=model)) for model, name in NAMES.items()}
    table["from"] = np.where(points.samples > last, "extrapolation", "measurement")
    return figure.showing(pd.DataFrame(table).dropna(axis=1, how="all"))
