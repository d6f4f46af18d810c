import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_svmlight_files, make_classification
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from gridcomb import SVM, InputError
from tests.classifiers.problems import blobs
from tests.public_data import public

KERNELS = {
    "rbf": ({"sigma": 2}, {"gamma": 1 / 8}),
    "linear": ({}, {}),
    "poly": ({"degree": 3}, {"degree": 3, "gamma": 1, "coef0": 1}),
    "sigmoid": ({"kappa": 0.01, "delta": 1}, {"gamma": 0.01, "coef0": -1}),
}


@parametrize_with_checks(
    [SVM(), SVM(sigma=1, C=4, strategy="ovo"), SVM("linear", cv=3, decoding="probability")]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_decisions_agree_with_svc(kernel, class_weight):
    (X, y), (Z, _), (ours, theirs) = blobs(300, 4), blobs(200, 4, seed=1), KERNELS[kernel]
    X, y, Z = X / 2, np.minimum(y, 2), Z / 2
    shared = {"kernel": kernel, "C": 2, "class_weight": class_weight}
    pairs = SVM(**shared, **ours, strategy="ovo").fit(X, y).model_.decisions(Z)
    binary = SVM(**shared, **ours).fit(X, y % 2).decision_function(Z)
    svc = SVC(**shared, **theirs, decision_function_shape="ovo")
    for found, labels in (pairs, y), (binary, y % 2):
        usual, exact = (
            svc.set_params(tol=tol).fit(X, labels).decision_function(Z) for tol in (1e-3, 1e-6)
        )
        # A cubic kernel magnifies what both solvers' tolerance leaves open.
        assert found == pytest.approx(exact, abs=max(0.01, 3 * np.abs(usual - exact).max()))


@pytest.mark.parametrize("settings", [{}, {"cv": 3}, {"decoding": "probability"}])
def test_one_against_all_agrees_with_one_vs_rest(settings):
    X, y = blobs(300, 4)
    expected = OneVsRestClassifier(SVC(C=5, gamma=1 / 8, tol=1e-6)).fit(X, y).decision_function(X)
    svm = SVM(sigma=2, C=5, **settings).fit(X, y)
    assert svm.model_.decisions(X) == pytest.approx(expected, abs=0.01)


def test_searched_machines_are_refitted_on_all_rows():
    X, y = blobs(200, 2, spread=2)
    svm = SVM().fit(X, y)
    ((sigma, C),) = svm.parameters_
    expected = SVC(C=C, gamma=0.5 / sigma**2, tol=1e-6).fit(X, y).decision_function(X)
    assert svm.decision_function(X) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"cv": 3}, {"sigma": 1, "C": 1}, {"kernel": "linear"}])
@pytest.mark.parametrize("decoding", [None, "probability"])
@pytest.mark.parametrize("each", [1, 2, 3, 5])
def test_the_larger_probability_goes_to_the_right_class_of_a_tiny_set(each, decoding, settings):
    X = np.concatenate([-1 - np.arange(each) / 10, 1 + np.arange(each) / 10])[:, None] * [1, 1]
    y = np.repeat([0, 1], each)
    svm = SVM(decoding=decoding, **settings).fit(X, y)
    assert svm.predict(X).tolist() == svm.predict_proba(X).argmax(axis=1).tolist() == y.tolist()


@pytest.mark.parametrize("strategy", ["ova", "ovo", "ecoc"])
@pytest.mark.parametrize("settings", [{}, {"sigma": 3, "C": 1}])
def test_probabilities_are_calibrated_and_led_by_the_prediction(strategy, settings):
    svm = SVM(strategy=strategy, **settings).fit(*blobs(1000, 5, spread=1.3))
    X, y = blobs(3000, 5, spread=1.3, seed=1)
    before, p = svm.predict(X), svm.predict_proba(X)
    assert (p.argmax(axis=1) == before).all() and (svm.predict(X) == before).all()
    assert p.max(axis=1).mean() == pytest.approx(np.mean(before == y), abs=0.08)


def test_waiting_for_probabilities_survives_pickling_and_changes_to_the_rows():
    X, y = blobs(200)
    Z, expected = X.copy(), SVM(sigma=2, C=1).fit(X, y).predict_proba(X)
    svm = SVM(sigma=2, C=1).fit(X, y)
    X[:], y[:] = 0, 0
    assert (pickle.loads(pickle.dumps(svm)).predict_proba(Z) == expected).all()


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("C", [None, 2])
def test_given_validation_rows_join_in_only_on_refit(refit, C):
    (X, y), names = blobs(200, 2, spread=2), np.array(["no", "yes"])
    svm = SVM(sigma=2, C=C, refit=refit).fit(X[:120], names[y[:120]], X[120:], names[y[120:]])
    seen = slice(200 if refit else 120)
    svc = SVC(C=svm.parameters_[0, 1], gamma=1 / 8, tol=1e-6).fit(X[seen], y[seen])
    assert svm.decision_function(X) == pytest.approx(svc.decision_function(X), abs=0.01)


def test_threads_change_no_bit_and_the_seed_does():
    X, y = blobs(300, 4)
    one, two, other = SVM(), SVM(n_jobs=2), SVM(random_state=1)
    p = [svm.fit(X, y).predict_proba(X) for svm in (one, two, other)]
    assert (p[0] == p[1]).all() and (p[0] != p[2]).any()


@pytest.mark.parametrize("names", [[3, 7, 11], [-1, 0, 1], ["a", "b", "c"]])
def test_labels_come_back_as_given(names):
    (X, y), names = blobs(90), np.array(names)
    assert (SVM().fit(X, names[y]).predict(X) == names[SVM().fit(X, y).predict(X)]).all()


