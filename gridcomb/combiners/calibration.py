"""From supports of any kind to probabilities, by a map of few parameters."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.combiners.arrays import TINY, Labels, Supports, normalised
from gridcomb.combiners.thinning import rivalry, thinned
from gridcomb.jit import compiled
from gridcomb.packing import packable

FIT_VALUES, LEAST_ROWS = 12_000, 1000  # a few parameters need no more supports than this
FLOORS = (0.003, 0.03)  # tried where a true class can get next to nothing, as under a vote
SLOPES = 0.02, 1e4
EVIDENCE = 4.0  # twice the gain in log-likelihood that a parameter must bring
BIAS_RIDGE = 0.05


@packable("Calibration")
@dataclass(frozen=True)
class Calibration:
    """Probabilities in proportion to exp(bias) × (share of the support + floor) ** slope."""

    floor: float = 0.0
    slope: float = 1.0
    bias: np.ndarray | None = None  # only where the supports clearly misjudge the classes' shares

    def __call__(self, supports: Supports) -> np.ndarray:
        p = np.empty(supports.shape)
        # Ratios to the largest are kept above what would underflow in the power.
        least = 0.0 if self.slope == 1 else max(TINY ** (0.9 / self.slope), TINY)
        _ratios(np.ascontiguousarray(supports, np.float64), self.floor, least, p)
        if self.slope != 1:
            np.exp(np.multiply(np.log(p, out=p), self.slope, out=p), out=p)
        bias = np.zeros(p.shape[1]) if self.bias is None else self.bias - self.bias.max()
        _normalise(p, np.broadcast_to(np.exp(bias.clip(-600)), p.shape[1]).astype(np.float64))
        return p

    @classmethod
    def fit(
        cls,
        supports: Supports,
        y: Labels,
        weights: np.ndarray | None = None,
        keep_order: bool = True,
    ) -> Self:
        """From supports of rows that nothing behind them has learnt from.

        A bias may change the likeliest class. With `keep_order`, it needs far more evidence.
        """
        if weights is not None and not weights.all() and weights.any():
            supports, y, weights = supports[weights > 0], y[weights > 0], weights[weights > 0]
        n, n_classes = supports.shape
        rivalries = rivalry(np.ascontiguousarray(supports, np.float64), y)
        rows, counted = thinned(rivalries, y, max(LEAST_ROWS, FIT_VALUES // n_classes))
        if weights is not None and weights.any():
            counted = counted * weights[rows] / weights.mean()
        # The evidence lies in the misjudged rows, and each of those is one row, whatever it weighs.
        telling = counted * ((rivalries[rows] >= 1) + 1e-9)
        counted = counted * telling.sum() / (telling @ counted)
        # Classes run down the rows here, so that each reduction over them is vectorised.
        shares, y = np.array(normalised(supports[rows]).T, np.float32, order="C"), y[rows]

        likelihood = _Likelihood(shares, 0.05 / n / n_classes, y, counted, n)
        plain = likelihood.at(1.0, None)
        floor, best = likelihood.floor, likelihood.minimum(plain)
        lowest = shares[y, np.arange(len(y))].min() if shares.all() else 0.0
        chosen = likelihood
        for higher in FLOORS if lowest < FLOORS[0] / 10 else ():
            other = _Likelihood(shares, higher, y, counted, n)
            if (fit := other.minimum(other.at(best.slope * 1.3, None))).loss >= best.loss:
                break
            chosen, best = other, fit

        needed = EVIDENCE * (n_classes - 1)
        if keep_order:
            needed += 4 * EVIDENCE + 0.04 * best.loss
        if chosen.imbalance(best) > needed / 4:
            biased = chosen.minimum(chosen.at(best.slope, np.zeros(n_classes)))
            if 2 * (best.loss - biased.loss) > needed:
                return cls(chosen.floor, biased.slope, biased.bias)
        if 2 * (plain.loss - best.loss) < EVIDENCE:
            return cls(floor)
        return cls(chosen.floor, best.slope)

    def check(self, n_classes: int) -> None:
        require(0 <= self.floor <= 1 and 0 < self.slope < np.inf, "calibration")
        if self.bias is not None:
            require_floats(self.bias, (n_classes,), "calibration")


class _Point(NamedTuple):
    loss: float
    slope: float
    bias: np.ndarray | None
    p: np.ndarray  # (class, sample)


class _Likelihood:
    """The log-loss of a calibration, on Platt's targets, which keep a faultless fit finite."""

    def __init__(
        self, shares: np.ndarray, floor: float, y: Labels, weights: np.ndarray, n: int
    ) -> None:
        logs = np.log(shares + np.float32(floor))
        self.logs, self.floor, self.weights = logs - logs.max(axis=0), floor, weights
        rest, truth = 1 / (n + 2), self.logs[y, np.arange(len(y))]
        self.target = weights @ ((1 - rest) * truth + rest * self.logs.mean(axis=0))
        counts = np.bincount(y, weights, len(logs))
        self.counts = (1 - rest) * counts + rest * counts.mean()

    def at(self, slope: float, bias: np.ndarray | None) -> _Point:
        logits, wanted = np.float32(slope) * self.logs, slope * self.target
        if bias is not None:
            logits += bias.astype(np.float32)[:, None]
            logits -= (top := logits.max(axis=0))
            wanted += self.counts @ bias - BIAS_RIDGE * bias @ bias / 2 - self.weights @ top
        p = np.exp(np.maximum(logits, -40, out=logits), out=logits)
        p /= (total := p.sum(axis=0))
        return _Point(float(self.weights @ np.log(total) - wanted), slope, bias, p)

    def minimum(self, point: _Point) -> _Point:
        """By Newton's method, in steps that change the slope by at most a factor."""
        for _ in range(40):
            gradient, step = self._newton(point)
            wanted = point.slope + step[0]
            slope = min(max(wanted, point.slope / 2, SLOPES[0]), point.slope * 4, SLOPES[1])
            if slope == point.slope != wanted and point.bias is None:
                break
            if slope != wanted:
                step *= max((slope - point.slope) / step[0], 0.01)
                step[0] = slope - point.slope
            if -gradient @ step < 0.05:
                break
            for _ in range(8):
                bias = None if point.bias is None else point.bias + step[1:]
                if (trial := self.at(float(point.slope + step[0]), bias)).loss < point.loss:
                    break
                step /= 3
            else:
                break
            point = trial
        return point

    def imbalance(self, point: _Point) -> float:
        """A chi-square statistic for how far the classes' expected sizes are from the true ones."""
        expected, spread = point.p @ self.weights, (point.p * (1 - point.p)) @ self.weights
        return float(np.sum((expected - self.counts) ** 2 / (spread + BIAS_RIDGE)))

    def _newton(self, point: _Point) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the step, for the slope and then for any bias."""
        p, weights = point.p, self.weights
        mean = (weighted := p * self.logs).sum(axis=0)
        gradient = weights @ mean - self.target
        curvature = max(weights @ ((weighted * self.logs).sum(axis=0) - mean**2), 0) + 1e-9
        if point.bias is None:
            return np.array([gradient]), np.array([-gradient / curvature])
        counted = p * weights
        expected, mixed = counted.sum(axis=1), weighted @ weights - counted @ mean
        hessian = np.diag(np.append(curvature * (1 + 1e-4), expected * (1 + 1e-6) + BIAS_RIDGE))
        hessian[1:, 1:] -= counted @ p.T
        hessian[0, 1:] = hessian[1:, 0] = mixed
        gradient = np.append(gradient, expected - self.counts + BIAS_RIDGE * point.bias)
        return gradient, -np.linalg.solve(hessian, gradient)


@compiled
def _ratios(supports: Supports, floor: float, least: float, ratios: np.ndarray) -> None:
    """Each share plus the floor, over the largest of them. A row of zeros is uniform."""
    for n in range(len(supports)):
        mass = top = 0.0
        for j in range(supports.shape[1]):
            mass += supports[n, j]
            top = max(top, supports[n, j])
        lift = floor * mass if top > TINY else 1.0
        scale = 1 / (top + lift)
        for j in range(supports.shape[1]):
            ratios[n, j] = max((supports[n, j] + lift) * scale, least)


@compiled
def _normalise(odds: np.ndarray, factors: np.ndarray) -> None:
    for n in range(len(odds)):
        mass = 0.0
        for j in range(len(factors)):
            mass += odds[n, j] * factors[j]
        for j in range(len(factors)):
            odds[n, j] = min(odds[n, j] * factors[j] / mass, 1.0)
