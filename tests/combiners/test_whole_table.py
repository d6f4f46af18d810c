"""What holds for every rule in the table."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from gridcomb import InputError, combiner
from gridcomb.combiners.table import RULES
from gridcomb.packing import pack, unpack
from tests.combiners.samples import NAMES, crisp, noisy_profiles

every_rule = pytest.mark.parametrize("name", NAMES)
P, Y = noisy_profiles(200)
NEW, NEW_Y = noisy_profiles(100, seed=1)
SUPPORTS = st.one_of(st.sampled_from([0.0, 1.0, 0.5, 5e-324, 1 - 1e-16]), st.floats(0, 1))


@cache
def fitted(name):
    return combiner(name).fit(P, Y)


def sound(name, profiles, y, new):
    """Fit, check the supports before and after they are tidied, and return the decisions."""
    rule = combiner(name).fit(profiles, y)
    state, options = ([rule.state["fitted"]], {}) if rule.rule.trained else ([], rule.options)
    raw = rule.rule.supports(np.ascontiguousarray(new), *state, **options)
    assert raw.shape == (len(new), new.shape[2])
    assert ((raw > -1e-6) & (raw < 1 + 1e-6)).all(), name
    supports, decisions = rule.supports(new), rule.predict(new)
    assert ((supports >= 0) & (supports <= 1)).all()
    assert_allclose(supports[np.arange(len(new)), decisions], supports.max(1), rtol=1e-11)
    return decisions


@st.composite
def problems(draw):
    n, members, classes = draw(st.tuples(st.integers(1, 9), st.integers(1, 4), st.integers(2, 4)))
    profiles = draw(arrays(float, (2, n, members, classes), elements=SUPPORTS))
    return profiles[0], draw(arrays(int, n, elements=st.integers(0, classes - 1))), profiles[1]


@settings(phases=[Phase.generate])  # shrinking over the whole table would take minutes
@given(problems())
def test_any_supports_give_finite_supports(problem):
    for name in NAMES:
        sound(name, *problem)


@given(problems())
def test_the_six_means_are_in_order(problem):
    names = ["min", "harmonic-mean", "geometric-mean", "mean", "complementary-product", "max"]
    ladder = [RULES[name].supports(problem[0]) for name in names]
    assert (np.diff(ladder, axis=0) > -1e-12).all()


@every_rule
def test_it_decides_far_better_than_chance(name):
    assert np.mean(fitted(name).predict(NEW) == NEW_Y) > 0.6


@every_rule
def test_the_order_of_members_is_irrelevant(name):
    shuffled = combiner(name).fit(P[:, [2, 0, 1]], Y)
    assert_allclose(shuffled.supports(NEW[:, [2, 0, 1]]), fitted(name).supports(NEW), atol=1e-9)


@every_rule
def test_a_row_alone_equals_that_row_in_a_batch(name):
    rule, batch = fitted(name), np.tile(NEW, (56, 1, 1))  # more than one block
    supports, decisions = rule.supports(batch), rule.predict(batch)
    for n in (0, 57, len(batch) - 1):
        assert_allclose(rule.supports(batch[[n]])[0], supports[n], atol=1e-6)
        assert rule.predict(batch[[n]]) == decisions[n]
    assert rule.predict(batch[:0]).shape == (0,)


@every_rule
def test_the_state_survives_packing(name):
    tree, stored = pack(fitted(name).state)
    rule = combiner(name)
    rule.state = unpack(json.loads(json.dumps(tree, allow_nan=False)), stored)
    assert_array_equal(rule.supports(NEW), fitted(name).supports(NEW))


@every_rule
def test_a_state_passes_its_own_check(name):
    if check := RULES[name].check:
        check(fitted(name).state["fitted"], 3, 4)
        with pytest.raises(InputError):
            check(fitted(name).state["fitted"], 4, 4)


@every_rule
def test_float32_taken_in_parts_gives_what_float64_gives_whole(name, monkeypatch):
    profiles, new = P.astype(np.float32), NEW.astype(np.float32)
    expected = combiner(name).fit(profiles.astype(float), Y).supports(new.astype(float))
    assert_array_equal(combiner(name).fit(profiles, Y).supports(new), expected)
    monkeypatch.setattr("gridcomb.combiners.arrays.PART", 500)
    monkeypatch.setattr("gridcomb.combiners.comparisons.LARGE", 0)
    assert_allclose(combiner(name).fit(profiles, Y).supports(new), expected, atol=1e-5)


def test_a_regression_on_few_rows_is_the_same_from_either_side(monkeypatch):
    expected = combiner("linear-regression").fit(P[:8], Y[:8]).supports(NEW)
    monkeypatch.setattr("gridcomb.combiners.weights.WIDE", 0)
    assert_allclose(
        combiner("linear-regression").fit(P[:8], Y[:8]).supports(NEW), expected, atol=1e-5
    )


@every_rule
def test_a_fit_repeats_and_neither_changes_nor_keeps_its_input(name):
    profiles, y, new = P.copy(), Y.copy(), NEW.copy()
    rule = combiner(name).fit(profiles, y)
    assert_array_equal(profiles, P)
    profiles[:], y[:] = 0, 0
    assert_array_equal(rule.supports(new), fitted(name).supports(NEW))
    assert_array_equal(new, NEW)


@every_rule
def test_one_member(name):
    decisions, own = sound(name, P[:, 2:], Y, NEW[:, 2:]), NEW[:, 2].argmax(1)
    assert np.mean(decisions == own) >= (0.75 if RULES[name].trained else 1)


@every_rule
@pytest.mark.parametrize("absent", [0, 3])
def test_an_absent_class_keeps_its_column(name, absent):
    decisions = sound(name, P[absent != Y], Y[absent != Y], NEW)
    others = absent != NEW_Y
    assert np.mean(decisions[others] == NEW_Y[others]) > 0.6
    if RULES[name].family in ("templates", "extended templates", "stackers"):
        assert absent not in decisions


@every_rule
def test_a_class_with_one_sample_keeps_its_column(name):
    profiles, y = noisy_profiles(n_classes=3, y=[0] * 10 + [1] + [2] * 10, skill=6)
    assert_array_equal(sound(name, profiles, y, profiles)[y != 1], y[y != 1])


@every_rule
def test_members_that_give_exact_zeros_and_ones(name):
    said = NEW.argmax(2)
    decisions = sound(name, crisp(P.argmax(2), 4), Y, crisp(said, 4))
    unanimous = (said == said[:, :1]).all(1)
    assert_array_equal(decisions[unanimous], said[unanimous, 0])


@every_rule
def test_perfect_copies_whose_covariance_is_zero(name):
    profiles = crisp(np.repeat(Y[:, None], 3, axis=1), 4)
    assert_array_equal(sound(name, profiles, Y, profiles), Y)


@every_rule
def test_copies_and_a_constant_member_whose_covariance_is_singular(name):
    def padded(profiles):
        return np.concatenate([profiles, profiles, np.full_like(profiles[:, :1], 0.25)], axis=1)

    assert np.mean(sound(name, padded(P), Y, padded(NEW)) == NEW_Y) > 0.6


@every_rule
def test_a_hundred_classes(name):
    (profiles, y), (new, new_y) = (noisy_profiles(n, 2, 100, seed=n, skill=7) for n in (400, 100))
    # Softened, since relative measures drown in the noise of 198 supports near zero.
    profiles, new = 0.5 * profiles + 0.005, 0.5 * new + 0.005
    assert np.mean(sound(name, profiles, y, new) == new_y) > 0.5


@pytest.mark.parametrize(
    "name",
    [
        *("geometric-mean", "harmonic-mean", "complementary-product", "probabilistic-product"),
        *("naive-bayes", "dempster-shafer", "bks-vote", "gaussian-likelihood", "choquet"),
    ],
)
def test_a_product_over_700_members_does_not_underflow(name):
    (profiles, y), (new, new_y) = (noisy_profiles(n, 700, 4, seed=n, skill=3) for n in (200, 20))
    # A tie would be settled by the mean, and hide the fault: the supports themselves must tell.
    assert_array_equal(combiner(name).fit(profiles, y).supports(new).argmax(1), new_y)


@pytest.mark.parametrize("scale", [1e-40, 1e-223])
def test_vanishing_supports(scale):
    for name in NAMES:
        sound(name, P[:6] * scale, Y[:6], NEW * scale)
