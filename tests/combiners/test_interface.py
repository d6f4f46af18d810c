"""Names, options, bad input, own rules, and `evaluate`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridcomb import InputError, combiner, combiner_names, register_combiner
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.combiners.table import RULES, rules_of
from gridcomb.errors import NotApplicable
from tests.combiners.samples import NAMES, noisy_profiles

P, Y = noisy_profiles(120)
NEW, _ = noisy_profiles(50, seed=1)


def evaluated(rule, profiles=P, y=Y, new=NEW, size=None, groups=None):
    return evaluate(rule, CrossFit(profiles, y, size, groups), new)


@pytest.fixture(autouse=True)
def forget_own_rules():
    before = set(RULES)
    yield
    for name in RULES.keys() - before:
        del RULES[name]


def spoiled(value):
    profiles = P.copy()
    profiles[7, 1, 2] = value
    return profiles


def test_the_table_has_the_thesis_s_rules_and_more():
    assert len(combiner_names("thesis")) == 56
    assert set(NAMES) - set(combiner_names("thesis")) == {
        *("single-best", "weighted-vote", "trimmed-mean", "choquet", "gaussian-likelihood", "knn"),
        *("stack-logistic", "greedy-selection", "ola", "lca", "knora-e", "knora-u"),
        *("pruned-selection", "bagged-selection", "stack-non-negative", "weighted-product"),
        *("shrunk-selection", "cautious-selection"),
    }
    assert set(rules_of("all")) - set(combiner_names()) == {"des-p", "meta-des", "stack-features"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: combiner("dempster"), "nearest valid one is 'dempster-shafer'"),
        (lambda: combiner_names("theses"), "nearest valid one is 'thesis'"),
        (lambda: combiner("knn", kk=3), "unknown key 'kk'"),
        (lambda: combiner("knn", k=0), "combiner 'knn': k: expected"),
        (lambda: combiner("stack-mlp", seed=-1), "seed: expected"),
        (lambda: combiner("bks").predict(P), "call fit first"),
        (lambda: combiner("mean").predict(P[0]), r"shape \(sample, member, class\)"),
        (lambda: combiner("mean").predict(P[..., :1]), "two classes or more"),
        (lambda: combiner("mean").predict([[[1, 0]], [[1]]]), "differ in length"),
        (lambda: combiner("mean").predict(spoiled(np.nan)), "sample 7, member 1, class 2 is nan"),
        (lambda: combiner("mean").predict(spoiled(-2.5)), "logits need a softmax"),
        (lambda: combiner("bks").fit(P, Y[1:]), "one label for each of 120"),
        (lambda: combiner("bks").fit(P, Y + 1), "class indices from 0 to 3"),
        (lambda: combiner("bks").fit(P, Y.astype(str)), "not labels such as"),
        (lambda: combiner("bks").fit(P[:0], Y[:0]), "at least one"),
        (lambda: combiner("bks").fit(P, Y).predict(P[:, :2]), "the fit has 3 members"),
        (lambda: combiner("committee").fit(P, Y, sample_weight=-Y), "120 numbers from 0 up"),
        (lambda: combiner("committee").fit(P, Y, weights=Y), "unknown keyword 'weights'"),
        (lambda: combiner("des-p").fit(P, Y, features=P[1:, 0]), "for each of 120 samples"),
        (lambda: CrossFit(P, Y, 0, None), "at least one"),
        (lambda: CrossFit(P, Y, None, [1]), "groups: expected 120"),
        (lambda: register_combiner("mean", np.mean), "built in"),
        (lambda: register_combiner("a/b", np.mean), "letters, digits"),
        (lambda: register_combiner("mine", "mean"), "must be functions"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_float32_rounding_beyond_one_is_forgiven():
    assert combiner("complementary-product").supports(spoiled(1 + 1e-7))[7, 2] == 1


def test_a_rule_past_its_limit_is_not_applicable():
    profiles, y = noisy_profiles(4, 2100, 2)
    with pytest.raises(NotApplicable, match="'linear-regression' takes at most 4,096"):
        combiner("linear-regression").fit(profiles, y)
    assert RULES["linear-regression"].estimate(4, 2100, 2) == (0, 0)


@pytest.mark.parametrize("name", rules_of("all"))
def test_estimates_grow_with_the_samples(name):
    few, many = (RULES[name].estimate(n, 4, 10, features=20) for n in (1000, 100_000))
    assert 0 < few.seconds < many.seconds
    assert 0 < few.memory < many.memory


def test_one_validation_sample_serves_fixed_rules_only():
    assert len(evaluated(combiner("mean"), size=1).test.decisions) == 50
    with pytest.raises(NotApplicable, match="two folds"):
        evaluated(combiner("bks"), size=1)


def test_an_own_rule_joins_the_table_and_cannot_spoil_the_profiles():
    def first_member(profiles):
        profiles[:, 1:] = 0
        return profiles[:, 0]

    register_combiner("first", first_member)
    assert "first" in set(combiner_names()) - set(combiner_names("thesis"))
    folds = CrossFit(P, Y, None, None)
    first, mean = (evaluate(combiner(name), folds, NEW).test for name in ("first", "mean"))
    assert_array_equal(first.decisions, NEW[:, 0].argmax(1))
    assert_array_equal(mean.decisions, NEW.mean(1).argmax(1))


@pytest.mark.parametrize(
    ("supports", "message"),
    [(lambda p: p.sum(1), r"must lie in \[0, 1\]"), (lambda p: p.mean(2), "expected shape")],
)
def test_an_own_rule_s_faulty_supports_are_refused_by_name(supports, message):
    with pytest.raises(InputError, match=f"combiner 'faulty'.*{message}"):
        combiner(register_combiner("faulty", supports)).predict(P)


@pytest.mark.parametrize("size", [None, 40])
def test_evaluate_decides_the_test_rows_as_each_rule_does_alone(size):
    combiners = [combiner(name) for name in NAMES]
    combiners += [combiner("knora-u", k=1), combiner("stack-mlp"), combiner("stack-mlp", seed=1)]
    folds, rest = CrossFit(P, Y, size, None), slice(size or 120, None)
    for rule in combiners:
        found = evaluate(rule, folds, NEW)
        assert rule.state is None
        rule.fit(P[:size], Y[:size])
        assert_array_equal(found.test.decisions, rule.predict(NEW), rule.rule.name)
        assert_array_equal(found.validation.decisions[rest], rule.predict(P[rest]))


def test_no_validation_row_is_decided_by_a_fit_that_saw_it_or_its_group():
    memory = combiner("knn", k=1)
    labels = np.random.default_rng(0).permutation(Y)
    found = evaluated(memory, P, labels, P)
    assert np.mean(found.test.decisions == labels) == 1
    assert np.mean(found.validation.decisions == labels) < 0.4
    copies, labels = np.repeat(P, 4, axis=0), np.repeat(labels, 4)
    assert np.mean(evaluated(memory, copies, labels).validation.decisions == labels) > 0.7
    grouped = evaluated(memory, copies, labels, groups=np.arange(480) // 4)
    assert np.mean(grouped.validation.decisions == labels) < 0.4


def test_out_of_fold_supports_come_from_the_other_half():
    folds = CrossFit(P, Y, None, None)
    _, supports = folds.run(combiner("dt-s1"))
    for own, other in (folds.rows, folds.rows[::-1]):
        assert_array_equal(np.bincount(Y[own]), [15] * 4)
        expected = combiner("dt-s1").fit(P[other], Y[other]).supports(P[own])
        assert_array_equal(supports[own], expected)
