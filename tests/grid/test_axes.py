"""Each axis and option of a grid, and each kind of data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gridcomb
from gridcomb.combiners.table import RULES, rules_of
from gridcomb.runs.export import model_of
from tests.grid.studies import FIXED, NAMES, assert_same, assert_whole, study, views
from tests.models.examples import POOLINGS

OVO = {"classifiers": {"pairs": FIXED | {"strategy": "ovo"}}}
BAYES = "sklearn.naive_bayes.GaussianNB"


def test_listed_ensembles_and_which_get_a_joint_classifier(run):
    ensembles = [["c", "a"], ["b"], ["a", "b", "c"]]
    for joints, expected in ("full", [0, 0, 1]), ("each", [1, 1, 1]), ("none", [0, 0, 0]):
        results = run(study(ensembles=ensembles, joints=joints), "out").results.squeeze()
        assert results.ensemble.values.tolist() == ["a+c", "b", "a+b+c"]
        assert results.joint_error.notnull().values.tolist() == expected
        assert results.status[:, 0].values.tolist() == ["done", "not applicable", "done"]


def test_members_and_joints_are_the_estimator_on_scaled_training_rows(run):
    done, data = run(study(classifiers=[LogisticRegression(alpha=3)])), views()
    [parts], said = done.stored.splits(0), done.predictions()
    tables = data["views"] | {"joint": np.hstack(list(data["views"].values()))}
    for name, X in tables.items():
        model = make_pipeline(StandardScaler(), LogisticRegression(alpha=3))
        model.fit(X[parts.train[:30]], data["label"][parts.train[:30]])
        ours = said.joint if name == "joint" else said.members.sel(member=name)
        assert (ours.values == model.predict(X[parts.test])).all()


def test_an_import_path_gives_what_the_object_gives(run):
    named = {
        "LogisticRegression": {"base": "sklearn.linear_model.LogisticRegression", "alpha": 100}
    }
    by_path = run(study(top={"classifiers": named}, classifiers=list(named)))
    assert_same(by_path.results, run(study(classifiers=LogisticRegression(alpha=100))).results)


def test_a_pool_combines_its_types_members_and_fits_none_twice(run):
    done = run(study(classifiers=[["fixed", BAYES]], features=["a", "b"]))
    assert_whole(done.results)
    assert done.results.classifier.values.tolist() == ["fixed", BAYES, f"fixed+{BAYES}"]
    assert done.results.attrs["fits_computed"] == 6
    *types, pool = (done.profiles(classifier=name) for name in done.results.classifier.values)
    assert (pool.values == np.hstack(types)).all() and pool.member[0] == "fixed:a"


@pytest.mark.parametrize("copies", [{}, {"subspace": 0.6}, {"subspace": 0.6, "bagging": True}])
def test_copies_of_one_classifier_differ_and_more_leave_the_first_alone(run, copies):
    def with_members(members):
        top = {"classifiers": {"bag": FIXED | copies | {"members": members}}}
        return run(study(top=top, classifiers=["bag"], features=["c"], train_sizes=[90]), "out")

    assert with_members(2).results.attrs["fits_computed"] == 3
    done = with_members(3)
    profiles = done.profiles()
    assert profiles.member.values.tolist() == ["c#1", "c#2", "c#3"]
    assert len({profiles[:, k].values.tobytes() for k in range(3)}) == 3
    assert done.results.attrs["fits_computed"] == 1 and done.results.error.notnull().all()


def test_a_variant_of_a_rule_has_its_options(run):
    grid = study(
        top={"combiners": {"near": {"base": "knn", "k": 1}}},
        combiners=["near", "knn"],
        joints="none",
    )
    done = run(grid)
    cell = done.choose(combiner="near")
    held, y = done.fold_profiles(cell, 0, "validation"), done.stored.splits(0)[0].y_validation
    distances = np.square(done.profiles().values[:, None] - held).sum(axis=(2, 3))
    assert (done.predictions(**cell).combination == NAMES[y[distances.argmin(axis=1)]]).all()


def test_a_registered_trained_rule_sees_as_many_rows_as_asked(run, request):
    request.addfinalizer(lambda: RULES.pop("count"))
    gridcomb.register_combiner(
        "count",
        lambda profiles, rows: np.tile(np.eye(3)[rows % 3], (len(profiles), 1)),
        lambda profiles, y: len(y),
    )
    data = views() | {"validation": 60, "validation_ratio": 0.5}
    sizes = {"train_sizes": np.array([20, 46]), "combiner_sizes": [12, "all"]}
    done = run(study(data, combiners=["count", "mean"], joints="none", **sizes))
    assert done.results.labels_used.values.tolist() == [30, 69]
    assert done.results.combiner_size.values.tolist() == [12, 23]
    # "all" is each cell's own validation rows.
    for size, asked, seen in (20, 23, 10), (46, 23, 23), (46, 12, 12):
        said = done.predictions(train_size=size, combiner="count", combiner_size=asked)
        assert (said.combination == NAMES[seen % 3]).all()
    too_many = done.results.status.sel(train_size=20, combiner_size=12).squeeze()
    assert too_many.values.tolist() == ["not applicable", "done"]


@pytest.mark.parametrize("folds", [None, 3])
def test_pairwise_rules_apply_to_one_against_one_members_only(run, folds):
    axes = {"classifiers": ["pairs", "fixed"], "combiners": list(POOLINGS), "joints": "none"}
    results = run(study(top=OVO, cross_validation=folds, **axes)).results
    assert_whole(results.sel(classifier="pairs"))
    assert results.validation_error.sel(classifier="pairs").max() < 0.3
    assert (results.status.sel(classifier="fixed") == "not applicable").all()


def test_cross_validation_spends_no_labels_and_judges_out_of_fold(run):
    nearest = {"one": {"base": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1}}
    axes = {"classifiers": ["one", "fixed"], "train_sizes": [60, "all"], "cross_validation": 3}
    results = run(study(top={"classifiers": nearest}, **axes)).results
    assert_whole(results)
    assert results.labels_used.values.tolist() == results.train_size.values.tolist() == [60, 180]
    assert results.member_validation_error.min() > 0.05  # a row is its own nearest neighbour


@pytest.mark.parametrize("resampling", ["holdout", "k-fold", "leave-one-out", "bootstrap"])
@pytest.mark.parametrize("grouped", [False, True])
def test_resampling_pools_its_folds_and_keeps_units_whole(run, resampling, grouped):
    n = 72 if grouped else 12 if resampling == "leave-one-out" else 60
    units = np.arange(n) // 12 if grouped else np.arange(n)
    data = views(n, names="ab") | {"resampling": resampling, "folds": 3, "validation": 0.3}
    data |= {"groups": units} if grouped else {}
    done = run(study(data, train_sizes=["all"], combiners=["mean"], joints="none"))
    said = done.predictions()
    rows = said["sample"].values
    assert done.results.error == np.mean(said.combination.values != data["label"][rows]) < 0.5
    assert done.results.test_samples == len(set(rows))
    assert (sorted(rows) == list(range(n))) == (resampling in ("k-fold", "leave-one-out"))
    for parts in done.stored.splits(0):
        sets = [set(units[rows]) for rows in (parts.train, parts.validation, parts.test)]
        assert sum(map(len, sets)) == len(set.union(*sets))


def test_iris_in_file_order(run):
    data = {"train": load_iris(return_X_y=True), "views": {"sepal": [0, 1], "petal": [2, 3]}}
    done = run(study(data, train_sizes=[6, 30, 60], classifiers=["svm-rbf"]))
    assert_whole(done.results)
    y = done.stored.splits(0)[0].y_train
    assert [np.bincount(y[:n]).tolist() for n in (6, 30, 60)] == [[2] * 3, [10] * 3, [20] * 3]
    for name in "member_error", "gain", "relative_gain", "p_value", "joint_gain", "diversity":
        assert np.isfinite(done.results[name]).all()


@pytest.mark.parametrize("each", [1, 2, 3, 5])
def test_two_tiny_classes_are_never_reversed(run, each):
    y = np.repeat([0, 1], each)
    X = (2.0 * y - 1)[:, None] * [1, 1] + 0.01 * np.arange(2 * each)[:, None]
    grid = {"data": {"train": (X, y), "test": (np.array([[-1, -1], [1, 1]]), np.array([0, 1]))}}
    if each == 1:
        with pytest.raises(gridcomb.InputError, match="class 0 is too small"):
            run(grid)
        return
    assert (run(grid).results.member_error.fillna(0) == 0).all()


def test_two_classes_with_every_rule(run):
    results = run(study(views(classes=2) | {"validation": 40}, combiners="all")).results
    assert results.sizes["combiner"] == len(rules_of("all"))
    assert_whole(results)


def test_a_data_frame_gives_what_its_arrays_give(run):
    X, y = views()["views"]["a"], views()["label"]
    frame = pd.DataFrame(X, columns=list("xyz")).assign(kind=y)[["x", "kind", "y", "z"]]
    sources = {"train": (X, y)}, {"train": frame, "label": "kind"}
    one, other = (run(study(data, classifiers=[["fixed", BAYES]])) for data in sources)
    assert_same(one.results, other.results)


def test_a_cascade_runs_beside_members_and_both_export(run):
    digits = load_digits(n_class=3)
    data = {"train": (digits.images[:150], digits.target[:150])}
    axes = {"features": ["projections", "small"], "classifiers": ["cascade", "fixed"]}
    top = {"features": {"small": {"base": "raw"}}, "classifiers": {"fixed": FIXED | {"sigma": 8}}}
    done = run(study(data, top, train_sizes=[60], joints="none", **axes))
    assert done.results.member_error.sel(classifier="cascade", features="images") < 0.3
    for classifier, variable in ("cascade", "best_member"), ("fixed", "combination"):
        said = done.predictions(classifier=classifier)
        model = model_of(done, done.choose(classifier=classifier))
        assert (model.predict(digits.images[said["sample"].values]) == said[variable]).all()


@pytest.mark.parametrize("rule", ["mean", "stack-logistic", "pairwise-max-wins"])
def test_an_exported_model_predicts_as_its_cell(run, rule):
    done = run(study(top=OVO, classifiers=["pairs"], combiners=[rule], combiner_sizes=[20]))
    said = done.predictions()
    tables = {name: X[said["sample"].values] for name, X in views()["views"].items()}
    assert (model_of(done, done.choose()).predict(tables) == said.combination).all()
