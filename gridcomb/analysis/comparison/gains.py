"""When combining pays, over the data sets of a suite."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from gridcomb.analysis.choice import chosen
from gridcomb.analysis.comparison.sources import leading_ensemble, over_repeats, reached, suite_of
from gridcomb.analysis.comparison.statistics import denoised, wilcoxon
from gridcomb.analysis.significance import holm
from gridcomb.analysis.source import described
from gridcomb.errors import NotApplicable
from gridcomb.metrics.table import METRICS

FACTORS = {
    "samples": "training samples",
    "classes": "classes",
    "diversity": "members' agreement (Yule's Q)",
    "gap": "best member's lead over the members' mean",
}
FEWEST_CORRELATED = 5  # data sets
SHUFFLES = 9999


def suite_gains(source: Any, **only: Any) -> xr.Dataset:
    """The gain over the best member on each data set and at each size, and what it goes with.

    Both sides are chosen on validation data, in each repeat. `source` and the keywords are
    those of `compare`.
    """
    results = reached(suite_of(source, **only))
    metric = METRICS[results.attrs["metric"]]
    at = leading_ensemble(results.sel(metric=metric.name, drop=True))
    at = chosen(at.drop_dims(["member", "features"], errors="ignore"))

    def mean(values: xr.DataArray) -> xr.DataArray:
        return over_repeats(values, at).transpose("dataset", "train_size").reset_coords(drop=True)

    ours, theirs = mean(at.score), mean(at.best_member_score)
    losses = metric.flipped(theirs).fillna(0).values
    gain = metric.flipped(theirs) - metric.flipped(ours)
    gain = gain.copy(data=denoised(gain.values, losses, 2))
    if gain.isnull().all():
        raise NotApplicable("no data set has a combination")
    factors = {
        "samples": at.train_samples,
        "classes": at.n_classes,
        "diversity": mean(at.diversity.sel(measure="q")),
        "gap": mean(at.member_gap),
    }
    values = np.array([factors[name].broadcast_like(gain).values for name in FACTORS])
    found = xr.Dataset(
        {
            "score": ours.where(gain.notnull()),
            "best_member_score": theirs.where(gain.notnull()),
            "gain": gain,
            "factor_value": (("factor", *gain.dims), values),
        },
        {"factor": np.array([*FACTORS], object)},
        {"metric": metric.name},
    )
    by_size = np.array([_summary(one[~np.isnan(one)]) for one in gain.values.T]).T
    names = "mean_gain", "low", "high", "wins", "ties", "losses", "wilcoxon_p"
    found = found.assign({n: ("train_size", one) for n, one in zip(names, by_size, strict=True)})
    rho, p = np.array([_spearman(one[:, -1], gain.values[:, -1]) for one in values]).T
    found = found.assign(
        holm_p=("train_size", holm(found.wilcoxon_p)),
        correlation=("factor", rho),
        correlation_p=("factor", holm(p)),
    )
    return described(
        found,
        score="test score of the combination that validation chooses",
        best_member_score="test score of the member that validation chooses",
        gain="by how much the combination beats the best member",
        factor_value="what gain may depend on",
        mean_gain="mean gain over the data sets",
        low="lower end of its 95% interval",
        high="upper end of its 95% interval",
        wins="data sets on which combining gains",
        ties="data sets on which it changes nothing",
        losses="data sets on which it loses",
        wilcoxon_p="Wilcoxon's signed-rank test of the gains, two-sided",
        holm_p="wilcoxon_p after Holm's correction for the sizes",
        correlation="Spearman's correlation with gain, over the data sets at the largest size",
        correlation_p="its permutation test, after Holm's correction for the factors",
    )


def _summary(gains: np.ndarray) -> list[float]:
    n = len(gains)
    mean, p = (gains.mean(), wilcoxon(gains[None])[0]) if n else (np.nan, np.nan)
    half = stats.t.ppf(0.975, n - 1) * gains.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return [mean, mean - half, mean + half, *(np.sum(np.sign(gains) == k) for k in (1, 0, -1)), p]


def _spearman(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """By shuffling, since the usual approximation is poor on few data sets."""
    x, y = (one[np.isfinite(x + y)] for one in (x, y))
    if len(x) < FEWEST_CORRELATED or not (np.ptp(x) and np.ptp(y)):
        return np.nan, np.nan
    method = stats.PermutationMethod(SHUFFLES, batch=500, random_state=0)
    found = stats.pearsonr(stats.rankdata(x), stats.rankdata(y), method=method)
    return found.statistic, found.pvalue
