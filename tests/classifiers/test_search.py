from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from gridcomb.classifiers.svm.fit import fit_search, fit_svm, wants_pilot
from gridcomb.classifiers.svm.losses import LOSSES
from gridcomb.classifiers.svm.options import MAX_DEGREE, SVMOptions
from gridcomb.classifiers.svm.search import Point, search
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from tests.classifiers import problems
from tests.classifiers.problems import blobs, checkerboard, task

SEARCHES = ["thesis", "rifkin", "hsu"]
BOARD = Training(*checkerboard(500), *checkerboard(400, seed=1), 2)


class Landscape:
    """An objective with a known shape."""

    def __init__(self, score):
        self.shape, self.visited = score, []

    def score(self, point):
        self.visited.append(point)
        return self.shape(point)

    def next_phase(self, best):
        pass

    def noise(self, one, other):
        return 0.0

    def natural_C(self, parameter):
        return 1.0


def bowl(sigma, C):
    return Landscape(lambda p: 1 + np.log2(p.parameter / sigma) ** 2 + np.log2(p.C / C) ** 2)


def error(model, X, y):
    return np.mean(model.predict(X) != y)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize(("sigma", "C"), [(9, 500), (0.3, 0.4), (0.3, 500), (2, 8)])
def test_a_search_finds_the_bottom_of_a_bowl_to_within_its_step(name, sigma, C):
    best = search(bowl(sigma, C), Point(2, 8), SVMOptions(search=name))
    assert best.parameter == pytest.approx(sigma, rel=0.2 if name != "rifkin" else 0.42)
    assert 0.5 <= best.C / C <= 2


@pytest.mark.parametrize("name", SEARCHES[:2])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    "shape", [lambda k: 0.5**k, lambda k: 0, lambda k: np.inf, lambda k: np.nan]
)
def test_a_search_ends_whatever_the_scores(name, kernel, shape):
    steps = count()
    landscape = Landscape(lambda point: shape(next(steps)))
    best = search(landscape, Point(2, 8), SVMOptions(search=name, kernel=kernel))
    assert best in landscape.visited and len(landscape.visited) < 80
    assert all(point.parameter > 0 and point.C > 0 for point in landscape.visited)
    assert kernel != "poly" or best.parameter <= MAX_DEGREE


def test_hsus_grid_is_fifteen_by_fifteen_powers_of_two():
    search(landscape := bowl(1, 1), Point(2, 8), SVMOptions(search="hsu"))
    seen = [(round(np.log2(0.5 / p.parameter**2), 9), np.log2(p.C)) for p in landscape.visited]
    assert sorted(seen) == [(gamma, C) for gamma in range(-10, 5) for C in range(-2, 13)]


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize(("given", "column"), [({"sigma": 0.9}, 0), ({"C": 0.9}, 1)])
def test_a_given_parameter_stays_as_given(name, given, column):
    model = fit_svm(task(), SVMOptions(search=name, **given))
    assert (model.parameters[:, column] == 0.9).all()
    for trace in model.traces:
        assert (trace[:, 1 + column] == 0.9).all() and np.ptp(trace[:, 2 - column]) > 0


def test_losses_follow_their_formulas():
    z = np.array([-1.0, 0.0, 0.5, 2.0])
    expected = {
        "smooth": 1 / (1 + np.exp(10 * z / np.sqrt(np.mean(z**2)))),
        "errors": [1, 1, 0, 0],
        "hinge": [2, 1, 0.5, 0],
        "exponential": np.exp(-z),
        "square": [4, 1, 0.25, 1],
        "logistic": np.log(1 + np.exp(-2 * z)),
    }
    for name, loss in LOSSES.items():
        assert 1.0 * loss(z) == pytest.approx(expected[name])
        assert np.isfinite(loss(np.array([-1e6, 1e6]))).all()


