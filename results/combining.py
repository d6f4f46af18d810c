"""Experiments on the combination rules."""

from typing import Any

import numpy as np
import xarray as xr

from gridcomb import analysis
from gridcomb.combiners.table import combiner
from gridcomb.grid.spec import Grid
from results.bench import Bench
from results.experiment import ABSTRACT, DEFAULT_SEARCH, OURS, Claim, Experiment, Measured
from results.figures import lines, percent
from results.intervals import contrasts
from results.outcomes import draws, right, right_by_size, right_in, tested, truth
from results.verdicts import alike, at_most_one, better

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


def four_svms(bench: Bench) -> Measured:
    run = bench.folds("thesis-four-svms")
    sizes = run.index.train_sizes
    hits = {of: right_by_size(run, of) for of in ("combination", "best_member", "joint")}
    topics = {
        rival: {
            f"at {n:,} against {rival}".replace("_", " "): (
                hits["combination"][:, k],
                hits[rival][:, k],
            )
            for k, n in enumerate(sizes)
        }
        for rival in ("best_member", "joint")
    }
    topics["rules"] = {
        rule: (right(run, combiner=rule, train_size=sizes[-1]), hits["joint"][:, -1])
        for rule in run.index.rules
    }
    coords = {"model": ["chosen rule", "best member", "joint"], "train_size": sizes}
    error = xr.DataArray(1 - np.mean(list(hits.values()), axis=(1, -1)), coords)
    found = xr.Dataset({"error": error, "paired": contrasts(tested(run), **topics)})
    return found, {"four-svms": lines("train_size", error=percent(error))}


def combiner_sizes(bench: Bench) -> Measured:
    run = bench.folds("thesis-combiner-sizes")
    cells = run.results[["error", "validation_error"]].isel(classifier=0, ensemble=0, drop=True)
    trained, fixed = (
        analysis.chosen(cells.sel(combiner=cells.trained == kind), ["combiner"])
        for kind in (True, False)
    )
    fewest, most = cells.combiner_size.values[[0, -1]].tolist()

    def hits(chosen: xr.Dataset, **cell: Any) -> np.ndarray:
        rules = chosen.combiner.sel(cell).values.tolist()  # one for each draw
        return np.stack([right_in(run, k, combiner=rule, **cell) for k, rule in enumerate(rules)])

    more, against_fixed = {}, {}
    for n in run.index.train_sizes:
        ours, name = hits(trained, train_size=n, combiner_size=most), f"members on {n:,}"
        few = hits(trained, train_size=n, combiner_size=fewest)
        more[f"{name}, {most:,} against {fewest:,}"] = ours, few
        against_fixed[name] = ours, hits(fixed, train_size=n, combiner_size=most)
    error = trained.error.mean("repeat")
    paired = contrasts(tested(run), more=more, fixed=against_fixed)
    figure = lines("combiner_size", error=percent(error, "Test error of the trained rule"))
    return xr.Dataset({"error": error, "paired": paired}), {"combiner-sizes": figure}


def pairwise(bench: Bench) -> Measured:
    run = bench.folds("thesis-pairwise", train_sizes=[1000, 10_000])
    error = run.results.error.isel(classifier=0, ensemble=0, combiner_size=0, drop=True)
    ours = right_by_size(run, combiner="pairwise-coupling")
    paired = contrasts(
        tested(run),
        member={"against the best member": (ours, right_by_size(run, "best_member"))},
        mean={"against the mean": (ours, right_by_size(run, combiner="mean"))},
    )
    found = xr.Dataset({"error": error.mean("repeat"), "paired": paired})
    return found, {"pairwise": lines("train_size", error=percent(found.error))}


def sensitivity(bench: Bench) -> Measured:
    sizes = Grid.of("thesis-four-svms").grid.train_sizes or []
    run = bench.folds("thesis-four-svms", train_sizes=sizes[-1:], combiners=["mean"])
    each = [_spoiled(run.profiles(repeat=k).values, truth(run, k), k) for k in draws(run)]
    hit = xr.concat(each, "draw")
    judged, error = hit.sel(level=JUDGED_LEVEL), 1 - hit.mean(["draw", "place"])
    faults = hit.fault.values.tolist()
    topics = {
        fault: {
            f"{fault}, against {rule}": (
                judged.sel(fault=fault, rule="mean").values,
                judged.sel(fault=fault, rule=rule).values,
            )
            for rule in ("geometric-mean", "harmonic-mean")
        }
        for fault in faults
    }
    panels = {fault: percent(error.loc[fault], f"Test error with {fault}") for fault in faults}
    found = xr.Dataset({"error": error, "paired": contrasts(tested(run), **topics)})
    return found, {"sensitivity": lines("level", **panels)}


def _spoiled(clean: np.ndarray, y: np.ndarray, seed: int) -> xr.DataArray:
    """Where each rule is right under each fault, from probabilities (sample, member, class)."""
    rng, (samples, members, classes) = np.random.default_rng(seed), clean.shape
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
    coords = {"fault": list(faults), "level": LEVELS, "rule": AVERAGES}
    return xr.DataArray(list(faults.values()), coords, [*coords, "place"])


EXPERIMENTS = [
    Experiment(
        "four-svms",
        "Combining four SVMs",
        "The heart of the main grid, in folds: a Gaussian SVM on each of the four feature sets, "
        "their 56 rules, and the joint SVM on all the features. The first verdict is at the "
        "largest size. The *chosen rule* is the one that validation chooses in each draw. The "
        "table gives test errors.",
        DEFAULT_SEARCH,
        four_svms,
        (
            Claim(
                "No more than one rule beats a single tuned SVM on all features",
                ABSTRACT,
                lambda f: at_most_one(f, "rules"),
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
        lambda found: found.error,
    ),
    Experiment(
        "combiner-sizes",
        "Samples for a trained rule",
        "Tables 4.11-4.12. We have 10,000 validation digits, so the thesis's 10,000 and its *all* "
        "are one case. All of them choose among the rules, and only the rule's training is cut. "
        "The table gives the test error of the chosen trained rule.",
        DEFAULT_SEARCH,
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
        lambda found: found.error,
    ),
    Experiment(
        "pairwise",
        "Combining one-against-one machines",
        "Tables 4.13-4.14. The `pairwise-` rules combine pair by pair: they average the four "
        "members' probabilities for each pair of classes, and then decide. The other rules "
        "combine the members' class probabilities. The verdicts are on `pairwise-coupling`, "
        "averaged over the sizes. The table gives test errors.",
        DEFAULT_SEARCH,
        pairwise,
        (
            Claim(
                "Combining pair by pair beats the best member", OURS, lambda f: better(f, "member")
            ),
            Claim(
                "Combining pair by pair is as good as the mean rule",
                OURS,
                lambda f: alike(f, "mean"),
            ),
        ),
        lambda found: found.error.T,
    ),
    Experiment(
        "sensitivity",
        "Sensitivity to members' errors",
        "Section 3.12.5, by experiment. The four Gaussian SVMs' probabilities for the test digits "
        "are spoiled in two ways. *Noise* adds normal noise to each, with the level as its "
        "standard deviation. With *blunders*, the level is the share of digits on which one "
        "member is certain of a random class. The values are then clipped and scaled to sum 1. "
        f"The verdicts and the table of test errors are at level {JUDGED_LEVEL}.",
        DEFAULT_SEARCH,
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
