"""Error against cost, for single classifiers and for cascades of them."""

from typing import Any, Protocol

import pandas as pd
from matplotlib.ticker import FuncFormatter

from gridcomb.analysis.figures import style
from gridcomb.analysis.text import Scale
from gridcomb.metrics.table import Metric


class Found(Protocol):
    @property
    def curve(self) -> pd.DataFrame: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def margin(self) -> float: ...


def plot_cascade(found: Found) -> style.Chart:
    """What `cheapest_cascade` chose, among the single classifiers and the other cascades."""
    scale, curve = Scale(found.metric), found.curve.copy()
    curve[["validation", "test"]] *= scale.factor
    single, chosen = curve.classifiers.map(len) == 1, curve[curve.chosen]
    front, best = curve[curve.efficient], curve[curve.best_single].iloc[0]
    figure, ax = style.panel((6.0, 4.0))
    limit = best.validation + scale.factor * found.margin
    if limit <= 2 * curve.validation.max():
        name = "best single + margin" if found.margin else "best single"
        ax.axhline(limit, color=style.MUTED, linewidth=0.9, linestyle=":", label=name)
    blue, orange = style.PALETTE[:2]
    ax.plot(
        front.cost, front.validation, "D-", color=blue, label="cheapest, validation", **style.LINE
    )
    hollow = {"color": blue, "mfc": "w", "alpha": 0.6, **style.LINE, "linewidth": 1}
    ax.plot(front.cost, front.test, "D--", label="the same, test", **hollow)
    alone = curve[single]
    ax.plot(alone.cost, alone.validation, "o", color=orange, ms=5, label="single classifier")
    ax.plot(chosen.cost, chosen.validation, "D", color=blue, **style.LINE)
    ring: dict[str, Any] = {"ms": 12, "mfc": "none", "color": style.INK}
    ax.plot(chosen.cost, chosen.validation, "o", label="chosen", **ring)
    middle = (curve.cost.min() * curve.cost.max()) ** 0.5
    for row in curve[single & (curve.efficient | curve.best_single)].itertuples():
        side = 1 if row.cost <= middle else -1
        ax.annotate(
            style.label(row.classifiers[0]),
            (row.cost, row.validation),
            (4 * side, -16 if row.best_single else 7),  # no single classifier lies below the best
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            fontsize=8,
            color=orange,
        )
    style.log_axis(ax, "x", curve.cost)
    style.log_axis(ax, "y", [*curve.validation, *front.test])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: style.compact(value)))
    ax.margins(0.05, 0.12)
    title = f"{scale.metric.label.capitalize()} against the work of classifying"
    style.annotate(ax, title, "operations for a sample", scale.heading("{}"))
    style.legend(ax, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
    return figure.showing(found.curve)
