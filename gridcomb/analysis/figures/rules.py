"""Rules against one another."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.figures import style
from gridcomb.analysis.figures.style import LINE, PALETTE, Chart
from gridcomb.analysis.rankings import rank_rules, trained_against_fixed
from gridcomb.analysis.source import ResultsOrRun, results_of
from gridcomb.analysis.text import Scale


def plot_rules(source: ResultsOrRun, **only: Any) -> Chart:
    """Each rule's mean gain, a row for each family, with its leader on validation named."""
    return rules_figure(rank_rules(source, **only))


def rules_figure(ranks: xr.Dataset) -> Chart:
    table: pd.DataFrame = ranks[["gain"]].to_dataframe().dropna(subset="gain")
    table, scale = table[table.same_as == table.index], Scale.of(ranks)
    table = table.assign(gain=scale.shown(table.gain))
    # A few poor rules would squeeze the rest into a corner: they are pinned to the edge.
    lower, upper = table.gain.quantile([0.25, 0.75])
    edge = min(lower - 3 * (upper - lower), -abs(upper) / 2)
    table["pinned"] = table.gain < edge
    families = list(table.groupby("family", sort=False))
    figure, ax = style.panel((style.PANEL[0], max(style.PANEL[1], 1.2 + 0.36 * len(families))))
    for row, (_, rules) in enumerate(families):
        spread = np.resize([0, 0.14, -0.14, 0.07, -0.07], len(rules))
        table.loc[rules.index, "y"] = row + spread
        ax.plot(max(rules.gain.iloc[0], edge), row, "o", ms=10, mfc="none", mec=style.INK, mew=0.9)
    for (trained, pinned), rules in table.groupby(["trained", "pinned"]):
        look: dict[str, Any] = {"color": PALETTE[2 if trained else 6], "alpha": 0.75, "mew": 0}
        name = None if pinned else "trained" if trained else "fixed"
        marker = "<" if pinned else "o" if trained else "s"
        ax.plot(rules.gain.clip(edge), rules.y, marker, ms=5.5, label=name, **look)
    names = [f"{style.label(name)}\n({style.label(one.index[0], 22)})" for name, one in families]
    ax.set_yticks(range(len(names)), names, fontsize=8, color=style.INK, linespacing=1)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.axvline(0, color=style.INK, linewidth=0.9)
    axis = f"mean gain, {scale.gain_unit}"
    style.annotate(ax, "Rules by family", axis)
    style.legend(ax, loc="lower right", bbox_to_anchor=(-0.08, 1), borderpad=0, borderaxespad=0)
    shown = table.reset_index()[["combiner", "family", "gain"]]
    return figure.showing(shown.set_axis(["rule", "family", axis], axis=1))


def plot_trained_against_fixed(source: ResultsOrRun, **only: Any) -> Chart:
    """What training a rule adds: against combiner size if there are several, else training size."""
    results = results_of(source, only)
    advantage, scale = trained_against_fixed(results).advantage, Scale.of(results)
    figure, ax = style.panel()
    if advantage.sizes["combiner_size"] > 1:
        lines = advantage.mean("classifier").transpose("train_size", "combiner_size")
        names = [f"{n:,} training samples" if n else "given" for n in lines.train_size.values]
        style.size_axis(ax, lines.combiner_size.values.tolist())
        axis = "validation samples that train the rule"
    else:
        lines = advantage.isel(combiner_size=0).transpose("classifier", "train_size")
        names = lines.classifier.values.tolist()
        axis = style.size_axis(
            ax, lines.train_size.values.tolist(), results.labels_used.values.tolist()
        )
    x = style.positions(lines[lines.dims[1]])
    table = pd.DataFrame(scale.shown(lines).T, pd.Index(x, name=axis), names)
    table = table.dropna(axis=1, how="all")
    for (name, line), look in zip(table.items(), style.series_styles(), strict=False):
        ax.plot(x, line, label=style.label(name) if table.shape[1] > 1 else None, **look, **LINE)
    style.zero_line(ax)
    style.annotate(ax, "Trained against fixed rules", axis, f"lead, {scale.gain_unit}")
    style.legend(ax)
    return figure.showing(table.reset_index())
