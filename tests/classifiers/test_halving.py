from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from gridcomb.classifiers.base import Size
from gridcomb.classifiers.calibration import calibrate_together
from gridcomb.classifiers.svm import engines
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.table import learner
from gridcomb.classifiers.training import Training
from gridcomb.metrics.table import metric_for
from tests.classifiers import problems
from tests.classifiers.problems import blobs, checkerboard, task

HALVING = {"search": "halving", "sharing": "shared", "strategy": "ovo"}


@pytest.fixture(params=["dense", "separate"])
def engine(request, monkeypatch):
    if request.param == "separate":
        monkeypatch.setattr(engines, "LARGEST", 0)


def svc(model, X, y, weights=None):
    sigma, C = model.parameters[0]
    reference = SVC(C=C, gamma=0.5 / sigma**2, tol=1e-6, decision_function_shape="ovo")
    return reference.fit(X, y, weights)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("folds", [None, 4])
def test_the_final_machines_are_libsvms_on_all_weighted_rows(folds):
    X, y = blobs(300, 4, spread=1.5)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    training = problems.held_out(X, y, 4, 0, weights=weights)
    if folds:
        training = problems.crossed(X, y, 4, 0, folds, weights)
    model = fit_svm(training, SVMOptions(**HALVING), refit=True)
    expected = svc(model, X, y, weights).decision_function(X)
    assert model.decisions(X) == pytest.approx(expected, abs=0.01)


@pytest.mark.usefixtures("engine")
def test_out_of_fold_outputs_are_those_of_fits_without_the_fold():
    training = problems.crossed(*blobs(200, 3, spread=2), 3, 0, 4)
    found = learner("svm", calibration="logistic").finish(training)
    for kept, held in training.parts():
        reference = svc(found.classifier, training.X[kept], training.y[kept])
        outputs = np.log(found.pairs[held] / (1 - found.pairs[held]))
        assert outputs == pytest.approx(reference.decision_function(training.X[held]), abs=0.06)


@pytest.mark.usefixtures("engine")
def test_out_of_fold_outputs_know_nothing_of_their_own_labels():
    training = problems.crossed(*blobs(120, 2, spread=3), 2, 0, 3)
    held, chosen = training.folds == 1, learner("svm", sigma=3, C=1, calibration="logistic")
    flipped = np.where(held, 1 - training.y, training.y)
    one, other = chosen.finish(training), chosen.finish(replace(training, y=flipped, y_val=flipped))
    assert one.profiles[held] == pytest.approx(other.profiles[held], abs=0.01)


def test_the_search_follows_a_narrow_kernel_with_few_candidates_on_many_rows():
    training = problems.held_out(*checkerboard(12_000), 2, 0)
    model, (X, y) = fit_svm(training, SVMOptions(**HALVING)), checkerboard(2000, seed=1)
    tried = np.bincount(model.traces[0][:, 0].astype(int))[1:]
    assert np.mean(model.predict(X) != y) < 0.02
    assert len(tried) > 1 and tried[-1] < tried[0] / 2


@pytest.mark.parametrize(("given", "column"), [({"sigma": 0.9}, 0), ({"C": 0.9}, 1)])
@pytest.mark.parametrize("sharing", ["shared", "machine"])
def test_a_given_parameter_stays_as_given(given, column, sharing):
    model = fit_svm(task(), SVMOptions(search="halving", sharing=sharing, **given))
    assert (model.parameters[:, column] == 0.9).all()
    assert len(np.unique(model.traces[0][:, 2 - column])) > 1


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_rows_and_weights_does_not_matter(scale):
    training = task()
    weights = np.full(len(training.y), scale)
    scaled = replace(training, X=training.X * scale, X_val=training.X_val * scale)
    scaled = replace(scaled, weights=weights, weights_val=weights)
    one, other = (fit_svm(t, SVMOptions(**HALVING)).profiles(t.X_val) for t in (training, scaled))
    assert one == pytest.approx(other, abs=0.02)


def test_a_huge_C_is_finished_in_double_precision():
    X, y = blobs(80, 2, width=2, spread=2)
    options = SVMOptions(sigma=1, C=1e6, **HALVING)
    found = fit_svm(Training(X, y, X[:0], y[:0], 2), options).decisions(X)
    expected = fit_svm(Training(X, y, X[:0], y[:0], 2), SVMOptions(sigma=1, C=1e6)).decisions(X)
    assert found == pytest.approx(expected, abs=0.01, rel=0.01)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("strategy", ["ova", "ovo", "ecoc"])
