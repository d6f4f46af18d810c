"""Probabilities from any kind of supports, at the rare end too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from gridcomb import combiner
from gridcomb.combiners.calibration import Calibration
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.combiners.thinning import rivalry, thinned
from gridcomb.metrics.table import METRICS, metric_for
from gridcomb.packing import pack, unpack
from tests.combiners.samples import NAMES, noisy_profiles


def rare(n, seed):
    """The true probabilities of a class of about 3%, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-6, 2.7, n))
    return p, (rng.random(n) < p).astype(int)


@pytest.mark.parametrize(
    "distorted",
    [
        lambda p: p,
        lambda p: 0.41 + 0.5 * p,
        lambda p: expit(2 * p - 1),
        lambda p: p**4 / (p**4 + (1 - p) ** 4),
        lambda p: 30 * p / (1 + 29 * p),
        lambda p: np.round(p, 2),
    ],
    ids=["true", "template", "margin", "product", "balanced", "forest"],
)
def test_the_decision_at_twenty_to_one_is_nearly_the_best(distorted):
    (p, y), (new, _) = rare(10_000, 0), rare(50_000, 1)
    supports, new_supports = (np.stack([1 - s, s], axis=1) for s in map(distorted, (p, new)))
    calibration = unpack(*pack(Calibration.fit(supports, y, keep_order=False)))
    calibration.check(2)
    found = calibration(new_supports)[:, 1]
    risk = np.where(found > 1 / 21, 1 - new, 20 * new).mean()
    assert risk < 1.04 * np.minimum(1 - new, 20 * new).mean()
    assert (np.diff(found[np.argsort(new)]) > -1e-12).all()


@pytest.mark.parametrize("y", [[0, 1], [0] * 6, [0] * 40 + [2]], ids=["two", "one class", "rare"])
def test_few_rows_give_probabilities_that_rule_nothing_out(y):
    profiles, y = noisy_profiles(n_classes=3, y=y)
    folds, (new, _) = CrossFit(profiles, y, None, None), noisy_profiles(30, n_classes=3, seed=1)
    for metric in METRICS["error"], METRICS["log-loss"], metric_for("cost", {2: 9}, np.arange(3)):
        for name in NAMES:
            p = evaluate(combiner(name, metric=metric), folds, new).test.probabilities
            assert_allclose(p.sum(1), 1, err_msg=name)
            assert p.min() > 0, name


def test_weights_move_the_probabilities_as_copies_would():
    p, y = rare(20_000, 0)
    supports = np.stack([1 - p, p], axis=1)
    found = Calibration.fit(supports, y, np.where(y, 10.0, 1.0))(supports)[:, 1]
    assert np.abs(found - 10 * p / (1 + 9 * p)).mean() < 0.01


def test_thinned_rows_stand_for_all_and_keep_the_misjudged_and_the_rare():
    profiles, y = noisy_profiles(y=np.append(np.arange(20_000) % 3, [3] * 20), skill=4)
    rivalries = rivalry(profiles.mean(1), y)
    assert_array_equal(rivalries > 1, profiles.mean(1).argmax(1) != y)
    rows, weights = thinned(rivalries, y, 2000)
    assert 1800 < len(rows) < 2200
    assert set(rows) >= set(np.flatnonzero((rivalries > 1) | (y == 3)))
    assert_allclose(np.bincount(y[rows], weights), np.bincount(y), rtol=0.15)
