"""From supports of any kind to probabilities, by a map of few parameters."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.combiners.arrays import CLASS, TINY, Labels, Supports, normalised
from gridcomb.combiners.bends import KNOTS, bent, fit_bend
from gridcomb.combiners.powers import raise_to
from gridcomb.combiners.thinning import rivalry, thinned
from gridcomb.jit import compiled
from gridcomb.packing import packable

FIT_VALUES, LEAST_ROWS = 12_000, 1000  # a few parameters need no more supports than this
FLOORS = (0.003, 0.03)  # tried where a true class can get next to nothing, as under a vote
SLOPES = 0.02, 1e7
EVIDENCE = 4.0  # twice the gain in log-likelihood that a parameter must bring
BIAS_RIDGE = 0.05


@packable("Calibration")
@dataclass(frozen=True)
class Calibration:
    """Probabilities in proportion to exp(bias) × (share of the support + floor) ** slope."""

    floor: float = 0.0
    slope: float = 1.0
    bias: np.ndarray | None = None  # only where the supports clearly misjudge the classes' shares
    bend: np.ndarray | None = None  # for two classes, where the formula clearly fails

    @property
    def reorders(self) -> bool:
        """Whether the likeliest class can be another than that of the largest support."""
        return self.bias is not None or self.bend is not None

    def __call__(self, supports: Supports) -> np.ndarray:
        p = np.empty(supports.shape)
        least = 0.0 if self.slope == 1 else TINY
        _ratios(np.ascontiguousarray(supports, np.float64), self.floor, least, p)
        if self.slope != 1:
            raise_to(p, self.slope)
        bias = np.zeros(supports.shape[CLASS]) if self.bias is None else self.bias - self.bias.max()
        _normalise(p, np.exp(bias.clip(-600), dtype=np.float64))
        return p if self.bend is None else bent(p, self.bend)

    @classmethod
    def fit(
        cls,
        supports: Supports,
        y: Labels,
        weights: np.ndarray | None = None,
        keep_order: bool = True,
    ) -> Self:
        """From supports of rows that nothing behind them has learnt from.

        With `keep_order`, what may change the likeliest class needs far more evidence.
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
        supports, y = supports[rows], y[rows]
        # Classes run down the rows here, so that each reduction over them is vectorised.
        shares = np.array(normalised(supports).T, order="C")

        def likelihood(floor: float) -> _Likelihood:
            return _Likelihood(shares, floor, y, counted, n)

        def worth(gain: float, parameters: int) -> bool:
            surplus = 4 * EVIDENCE + 0.04 * best.loss if keep_order else 0
            return 2 * gain > EVIDENCE * parameters + surplus

        chosen = likelihood(0.05 / n / n_classes)
        found, plain = cls(chosen.floor), chosen.at(1.0, None)
        # Similarities may differ in the fifth digit only, so their search starts far steeper.
        steep = min(-3 / (float(chosen.logs.mean()) - 1e-9), SLOPES[1])
        best = chosen.minimum(plain if steep < 2 else chosen.at(steep, None))
        if not shares.all() or shares[y, np.arange(len(y))].min() < FLOORS[0] / 10:
            for other in map(likelihood, FLOORS):
                if (fit := other.minimum(other.at(1.3 * best.slope, None))).loss >= best.loss:
                    break
                chosen, best = other, fit
        if 2 * (plain.loss - best.loss) > EVIDENCE:
            found = cls(chosen.floor, best.slope)
        if worth(2 * chosen.imbalance(best), n_classes - 1):  # a generous guess at the gain
            biased = chosen.minimum(chosen.at(best.slope, np.zeros(n_classes)))
            if worth(best.loss - biased.loss, n_classes - 1):
                found = cls(chosen.floor, biased.slope, biased.bias)
        if n_classes == 2 and np.bincount(y, minlength=2).min() >= 2 * len(KNOTS):
            gain, bend = fit_bend(found(supports), y, counted)
            if worth(gain, len(KNOTS)):
                return replace(found, bend=bend)
        return found

    def check(self, n_classes: int) -> None:
        require(0 <= self.floor <= 1 and 0 < self.slope < np.inf, "calibration")
        if self.bias is not None:
            require_floats(self.bias, (n_classes,), "calibration")
        if self.bend is not None:
            require(n_classes == 2 and self.bend.size > 0, "calibration")
            require_floats(self.bend, (2, self.bend.size // 2), "calibration")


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
        logs = np.log(shares + floor)
        self.logs = (logs - logs.max(axis=0)).astype(np.float32)
        self.floor, self.weights = floor, weights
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
