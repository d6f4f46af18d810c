import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from gridcomb import AutoClassifier, InputError, load_model
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.table import DEFAULT_RULES, PREFERRED, combiner
from gridcomb.metrics.table import ERROR
from gridcomb.models import fitting, train
from gridcomb.models.choosing import Judges, choose
from tests.models.examples import mixed, table, trained


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(train, "default_pool", lambda *size: ["logistic", "knn"])


@parametrize_with_checks([AutoClassifier()])
def test_the_estimator_contract(estimator, check, request):
    if not any(name in check.func.__name__ for name in ("equivalence", "1feature", "subset")):
        request.getfixturevalue("quick")
    check(estimator)


def test_a_data_frame_goes_in_as_it_is_and_out_as_a_file(tmp_path):
    (X, y), (Z, z) = mixed(120), mixed(200, seed=1)
    model = AutoClassifier().fit(X, y)
    assert "'name'" in " ".join(model.notes_) and model.score(Z, z) > 0.8
    assert model.validation_score_ == model.validation_scores_[model.choice_]
    assert min(model.weights_.values()) > 0 and sum(model.weights_.values()) == pytest.approx(1)
    assert len(model.model_.members) == len(model.members_)
    Z.loc[0, ["side", "b"]] = "unheard of", np.nan
    model.save(tmp_path / "m")
    Z.to_csv(tmp_path / "new.csv", index=False)
    assert (load_model(tmp_path / "m").predict(tmp_path / "new.csv") == model.predict(Z)).all()


def test_neither_threads_nor_the_order_of_the_rows_change_the_model():
    (X, y), order = table(90), np.random.default_rng(0).permutation(90)
    one, other = AutoClassifier().fit(X, y), AutoClassifier(n_jobs=3).fit(X[order], y[order])
    assert (one.predict_proba(X) == other.predict_proba(X)).all()


@pytest.mark.parametrize("each", [1, 2, 3, 5])
def test_a_few_rows_are_never_reversed(each):
    y = np.arange(2).repeat(each)
    X = (2 * y - 1)[:, None] * (1 + np.arange(2 * each)[:, None] / 100) * np.ones(2)
    model = AutoClassifier().fit(X, y)
    assert (model.predict(X) == y).all() and (model.predict_proba(X).argmax(axis=1) == y).all()


def test_groups_stay_in_one_fold(quick):
    rng, groups = np.random.default_rng(0), np.arange(60).repeat(5)
    X = rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (300, 8))
    y = rng.integers(2, size=60)[groups]
    assert AutoClassifier().fit(X, y).validation_score_ < 0.3
    assert AutoClassifier().fit(X, y, groups=groups).validation_score_ > 0.35
    with pytest.raises(InputError, match="one group"):
        AutoClassifier().fit(X, y, groups=groups * 0)


def test_weights_set_the_probabilities(quick):
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 2
    model = AutoClassifier().fit(X, y, sample_weight=np.where(y, 0.9, 0.1))
    fresh = np.random.default_rng(1).normal(size=(400, 2))  # some members remember their rows
    assert model.predict_proba(fresh)[:, 1].mean() == pytest.approx(0.9, abs=0.04)
    assert model.validation_score_ == pytest.approx(0.1, abs=0.02)


def test_a_named_classifier_is_calibrated():
    Z, z = table(2000, seed=1)
    model = trained(table(600), "logistic", C=0.001)
    (member,) = model.members
    raw = member.classifier.profiles(member.input({"raw": Z})).astype(float)
    assert log_loss(z, model.predict_proba(Z)) < 0.8 * log_loss(z, raw / raw.sum(1, keepdims=True))


def test_a_reliability_that_the_labels_cannot_show_is_refused_before_any_fit(monkeypatch):
    monkeypatch.delattr(fitting.Pool, "__init__")
    with pytest.raises(InputError, match=r"at least 230 validation samples.* there are 150"):
        AutoClassifier(reliability=0.99).fit(*table(150))


def test_a_granted_reliability_holds_on_new_rows(quick):
    Z, z = table(5000, seed=1)
    labels = AutoClassifier(reliability=0.97).fit(*table(900)).predict_or_reject(Z)
    assert np.mean(labels == z) >= 0.97 > np.mean(labels.data == z)


def choice_among(names, profiles, y):
    sources = {name: combiner(name) for name in names} | {"first": 0, "second": 1}
    return choose(sources, CrossFit(profiles, y, None, None), Judges.of(y, None), ERROR)[0]


def test_the_preferred_rule_stands_against_luck_and_yields_to_evidence():
    names, choices = [PREFERRED[0], *DEFAULT_RULES], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        profiles, y = rng.dirichlet([1, 1], (200, 3)), rng.integers(2, size=200)
        choices.append(choice_among(names, profiles, y))
    assert choices.count(PREFERRED[0]) >= 18
    assert choice_among(["mean"], profiles, profiles[:, 1].argmax(axis=1)) == "second"
