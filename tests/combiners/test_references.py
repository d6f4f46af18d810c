"""Each rule against scikit-learn, SciPy or a plain loop over its formula."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from scipy.special import logit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from gridcomb import combiner
from gridcomb.combiners import ordering, ranks
from gridcomb.combiners.arrays import flat
from gridcomb.combiners.nearest import nearest
from gridcomb.combiners.table import RULES
from tests.combiners.samples import NAMES, noisy_profiles, supports

close = partial(assert_allclose, rtol=0, atol=1e-7)
CLASSES = range(4)
P, Y = noisy_profiles(y=np.repeat(CLASSES, [120, 90, 60, 30]))
NEW, NEW_Y = noisy_profiles(200, seed=1)
HITS = P.argmax(2) == Y[:, None]
TARGETS = np.eye(4)[Y]
MEANS = np.array([flat(P)[j == Y].mean(0) for j in CLASSES])


def found(name, **options):
    return supports(name, P, Y, NEW, **options)


def decided(name, **options):
    return combiner(name, **options).fit(P, Y).predict(NEW)


def shares(values):
    return values / values.sum(-1, keepdims=True)


@pytest.mark.parametrize("n_members", [1, 2, 4, 5, 30])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("max", np.max),
        ("min", np.min),
        ("geometric-mean", stats.gmean),
        ("harmonic-mean", stats.hmean),
        ("trimmed-mean", partial(stats.trim_mean, proportiontocut=0.25)),
    ],
)
def test_averages(name, reference, n_members):
    profiles, _ = noisy_profiles(20, n_members)
    close(combiner(name).supports(profiles), reference(profiles, axis=1))


@pytest.mark.parametrize("n_classes", [2, 10, 250])
def test_equal_supports_share_their_mean_rank(n_classes):
    profiles = noisy_profiles(20, 2, n_classes)[0].round(1)
    close(ordering.beaten(profiles) * (n_classes - 1) + 1, stats.rankdata(profiles, axis=2))


def test_naive_bayes_is_categorical_naive_bayes():
    reference = CategoricalNB(alpha=1 / 4, min_categories=4).fit(P.argmax(2), Y)
    close(found("naive-bayes"), reference.predict_proba(NEW.argmax(2)))


def test_weighted_vote_adds_log_odds():
    odds = np.log(3 * HITS.mean(0) / (1 - HITS.mean(0)))
    close(
        found("weighted-vote"), shares(np.array([np.bincount(s, odds, 4) for s in NEW.argmax(2)]))
    )


def test_weighted_borda_weighs_by_accuracy():
    points = (stats.rankdata(NEW, axis=2) - 1) / 3
    close(found("weighted-borda"), np.average(points, axis=1, weights=HITS.mean(0)))


def test_rank_logistic_is_one_logistic_regression_on_all_pairs():
    def pairs(profiles):
        return ((stats.rankdata(profiles, axis=2) - 1) / 3).swapaxes(1, 2).reshape(-1, 3)

    def with_ones(x):  # the ridge covers the intercept too
        return np.column_stack([x, np.ones(len(x))])

    model = LogisticRegression(alpha=ranks.RIDGE, fit_intercept=False, tol=1e-10, max_iter=1000)
    model.fit(with_ones(pairs(P)), TARGETS.ravel())
    expected = model.predict_proba(with_ones(pairs(NEW)))[:, 1]
    close(found("rank-logistic").ravel(), expected, atol=1e-5)


def test_euclidean_templates_are_nearest_centroids():
    assert_array_equal(
        decided("dt-euclidean"), NearestCentroid().fit(flat(P), Y).predict(flat(NEW))
    )


@pytest.mark.parametrize(
    ("name", "metric", "options"),
    [
        ("dt-manhattan", "cityblock", {}),
        ("dt-canberra", "canberra", {}),
        ("dt-chebyshev", "chebyshev", {}),
        ("dt-bray-curtis", "braycurtis", {}),
        ("dt-minkowski", "minkowski", {"p": 3}),
        ("dt-minkowski", "minkowski", {"p": 1.5}),
    ],
)
def test_template_distances(name, metric, options):
    close(1 / found(name, **options) - 1, cdist(flat(NEW), MEANS, metric, **options))


def test_angular_separation_is_the_cosine():
    close(found("dt-angular"), 1 - cdist(flat(NEW), MEANS, "cosine"))


def test_extended_templates_use_each_class_s_own_spread():
    covariances = [np.cov(flat(P)[j == Y].T) for j in CLASSES]
    pooled = np.average(covariances, axis=0, weights=np.bincount(Y) - 1)

    def inverse(S):
        return np.linalg.inv(0.99 * S + 0.01 * S.trace() / 12 * np.eye(12))

    for j, own in enumerate(covariances):
        for name, metric, settings in [
            ("edt-standardized", "seuclidean", {"V": own.diagonal()}),
            ("edt-frechet", "cityblock", {"w": own.diagonal() ** -0.5}),
            ("edt-mahalanobis", "mahalanobis", {"VI": inverse(pooled)}),
            ("edt-mahalanobis-per-class", "mahalanobis", {"VI": inverse(own)}),
        ]:
            close(1 / found(name)[:, j] - 1, cdist(flat(NEW), MEANS[[j]], metric, **settings)[:, 0])


def test_gaussian_likelihood_is_gaussian_naive_bayes_with_unbiased_variances():
    reference, counts = GaussianNB(var_smoothing=0).fit(flat(P), Y), np.bincount(Y)[:, None]
    reference.var_ *= counts / (counts - 1)
    close(found("gaussian-likelihood"), reference.predict_proba(flat(NEW)))


def test_dempster_shafer_with_more_than_two_classes():
    near = 1 / (1 + np.square(MEANS.reshape(4, 3, 4) - NEW[:, None]).sum(3))
    near /= near.sum(1, keepdims=True)
    others = np.stack([np.delete(1 - near, j, axis=1).prod(1) for j in CLASSES], axis=1)
    close(found("dempster-shafer"), shares((near * others / (1 - near * (1 - others))).prod(2)))


@pytest.mark.parametrize("scale", [1, 0.5, 0.2])
def test_fuzzy_integral_per_class_takes_recalls_as_densities(scale):
    result = found("fuzzy-integral-per-class", scale=scale)
    for j in CLASSES:
        g = scale * HITS[j == Y].mean(0)
        quadratic = [g.prod(), g[0] * g[1] + g[0] * g[2] + g[1] * g[2], g.sum() - 1]
        root = np.roots(quadratic).max()
        for h, value in zip(NEW[:, :, j], result[:, j], strict=True):
            measures = [(np.prod(1 + root * g[h >= level]) - 1) / root for level in h]
            close(value, np.minimum(h, measures).max())


def least_squares_on_the_simplex_s_plane(members, target):
    free = np.linalg.lstsq(members[:, :-1] - members[:, -1:], target - members[:, -1])[0]
    return np.append(free, 1 - free.sum())


def test_committees_have_the_least_squared_error():
    columns = P.swapaxes(1, 2)
    shared = least_squares_on_the_simplex_s_plane(columns.reshape(-1, 3), TARGETS.ravel())
    close(found("committee"), NEW.swapaxes(1, 2) @ shared)
    own = [least_squares_on_the_simplex_s_plane(columns[:, j], TARGETS[:, j]) for j in CLASSES]
    close(combiner("committee-per-class").fit(P, Y).state["fitted"].T, own, atol=1e-6)


def test_optimized_committee_never_errs_more_than_its_start():
    saved = []
    for seed in range(8):
        profiles, y = noisy_profiles(seed=seed)
        start, searched = (
            combiner(name).fit(profiles, y) for name in ("committee", "committee-optimized")
        )
        close(searched.state["fitted"].sum(), 1)
        saved.append((start.predict(profiles) != y).sum() - (searched.predict(profiles) != y).sum())
    assert min(saved) >= 0 < max(saved)


def test_weights_from_errors():
    close(found("performance-weights"), np.average(NEW, axis=1, weights=1 / (~HITS).mean(0)))
    close(found("single-best"), NEW[:, HITS.sum(0).argmax()])


def test_greedy_selection_nears_the_best_convex_weights():
    def brier(weights):
        return np.square(P.swapaxes(1, 2) @ weights - TARGETS).sum(1).mean()

    simplex = {"bounds": [(0, 1)] * 3, "constraints": optimize.LinearConstraint(np.ones(3), 1, 1)}
    best = optimize.minimize(brier, np.eye(3)[0], tol=1e-12, **simplex).x
    close(combiner("greedy-selection").fit(P, Y).state["fitted"], best, atol=0.02)
    close(found("greedy-selection", rounds=1), NEW[:, np.argmin([brier(w) for w in np.eye(3)])])


def test_linear_regression_is_least_squares_squeezed_into_the_unit_interval():
    scores = LinearRegression().fit(flat(P), TARGETS).predict(flat(NEW))
    low, high = (edge[:, None] for edge in (scores.min(1, initial=0), scores.max(1, initial=1)))
    close(found("linear-regression"), (scores - low) / (high - low), atol=1e-6)


def test_the_linear_stacker_is_liblinear_s():
    spread = flat(P).var(0).sum()
    machines = LinearSVC(C=2, tol=1e-8, intercept_scaling=spread**0.5)
    reference = make_pipeline(StandardScaler(with_std=False), machines).fit(flat(P), Y)
    close(logit(found("stack-svm-linear", C=2)), reference.decision_function(flat(NEW)), atol=0.1)


def test_the_gaussian_stacker_is_liblinear_s_on_the_kernel_s_features():
    few, y = P[::4], Y[::4]  # all of them are landmarks
    model = make_pipeline(Nystroem(gamma=2, n_components=len(y)), LinearSVC(C=2, tol=1e-8))
    expected = model.fit(flat(few), y).decision_function(flat(NEW))
    close(logit(supports("stack-svm-rbf", few, y, NEW, C=2, sigma=0.5)), expected, atol=0.1)


def test_stacked_logistic_regression_works_on_log_supports():
    def logs(profiles):
        return 1 - np.log(flat(profiles).clip(1e-6)) / np.log(1e-6)

    reference = LogisticRegression(alpha=1 / 3, tol=1e-10, max_iter=1000).fit(logs(P), Y)
    close(found("stack-logistic", C=3), reference.predict_proba(logs(NEW)), atol=2e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", [name for name in NAMES if RULES[name].family == "stackers"])
def test_a_stacker_learns_to_reverse_members_that_mislead(name, n_classes):
    (profiles, y), (new, new_y) = (noisy_profiles(400, 3, n_classes, seed=s) for s in (0, 1))
    rule = combiner(name).fit(np.roll(profiles, 1, axis=2), y)
    honest = np.mean(combiner("mean").predict(new) == new_y)
    assert np.mean(rule.predict(np.roll(new, 1, axis=2)) == new_y) > honest - 0.03


@pytest.mark.parametrize("name", ["stack-svm-linear", "stack-svm-rbf", "stack-mlp"])
def test_a_stacker_does_as_well_on_members_that_are_timid(name):
    timid = combiner(name).fit(0.25 + P / 100, Y).predict(0.25 + NEW / 100)
    assert np.mean(timid == decided(name)) > 0.97


def test_stacked_logistic_regression_on_many_classes_is_the_weighted_product():
    profiles, y = noisy_profiles(400, 3, 100)
    expected = supports("weighted-product", profiles, y, profiles)
    close(supports("stack-logistic", profiles, y, profiles, C=0.25), expected)


def test_knn_is_scikit_learn_s():
    reference = KNeighborsClassifier(5).fit(flat(P), Y)
    close(found("knn", k=5), reference.predict_proba(flat(NEW)))


def test_neighbours_are_exact_where_float32_cannot_tell_them_apart():
    rng = np.random.default_rng(0)
    known, x = 0.9 + 1e-6 * rng.random((1500, 8)), 0.9 + 1e-6 * rng.random((300, 8))
    assert_array_equal(nearest(x, known, 4), cdist(x, known).argsort(1)[:, :4])


def test_dynamic_selectors_follow_their_definitions():
    neighbours = NearestNeighbors(n_neighbors=7).fit(flat(P)).kneighbors(flat(NEW))[1]
    results = {name: found(name) for name in ("ola", "lca", "knora-e", "knora-u")}
    for n, (profile, near) in enumerate(zip(NEW, neighbours, strict=True)):
        said, right = profile.argmax(1), HITS[near]
        overall = right.sum(0)
        local = np.array([right[Y[near] == j, i].sum() for i, j in enumerate(said)])
        local = local / np.array([max((Y[near] == j).sum(), 1) for j in said])
        faultless = next(right[:k].all(0) for k in range(7, -1, -1) if right[:k].all(0).any())
        close(results["ola"][n], profile[overall == overall.max()].mean(0))
        close(results["lca"][n], profile[local == local.max()].mean(0))
        close(results["knora-e"][n], shares(np.bincount(said[faultless], minlength=4)))
        close(results["knora-u"][n], shares(np.bincount(said, overall, 4)))
