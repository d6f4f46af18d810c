"""Experiments on the SVM's parameters, with the thesis's search as written."""

from collections.abc import Iterator
from time import process_time

import numpy as np
import xarray as xr

from gridcomb.classifiers.svm.fit import assemble, fit_search
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.path import svm_path
from gridcomb.classifiers.training import Training
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import extract, feature_set
from gridcomb.grid.study import Study
from gridcomb.runs.run import Run
from results.bench import Bench
from results.experiment import AS_WRITTEN, NO_SEARCH, OURS, THESIS, Claim, Experiment, Measured
from results.figures import lines, percent
from results.intervals import contrasts, factor
from results.outcomes import members_and_joint, right_by_size, tested
from results.verdicts import Judged, alike, better, within

SIGMAS, CS = [1.5, 2, 3, 4, 6, 8, 12, 16, 24], [0.25, 1, 4, 16, 64, 256]
COVERAGES, CLAIMED = [0.05, 0.1, 0.2, 1], [0.1, 0.2]
NEAR = {"sigma": 1.5, "C": 4}  # about one step of the search
REPEATS = 2  # of the folds, where only the projections are searched


def _projection_tasks(study: Study) -> Iterator[tuple[Training, np.ndarray, np.ndarray]]:
    """Each draw's task on the projections, with its test rows' values and labels."""
    images, y = study.dataset.images, study.dataset.y
    assert images is not None
    (values,) = extract(images, [feature_set("projections")])
    for (split,) in study.splits:
        train, held = split.train[: study.sizes[0]], split.validation
        X = fit_scaler(values[train], "standard")(values)
        training = Training(X[train], y[train], X[held], y[held], len(study.dataset.classes))
        yield training, X[split.test], y[split.test]


def surface(bench: Bench) -> Measured:
    points, wrong = [(sigma, C) for sigma in SIGMAS for C in CS], []
    for t, _, _ in _projection_tasks(bench.study(1, 2000)):
        outputs = [svm_path(t.X, 2 * (t.y == k) - 1, t.X_val, points) for k in range(t.n_classes)]
        wrong.append(np.argmax(outputs, axis=0) != t.y_val)
    shares = np.mean(wrong, axis=(0, -1)).reshape(len(SIGMAS), -1)
    error = xr.DataArray(shares, {"sigma": SIGMAS, "C": CS})
    figure = lines("sigma", error=percent(error, "Validation error"))
    return xr.Dataset({"validation_error": error}), {"surface": figure}


def coverage(bench: Bench) -> Measured:
    study = bench.study(REPEATS, 5000)
    tasks = list(_projection_tasks(study))
    _covered(*tasks[0], CLAIMED[0])  # loads the compiled loops before any time counts
    each = [xr.concat([_covered(*task, s) for s in COVERAGES], "coverage") for task in tasks]
    found = xr.concat(each, "repeat").assign_coords(coverage=COVERAGES)
    right = {share: found.right.sel(coverage=share).values for share in COVERAGES}
    samples = np.stack([split.test for (split,) in study.splits])
    found["paired"] = contrasts(samples, full={f"{s:.0%}": (right[s], right[1]) for s in CLAIMED})
    found["error"] = 1 - found.right.mean(["repeat", "place"])
    errors = percent(found.error).expand_dims(features=["projections"])
    seconds = found.cpu_seconds.sum("machine").mean("repeat").expand_dims(features=["projections"])
    figure = lines("coverage", error=errors, seconds=seconds.assign_attrs(title="CPU seconds"))
    return found.drop_vars("right"), {"coverage": figure}


def _covered(training: Training, X: np.ndarray, y: np.ndarray, share: float) -> xr.Dataset:
    """Each machine's search at one coverage, and where the machines together are right."""
    options = SVMOptions(coverage=share, loss="errors", step_rule="plain")
    machines, marks = [], [process_time()]
    for digit in range(training.n_classes):
        machines += fit_search(training, options, [digit])
        marks.append(process_time())
    model = assemble(training, options, machines)
    sigma, C = model.parameters.T
    own = {"sigma": sigma, "C": C, "cpu_seconds": np.diff(marks)}
    found = xr.Dataset({name: ("machine", values) for name, values in own.items()})
    return found.assign(right=("place", model.predict(X) == y))


def _same_at_low_coverage(found: xr.Dataset, name: str) -> Judged:
    full = found[name].sel(coverage=1)
    apart = {f"factor at {s:.0%}": factor(found[name].sel(coverage=s), full) for s in CLAIMED}
    return within(apart, 1, NEAR[name])


