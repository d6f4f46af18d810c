"""The types for tables: against scikit-learn, and in what their validation outputs have seen."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_t
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from gridcomb.classifiers import kernel_ridge
from gridcomb.classifiers.pool import default_pool
from gridcomb.classifiers.table import CLASSIFIERS, learner
from gridcomb.classifiers.training import Training
from gridcomb.classifiers.trees import Trees
from gridcomb.errors import InputError
from gridcomb.packing import pack, unpack
from tests.classifiers import problems
from tests.classifiers.problems import blobs

TYPES = ["forest", "extra-trees", "boosting", "logistic", "discriminant", "knn", "kernel-ridge"]
TYPES += ["rfm"]


def crossed(n=120, classes=3, spread=1.0):
    X, y = blobs(n, classes, spread=spread)
    return problems.crossed(X.astype(np.float32), y, classes, seed=0, k=3)


def copied_noise():
    """Random labels, which only a row's own copies give away."""
    rng, groups = np.random.default_rng(0), np.tile(np.arange(150), 3)
    X, y = rng.normal(size=(150, 30)).astype(np.float32)[groups], rng.integers(2, size=150)[groups]
    return Training(X, y, X, y, 2, folds=groups % 5, groups=groups * 7)


@pytest.mark.parametrize("base", TYPES)
def test_no_row_is_judged_by_a_fit_that_saw_its_group(base):
    training = copied_noise()
    profiles = learner(base).finish(training).profiles
    assert np.mean(profiles.argmax(axis=1) == training.y) < 0.62


@pytest.mark.parametrize("block", [100, 449])
def test_blocks_of_kernel_ridge_keep_groups_unseen_and_still_learn(monkeypatch, block):
    monkeypatch.setattr(kernel_ridge, "BLOCK", block)
    for training, least, most in (copied_noise(), 0.35, 0.62), (crossed(450, spread=0.5), 0.95, 1):
        profiles = learner("kernel-ridge").finish(training).profiles
        assert least < np.mean(profiles.argmax(axis=1) == training.y) <= most


@pytest.mark.parametrize("base", TYPES)
def test_a_class_of_one_row_is_absent_from_its_own_fold(base):
    training = crossed(spread=0.4)
    y = np.r_[3, training.y[1:]]
    model, profiles, _ = learner(base).finish(replace(training, y=y, y_val=y, n_classes=5))
    model.check(5)
    assert profiles.sum(axis=1) == pytest.approx(1) and profiles[0, 3] < 0.05
    assert np.mean(profiles.argmax(axis=1) == y) > 0.95


@pytest.mark.parametrize("base", TYPES)
@pytest.mark.parametrize("width", [1, 300])
def test_constant_rows_give_no_class_away(base, width):
    training = problems.crossed(np.zeros((40, width), np.float32), np.arange(40) % 2, 2, 0, 5)
    model = learner(base).fit(training)
    model.check(2)
    assert model.profiles(training.X[:1])[0] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("base", TYPES)
def test_many_classes_of_few_rows(base):
    y, rng = np.arange(160) % 40, np.random.default_rng(0)
    X = (rng.normal(size=(40, 10))[y] + 0.05 * rng.normal(size=(160, 10))).astype(np.float32)
    profiles = learner(base).finish(problems.crossed(X, y, 40, 0, 4))[0].profiles(X)
    assert np.mean(profiles.argmax(axis=1) == y) > 0.95


@pytest.mark.parametrize("base", [*TYPES, "mlp"])
@pytest.mark.parametrize("heavy", [0, 1])
def test_weights_settle_labels_that_contradict_each_other(base, heavy):
    X, y = blobs(100, 2, spread=0.4)
    weights = np.repeat([0.0, 1.0] if heavy else [9.0, 1.0], 100)
    training = problems.crossed(np.r_[X, X], np.r_[y, 1 - y], 2, 0, 3, weights)
    decided = learner(base).fit(training).profiles(X).argmax(axis=1)
    assert np.mean(decided == (1 - y if heavy else y)) > 0.85


@pytest.mark.parametrize("base", [*TYPES, "mlp"])
def test_a_refit_learns_from_the_validation_rows(base):
    X, y = blobs(200, 2, spread=0.4)
    new = X[:60] + 20
    training = Training(X[:140], y[:140], np.r_[X[140:], new], np.r_[y[140:], y[:60]], 2)
    one = learner(base)
    judged = one.finish(training).classifier
    refitted = one.refit(training, judged).profiles(new)
    assert (refitted == one.fit(training, refit=True).profiles(new)).all()
    assert refitted[range(60), y[:60]].mean() > judged.profiles(new)[range(60), y[:60]].mean()


@pytest.mark.parametrize("base", TYPES)
def test_results_depend_on_neither_threads_nor_batch_nor_storage(base):
    training, X, filters = crossed(), blobs(700, seed=3)[0], list(warnings.filters)
    profiles = learner(base).fit(training).profiles(X)
    with ThreadPoolExecutor(2) as pool:
        models = list(pool.map(lambda n: learner(base).fit(training, threads=n), [2, 3]))
    for model in models:
        assert (unpack(*pack(model)).profiles(X) == profiles).all()
    assert model.profiles(X[600:601]) == pytest.approx(profiles[600:601], abs=1e-12)
    assert model.profiles(X[:0]).shape == (0, 3)
    assert [one for one in warnings.filters if one not in filters] == []


