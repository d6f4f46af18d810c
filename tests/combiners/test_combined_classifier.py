import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from gridcomb import CombinedClassifier, InputError, Rule, combiner
from tests.combiners.samples import NAMES

IRIS, SPECIES = load_iris(return_X_y=True)
X, Y = make_classification(
    3000, 11, n_informative=6, n_classes=3, n_clusters_per_class=1, random_state=0
)
OLD, NEW = slice(300), slice(300, None)


def tree():
    return DecisionTreeClassifier(max_depth=4, random_state=0)


def three():
    return [("linear", LogisticRegression()), ("bayes", GaussianNB()), ("tree", tree())]


class Witness(ClassifierMixin, BaseEstimator):
    """Says class 1 for a row whose first value it was trained on, and class 0 for any other."""

    def fit(self, X, y):
        self.seen_, self.classes_ = X[:, 0], np.unique(y)
        return self

    def predict_proba(self, X):
        return np.eye(2)[np.isin(X[:, 0], self.seen_).astype(int)]


class Unfittable(Witness):
    def fit(self, X, y):
        raise AssertionError("bad input should be refused before any fit")


@parametrize_with_checks(
    [
        CombinedClassifier([GaussianNB(), tree()], "vote"),
        CombinedClassifier(
            [("a", RidgeClassifier(tol=1e-12)), ("b", tree())], "dempster-shafer", cv=2
        ),
    ]
)
def test_the_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("name", "voting"), [("mean", "soft"), ("vote", "hard")])
def test_mean_and_vote_are_scikit_learn_s_voting(name, voting):
    ours = CombinedClassifier(three(), name, calibrate=False).fit(X[OLD], Y[OLD])
    theirs = VotingClassifier(three(), voting=voting).fit(X[OLD], Y[OLD])
    untied = np.array([len(set(said)) < 3 for said in ours.profiles(X).argmax(2)])
    assert_array_equal(ours.predict(X)[untied], theirs.predict(X)[untied])
    assert_array_equal(ours.predict_proba(X).argmax(1), ours.predict(X))
    if voting == "soft":
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("rule", ["vote", "min", "max", "dt-euclidean"])
def test_probabilities_are_calibrated_and_the_decisions_stay_the_rule_s(rule):
    plain, model = (
        CombinedClassifier(three(), rule, calibrate=calibrate).fit(X[:1500], Y[:1500])
        for calibrate in (False, True)
    )
    Z, z = X[1500:], Y[1500:]
    assert_array_equal(model.predict(Z), plain.predict(Z))
    p = model.predict_proba(Z)
    assert log_loss(z, p) < log_loss(z, plain.predict_proba(Z))
    assert p.max(axis=1).mean() == pytest.approx(model.score(Z, z), abs=0.04)


def test_rows_too_few_for_folds_still_serve_a_fixed_rule():
    model = CombinedClassifier([tree()]).fit([[-1, -1], [1, 1]], [0, 1])
    assert_array_equal(model.predict_proba([[-1, -1], [1, 1]]), np.eye(2))


def test_weights_reach_the_last_step_of_a_pipeline_and_a_member_without_them_is_named():
    weights = np.where(Y[OLD] == 0, 7.5, 1)
    member = make_pipeline(StandardScaler(), LogisticRegression())
    model = CombinedClassifier([member]).fit(X[OLD], Y[OLD], sample_weight=weights)
    alone = member.fit(X[OLD], Y[OLD], logisticregression__sample_weight=weights)
    assert_array_equal(model.predict(X), alone.predict(X))
    with pytest.raises(InputError, match="'near': KNeighborsClassifier takes no sample_weight"):
        CombinedClassifier([("near", KNeighborsClassifier())]).fit(X[OLD], Y[OLD], None, weights)