def test_absent_classes_get_no_probability(strategy):
    X, y = blobs(60, 3, spread=0.2)
    training = problems.crossed(X, 2 * y, 6, 0, 3)
    profiles = learner("svm", strategy=strategy).finish(training).profiles
    assert not profiles[:, 1::2].any() and (profiles.argmax(axis=1) == training.y).all()


@pytest.mark.parametrize("search", ["halving", "thesis"])
def test_bound_vectors_are_counted_as_libsvm_has_them(search):
    training = task(200, 2, spread=2.5)
    model = fit_svm(training, SVMOptions(sigma=2, C=1, search=search))
    coef = svc(model, training.X, training.y).dual_coef_
    assert model.machines()["bound"][0] == pytest.approx(np.sum(np.abs(coef) == 1), abs=2)
    assert "bound" not in replace(model, n_bound=None).machines()


def test_one_machine_is_calibrated_by_logistic_regression_and_tiny_ones_lean_on_the_rest():
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 4002, p=[0.7, 0.3])
    f, weights = y + rng.normal(size=len(y)), rng.uniform(0.5, 2, len(y))
    reference = LogisticRegression(alpha=1e-6).fit(f[:, None], y, weights)
    large, tiny = calibrate_together(f, y, weights, np.array([0, 4000, 4002]))
    assert large[:2] == pytest.approx([*reference.intercept_, *reference.coef_[0]], abs=0.02)
    assert tiny == pytest.approx(large, abs=0.6)


@pytest.mark.parametrize("name", ["svm", "svm-rbf", "svm-linear"])
def test_only_metrics_that_weigh_classes_change_the_search(name):
    classes, plain = np.arange(2), learner(name)

    def aimed(metric, costs=None):
        return plain.checked(classes, False, metric_for(metric, costs, classes))

    assert all(aimed(metric).options == plain.options for metric in ("error", "auc", "log-loss"))
    assert aimed("balanced-error").options.loss_weight == "balanced"
    low, high = (costly := aimed("cost", {1: 9})).options.loss_weight
    assert high / low == pytest.approx(9)
    training = task(100, 2, spread=2.5)
    assert costly.fit(training).traces[0][0, 3] != plain.fit(training).traces[0][0, 3]


@pytest.mark.parametrize("name", ["svm", "svm-rbf"])
def test_a_refit_keeps_the_parameters_and_learns_from_all_rows(name):
    training, chosen = task(100, 2, spread=2), learner(name)
    first = chosen.fit(training)
    again, whole = chosen.refit(training, first), training.joined()
    assert (again.calibration == first.calibration).all()
    expected = svc(first, whole.X, whole.y).decision_function(whole.X)
    assert -again.decisions(whole.X)[:, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", ["svm", "svm-rbf", "svm-rbf-ovo", "svm-linear"])
def test_a_trial_raises_the_estimate_for_noise_but_leaves_the_steps(name):
    chosen, found = learner(name), []
    for spread in 0.3, 10:
        hardness = chosen.type.trial(task(300, spread=spread), chosen.options)
        size = Size(50_000, 10_000, 0, 4, 3, 1, hardness)
        steps = chosen.steps(size)
        seconds = chosen.type.cost(chosen.options, size).seconds
        found.append((seconds + sum(s.cost.seconds for s in steps), [s.arguments for s in steps]))
    assert found[1][0] > 4 * found[0][0] and found[0][1] == found[1][1]


def test_a_boundary_that_the_first_round_cannot_see_is_still_found():
    X = np.random.default_rng(0).uniform(0, 16, (8000, 2))
    y = np.floor(X).sum(axis=1).astype(int) % 2
    model = fit_svm(problems.held_out(X[:7000], y[:7000], 2, 0), SVMOptions(**HALVING))
    assert np.mean(model.predict(X[7000:]) != y[7000:]) < 0.15


def test_very_many_classes_go_one_against_all():
    strategies = [learner("svm").checked(np.arange(c), False).options.strategy for c in (100, 101)]
    assert strategies == ["ovo", "ova"]


@pytest.mark.parametrize("sigma", [1e-99, 1e99])
@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_extreme_widths_give_finite_probabilities(sigma, scale):
    X, y = blobs(30)
    model = fit_svm(problems.crossed(X * scale, y, 3, 0, 3), SVMOptions(sigma=sigma, **HALVING))
    assert model.profiles(X * scale).sum(axis=1) == pytest.approx(1)