def test_a_traced_score_is_the_validation_loss_of_that_candidate():
    training = task(200, 2, spread=2)
    (trace,) = fit_svm(training, SVMOptions(coverage=1, loss="hinge")).traces
    assert sorted(set(trace[:, 0])) == [1, 2, 3]
    for _, sigma, C, score in trace:
        svc = SVC(C=C, gamma=0.5 / sigma**2).fit(training.X, training.y)
        z = svc.decision_function(training.X_val) * (2 * training.y_val - 1)
        assert score == pytest.approx(np.maximum(1 - z, 0).sum(), rel=0.03)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_leads_from_a_poor_guess_to_a_narrow_kernel(loss):
    model, test = fit_svm(BOARD, SVMOptions(loss=loss)), checkerboard(2000, seed=2)
    _, sigma, C, _ = model.traces[0][0]
    assert error(model, *test) < 0.12 < error(fit_svm(BOARD, SVMOptions(sigma=sigma, C=C)), *test)


def test_noisy_labels_do_not_lead_the_search_to_a_machine_that_says_nothing():
    X, y = make_classification(4000, 20, n_informative=8, flip_y=0.4, random_state=7)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = fit_svm(Training(X[:1500], y[:1500], X[1500:2000], y[1500:2000], 2), SVMOptions())
    untuned = SVC().fit(X[:1500], y[:1500])
    assert error(model, X[2000:], y[2000:]) < 1.02 - untuned.score(X[2000:], y[2000:])


@pytest.mark.parametrize("scale", [1e-12, 1e-3, 1e4, 1e15])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_search_follows_the_scale_of_the_data(kernel, scale):
    plain = task(spread=1.5)
    scaled = replace(plain, X=plain.X * scale, X_val=plain.X_val * scale)
    one, other = (fit_svm(each, SVMOptions(kernel=kernel)) for each in (plain, scaled))
    assert np.mean(one.predict(plain.X_val) == other.predict(scaled.X_val)) > 0.97


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("data", ["blobs", "noise", "all alike"])
def test_every_kernels_search_ends_with_a_usable_model(kernel, data):
    X, y = blobs(150, spread=0.6)
    X = {"blobs": X, "noise": np.random.default_rng(0).permutation(X), "all alike": 0 * X + 1}[data]
    model = fit_svm(problems.held_out(X, y, 3, seed=0), SVMOptions(kernel=kernel))
    assert model.profiles(X).sum(axis=1) == pytest.approx(1)
    assert data != "blobs" or error(model, *blobs(300, spread=0.6, seed=3)) < 0.05


def test_shared_parameters_are_one_pair_for_all_machines():
    training = task(200, 4, spread=1.5)
    own, shared = (fit_svm(training, SVMOptions(sharing=way)) for way in ("machine", "shared"))
    assert len(np.unique(shared.parameters, axis=0)) == 1 < len(np.unique(own.parameters, axis=0))


def test_pilot_and_coverage_lose_no_accuracy():
    training = Training(*checkerboard(2500), *checkerboard(2000, seed=1), 2)
    thorough = SVMOptions(coverage=1, start=(1, 8))
    assert wants_pilot(SVMOptions(), 2500, 2) and not wants_pilot(thorough, 2500, 2)
    quick, full = fit_svm(training, SVMOptions()), fit_svm(training, thorough)
    assert full.traces[0][0, 1:3].tolist() == [1, 8]
    test = checkerboard(5000, seed=2)
    assert error(quick, *test) < error(full, *test) + 0.01


def test_earlier_parameters_take_the_place_of_the_search():
    searched = fit_svm(training := task(), SVMOptions())
    again = fit_svm(training, SVMOptions(), searched.parameters)
    assert not any(len(trace) for trace in again.traces)
    assert again.decisions(training.X) == pytest.approx(searched.decisions(training.X), abs=0.01)


