from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gridcomb.analysis import corrected, holm, mcnemar
from gridcomb.analysis.curves import Curve
from gridcomb.analysis.paired import Paired


def test_mcnemar_gives_the_worked_values():
    assert mcnemar([0, 5, 11], [0, 5, 1]) == pytest.approx([1, 1, 0.00634765625])


@given(st.integers(0, 500), st.integers(1, 500))
def test_mcnemar_is_the_binomial_test(wins, losses):
    assert mcnemar(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_holm_gives_the_worked_values_and_passes_over_blanks():
    adjusted = holm([[0.01, 0.04, np.nan, 0.03, 0.005], [0.9, np.nan, np.nan, 0.6, 0.1]])
    expected = [[0.03, 0.06, np.nan, 0.06, 0.02], [1, np.nan, np.nan, 1, 0.3]]
    np.testing.assert_allclose(adjusted, expected)


def test_a_family_is_all_ensembles_and_rules_with_each_fixed_rule_once(results):
    place = {"repeat": 1, "classifier": "svm-rbf", "train_size": 30}
    raw, adjusted = results.p_value.sel(place), corrected(results).p_value.sel(place)
    tests = 4 * (2 + 2 * 2)  # ensembles × (fixed rules + trained rules × combiner sizes)
    assert adjusted.min() == pytest.approx(tests * raw.min().item(), rel=1e-9)
    assert (adjusted >= raw).all()
    assert (adjusted.sel(combiner="mean").diff("combiner_size") == 0).all()


def outcomes(n=1500):
    rng = np.random.default_rng(0)
    hard = rng.random(n)
    return hard + rng.normal(0, 0.1, n) < 0.9, hard + rng.normal(0, 0.1, n) < 0.85


def test_the_interval_is_scipys_paired_bootstrap():
    right, rival = outcomes()
    reference = stats.bootstrap(
        (right, rival),
        lambda a, b, axis: a.mean(axis) - b.mean(axis),
        paired=True,
        method="percentile",
        n_resamples=4000,
        random_state=1,
    ).confidence_interval
    by_sample = Paired.of_samples(right, rival, np.arange(len(right)))
    by_count = Paired.of_counts(np.sum(right & ~rival), np.sum(rival & ~right), len(right))
    for paired in by_sample, by_count:
        assert paired.interval() == pytest.approx(tuple(reference), abs=0.0015)
    assert by_sample.p_value() == by_count.p_value()


def test_the_interval_over_groups_is_scipys_bootstrap_of_groups():
    right, rival = outcomes()
    groups = np.sort(np.random.default_rng(1).integers(40, size=len(right)))
    rival = rival & (groups > 3)
    reference = stats.bootstrap(
        (np.bincount(groups, 1 * right - rival), np.bincount(groups)),
        lambda lead, size, axis: lead.sum(axis) / size.sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    ).confidence_interval
    interval = Paired.of_samples(right, rival, groups).interval()
    assert interval == pytest.approx(tuple(reference), abs=0.006)


def test_testing_the_same_samples_again_adds_no_evidence():
    right, rival = outcomes(400)
    once = Paired.of_samples(right, rival, np.arange(400))
    again = Paired.of_samples(*(np.tile(one, 7) for one in (right, rival, np.arange(400))))
    assert again.p_value() == pytest.approx(once.p_value())
    assert again.interval() == pytest.approx(once.interval())


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=9))
def test_the_test_over_groups_counts_every_flip_of_signs(leads):
    sums = np.array(list(product([1, -1], repeat=len(leads)))) @ leads
    paired = Paired(np.array(leads), np.full(len(leads), 9), np.ones(len(leads), int))
    assert paired.p_value() == pytest.approx(np.mean(abs(sums) >= abs(sum(leads))))


def test_a_power_law_is_recovered_and_extrapolated_only_so_far():
    def law(n):
        return 0.01 + 2 * n**-0.6

    sizes = np.array([100, 300, 1000, 3000, 10000])
    curve = Curve(sizes, law(sizes))
    assert curve.law == pytest.approx((0.01, 2, 0.6))
    assert curve.at(30000) == pytest.approx(law(30000))
    assert np.isnan(curve.at([99, 40001])).all()
    assert curve.samples_for(law(25000), 10000) == pytest.approx(25000, rel=0.002)
    assert curve.samples_for(law(600), 100) == pytest.approx(600, rel=0.02)
    assert curve.samples_for(0.5, 300) == 300
    assert curve.samples_for(0.009, 100) == np.inf


@pytest.mark.parametrize("errors", [[0.1, 0.1, 0.1], [0.1, 0.2, 0.3], [0.1, 0, 0], [0, 0.1, 0.1]])
def test_a_curve_that_does_not_fall_promises_nothing(errors):
    curve = Curve(np.array([10, 100, 1000]), np.array(errors))
    assert curve.samples_for(errors[-1] * 0.8, 1000) == (np.inf if errors[-1] else 1000)


def test_two_sizes_are_interpolated_and_never_extrapolated():
    curve = Curve(np.array([100, 400]), np.array([0.4, 0.1]))
    np.testing.assert_allclose(curve.at([200, 401]), [0.2, np.nan])
