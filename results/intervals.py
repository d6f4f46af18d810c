"""Estimates and their intervals, from experiments that are repeated on several draws of the data.

A *draw* is one choice of training, validation and test samples.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.stats import binom, t

Pairs = Mapping[str, tuple[np.ndarray, np.ndarray]]


class Contrast(NamedTuple):
    """One side's test error against its rival's."""

    error: float
    rival_error: float
    standard_error: float  # of their difference
    draws: float
    samples: float  # distinct ones

    @classmethod
    def of(cls, right: np.ndarray, rival: np.ndarray, samples: np.ndarray) -> Contrast:
        """From where each side is right, (draw, ..., place), and the `samples`, (draw, place).

        The variance is clustered by sample and by draw (Cameron, Gelbach and Miller's two ways).
        """
        draws, places = samples.shape
        leads = np.subtract(right, rival, dtype=float).reshape(draws, -1, places).mean(axis=1)
        parts = (leads - leads.mean()) / leads.size
        by_sample = np.square(np.bincount(samples.ravel(), parts.ravel())).sum()
        by_draw = np.square(parts.sum(axis=1)).sum() * draws / (draws - 1)
        # Draws also differ through their test samples, whose luck is already counted.
        training = max(by_draw - np.square(parts).sum(), 0)
        errors = 1 - right.mean(), 1 - rival.mean()
        return cls(*errors, np.sqrt(by_sample + training), draws, len(np.unique(samples)))

    @property
    def value(self) -> float:
        return self.rival_error - self.error

    def interval(self, level: float) -> tuple[float, float]:
        margin = t.ppf(1 - level / 2, self.draws - 1) * self.standard_error
        return self.value - margin, self.value + margin


class Median(NamedTuple):
    """Machines of one draw share their data, so each draw gives one value: their median."""

    by_draw: np.ndarray  # sorted

    @classmethod
    def of(cls, values: ArrayLike) -> Median:
        """From (draw, ...)."""
        array = np.asarray(values)
        return cls(np.sort(np.median(array.reshape(len(array), -1), axis=1)))

    @property
    def value(self) -> float:
        return float(np.median(self.by_draw))

    def interval(self, level: float) -> tuple[float, float]:
        """The sign test's, which assumes nothing of the distribution and allows ties."""
        rank = int(binom.ppf(level / 2, len(self.by_draw), 0.5))
        return (self.by_draw[rank - 1], self.by_draw[-rank]) if rank else (-np.inf, np.inf)


def contrasts(samples: np.ndarray, **topics: Pairs) -> xr.DataArray:
    """Named pairs for `Contrast.of`, under the topic of their claim, in a form that is stored."""
    rows = [Contrast.of(*pair, samples) for pairs in topics.values() for pair in pairs.values()]
    coords = {
        "contrast": [name for pairs in topics.values() for name in pairs],
        "topic": ("contrast", [topic for topic, pairs in topics.items() for _ in pairs]),
        "statistic": list(Contrast._fields),
    }
    return xr.DataArray(rows, coords, ("contrast", "statistic"))


def stored_contrasts(found: xr.Dataset, topic: str) -> dict[str, Contrast]:
    rows = found.paired.isel(contrast=found.topic.values == topic)
    if not rows.size:  # or every comparison would pass
        raise KeyError(topic)
    return {row.contrast.item(): Contrast(*row.values.tolist()) for row in rows}


def factor(values: ArrayLike, reference: ArrayLike) -> np.ndarray:
    """How far apart, as a ratio from 1 up."""
    return np.maximum(np.divide(values, reference), np.divide(reference, values))
