"""The recursive feature machine: against scikit-learn, and on concepts that need its distance."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise_distances

from gridcomb.classifiers import rfm
from gridcomb.classifiers.table import learner
from tests.classifiers import problems
from tests.classifiers.problems import blobs


def parity(rng):
    X = rng.choice([-1.0, 1.0], size=(600, 14))
    return X, X[:, :3].prod(axis=1) > 0


def oblique(rng):
    X = rng.normal(size=(800, 16))
    return X, X[:, :8].sum(axis=1) * X[:, 8:].sum(axis=1) > 0


@pytest.mark.parametrize(("concept", "ndim"), [(parity, 1), (oblique, 2)])
def test_it_finds_features_that_matter_only_together(concept, ndim):
    X, y = concept(np.random.default_rng(0))
    X, y = X.astype(np.float32), y.astype(int)
    training = problems.crossed(X[300:], y[300:], 2, 0, 5)
    model, fixed = (learner(base).fit(training) for base in ("rfm", "kernel-ridge"))
    ours, theirs = (np.mean(m.profiles(X[:300]).argmax(axis=1) == y[:300]) for m in (model, fixed))
    assert model.stretch.ndim == ndim and ours > max(0.9, theirs + 0.1)


def test_the_learnt_distance_does_not_flatter_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 40)).astype(np.float32), rng.integers(2, size=300)
    training = problems.crossed(X, y, 2, 0, 5)
    assert np.mean(learner("rfm").finish(training).profiles.argmax(axis=1) == training.y) < 0.58


@pytest.mark.parametrize(("stretch", "ndim"), [("features", 1), ("directions", 2)])
def test_given_its_distance_it_is_scikit_learns_kernel_ridge(stretch, ndim):
    (X, y), new = blobs(90, 3), blobs(20, 3, seed=1)[0]
    training = problems.crossed(X, y, 3, 0, 3, np.random.default_rng(0).uniform(0.2, 2, 90))
    model = learner("rfm", stretch=stretch, penalty=0.2).fit(training)
    matrix = np.diag(model.stretch) if ndim == 1 else model.stretch

    def kernel(rows):
        return np.exp(-pairwise_distances(rows @ matrix, training.X @ matrix)) + 1

    reference = KernelRidge(alpha=0.2, kernel="precomputed")
    reference.fit(kernel(training.X), np.eye(3)[training.y], training.row_weights())
    assert model.outputs(new) == pytest.approx(reference.predict(kernel(new)), abs=2e-3)


def test_gradients_are_those_of_the_outputs():
    X, y = blobs(40, 3)
    width = X.shape[1]
    training = problems.crossed(X, y, 3, 0, 2)
    model = rfm._fitted(training, np.random.default_rng(0).normal(size=(width, width)), 0.1)
    # A central difference cancels the kernel's peak at the row itself.
    steps, row = 1e-2 * np.eye(width), training.X[0]
    expected = (model.outputs(row + steps) - model.outputs(row - steps)) / 2e-2
    assert -rfm._gradients(model, 0)[::40] == pytest.approx(expected.T, abs=1e-3)


def test_blocks_and_a_short_search_still_learn(monkeypatch):
    monkeypatch.setattr(rfm, "BLOCK", 70)
    monkeypatch.setattr(rfm, "SEARCH_ROWS", 50)
    training = problems.crossed(*blobs(300, 3, spread=0.5), 3, 0, 3)
    for task in training, replace(training, folds=None):
        model, profiles, _ = learner("rfm").finish(task)
        assert len(model.rows) == 300 and np.mean(profiles.argmax(axis=1) == task.y_val) > 0.95
