import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gridcomb import InputError
from gridcomb.combiners.rejection import Thresholds, choose_thresholds, reject_curve, reject_surface
from gridcomb.errors import NotApplicable
from gridcomb.packing import pack, unpack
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


@pytest.mark.parametrize("wanted", [0.5, 0.9, 0.95, 1])
def test_the_chosen_thresholds_reject_as_few_as_any_that_are_reliable_enough(wanted):
    every = ((top <= TOP) & (margin <= TOP - SECOND) for top in TOP for margin in TOP - SECOND)
    most = max(kept.sum() for kept in every if kept.any() and RIGHT[kept].mean() >= wanted)
    kept = choose_thresholds(SUPPORTS, Y, wanted).accepts(SUPPORTS)
    assert RIGHT[kept].mean() >= wanted
    assert kept.sum() == most


def test_the_reliability_carries_over_to_new_samples():
    thresholds = unpack(*pack(choose_thresholds(*scored(10_000), 0.95)))
    supports, y = scored(10_000, seed=1)
    right = (supports.argmax(1) == y)[thresholds.accepts(supports)]
    assert right.mean() == pytest.approx(0.95, abs=0.015)


def test_given_decisions_settle_ties():
    assert reject_curve([[0.5, 0.5]], [1]).error == [1]
    assert reject_curve([[0.5, 0.5]], [1], decisions=[1]).error == [0]


def test_a_reliability_out_of_reach_is_refused_with_the_best_one():
    with pytest.raises(NotApplicable, match=r"the highest is 0\.5"):
        choose_thresholds([[1, 0], [1, 0]], [0, 1], 0.9)


@pytest.mark.parametrize("reliability", [0, 99, np.nan, "0.9"])
def test_a_reliability_is_a_fraction(reliability):
    with pytest.raises(InputError, match="expected a fraction"):
        choose_thresholds(SUPPORTS, Y, reliability)