def test_a_trained_rule_is_scikit_learn_s_stacking():
    cv = StratifiedKFold(3)
    ours = CombinedClassifier(three(), "dt-euclidean", cv=cv).fit(X[OLD], Y[OLD])
    theirs = StackingClassifier(three(), NearestCentroid(), cv=cv).fit(X[OLD], Y[OLD])
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("cv", "copies", "rows"),
    [(5, 1, 40), (5, 4, 40), (ShuffleSplit(1, test_size=10, random_state=0), 1, 10)],
)
def test_the_rule_never_learns_from_its_members_training_rows_or_groups(cv, copies, rows):
    keeper = Rule("keeper", lambda p, _: p[:, 0], lambda p, y: p, family="own", summary="")
    units = np.arange(40) // copies
    model = CombinedClassifier([Witness()], keeper, cv=cv)
    model.fit(units[:, None], units % 2, groups=units if copies > 1 else None)
    assert_array_equal(model.combiner_.state["fitted"], np.tile([1, 0], (rows, 1, 1)))
    assert model.predict(units[:, None]).all()  # in the end the member has seen every row


@pytest.mark.parametrize("name", NAMES)
def test_any_rule_serves(name):
    model = CombinedClassifier([GaussianNB(), tree()], name, cv=2).fit(IRIS[::2], SPECIES[::2])
    assert model.score(IRIS[1::2], SPECIES[1::2]) > 0.8


@pytest.mark.parametrize(
    ("table", "left", "right"),
    [
        (X, slice(4), list(range(4, 11))),
        (X.tolist(), np.arange(11) < 4, slice(-7, None)),
        (pd.DataFrame(X, columns=list("abcdefghijk")), list("abcd"), slice("e", "k")),
        (pd.DataFrame(X, np.arange(3000)[::-1]), [0, 1, 2, 3], slice(4, 11)),
    ],
)
def test_each_member_sees_its_own_columns(table, left, right):
    members = [("left", GaussianNB(), left), ("right", GaussianNB(), right)]
    profiles = CombinedClassifier(members, "committee").fit(table, Y).profiles(table)
    for i, view in enumerate([X[:, :4], X[:, 4:]]):
        assert_allclose(profiles[:, i], GaussianNB().fit(view, Y).predict_proba(view), atol=1e-12)


def test_a_column_of_text_beside_numbers():
    table = pd.DataFrame({"note": ["small petal", "mid", "large petal"] * 10, "size": range(30)})
    words = make_pipeline(CountVectorizer(), MultinomialNB())
    members = [("words", words, "note"), ("size", GaussianNB(), ["size"])]
    assert (
        CombinedClassifier(members, "bks").fit(table, [0, 1, 2] * 10).score(table, [0, 1, 2] * 10)
        == 1
    )


def test_frozen_members_stay_as_they_are_even_in_a_clone():
    fitted = [one.fit(X[OLD], Y[OLD]) for _, one in three()]
    profiles = np.stack([one.predict_proba(X) for one in fitted], axis=1)
    model = clone(CombinedClassifier([FrozenEstimator(one) for one in fitted], "committee"))
    expected = combiner("committee").fit(profiles[NEW], Y[NEW]).predict(profiles)
    assert_array_equal(model.fit(X[NEW], Y[NEW]).predict(X), expected)


