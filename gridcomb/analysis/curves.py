"""Learning curves: measured between the sizes of the grid, and fitted beyond them."""

from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gridcomb.analysis.contest import RIVALS, Contest
from gridcomb.analysis.source import ResultsOrRun, described
from gridcomb.metrics.table import METRICS, Metric

REACH = 4  # a curve is extrapolated to this many times its largest size, and no further
EXPONENTS = np.linspace(0.02, 2.5, 249)
TINY = 1e-6
EQUAL_LABELS = "rival's score if it trained on all the labels used"


class PowerLaw(NamedTuple):
    """loss = floor + scale * samples ** -exponent, with none of the three negative."""

    floor: float = np.nan
    scale: float = np.nan
    exponent: float = np.nan

    @classmethod
    def fit(cls, sizes: np.ndarray, losses: np.ndarray, with_floor: bool) -> Self:
        """Weighted least squares, in closed form for each exponent."""
        # A rate's variance is about proportional to the rate; a zero takes the least other one's.
        weights = 1 / np.maximum(losses, losses[losses > 0].min())
        weights /= weights.sum()
        powers = (sizes / sizes[-1]) ** -EXPONENTS[:, None]
        scale, floor = powers @ (weights * losses) / (powers**2 @ weights), 0 * EXPONENTS
        if with_floor:
            centred = powers - (mean := powers @ weights)[:, None]
            slope = np.maximum(centred @ (weights * losses) / (centred**2 @ weights), 0)
            level = weights @ losses - slope * mean
            scale, floor = np.where(level >= 0, slope, scale), np.maximum(level, 0)
        k = np.argmin((floor[:, None] + scale[:, None] * powers - losses) ** 2 @ weights)
        return cls(floor[k], scale[k] * sizes[-1] ** EXPONENTS[k], EXPONENTS[k])

    def __call__(self, samples: Any) -> Any:
        return self.floor + self.scale * samples**-self.exponent


class Curve:
    """Of a loss. Its power law needs three sizes, and by default has a floor from four."""

    def __init__(
        self, sizes: np.ndarray, losses: np.ndarray, reach: float = REACH, floor_from: int = 4
    ) -> None:
        known = np.isfinite(losses) & (sizes > 0)
        self.sizes, self.losses, self.law = sizes[known].astype(float), losses[known], PowerLaw()
        self.last = self.end = self.sizes.max(initial=0)
        if len(self.sizes) >= 3 and self.losses[-1] > 0:
            self.law = PowerLaw.fit(self.sizes, self.losses, len(self.sizes) >= floor_from)
            self.end = reach * self.last

    def at(self, samples: ArrayLike) -> np.ndarray:
        """NaN outside its reach. The fit is scaled to pass through the last measurement."""
        samples = np.maximum(samples, 1.0)
        if not len(self.sizes):
            return np.full(np.shape(samples), np.nan)
        logs = np.log(samples), np.log(self.sizes), np.log(np.maximum(self.losses, TINY))
        measured = np.exp(np.interp(*logs, left=np.nan, right=np.nan))
        fitted = self.losses[-1] * self.law(samples) / self.law(self.last)
        return np.where((samples > self.last) & (samples <= self.end), fitted, measured)

    def samples_for(self, loss: float, start: float) -> float:
        """The fewest samples, from `start` up, that reach `loss`; infinite if out of reach."""
        if len(self.sizes) < 2 or np.isnan(loss + self.at(start)):
            return np.nan
        samples = np.union1d(np.geomspace(start, self.end, 4000), self.sizes[self.sizes >= start])
        enough = self.at(samples) <= max(loss, TINY) * (1 + 1e-9)
        return float(samples[enough.argmax()].round()) if enough.any() else np.inf


def learning_curves(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The curves of the combination and its rivals, each chosen on validation at every size."""
    contest = Contest(source, only)
    results = contest.results
    curves = curves_of(contest.scores(), results.labels_used, METRICS[results.attrs["metric"]])
    errors = contest.means()[..., contest.axes["metric"].index("error")]
    curves["error"] = curves.score.copy(data=errors)
    return described(curves, error="test error, mean over repeats")


def curves_of(scores: xr.DataArray, labels_used: xr.DataArray, metric: Metric) -> xr.Dataset:
    sizes, labels, losses = scores.train_size.values, labels_used.values, metric.flipped(scores)
    curves = {str(one.model.item()): Curve(sizes, one.values) for one in losses}
    ends = max(sizes[0], 1), max(sizes[-1], 1) * REACH
    samples = np.union1d(np.geomspace(*ends, 100).round(), sizes[sizes > 0])
    targets = list(zip(losses.sel(model="combination").values, sizes, strict=True))
    needed = [[curves[rival].samples_for(*target) for rival in RIVALS] for target in targets]
    spent = metric.flipped(np.stack([curves[rival].at(labels) for rival in RIVALS], axis=1))
    found: dict[str, Any] = {
        "score": scores,
        "curve": (("model", "samples"), [metric.flipped(c.at(samples)) for c in curves.values()]),
        "measured_to": ("model", [one.last for one in curves.values()]),
        "samples_to_match": (("train_size", "rival"), needed),
        "equal_labels_score": (("train_size", "rival"), spent),
    }
    if metric.name == "error":
        found["equal_labels_error"] = *found["equal_labels_score"], {"long_name": EQUAL_LABELS}
    for name in PowerLaw._fields:
        found[name] = "model", [getattr(one.law, name) for one in curves.values()]
    coords = {"samples": samples, "rival": list(RIVALS), "labels_used": ("train_size", labels)}
    curve = xr.Dataset(found, coords, {"metric": metric.name})
    curve["extrapolated"] = curve.measured_to < curve.samples
    return described(
        curve,
        score="test score, mean over repeats",
        curve="test score, interpolated or extrapolated",
        measured_to="the largest size measured; whatever lies beyond is extrapolated",
        extrapolated="whether the curve is beyond the measured sizes",
        samples_to_match="training samples at which the rival matches the combination",
        equal_labels_score=EQUAL_LABELS,
        floor="fitted loss at infinite size",
        scale="fitted factor of samples ** -exponent",
        exponent="fitted exponent",
    )
