import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from gridcomb import SVM, Cascade, InputError
from gridcomb.classifiers.cascade import model as cascade_model
from gridcomb.classifiers.cascade.fit import CascadeOptions, fit_cascade
from gridcomb.classifiers.cascade.gates import NEVER
from gridcomb.classifiers.cascade.three_stages import Gates, choose_three, classifiers_of, gates_of
from gridcomb.classifiers.training import Training
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features import sets as feature_sets
from gridcomb.packing import pack, unpack
from gridcomb.splitting import stratified_order
from tests.benchmarks.cascade import latin, optdigits
from tests.public_data import public

QUICK = {"distortions": 1, "first_hidden": 16, "second_hidden": 32}


@pytest.fixture(scope="module")
def digits():
    dataset = load(DataSpec(name="digits"))
    order = stratified_order(dataset.y, 0)
    return dataset.images[order], dataset.y[order]


@pytest.fixture(scope="module")
def training(digits):
    X, y = digits
    return Training(X[:600], y[:600], X[600:1100], y[600:1100], 10)


@pytest.fixture(scope="module")
def unseen(digits):
    return digits[0][1100:], digits[1][1100:]


@pytest.fixture(scope="module")
def model(training):
    return fit_cascade(training, CascadeOptions(**QUICK))


@pytest.fixture(scope="module")
def busy(model):
    """With gates that give every stage some work."""
    first, second, final = model.sequence
    sequence = [replace(first, gate=0.9), replace(second, gate=0.9), replace(final, shortlist=3)]
    return replace(model, sequence=sequence)


def lead(profiles):
    return np.diff(np.sort(profiles)[:, -2:])[:, 0]


def in_full(first, second, final, gates):
    """What a cascade gives, from every stage's profiles of every sample."""
    kept = final * (second >= np.sort(second)[:, [-gates.k]])
    stage = np.select([lead(first) >= gates.first, lead(second) >= gates.second], [0, 1], 2)
    return np.choose(stage[:, None], [first, second, kept / kept.sum(1, keepdims=True)]), stage


def stage_profiles(model, images):
    return [one.profiles(model.input(k, images)) for k, one in enumerate(classifiers_of(model))]


def svm_of(model):
    return classifiers_of(model)[-1]


def test_it_gives_what_running_every_stage_in_full_would(busy, unseen):
    expected, stage = in_full(*stage_profiles(busy, unseen[0]), gates_of(busy))
    outcome = busy.run(unseen[0])
    assert np.bincount(stage).min() > 10
    np.testing.assert_array_equal(outcome.stage, stage)
    np.testing.assert_allclose(outcome.profiles, expected, atol=1e-4)


def test_it_is_about_as_accurate_as_its_svm_and_seldom_needs_it(model, unseen):
    X, y = unseen
    svm_errors = np.sum(svm_of(model).predict(model.input(-1, X)) != y)
    assert np.sum(model.profiles(X).argmax(1) != y) <= svm_errors + 4 < 0.06 * len(y)
    assert model.stages(X, y, np.ones(len(y), bool))[2].share < 0.3


def test_costly_features_are_computed_only_for_what_the_first_stage_passes_on(
    busy, unseen, monkeypatch
):
    calls, extract = [], feature_sets.extract

    def counted(images, sets):
        calls.append((len(images), len(sets)))
        return extract(images, sets)

    monkeypatch.setattr(feature_sets, "extract", counted)
    stage = busy.run(unseen[0]).stage
    assert calls == [(len(stage), 2), (np.sum(stage > 0), 2)]  # none is measured twice


def test_an_image_gets_the_same_profile_alone_and_in_a_batch(busy, unseen, monkeypatch):
    X = unseen[0][:150]
    together = busy.profiles(X)
    monkeypatch.setattr(cascade_model, "BATCH", 1)
    np.testing.assert_allclose(busy.profiles(X), together, atol=1e-5)
    assert busy.profiles(X[:0]).shape == (0, 10)


