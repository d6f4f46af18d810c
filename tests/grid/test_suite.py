"""One grid over several data sets, shares as sizes, several test sets, and rules by import path."""

import numpy as np
import pytest
import xarray as xr

import gridcomb
from gridcomb import InputError
from gridcomb.store.folder import Store
from tests.grid.studies import FIXED, assert_same, study, views

RULE = """
import numpy as np

def first(profiles):
    return profiles[:, {member}]

def learn(profiles, y):
    return (profiles.argmax(axis=2) == y[:, None]).mean(axis=0).argmin()

def follow(profiles, member):
    return profiles[:, member]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sets").mkdir()
    for k, (name, names) in enumerate([("one.a", "ab"), ("one.b", "ab"), ("wide", "pqr")]):
        data = views(120 + 60 * k, classes=2 + k % 2, seed=k, names=names)
        np.savez(tmp_path / "sets" / f"{name}.npz", y=data["label"], **data["views"])
    return tmp_path


def suite(folder, files="sets/*.npz", **axes):
    axes = {"train_sizes": [0.5, "all"], "classifiers": "fixed", "combiners": ["mean"]} | axes
    table = {"files": [str(folder / files)], "validation": 0.3}
    return {"suite": table, "grid": axes, "classifiers": {"fixed": FIXED}}


def test_each_set_is_an_ordinary_run_and_the_results_gain_a_dimension(folder, client, run):
    results = gridcomb.run(suite(folder), folder / "out", client)
    assert results.dataset.values.tolist() == ["one.a", "one.b", "wide"]
    assert results.train_size.values.tolist() == [0.5, 1] and (results.status == "done").all()
    assert results.n_classes.values.tolist() == [2, 3, 2]

    grid = suite(folder)
    grid["data"] = {"train": grid.pop("suite")["files"][0].replace("*", "wide"), "validation": 0.3}
    alone, within = run(grid).results, gridcomb.open_results(folder / "out" / "wide")
    assert_same(alone, within)
    assert (results.error.sel(dataset="wide").values == alone.error.values).all()
    assert (results.train_samples.sel(dataset="wide").values == alone.train_size.values).all()
    for opened in gridcomb.open_results(folder / "out"), xr.open_zarr(folder / "out/results.zarr"):
        xr.testing.assert_equal(
            opened.score.reset_coords(drop=True), results.score.reset_coords(drop=True)
        )


def test_only_what_is_new_is_computed(folder, client):
    def computed(*arguments, **axes):
        results = gridcomb.run(suite(folder, *arguments, **axes), folder / "out", client)
        return results.attrs["fits_computed"]

    assert [computed("sets/one*"), computed("sets/one*"), computed()] == [12, 0, 8]
    assert computed(combiners=["mean", "vote"]) == 0


def test_a_set_that_fails_stops_no_other(folder, client):
    (folder / "sets" / "broken.npz").write_text("no zip")
    for _ in range(2):
        results = gridcomb.run(suite(folder), folder / "out", client)
        assert [failure.partition(":")[0] for failure in results.attrs["failures"]] == ["broken"]
        assert results.error.isnull().all(results.error.dims[1:]).values.tolist() == [1, 0, 0, 0]


def test_a_stopped_suite_opens_and_resumes_to_the_clean_results(folder, client):
    clean = gridcomb.run(suite(folder), folder / "out", client)
    wide = Store(folder / "out" / "wide")
    for key in sorted(wide.keys())[::2]:
        wide.remove(f"artifacts/{key}")
    for store in wide, Store(folder / "out"):
        store.remove("results.zarr")
    assert gridcomb.open_results(folder / "out").error.sel(dataset="wide").isnull().any()
    assert_same(gridcomb.run(suite(folder), folder / "out", client), clean)


def test_published_splits_are_the_repeats(tmp_path, client):
    data, test = views(120), np.random.default_rng(0).random((3, 120)) < 0.3
    np.savez(tmp_path / "set.npz", X=data["views"]["a"], y=data["label"], test=test)
    grid = suite(tmp_path, "*.npz", classifiers=[["fixed", "svm-linear"]], train_sizes="all")
    assert gridcomb.run(grid, tmp_path / "out", client).sizes["repeat"] == 3
    for repeat, mask in enumerate(test):
        said = gridcomb.open_run(tmp_path / "out" / "set").predictions(repeat=repeat)
        assert sorted(said["sample"].values) == np.flatnonzero(mask).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"suite": {"files": "nowhere/*.csv"}}, "nothing matches"),
        ({"suite": {"files": ["absent.csv"]}}, "no set can be run; absent: .*no such file"),
        ({"suite": {"files": ["a/x.csv", "b/x.csv"]}}, "two sets are called 'x'"),
        ({"suite": {"../up": {"train": "x.csv"}}}, "cannot name a folder"),
        ({"suite": {"results.zarr": {"train": "x.csv"}}}, "that name is taken"),
        ({"suite": {}}, "from 1 to"),
        ({"grid": {"combiners": "maen"}}, "nearest valid one is 'mean'"),
    ],
)
def test_a_wrong_suite_is_refused_and_nothing_is_written(change, message, folder, client):
    with pytest.raises(InputError, match=message):
        gridcomb.run(suite(folder) | change, folder / "out", client)
    assert not (folder / "out").exists()


def test_a_rule_is_named_by_import_path_and_keyed_by_its_code(folder, run):
    (folder / "grid.toml").write_text(
        'data.train = "sets/wide.npz"\ndata.validation = 0.3\n'
        'grid.train_sizes = [40]\ngrid.classifiers = "svm-linear"\n'
        'grid.combiners = ["my.first", "worst"]\n'
        'combiners.worst = {base = "my:follow", fit = "my:learn"}'
    )
    for member, computed in ("0", 4), ("1 + 1", 0):
        (folder / "my.py").write_text(RULE.format(member=member))
        done = run(folder / "grid.toml", "out")
        said = done.predictions(combiner="my.first")
        assert (said.combination == said.members[:, len(member) // 2]).all()
        assert done.results.attrs["fits_computed"] == computed
        assert done.results.trained.values.tolist() == [False, True]


@pytest.mark.parametrize("path", ["no.such.rule", "os.system", "math.pi"])
def test_an_import_path_must_name_a_rule(path, tmp_path):
    with pytest.raises(InputError, match=r"cannot import|expected a Rule"):
        gridcomb.run(study(combiners=[path]), tmp_path)


def test_test_sets_are_scored_apart_and_refit_nothing(run):
    def part(n, seed):
        data = views(n, seed=seed)
        return np.hstack(list(data["views"].values())), data["label"]

    def grid(**tests):
        data = {"train": part(120, 0), "views": {"a": [0, 1, 2], "b": [3, 4, 5, 6]}}
        return study(data | tests, classifiers=[["svm-rbf", "mlp"]])

    near, far = part(60, 1), part(90, 2)
    apart = [run(grid(test=test), "out").results for test in (near, far)]
    both = run(grid(tests={"near": near, "far": far}), "out").results
    assert [one.attrs["fits_computed"] for one in (*apart, both)] == [6, 0, 0]
    for name, alone in zip(("near", "far"), apart, strict=True):
        for of in "", "member_", "joint_":
            found = both[f"{of}test_set_score"].sel(test_set=name)
            np.testing.assert_allclose(found, alone[f"{of}score"], rtol=1e-5)
