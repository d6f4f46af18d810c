"""Experiments on the combination rules."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from gridcomb import analysis
from gridcomb.combiners.rejection import reject_surface
from gridcomb.combiners.table import combiner
from gridcomb.runs.run import Run
from results.bench import (
    ABSTRACT,
    OURS,
    Bench,
    Claim,
    Experiment,
    Measured,
    lines,
    percent,
    right,
    right_by_size,
    truth,
)
from results.verdicts import Judged, alike, at_most_one, better, contrasts

FOUR = "projections+profiles+rings+kirsch"
SVMS: dict[str, Any] = {"classifier": "svm-rbf", "ensemble": FOUR}
AVERAGES = [
    "min",
    "harmonic-mean",
    "geometric-mean",
    "mean",
    "complementary-product",
    "max",
    "median",
]
LEVELS, JUDGED_LEVEL = [0, 0.05, 0.1, 0.2, 0.3, 0.4], 0.2


def thesis(bench: Bench) -> Measured:
    run = bench.run("thesis")
    ours, sizes = right_by_size(run, **SVMS), run.index.train_sizes
    topics = {}
    for rival in "best_member", "joint":
        pairs = zip(sizes, ours, right_by_size(run, rival, **SVMS), strict=True)
        topics[rival] = {f"at {n:,} against {rival}".replace("_", " "): (a, b) for n, a, b in pairs}
    four = run.results.sel(repeat=0, **SVMS)
    joint = four.joint_error.expand_dims(features=["joint"])
    sets = xr.concat([four.member_error, joint], "features")
    figures = {
        "gain": analysis.plot_gain(run),
        "feature-sets": lines("train_size", error=percent(sets, "Test error of svm-rbf")),
        "rules": analysis.plot_rules(run),
        "members": analysis.plot_members(run),
        "covariance": analysis.plot_covariance(run, **SVMS),
        "reject": analysis.plot_reject(run, combiner="mean", **SVMS),
        "thresholds": _two_thresholds(run),
    }
    return run.results.assign(paired=contrasts(**topics)), figures


def _two_thresholds(run: Run) -> Figure:
    supports = run.supports(combiner="mean", **SVMS)
    levels: dict[str, Any] = {
        "least_support": np.linspace(0, 0.9, 19),
        "least_lead": [0, 0.2, 0.4, 0.6],
    }
    rates = reject_surface(supports.values, truth(run), *levels.values())
    panels = {
        name: percent(xr.DataArray(getattr(rates, name), levels), f"{name.title()} of the mean")
        for name in ("recognition", "reliability")
    }
    return lines("least_support", **panels)


def _one_rule_at_most(found: xr.Dataset) -> Judged:
    cells = found.sel(repeat=0, **SVMS).isel(train_size=-1, combiner_size=-1)
    return at_most_one(cells.joint_gain.values, cells.joint_p_value.values)


def _captioned_ensembles(found: xr.Dataset) -> xr.DataArray:
    """The rule that validation chooses, on each ensemble of Gaussian SVMs."""
    cells = found.sel(repeat=0, classifier="svm-rbf")
    return analysis.chosen(cells, ["combiner", "combiner_size"]).error.T


def _rule_errors(run: Run) -> xr.Dataset:
    kept = run.results[["error", "validation_error", "best_member_error", "joint_error"]]
    return kept.isel(repeat=0, classifier=0, ensemble=0, drop=True)


def combiner_sizes(bench: Bench) -> Measured:
    run = bench.run("thesis-combiner-sizes")
    found = _rule_errors(run)
    fewest, most = found.combiner_size.values[[0, -1]].tolist()

    def best(trained: bool, **cell: Any) -> np.ndarray:
        kind = found.sel(combiner=found.trained == trained).sel(cell)
        return right(run, combiner=analysis.chosen(kind).combiner.item(), **cell)

    more, fixed = {}, {}
    for n in run.index.train_sizes:
        trained, name = best(True, train_size=n, combiner_size=most), f"members on {n:,}"
        more[f"{name}, {most:,} against {fewest:,}"] = (
            trained,
            best(True, train_size=n, combiner_size=fewest),
        )
        fixed[name] = trained, best(False, train_size=n, combiner_size=most)
    found["paired"] = contrasts(more=more, fixed=fixed)
    return found, {"combiner-sizes": analysis.plot_trained_against_fixed(run)}


def pairwise(bench: Bench) -> Measured:
    run = bench.run("thesis-pairwise")
    found = _rule_errors(run).isel(combiner_size=0, drop=True)
    pooled = right_by_size(run, combiner="pairwise-coupling")
    found["paired"] = contrasts(
        member={"against the best member": (pooled, right_by_size(run, "best_member"))},
        mean={"against the mean": (pooled, right_by_size(run, combiner="mean"))},
    )
    return found, {"pairwise": lines("train_size", error=percent(found.error))}


def sensitivity(bench: Bench) -> Measured:
    run = bench.run("thesis")
    bench.notes.clear()  # the run is only read
    clean, y = run.profiles(**SVMS).values, truth(run)
    rng, (samples, members, classes) = np.random.default_rng(0), clean.shape
    noise, chance = rng.normal(size=clean.shape), rng.random((samples, 1, 1))
    culprit = np.eye(members, dtype=bool)[rng.integers(members, size=samples), :, None]
    blunder = np.eye(classes)[rng.integers(classes, size=samples), None]

    def hits(profiles: np.ndarray) -> list[np.ndarray]:
        profiles = np.clip(profiles, 1e-6, 1)
        profiles /= profiles.sum(axis=-1, keepdims=True)
        return [combiner(rule).fit(profiles, y).predict(profiles) == y for rule in AVERAGES]

    faults = {
        "noise": [hits(clean + level * noise) for level in LEVELS],
        "blunders": [
            hits(np.where(culprit & (chance < level), blunder, clean)) for level in LEVELS
        ],
    }
    coords = {
        "fault": list(faults),
        "level": LEVELS,
        "rule": AVERAGES,
        "sample": range(samples),
    }
    hit = xr.DataArray(list(faults.values()), coords)
    judged, error = hit.sel(level=JUDGED_LEVEL), 1 - hit.mean("sample")
    topics = {
        fault: {
            f"{fault}, against {rule}": (judged.loc[fault, "mean"], judged.loc[fault, rule])
            for rule in ("geometric-mean", "harmonic-mean")
        }
        for fault in faults
    }
    panels = {fault: percent(error.loc[fault], f"Test error with {fault}") for fault in faults}
    found = xr.Dataset({"error": error, "paired": contrasts(**topics)})
    return found, {"sensitivity": lines("level", **panels)}


EXPERIMENTS = [
    Experiment(
        "thesis",
        "The main grid",
        "Tables 4.4-4.10 and figures 4.14-4.17: six sizes, four classifiers, 11 ensembles and 56 "
        "rules. The verdicts are on four Gaussian SVMs, the first at the largest size. The table "
        "gives the test error of the rule that validation chooses for each ensemble of them.",
        thesis,
        (
            Claim(
                "No more than one rule beats a single tuned SVM on all features",
                ABSTRACT,
                _one_rule_at_most,
            ),
            Claim(
                "The chosen rule beats the best member at every size",
                OURS,
                lambda f: better(f, "best_member"),
            ),
            Claim(
                "The chosen rule beats the SVM on all features at every size",
                OURS,
                lambda f: better(f, "joint"),
            ),
        ),
        _captioned_ensembles,
    ),
    Experiment(
        "combiner-sizes",
        "Samples for a trained rule",
        'Tables 4.11-4.12. We have 10,000 validation digits, so the thesis\'s 10,000 and its "all" '
        "are one case. All of them choose among the rules, and only the rule's training is cut. "
        "The table gives the test error of the chosen trained rule.",
        combiner_sizes,
        (
            Claim(
                "A trained rule gains from ten times the samples", OURS, lambda f: better(f, "more")
            ),
            Claim(
                "With all the samples, a trained rule beats a fixed one",
                OURS,
                lambda f: better(f, "fixed"),
            ),
        ),
        lambda found: analysis.chosen(found.sel(combiner=found.trained), ["combiner"]).error,
    ),
    Experiment(
        "pairwise",
        "Combining one-against-one machines",
        "Tables 4.13-4.14. The `pairwise-` rules average each pair's probability over the four "
        "sets and then decode; the others combine decoded profiles. The verdicts are on "
        "`pairwise-coupling`, and pool the sizes.",
        pairwise,
        (
            Claim("Pooling pairs beats the best member", OURS, lambda f: better(f, "member")),
            Claim(
                "Pooling pairs is as good as averaging profiles", OURS, lambda f: alike(f, "mean")
            ),
        ),
        lambda found: found.error.T,
    ),
    Experiment(
        "sensitivity",
        "Sensitivity to members' errors",
        "Section 3.12.5, by experiment. The test profiles of the main grid's four largest Gaussian "
        "SVMs are spoiled in two ways. *Noise* adds normal noise with the level as its standard "
        "deviation to every support. With *blunders*, on that share of the samples one member is "
        "certain of a random class. Supports are then clipped and scaled to sum 1. The verdicts "
        f"and the table are at level {JUDGED_LEVEL}.",
        sensitivity,
        (
            Claim(
                "Under noise, the mean beats the geometric and harmonic means",
                OURS,
                lambda f: better(f, "noise"),
            ),
            Claim(
                "Under blunders, the mean beats the geometric and harmonic means",
                OURS,
                lambda f: better(f, "blunders"),
            ),
        ),
        lambda found: found.error.sel(level=JUDGED_LEVEL).T,
    ),
]
