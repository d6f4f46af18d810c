"""A comparison as tables."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.comparison.sources import SINGLE, size_name
from gridcomb.analysis.suites import EVERY
from gridcomb.analysis.tables import cells
from gridcomb.analysis.text import BLANK, Scale

MOST_DECIMALS = 4
PAIRED = {
    "wins": "wins",
    "ties": "ties",
    "losses": "losses",
    "wilcoxon_p": "p",
    "holm_p": "Holm's p",
    "p_better": "P(better)",
    "p_equivalent": "P(equivalent)",
    "p_worse": "P(worse)",
}


class Numbers(NamedTuple):
    """How scores are written: as their metric is, or else as the user's table has them."""

    title: str
    factor: int
    decimals: int

    @classmethod
    def of(cls, found: xr.Dataset) -> Self:
        if found.attrs["metric"]:
            scale = Scale.of(found)
            return cls(scale.heading("{}"), scale.factor, 2 if scale.metric.percent else 4)
        known = found.score.values[np.isfinite(found.score.values)]
        most = max(MOST_DECIMALS - 1 - int(np.floor(np.log10(np.median(abs(known)) or 1))), 0)
        exact = (n for n in range(most) if np.allclose(known, known.round(n), 1e-9, 0))
        return cls("score" if found.attrs["higher_is_better"] else "loss", 1, next(exact, most))

    def text(self, score: float) -> str:
        return BLANK if np.isnan(score) else f"{round(self.factor * score, 12):.{self.decimals}f}"


def ordered(found: xr.Dataset, most: int | None = None) -> xr.Dataset:
    """The distinct methods, best first. With `most`, the leaders and those to judge them by."""
    found = found.isel(method=found.same_as.values == found.method.values)
    scores = found.mean_score.values * (-1 if found.attrs["higher_is_better"] else 1)
    found = found.isel(method=np.lexsort((scores, found.mean_rank.values.round(9))))
    needed = found.kind.values == SINGLE
    if found.rival.size == 1:
        needed |= [name == found.rival.item() for name in found.method.values]
    if most is None:
        return found
    needed &= needed.cumsum() <= max(most // 2, 1)
    return found.isel(method=np.sort(np.argsort(~needed, kind="stable")[:most]))


def against(found: xr.Dataset) -> xr.Dataset:
    """Each method against one rival: the control, or else the first in rank."""
    if found.sizes["rival"] == 1:
        return found.isel(rival=0)
    return found.isel(rival=found.rival.values.tolist().index(ordered(found).method.values[0]))


def ranking_table(found: xr.Dataset, most: int | None = None) -> pd.DataFrame:
    """A row for each distinct method, best first, tested against the control or the first."""
    numbers, at = Numbers.of(found), ordered(against(found), most)
    names, rival = at.method.values.tolist(), at.rival.item()
    other = np.array([name != rival for name in names])
    return pd.DataFrame(
        {
            "method": names,
            "mean rank": at.mean_rank.values,
            f"mean {numbers.title}": numbers.factor * at.mean_score.values,
            "against": [rival] * len(names),
            **{title: np.where(other, at[name], np.nan) for name, title in PAIRED.items()},
            "stands for": [", ".join(map(str, twins_of(found, name))) for name in names],
        }
    )


def twins_of(found: xr.Dataset, method: Hashable) -> list[Any]:
    pairs = zip(found.method.values, found.same_as.values, strict=True)
    return [name for name, twin in pairs if twin == method != name]


def pairs_table(found: xr.Dataset, most: int | None = None) -> pd.DataFrame:
    """A row for each pair that was tested, with the better ranked as its method."""
    at = ordered(found, most)
    names, rivals = at.method.values.tolist(), at.rival.values.tolist()
    pairs = [(i, 0) for i, name in enumerate(names) if name != rivals[0]]
    if len(rivals) > 1:
        places = [*map(rivals.index, names)]
        pairs = [(i, j) for i in range(len(names)) for j in places[i + 1 :]]
    first, second = np.array(pairs, int).reshape(-1, 2).T
    columns = {"method": at.method.values[first], "against": at.rival.values[second]}
    return pd.DataFrame(columns | {t: at[name].values[first, second] for name, t in PAIRED.items()})


def gain_table(gains: xr.Dataset) -> pd.DataFrame:
    """`suite_gains` with a row for each training size."""
    scale = Scale.of(gains)
    unit = "%" if scale.metric.name == "error" else scale.heading("{}")
    scores = {
        f"best member, {unit}": gains.best_member_score.mean("dataset"),
        f"combination, {unit}": gains.score.mean("dataset"),
        "gain": gains.mean_gain,
        "low": gains.low,
        "high": gains.high,
    }
    return pd.DataFrame(
        {"training size": [*map(size_name, gains.train_size.values)]}
        | {title: scale.shown(values) for title, values in scores.items()}
        | {name: gains[name].values.astype(int) for name in ("wins", "ties", "losses")}
        | {"Holm's p": gains.holm_p.values}
    )


def suite_cells(results: xr.Dataset) -> pd.DataFrame:
    """Every cell that applies, with its data set."""
    frame = cells(results)
    frame["combiner_size"] = frame.combiner_size.astype(object).replace(EVERY, "all")
    return frame[frame.status != "not applicable"]
