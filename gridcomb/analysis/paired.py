"""From the losses of test samples: an interval for a score, and an interval and test for a gain.

A *unit* is what counts as one piece of evidence: a group where there are groups, and otherwise
a sample, however many repeats or bootstrap draws tested it.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from gridcomb.analysis.significance import LEVEL, flip_test, mcnemar
from gridcomb.metrics.table import ERROR, Metric, Predictions

DRAWS = 4000
SMALLEST_P = 1e-12  # the Fourier transform's rounding hides anything less
BY_CLASS = ("balanced-error", "auc")  # metrics in which each class counts alike


class Gain(NamedTuple):
    low: float
    high: float
    p_value: float


def gain_of(
    ours: np.ndarray, theirs: np.ndarray, y: np.ndarray, units: np.ndarray, metric: Metric
) -> Gain:
    """The 95% interval and two-sided test of `theirs` minus `ours`, which are losses."""
    if metric == ERROR:
        paired = Paired.of_samples(ours == 0, theirs == 0, units)
        return Gain(*paired.interval(), paired.p_value())
    unit, leads, unseen = np.unique(units, return_inverse=True)[1], theirs - ours, 0.0
    sums = np.bincount(unit, leads)
    if metric.judges == "decisions":
        # A dear mistake is rare, so the samples may by chance hold no disagreement on one. Allow
        # for two, each with as many samples as disagree together in a unit.
        together = np.abs(sums).sum() / (np.abs(leads).sum() or 1)
        together *= np.count_nonzero(leads) / (np.count_nonzero(sums) or 1)
        unseen = np.sqrt(2) * _dearest_mistake(y, metric) * max(together, 1)
    margin = _quantile(unit) * np.hypot(standard_error(leads, unit), unseen / len(unit))
    p = flip_test(sums, unseen)
    return Gain(leads.mean() - margin, leads.mean() + margin, float(p))


def _dearest_mistake(y: np.ndarray, metric: Metric) -> float:
    if metric.needs_costs and metric.costs is not None:
        return float(np.ptp(metric.costs, axis=1).max())
    return float(metric.losses(Predictions(np.full(len(y), -1), np.empty(0)), y).max())


def loss_interval(
    losses: np.ndarray, y: np.ndarray, units: np.ndarray, metric: Metric
) -> tuple[float, float]:
    """The 95% interval of the mean loss."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    mean, spread, quantile = losses.mean(), standard_error(losses, unit), _quantile(unit)
    if metric == ERROR or metric.name in BY_CLASS:
        # A share, as of so many independent samples. Where none varies, take the safe count.
        mean, most = np.clip(mean, 0, 1), float(len(losses))
        if metric.name in BY_CLASS:
            counts = np.unique(y, return_counts=True)[1]
            most = len(counts) ** 2 / np.sum(1 / counts)
        effective = mean * (1 - mean) / spread**2 if spread else most * len(first) / len(y)
        return wilson(mean, min(effective, most), quantile)
    if losses.min() < 0 or not mean:
        return mean - quantile * spread, mean + quantile * spread
    factor = np.exp(quantile * spread / mean)  # a few large losses skew the mean
    return mean / factor, mean * factor


def wilson(share: float, samples: float, quantile: float = 1.959964) -> tuple[float, float]:
    added = quantile**2 / samples
    margin = np.sqrt(added * share * (1 - share) + added**2 / 4)
    low, high = (share + added / 2 + np.array([-margin, margin])) / (1 + added)
    return max(float(low), 0), min(float(high), 1)


def deviations(values: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Each unit's part in the error of the mean. Their squares sum to its variance."""
    parts = np.bincount(unit, values - values.mean()) / len(values)
    return parts * np.sqrt(len(parts) / (len(parts) - 1)) if len(parts) > 1 else parts + np.nan


def standard_error(values: np.ndarray, unit: np.ndarray) -> float:
    return float(np.linalg.norm(deviations(values, unit)))


def _quantile(unit: np.ndarray) -> float:
    return float(stdtrit(max(unit.max(), 1), 1 - LEVEL / 2))


class Paired(NamedTuple):
    """For the error rate, exactly. Units of one kind are interchangeable, which keeps it quick."""

    lead: np.ndarray  # of each kind: its wins minus its losses
    size: np.ndarray  # its predictions
    units: np.ndarray  # how many are of this kind

    @classmethod
    def of_samples(cls, right: ArrayLike, rival_right: ArrayLike, units: ArrayLike) -> Self:
        unit = np.unique(units, return_inverse=True)[1]
        lead = np.bincount(unit, np.subtract(right, rival_right, dtype=int))
        kinds, count = np.unique(lead + 1j * np.bincount(unit), return_counts=True)
        return cls(kinds.real.astype(int), kinds.imag.astype(int), count)

    @classmethod
    def of_counts(cls, wins: float, losses: float, samples: float) -> Self:
        count = np.maximum([wins, losses, samples - wins - losses], 0)
        return cls(np.array([1, -1, 0]), np.ones(3, int), count)

    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval of the gain, from a bootstrap over units."""
        units = self.units.sum()
        drawn = np.random.default_rng(0).multinomial(round(units), self.units / units, DRAWS)
        low, high = np.quantile(drawn @ self.lead / (drawn @ self.size), [LEVEL / 2, 1 - LEVEL / 2])
        return float(low), float(high)

    def p_value(self) -> float:
        """The exact two-sided test that flips each unit's sign: McNemar's, for single samples."""
        steps = np.abs(self.lead)
        wins, losses = (steps * (sign * self.lead > 0) @ self.units for sign in (1, -1))
        if steps.max() <= 1:
            return float(mcnemar(wins, losses))
        # The losses are a sum of one coin toss for each unit: multiply their transforms.
        outcomes = int(wins + losses) + 1
        turn = -2j * np.pi * np.fft.rfftfreq(outcomes)
        transform = np.ones(len(turn), complex)
        for step in np.unique(steps[steps > 0]):
            transform *= ((1 + np.exp(turn * step)) / 2) ** self.units[steps == step].sum()
        tail = np.fft.irfft(transform, outcomes)[: int(min(wins, losses)) + 1].sum()
        return float(np.clip(2 * tail, SMALLEST_P, 1))