def test_frozen_members_that_know_different_classes_are_aligned():
    narrow, wide = GaussianNB().fit(IRIS[50:], SPECIES[50:]), GaussianNB().fit(IRIS, SPECIES)
    members = [FrozenEstimator(narrow), FrozenEstimator(wide), GaussianNB()]
    profiles = CombinedClassifier(members).fit(IRIS[:100], SPECIES[:100]).profiles(IRIS)
    assert_array_equal(profiles[:, 0, 1:], narrow.predict_proba(IRIS))
    assert_array_equal(profiles[:, 1], wide.predict_proba(IRIS))
    assert not profiles[:, 0, 0].any() and not profiles[:, 2, 2].any()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "member",
    [
        SVC(),
        SVC(decision_function_shape="ovo"),
        OutputCodeClassifier(SVC(), code_size=4, random_state=0),
    ],
)
def test_a_member_without_probabilities_is_calibrated(member, n_classes):
    y = Y % n_classes
    model = CombinedClassifier([member, FrozenEstimator(GaussianNB().fit(X, y))]).fit(
        X[OLD], y[OLD]
    )
    p = model.profiles(X[NEW])[:, 0]
    accuracy = np.mean(p.argmax(1) == y[NEW])
    assert accuracy > clone(member).fit(X[OLD], y[OLD]).score(X[NEW], y[NEW]) - 0.02
    assert p.max(1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("rare", [0, 1, 2])
def test_a_class_of_one_sample_keeps_its_column(rare):
    rows = np.concatenate([50 * j + np.arange(1 if j == rare else 10) for j in range(3)])
    model = CombinedClassifier([KNeighborsClassifier(1), RidgeClassifier()], "performance-weights")
    model.fit(IRIS[rows], SPECIES[rows])
    assert_array_equal(model.profiles(IRIS[rows])[:, 0], np.eye(3)[SPECIES[rows]])
    common = rows[SPECIES[rows] != rare]
    assert_array_equal(model.predict(IRIS[common]), SPECIES[common])


@pytest.mark.parametrize("labels", [[3, 7, 11], [-1, 1], ["", "None", "rejected"]])
def test_decisions_come_in_the_user_s_labels_and_rejection_is_none_of_them(labels):
    y, labels = Y % len(labels), np.array(labels)
    model = CombinedClassifier(three(), "committee", reliability=0.9)
    by_index = clone(model).fit(X[OLD], y[OLD]).predict_or_reject(X)
    found = model.fit(X[OLD], labels[y[OLD]]).predict_or_reject(X)
    assert_array_equal(model.predict(X), labels[by_index.data])
    assert_array_equal(found.mask, by_index.mask)
    assert set(found.tolist()) == {None, *labels.tolist()}


@pytest.mark.parametrize("rule", ["mean", combiner("knn", k=25), "stack-logistic"])
def test_rejection_gives_the_wanted_reliability_on_new_rows(rule):
    model = CombinedClassifier(three(), rule, reliability=0.95).fit(X[:1500], Y[:1500])
    assert model.score(X[1500:], Y[1500:]) < 0.9
    assert np.mean(model.predict_or_reject(X[1500:]) == Y[1500:]) >= 0.95


def test_nothing_is_rejected_unless_a_reliability_is_asked_for():
    model = CombinedClassifier(three(), "vote").fit(X[OLD], Y[OLD])
    assert model.predict_or_reject(X).count() == len(X)


def test_a_search_over_rules_members_and_their_parameters_in_a_pipeline():
    model = CombinedClassifier([("a", tree(), [2, 3]), ("b", tree(), [1])], cv=2)
    grid = {
        "combinedclassifier__combiner": ["min", combiner("knn", k=3)],
        "combinedclassifier__a": [KNeighborsClassifier()],
        "combinedclassifier__a__n_neighbors": [45, 5],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3, error_score="raise")
    best = search.fit(IRIS, SPECIES).best_estimator_[-1]
    assert len(set(search.cv_results_["mean_test_score"])) > 2
    assert (best.members_[0].estimator.n_neighbors, best.members_[0].columns) == (5, [2, 3])
    assert isinstance(model.members[0][1], DecisionTreeClassifier)


def test_the_objects_that_it_is_given_stay_unfitted():
    rule, member = combiner("bks"), GaussianNB()
    CombinedClassifier([member, member], rule).fit(IRIS, SPECIES)
    assert rule.state is None and not hasattr(member, "classes_")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": []}, "expected a list of classifiers"),
        ({"members": [StandardScaler()]}, "not a scikit-learn classifier"),
        ({"members": [("a", tree()), ("a", tree())]}, "'a' is taken"),
        ({"members": [("cv", tree())]}, "'cv' is taken"),
        ({"members": [Unfittable(), ("far", tree(), [9])]}, r"member 'far': columns \[9\]"),
        ({"members": [FrozenEstimator(tree().fit(IRIS, SPECIES))]}, "fitted on the labels"),
        ({"combiner": "meen"}, "nearest valid one is 'mean'"),
        ({"reliability": 99}, "expected a fraction"),
        ({"cv": 1}, "two folds or more"),
        ({"cv": [(np.arange(11), np.arange(5))]}, "also trains on"),
        ({}, "class 'rare' has too few samples"),
    ],
)
def test_bad_input_is_refused_before_any_fit(settings, message):
    model = CombinedClassifier(**{"members": [Unfittable()], "combiner": "bks"} | settings)
    with pytest.raises(InputError, match=message):
        model.fit(IRIS[:11], ["common"] * 10 + ["rare"])
