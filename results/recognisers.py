"""Experiments on whole recognisers: slant correction, the cascade and two shipped grids."""

from time import perf_counter

import numpy as np
import xarray as xr

from gridcomb.classifiers.cascade.model import CascadeModel
from gridcomb.classifiers.cascade.three_stages import classifiers_of
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.training import Training
from gridcomb.runs.run import Run
from results.bench import Bench
from results.experiment import DEFAULT_SEARCH, NO_SEARCH, OURS, THESIS, Claim, Experiment, Measured
from results.figures import lines, percent
from results.intervals import contrasts
from results.outcomes import draws, members_and_joint, right, tested, truth
from results.verdicts import Judged, better, within

TIMINGS = 9  # the median's interval then leaves out the slowest and the fastest
SIZE_IN_FOLDS = 20_000  # of grids that are shipped with 50,000 or more, and take thrice as long


def slant(bench: Bench) -> Measured:
    run = bench.folds("thesis-slant")
    hits = {
        ensemble.rpartition("-")[2]: members_and_joint(run, ensemble=ensemble)
        for ensemble in run.results.ensemble.values.tolist()
    }
    sets = dict.fromkeys(name.partition("-")[0] for name in run.results.features.values.tolist())
    coords = {"slant": list(hits), "features": [*sets, "joint"]}
    error = xr.DataArray(1 - np.mean(list(hits.values()), axis=(1, 2, -1)), coords)
    ours = hits.pop("thesis")
    topics = {name: {f"against {name}": (ours, one)} for name, one in hits.items()}
    found = xr.Dataset({"error": error, "paired": contrasts(tested(run), **topics)})
    return found, {"slant": lines("slant", error=percent(error))}


def cascade(bench: Bench) -> Measured:
    # The saving grows with the SVM, so speed is measured at the thesis's size.
    found = _speed(bench.standard("cascade", classifiers=["cascade"], train_sizes=[50_000]))
    run = bench.folds("cascade", classifiers=["cascade"], train_sizes=[SIZE_IN_FOLDS])
    ours, own, searched = np.stack([_cascade_and_svms(run, k) for k in draws(run)], axis=1)
    found["paired"] = contrasts(
        tested(run),
        own={"against its own SVM": (ours, own)},
        tuned={"against the searched SVM": (ours, searched)},
    )
    return found, {}


def _cascade_of(run: Run, draw: int) -> CascadeModel:
    cell = run.choose(repeat=draw)
    return run.store.read(run.key(cell, run.roster(cell).members[0]), "model")[0]


def _cascade_and_svms(run: Run, draw: int) -> np.ndarray:
    """Where the cascade is right, and its own SVM, and a searched one on the same inputs."""
    model, (split,), data = _cascade_of(run, draw), run.stored.splits(draw), run.dataset()
    assert data.images is not None
    X, y = model.input(-1, data.images), data.y
    train, held, test = split.train[: run.index.train_sizes[0]], split.validation, split.test
    # Fitted here, since a grid would also fit a member on each of the four sets.
    training = Training(X[train], y[train], X[held], y[held], len(data.classes))
    svms = classifiers_of(model)[-1], fit_svm(training, SVMOptions())
    said = [model.profiles(data.images[test]).argmax(1), *(svm.predict(X[test]) for svm in svms)]
    return np.equal(said, y[test])


def _speed(run: Run) -> xr.Dataset:
    model, images, y = _cascade_of(run, 0), run.images(tested(run)[0]), truth(run)
    assert images is not None
    stages = model.stages(images, y, np.ones(len(y), bool))
    return xr.Dataset(
        {
            "stages": (("stage", "figure"), [[one.share, one.error] for one in stages]),
            "speed_ratio": (("timing", "span"), [_ratios(model, images) for _ in range(TIMINGS)]),
        },
        {
            "stage": [one.name for one in stages],
            "figure": ["share", "error"],
            "span": ["classifying", "from pixels"],
        },
    )


def _ratios(model: CascadeModel, images: np.ndarray) -> list[float]:
    """The SVM's time over the cascade's: without the features, and with them."""
    start = perf_counter()
    X = model.input(-1, images)
    middle = perf_counter()
    classifiers_of(model)[-1].predict(X)
    end, seconds = perf_counter(), model.run(images).seconds
    return [(end - middle) / seconds[:, 1].sum(), (end - start) / seconds.sum()]


def _faster(found: xr.Dataset, span: str) -> Judged:
    return within({"ratio": found.speed_ratio.sel(span=span)}, 25, unit="timings")


def gradients(bench: Bench) -> Measured:
    run = bench.folds("mnist-best", train_sizes=[SIZE_IN_FOLDS])
    return _against_best_member([run], tested(run))


def glyphs(bench: Bench) -> Measured:
    runs = list(bench.glyph_draws())
    samples = np.arange(len(runs) * len(truth(runs[0])))  # no glyph is tested twice
    return _against_best_member(runs, samples.reshape(len(runs), -1))


def _against_best_member(runs: list[Run], samples: np.ndarray) -> Measured:
    ours, member = (
        np.vstack([right(run, of) for run in runs]) for of in ("combination", "best_member")
    )
    paired = contrasts(samples, member={"the chosen rule against the best member": (ours, member)})
    errors = xr.concat([run.results.member_error for run in runs], "repeat").mean("repeat")
    errors = errors.isel(train_size=0, drop=True).dropna("classifier")  # a pool's row has none
    return xr.Dataset({"member_error": errors, "paired": paired}), {}


EXPERIMENTS = [
    Experiment(
        "slant",
        "Slant estimators",
        "Table 4.2, with Gaussian SVMs. The verdicts average over the four members and the joint "
        "classifier, whose test errors the table gives. The `thesis` estimator is our "
        "reconstruction, so the verdicts may not carry over to the original.",
        DEFAULT_SEARCH,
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
        "Tables 4.15-4.17. Accuracy is judged in folds. Our networks also learn from bent copies "
        f"of the digits, and the SVMs do not. Speed is judged by {TIMINGS} timings of one cascade, "
        "trained on 50,000 digits of the standard split, against its own SVM run on every test "
        "digit. We do not know whether the thesis's ratio counts the features, so both readings "
        "are judged. The table gives each stage's share of those test digits and its error on "
        "them. Only the rival SVM of the last claim is searched.",
        DEFAULT_SEARCH,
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
        "Gradient feature sets",
        "Not in the thesis: the SVMs of the grid `mnist-best`, on four gradient feature sets. The "
        "table gives each one's test error.",
        NO_SEARCH,
        gradients,
        (
            Claim(
                "Combining gradient sets beats the best of them",
                OURS,
                lambda f: better(f, "member"),
            ),
        ),
        lambda found: found.member_error,
    ),
    Experiment(
        "glyphs",
        "Frolov and Sadykhov's task",
        "36 classes, with 9 training and 12 test glyphs of each. They report 409 of 432 right "
        "with a one-against-all SVM. Their glyphs are not published, so that figure cannot be "
        "checked. Ours are our own drawing, and each draw has fresh noise on all of them. The "
        "table gives the members' test errors.",
        DEFAULT_SEARCH,
        glyphs,
        (
            Claim(
                "Combining classifiers on glyphs beats the best of them",
                OURS,
                lambda f: better(f, "member"),
            ),
        ),
        lambda found: found.member_error,
    ),
]
