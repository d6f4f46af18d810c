"""Experiments on the SVM's parameters and their search."""

from time import process_time

import numpy as np
import xarray as xr

from gridcomb.classifiers.svm.fit import assemble, fit_search
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.path import svm_path
from gridcomb.runs.run import Run
from results.bench import (
    OURS,
    THESIS,
    Bench,
    Claim,
    Experiment,
    Measured,
    lines,
    percent,
    right_by_size,
)
from results.verdicts import Judged, alike, better, contrasts, factor, within

SIGMAS, CS = [1.5, 2, 3, 4, 6, 8, 12, 16, 24], [0.25, 1, 4, 16, 64, 256]
COVERAGES, CLAIMED = [0.02, 0.05, 0.1, 0.2, 0.5, 1], [0.1, 0.2]
NEAR = {"sigma": 1.5, "C": 4}  # about one step of the search


def surface(bench: Bench) -> Measured:
    t, _, _ = bench.projections(2000)
    points = [(sigma, C) for sigma in SIGMAS for C in CS]
    outputs = [svm_path(t.X, 2 * (t.y == k) - 1, t.X_val, points) for k in range(t.n_classes)]
    wrong = np.argmax(outputs, axis=0) != t.y_val
    error = xr.DataArray(wrong.mean(axis=1).reshape(len(SIGMAS), -1), {"sigma": SIGMAS, "C": CS})
    figure = lines("sigma", error=percent(error, "Validation error"))
    return xr.Dataset({"validation_error": error}), {"surface": figure}


def coverage(bench: Bench) -> Measured:
    training, X, y = bench.projections(5000)
    fit_search(training, SVMOptions(), [0])  # loads the compiled loops, untimed
    each, right = [], {}
    for share in COVERAGES:
        options, machines, marks = SVMOptions(coverage=share), [], [process_time()]
        for digit in range(training.n_classes):
            machines += fit_search(training, options, [digit])
            marks.append(process_time())
        model = assemble(training, options, machines)
        right[share] = model.predict(X) == y
        sigma, C = model.parameters.T
        own = {"sigma": sigma, "C": C, "cpu_seconds": np.diff(marks)}
        each.append(xr.Dataset({name: ("machine", values) for name, values in own.items()}))
        each[-1]["error"] = 1 - right[share].mean()
    found = xr.concat(each, "coverage").assign_coords(coverage=COVERAGES)
    found["paired"] = contrasts(full={f"{s:.0%}": (right[s], right[1]) for s in CLAIMED})
    errors = percent(found.error).expand_dims(features=["projections"])
    seconds = found.cpu_seconds.sum("machine").expand_dims(features=["projections"])
    figure = lines("coverage", error=errors, seconds=seconds.assign_attrs(title="CPU seconds"))
    return found, {"coverage": figure}


def _same_at_low_coverage(found: xr.Dataset, name: str) -> Judged:
    full = found[name].sel(coverage=1)
    apart = {f"factor at {s:.0%}": factor(found[name].sel(coverage=s), full) for s in CLAIMED}
    return within(apart, 1, NEAR[name])


def _faster_at_low_coverage(found: xr.Dataset) -> Judged:
    ratios = found.cpu_seconds.sel(coverage=1) / found.cpu_seconds
    return within({f"ratio at {s:.0%}": ratios.sel(coverage=s) for s in CLAIMED}, 4)


def _on_projections(run: Run) -> xr.Dataset:
    kept = run.results[["member_error", "sigma", "C"]]
    return kept.sel(repeat=0, features="projections", inputs="projections", drop=True)


def sigma(bench: Bench) -> Measured:
    found = _on_projections(bench.run("thesis-sigma")).isel(classifier=0, drop=True)
    values = found.sigma.rename(machine="digit").assign_attrs(title="Best sigma")
    return found, {"sigma": lines("train_size", sigma=values)}


def _in_range(found: xr.Dataset) -> Judged:
    return within(
        {f"at {n:,}": found.sigma.sel(train_size=n) for n in found.train_size.values}, 4, 10
    )


