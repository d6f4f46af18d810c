"""What the figures share: colours, axes and safe labels."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gridcomb.text import printable

INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#e6e9ec"
# Told apart under colour blindness, and by marker in grey.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195")
MODEL_STYLES: dict[str, dict[str, Any]] = {
    "best_member": {"color": PALETTE[0], "marker": "o"},
    "joint": {"color": PALETTE[1], "marker": "s"},
    "combination": {"color": INK, "marker": "D"},
}
LINE: dict[str, Any] = {"linewidth": 1.6, "markersize": 4}
PANEL = 4.4, 3.2  # inches; legible at a telephone's width
SQUARE = 4.4, 4.0


class Chart(Figure):
    """A figure that keeps the values that it shows."""

    table: pd.DataFrame | None = None

    def showing(self, table: pd.DataFrame) -> Self:
        self.table = table.reset_index(drop=True)
        return self


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = PANEL
) -> tuple[Chart, np.ndarray]:
    figure = Chart((size[0] * columns, size[1] * rows), 150, layout="constrained", facecolor="w")
    axes = figure.subplots(rows, columns, squeeze=False)
    for ax in axes.flat:
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.spines["bottom"].set_color(MUTED)
        ax.tick_params(which="both", length=0, pad=5, labelsize=9, labelcolor=MUTED)
        ax.grid(axis="y", color=FAINT, linewidth=0.8)
        ax.set_axisbelow(True)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    return figure, axes


def panel(size: tuple[float, float] = PANEL) -> tuple[Chart, Axes]:
    figure, axes = panels(size=size)
    return figure, axes[0, 0]


def label(name: object, longest: int = 34) -> str:
    """A name that stays text: no mathematics, and no underscore to hide it from a legend."""
    text = printable(name)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


def annotate(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Call it once the scales are set, as it says which are logarithmic."""
    ax.set_title(title, loc="left", fontsize=10.5, fontweight="bold", color=INK)
    for axis, name in (ax.xaxis, x), (ax.yaxis, y):
        logarithmic = name and axis.get_scale() == "log"
        axis.set_label_text(f"{name}; log scale" if logarithmic else name, fontsize=9, color=MUTED)


def legend(ax: Axes, **options: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        style = {"fontsize": 8.5, "labelcolor": INK, "edgecolor": "none", "framealpha": 0.8}
        ax.legend(**style | options)


def series_styles() -> Any:
    return ({"color": c, "marker": m} for c, m in zip(cycle(PALETTE), cycle("osD^v")))


def compact(count: float) -> str:
    for unit, suffix in (1e6, "M"), (1e3, "k"):
        if count >= unit:
            return f"{float(f'{count / unit:.3g}'):g}{suffix}"
    return f"{count:.3g}"


def positions(sizes: Any) -> np.ndarray:
    """On a logarithmic axis; outputs that were given, not trained, have size 0."""
    return np.maximum(np.asarray(sizes), 1)


def size_axis(ax: Axes, sizes: Sequence[int], labels: Sequence[int] | None = None) -> str:
    """Tick the sizes, with the labels used beneath; returns the axis's name."""
    x = positions(sizes)
    if labels is not None and list(labels) == list(sizes):
        labels = None
    span = np.log(x[-1] / x[0]) or 1
    shown = [len(x) - 1]
    for k in reversed(range(len(x) - 1)):
        if np.log(x[shown[-1]] / x[k]) > span / (8.5 if labels is None else 7):
            shown.append(k)
    texts = [compact(size) if size else "given" for size in sizes]
    if labels is not None:
        texts = [f"{text}\n({compact(n)})" for text, n in zip(texts, labels, strict=True)]
    ax.set_xscale("log")
    ax.set_xticks(x[shown], [texts[k] for k in shown])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(x[0] / np.exp(span / 14), x[-1] * np.exp(span / 14))
    return "training samples" if labels is None else "training samples (labels used)"


def log_axis(ax: Axes, name: str, values: Any) -> None:
    """Logarithmic with plain numbers, where the values are positive and far enough apart."""
    values = np.asarray(values)[np.isfinite(values)]
    if not values.size or values.min() <= 0 or (ratio := values.max() / values.min()) < 4:
        return
    getattr(ax, f"set_{name}scale")("log")
    axis = getattr(ax, f"{name}axis")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 150 else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=INK, linewidth=0.9)
