"""What a comparison leaves out for want of scores."""

from collections.abc import Hashable

import pandas as pd

from gridcomb.analysis.text import listed

DROPS = ("fewest", "sets", "methods")


def complete(table: pd.DataFrame, drop: str, needed: list[Hashable]) -> pd.DataFrame:
    """The emptiest row or column goes, sparing the last two, until the table is full."""
    table = table.dropna(how="all").dropna(axis=1, how="all")
    table = table.dropna(subset=[name for name in needed if name in table.columns])
    if drop != "fewest":
        return table.dropna(axis=int(drop == "methods"))
    while (gaps := table.isna()).any(axis=None):
        sets, methods = gaps.mean(axis=1), gaps.mean()
        if len(table) > 2 and (sets.max() >= methods.max() or len(methods) <= 2):
            table = table.drop(index=[sets.idxmax()])
        else:
            table = table.drop(columns=[methods.idxmax()])
    return table


def left_out(table: pd.DataFrame, kept: pd.DataFrame) -> list[str]:
    """A sentence for each data set, and for each group of methods, that is not kept."""
    gaps, notes = table.isna(), []
    for name, row in gaps[~table.index.isin(kept.index)].iterrows():
        lacks = "no scores" if row.all() else f"no score for {listed(map(str, row.index[row]))}"
        notes.append(f"The data set {name} is left out: it has {lacks}.")
    by_gaps: dict[str, list[str]] = {}
    for name, column in gaps.loc[kept.index].items():
        if name not in kept.columns and column.any():
            lacks = "any data set" if column.all() else listed(map(str, column.index[column]))
            by_gaps.setdefault(lacks, []).append(str(name))
    return notes + [
        f"{listed(names)} {'is' if len(names) == 1 else 'are'} left out, with no score on {lacks}."
        for lacks, names in by_gaps.items()
    ]