@pytest.mark.parametrize("strategy", ["ova", "ovo"])
def test_a_refit_is_the_fit_on_all_rows_at_the_searched_parameters(strategy):
    training, options = task(spread=1.5), SVMOptions(strategy=strategy)
    refitted = fit_svm(training, options, refit=True)
    for trace, plain in zip(refitted.traces, fit_svm(training, options).traces, strict=True):
        assert trace[:2] == pytest.approx(plain[:2], rel=0.02)  # the search never saw them
    whole = fit_svm(training.joined(), options, refitted.parameters)
    assert refitted.decisions(training.X) == pytest.approx(whole.decisions(training.X), abs=0.02)


def test_cross_validation_judges_each_row_by_a_machine_that_never_saw_it():
    training = problems.crossed(*blobs(150, 2, spread=2), 2, seed=0, k=3)
    (machine,) = fit_search(training, SVMOptions(sigma=1, C=10), [0])
    X, y = training.X, 1 - training.y
    for fold in range(3):
        held = training.folds == fold
        expected = SVC(C=10, gamma=0.5).fit(X[~held], y[~held]).decision_function(X[held])
        assert machine.out_of_fold[held] == pytest.approx(expected, abs=0.05)
    final = fit_svm(training, SVMOptions(sigma=1, C=10)).decisions(X)[:, 0]
    assert final == pytest.approx(SVC(C=10, gamma=0.5).fit(X, y).decision_function(X), abs=0.01)


def test_balanced_weights_recover_a_rare_class():
    X, y = blobs(2000, 2, spread=2.5)
    kept = (y == 0) | (np.arange(2000) % 20 == 0)
    training, (Z, z) = (
        problems.held_out(X[kept], y[kept], 2, 0, 0.4),
        blobs(1000, 2, spread=2.5, seed=1),
    )
    plain, balanced = (fit_svm(training, SVMOptions(class_weight=w)) for w in (None, "balanced"))
    assert error(balanced, Z, z) < error(plain, Z, z) - 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "linear", "sigma": 1}, "sigma belongs to the rbf kernel"),
        ({"decoding": "dag"}, "strategy ova is decoded by"),
        ({"kernel": "poly", "search": "hsu"}, "Hsu's grid"),
        ({"C": 0}, "C: expected greater than"),
        ({"sigma": float("nan")}, "sigma"),
        ({"class_weight": [1, 2]}, "2 values for 3 classes"),
    ],
)
def test_options_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit_svm(task(), SVMOptions.parse(settings))


def test_the_plain_step_rule_walks_as_the_thesis_describes():
    """A gain of any size is a step, and the first step without one ends a walk that has begun."""
    landscape = Landscape(lambda p: 1000 + bowl(1, 32).shape(p))
    search(landscape, Point(2, 8), SVMOptions(loss="errors", step_rule="plain"))
    gap = 0.4 * (1 - 0.5**0.5)
    sigmas = [(2 * 2 ** (k / 2), 8) for k in (0, 1, 2, 3, -1, -2, -3)]
    rest = [(1, 8), (1, 32), (1, 128), (1, 32), (1 + gap, 32), (1 - gap, 32)]
    assert np.array(landscape.visited) == pytest.approx(np.array(sigmas + rest))


@pytest.mark.parametrize("folds", [None, 3])
def test_sample_weights_bound_the_coefficients_as_in_libsvm(folds):
    (X, y), weights = blobs(200, 2, spread=2), np.random.default_rng(0).uniform(0.1, 4, 200)
    training = problems.held_out(X, y, 2, 0, weights=weights)
    if folds:
        training = problems.crossed(X, y, 2, 0, folds, weights)
    model = fit_svm(training, SVMOptions(sigma=2), refit=True)
    svc = SVC(C=model.parameters[0, 1], gamma=1 / 8, tol=1e-6).fit(X, y, weights)
    assert -model.decisions(X)[:, 0] == pytest.approx(svc.decision_function(X), abs=0.01)
