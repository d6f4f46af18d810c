"""Gain against training size, with intervals and tests."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from gridcomb.analysis.choice import CHOICES, MODELS
from gridcomb.analysis.contest import RIVALS, Contender, Contest
from gridcomb.analysis.guessing import beats_guessing, error_beats_guessing
from gridcomb.analysis.outputs import pooled
from gridcomb.analysis.paired import Gain, Paired, gain_of, loss_interval, wilson
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.source import ResultsOrRun, described, metric_in, results_of
from gridcomb.metrics.table import ERROR

CHOICE = ("classifier", *CHOICES)
# Each variable's blank value and meaning.
BY_SIZE: dict[str, tuple[Any, str]] = {
    "classifier": ("", "classifier chosen on validation"),
    "ensemble": ("", "ensemble chosen on validation"),
    "combiner": ("", "combiner chosen on validation"),
    "combiner_size": (0, "combiner size chosen on validation"),
    "error_sd": (np.nan, "standard deviation of the combination's error over repeats"),
    "score_sd": (np.nan, "standard deviation of the combination's score over repeats"),
    "copies": (False, "the chosen members are right on the very same test samples"),
}
BY_MODEL: dict[str, tuple[Any, str]] = {
    "model_name": ("", "the model, in words"),
    "score_low": (np.nan, "lower end of the score's 95% interval"),
    "score_high": (np.nan, "upper end of the score's 95% interval"),
    "beats_guessing": (False, "it is shown to beat knowing only the classes' shares"),
    "calibrated": (False, "calibration has changed this member's score"),
}
BY_RIVAL: dict[str, tuple[Any, str]] = {
    "gain": (np.nan, "by how much the combination beats the rival"),
    "low": (np.nan, "lower end of the gain's 95% interval"),
    "high": (np.nan, "upper end of the gain's 95% interval"),
    "p_value": (np.nan, "two-sided paired test of the gain"),
    "paired": (False, "false where only the two scores are known, and the worst is assumed"),
    "rival_name": ("", "the rival, in words"),
}


def gain_curve(source: ResultsOrRun, **only: Any) -> xr.Dataset:
    """For each classifier and size, the combination chosen on validation against its rivals.

    Keywords narrow the choice, as in `combiner="mean"`. Given a run, the intervals and tests
    count a group or a retested sample once; given results, they take samples as independent.
    """
    names = results_of(source, only).classifier.values.tolist()
    each = [gains_of(Contest(source, only | {"classifier": name})) for name in names]
    each = [one.drop_vars("classifier") for one in each]
    return xr.concat(each, "classifier", coords="minimal").assign_coords(classifier=names)


def gains_of(contest: Contest) -> xr.Dataset:
    results, scores, by_model = contest.results, contest.means(), ("model", "train_size")
    found: dict[str, Any] = {
        "score": (by_model, scores[..., contest.asked]),
        "scores": ((*by_model, "metric"), scores),
        "error": (by_model, scores[..., contest.axes["metric"].index("error")]),
        "validation_score": (by_model, contest.means("validation_score")),
        "validation_error": (by_model, contest.means("validation_error")),
    }
    sizes = contest.contenders
    by_size = [_choice(contest, one.get("combination")) for one in sizes]
    models = [[_own(contest, one.get(kind)) for one in sizes] for kind in MODELS]
    rivals = [[_against(contest, one, rival) for rival in RIVALS] for one in sizes]
    for name, (blank, _) in BY_SIZE.items():
        found[name] = "train_size", [one.get(name, blank) for one in by_size]
    for dims, table, rows in (
        (by_model, BY_MODEL, models),
        (("train_size", "rival"), BY_RIVAL, rivals),
    ):
        for name, (blank, _) in table.items():
            found[name] = dims, [[one.get(name, blank) for one in row] for row in rows]
    coords = {"model": list(MODELS), "rival": list(RIVALS), "metric": contest.axes["metric"]}
    return described(
        xr.Dataset(
            found,
            coords | {"labels_used": results.labels_used},
            {"metric": results.attrs["metric"]},
        ),
        score="test score in the run's metric, mean over repeats",
        scores="test score in each metric, mean over repeats",
        error="test error, mean over repeats",
        validation_score="validation score, mean over repeats",
        validation_error="validation error, mean over repeats",
        **{name: meaning for name, (_, meaning) in (BY_SIZE | BY_MODEL | BY_RIVAL).items()},
    )


def _choice(contest: Contest, ours: Contender | None) -> dict[str, Any]:
    if ours is None:
        return {}
    found, scores = {dim: ours.cell[dim] for dim in CHOICE}, contest.figures(ours, "score")
    if len(scores) > 1:
        spread = scores.std(axis=0, ddof=1)
        found["score_sd"] = spread[contest.asked]
        found["error_sd"] = spread[contest.axes["metric"].index("error")]
    column = contest.whole.measure.values.tolist().index("disagreement")
    alike = not any(contest.value("diversity", c)[column] for c in ours.cells.values() if c)
    if alike and metric_in(contest.whole).judges == "probabilities":
        # Members that all name the commonest class may still rank the samples differently.
        members = contest.whole.member_score.sel(train_size=ours.cell["train_size"])
        own = members.isel(repeat=0, metric=contest.asked).values
        alike = len(np.unique(own[np.isfinite(own)].round(9))) == 1
    return found | {"copies": alike}


def _own(contest: Contest, one: Contender | None) -> dict[str, Any]:
    if one is None:
        return {}
    metric, found = metric_in(contest.whole), dict[str, Any](model_name=one.name)
    scores = contest.figures(one, "score").mean(axis=0)
    if np.isnan(score := scores[contest.asked]):
        return found
    if one.kind == "best_member":
        given = np.mean([contest.as_given(one, repeat)[contest.asked] for repeat in one.cells])
        found["calibrated"] = bool(abs(given - score) > 5e-5)
    if contest.run is None:
        samples = contest.results.test_samples.mean().item()
        ends = wilson(score, samples) if metric == ERROR else (np.nan, np.nan)
        found["beats_guessing"] = error_beats_guessing(
            _single_error(contest, one), samples, contest.whole
        )
    else:
        said = pooled(each := contest.outputs(one))
        # The stored losses are rounded, and repeats may differ in their number of samples.
        losses = said.losses
        if metric.judges == "probabilities":
            losses = losses * (metric.flipped(score) / losses.mean() if losses.mean() else 1)
        ends = metric.flipped(np.array(loss_interval(losses, said.truth, said.units, metric)))
        found["beats_guessing"] = beats_guessing(
            each, metric, scores[contest.axes["metric"].index("auc")]
        )
    return found | {"score_low": min(ends), "score_high": max(ends)}


def _single_error(contest: Contest, one: Contender) -> float:
    """A trained rule learns the classes' shares, so its best member answers for it."""
    name = "joint_error" if one.kind == "joint" else "best_member_error"
    return float(np.mean([contest.value(name, cell or one.cell) for cell in one.cells.values()]))


