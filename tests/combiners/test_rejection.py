import re
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest

from gridcomb import InputError
from gridcomb.combiners.rejection import Thresholds, choose_thresholds, reject_curve, reject_surface
from gridcomb.errors import NotApplicable
from tests.combiners.samples import noisy_profiles


def scored(n, seed=0):
    profiles, y = noisy_profiles(n, seed=seed, skill=1.2)
    return profiles.mean(1), y


SUPPORTS, Y = scored(80)
RIGHT = SUPPORTS.argmax(1) == Y
SECOND, TOP = np.sort(SUPPORTS)[:, -2:].T


def test_a_sample_must_pass_both_thresholds():
    supports = [[0.75, 0.25, 0], [0.75, 0.7, 0], [0.5, 0, 0], [0, 1, 0]]
    assert_array_equal(Thresholds(0.75, 0.5).accepts(supports), [True, False, False, True])
    assert Thresholds().accepts([[0, 0]]).all()


def test_the_surface_counts_what_the_thresholds_accept():
    rates = reject_surface(SUPPORTS, Y, [0, 0.4, 0.6, 1], [0, 0.1, 0.3])
    for index in np.ndindex(4, 3):
        kept = (rates.top[index] <= TOP) & (rates.margin[index] <= TOP - SECOND)
        assert_allclose(rates.recognition[index], np.mean(kept & RIGHT))
        assert_allclose(rates.error[index], np.mean(kept & ~RIGHT))
        assert_allclose(rates.rejection[index], np.mean(~kept))
        assert_allclose(rates.reliability[index], RIGHT[kept].mean() if kept.any() else np.nan)


@pytest.mark.parametrize(("by", "confidence"), [("top", TOP), ("margin", TOP - SECOND)])
def test_a_curve_rejects_the_least_confident_first(by, confidence):
    curve = reject_curve(SUPPORTS, Y, by=by)
    assert_allclose(curve.rejection, np.arange(80) / 80)
    assert_allclose(curve.error, np.cumsum(~RIGHT[np.argsort(-confidence)])[::-1] / 80)


def population(rng, n, copies=1):
    """Supports for class 0 that are its true probability, and labels."""
    p = 1 - rng.random(n) ** 2 / 2
    y = (rng.random(n) > p).astype(int)
    return np.repeat(np.c_[p, 1 - p], copies, axis=0), np.repeat(y, copies)


def delivered(thresholds):
    """The exact share accepted of that population, and the reliability among them."""
    share = np.sqrt(1 - thresholds.margin)
    return share, 1 - share**2 / 6


@pytest.mark.parametrize(
    ("n", "wanted", "copies"), [(600, 0.95, 1), (3000, 0.98, 1), (600, 0.95, 8)]
)
def test_a_granted_reliability_is_delivered_nine_times_in_ten(n, wanted, copies):
    found = []
    for seed in range(200):
        supports, y = population(np.random.default_rng(seed), n, copies)
        groups = np.arange(n).repeat(copies) if copies > 1 else None
        with suppress(NotApplicable):
            found.append(delivered(choose_thresholds(supports, y, wanted, groups=groups)))
    shares, reliabilities = np.transpose(found)
    assert len(found) > 120 and np.mean(reliabilities >= wanted) >= 0.9
    assert shares.mean() > 0.6 * np.sqrt(6 * (1 - wanted))  # of the most that could be accepted


def test_the_search_does_not_find_a_reliability_that_is_not_there():
    granted = 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        with suppress(NotApplicable):
            choose_thresholds(population(rng, 1000)[0], (rng.random(1000) < 0.051) * 1, 0.95)
            granted += 1
    assert granted <= 40


@pytest.mark.parametrize("wanted", [0.9, 0.95, 0.99, 0.999])
def test_faultless_samples_suffice_just_where_clopper_and_pearson_say(wanted):
    n = int(np.ceil(np.log(0.1) / np.log(wanted)))
    bounds = [binomtest(k, k, alternative="greater").proportion_ci(0.9).low for k in (n - 1, n)]
    assert bounds[0] < wanted <= bounds[1]
    supports, y = np.tile([1.0, 0.0], (n, 1)), np.zeros(n, int)
    assert choose_thresholds(supports, y, wanted) == Thresholds()
    with pytest.raises(NotApplicable, match=f"at least {n:,} validation samples"):
        choose_thresholds(supports[1:], y[1:], wanted)


def test_copies_in_a_group_add_no_evidence():
    once = population(np.random.default_rng(0), 600)
    often, groups = population(np.random.default_rng(0), 600, 4), np.arange(600).repeat(4)
    assert choose_thresholds(*often, 0.95, groups=groups) == choose_thresholds(*once, 0.95)
    with pytest.raises(NotApplicable, match="2,400 in only 20 groups"):
        choose_thresholds(*often, 0.95, groups=groups // 30)


def test_a_refusal_says_how_many_samples_would_do():
    supports, y = np.tile([1.0, 0.0], (100, 1)), np.repeat([0, 1], [96, 4])
    with pytest.raises(NotApplicable, match="it would take about") as refusal:
        choose_thresholds(supports, y, 0.95)
    times = int(re.search(r"about ([\d,]+)", str(refusal.value))[1].replace(",", "")) // 100 + 1
    assert choose_thresholds(supports.repeat(times, 0), y.repeat(times), 0.95) == Thresholds()
    with pytest.raises(NotApplicable):
        choose_thresholds(supports.repeat(times // 3, 0), y.repeat(times // 3), 0.95)
    with pytest.raises(NotApplicable, match=r"right only 96\.0% of the time"):
        choose_thresholds(supports, y, 0.97)


def test_given_decisions_settle_ties():
    assert reject_curve([[0.5, 0.5]], [1]).error == [1]
    assert reject_curve([[0.5, 0.5]], [1], decisions=[1]).error == [0]


@pytest.mark.parametrize("reliability", [0, 1, 99, np.nan, "0.9"])
def test_a_reliability_is_a_fraction(reliability):
    with pytest.raises(InputError, match="expected a fraction"):
        choose_thresholds(SUPPORTS, Y, reliability)
