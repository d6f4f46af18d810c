"""Pictures of a comparison: the critical-difference diagram, and the matrix of pairs."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from gridcomb.analysis.comparison.ranking import compare
from gridcomb.analysis.comparison.sources import SINGLE
from gridcomb.analysis.comparison.tables import ordered, pairs_table
from gridcomb.analysis.figures import style
from gridcomb.errors import InputError

MOST_FANNED = 12  # methods in Demšar's form of the diagram; more get a row each
MOST_ROWS, MOST_IN_MATRIX = 100, 10


def plot_critical_difference(source: Any, **options: Any) -> style.Chart:
    """Mean ranks with Nemenyi's difference, of what `compare` returns or takes."""
    at = ordered(_compared(source, options), MOST_ROWS)
    count = at.sizes["method"]
    fanned = count <= MOST_FANNED
    figure, ax = (_fan if fanned else _rows)(at)
    of = "" if count == at.attrs["n_methods"] else f", {count} of {at.attrs['n_methods']:,}"
    style.annotate(ax, f"Mean rank over {at.attrs['n_datasets']:,} data sets{of}")
    table = {"method": [*map(str, at.method.values)], "mean rank": at.mean_rank.values.round(3)}
    return figure.showing(pd.DataFrame(table))


def _compared(source: Any, options: dict[str, Any]) -> xr.Dataset:
    if isinstance(source, xr.Dataset) and "mean_rank" in source:
        if options:
            raise InputError(f"give `{min(options)}` to compare, whose result this is")
        return source
    return compare(source, **options)


def _colours(at: xr.Dataset) -> list[str]:
    return [style.PALETTE[0] if kind == SINGLE else style.INK for kind in at.kind.values]


def cliques(ranks: np.ndarray, difference: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of sorted ranks that lie within the difference."""
    ends = np.searchsorted(ranks, ranks + np.nan_to_num(difference)) - 1
    return [(i, int(end)) for i, end in enumerate(ends) if end > max(i, ends[i - 1] if i else 0)]


def _fan(at: xr.Dataset) -> tuple[style.Chart, Axes]:
    ranks, difference = at.mean_rank.values, at.critical_difference.item()
    count, names = len(ranks), [style.label(name, 26) for name in at.method.values]
    bars, half, last = cliques(ranks, difference), (count + 1) // 2, max(count, 2)
    first_row = 1.1 + 0.4 * len(bars)
    depth = first_row + half - 0.4
    width = (
        3.2
        + 0.11 * count
        + 0.07 * sum(max(map(len, side), default=0) for side in (names[:half], names[half:]))
    )
    figure, ax = style.panel((max(width, style.PANEL[0]), 0.5 + 0.27 * (depth + 2.4)))
    ax.grid(False)
    ax.spines[:].set_visible(False)
    margin = (last - 1) * 0.04
    ax.set(xlim=(1 - margin, last + margin), ylim=(depth, -2.4), xticks=[], yticks=[])
    ax.hlines(0, 1, last, style.MUTED, linewidth=1)
    for rank in range(1, last + 1):
        ax.vlines(rank, -0.2, 0, style.MUTED, linewidth=1)
        ax.text(rank, -0.35, str(rank), ha="center", fontsize=9, color=style.MUTED)
    if count > 1:
        end = min(1 + difference, last + margin)
        ax.plot(
            [1, end],
            [-1.3] * 2,
            color=style.PALETTE[1],
            marker="|",
            markevery=[0] if end < 1 + difference else None,
        )
        text = f"critical difference {difference:.2f}"
        ax.text(1, -1.6, text, fontsize=8.5, color=style.PALETTE[1])
    for k, (rank, name, colour) in enumerate(zip(ranks, names, _colours(at), strict=True)):
        left = k < half
        y, edge = first_row + (k if left else count - 1 - k), 1 - margin if left else last + margin
        ax.plot([rank, rank, edge], [0, y, y], color=colour, linewidth=0.8)
        look: dict[str, Any] = {"ha": "right" if left else "left", "va": "center", "color": colour}
        text = f"{name}  {rank:.2f} " if left else f" {rank:.2f}  {name}"
        ax.text(edge, y, text, fontsize=9, **look)
    for k, (first, final) in enumerate(bars):
        ends = [ranks[first] - margin / 5, ranks[final] + margin / 5]
        ax.plot(ends, [0.5 + 0.4 * k] * 2, color=style.PALETTE[1], linewidth=3)
    return figure, ax


def _rows(at: xr.Dataset) -> tuple[style.Chart, Axes]:
    ranks, half = at.mean_rank.values, at.critical_difference.item() / 2
    y, colours = np.arange(len(ranks)), _colours(at)
    figure, ax = style.panel((5.2, 1.3 + 0.15 * len(y)))
    ax.axvspan(ranks[0] - half, ranks[0] + half, color=style.PALETTE[1], alpha=0.13, linewidth=0)
    ax.hlines(y, ranks - half, ranks + half, colours, linewidth=1, alpha=0.55)
    ax.scatter(ranks, y, 14, colours, zorder=3)
    ax.set_yticks(y, [style.label(name, 28) for name in at.method.values])
    for text, colour in zip(ax.get_yticklabels(), colours, strict=True):
        text.set(color=colour, fontsize=8, fontweight="normal" if colour == style.INK else "bold")
    ax.set(ylim=(len(y) - 0.3, -0.7), xlim=(0.5, at.attrs["n_methods"] + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    ax.tick_params(labeltop=True)
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color=style.FAINT)
    note = f"Methods differ if their bars do not overlap: critical difference {2 * half:.1f}"
    figure.supxlabel(note, fontsize=8, color=style.MUTED)
    return figure, ax


def plot_pairs(source: Any, most: int = MOST_IN_MATRIX, **options: Any) -> style.Chart:
    """Wins and losses of the leading methods against each other. Bold ones are significant."""
    found = _compared(source, options)
    at = ordered(found, most)
    if at.sizes["rival"] > 1:
        at = at.isel(rival=[*map(at.rival.values.tolist().index, at.method.values)])
    rows, columns = at.wins.shape
    figure, ax = style.panel((max(style.PANEL[0], 1.9 + 0.42 * columns), 1.7 + 0.3 * rows))
    colours = LinearSegmentedColormap.from_list("lead", [style.PALETTE[1], "w", style.PALETTE[0]])
    lead = (at.wins - at.losses).values / at.attrs["n_datasets"]
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    ax.pcolormesh(*edges, lead, cmap=colours, vmin=-1.7, vmax=1.7, edgecolor="w", linewidth=1)
    for (i, j), p in np.ndenumerate(at.holm_p.values):
        if at.method.values[i] != at.rival.values[j]:
            shown = p < at.attrs["level"]
            text = f"{at.wins.values[i, j]:.0f}:{at.losses.values[i, j]:.0f}{'*' if shown else ''}"
            look: dict[str, Any] = {"weight": "bold" if shown else "normal", "color": style.INK}
            ax.text(j, i, text, ha="center", va="center", fontsize=7.5, **look)
    across, down = ([style.label(n, 22) for n in at[dim].values] for dim in ("rival", "method"))
    ax.set_xticks(range(columns), across, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(rows), down)
    ax.invert_yaxis()
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(labelsize=8, labelcolor=style.INK)
    style.annotate(ax, "Each row's wins and losses")
    return figure.showing(pairs_table(found, most))
