"""Whether a model has learnt anything but the classes' shares."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.special import betainc

from gridcomb.analysis.outputs import Outputs, pooled
from gridcomb.analysis.paired import gain_of
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.source import fact, metric_in
from gridcomb.metrics.table import ERROR, Metric, Predictions

CLEAR_RANKING = 3  # standard errors of the AUC above one half


def beats_guessing(repeats: Sequence[Outputs], metric: Metric, auc: float) -> bool:
    """A few dear mistakes can drown the paired test, so a clear AUC is evidence too."""
    said = pooled(repeats)
    guess = np.concatenate([_guessing_losses(one.truth, metric) for one in repeats])
    if said.losses.mean() >= guess.mean():
        return False
    if metric != ERROR and auc - 0.5 > CLEAR_RANKING * _noise_of_auc(said):
        return True
    return gain_of(said.losses, guess, said.truth, said.units, metric).p_value < LEVEL


def error_beats_guessing(error: float, samples: float, results: xr.Dataset) -> bool:
    """From results alone. Under another metric, or in format 1, the guess is a blind one."""
    wrong, chance = error * samples, 1 / results.attrs["n_classes"]
    if metric_in(results) == ERROR and (counts := fact(results, "class_counts")):
        chance = max(counts.values()) / sum(counts.values())
    return bool(betainc(max(samples - wrong, 1e-9), wrong + 1, chance) < LEVEL / 2)


def _noise_of_auc(said: Outputs) -> float:
    """Under guessing, by Mann and Whitney's variance, with each unit counted once in a class."""
    unit = np.unique(said.units, return_inverse=True)[1]
    classes = np.unique(said.truth * (unit.max() + 1) + unit) // (unit.max() + 1)
    counts = np.unique(classes, return_counts=True)[1]
    return float(np.sqrt(np.mean(1 / counts + 1 / np.maximum(counts.sum() - counts, 1)) / 12))


def _guessing_losses(y: np.ndarray, metric: Metric) -> np.ndarray:
    """Of the best prediction that knows only the classes' shares."""
    counts = np.bincount(y, minlength=2 if metric.costs is None else len(metric.costs))
    costs = metric.mistake_costs(counts)
    if costs is None:
        decision = counts.argmax()
    elif costs.ndim == 2:
        decision = (counts @ costs).argmin()
    else:  # of equally good guesses, the rarest class gives the test the least noise
        decision = np.lexsort((counts, -np.round(counts * costs, 9)))[0]
    shares = np.broadcast_to(counts / len(y), (len(y), len(counts)))
    return metric.losses(Predictions(np.full(len(y), decision), shares), y)
