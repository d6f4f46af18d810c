import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from gridcomb import AutoClassifier, InputError, load_model
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.table import DEFAULT_RULES, PREFERRED, combiner
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.metrics.table import ERROR, METRICS
from gridcomb.models import fitting, pipeline, train
from gridcomb.models.choosing import ValidationRows, choose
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
    return choose(sources, CrossFit(profiles, y, None, None), ValidationRows.of(y, None), ERROR)[0]


def test_the_preferred_rule_stands_against_luck_and_yields_to_evidence():
    names, choices = [PREFERRED[0], *DEFAULT_RULES], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        profiles, y = rng.dirichlet([1, 1], (200, 3)), rng.integers(2, size=200)
        choices.append(choice_among(names, profiles, y))
    assert choices.count(PREFERRED[0]) >= 18
    assert choice_among(["mean"], profiles, profiles[:, 1].argmax(axis=1)) == "second"


def overlapping(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return rng.normal(size=(n, 2)) + 1.5 * np.c_[y, 0 * y], y


@pytest.mark.parametrize("strays", [1, 2])
def test_a_stray_label_takes_no_decisions_under_balanced_error(strays):
    (X, y), (Z, z) = overlapping(300), overlapping(500, seed=1)
    y[:strays] = 2
    model = AutoClassifier("balanced-error").fit(X, y)
    assert model.score(Z, z) > 0.72 and model.validation_score_ < 0.3


@pytest.mark.parametrize("metric", ["auc", "balanced-error"])
def test_a_light_class_stays_in_a_mean_over_the_classes(quick, metric):
    (X, y), (Z, z) = overlapping(200), overlapping(2000, seed=1)
    model = AutoClassifier(metric).fit(X, y, np.where(y, 0.001, 1))
    auc = roc_auc_score(z, model.predict_proba(Z)[:, 1])
    true = auc if metric == "auc" else 1 - balanced_accuracy_score(z, model.predict(Z))
    assert model.validation_score_ == pytest.approx(true, abs=0.08)


def discrete_noise(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(2, size=(150, 6)), rng.integers(2, size=150), rng.integers(2, 6, 150)


def test_a_weight_does_not_let_a_row_judge_its_own_repeats(quick):
    scores = [AutoClassifier().fit(*discrete_noise(seed)).validation_score_ for seed in range(5)]
    assert np.mean(scores) > 0.43


def test_rows_that_are_equal_by_chance_stay_in_one_of_a_rules_folds(quick, monkeypatch):
    X, y, _ = discrete_noise(0)
    seen = []
    monkeypatch.setattr(
        pipeline, "CrossFit", lambda *given: seen.append(CrossFit(*given)) or seen[0]
    )
    AutoClassifier().fit(X, y)
    ordered = X[pipeline.model_split(load(DataSpec(train=(X, y))), 0, None).validation]
    first, second = ({row.tobytes() for row in ordered[rows]} for rows in seen[0].rows)
    assert min(len(first), len(second)) > 20 and not first & second


def test_columns_can_be_kept_and_ignored(quick):
    X, y = mixed(60)
    model = AutoClassifier(keep=["name"], ignore=["a", "side"]).fit(X, y)
    assert not any("identifier" in note for note in model.notes_)
    changed = X.assign(a=0.0, side="left")
    assert (model.predict_proba(changed) == model.predict_proba(X)).all()


def test_columns_that_are_not_encoded_are_refused():
    recipe = train.Recipe(feature_options={"raw": {"encode": False}})
    with pytest.raises(InputError, match="takes numbers"):
        train.train_model(load(DataSpec(train=mixed(60))), recipe)


def test_a_class_with_one_validation_row_keeps_its_weight_if_it_is_found():
    y = np.r_[2, np.arange(200) % 2]
    supports = np.r_[[[0.3, 0.3, 0.4]], np.where(np.eye(3)[y[1:]], 0.7, [0.3, 0.3, 0.001])]
    decider = Decider.fit(supports, y, METRICS["balanced-error"])
    assert decider.costs[2] > 10 * decider.costs[0]
