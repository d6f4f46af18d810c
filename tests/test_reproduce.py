from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.stats import binomtest

from gridcomb.runs.results import save_results
from gridcomb.store.folder import Store
from results.page import page
from results.reproduce import EXPERIMENTS
from results.verdicts import Verdict, alike, at_most_one, better, contrasts, factor, within

HOLDS, FAILS, UNTOLD = Verdict
THESIS = Path(__file__).parents[1] / "results" / "thesis" / "results.zarr"


def pair(wins, losses):
    """Of 10,000 samples, 1,000 are wrong on both sides."""
    counts = [wins, losses, 1000, 9000 - wins - losses]
    return np.repeat([[True, False, False, True], [False, True, False, True]], counts, axis=1)


def made_up(*counts):
    pairs = {f"pair {k}": pair(*one) for k, one in enumerate(counts)}
    return xr.Dataset({"paired": contrasts(asked=pairs, other={"aside": pair(0, 900)})})


@pytest.mark.parametrize(
    ("rule", "counts", "verdict"),
    [
        (better, [(100, 40)], HOLDS),
        (better, [(40, 100)], FAILS),
        (better, [(55, 45)], UNTOLD),
        (better, [(0, 0)], UNTOLD),
        (better, [(100, 40), (55, 45)], UNTOLD),
        (better, [(100, 40), (40, 100)], FAILS),
        (better, [(61, 39)], HOLDS),
        (better, [(61, 39), (61, 39)], UNTOLD),  # only Holm's correction tells these two apart
        (alike, [(50, 50)], HOLDS),
        (alike, [(60, 10)], HOLDS),  # real, but small
        (alike, [(400, 20)], FAILS),
        (alike, [(50, 50), (20, 400)], FAILS),
        (alike, [(140, 30)], UNTOLD),
    ],
)
def test_paired_verdicts(rule, counts, verdict):
    assert rule(made_up(*counts), "asked").verdict == verdict


def test_a_lone_comparison_is_judged_and_an_absent_one_is_not():
    found = xr.Dataset({"paired": contrasts(asked={"pair": pair(100, 40)})})
    assert better(found, "asked").verdict == HOLDS
    with pytest.raises(KeyError):
        better(found, "other")


def test_pooled_copies_of_one_comparison_add_no_evidence():
    right, rival = pair(58, 42)
    found = contrasts(asked={"pooled": (np.tile(right, (9, 1)), np.tile(rival, (9, 1)))})
    assert found.loc["pooled", "p_value"] == pytest.approx(binomtest(58, 100).pvalue)
    assert found.loc["pooled", "gain"] == pytest.approx(0.0016)


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, *[6] * 8, 20], HOLDS),
        ([1, 1, *[6] * 8], UNTOLD),
        ([*[2] * 9, 6], FAILS),
        ([20] * 10, FAILS),
        ([6] * 5, UNTOLD),  # too few for any interval
        ([6] * 6, HOLDS),
    ],
)
def test_a_median_in_a_range(values, verdict):
    assert within({"sigma": values}, 4, 10).verdict == verdict


def test_a_factor_has_no_direction():
    assert factor([2, 8], [4, 4]).tolist() == [2, 2]


@pytest.mark.parametrize(
    ("gains", "p", "verdict"),
    [
        ([1, -1, -1, -1], [1e-4] * 4, HOLDS),
        ([1, 1, -1, -1], [1e-4] * 4, FAILS),
        ([1, 1, -1, -1], [0.04, 0.04, 1e-4, 1e-4], UNTOLD),
        ([1, -1, -1, -1], [1e-4, 0.5, 1e-4, 1e-4], UNTOLD),
    ],
)
def test_at_most_one_rule_wins(gains, p, verdict):
    assert at_most_one(gains, p).verdict == verdict


@pytest.mark.parametrize(("counts", "verdict"), [((100, 40), HOLDS), ((40, 100), FAILS)])
def test_the_page_follows_the_stored_numbers(tmp_path, counts, verdict):
    paired = contrasts(none={"a": pair(*counts)}, moment={"b": pair(50, 50)})
    error = xr.DataArray([[0.0123]], {"slant": ["none"], "features": ["rings"]})
    attrs = {"wall_seconds": 17, "cores": 2, "small": 0, "figures": ["slant"]}
    found = xr.Dataset({"paired": paired, "error": error}, attrs=attrs)
    save_results(Store(tmp_path / "slant"), found)
    text = page([EXPERIMENTS["slant"], EXPERIMENTS["glyphs"]], tmp_path)
    assert f"beats no correction: **{verdict}**" in text
    assert f"beats the moment estimator: **{UNTOLD}**" in text
    assert all(part in text for part in ("took 17 s", "1.23%", "slant/slant.png", "Not run yet"))


@pytest.mark.skipif(not THESIS.exists(), reason="needs `python -m results.reproduce thesis`")
def test_the_committed_thesis_results_have_every_cell():
    results = xr.open_zarr(THESIS).load()
    assert results.error.shape == (1, 4, 6, 11, 56, 1)
    assert set(results.status.values.ravel().tolist()) == {"done"}
    assert results.error.notnull().all()
    assert results.member_error.notnull().all()
    assert results.joint_error.isel(ensemble=-1).notnull().all()


def test_the_committed_page_follows_from_the_committed_results():
    folder = THESIS.parents[1]
    assert page(list(EXPERIMENTS.values()), folder) == (folder / "README.md").read_text("utf-8")
