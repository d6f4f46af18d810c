"""How many labels a target score would take."""

import math
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import leading_size, preferred
from gridcomb.analysis.contest import Contender, Contest
from gridcomb.analysis.curves import TINY, Curve
from gridcomb.analysis.outputs import pooled
from gridcomb.analysis.paired import BY_CLASS, deviations
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.source import ResultsOrRun, described, metric_in
from gridcomb.analysis.text import NAMES, Scale, about
from gridcomb.errors import InputError
from gridcomb.metrics.table import ERROR, Metric

REACH = 10  # times the largest size; beyond it, nothing is promised
DRAWS = 400
DEFAULT_CUT = 0.2  # of the loss, where no target is given


class Outlook(StrEnum):
    REACHED = "reached"
    ESTIMATED = "estimated"
    TOO_FEW_SIZES = "too few sizes"
    NOT_FALLING = "not falling"
    OUT_OF_REACH = "out of reach"
    NO_EVIDENCE = "no evidence"


def labels_needed(source: ResultsOrRun, target: float | None = None, **only: Any) -> xr.Dataset:
    """The training samples and labels at which the recommended kind of model would score `target`.

    The target is in the run's metric, such as 0.05 for an error of 5%. By default it is a fifth
    less loss than at the largest size. Where `outlook` says that the curve cannot tell, the
    numbers are NaN. An end of the interval is infinite where it lies beyond the curve's reach.
    """
    contest = Contest(source, only)
    metric, largest = metric_in(contest.results), leading_size(contest.results)
    if target is not None:
        _check(target, metric)
    kind = preferred(contest.choices[largest]) if contest.choices[largest] else "combination"
    losses = metric.flipped(contest.scores().sel(model=kind).values)
    sizes, labels = np.array(contest.sizes), contest.results.labels_used.values
    known = np.flatnonzero(np.isfinite(losses[: largest + 1]))
    now = losses[known[-1]] if len(known) else np.nan

    def wanted(loss: float) -> float:
        return (1 - DEFAULT_CUT) * loss if target is None else metric.flipped(target)

    noise = _covariance(contest, [contest.contenders[k][kind] for k in known], losses[known])
    outlook, needed = _estimate(sizes[known], losses[known], noise, wanted)
    found: dict[str, Any] = {"outlook": outlook.value, "model": kind}
    found |= {"target": metric.flipped(wanted(now)), "score": metric.flipped(now)}
    found |= {"measured_to": sizes[largest], "labels_used": labels[largest]}
    for end, samples in zip(("", "_low", "_high"), needed, strict=True):
        found[f"samples{end}"] = samples
        found[f"labels{end}"] = _labels(samples, sizes[known], labels[known])
    return described(
        xr.Dataset(found, attrs={"metric": metric.name}),
        outlook="whether the curve can tell, and if not, why",
        model="the kind of model whose curve is read",
        target="the score wanted",
        score="the score at the largest size",
        measured_to="the largest size measured",
        labels_used="training plus validation samples at that size",
        samples="training samples needed",
        samples_low="lower end of their 95% interval",
        samples_high="upper end of their 95% interval",
        labels="training plus validation samples needed",
        labels_low="lower end of their 95% interval",
        labels_high="upper end of their 95% interval",
    )


def _check(target: float, metric: Metric) -> None:
    share = metric == ERROR or metric.name in BY_CLASS
    if not math.isfinite(target) or target < 0 or (share and target > 1):
        wanted = "a share from 0 to 1, such as 0.05 for 5%" if share else "a number from 0 up"
        raise InputError(f"the target for the {metric.label} must be {wanted}, not {target:g}")


def _covariance(contest: Contest, each: list[Contender], losses: np.ndarray) -> np.ndarray:
    """Of the losses at the sizes: the luck of the test set, which they share, and of training."""
    if not each or (contest.run is None and metric_in(contest.results) != ERROR):
        return np.full((len(each), len(each)), np.nan)
    if contest.run is None:
        covariance = np.diag(losses * (1 - losses) / contest.results.test_samples.max().item())
    else:
        said = [pooled(contest.outputs(one)) for one in each]
        units = np.unique(np.concatenate([one.units for one in said]))
        parts = np.zeros((len(said), len(units)))
        for row, outputs in zip(parts, said, strict=True):
            own, unit = np.unique(outputs.units, return_inverse=True)
            row[units.searchsorted(own)] = deviations(outputs.losses, unit)
        covariance = parts @ parts.T
    for k, one in enumerate(each):
        if len(scores := contest.figures(one, "score")[:, contest.asked]) > 1:
            covariance[k, k] += scores.var(ddof=1) / len(scores)
    return covariance


