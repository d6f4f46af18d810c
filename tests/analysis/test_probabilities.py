import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from gridcomb import analysis
from gridcomb.errors import NotApplicable


@pytest.fixture
def rare(run_of):
    run = run_of("rare_auc")
    return run, run.predictions().truth.values == "ill", run.probabilities().sel({"class": "ill"})


def test_the_curves_are_scikit_learns_and_give_the_answers_auc(rare):
    run, ill, p = rare
    curve = analysis.threshold_curve(run)
    false, true, _ = metrics.roc_curve(ill, p, drop_intermediate=False)
    np.testing.assert_allclose([curve.false_positive_rate, curve.recall], [false[1:], true[1:]])
    np.testing.assert_allclose(curve.precision, metrics.precision_recall_curve(ill, p)[0][-2::-1])
    found = analysis.recommend(run).isel(train_size=-1)
    auc = found.score.sel(model=found.recommended).item()
    assert metrics.auc(false, true) == pytest.approx(auc, abs=1e-4)
    assert metrics.auc(*analysis.plot_roc(run).axes[0].lines[1].get_data()) == pytest.approx(
        auc, abs=0.005
    )
    assert analysis.plot_precision_recall(run).table.recall.iloc[-1] == 1


def test_calibration_is_scikit_learns(rare):
    run, ill, p = rare
    found = analysis.calibration(run)
    expected = calibration_curve(ill, p, n_bins=10, strategy="uniform")
    np.testing.assert_allclose([found.observed, found.predicted], expected, atol=1e-6)
    assert analysis.plot_calibration(run).table.samples.sum() == len(ill)


def test_many_classes_have_the_calibration_of_the_likeliest_and_no_roc_curve(run):
    found, said = analysis.calibration(run, "combination"), run.predictions()
    right = np.average(found.observed, weights=found.samples)
    assert right == pytest.approx((said.combination == said.truth).mean().item())
    with pytest.raises(NotApplicable, match="two classes"):
        analysis.threshold_curve(run)
