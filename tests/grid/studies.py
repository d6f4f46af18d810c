"""Tiny studies, and the fixtures that run them on one shared cluster of threads."""

from itertools import count

import numpy as np
import pytest
import xarray as xr
from distributed import Client

import gridcomb

FIXED = {"base": "svm-rbf", "sigma": 2, "C": 2}
NAMES = np.array(["ant", "bee", "cat"])


def views(n=240, classes=3, seed=0, names="abc"):
    """Views of unequal width and worth, which err independently."""
    rng, y = np.random.default_rng(seed), np.arange(n) % classes
    tables = {
        name: rng.normal(size=(n, classes + k)) + (2 - 0.3 * k) * np.eye(classes, classes + k)[y]
        for k, name in enumerate(names)
    }
    return {"views": tables, "label": NAMES[y]}


def study(data=None, top=None, **axes):
    axes = {"train_sizes": [30], "classifiers": ["fixed"], "combiners": ["mean", "bks"]} | axes
    top = dict(top or {})
    variants = {"fixed": FIXED} | top.pop("classifiers", {})
    return {"data": data or views(), "grid": axes, "classifiers": variants} | top


def findings(results):
    return results.drop_vars(["fit_seconds", "combiner_seconds"], errors="ignore").drop_attrs()


def assert_same(one, other):
    xr.testing.assert_equal(findings(one), findings(other))


def assert_whole(results):
    """Every cell is done, and is far better than guessing."""
    assert (results.status == "done").all() and results.attrs["failures"] == []
    assert results.error.notnull().all() and results.error.mean() < 0.3


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    options |= {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(set_as_default=False, scheduler_kwargs={"dashboard": False}, **options) as shared:
        yield shared


@pytest.fixture
def run(client, tmp_path):
    """Runs a grid, by default in a new folder, and opens the run."""
    fresh = (f"run-{k}" for k in count())

    def run(grid, out=None):
        folder = tmp_path / (out or next(fresh))
        results = gridcomb.run(grid, folder, client)
        assert results.attrs["failures"] == []
        return gridcomb.open_run(folder)

    return run
