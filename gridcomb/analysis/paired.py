"""Two classifiers on the same test samples: an interval for their difference, and a test.

A *unit* is what counts as one piece of evidence: a group where there are groups, and otherwise
a sample, however many repeats or bootstrap draws tested it.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.analysis.significance import LEVEL, mcnemar

DRAWS = 4000
SMALLEST_P = 1e-12  # the Fourier transform's rounding hides anything less


class Paired(NamedTuple):
    """Units of one kind are interchangeable, so the cost follows the kinds, not the samples."""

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