def _settled(found: xr.Dataset) -> Judged:
    sizes = found.train_size.values
    early = sizes[(len(sizes) - 1) // 2]
    apart = factor(found.sigma.sel(train_size=early), found.sigma.sel(train_size=sizes[-1]))
    return within({f"factor from {early:,} to {sizes[-1]:,}": apart}, 1, NEAR["sigma"])


def _members(run: Run) -> dict[str, np.ndarray]:
    return {name: right_by_size(run, "members", classifier=name) for name in run.index.rosters}


def starts(bench: Bench) -> Measured:
    run = bench.run("thesis-starts")
    found, right = _on_projections(run).isel(train_size=0, drop=True), _members(run)
    default = right.pop("svm-rbf")
    found["paired"] = contrasts(default={name: (one, default) for name, one in right.items()})
    ends = found.rename(machine="digit", classifier="start")
    panels = {name: ends[name].assign_attrs(title=f"Final {name}") for name in NEAR}
    return found, {"starts": lines("digit", **panels)}


def _same_end(found: xr.Dataset) -> Judged:
    default, names = found.sigma.sel(classifier="svm-rbf"), found.contrast.values.tolist()
    apart = {f"factor from {n}": factor(found.sigma.sel(classifier=n), default) for n in names}
    return within(apart, 1, NEAR["sigma"])


def losses(bench: Bench) -> Measured:
    run = bench.run("thesis-losses")
    found, right = _on_projections(run), _members(run)
    hinge, square = right.pop("hinge"), right.pop("square")
    found["paired"] = contrasts(
        others={name: (one, hinge) for name, one in right.items()},
        square={"hinge against square": (hinge, square)},
        few={
            f"{n} against errors": (one[0], right["errors"][0])
            for n, one in {"hinge": hinge, "exponential": right["exponential"]}.items()
        },
    )
    errors = percent(found.member_error.rename(classifier="loss"))
    return found, {"losses": lines("loss", error=errors)}


def parameters(bench: Bench) -> Measured:
    run = bench.run("thesis-parameters")
    right = _members(run)
    for name, members in right.items():
        right[name] = np.hstack([members, right_by_size(run, "joint", classifier=name)[:, None]])
    coords = {
        "parameters": list(right),
        "train_size": run.index.train_sizes,
        "features": [*run.results.features.values.tolist(), "joint"],
    }
    error = xr.DataArray(1 - np.mean(list(right.values()), axis=-1), coords)
    own = right.pop("per-machine")
    paired = contrasts(**{name: {f"against {name}": (own, one)} for name, one in right.items()})
    figure = lines(
        "train_size",
        members=percent(error.drop_sel(features="joint").mean("features"), "Members' mean error"),
        joint=percent(error.sel(features="joint"), "Joint classifier's error"),
    )
    return xr.Dataset({"error": error, "paired": paired}), {"parameters": figure}


EXPERIMENTS = [
    Experiment(
        "surface",
        "Error against sigma and C",
        "Figures 2.12-2.14 cover this and the next two. Ten one-against-all machines with the "
        "same parameters, trained on the 23 projections of 2,000 digits.",
        surface,
    ),
    Experiment(
        "coverage",
        "Coverage",
        "The search on the projections of 5,000 digits, scored on a share of the "
        "validation set. Each share is compared with full coverage. There is no pilot. A "
        "machine's time includes its final fit and calibration.",
        coverage,
        (
            Claim(
                "Coverage of 10-20% finds the same sigma",
                THESIS,
                lambda f: _same_at_low_coverage(f, "sigma"),
            ),
            Claim(
                "Coverage of 10-20% finds the same C",
                THESIS,
                lambda f: _same_at_low_coverage(f, "C"),
            ),
            Claim("Coverage of 10-20% gives the same error", THESIS, lambda f: alike(f, "full")),
            Claim(
                "Coverage of 10-20% makes the search 4-5 times faster",
                THESIS,
                _faster_at_low_coverage,
            ),
        ),
    ),
    Experiment(
        "sigma",
        "Best sigma against training size",
        "Each digit's machine is searched afresh at each size, on the projections.",
        sigma,
        (
            Claim("The best sigma for the projections is between 4 and 10", THESIS, _in_range),
            Claim("The best sigma changes little once there are enough samples", THESIS, _settled),
        ),
    ),
    Experiment(
        "starts",
        "Starting points",
        "The search on the projections of 5,000 digits, started at sigma 1 (narrow) or 30 (wide) "
        "and C 0.5 (soft) or 128 (hard). Each is compared with the default, `svm-rbf`.",
        starts,
        (
            Claim(
                "The error does not depend on the search's start",
                OURS,
                lambda f: alike(f, "default"),
            ),
            Claim("The sigma found does not depend on the search's start", OURS, _same_end),
        ),
    ),
    Experiment(
        "losses",
        "The search's score",
        "The five scores, on the projections. The first two verdicts pool the sizes and compare "
        "with the hinge; the third is at the smaller size. Validation data is plentiful at both.",
        losses,
        (
            Claim(
                "Scores other than the square do about equally well",
                THESIS,
                lambda f: alike(f, "others"),
            ),
            Claim("The square is a worse score", THESIS, lambda f: better(f, "square")),
            Claim(
                "Hinge and exponential scores do better with few samples",
                THESIS,
                lambda f: better(f, "few"),
            ),
        ),
    ),
    Experiment(
        "parameters",
        "Searched, shared and fixed parameters",
        "Tables 4.4-4.6. The verdicts pool the sizes, the four sets and the joint set. The fixed "
        "values, sigma 7 and C 8, are our choice.",
        parameters,
        (
            Claim(
                "Parameters for each machine beat shared ones",
                THESIS,
                lambda f: better(f, "shared"),
            ),
            Claim("Searched parameters beat fixed ones", OURS, lambda f: better(f, "fixed")),
        ),
        lambda found: found.error.mean("features"),
    ),
]
