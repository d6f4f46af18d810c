"""The statistics, against published figures and other libraries."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gridcomb import InputError
from gridcomb.analysis import compare
from gridcomb.analysis.comparison.figures import cliques
from tests.comparison.sets import random_losses
from tests.public_data import public


def test_demsar_table_6():
    auc = pd.read_csv(public("uci/demsar2006.csv"), index_col=0)
    auc.loc["voting", "C4.5+cf"] += 0.0001  # the paper ranks by digits that it does not print
    found = compare(auc, higher_is_better=True)
    assert found.mean_rank.values.round(3).tolist() == [3.143, 2.0, 2.893, 1.964]
    figures = found.friedman_chi2, found.iman_davenport_f, found.critical_difference
    assert [round(one.item(), 2) for one in figures] == [9.28, 3.69, 1.25]
    assert compare(1 - auc).mean_rank.equals(found.mean_rank)


@pytest.mark.parametrize("sets", [3, 7, 14, 33, 60])
@pytest.mark.parametrize("scale", [100, 10**9])
def test_each_pair_is_tested_as_scipy_tests_it_alone(sets, scale):
    """SciPy gets whole numbers, whose differences tie where those of the decimals should."""
    whole = (random_losses(sets, 4) * scale).round()
    whole["m4"] = whole.m0 + np.arange(1, sets + 1)
    found = compare(whole / scale)
    friedman = stats.friedmanchisquare(*whole.values.T)
    assert (found.tie_corrected_chi2, found.tie_corrected_p) == pytest.approx(friedman)
    for a, b in combinations(whole, 2):
        pair = found.sel(method=a, rival=b)
        assert pair.wilcoxon_p == pytest.approx(stats.wilcoxon(whole[a], whole[b]).pvalue)
        record = [(np.sign(whole[b] - whole[a]) == sign).sum() for sign in (1, 0, -1)]
        assert [pair.wins, pair.ties, pair.losses] == record


def test_agrees_with_scikit_posthocs():
    posthocs = pytest.importorskip("scikit_posthocs", reason="needs scikit-posthocs")
    losses = random_losses(25, 6)
    found = compare(losses)
    holm = posthocs.posthoc_wilcoxon(losses.melt(), "value", "variable", p_adjust="holm")
    np.testing.assert_allclose(found.holm_p, holm)
    nemenyi = posthocs.posthoc_nemenyi_friedman(losses).values
    apart = abs(found.mean_rank.values - found.mean_rank.values[:, None])
    assert np.array_equal(apart > found.critical_difference.item(), nemenyi < 0.05)
    at_edge = compare(losses, level=nemenyi[0, -1]).critical_difference
    assert at_edge == pytest.approx(apart[0, -1], rel=1e-4)


@pytest.mark.parametrize(("rope", "decimals"), [(10, 6), (10, 2), (0, 2), (25, 2)])
def test_agrees_with_baycomp(rope, decimals):
    baycomp = pytest.importorskip("baycomp", reason="needs baycomp")
    thousandths = (1000 * random_losses(12, 3, decimals)).round(3)
    found = compare(thousandths / 1000, rope=rope / 1000)
    for a, b in ("m0", "m1"), ("m2", "m0"):
        x, y = -thousandths[a].values, -thousandths[b].values
        theirs = baycomp.SignedRankTest.probs(x, y, rope, nsamples=8000, random_state=0)
        pair = found.sel(method=a, rival=b)
        ours = [pair.p_better, *([pair.p_equivalent] if rope else []), pair.p_worse]
        np.testing.assert_allclose(ours, theirs, atol=0.025)


def test_the_seed_decides_the_draws():
    losses = random_losses(8, 3)
    assert compare(losses).identical(compare(losses))
    assert not compare(losses).p_equivalent.equals(compare(losses, seed=1).p_equivalent)


def test_a_control_is_corrected_only_for_its_own_tests():
    found = compare(random_losses(30, 5), control="m0")
    assert found.rival.values.tolist() == ["m0"]
    assert found.holm_p.min() == pytest.approx(4 * found.wilcoxon_p.min().item())
    assert found.wilcoxon_p.equals(compare(random_losses(30, 5)).wilcoxon_p.sel(rival=["m0"]))


def test_methods_are_selected_by_name():
    found = compare(random_losses(8, 3))
    assert found.mean_rank.sel(method="m1").item() == found.mean_rank.values[1]
    assert found.sel(method=["m2"], drop=True).wins.shape == (1, 3)
    assert found["ranks"].sel(dataset="set0").sel(method="m0").ndim == 0
    assert found.mean_rank.sel({"method": "m1"}) == found.mean_rank.loc["m1"]


def test_one_order_on_every_set_has_its_exact_chance():
    found = compare([[1, 2, 3], [4, 5, 6], [1, 5, 9]])
    assert found.iman_davenport_f == np.inf
    assert found.iman_davenport_p == pytest.approx(1 / 36)


def test_rounding_breaks_no_tie():
    found = compare(np.array([[0.1 + 0.2, 0.3], [0.2, 0.4]]))
    assert found.ranks.values.tolist() == [[1.5, 1.5], [1, 2]]


def test_a_copy_of_a_method_moves_nothing():
    losses = random_losses(9, 3)
    plain, found = compare(losses), compare(losses.assign(copy=losses.m1))
    assert found.isel(method=slice(3), rival=slice(3)).identical(plain)
    assert found.same_as.sel(method="copy") == "m1"
    assert found.mean_rank.sel(method="copy") == plain.mean_rank.sel(method="m1")
    assert compare(losses.assign(copy=losses.m1), merge_alike=False).attrs["n_methods"] == 4
    assert compare(np.ones((4, 3))).iman_davenport_p == 1


@pytest.mark.parametrize(
    ("shape", "drop", "left"),
    [
        ((9, 4), "fewest", (8, 4)),
        ((4, 9), "fewest", (4, 8)),
        ((3, 2), "fewest", (2, 2)),
        ((9, 4), "methods", (9, 3)),
        ((4, 9), "sets", (3, 9)),
    ],
)
def test_a_missing_cell_is_reported(shape, drop, left, caplog):
    losses = random_losses(*shape)
    losses.loc["set2", "m1"] = np.nan
    found = compare(losses, drop=drop)
    assert (found.attrs["n_datasets"], found.attrs["n_methods"]) == left
    assert found.missing.sum() == found.missing.sel(dataset="set2", method="m1") == 1
    assert "set2" in caplog.text and "m1" in found.attrs["notes"][0]
    full = compare(losses.dropna(axis=int(left[0] == shape[0])))
    assert found.mean_rank.dropna("method").equals(full.mean_rank)


def test_two_data_sets_are_compared_on_the_methods_that_they_share():
    found = compare([[1, 2, 3, 4, 5], [2, 1, np.nan, np.nan, np.nan]])
    assert (found.attrs["n_datasets"], found.attrs["n_methods"]) == (2, 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, 2]], {}, "not 1 data set and 2 methods"),
        (pd.DataFrame(), {}, "not 0 data sets"),
        (np.full((3, 3), np.nan), {}, "has no scores"),
        (np.ones((2, 2, 2)), {}, "expected a table"),
        ([[1, np.inf], [1, 2]], {}, "'inf' is not a finite number"),
        ([[1, "n/a"], [1, 2]], {}, "'n/a' is not a finite number"),
        ([["a", 1, 2], ["a", 2, 1]], {}, "'a' is listed twice"),
        (random_losses(3, 3), {"control": "m9"}, "unknown method 'm9'"),
        (random_losses(3, 3), {"rope": -1}, "rope"),
        (random_losses(3, 3), {"level": 5}, "level"),
        (random_losses(3, 3), {"train_size": 1}, "not an option for a table"),
        (random_losses(3, 301), {}, "name a control"),
    ],
)
def test_bad_input(source, options, message):
    with pytest.raises(InputError, match=message):
        compare(source, **options)


def test_bars_join_the_longest_runs_within_the_difference():
    assert cliques(np.array([1, 1.5, 2.2, 2.4, 5]), 1) == [(0, 1), (1, 3)]
