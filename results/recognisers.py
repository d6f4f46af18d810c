"""Experiments on whole recognisers: slant correction, the cascade and two shipped grids."""

from functools import partial
from time import perf_counter

import numpy as np
import xarray as xr

from gridcomb import analysis
from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.cascade.model import CascadeModel
from gridcomb.classifiers.cascade.three_stages import classifiers_of
from results.bench import (
    OURS,
    THESIS,
    Bench,
    Claim,
    Experiment,
    Measured,
    lines,
    percent,
    right,
    truth,
)
from results.verdicts import Judged, better, contrasts, within

TIMINGS = 9  # the median's interval then leaves out the slowest and the fastest


def slant(bench: Bench) -> Measured:
    run, hits = bench.run("thesis-slant"), {}
    for ensemble in run.results.ensemble.values.tolist():
        models = [right(run, of, ensemble=ensemble) for of in ("members", "joint")]
        hits[ensemble.rpartition("-")[2]] = np.vstack(models)
    sets = dict.fromkeys(name.partition("-")[0] for name in run.results.features.values.tolist())
    coords = {"slant": list(hits), "features": [*sets, "joint"]}
    error = xr.DataArray(1 - np.mean(list(hits.values()), axis=-1), coords)
    ours = hits.pop("thesis")
    paired = contrasts(**{name: {f"against {name}": (ours, one)} for name, one in hits.items()})
    figure = lines("slant", error=percent(error))
    return xr.Dataset({"error": error, "paired": paired}), {"slant": figure}


def cascade(bench: Bench) -> Measured:
    run = bench.run("cascade")
    cell = run.choose(classifier="cascade")
    (model,) = run.store.read(run.key(cell, run.roster(cell).members[0]), "model")
    images, y = run.images(run.stored.test(0).rows), truth(run)
    assert images is not None
    stages, ours = (
        model.stages(images, y, np.ones(len(y), bool)),
        model.profiles(images).argmax(1) == y,
    )
    paired = contrasts(
        own={
            "against its own SVM": (
                ours,
                classifiers_of(model)[-1].predict(model.input(-1, images)) == y,
            )
        },
        tuned={"against the searched SVM": (ours, right(run, "joint", classifier="svm-rbf"))},
    )
    errors = run.results.joint_error.isel(repeat=0, ensemble=0, drop=True)
    found = xr.Dataset(
        {
            "error": errors,
            "stages": (("stage", "figure"), [[one.share, one.error] for one in stages]),
            "speed_ratio": (("timing", "span"), [_ratios(model, images) for _ in range(TIMINGS)]),
            "paired": paired,
        },
        {
            "stage": [one.name for one in stages],
            "figure": ["share", "error"],
            "span": ["classifying", "from pixels"],
        },
    )
    return found, {"cascade": lines("train_size", error=percent(errors))}


@one_blas_thread()
def _ratios(model: CascadeModel, images: np.ndarray) -> list[float]:
    """The SVM's time over the cascade's: without the features, and with them."""
    start = perf_counter()
    X = model.input(-1, images)
    middle = perf_counter()
    classifiers_of(model)[-1].predict(X)
    end, seconds = perf_counter(), model.run(images).seconds
    return [(end - middle) / seconds[:, 1].sum(), (end - start) / seconds.sum()]


def _faster(found: xr.Dataset, span: str) -> Judged:
    return within({"ratio": found.speed_ratio.sel(span=span)}, 25)


def shipped(name: str, bench: Bench) -> Measured:
    run = bench.run(name)
    cell = run.choose()
    ours, member = right(run, **cell), right(run, "best_member", **cell)
    label = f"{cell['combiner']} against the best member"
    found = run.results[["error", "validation_error", "member_error", "member_validation_error"]]
    found = found.assign(paired=contrasts(member={label: (ours, member)}))
    return found, {"confusion": analysis.plot_confusion(run, **cell)}


def _member_errors(found: xr.Dataset) -> xr.DataArray:
    return found.member_error.isel(repeat=0, train_size=-1).dropna("classifier")


EXPERIMENTS = [
    Experiment(
        "slant",
        "Slant estimators",
        "Table 4.2. Gaussian SVMs on 10,000 digits. The verdicts pool the four sets and the joint "
        "set. The `thesis` estimator is our reconstruction, so they may not carry over to the "
        "original.",
        slant,
        (
            Claim(
                "The thesis's slant estimator beats no correction",
                OURS,
                lambda f: better(f, "none"),
            ),
            Claim(
                "The thesis's slant estimator beats the moment estimator",
                OURS,
                lambda f: better(f, "moment"),
            ),
        ),
        lambda found: found.error,
    ),
    Experiment(
        "cascade",
        "The three-stage cascade",
        "Tables 4.15-4.17, at the largest size. The table gives each stage's share of the test "
        "digits and its error on them. Speeds are on one thread, against the cascade's own SVM "
        "run on every digit. We do not know whether the thesis's ratio counts the features, so "
        "both readings are judged. Our networks also learn from bent copies, and the SVMs do not.",
        cascade,
        (
            Claim(
                "The cascade classifies almost 28 times faster than its SVM",
                THESIS,
                lambda f: _faster(f, "classifying"),
            ),
            Claim(
                "The cascade is almost 28 times faster, features included",
                THESIS,
                lambda f: _faster(f, "from pixels"),
            ),
            Claim("The cascade is more accurate than its SVM", THESIS, lambda f: better(f, "own")),
            Claim(
                "The cascade beats an SVM searched machine by machine",
                OURS,
                lambda f: better(f, "tuned"),
            ),
        ),
        lambda found: found.stages,
    ),
    Experiment(
        "mnist-best",
        "The lowest error on MNIST",
        "Not in the thesis: SVMs on four gradient feature sets. The table gives each one's error.",
        partial(shipped, "mnist-best"),
        (
            Claim(
                "Combining gradient sets beats the best of them",
                OURS,
                lambda f: better(f, "member"),
            ),
        ),
        _member_errors,
    ),
    Experiment(
        "glyphs",
        "Frolov and Sadykhov's task",
        "36 classes, with 9 training and 12 test glyphs of each. They report 409 of 432 right with "
        "a one-against-all SVM. Their glyphs are not published and these are our own drawing, so "
        "whether that figure holds cannot be told. The table gives the members' errors.",
        partial(shipped, "glyphs"),
        (
            Claim(
                "Combining classifiers on glyphs beats the best of them",
                OURS,
                lambda f: better(f, "member"),
            ),
        ),
        _member_errors,
    ),
]
