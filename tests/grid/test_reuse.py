"""What is stored is reused, never stale, and owes nothing to the rest of the grid or the test."""

import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.dummy import DummyClassifier

import gridcomb
from gridcomb.grid.plan.expand import expand
from gridcomb.grid.study import study_of
from tests.grid.studies import FIXED, assert_same, study, views

OWN = """
import numpy as np
from sklearn.naive_bayes import GaussianNB

def pick(profiles):
    return profiles[:, {member}]

def supports(profiles):
    return pick(profiles)

class Mine(GaussianNB):
    def predict_proba(self, X):
        return np.roll(super().predict_proba(X), {shift}, axis=1)
"""


def artifacts(run):
    return Path(run.store.path("artifacts"))


def fits(run):
    return run.results.attrs["fits_computed"], run.results.attrs["fits_reused"]


def test_a_second_run_fits_nothing_nor_does_one_more_combiner(run):
    first = run(study(), "out")
    assert fits(first) == (4, 0)
    stamps = {path: path.stat().st_mtime_ns for path in artifacts(first).rglob("*")}
    again = run(study(), "out")
    assert fits(again) == (0, 4)
    assert_same(again.results, first.results)
    more = run(study(combiners=["mean", "bks", "max"]), "out")
    assert fits(more) == (0, 4) and more.results.error.notnull().all()
    assert fits(run(study(train_sizes=[30, 60]), "out")) == (4, 4)
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def one_view_changed():
    data = views()
    data["views"]["b"][::2, 0] += 1
    return data


@pytest.mark.parametrize(
    ("changed", "computed"),
    [
        (study(one_view_changed()), 2),
        (study(views() | {"label": np.roll(views()["label"], 1)}), 4),
        (study(top={"seed": 1}), 4),
        (study(top={"classifiers": {"fixed": FIXED | {"C": 0.1}}}), 4),
        (study(top={"features": {"c": {"scale": "none"}}}), 2),
        (study(top={"combiners": {"mean": {"base": "min"}}}), 0),
    ],
)
def test_a_change_recomputes_what_it_touches(run, changed, computed):
    before = run(study(), "out").results
    after = run(changed, "out")
    assert fits(after) == (computed, 4 - computed)
    assert_same(after.results, run(changed).results)
    assert after.results.attrs["recipe"] != before.attrs["recipe"]


def test_changed_code_of_the_user_is_run_again(run, tmp_path):
    def with_code(**values):
        (script := tmp_path / "mine.py").write_text(OWN.format(**values))
        code = runpy.run_path(str(script), run_name="__main__")
        rule = gridcomb.Rule("mine", code["supports"], family="own", summary="")
        return run(study(classifiers=[code["Mine"]()], combiners=[rule]), "out")

    for member, shift, computed in (0, 0, 4), (2, 0, 0), (2, 1, 4), (0, 0, 0):
        done = with_code(member=member, shift=shift)
        said = done.predictions()
        assert fits(done)[0] == computed
        assert (said.combination == said.members[:, member]).all()
        assert (done.results.error > 0.6).item() == bool(shift)


def test_a_cell_owes_nothing_to_the_rest_of_the_grid(run):
    alone = study(features=["a", "c"], classifiers=["svm-rbf"], combiners=["stack-logistic"])
    crowd = study(
        top={"repeats": 2},
        train_sizes=[12, 30],
        classifiers=[["fixed", "svm-rbf"]],
        combiners=["knn", "stack-logistic", "vote"],
        combiner_sizes=[10, "all"],
        ensembles=[["a", "b"], ["c", "a"]],
        joints="none",
    )
    one, other = run(alone), run(crowd)
    cell = one.choose()
    xr.testing.assert_equal(one.profiles(**cell), other.profiles(**cell))
    for name in "error", "validation_error", "gain", "p_value":
        assert one.results[name].sel(cell) == other.results[name].sel(cell)


def test_shuffled_test_labels_change_no_prediction(run):
    def with_labels(order):
        train, test = views(90), views(60, seed=1)
        X, X_test = (np.hstack(list(part["views"].values())) for part in (train, test))
        data = {"train": (X, train["label"]), "test": (X_test, test["label"][order])}
        data["views"] = {"a": [0, 1, 2], "b": [3, 4, 5, 6]}
        rules = ["mean", "single-best", "stack-logistic"]
        return run(study(data, classifiers=[["svm-rbf", "mlp"]], combiners=rules))

    true, shuffled = (
        with_labels(np.arange(60)),
        with_labels(np.random.default_rng(0).permutation(60)),
    )
    assert true.results.error.max() < 0.4 < shuffled.results.error.min()
    assert true.choose() == shuffled.choose()
    assert true.results.validation_error.equals(shuffled.results.validation_error)
    for rule in true.results.combiner.values:
        cell = {"classifier": "svm-rbf+mlp", "combiner": rule}
        xr.testing.assert_equal(
            *(r.predictions(**cell).drop_vars("truth") for r in (true, shuffled))
        )


def test_one_worker_two_threads_and_two_processes_agree(run, tmp_path):
    grid = study(classifiers=["svm-rbf"], features=["a", "b"])
    expected = run(grid).results
    for processes in "false", "true":
        cluster = tmp_path / "cluster.toml"
        cluster.write_text(f'kind = "local"\nworkers = 2\nprocesses = {processes}')
        assert_same(gridcomb.run(grid, tmp_path / processes, cluster=cluster), expected)


def test_a_cell_that_says_class_0_throughout_is_done_and_a_lost_one_is_missing(run):
    grid = study(
        classifiers=[DummyClassifier(strategy="constant", constant="ant")], combiners=["mean"]
    )
    done = run(grid, "out")
    assert (done.predictions().combination == "ant").all() and done.results.status == "done"
    assert fits(run(grid, "out")) == (0, 4)
    shutil.rmtree(artifacts(done) / done.index.cells[0].batches[0].keys[0])
    shutil.rmtree(done.store.path("results.zarr"))
    lost = gridcomb.open_results(done.store.address)
    assert lost.status == "missing" and lost.error.isnull()
    assert run(grid, "out").results.error == pytest.approx(2 / 3)


def test_the_graph_does_not_grow_with_the_data():
    def graph(rows):
        grid = gridcomb.Grid.of(study(views(rows), train_sizes=["all"], classifiers=["svm-rbf"]))
        return list(expand(study_of(grid)).tasks.values())

    small, large = graph(1000), graph(100_000)
    assert len(large) <= len(small) + 4  # a pilot search for each fit
    assert len(pickle.dumps(large)) < 1.5 * len(pickle.dumps(small)) < 50_000