@pytest.mark.parametrize("base", TYPES)
def test_every_array_that_is_cut_short_or_spoilt_is_refused(base):
    training = crossed()
    tree, arrays = pack(learner(base).fit(training))
    for name, array in arrays.items():
        spoilt = np.full_like(array, np.nan if array.dtype.kind == "f" else 10**6)
        for wrong in array[:0], spoilt:
            model = unpack(tree, arrays | {name: wrong})
            with pytest.raises(InputError):
                model.check(3)
                model.profiles(training.X)


def test_trees_that_loop_or_read_beyond_a_row_are_refused():
    forest = learner("forest", trees=2).fit(training := crossed())
    with pytest.raises(InputError, match="children"):
        replace(forest.trees, children=np.zeros_like(forest.trees.children)).check(3)
    with pytest.raises(InputError, match="width"):
        forest.profiles(training.X[:, 1:])


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_joined_trees_predict_as_scikit_learn_even_at_their_thresholds(splitter):
    X, target = crossed().X, np.random.default_rng(0).normal(size=120)
    references = [DecisionTreeRegressor(splitter=splitter, max_depth=d) for d in (1, 3, None)]
    parts = []
    for reference in references:
        tree = Trees.grown(reference, X, target, np.ones(120))
        values = reference.tree_.value[reference.tree_.children_left < 0].ravel()
        parts.append(tree.filled(np.arange(len(values)), np.zeros(len(values)), values))
    edges = np.repeat(reference.tree_.threshold[:, None], X.shape[1], axis=1)
    rows = np.r_[X, edges, blobs(1200, seed=1)[0]].astype(np.float32)
    expected = sum(reference.predict(rows) for reference in references)
    assert Trees.joined(parts).sums(rows, 1)[:, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("base", "settings", "reference"),
    [
        ("logistic", {"C": 0.5}, LogisticRegression(alpha=2)),
        ("knn", {"neighbours": 5}, KNeighborsClassifier(5, weights="distance", p=1)),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_scikit_learns(base, settings, reference, classes):
    training, X = crossed(classes=classes, spread=2), blobs(50, classes, spread=2, seed=1)[0]
    expected = reference.fit(training.X, training.y).predict_proba(X)
    assert learner(base, **settings).fit(training).profiles(X) == pytest.approx(expected, abs=0.02)


def test_kernel_ridge_leaves_a_group_out_as_a_fit_without_it_would():
    weights = np.random.default_rng(0).uniform(0.2, 2, 60)
    training = replace(crossed(60), groups=np.arange(60) % 45, weights=weights)
    model, outputs = kernel_ridge._fitted(training, kernel_ridge.Setting(1, 0.2))
    K, Y = laplacian_kernel(training.X, gamma=1 / model.reach) + 1, np.eye(3)[training.y]
    for held in (training.groups == group for group in (0, 20)):
        reference = KernelRidge(alpha=0.2 * weights.mean(), kernel="precomputed")
        reference.fit(K[~held][:, ~held], Y[~held], weights[~held])
        assert outputs[held] == pytest.approx(reference.predict(K[held][:, ~held]), abs=1e-3)


def test_discriminants_see_a_small_difference_between_columns_that_agree():
    shared, small = np.random.default_rng(0).normal(size=(2, 200))
    X = np.column_stack([shared, shared + 0.003 * small, shared]).astype(np.float32)
    training = problems.crossed(X, (small > 0).astype(int), 2, 0, 5)
    profiles = learner("discriminant").finish(training).profiles
    assert np.mean(profiles.argmax(axis=1) == training.y) > 0.9


def test_quadratic_discriminants_are_students_densities():
    training = crossed()
    X, model = training.X, learner("discriminant", pooling=0, penalty=1e-6).fit(training)
    own = [X[training.y == label] for label in range(3)]
    expected = [multivariate_t(c.mean(axis=0), np.cov(c.T, ddof=0), 8).logpdf(X) for c in own]
    assert np.ptp(model.log_densities(X) - np.transpose(expected)) < 0.01


@pytest.mark.parametrize("rows", [10, 1000, 20_000, 100_000, 10**6])
@pytest.mark.parametrize("width", [2, 50, 20_000])
@pytest.mark.parametrize("classes", [2, 26, 1000])
def test_the_default_pool_always_has_something_to_combine(rows, width, classes):
    pool = default_pool(rows, width, classes)
    assert len(set(pool)) == len(pool) >= 2 and set(pool) <= CLASSIFIERS.keys()


@pytest.mark.parametrize("base", [base for base in TYPES if base not in ("forest", "extra-trees")])
def test_the_outputs_of_equal_rows_do_not_give_their_labels_away(base):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(400, 3)).astype(np.float32), rng.integers(2, size=400)
    training = problems.crossed(X, y, 2, seed=0, k=5)
    profiles = learner(base).finish(training).profiles
    kinds = training.X @ [1, 2, 4] + 8 * training.folds
    assert max(np.ptp(profiles[kinds == kind, 0]) for kind in np.unique(kinds)) < 1e-3