def _estimate(
    sizes: np.ndarray, losses: np.ndarray, covariance: np.ndarray, wanted: Callable[[float], float]
) -> tuple[Outlook, tuple[float, float, float]]:
    """The samples needed and their interval, from curves drawn around the measured one.

    `wanted` gives the loss to reach, from a curve's last one.
    """
    unknown = (np.nan,) * 3
    if not len(sizes):
        return Outlook.NO_EVIDENCE, unknown
    reached = losses[-1] <= (goal := wanted(losses[-1]))
    if len(sizes) < 3 and not reached:
        return Outlook.TOO_FEW_SIZES, unknown
    if not np.isfinite(covariance).all() or len(sizes) < 2:
        if reached:
            return Outlook.REACHED, (sizes[np.argmax(losses <= goal)], np.nan, np.nan)
        return Outlook.NO_EVIDENCE, unknown
    rng = np.random.default_rng(0)
    drawn = rng.multivariate_normal(losses, covariance, DRAWS, check_valid="ignore", method="eigh")
    # Sizes that lie close together differ by little more than their noise.
    earlier = max(min(len(sizes) - 3, sizes.searchsorted(sizes[-1] / 4, "right") - 1), 0)
    if not reached and np.mean(drawn[:, -1] < drawn[:, earlier]) < 1 - LEVEL:
        return Outlook.NOT_FALLING, unknown
    start = sizes[0 if reached else -1]  # a small size may have been lucky
    needed = Curve(sizes, losses, REACH).samples_for(goal, start)
    if np.isinf(needed):
        return Outlook.OUT_OF_REACH, unknown
    # Three sizes cannot settle a floor, so the interval must allow for one.
    each = [
        Curve(sizes, one, REACH, floor_from=3).samples_for(wanted(one[-1]), start)
        for one in np.maximum(drawn, TINY)
    ]
    low, high = np.quantile(each, [LEVEL / 2, 1 - LEVEL / 2], method="inverted_cdf")
    interval = min(low, needed), max(high, needed)
    return Outlook.REACHED if reached else Outlook.ESTIMATED, (needed, *interval)


def _labels(samples: float, sizes: np.ndarray, labels: np.ndarray) -> float:
    """The validation set is taken to grow as it does between the last two sizes."""
    if not np.isfinite(samples):
        return samples
    if samples <= sizes[-1]:
        return round(np.interp(samples, sizes, labels))
    rate = (labels[-1] - labels[-2]) / (sizes[-1] - sizes[-2])
    return round(labels[-1] + rate * (samples - sizes[-1]))


def budget_text(needed: xr.Dataset) -> str:
    """What `labels_needed` found, for a reader."""
    scale, one = Scale.of(needed), {name: needed[name].item() for name in needed}
    if np.isnan(one["score"]):
        return "Without a test score, there is no learning curve to tell what more labels would do."
    goal = f"a test {scale.metric.label} of {scale.score(one['target'])}"
    cannot = f"The learning curve cannot tell how many labels {goal} would take"
    match one["outlook"]:
        case Outlook.TOO_FEW_SIZES:
            return f"{cannot}: it needs three training sizes or more (`train_sizes` in the grid)."
        case Outlook.NOT_FALLING:
            return f"{cannot}: over the largest sizes, it improves no more than chance would."
        case Outlook.OUT_OF_REACH:
            most = about(REACH * one["measured_to"])
            return f"{cannot}: it does not get there within {most} training samples."
        case Outlook.NO_EVIDENCE:
            return f"{cannot}: that needs the whole run, with each sample's outputs."
    low, high, interval = one["labels_low"], one["labels_high"], ""
    if np.isfinite(low):
        upper = about(high) if np.isfinite(high) else "more than the curve can tell"
        interval = f" (95% interval {about(low)} to {upper})"
    model, labels = NAMES[one["model"]], f"about {about(one['labels'])} labels{interval}"
    if one["outlook"] == Outlook.REACHED:
        return f"The {model} already reaches {goal}, with {labels}."
    return (
        f"For {goal}, the {model} would need {labels}, where this run used {one['labels_used']:,}. "
        "This extrapolates its learning curve."
    )
