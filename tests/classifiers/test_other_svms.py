from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from gridcomb.classifiers.svm import nystrom
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.table import learner
from gridcomb.packing import pack, unpack
from tests.classifiers import problems
from tests.classifiers.problems import blobs, checkerboard, kernel_matrix, task

BOTH = [learner("svm-approximate", rank=40), learner("svm-crammer-singer")]
both = pytest.mark.parametrize("chosen", BOTH, ids=lambda chosen: chosen.base)


def test_at_full_rank_the_approximate_svm_minimises_the_squared_hinge_loss():
    training = task(60, 2, spread=2)
    model = learner("svm-approximate", sigma=2, C=1).fit(training)
    K, sides = kernel_matrix(Kernel("rbf", 2), training.X, training.X), 1 - 2 * training.y

    def objective(w):
        short = np.maximum(1 - sides * (K @ w[:-1] + w[-1]), 0)
        return w[:-1] @ K @ w[:-1] / 2 + short @ short

    w = minimize(objective, np.zeros(61)).x
    assert model.decisions(training.X)[:, 0] == pytest.approx(K @ w[:-1] + w[-1], abs=0.03)


def test_the_approximate_search_finds_a_narrow_kernel_whatever_stays_in_memory(monkeypatch):
    training, (X, y) = problems.held_out(*checkerboard(3000), 2, 0), checkerboard(1000, seed=1)
    chosen = learner("svm-approximate", rank=100)
    profiles = chosen.fit(training).profiles(X)
    monkeypatch.setattr(nystrom, "MEMORY", 0)
    assert np.mean(profiles.argmax(axis=1) != y) < 0.06
    assert (chosen.fit(training).profiles(X) == profiles).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_crammer_and_singers_svm_decides_as_the_library_does(classes):
    training = task(300, classes, spread=1.5)
    model, center = learner("svm-crammer-singer", C=0.1).fit(training), training.X.mean(axis=0)
    svm = LinearSVC(C=0.1, multi_class="crammer_singer").fit(training.X - center, training.y)
    decided = model.profiles(training.X_val).argmax(axis=1)
    assert np.mean(decided == svm.predict(training.X_val - center)) > 0.97


@both
@pytest.mark.parametrize("folds", [None, 3])
def test_probabilities_are_calibrated_and_survive_storing(chosen, folds):
    rows, (X, y) = blobs(900, 4, spread=1.5), blobs(2000, 4, spread=1.5, seed=1)
    training = problems.crossed(*rows, 5, 0, folds) if folds else problems.held_out(*rows, 5, 0)
    model, held, _ = chosen.finish(training)
    stored, p = unpack(*pack(model)), model.profiles(X)
    stored.check(5)
    assert (stored.profiles(X) == p).all() and not p[:, 4].any()
    right = np.mean(p.argmax(axis=1) == y)
    assert right > 0.6 and p.max(axis=1).mean() == pytest.approx(right, abs=0.06)
    assert np.mean(held.argmax(axis=1) == training.y_val) == pytest.approx(right, abs=0.08)


@both
def test_weights_move_the_boundary(chosen):
    plain = task(300, 2, spread=3)
    heavy = replace(plain, weights=1.0 + 9 * plain.y)  # calibration sees no weights
    scores = []
    for training in plain, heavy:
        model = chosen.fit(training)
        f = (
            -model.decisions(plain.X)[:, 0]
            if hasattr(model, "decisions")
            else model.scores(plain.X)[:, 1]
        )
        scores.append(np.mean(f > 0))
    assert scores[1] > scores[0] + 0.1


@both
@pytest.mark.parametrize("rows", [2, 6])
@pytest.mark.parametrize("constant", [False, True])
def test_tiny_and_constant_tables_give_probabilities(chosen, rows, constant):
    X, y = blobs(rows, 2)
    X = np.ones_like(X) if constant else X
    for training in problems.held_out(X, y, 2, 0), problems.crossed(X, y, 2, 0, 2):
        assert chosen.finish(training).classifier.profiles(X).sum(axis=1) == pytest.approx(1)