def _faster_at_low_coverage(found: xr.Dataset) -> Judged:
    ratios = found.cpu_seconds.sel(coverage=1) / found.cpu_seconds
    return within({f"ratio at {s:.0%}": ratios.sel(coverage=s) for s in CLAIMED}, 4)


def _on_projections(run: Run) -> xr.Dataset:
    kept = run.results[["member_error", "sigma", "C"]]
    return kept.sel(features="projections", inputs="projections", drop=True)


def sigma(bench: Bench) -> Measured:
    run = bench.folds("thesis-sigma", REPEATS, train_sizes=[1000, 5000, 20_000])
    found = _on_projections(run).isel(classifier=0, drop=True)
    values = found.sigma.median("repeat").rename(machine="digit").assign_attrs(title="Best sigma")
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
    run = bench.folds("thesis-starts", REPEATS)
    found, right = _on_projections(run).isel(train_size=0, drop=True), _members(run)
    ends = found.median("repeat").rename(machine="digit", classifier="start")
    panels = {name: ends[name].assign_attrs(title=f"Final {name}") for name in NEAR}
    usual = right.pop("pilot")
    pairs = {name: (one, usual) for name, one in right.items()}
    found["paired"] = contrasts(tested(run), default=pairs)
    return found, {"starts": lines("digit", **panels)}


def _same_end(found: xr.Dataset) -> Judged:
    default, names = found.sigma.sel(classifier="pilot"), found.contrast.values.tolist()
    apart = {f"factor from {n}": factor(found.sigma.sel(classifier=n), default) for n in names}
    return within(apart, 1, NEAR["sigma"])


def losses(bench: Bench) -> Measured:
    run = bench.folds("thesis-losses", REPEATS)
    found, right = _on_projections(run), _members(run)
    hinge, square = right.pop("hinge"), right.pop("square")
    found["paired"] = contrasts(
        tested(run),
        others={name: (one, hinge) for name, one in right.items()},
        square={"hinge against square": (hinge, square)},
        few={
            f"{n} against errors": (one[:, 0], right["errors"][:, 0])
            for n, one in {"hinge": hinge, "exponential": right["exponential"]}.items()
        },
    )
    errors = percent(found.member_error.mean("repeat").rename(classifier="loss"))
    return found, {"losses": lines("loss", error=errors)}


def parameters(bench: Bench) -> Measured:
    run = bench.folds("thesis-parameters", train_sizes=[1000, 5000])
    right = {name: members_and_joint(run, classifier=name) for name in run.index.rosters}
    coords = {
        "parameters": list(right),
        "train_size": run.index.train_sizes,
        "features": [*run.results.features.values.tolist(), "joint"],
    }
    error = xr.DataArray(1 - np.mean(list(right.values()), axis=(1, -1)), coords)
    own = right.pop("per-machine")
    topics = {name: {f"against {name}": (own, one)} for name, one in right.items()}
    paired = contrasts(tested(run), **topics)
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
        "same parameters are trained on the feature set `projections`.",
        NO_SEARCH,
        surface,
    ),
    Experiment(
        "coverage",
        "Coverage",
        "*Coverage* is the share of the validation digits that score each step of the search. "
        "Each share is compared with full coverage, on the projections and without a pilot "
        "search. A machine's time includes its final fit and calibration.",
        AS_WRITTEN,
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
        "Each digit's machine is searched afresh at each size, on the projections, from sigma 3.4 "
        "and C 8. The figure gives medians over the draws.",
        AS_WRITTEN,
        sigma,
        (
            Claim("The best sigma for the projections is between 4 and 10", THESIS, _in_range),
            Claim("The best sigma changes little once there are enough samples", THESIS, _settled),
        ),
    ),
    Experiment(
        "starts",
        "Starting points",
        "The search on the projections starts at sigma 1 (narrow) or 30 (wide) and C 0.5 (soft) "
        "or 128 (hard). Each is compared with the usual start, which a pilot search on 1,000 "
        "digits finds. The figure gives medians over the draws.",
        AS_WRITTEN,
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
        "The search on the projections runs with each of the thesis's five scores. The first "
        "two verdicts average over the sizes and compare with the hinge; the third is at the "
        "smaller size. Validation digits are plentiful at both.",
        AS_WRITTEN,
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
        "Tables 4.4-4.6. The verdicts average over the sizes, the four members and the joint "
        "classifier, and the table gives their mean test error. The fixed values, sigma 7 and C "
        "8, are our choice.",
        AS_WRITTEN,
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
