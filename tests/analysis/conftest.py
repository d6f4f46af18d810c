"""Small real runs of many shapes, made once."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import gridcomb

ODD = ["<b>x</b>", "$a_b$", "=1&1", "_汉\x1b"]
RULES = ["vote", "mean", "dt-euclidean", "linear-regression"]


def outputs(folder, y, members, **options):
    half = len(y) // 2
    held, tested = (
        {name: one[part] for name, one in members.items()}
        for part in (slice(half), slice(half, None))
    )
    gridcomb.combine(
        held, y[:half], tested, y[half:], out=folder, workers=1, **{"combiners": RULES} | options
    )


def profiles(y, classes, strength, rng):
    scores = np.exp(rng.normal(size=(len(y), classes)) + strength * np.eye(classes)[y])
    return scores / scores.sum(axis=1, keepdims=True)


def views(folder, rng, names="ab", classes=3, repeats=1, data=None, variants=None, **axes):
    y = np.arange(600) % classes
    tables = {name: rng.normal(size=(600, 4)) + 1.5 * np.eye(4)[y] for name in names}
    grid = {
        "repeats": repeats,
        "data": {"views": tables, "label": y, "validation": 120} | (data or {}),
        "grid": {"classifiers": ["svm-linear"], "combiners": RULES, "train_sizes": [60]} | axes,
    }
    gridcomb.run(grid | (variants or {}), folder, workers=1)


def digits(folder, rng):
    axes = {
        "train_sizes": [30, 60, 120, 240],
        "features": ["projections", "profiles", "rings"],
        "classifiers": ["svm-linear", "svm-rbf"],
        "combiners": RULES,
        "ensembles": "all",
        "combiner_sizes": [50, "all"],
    }
    grid = {"repeats": 2, "data": {"name": "digits", "validation": 200}, "grid": axes}
    gridcomb.run(grid, folder, workers=1)


def independent(folder, rng):
    y = rng.permutation(1200) % 120
    outputs(folder, y, {name: profiles(y, 120, 2.5, rng) for name in "abc"}, combiners=RULES[:3])


def copies(folder, rng):
    y = rng.integers(3, size=1200)
    biased = profiles(y, 3, 2, rng) * [12, 1, 1]  # which a trained rule can mend
    outputs(folder, y, dict.fromkeys("abc", biased / biased.sum(axis=1, keepdims=True)))


def noise(folder, rng):
    y = (rng.random(1200) < 0.2).astype(int)  # a trained rule learns to name the commoner class
    outputs(folder, y, {name: profiles(y, 2, 0, rng) for name in "abc"})


def noise_grid(folder, rng):
    unrelated = {"label": rng.permutation(600) % 3}
    views(folder, rng, repeats=2, data=unrelated, train_sizes=[30, 90])


def odd_names(folder, rng):
    variants = {
        "name": "<i>run",
        "classifiers": {r"$\bad$": {"base": "svm-linear"}},
        "combiners": {"=1+1": {"base": "mean"}, "<script>$x^$": {"base": "dt-euclidean"}},
    }
    labels = {"label": np.array(ODD)[np.arange(600) % 4]}
    axes = {name: list(variants[name]) for name in ("classifiers", "combiners")}
    views(folder, rng, ODD, 4, data=labels, variants=variants, train_sizes=[30, 60], **axes)


def failing(folder, rng):
    def broken(profiles):
        raise ValueError("<b>broken</b>")

    rule = gridcomb.Rule("broken", broken, family="own", summary="", builtin=False)
    views(folder, rng, combiners=["mean", rule], joints="none")


def groups(folder, rng):
    data = {"groups": np.arange(600) // 50, "resampling": "k-fold", "folds": 3}
    views(folder, rng, classes=2, data=data)


def bootstrap(folder, rng):
    views(folder, rng, data={"resampling": "bootstrap", "folds": 3}, combiner_sizes=[40, "all"])


def pool(folder, rng):
    views(folder, rng, "a", classifiers=[["svm-linear", "svm-rbf"]], train_sizes=[30, 90])


def alone(folder, rng):
    views(folder, rng, "a")


def product(folder, rng):
    a, b = rng.normal(size=(2, 600, 1))
    data = {"views": {"a": a, "b": b}, "label": (a * b > 0)[:, 0].astype(int)}
    views(folder, rng, data=data, classifiers=["svm-rbf"], train_sizes=[300])


def folds(folder, rng):
    data = {"resampling": "k-fold", "folds": 3}
    views(folder, rng, "abc", repeats=3, data=data, classifiers=["knn"], train_sizes=[40, 80])


def rare(folder, rng, metric="error"):
    ill = rng.permutation(2000) < 80
    table = pd.DataFrame(rng.normal(size=(2000, 4)) + 0.8 * ill[:, None]).add_prefix("x")
    table.insert(0, "PatientID", 1000 + 3 * np.arange(2000))
    path = folder.with_suffix(".csv")
    table.assign(label=np.where(ill, "ill", "well")).to_csv(path, index=False)
    axes = {
        "classifiers": [["logistic", "knn"]],
        "combiners": ["mean", "median", "greedy-selection"],
        "train_sizes": [200, 400, 800],
    }
    data = {"train": path, "resampling": "holdout", "validation": 500}
    gridcomb.run({"metric": metric, "data": data, "grid": axes}, folder, workers=1)


def rare_auc(folder, rng):
    rare(folder, rng, "auc")


MAKERS = [
    digits,
    independent,
    copies,
    noise,
    noise_grid,
    odd_names,
    failing,
    groups,
    bootstrap,
    pool,
    alone,
    product,
    folds,
    rare,
    rare_auc,
]


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    @cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        {one.__name__: one for one in MAKERS}[name](folder, np.random.default_rng(0))
        return folder

    return make


@pytest.fixture(scope="session")
def run_of(folder_of):
    return cache(lambda name: gridcomb.open_run(folder_of(name)))


@pytest.fixture(scope="session")
def run(run_of):
    return run_of("digits")


@pytest.fixture(scope="session")
def results(run):
    return run.results
