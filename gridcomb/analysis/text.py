"""Numbers and names as the terminal, the report and the figures write them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from gridcomb.metrics.table import METRICS, Metric

NAMES = {"combination": "combination", "best_member": "best member", "joint": "joint classifier"}
BLANK = "–"
MOST_LISTED = 8


class Scale(NamedTuple):
    """How the scores and gains of a metric are written."""

    metric: Metric

    @classmethod
    def of(cls, dataset: Any) -> Self:
        return cls(METRICS[dataset.attrs["metric"]])

    @property
    def factor(self) -> int:
        return 100 if self.metric.percent else 1

    @property
    def gain_unit(self) -> str:
        return "percentage points" if self.metric.percent else self.metric.label

    def rounded(self, value: float) -> float:
        # First drop the noise of arithmetic, or equal values could round to different sides.
        return round(round(self.factor * float(value), 9), self._digits(value))

    def shown(self, values: Any) -> np.ndarray:
        """Each one `rounded`."""
        return np.reshape([self.rounded(one) for one in np.ravel(values)], np.shape(values))

    def _digits(self, value: float) -> int:
        return 2 if self.metric.percent or abs(value) >= 10 else 4

    def number(self, value: float, sign: str = "") -> str:
        if math.isnan(value):
            return BLANK
        shown = self.rounded(value)
        return f"{shown or 0:{sign if shown else ''}.{self._digits(value)}f}"

    def score(self, value: float) -> str:
        return self.number(value) + ("%" if self.metric.percent else "")

    def gain(self, value: float) -> str:
        return self.number(value) + (" points" if self.metric.percent else "")

    def span(self, low: float, high: float, sign: str = "") -> str:
        if math.isnan(low + high):
            return BLANK
        return f"{self.number(low, sign)} to {self.number(high, sign)}"

    def heading(self, words: str = "test {}") -> str:
        """`words` with the metric's name in place of {}, and its unit."""
        return words.format(self.metric.label) + (", %" if self.metric.percent else "")


PERCENT = Scale(METRICS["error"])


def p_number(p: float) -> str:
    if math.isnan(p):
        return BLANK
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_number(p)}"


def about(count: float) -> str:
    """To two significant digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def listed(items: Iterable[int | str]) -> str:
    names = [item if isinstance(item, str) else f"{item:,}" for item in items]
    if len(names) > MOST_LISTED + 1:
        names[MOST_LISTED:] = [f"{len(names) - MOST_LISTED:,} more"]
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
