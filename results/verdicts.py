"""The rules that turn intervals into verdicts. Each claim puts some estimates in a range."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gridcomb.analysis.significance import LEVEL
from results.intervals import Contrast, Median, stored_contrasts

MARGIN = 0.1  # errors are alike within this share of the rival's
LEAST_GAIN = 1e-12  # equal errors are no gain
OUT_OF_REACH = 1000  # times the evidence


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    UNTOLD = "cannot be told"


class Judged(NamedTuple):
    verdict: Verdict
    rule: str
    evidence: list[str]
    needed: str  # what would decide it, where it cannot be told


class Comparison(NamedTuple):
    estimate: Contrast | Median
    least: float
    most: float

    def inside(self, level: float) -> bool:
        low, high = self.estimate.interval(level)
        return bool(self.least <= low and high <= self.most)

    def outside(self, level: float) -> bool:
        low, high = self.estimate.interval(level)
        return bool(high < self.least - LEAST_GAIN or low > self.most + LEAST_GAIN)

    @property
    def agrees(self) -> bool:
        return self.least <= self.estimate.value <= self.most

    def growth(self, level: float) -> float:
        """By what factor the evidence must grow until the interval crosses no end of the range.

        An interval shrinks with the square root of the evidence, around the same estimate.
        """
        value, (low, high) = self.estimate.value, self.estimate.interval(level)
        growth = 1.0
        for end in self.least, self.most:
            if np.isfinite(end) and low <= end <= high:
                reach, gap = high - value if end > value else value - low, abs(end - value)
                growth = max(growth, (reach / gap) ** 2 if gap > 2 * LEAST_GAIN else np.inf)
        return growth


def better(found: xr.Dataset, topic: str) -> Judged:
    named = stored_contrasts(found, topic)
    comparisons = [Comparison(one, LEAST_GAIN, np.inf) for one in named.values()]
    return _judged(comparisons, "better", _gains(named), *_tested(named))


def alike(found: xr.Dataset, topic: str) -> Judged:
    named = stored_contrasts(found, topic)
    comparisons = [
        Comparison(one, -MARGIN * one.rival_error, MARGIN * one.rival_error)
        for one in named.values()
    ]
    return _judged(comparisons, "alike", _gains(named), *_tested(named))


def at_most_one(found: xr.Dataset, topic: str) -> Judged:
    """Whether no more than one of many rules beats a rival."""
    named = stored_contrasts(found, topic)
    comparisons = [Comparison(one, -np.inf, -LEAST_GAIN) for one in named.values()]
    ahead = sum(one.outside(LEVEL / len(named)) for one in comparisons)
    behind = sum(one.inside(LEVEL) for one in comparisons)
    lower = sum(one.value > 0 for one in named.values())
    leaders = sorted(named, key=lambda name: named[name].error)[:2]
    evidence = [
        f"of {len(named)} rules, {lower} had a lower test error; {ahead} are shown to be better "
        f"and {behind} to be worse",
        *_gains({name: named[name] for name in leaders}),
    ]
    return _judged(comparisons, "at most one", evidence, *_tested(named), spared=1)


def within(
    values: Mapping[str, ArrayLike], least: float, most: float = np.inf, unit: str = "draws"
) -> Judged:
    """Whether the median of each array, (draw, ...), lies in a range."""
    medians = {name: Median.of(one) for name, one in values.items()}
    evidence = [
        "{}: median {:.3g} ({:.3g} to {:.3g})".format(name, one.value, *one.interval(LEVEL))
        for name, one in medians.items()
    ]
    rule = f"within {least:g} to {most:g}" if most < np.inf else f"within {least:g} and up"
    comparisons = [Comparison(one, least, most) for one in medians.values()]
    count = min(len(one.by_draw) for one in medians.values())
    return _judged(comparisons, rule, evidence, count, unit)


def _judged(
    comparisons: Sequence[Comparison],
    rule: str,
    evidence: list[str],
    count: float,
    unit: str,
    spared: int = 0,
) -> Judged:
    """A claim holds if all its comparisons do, but for `spared`. It rests on `count` of `unit`."""
    # Holding takes all the comparisons, so more of them add no chance of a false "holds".
    # Each is another chance of a false failure, which Bonferroni's correction takes back.
    strict = LEVEL / len(comparisons)
    if sum(not one.inside(LEVEL) for one in comparisons) <= spared:
        return Judged(Verdict.HOLDS, rule, evidence, "")
    if sum(one.outside(strict) for one in comparisons) > spared:
        return Judged(Verdict.FAILS, rule, evidence, "")
    against = sorted(one.growth(strict) for one in comparisons if not one.agrees)
    if len(against) > spared:
        growth = against[spared]
    else:
        agreeing = sorted(one.growth(LEVEL) for one in comparisons if one.agrees)
        growth = agreeing[len(comparisons) - spared - 1]
    needed = f"over {OUT_OF_REACH:,} times the {unit}"
    if growth < OUT_OF_REACH:
        amount = np.ceil(growth * count)
        step = 10 ** max(np.floor(np.log10(amount)) - 1, 0)  # up to two figures
        needed = f"about {np.ceil(amount / step) * step:,.0f} {unit}"
    return Judged(Verdict.UNTOLD, rule, evidence, needed)


def _tested(named: Mapping[str, Contrast]) -> tuple[float, str]:
    return min(one.samples for one in named.values()), "test samples"


def _gains(named: Mapping[str, Contrast]) -> list[str]:
    return [
        f"{name}: {one.error:.2%} against {one.rival_error:.2%}, "
        + "gain {:+.3f} ({:+.3f} to {:+.3f})".format(
            *100 * np.array([one.value, *one.interval(LEVEL)])
        )
        for name, one in named.items()
    ]
