"""The metric and the samples' weights drive the rules' weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

from gridcomb import combiner
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.combiners.table import PREFERRED, RULES
from gridcomb.metrics.table import METRICS, Predictions, metric_for
from tests.combiners.samples import NAMES, crisp, noisy_profiles
from tests.public_data import public

P, Y = noisy_profiles(y=np.repeat(range(4), [120, 90, 60, 30]))
TARGETS = np.eye(4)[Y]
AIMING = [name for name in NAMES if RULES[name].aims]
WEIGHING = [name for name in NAMES if RULES[name].aims or RULES[name].weighs]


def weights(name, profiles=P, y=Y, sample_weight=None, **options):
    rule = combiner(name, **options).fit(profiles, y, sample_weight=sample_weight)
    return rule.rule.weights(rule.state["fitted"])


def two_classes(*columns):
    second = np.stack(columns, axis=1)
    return np.stack([1 - second, second], axis=2)


@pytest.mark.parametrize(
    ("metric", "loss"),
    [
        ("log-loss", lambda p: log_loss(Y, p / p.sum(1, keepdims=True))),
        ("balanced-error", lambda p: np.square(p - TARGETS).sum(1) @ (1 / np.bincount(Y)[Y])),
    ],
)
def test_greedy_selection_nears_the_best_convex_weights_for_the_metric(metric, loss):
    simplex = {"bounds": [(0, 1)] * 3, "constraints": optimize.LinearConstraint(np.ones(3), 1, 1)}
    best = optimize.minimize(lambda w: loss(w @ P), np.ones(3) / 3, tol=1e-12, **simplex).x
    assert_allclose(weights("greedy-selection", metric=metric), best, atol=0.02)


@pytest.mark.parametrize("name", ["greedy-selection", "single-best"])
def test_for_auc_a_member_that_ranks_well_beats_one_that_is_calibrated(name):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    sharp, blunt = (rng.normal((y - 0.5) * gap) * gap for gap in (3, 1.5))
    profiles = two_classes(expit(sharp - 9), expit(blunt))
    assert weights(name, profiles, y)[1] > 0.5
    found = weights(name, profiles, y, metric="auc")
    assert roc_auc_score(y, profiles[..., 1] @ found) > roc_auc_score(y, sharp) - 0.005


def test_the_best_member_is_the_best_by_the_metric():
    rng = np.random.default_rng(0)
    y = (np.arange(400) < 20).astype(int)
    said = np.stack([0 * y, y ^ (rng.random(400) < 0.15)], axis=1)
    assert balanced_accuracy_score(y, said[:, 1]) > 0.7
    assert_array_equal(weights("single-best", crisp(said, 2), y), [1, 0])
    for metric in "balanced-error", metric_for("cost", {1: 20}, np.arange(2)):
        assert_array_equal(weights("single-best", crisp(said, 2), y, metric=metric), [0, 1])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("y", [Y, Y % 2 * 3, 0 * Y], ids=["all", "absent", "one class"])
def test_every_metric_gives_weights_that_sum_to_one(metric, y):
    metric = metric_for(metric, {1: 5}, np.arange(4))
    for name in AIMING:
        assert_allclose(weights(name, crisp(P.argmax(2), 4), y, metric=metric).sum(), 1, rtol=1e-6)


@pytest.mark.parametrize("name", WEIGHING)
def test_rows_of_no_weight_do_not_mislead(name):
    profiles, y = noisy_profiles(1200)
    spoilt = np.arange(1200) >= 200  # there the last member is faultless, and elsewhere useless
    profiles[:, 2] = np.where(spoilt[:, None], np.eye(4)[y], profiles[::-1, 2])
    options = {"C": 1} if name == "stack-logistic" else {}

    def errors(**extra):
        rule = combiner(name, **options).fit(profiles, y, **extra)
        return np.mean(rule.predict(profiles[:200]) != y[:200])

    assert errors(sample_weight=~spoilt) < errors()


@pytest.mark.parametrize("name", ["committee", "greedy-selection", "stack-non-negative"])
def test_a_weight_is_as_good_as_copies_of_the_row(name):
    times = np.random.default_rng(0).integers(4, size=len(Y))
    copied = weights(name, P.repeat(times, axis=0), Y.repeat(times), metric="balanced-error")
    assert_allclose(weights(name, sample_weight=times, metric="balanced-error"), copied)


def test_non_negative_stacking_is_scipy_s():
    profiles = np.concatenate([P, np.roll(P[:, :1], 1, axis=2)], axis=1)
    expected = optimize.nnls(profiles.swapaxes(1, 2).reshape(-1, 4), TARGETS.ravel())[0]
    assert expected[3] == 0
    assert_allclose(weights("stack-non-negative", profiles), expected / expected.sum(), atol=1e-6)


@pytest.mark.parametrize("shrinkage", [0, 8, 200])
def test_shrinking_solves_the_ridge_problem(shrinkage):
    def brier(w):
        return np.square(P.swapaxes(1, 2) @ w - TARGETS).sum(axis=1).mean()

    price = shrinkage * min(map(brier, np.eye(3))) / len(Y)
    best = optimize.minimize(
        lambda w: brier(w) + price * w @ w,
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    found = weights("shrunk-selection", shrinkage=shrinkage, rounds=500)
    assert_allclose(found, best.x, atol=0.003)


def test_caution_is_a_shrinkage_that_falls_with_the_lead_over_the_mean():
    def brier(w):
        return np.square(P.swapaxes(1, 2) @ w - TARGETS).sum(axis=1).mean()

    n, least = len(Y), brier(weights("greedy-selection"))
    lead = n * (brier(np.ones(3) / 3) - least) / (least + 1 / n)
    expected = weights("shrunk-selection", shrinkage=100 / (1 + lead / 5))
    assert_allclose(weights("cautious-selection"), expected)


def test_caution_shares_the_weight_among_equals_but_follows_a_clear_leader():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)

    def found(name, leads):
        logits = (2 * y - 1)[:, None] * np.array(leads) + rng.normal(size=(100, 1))
        p = 1 / (1 + np.exp(-logits - 0.5 * rng.normal(size=(100, 4))))
        return combiner(name).fit(np.stack([1 - p, p], axis=2), y).state["fitted"]

    assert found("cautious-selection", [0.5] * 4).min() > 0.15
    assert found("cautious-selection", [4, 0.5, 0.5, 0.5])[0] > 0.95


def test_pruning_leaves_the_worse_members_out():
    assert weights("greedy-selection")[0] > 0
    assert_allclose(weights("pruned-selection"), [0, *weights("greedy-selection", P[:, 1:])])


def test_bagging_spreads_the_weight_over_members_that_are_alike():
    profiles, y = noisy_profiles(40, 60)
    plain, bagged = (weights(f"{kind}-selection", profiles, y) for kind in ("greedy", "bagged"))
    assert bagged @ bagged < plain @ plain


def test_the_weighted_product_of_two_classes_is_logistic_regression_on_log_odds():
    profiles, y = noisy_profiles(5000, 3, 2, skill=1)
    odds = np.log(profiles[..., 1] / profiles[..., 0])
    reference = LogisticRegression(alpha=1e-6).fit(odds, y)
    assert_allclose(weights("weighted-product", profiles, y), reference.coef_[0], atol=0.01)


def test_the_blend_for_log_loss_beats_the_mean_and_the_best_member_on_cifar():
    with np.load(public("outputs") / "cifar10.npz") as data:
        (profiles, new), (y, new_y) = np.split(data["profiles"], 2), np.split(data["y"], 2)
    metric, folds = METRICS["log-loss"], CrossFit(profiles, y, None, None)
    blend, *others = (
        evaluate(combiner(name, metric=metric), folds, new).test
        for name in (PREFERRED[0], "mean", "single-best")
    )
    others += [Predictions(p.argmax(1), p) for p in (new.mean(1), *new.swapaxes(0, 1))]
    assert metric.score(blend, new_y) < min(metric.score(one, new_y) for one in others)