def test_the_report_accounts_for_every_image_and_error(busy, unseen):
    X, y = unseen
    first, second, final = report = busy.stages(X, y, np.ones(len(y), bool))
    assert (first.reached, second.reached) == (len(y), len(y) - first.decided)
    assert final.reached == final.decided == second.reached - second.decided
    error = sum(row.share * row.error for row in report)
    assert error == pytest.approx(np.mean(busy.profiles(X).argmax(1) != y))


def test_it_survives_packing(busy, unseen):
    restored = unpack(*pack(busy))
    np.testing.assert_array_equal(restored.profiles(unseen[0]), busy.profiles(unseen[0]))
    assert unpack(*pack(CascadeOptions(cheap="rings"))) == CascadeOptions(cheap=["rings"])


def noisy_stages(seed, n=40):
    """Three classifiers of four classes, each better than the last."""
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=n)
    odds = [np.exp(skill * np.eye(4)[y] + rng.normal(size=(n, 4))) for skill in (1, 2, 3)]
    return [one / one.sum(axis=1, keepdims=True) for one in odds], y


@pytest.mark.parametrize("seed", range(4))
def test_gates_are_the_cheapest_that_err_no_more_than_the_svm(seed):
    stages, y = noisy_stages(seed, n=16)  # few enough that every threshold is tried

    def cost(gates):
        profiles, stage = in_full(*stages, gates)
        worse = np.sum(profiles.argmax(1) != y) > np.sum(stages[2].argmax(1) != y)
        return np.inf if worse else np.sum(stage > 0) + 3 * gates.k * np.sum(stage == 2)

    firsts, seconds = ([*lead(profiles), NEVER] for profiles in stages[:2])
    cheapest = min(cost(Gates(a, b, k)) for a in firsts for b in seconds for k in (2, 3, 4))
    assert cost(choose_three(*stages, y, machine_cost=3, margin=0)) == cheapest < np.inf


def test_a_margin_passes_more_on_and_a_huge_one_passes_all():
    stages, y = noisy_stages(0, n=2000)
    stages[2] = stages[1]  # so that the networks can settle most
    none, some, huge = (choose_three(*stages, y, 3, margin) for margin in (0, 0.1, 100))
    assert none.first < some.first <= huge.first == NEVER
    assert none.second < some.second < huge.second == NEVER


def test_a_reject_is_never_a_label(digits, unseen):
    X, y = digits[0][:400], digits[1][:400] - 1
    cascade = Cascade(**QUICK, reliability=0.97, validation=0.7, refit=False).fit(X, y)
    accepted, labels = cascade.accepts(unseen[0]), cascade.predict(unseen[0])
    right = labels == unseen[1] - 1
    assert accepted.dtype == bool and (labels[accepted] == -1).any()
    assert right[accepted].mean() > 0.98 > 0.9 > right[~accepted].mean()
    report = cascade.report(unseen[0], unseen[1] - 1)
    assert sum(row.decided for row in report) == accepted.sum()


def test_a_reliability_draws_on_every_label_where_the_images_are_few(digits, unseen):
    cascade = Cascade(**QUICK, reliability=0.97).fit(digits[0][:300], digits[1][:300])
    right = cascade.predict(unseen[0]) == unseen[1]
    assert right[cascade.accepts(unseen[0])].mean() > right.mean()
    with pytest.raises(InputError, match=r"at least 76 validation samples.* there are 6"):
        Cascade(**QUICK, reliability=0.97, refit=False).fit(digits[0][:300], digits[1][:300])


def test_whole_weights_count_and_a_weight_of_zero_leaves_an_image_out(digits):
    X, y = digits[0][:200], digits[1][:200]
    cascade = Cascade(**QUICK).fit(X, y, sample_weight=(y > 0) + (y == 1) * 2)
    counts = svm_of(Cascade(**QUICK).fit(X[y > 0], y[y > 0]).model_).counts
    assert svm_of(cascade.model_).counts.tolist() == [3 * counts[0], *counts[1:]]


