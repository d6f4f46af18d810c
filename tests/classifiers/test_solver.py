from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from gridcomb import InputError, svm_path
from gridcomb.classifiers.svm import solver as solver_module
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.kernels import Kernel, transform
from gridcomb.classifiers.svm.solver import Evaluator, Solver
from tests.classifiers.problems import blobs, checkerboard, kernel_matrix

SLACK = 3e-3  # the solver's tolerance of 0.001, and what float32 may add on either side
FLAWS = ["none", "duplicates", "contradictions", "constant column", "all alike", "one positive"]
FLAWS += ["far off", "one outlier", "binary"]


def problem(n, width, flaw, seed, dtype=float):
    X, y = blobs(n, 2, width, seed=seed)
    y = 2 * y - 1
    if flaw == "duplicates":
        X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    elif flaw == "contradictions":
        X, y = np.vstack([X, X[: n // 2]]), np.hstack([y, -y[: n // 2]])
    elif flaw == "constant column":
        X[:, 0] = 3
    elif flaw == "all alike":
        X[:] = X[0]
    elif flaw == "one positive":
        y = np.where(np.arange(n) == n - 1, 1, -1)
    elif flaw == "far off":
        X += 1e4
    elif flaw == "one outlier":
        X[0] *= 1e4
    elif flaw == "binary":
        X = 1.0 * (X > 0)
    return X.astype(dtype), y


def assert_optimal(solution, X, y, weights=1.0):
    """The Karush-Kuhn-Tucker conditions on every sample, in float64 from the formula."""
    assert solution.converged
    alpha, bound = np.zeros(len(y)), solution.C * weights
    alpha[solution.support] = solution.coef * y[solution.support]
    assert (alpha >= 0).all() and (alpha <= bound * (1 + 1e-9)).all()
    assert abs(solution.coef.sum()) <= 1e-9 * alpha.sum()
    f = kernel_matrix(solution.kernel, X, X[solution.support]) @ solution.coef + solution.bias
    margins = y * f
    assert margins[alpha < bound * (1 - 1e-9)].min(initial=1) >= 1 - SLACK
    assert margins[alpha > 0].max(initial=1) <= 1 + SLACK
    return f


def powers(low, high):
    return st.integers(2 * low, 2 * high).map(lambda k: 10 ** (k / 2))


@pytest.mark.parametrize("flaw", FLAWS)
@settings(max_examples=20)
@given(
    n=st.integers(2, 120),
    width=st.integers(1, 8),
    seed=st.integers(0, 1000),
    dtype=st.sampled_from([np.float32, np.float64]),
    path=st.lists(st.tuples(powers(-2, 3), powers(-4, 4)), min_size=1, max_size=4),
)
def test_every_gaussian_fit_along_a_path_is_optimal(flaw, n, width, seed, dtype, path):
    X, y = problem(n, width, flaw, seed, dtype)
    solver = Solver("rbf", X, y)
    for sigma, C in path:
        solution = solver.solve(Kernel("rbf", sigma), C)
        f = assert_optimal(solution, X, y)
        assert Expansion.of(X, [solution]).decisions(X)[:, 0] == pytest.approx(f, abs=SLACK)
        assert Evaluator(solver, X)(solution) == pytest.approx(f, abs=SLACK)


@pytest.mark.parametrize("flaw", FLAWS[:6])
@pytest.mark.parametrize(
    "kernel", [Kernel("linear"), Kernel("poly", 2), Kernel("sigmoid", 0.5, 1)], ids=lambda k: k.name
)
@settings(max_examples=6)
@given(
    n=st.integers(2, 120),
    seed=st.integers(0, 1000),
    Cs=st.lists(powers(-4, 1), min_size=1, max_size=3),
)
def test_other_kernels_with_sample_weights_are_optimal(kernel, flaw, n, seed, Cs):
    X, y = problem(n, 3, flaw, seed)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(y))
    solver = Solver(kernel.name, X, y, weights)
    for C in Cs:
        assert_optimal(solver.solve(kernel, C), X, y, weights)


@pytest.mark.parametrize("flaw", FLAWS[:6])
@pytest.mark.parametrize("sigma", [1e-90, 1e-6, 1e6, 1e90])
@pytest.mark.parametrize("C", [1e-90, 1e-9, 1e6])
def test_extreme_parameters_are_solved(flaw, sigma, C):
    X, y = problem(40, 3, flaw, 0)
    assert_optimal(Solver("rbf", X, y).solve(Kernel("rbf", sigma), C), X, y)


@pytest.mark.parametrize(
    ("width", "memory"), [(2, 2**26), *product([40, 200], [2**16, 2**23, 2**28])]
)
def test_samples_outside_the_pool_are_optimal_too_whatever_the_cache(width, memory):
    X, y = checkerboard(6000 if width == 2 else 4000)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, 2)))[0]
    X, y = X @ rotation.T, 2 * y - 1
    solver = Solver("rbf", X, y, memory=memory)
    evaluate = Evaluator(solver, X[:500])
    for sigma, C in (0.5, 4), (0.25, 4), (0.25, 64), (0.06, 4), (0.25, 32), (0.5, 2):
        solution = solver.solve(Kernel("rbf", sigma), C)
        f = assert_optimal(solution, X, y)
        assert evaluate(solution) == pytest.approx(f[:500], abs=SLACK)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-6), (np.float64, 1e-14)])
