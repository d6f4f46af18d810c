"""Learning curves: measured between the sizes of the grid, and fitted beyond them."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gridcomb.analysis.contest import RIVALS, candidates, mean_errors
from gridcomb.analysis.source import ResultsOrRun, described, results_of

REACH = 4  # a curve is extrapolated to this many times its largest size, and no further
EXPONENTS = np.linspace(0.02, 2.5, 249)


class Curve:
    """error = floor + scale * samples ** -exponent, from three sizes; the floor needs four."""

    def __init__(self, sizes: np.ndarray, errors: np.ndarray) -> None:
        known = np.isfinite(errors) & (sizes > 0)
        self.sizes, self.errors = sizes[known].astype(float), errors[known]
        self.floor = self.scale = self.exponent = np.nan
        self.last = self.end = self.sizes.max(initial=0)
        if len(self.sizes) >= 3 and self.errors[-1] > 0:
            self._fit()
            self.end = REACH * self.last

    def _fit(self) -> None:
        from scipy.optimize import nnls

        # A rate's variance is about proportional to the rate; a zero takes the least other one's.
        weights = np.maximum(self.errors, self.errors[self.errors > 0].min()) ** -0.5
        constant = np.full(len(self.sizes), float(len(self.sizes) > 3))
        fits = [
            nnls(weights[:, None] * np.c_[constant, powers], weights * self.errors)
            for powers in (self.sizes / self.last) ** -EXPONENTS[:, None]
        ]
        best = int(np.argmin([residual for _, residual in fits]))
        (self.floor, scale), self.exponent = fits[best][0], EXPONENTS[best]
        self.scale = scale * self.last**self.exponent

    def at(self, samples: ArrayLike) -> np.ndarray:
        """NaN outside its reach. The fit is scaled to pass through the last measurement."""
        samples = np.maximum(samples, 1.0)
        if not len(self.sizes):
            return np.full(np.shape(samples), np.nan)
        logs = np.log(samples), np.log(self.sizes), np.log(np.maximum(self.errors, 1e-6))
        measured = np.exp(np.interp(*logs, left=np.nan, right=np.nan))
        fitted = self.errors[-1] * self._law(samples) / self._law(self.last)
        return np.where((samples > self.last) & (samples <= self.end), fitted, measured)

    def _law(self, samples: Any) -> Any:
        return self.floor + self.scale * samples**-self.exponent

    def samples_for(self, error: float, start: float) -> float:
        """The fewest samples, from `start` up, that reach `error`; infinite if out of reach."""
        if len(self.sizes) < 2 or np.isnan(error + self.at(start)):
            return np.nan
        samples = np.union1d(np.geomspace(start, self.end, 4000), self.sizes[self.sizes >= start])
        enough = self.at(samples) <= max(error, 1e-6) * (1 + 1e-9)
        return float(samples[enough.argmax()].round()) if enough.any() else np.inf


def learning_curves(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """The curves of the combination and its rivals, each chosen on validation at every size."""
    results = results_of(source, only)
    return curves_of(mean_errors(results, candidates(results)), results.labels_used)


def curves_of(errors: xr.DataArray, labels_used: xr.DataArray) -> xr.Dataset:
    sizes, labels = errors.train_size.values, labels_used.values
    curves = {str(one.model.item()): Curve(sizes, one.values) for one in errors}
    ends = max(sizes[0], 1), max(sizes[-1], 1) * REACH
    samples = np.union1d(np.geomspace(*ends, 100).round(), sizes[sizes > 0])
    targets = list(zip(errors.sel(model="combination").values, sizes, strict=True))
    needed = [[curves[rival].samples_for(*target) for rival in RIVALS] for target in targets]
    spent = np.stack([curves[rival].at(labels) for rival in RIVALS], axis=1)
    found: dict[str, Any] = {
        "error": errors,
        "curve": (("model", "samples"), [one.at(samples) for one in curves.values()]),
        "measured_to": ("model", [one.last for one in curves.values()]),
        "samples_to_match": (("train_size", "rival"), needed),
        "equal_labels_error": (("train_size", "rival"), spent),
    }
    for name in "floor", "scale", "exponent":
        found[name] = "model", [getattr(one, name) for one in curves.values()]
    coords = {"samples": samples, "rival": list(RIVALS), "labels_used": ("train_size", labels)}
    curve = xr.Dataset(found, coords)
    curve["extrapolated"] = curve.measured_to < curve.samples
    return described(
        curve,
        error="test error, mean over repeats",
        curve="test error, interpolated or extrapolated",
        measured_to="the largest size measured; whatever lies beyond is extrapolated",
        extrapolated="whether the curve is beyond the measured sizes",
        samples_to_match="training samples at which the rival matches the combination",
        equal_labels_error="rival's error if it trained on all the labels used",
        floor="fitted error at infinite size",
        scale="fitted factor of samples ** -exponent",
        exponent="fitted exponent",
    )
