"""Seeded simulations: each metric's test holds its level and has power, and intervals cover."""

import numpy as np
import pytest
from scipy import stats

from gridcomb.analysis.paired import gain_of, loss_interval, wilson
from gridcomb.metrics.table import METRICS, Predictions

TRIALS = 400
MOST = stats.binom.ppf(0.995, TRIALS, 0.05)  # false alarms that a level of 5% could give
COSTS = np.array([[0, 1], [10, 0]])
NAMED = [metric.with_costs(COSTS) for metric in METRICS.values()]
each_metric = pytest.mark.parametrize("metric", NAMED, ids=list(METRICS))


def losses(rng, metric, units, strengths, share=0.15):
    """Of models that share half of their noise. A group's samples are of one class, and alike."""
    groups = units.max() + 1
    y = (np.arange(groups) < share * groups).astype(int)[units]
    found, shared = [], rng.normal(size=groups)[units]
    for strength in strengths:
        noise = shared + 0.95 * rng.normal(size=groups)[units] + 0.3 * rng.normal(size=len(y))
        p = 1 / (1 + np.exp(-(strength * (2 * y - 1) + noise - 1)))
        found.append(metric.losses(Predictions((p > 0.5).astype(int), np.c_[1 - p, p]), y))
    return y, *found


def alarms(metric, units, strengths=(1, 1), told=None, trials=TRIALS):
    rng, told = np.random.default_rng(0), units if told is None else told
    each = (losses(rng, metric, units, strengths) for _ in range(trials))
    return sum(gain_of(*pair, y, told, metric).p_value < 0.05 for y, *pair in each)


@each_metric
@pytest.mark.parametrize(("groups", "size"), [(60, 1), (400, 1), (40, 10)])
def test_equally_good_models_are_told_apart_no_more_than_the_level_allows(metric, groups, size):
    assert alarms(metric, np.arange(groups * size) // size) <= MOST


@each_metric
def test_ignoring_the_groups_would_break_the_level(metric):
    assert alarms(metric, np.arange(400) // 10, told=np.arange(400), trials=50) > 10


@each_metric
def test_a_better_model_is_found(metric):
    assert alarms(metric, np.arange(600), (1.7, 1), trials=30) >= 27


@pytest.mark.parametrize("share", [0.15, 0.22, 0.3])
def test_a_lead_on_the_common_class_that_the_rare_one_pays_for_is_no_gain(share):
    """With ten rare samples, the rival's lead on them is often not seen at all."""
    rng, metric, y = np.random.default_rng(0), METRICS["balanced-error"], np.arange(500) < 10
    false = 0
    for _ in range(TRIALS):
        differ = rng.random(500) < share
        said = (Predictions(y ^ (differ & rare), None) for rare in (y, ~y))
        pair = (metric.losses(one, y.astype(int)) for one in said)
        false += gain_of(*pair, y.astype(int), np.arange(500), metric).p_value < 0.05
    assert false <= MOST


@each_metric
@pytest.mark.parametrize("size", [1, 5])
def test_a_scores_interval_covers_it(metric, size):
    rng, units = np.random.default_rng(0), np.arange(200 * size) // size
    truth = losses(rng, metric, np.arange(200_000), [1.5])[1].mean()
    missed = 0
    for _ in range(TRIALS):
        y, own = losses(rng, metric, units, [1.5])
        low, high = loss_interval(own, y, units, metric)
        missed += not low <= truth <= high
    assert missed <= MOST


@pytest.mark.parametrize("wrong", [0, 3, 50])
def test_the_errors_interval_is_wilsons(wrong):
    expected = tuple(stats.binomtest(wrong, 500).proportion_ci(method="wilson"))
    assert wilson(wrong / 500, 500) == pytest.approx(expected, abs=1e-7)
    each, units = 1.0 * (np.arange(500) < wrong), np.arange(500)
    found = loss_interval(each, units % 2, units, METRICS["error"])
    assert found == pytest.approx(expected, abs=2e-4)


def test_the_gain_in_auc_has_delongs_interval():
    rng, y = np.random.default_rng(0), (np.arange(300) < 90).astype(int)
    p = 1 / (1 + np.exp(-(rng.normal(size=(2, 300)) + rng.normal(size=300) + [[2], [1]] * y)))
    above = (p[:, :90, None] > p[:, None, 90:]).astype(float)
    lead = above[0] - above[1]
    error = np.sqrt(lead.mean(1).var(ddof=1) / 90 + lead.mean(0).var(ddof=1) / 210)
    pair = (METRICS["auc"].losses(Predictions(y, np.c_[1 - one, one]), y) for one in p)
    found = gain_of(*pair, y, np.arange(300), METRICS["auc"])
    assert found[:2] == pytest.approx(lead.mean() + np.array([-1.96, 1.96]) * error, abs=5e-4)