def test_the_exponential_is_as_exact_as_its_type(dtype, error):
    distances = np.append(np.linspace(0, 20, 10_001), [1e4, 1e30]).astype(dtype)
    values = distances.copy()
    transform(values, *Kernel("rbf", 1).form)
    assert values == pytest.approx(np.exp(-distances.astype(float) / 2), rel=error, abs=1e-18)


def test_a_fit_goes_on_from_the_most_similar_one():
    X, y = problem(500, 4, "none", 0)
    solver = Solver("rbf", X, y)
    first, _, again = (solver.solve(Kernel("rbf", sigma), 4) for sigma in (2, 0.3, 2))
    assert again.support.tolist() == first.support.tolist()
    assert again.coef == pytest.approx(first.coef, abs=1e-12)


def test_a_column_that_is_constant_in_training_still_counts_in_new_samples():
    (X, y), (Z, _) = problem(200, 8, "none", 0), blobs(50, 2, 8, seed=1)
    X[:, ::2] = 0.5
    solver = Solver("rbf", X, y)
    solution = solver.solve(Kernel("rbf", 3), 4)
    f = kernel_matrix(solution.kernel, Z, X[solution.support]) @ solution.coef + solution.bias
    assert Evaluator(solver, Z)(solution) == pytest.approx(f, abs=SLACK)
    assert Expansion.of(X, [solution]).decisions(Z)[:, 0] == pytest.approx(f, abs=SLACK)


def test_more_support_vectors_than_a_block_holds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4600, 6)), rng.choice([-1, 1], 4600)
    solver = Solver("rbf", X, y)
    for C in 0.5, 1:
        solution = solver.solve(Kernel("rbf", 0.5), C)
        assert len(solution.support) > solver_module.BLOCK + solver_module.PART
        assert_optimal(solution, X, y)


def test_rows_sorted_by_class_are_solved():
    X, y = problem(3000, 4, "none", 0)
    X, y = X[np.argsort(y)], np.sort(y)
    assert_optimal(Solver("rbf", X, y).solve(Kernel("rbf", 2), 1), X, y)


def test_a_prefix_is_solved_alone_and_then_grown():
    X, y = problem(400, 4, "none", 0)
    solver, kernel = Solver("rbf", X, y), Kernel("rbf", 2)
    assert_optimal(solver.solve(kernel, 4, n=300), X[:300], y[:300])
    assert_optimal(solver.solve(kernel, 4), X, y)


@pytest.mark.parametrize("side", [-1, 1])
def test_one_class_gives_a_constant_machine(side):
    solution = Solver("rbf", np.eye(4), np.full(4, side)).solve(Kernel("rbf", 1), 1)
    assert (len(solution.support), solution.bias) == (0, side)


def test_a_hopeless_fit_stops_at_its_step_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(solver_module, "STEPS", 100_000)
    X, y = problem(60, 2, "contradictions", 0)
    with pytest.warns(ConvergenceWarning, match="step limit"):
        decisions = svm_path(X, y, X, [(30, 1e30)])
    assert np.isfinite(decisions).all()


def test_path_agrees_with_svc_in_any_order():
    (X, y), (Z, _) = problem(500, 5, "none", 0), blobs(200, 2, 5, seed=1)
    candidates = [(2, 1), (2, 16), (0.7, 16), (8, 0.1), (8, 100), (2, 1)]
    expected = np.array(
        [
            SVC(C=C, gamma=0.5 / sigma**2, tol=1e-6).fit(X, y).decision_function(Z)
            for sigma, C in candidates
        ]
    )
    assert svm_path(X, y, Z, candidates) == pytest.approx(expected, abs=0.01)
    assert svm_path(X, y, Z, candidates[::-1]) == pytest.approx(expected[::-1], abs=0.01)


def test_path_takes_no_candidates_and_no_rows_to_evaluate():
    X, y = problem(20, 2, "none", 0)
    assert svm_path(X, y, X, []).shape == (0, 20)
    assert svm_path(X, y, X[:0], [(1, 1)]).shape == (1, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1]}, r"-1 and \+1"),
        ({"y": [-1, 1, 1]}, "each of 2 rows"),
        ({"X": [[0, np.nan], [1, 1]]}, "X must be a table of finite"),
        ({"X_eval": [[1, 2, 3]]}, "X_eval has 3"),
        ({"candidates": [(0, 1)]}, "positive"),
        ({"candidates": [(1, np.nan)]}, "positive"),
    ],
)
def test_path_refuses_bad_input(change, message):
    good = {"X": np.eye(2), "y": [-1, 1], "X_eval": np.eye(2), "candidates": [(1, 1)]}
    with pytest.raises(InputError, match=message):
        svm_path(**good | change)