def test_a_later_refit_is_the_same_as_one_at_once(model, training):
    options = CascadeOptions(**QUICK)
    both = (fit_cascade(training, options, fitted, refit=True) for fitted in (None, model))
    assert np.array_equal(*(one.profiles(training.X_val) for one in both))


def test_refitting_keeps_the_gates_and_learns_from_validation(model, training):
    refitted = fit_cascade(training, CascadeOptions(**QUICK), refit=True, threads=2)
    assert gates_of(refitted) == gates_of(model)
    assert np.sum(refitted.profiles(training.X_val).argmax(1) != training.y_val) < np.sum(
        model.profiles(training.X_val).argmax(1) != training.y_val
    )


def test_the_estimator_keeps_the_contract_with_two_named_classes(digits):
    X, y = digits
    X, y = X[np.isin(y, [3, 8])], np.where(y[np.isin(y, [3, 8])] == 3, "three", "eight")
    cascade = Cascade(**QUICK, margin=100, search=True)
    with pytest.raises(NotFittedError):
        cascade.predict(X)
    labels = cascade.fit(X[:80], y[:80]).predict(X)
    assert cascade.score(X, y) > 0.95 and isinstance(cascade.final_, SVM)
    assert len(cascade.final_.traces_[0]) > 1
    np.testing.assert_array_equal(cascade.final_.predict(cascade.transform_full(X)), labels)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cascade)).predict(X), labels)
    flat, rows = clone(cascade).set_params(image_shape=X.shape[1:]), X.reshape(len(X), -1)
    profiles = flat.fit(rows[:80], y[:80]).predict_proba(rows)
    np.testing.assert_array_equal(profiles, cascade.predict_proba(X))


def test_the_estimator_has_the_defaults_of_the_classifier_type():
    settings = {name: getattr(Cascade(), name) for name in CascadeOptions.model_fields}
    assert CascadeOptions(**settings) == CascadeOptions()


def test_blank_images_and_an_absent_class_give_sound_profiles():
    X, y = np.zeros((8, 5, 5), np.uint8), np.array([0, 2] * 4)
    profiles = fit_cascade(Training(X, y, X, y, 3), CascadeOptions(**QUICK)).profiles(X)
    np.testing.assert_allclose(profiles, [[0.5, 0, 0.5]] * 8, atol=0.1)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"cheap": "ring"}, [0, 0, 1, 1], "cheap: .*nearest valid one is 'rings'"),
        ({"reliability": 99}, [0, 0, 1, 1], "reliability: expected"),
        ({}, [5, 5, 5, 5], "only one class, 5"),
        ({}, [0, 1, 2, 3], "some samples for validation"),
        ({"reliability": 0.9}, [0, 0, 1, 1], "takes at least 22 validation"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, y, message):
    with pytest.raises(InputError, match=message):
        Cascade(**QUICK, **settings).fit(np.zeros((4, 5, 5)), y)


@pytest.mark.parametrize(("read", "highest"), [(optdigits, 0.04), (latin, 0.25)])
def test_its_defaults_suit_other_images(read, highest):
    training, X, y = read(public(read.__name__))
    model = fit_cascade(training, CascadeOptions())
    error, svm_error = (
        np.mean(said != y)
        for said in (model.profiles(X).argmax(1), svm_of(model).predict(model.input(-1, X)))
    )
    assert error < highest and error - svm_error < 0.3 * svm_error + 2 / len(y)


def test_the_networks_follow_the_number_of_images_unless_they_are_told(
    training, model, monkeypatch
):
    def first_weights(**options):
        fitted = fit_cascade(training, CascadeOptions(**QUICK, **options))
        return classifiers_of(fitted)[0].hidden_weights

    few = classifiers_of(model)[0].hidden_weights
    many = first_weights(learning_rate=2.0, penalty=0.02)
    monkeypatch.setattr("gridcomb.classifiers.cascade.fit.ROWS", (100, 1000))
    assert np.array_equal(first_weights(), many) and not np.allclose(many, few)
    assert np.array_equal(first_weights(learning_rate=0.3, penalty=0.05), few)
