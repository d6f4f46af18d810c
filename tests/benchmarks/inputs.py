"""The public data sets as scaled tables, for benchmarks."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import extract, feature_set
from gridcomb.splitting import stratified_order
from tests.public_data import DATA

THESIS_SETS = ("projections", "profiles", "rings", "kirsch")
MNIST = {"mnist-23": THESIS_SETS[:1], "mnist-169": THESIS_SETS, "mnist-784": ("raw",)}
MFEAT = ("fac", "fou", "kar", "mor", "pix", "zer")


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_eval: np.ndarray
    y_eval: np.ndarray


@cache
def mnist():
    return load(DataSpec(name="mnist"), DATA / "mnist")


@cache
def table(name):
    """All rows of a set in a stratified order. MNIST's test file is left out."""
    if name in MNIST:
        images, y = mnist().images[:60_000], mnist().y[:60_000]
        X = np.hstack(extract(images, [feature_set(one) for one in MNIST[name]]))
    else:
        specs = {
            "letter": {"train": next((DATA / "letter").glob("letter*")), "label": 0},
            "dna": {"train": DATA / "libsvm" / "dna.scale"},
            "mfeat": {
                "views": {v: next((DATA / "mfeat").glob(f"*{v}*")) for v in MFEAT},
                "header": True,
                "label": -1,
            },
        }
        dataset = load(DataSpec(**specs[name]))
        X, y = np.hstack(list(dataset.views.values())), dataset.y
    order = stratified_order(y, 0)
    return X[order], y[order]


def problem(name, rows, noise=0.0):
    """The first rows to train on, and up to 10,000 of the last ones to evaluate.

    `noise` is the share of training labels that are replaced by another class.
    """
    X, y = table(name)
    held = slice(max(rows, len(y) - 10_000), None)
    scale = fit_scaler(X[:rows], "center" if name == "mnist-784" else "standard")
    rng, classes = np.random.default_rng(0), y.max() + 1
    shift = (rng.random(rows) < noise) * rng.integers(1, classes, rows)
    return Problem(scale(X[:rows]), (y[:rows] + shift) % classes, scale(X[held]), y[held])


def overlapping(rows, width=20, classes=3, deviation=0.45):
    """Each class is four unit Gaussians whose centres lie close. 10,000 more rows evaluate."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, deviation, (classes, 4, width))
    y = rng.integers(classes, size=rows + 10_000)
    X = centres[y, rng.integers(4, size=len(y))] + rng.normal(size=(len(y), width))
    X = X.astype(np.float32)
    return Problem(X[:rows], y[:rows], X[rows:], y[rows:])
