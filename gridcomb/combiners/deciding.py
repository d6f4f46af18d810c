"""The last step of every model: from supports to true probabilities, and to a decision."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.combiners.arrays import Labels, Supports, choices, ratio
from gridcomb.combiners.calibration import Calibration
from gridcomb.jit import compiled
from gridcomb.metrics.table import Metric, Predictions
from gridcomb.packing import packable
from gridcomb.splitting import LEAST_TESTED

VERSION = 3  # raise it when results change, here or in the calibration


def least_risk(p: np.ndarray, costs: np.ndarray) -> Labels:
    """Classes lie along the last axis. See `Metric.mistake_costs`."""
    return choices(p * costs if costs.ndim == 1 else p @ -costs)


@packable("Decider")
@dataclass(frozen=True)
class Decider:
    """With `costs`, the decision of least risk. They move the decision, never the probability."""

    calibration: Calibration = field(default_factory=Calibration)
    costs: np.ndarray | None = None  # of missing each class, or (true class, decided class)
    keeps: bool = True  # without costs: the rule's own decision, and not the likeliest class

    @classmethod
    def fit(
        cls, supports: Supports, y: Labels, metric: Metric, weights: np.ndarray | None = None
    ) -> Self:
        keeps, sizes = metric.judges == "decisions", np.bincount(y, weights, supports.shape[1])
        calibration = Calibration.fit(supports, y, weights, metric.judges_own_decisions)
        if metric.by_class and metric.mistakes is not None:
            sizes = _cautious_sizes(sizes, calibration(supports), y, weights)
        return cls(calibration, metric.mistake_costs(sizes), keeps)

    def __call__(self, supports: Supports, decisions: Labels) -> Predictions:
        """`decisions` are those of the rule or the member that gave the supports."""
        p = self.calibration(supports)
        if self.costs is not None:
            return Predictions(least_risk(p, self.costs), p)
        if not self.keeps and self.calibration.reorders:
            return Predictions(choices(p), p)
        _break_ties(p, decisions)
        return Predictions(decisions, p)

    def check(self, n_classes: int) -> None:
        self.calibration.check(n_classes)
        if self.costs is not None:
            require_floats(self.costs, (n_classes,) * min(self.costs.ndim, 2), "costs")


def _cautious_sizes(
    sizes: np.ndarray, p: np.ndarray, y: Labels, weights: np.ndarray | None
) -> np.ndarray:
    """The classes' sizes, to divide their probabilities by.

    A tiny class gets some probability everywhere, and divided by its true size that would win
    everywhere. So a class is as large as `p` expects. One of a row or two, none of which that
    would find, may be a stray label, and counts as the largest.
    """
    expected = np.maximum(sizes, np.average(p, 0, weights) * sizes.sum())
    found = choices(ratio(p * (sizes > 0), expected)) == y
    rows, hits = (np.bincount(y, one, len(sizes)) for one in (None, found))
    return np.where((rows < LEAST_TESTED) & (hits == 0), expected.max(), expected) * (sizes > 0)


@compiled
def _break_ties(p: np.ndarray, decisions: Labels) -> None:
    """Where the rule broke a tie, its class goes first among the probabilities too."""
    for n in range(len(p)):
        rival = 0.0
        for j in range(p.shape[1]):
            rival = max(rival, p[n, j] * (j != decisions[n]))
        if rival * (1 - 1e-7) < p[n, decisions[n]] <= rival:
            p[n, decisions[n]] = rival * (1 + 1e-9)
