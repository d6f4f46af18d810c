"""Paired contrasts, and the rules that turn them into verdicts."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.stats import binom

from gridcomb.analysis.paired import Paired
from gridcomb.analysis.significance import LEVEL, holm

MARGIN = 0.1  # errors are alike within this share of the rival's
STATISTICS = ["error", "rival_error", "gain", "low", "high", "p_value"]
Pairs = Mapping[str, tuple[ArrayLike, ArrayLike]]


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    UNTOLD = "cannot be told"


class Judged(NamedTuple):
    verdict: Verdict
    rule: str
    evidence: str


def contrasts(**topics: Pairs) -> xr.DataArray:
    """Each pair tells where one side and its rival are right, (..., sample).

    Leading axes are pooled, and a test sample counts as one piece of evidence across them.
    """
    rows = [_contrast(*map(np.asarray, pair)) for one in topics.values() for pair in one.values()]
    coords = {
        "contrast": [name for pairs in topics.values() for name in pairs],
        "topic": ("contrast", [topic for topic, pairs in topics.items() for _ in pairs]),
        "statistic": STATISTICS,
    }
    return xr.DataArray(rows, coords, ("contrast", "statistic"))


def _contrast(right: np.ndarray, rival: np.ndarray) -> list[float]:
    units = np.indices(right.shape)[-1]
    paired = Paired.of_samples(right.ravel(), rival.ravel(), units.ravel())
    gain = right.mean() - rival.mean()
    return [1 - right.mean(), 1 - rival.mean(), gain, *paired.interval(), paired.p_value()]


def better(found: xr.Dataset, topic: str) -> Judged:
    table = _table(found, topic)
    shown = table.p_value < LEVEL
    verdict = _verdict((shown & (table.gain > 0)).all(), (shown & (table.gain < 0)).any())
    return Judged(verdict, "better", _in_words(table))


def alike(found: xr.Dataset, topic: str) -> Judged:
    table = _table(found, topic)
    margin = MARGIN * table.rival_error
    inside = (table.low >= -margin) & (table.high <= margin)
    outside = ((table.low > margin) | (table.high < -margin)) & (table.p_value < LEVEL)
    return Judged(_verdict(inside.all(), outside.any()), "alike", _in_words(table))


def within(samples: Mapping[str, ArrayLike], least: float, most: float = np.inf) -> Judged:
    """Whether the median of each sample lies in a range, by the sign test's interval."""
    inside, outside, words = [], [], []
    for name, sample in samples.items():
        values = np.sort(np.ravel(sample))
        rank = int(binom.ppf(LEVEL / 2, len(values), 0.5))
        low, high = (values[rank - 1], values[-rank]) if rank else (-np.inf, np.inf)
        inside.append(least <= low and high <= most)
        outside.append(high < least or low > most)
        words.append(f"{name}: median {np.median(values):.3g} ({low:.3g} to {high:.3g})")
    rule = f"within {least:g} to {most:g}" if most < np.inf else f"within {least:g} and up"
    return Judged(_verdict(all(inside), any(outside)), rule, "; ".join(words))


def at_most_one(gains: ArrayLike, p_values: ArrayLike) -> Judged:
    """Whether no more than one of many contenders beats a rival."""
    signs = np.sign(gains) * (holm(p_values) < LEVEL)
    ahead, behind = int(np.sum(signs > 0)), int(np.sum(signs < 0))
    words = (
        f"rules shown to be better: {ahead} of {len(signs)}; rules shown to be worse: {behind}; "
        f"rules with a lower test error, shown or not: {np.sum(np.greater(gains, 0))}"
    )
    return Judged(_verdict(behind >= len(signs) - 1, ahead > 1), "at most one", words)


def factor(values: ArrayLike, reference: ArrayLike) -> np.ndarray:
    """How far apart, as a ratio from 1 up."""
    return np.maximum(np.divide(values, reference), np.divide(reference, values))


def _verdict(holds: bool, fails: bool) -> Verdict:
    return Verdict.HOLDS if holds else Verdict.FAILS if fails else Verdict.UNTOLD


def _table(found: xr.Dataset, topic: str) -> pd.DataFrame:
    table = pd.DataFrame(found.paired.isel(contrast=found.topic.values == topic).to_pandas())
    if table.empty:  # or every comparison would pass
        raise KeyError(topic)
    return table.assign(p_value=holm(table.p_value))


def _in_words(table: pd.DataFrame) -> str:
    return "; ".join(
        f"{name}: {row.error:.2%} against {row.rival_error:.2%}, gain {100 * row.gain:+.2f} "
        f"({100 * row.low:+.2f} to {100 * row.high:+.2f}), "
        + (f"p = {row.p_value:.2g}" if row.p_value >= 1e-6 else "p < 1e-6")
        for name, row in table.iterrows()
    )
