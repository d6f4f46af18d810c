from dataclasses import replace

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridcomb.classifiers.mlp import MLPOptions, _Descent, fit_mlp
from gridcomb.classifiers.table import (
    CLASSIFIERS,
    learner,
)
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from tests.classifiers import problems
from tests.classifiers.problems import blobs, task

FOREIGN = ["sklearn.naive_bayes.GaussianNB", "sklearn.linear_model.RidgeClassifier"]
TYPES = [*(name for name in CLASSIFIERS if name != "cascade"), *FOREIGN]


def fit(base, training, **settings):
    return learner(base, **settings).fit(training)


@pytest.mark.parametrize("base", TYPES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("crossed", [False, True])
def test_every_type_learns_and_repeats_itself(base, classes, crossed):
    training = task(90, classes, spread=0.6)
    if crossed:
        training = problems.crossed(training.X, training.y, classes, seed=0, k=3)
    X, y = blobs(300, classes, spread=0.6, seed=2)
    profiles = fit(base, training).profiles(X)
    assert profiles.min() >= 0 and profiles.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.mean(profiles.argmax(axis=1) == y) > 0.93
    assert (fit(base, training).profiles(X) == profiles).all()


@pytest.mark.parametrize("base", TYPES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("each", [2, 3, 5])
def test_a_few_samples_a_class_never_reverse_the_probabilities(base, classes, each):
    X, y = blobs(each * classes, classes, spread=0.05)
    training = problems.held_out(X, y, classes, seed=0)
    assert (fit(base, training).profiles(X).argmax(axis=1) == y).all()


@pytest.mark.parametrize("base", ["svm-rbf", "mlp", *FOREIGN])
def test_a_class_absent_from_training_keeps_its_column(base):
    X, y = blobs(120, spread=0.5)
    y = np.array([0, 1, 3])[y]
    profiles = fit(base, problems.held_out(X, y, 4, seed=0)).profiles(X)
    assert profiles.shape == (120, 4) and profiles[:, 2].max() < 0.05
    assert np.mean(profiles.argmax(axis=1) == y) > 0.95


def xor(n, seed):
    X = np.random.default_rng(seed).uniform(-2, 2, (n, 2))
    return X, (X.prod(axis=1) > 0).astype(int)


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_the_network_learns_what_no_line_separates(activation):
    network = fit_mlp(
        Training(*xor(600, 0), *xor(300, 1), 2),
        MLPOptions(hidden=16, activation=activation, patience=30),
    )
    X, y = xor(1000, 2)
    assert np.mean(network.profiles(X).argmax(axis=1) == y) > 0.94
    assert network.profiles(X[:1])[0] == pytest.approx(network.profiles(X)[0], abs=1e-5)


def test_the_network_stops_by_its_validation_rows():
    training, options = Training(*xor(300, 0), *xor(300, 1), 2), MLPOptions(hidden=16)
    misled = replace(training, y_val=1 - training.y_val)
    assert fit_mlp(misled, options).epochs < 3 < fit_mlp(training, options).epochs
    assert fit_mlp(training, MLPOptions(hidden=16, max_epochs=2)).epochs == 2


def test_a_refitted_network_has_learnt_from_the_validation_rows():
    X, y = blobs(300, spread=0.4)
    training = Training(X[y < 2], y[y < 2], X, y, 3)
    for refit in False, True:
        decided = fit_mlp(training, MLPOptions(), refit).profiles(X[y == 2]).argmax(axis=1)
        assert np.mean(decided == 2) == pytest.approx(float(refit), abs=0.05)


def test_a_foreign_classifier_gives_its_own_probabilities():
    training = task()
    expected = KNeighborsClassifier(3).fit(training.X, training.y).predict_proba(training.X_val)
    for base in "sklearn.neighbors.KNeighborsClassifier", KNeighborsClassifier():
        assert fit(base, training, n_neighbors=3).profiles(training.X_val) == pytest.approx(
            expected
        )


def test_a_foreign_classifier_without_probabilities_is_calibrated():
    training = task(600, spread=1.5)
    frozen = FrozenEstimator(RidgeClassifier().fit(training.X, training.y))
    expected = CalibratedClassifierCV(frozen).fit(training.X_val, training.y_val)
    profiles = fit(RidgeClassifier(), training).profiles(training.X)
    agree = expected.predict(training.X) == frozen.predict(training.X)
    assert profiles[agree] == pytest.approx(expected.predict_proba(training.X)[agree], abs=1e-3)
    assert (profiles.argmax(axis=1) == frozen.predict(training.X)).all() and agree.mean() > 0.9


def test_a_foreign_classifier_is_seeded_inside_a_pipeline_and_left_unfitted():
    pipeline, training = make_pipeline(StandardScaler(), RandomForestClassifier(3)), task()
    first, again, other = (
        fit(pipeline, replace(training, seed=seed)).profiles(training.X_val) for seed in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).any()
    assert not hasattr(pipeline[-1], "classes_") and pipeline[-1].random_state is None


def test_out_of_fold_profiles_never_see_their_own_row():
    training = problems.crossed(*blobs(90, spread=2), 3, seed=0, k=3)
    profiles = learner(GaussianNB()).finish(training).profiles
    for fold in range(3):
        held = training.folds == fold
        reference = GaussianNB().fit(training.X[~held], training.y[~held])
        assert profiles[held] == pytest.approx(reference.predict_proba(training.X[held]))


@pytest.mark.parametrize(
    ("settings", "resamples"),
    [
        ({}, False),
        ({"members": 5}, True),
        ({"members": 5, "subspace": 0.5}, False),
        ({"members": 5, "subspace": 0.5, "bagging": True}, True),
    ],
)
def test_copies_are_bagged_where_nothing_else_tells_them_apart(settings, resamples):
    assert learner("mlp", **settings).copies.resamples == resamples


@pytest.mark.parametrize(
    ("base", "settings", "message"),
    [
        ("svm-rfb", {}, "nearest valid one is 'svm-rbf'"),
        ("mlp", {"hiden": 3}, "nearest valid one is 'hidden'"),
        ("mlp", {"members": 0}, "members"),
        ("no.such.Thing", {}, "cannot import"),
        ("collections.Counter", {}, "not a scikit-learn classifier"),
        (LinearRegression(), {}, "not a scikit-learn classifier"),
        ("sklearn.ensemble.VotingClassifier", {}, "cannot be built"),
        ("sklearn.svm.SVC", {"gama": 1}, "nearest valid one is 'gamma'"),
        ("sklearn.svm.SVC", {"C": -1}, "'C' parameter"),
    ],
)
def test_a_wrong_type_is_refused_before_any_fit(base, settings, message):
    with pytest.raises(InputError, match=message):
        learner(base, **settings)


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_several_hidden_layers_predict_as_scikit_learns(activation, classes):
    training = task(90, classes)
    options = learner("mlp", hidden=[8, 5, 4], activation=activation).options
    descent = _Descent(training, options, training.X.shape[1])
    network = descent.advance()
    network.check(classes)
    expected = descent.model.predict_proba(training.X.astype(np.float32))
    assert network.profiles(training.X) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="deeper"):
        replace(network, deeper=network.deeper[::-1]).check(classes)


@pytest.mark.parametrize("refit", [False, True])
def test_the_network_learns_from_few_wide_rows(refit):
    y = np.arange(140) % 2
    X = np.random.default_rng(0).normal(size=(140, 5000)) + 0.3 * (y[:, None] - 0.5)
    network = fit_mlp(problems.held_out(X[:40], y[:40], 2, 0), MLPOptions(), refit)
    assert np.mean(network.profiles(X[40:]).argmax(axis=1) == y[40:]) > 0.95
