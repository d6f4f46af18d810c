"""The last step of every model: from supports to true probabilities, and to a decision."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.combiners.arrays import Labels, Supports, normalised, softmax
from gridcomb.metrics.table import Metric, Predictions
from gridcomb.packing import packable

VERSION = 1  # raise it when results change, so that stored ones are not reused
FIT_VALUES, LEAST_ROWS = 30_000, 1000  # a few parameters need no more supports than this
FLOORS = (0.003, 0.03)  # tried where supports are exactly 0, as a vote's are
SLOPES = 0.02, 1e4
EVIDENCE = 4.0  # twice the gain in log-likelihood that a parameter must bring


@packable("Calibration")
@dataclass(frozen=True)
class Calibration:
    """Probabilities in proportion to exp(bias) × (share of the support + floor) ** slope."""

    floor: float = 0.0
    slope: float = 1.0
    bias: np.ndarray | None = None  # only where the supports clearly misjudge the classes' shares

    def __call__(self, supports: Supports) -> np.ndarray:
        shares = normalised(supports) + self.floor
        if self.slope == 1 and self.bias is None:
            return normalised(shares)
        logs = self.slope * np.log(shares)
        return softmax(logs if self.bias is None else logs + self.bias)

    @classmethod
    def fit(cls, supports: Supports, y: Labels, weights: np.ndarray | None = None) -> Self:
        """From supports of rows that nothing behind them has learnt from."""
        n, n_classes = supports.shape
        rows = slice(None, None, -(-n // max(LEAST_ROWS, FIT_VALUES // n_classes)))
        shares, y = normalised(supports[rows]), y[rows]
        weights = np.ones(len(y)) if weights is None else weights[rows] / weights[rows].mean()
        floors = [0.05 / n / n_classes, *(() if shares.all() else FLOORS)]
        fits = [_Likelihood(shares, floor, y, weights) for floor in floors]
        plain = fits[0].loss(1.0)
        loss, slope, fit = min(((*fit.best_slope(), fit) for fit in fits), key=lambda f: f[0])
        if 2 * (plain - loss) < EVIDENCE:
            loss, slope, fit = plain, 1.0, fits[0]
        return cls(fit.floor, *fit.with_bias(slope, loss))


class _Likelihood:
    """The log-loss of a calibration, on Platt's targets, which keep a faultless fit finite."""

    def __init__(self, shares: Supports, floor: float, y: Labels, weights: np.ndarray) -> None:
        # Classes run down the rows here, so that each reduction over them is vectorised.
        logs = np.log(np.array(shares.T, np.float32, order="C") + np.float32(floor))
        self.logs, self.floor, self.weights = logs - logs.max(axis=0), floor, weights
        self.bias, rest = np.zeros((len(logs), 1), np.float32), 1 / (len(y) + 2)
        truth = self.logs[y, np.arange(len(y))]
        self.target = weights @ ((1 - rest) * truth + rest * self.logs.mean(axis=0))
        self.counts = (1 - rest) * np.bincount(y, weights, len(logs)) + rest * len(y) / len(logs)

    def loss(self, slope: float) -> float:
        """It leaves the probabilities in `p`."""
        odds = np.exp(np.maximum(np.float32(slope) * self.logs, -60) + self.bias)
        self.p = odds / (total := odds.sum(axis=0))
        wanted = slope * self.target + self.counts @ self.bias[:, 0]
        return float(self.weights @ np.log(total) - wanted)

    def best_slope(self, slope: float = 1.0) -> tuple[float, float]:
        """The least loss and its slope, by Newton's method in steps of at most a factor."""
        loss = self.loss(slope)
        for _ in range(30):
            mean = (weighted := self.p * self.logs).sum(axis=0)
            gradient = self.weights @ mean - self.target
            curvature = self.weights @ ((weighted * self.logs).sum(axis=0) - mean**2) + 1e-9
            step = np.clip(slope - gradient / curvature, slope / 2, slope * 4).clip(*SLOPES) - slope
            if abs(gradient * step) < 0.02:
                break
            while (trial := self.loss(slope + step)) > loss and abs(step) > 1e-3 * slope:
                step /= 2
            loss, slope = trial, float(slope + step)
        return loss, slope

    def with_bias(self, slope: float, loss: float) -> tuple[float, np.ndarray | None]:
        """Add a bias for each class, if that clearly helps. It may change the likeliest class."""
        needed = 3 * EVIDENCE + EVIDENCE * len(self.logs) + 0.04 * loss
        self.loss(slope)
        expected, spread = self.p @ self.weights, (self.p * (1 - self.p)) @ self.weights
        if np.sum((expected - self.counts) ** 2 / (spread + 1)) < needed / 4:
            return slope, None
        lowest, steeper = loss, slope
        for _ in range(50):
            expected, spread = self.p @ self.weights, (self.p * (1 - self.p)) @ self.weights
            self.bias[:, 0] += ((self.counts - expected) / (2 * spread + 1)).clip(-1, 1)
            before, (lowest, steeper) = lowest, self.best_slope(steeper)
            if abs(before - lowest) < 0.01:
                break
        if 2 * (loss - lowest) < needed:
            return slope, None
        return steeper, self.bias[:, 0].astype(float)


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
        counts = np.bincount(y, weights, supports.shape[1])
        calibration = Calibration.fit(supports, y, weights)
        return cls(calibration, metric.mistake_costs(counts), metric.judges == "decisions")

    def __call__(self, supports: Supports, decisions: Labels) -> Predictions:
        """`decisions` are those of the rule or the member that gave the supports."""
        p = self.calibration(supports)
        if self.costs is not None:
            gains = p * self.costs if self.costs.ndim == 1 else -(p @ self.costs)
            return Predictions(gains.argmax(axis=1), p)
        likeliest = p.argmax(axis=1)
        if not self.keeps and self.calibration.bias is not None:
            return Predictions(likeliest, p)
        # Where the rule broke a tie, its class goes first among the probabilities too.
        rows = np.flatnonzero(likeliest != decisions)
        rows = rows[p[rows, decisions[rows]] > p[rows, likeliest[rows]] * (1 - 1e-7)]
        p[rows, decisions[rows]] = p[rows, likeliest[rows]] * (1 + 1e-9)
        return Predictions(decisions, p)

    def check(self, n_classes: int) -> None:
        floor, slope, bias = vars(self.calibration).values()
        require(0 <= floor <= 1 and 0 < slope < np.inf, "calibration")
        if bias is not None:
            require_floats(bias, (n_classes,), "calibration")
        if self.costs is not None:
            require_floats(self.costs, (n_classes,) * min(self.costs.ndim, 2), "costs")