@pytest.mark.parametrize("strategy", ["ova", "ovo", "ecoc"])
def test_a_class_of_one_sample_keeps_its_column(strategy):
    X, y = blobs(30, spread=0.1)
    rows = np.hstack([np.flatnonzero(y != 1), np.flatnonzero(y == 1)[:1]])
    p = SVM(strategy=strategy).fit(X[rows], y[rows]).predict_proba(X)
    assert p.shape == (30, 3) and (p.argmax(axis=1) == y)[y != 1].all()


def test_grid_search_over_a_pipeline_may_cross_kernels():
    grid = {"svm__kernel": ["rbf", "linear"], "svm__sigma": [1, 4], "svm__C": np.logspace(0, 1, 2)}
    pipeline = clone(make_pipeline(StandardScaler(), SVM()))
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(
        *load_iris(return_X_y=True)
    )
    assert search.cv_results_["mean_test_score"].min() > 0.85


def test_an_estimator_made_from_a_model_predicts_as_it_does():
    X, y = blobs(90)
    fitted = SVM(strategy="ovo").fit(X, y)
    made = SVM.from_model(fitted.model_, ["a", "b", "c"])
    assert made.predict(X).tolist() == ["abc"[index] for index in fitted.predict(X)]
    assert (clone(made).fit(X, y).predict_proba(X) == made.predict_proba(X)).all()


@pytest.mark.parametrize(
    ("settings", "extra", "message"),
    [
        ({"kernel": "gauss"}, {}, "kernel: expected 'rbf'"),
        ({"strategy": "ovr"}, {}, "strategy: expected 'ova'"),
        ({"sigma": -1}, {}, "sigma: expected greater than"),
        ({"validation": 1}, {}, "validation: expected less than 1"),
        ({"cv": 1}, {}, "cv: expected"),
        ({}, {"X_val": np.eye(4)}, "both X_val and y_val"),
        ({"cv": 3}, {"X_val": np.eye(4), "y_val": [0, 1, 2, 0]}, "no cv"),
        ({}, {"X_val": np.eye(4), "y_val": [0, 1, 2, 7]}, "y_val holds 7"),
    ],
)
def test_bad_settings_are_refused(settings, extra, message):
    with pytest.raises(InputError, match=message):
        SVM(**settings).fit(*blobs(30), **extra)


def test_the_published_result_on_dna():
    X, y, Z, z = load_svmlight_files([public(f"libsvm/dna.scale{end}") for end in ("", ".t")])
    svm = SVM(sigma=32**0.5, C=8, strategy="ovo").fit(X.toarray(), y)
    assert abs(np.sum(svm.predict(Z.toarray()) == z) - 1132) <= 1


@pytest.mark.parametrize(
    "settings", [{}, {"validation": 0.3}, {"class_weight": "balanced"}, {"kernel": "linear"}]
)
def test_whole_weights_are_repeated_rows_in_any_order(settings):
    (X, y), rng = blobs(80, spread=2), np.random.default_rng(0)
    X, weights = X.round(), rng.integers(4, size=len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
    weighted = SVM(**settings).fit(X, y, sample_weight=weights)
    assert (
        weighted.predict_proba(X) == SVM(**settings).fit(X[rows], y[rows]).predict_proba(X)
    ).all()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "shape"),
        ([-1] * 30, "negative"),
        ([np.nan] * 30, "finite"),
        (["a"] * 30, "numbers"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        SVM().fit(*blobs(30), sample_weight=weights)


def test_a_splitter_gives_the_folds_and_must_test_every_row():
    X, y = blobs(90, spread=0.3)
    assert SVM(cv=KFold(3)).fit(X, y).score(X, y) == 1
    with pytest.raises(InputError, match="each row once"):
        SVM(cv=TimeSeriesSplit(3)).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "classes", "strategy", "traces"),
    [
        ({}, 4, "ovo", 1),
        ({}, 120, "ova", 1),
        ({"decoding": "largest"}, 4, "ova", 1),
        ({"decoding": "hamming"}, 4, "ecoc", 1),
        ({"search": "thesis"}, 4, "ova", 4),
        ({"sharing": "machine"}, 4, "ova", 4),
        ({"kernel": "poly"}, 4, "ova", 4),
    ],
)
def test_settings_left_open_suit_those_given(settings, classes, strategy, traces):
    X, y = blobs(5 * classes, classes, width=12, spread=0.2)
    svm = SVM(**settings).fit(X, y)
    assert (svm.model_.strategy, len(svm.model_.traces)) == (strategy, traces)
    assert len(svm.traces_) == len(svm.n_bound_) == len(svm.parameters_) and svm.score(X, y) == 1


@pytest.mark.parametrize("settings", [{}, {"kernel": "linear"}, {"validation": 0.2}])
def test_rows_that_are_all_equal_give_the_commoner_class(settings):
    X, y = np.ones((10, 2)), np.repeat([0, 1], [3, 7])
    assert SVM(**settings).fit(X, y).predict(X[:1]) == 1


def test_on_300_rows_the_search_is_no_worse_than_an_untuned_svc():
    gains = []
    for seed in range(8):
        X, y = make_classification(1300, n_informative=6, n_classes=3, random_state=seed)
        X = StandardScaler().fit_transform(X)
        ours, theirs = (m.fit(X[:300], y[:300]).score(X[300:], y[300:]) for m in (SVM(), SVC()))
        gains.append(ours - theirs)
    assert np.mean(gains) > -0.003
