import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from gridcomb.classifiers.calibration import calibrate, logits, sigmoid

FITTED = ["platt", "gaussian", "gaussian-unequal"]
rng = np.random.default_rng(0)
Y = np.where(rng.random(300) < 0.3, 1, -1)
F = Y + rng.normal(size=300) * np.where(Y > 0, 1.5, 0.7)
ONES = np.ones(300)


def probabilities(method, f=F, y=Y, weights=None, **options):
    weights = np.ones(len(f)) if weights is None else weights
    return sigmoid(logits(calibrate(method, f, y, weights, **options), f))


@pytest.mark.parametrize("weights", [ONES, np.where(Y > 0, 5.0, 1.0)])
def test_platt_is_logistic_regression_on_smoothed_targets(weights):
    ups, downs = (Y > 0).sum(), (Y < 0).sum()
    target = np.where(Y > 0, (ups + 1) / (ups + 2), 1 / (downs + 2))
    reference = LogisticRegression(alpha=1e-12, tol=1e-10).fit(
        np.tile(F, 2)[:, None],
        np.repeat([1, 0], 300),
        sample_weight=np.hstack([weights * target, weights * (1 - target)]),
    )
    expected = reference.predict_proba(F[:, None])[:, 1]
    assert probabilities("platt", weights=weights) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", ["gaussian", "gaussian-unequal"])
def test_gaussians_follow_bayes_rule(method):
    sides = F[Y < 0], F[Y > 0]
    pooled = np.sqrt(sum(len(side) * side.var() for side in sides) / 300)
    below, above = (
        len(side) * norm.pdf(F, side.mean(), pooled if method == "gaussian" else side.std())
        for side in sides
    )
    assert probabilities(method) == pytest.approx(above / (above + below), abs=1e-9)


def test_logistic_fits_nothing():
    assert probabilities("logistic") == pytest.approx(1 / (1 + np.exp(-F)))


@pytest.mark.parametrize("method", FITTED)
@pytest.mark.parametrize("factor", [1e8, 1e-8])
def test_the_scale_of_the_margins_changes_nothing(method, factor):
    assert probabilities(method, F * factor) == pytest.approx(probabilities(method), abs=1e-6)


@pytest.mark.parametrize("method", FITTED)
def test_outputs_that_mislead_never_reverse_the_order(method):
    p = probabilities(method, -F)
    assert (np.diff(p[np.argsort(-F)]) > 0).all()


@pytest.mark.parametrize("method", FITTED)
@pytest.mark.parametrize("f", [np.zeros(300), ONES, 1.0 * Y], ids=["zero", "constant", "separable"])
def test_degenerate_outputs_give_probabilities_on_the_right_side(method, f):
    p = probabilities(method, f)
    if np.ptp(f):
        assert p == pytest.approx(1.0 * (Y > 0), abs=0.02)
    else:
        assert p == pytest.approx(np.mean(Y > 0), abs=0.01)


@pytest.mark.parametrize("method", FITTED)
def test_without_an_intercept_the_sign_decides(method):
    assert ((probabilities(method, F + 0.8, intercept=False) > 0.5) == (F + 0.8 > 0)).all()