def _against(contest: Contest, found: dict[str, Contender], rival: str) -> dict[str, Any]:
    ours, theirs, metric = found.get("combination"), found.get(rival), metric_in(contest.whole)
    if theirs is None or ours is None:
        return {} if theirs is None else {"rival_name": theirs.name}
    a, b = (metric.flipped(contest.figures(m, "score")[:, contest.asked]) for m in (ours, theirs))
    if np.isnan(gain := (b - a).mean()):
        return {"rival_name": theirs.name}
    if contest.run is None:
        evidence, paired = _from_results(contest, ours, theirs, a, b)
    else:
        said, other = (pooled(contest.outputs(one)) for one in (ours, theirs))
        evidence, paired = gain_of(said.losses, other.losses, said.truth, said.units, metric), True
    return {"gain": gain, "paired": paired, "rival_name": theirs.name} | evidence._asdict()


def _from_results(
    contest: Contest, ours: Contender, theirs: Contender, loss: np.ndarray, rival_loss: np.ndarray
) -> tuple[Gain, bool]:
    """This errs on the safe side: repeats add no evidence, and an unknown pairing is the worst."""
    cells, gains = [cell for cell in ours.cells.values() if cell], rival_loss - loss
    paired = np.array([contest.fit_in(theirs.kind, cell) == theirs.fit for cell in cells])

    def stored(name: str) -> np.ndarray:
        return np.array([contest.value(RIVALS[theirs.kind] + name, cell) for cell in cells])

    if metric_in(contest.whole) == ERROR:
        samples = np.array([contest.value("test_samples", cell) for cell in cells])
        most = np.minimum(rival_loss, 1 - loss) * samples
        wins = np.where(paired, stored("wins"), most)
        losses = np.where(paired, stored("losses"), most - gains * samples)
        counts = Paired.of_counts(wins.mean(), losses.mean(), samples.mean())
        return Gain(*counts.interval(), counts.p_value()), bool(paired.all())
    p = np.where(paired, stored("p_value"), 1).clip(1e-300)
    z = abs(np.mean(-ndtri(p / 2) * np.sign(gains)))
    margin = abs(gains.mean()) * ndtri(1 - LEVEL / 2) / z if z else np.nan
    return Gain(gains.mean() - margin, gains.mean() + margin, 2 * ndtr(-z)), bool(paired.all())
