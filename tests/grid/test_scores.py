"""The results, against figures worked out again from the stored predictions and profiles."""

from itertools import product

import numpy as np
import pytest
import xarray as xr
from scipy.stats import binomtest

import gridcomb
from gridcomb.analysis import mcnemar
from gridcomb.runs.variables import VARIABLES
from tests.grid.studies import NAMES, assert_whole, study, views

GRID = study(
    views() | {"validation": 60},
    {"repeats": 2},
    train_sizes=[15, 45],
    ensembles="all",
    joints="each",
    combiners=["mean", "naive-bayes"],
    combiner_sizes=[20, "all"],
)


@pytest.fixture(scope="module")
def done(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")
    return gridcomb.run(GRID, folder, client), gridcomb.open_run(folder)


def cells(results, **only):
    dims = results.error.dims
    for values in product(*(only.get(dim) or results[dim].values.tolist() for dim in dims)):
        yield dict(zip(dims, values, strict=True))


def test_the_coordinates_are_those_of_the_grid(done):
    results, _ = done
    assert_whole(results)
    assert results.ensemble.values.tolist() == ["a+b", "a+c", "b+c", "a+b+c"]
    assert results.combiner_size.values.tolist() == [20, 60]
    assert results.labels_used.values.tolist() == [75, 105]
    assert results.attrs["fits_computed"] == 2 * 2 * (3 + 4)
    assert not results.error[0].equals(results.error[1])


def test_errors_gains_and_tests_follow_from_the_predictions(done):
    results, run = done
    for cell in cells(results, combiner_size=[20]):
        said, at = run.predictions(**cell), results.sel(cell)
        truth = GRID["data"]["label"][said["sample"].values]
        members = cell["ensemble"].split("+")
        best = members[at.member_validation_error.sel(features=members).values.argmin()]
        wrong = said.members.values != truth[:, None]
        ours = said.combination.values != truth
        assert at.best_member == best and at.error == ours.mean()
        assert at.oracle_error == pytest.approx(wrong.all(axis=1).mean())
        assert at.member_error.sel(features=members).values.tolist() == wrong.mean(axis=0).tolist()
        rivals = {"": wrong[:, members.index(best)], "joint_": said.joint.values != truth}
        for prefix, theirs in rivals.items():
            wins, n = np.sum(theirs & ~ours), np.sum(theirs != ours)
            assert at[prefix + "gain"] == pytest.approx(theirs.mean() - ours.mean())
            assert at[prefix + "p_value"] == pytest.approx(binomtest(wins, n).pvalue if n else 1)
        assert at.relative_gain == pytest.approx(1 - ours.mean() / rivals[""].mean())


def test_decisions_follow_from_the_profiles(done):
    results, run = done
    for cell in cells(results, repeat=[1], train_size=[15], ensemble=["a+c", "a+b+c"]):
        profiles, said = run.profiles(**cell).values, run.predictions(**cell)
        np.testing.assert_allclose(profiles.sum(axis=2), 1, atol=1e-5)
        assert (NAMES[profiles.argmax(axis=2)] == said.members).all()
        held, y = run.fold_profiles(cell, 0, "validation"), run.stored.splits(1)[0].y_validation
        if cell["combiner"] == "mean":
            expected = profiles.mean(axis=1).argmax(axis=1)
            assert results.validation_error.sel(cell) == np.mean(held.mean(1).argmax(1) != y)
        else:
            first = slice(cell["combiner_size"])
            expected = gridcomb.combiner("naive-bayes").fit(held[first], y[first]).predict(profiles)
        assert (NAMES[expected] == said.combination).all()


def test_training_validation_and_test_rows_are_apart(done):
    for repeat in 0, 1:
        [parts] = done[1].stored.splits(repeat)
        assert sorted([*parts.train, *parts.validation, *parts.test]) == list(range(240))


def test_mcnemar_is_exact():
    assert mcnemar([0, 5, 11], [0, 5, 1]) == pytest.approx([1, 1, 0.00634765625])


def test_plain_xarray_opens_the_results(done):
    results, run = done
    opened = xr.open_zarr(f"{run.store.address}/results.zarr").load()
    assert set(opened.data_vars) == set(VARIABLES)
    assert all("long_name" in one.attrs for one in opened.variables.values())
    for name, one in results.variables.items():
        np.testing.assert_equal(opened[name].values.tolist(), one.values.tolist())
    assert {"grid", "seed", "data_digest", "versions", "format_version"} <= set(opened.attrs)


def test_opened_results_are_as_returned_and_can_name_their_least(done):
    results, run = done
    xr.testing.assert_identical(run.results, results)
    assert set(run.results.coords) == set(results.coords)
    for one in results, run.results:
        errors = one.member_error.isel(repeat=0, classifier=0, train_size=0)
        assert errors.idxmin("features").item() == "abc"[errors.values.argmin()]
        assert one.gain.idxmax("combiner").isin(["mean", "naive-bayes"]).all()
