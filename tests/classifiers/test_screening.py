"""Candidates that are solved on the rows near the margin, against those solved on all."""

import numpy as np
import pytest
from sklearn.svm import SVC

from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.screening import Screen
from gridcomb.classifiers.svm.solver import Solver
from gridcomb.classifiers.training import Training

ROWS = 6000
X = np.random.default_rng(0).normal(size=(ROWS + 1000, 5)).astype(np.float32)
SIDES = np.where(np.sin(2 * X[:, 0]) + X[:, 1] > 2, 1, -1)
NEW = X[ROWS:]


def reference(sigma, C, weights=None):
    svc = SVC(C=C, gamma=0.5 / sigma**2).fit(X[:ROWS], SIDES[:ROWS], weights)
    return svc.decision_function(NEW)


@pytest.mark.parametrize("weights", [np.ones(ROWS), np.linspace(0.5, 2, ROWS)])
def test_screened_candidates_decide_as_whole_fits_do(weights):
    screen = Screen(Solver("rbf", X[:ROWS], SIDES[:ROWS], weights), ROWS)
    for sigma, C in (1.5, 8), (2.1, 8), (1.1, 8), (1.5, 32), (0.45, 8):
        solution = screen.solve(Kernel("rbf", sigma), C)
        assert (screen.narrow is None) == (sigma == 0.45)  # whose support vectors are too many
        found, expected = Expansion.of(X, [solution]).decisions(NEW), reference(sigma, C, weights)
        near = np.abs(expected) < 1
        assert found[near, 0] == pytest.approx(expected[near], abs=0.15)


@pytest.mark.parametrize("options", [{}, {"step_rule": "plain"}, {"screening": False}])
def test_the_winner_is_exact_and_only_the_default_search_is_screened(options, monkeypatch):
    narrowed, hand_back = [], Screen.hand_back

    def watched(self, *point):
        narrowed.append(self.narrow is not None)
        hand_back(self, *point)

    monkeypatch.setattr(Screen, "hand_back", watched)
    y = (SIDES < 0).astype(int)
    model = fit_svm(Training(X[:ROWS], y[:ROWS], NEW, y[ROWS:], 2), SVMOptions(**options))
    assert any(narrowed) == (not options)
    assert model.decisions(NEW)[:, 0] == pytest.approx(reference(*model.parameters[0]), abs=0.03)
