from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from gridcomb import combiner
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.multiclass import (
    code_matrix,
    couple,
    probabilities,
    votes,
    with_winners,
)
from gridcomb.classifiers.svm.options import DECODINGS, SVMOptions
from gridcomb.combiners.pairwise import Pairs
from tests.classifiers import problems
from tests.classifiers.problems import blobs, task

WAYS = [(strategy, decoding) for strategy, own in DECODINGS.items() for decoding in own]


def test_max_wins_breaks_a_cycle_by_the_summed_outputs():
    # Pairs come as (0, 1), (0, 2), (1, 2): 0 beats 1, 2 beats 0, 1 beats 2.
    assert votes("max-wins", "ovo", np.array([[0.1, -2, 0.5]]), 3).argmax() == 2


def test_one_more_win_outweighs_any_margin():
    assert votes("max-wins", "ovo", np.array([[1e-9, 1e-9, 1e9]]), 3).argmax() == 0


def test_dag_drops_the_loser_of_first_against_last():
    f = np.random.default_rng(0).normal(size=(200, 10))
    for row, found in zip(f, votes("dag", "ovo", f, 5).argmax(axis=1), strict=True):
        output, left = dict(zip(combinations(range(5), 2), row, strict=True)), list(range(5))
        while len(left) > 1:
            left.pop(-1 if output[left[0], left[-1]] > 0 else 0)
        assert found == left[0]


@pytest.mark.parametrize("classes", [4, 6, 7, 26])
def test_a_code_corrects_every_error_short_of_half_its_distance(classes):
    code, rng = code_matrix("ecoc", classes), np.random.default_rng(0)
    distance = min((a != b).sum() for a, b in combinations(code, 2))
    assert distance > code.shape[1] / 3
    assert (np.abs(code.sum(axis=0)) < classes).all()  # each machine has two sides
    flips = rng.random(code.shape).argsort(axis=1) < (distance - 1) // 2
    f = code * np.where(flips, -100.0, 0.1)
    assert votes("hamming", "ecoc", f, classes).argmax(axis=1).tolist() == list(range(classes))


def test_coupling_of_hastie_and_tibshiranis_example():
    p = couple(np.array([[0.9, 0.4, 0.7]]), np.full(3, 10))
    assert p[0] == pytest.approx([0.481068, 0.241639, 0.277293], abs=1e-6)


def test_coupling_recovers_consistent_probabilities():
    p, (j, k) = np.random.default_rng(0).dirichlet(np.ones(6), 50), np.triu_indices(6, 1)
    assert couple(p[:, j] / (p[:, j] + p[:, k]), np.arange(1, 7)) == pytest.approx(p, abs=1e-6)


def test_coupling_minimises_the_divergence_weighted_by_pair_sizes():
    counts, (j, k) = np.array([5, 50, 20, 1]), np.triu_indices(4, 1)
    r = np.random.default_rng(0).uniform(0.1, 0.9, 6)

    def divergence(logs):
        mu = 1 / (1 + np.exp(logs[k] - logs[j]))
        return -(counts[j] + counts[k]) @ (r * np.log(mu) + (1 - r) * np.log(1 - mu))

    expected = softmax(minimize(divergence, np.zeros(4), tol=1e-10).x)
    assert couple(r[None], counts)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [3, 5, 10])
def test_a_code_recovers_consistent_probabilities(classes):
    p = np.random.default_rng(0).dirichlet(np.ones(classes), 50)
    positive = p @ (code_matrix("ecoc", classes) > 0)
    found = probabilities("ecoc", np.log(positive / (1 - positive)), np.ones(classes))
    assert found == pytest.approx(p, abs=0.03)


def test_a_winner_leads_its_profile_even_among_ties():
    profiles = with_winners(
        np.array([[1 / 3] * 3, [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]), np.full(3, 2)
    )
    assert profiles.astype(np.float32).argmax(axis=1).tolist() == [2, 2, 2]
    assert profiles.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert profiles[2].tolist() == [0.1, 0.2, 0.7]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("strategy", "decoding"), WAYS)
def test_every_decoding_learns_and_judges_a_row_alone_as_in_a_batch(strategy, decoding, classes):
    model = fit_svm(
        task(200, classes, spread=0.6), SVMOptions(strategy=strategy, decoding=decoding)
    )
    X, y = blobs(500, classes, spread=0.6, seed=2)
    profiles, decided = model.profiles(X), model.predict(X)
    assert np.mean(decided == y) > 0.9
    assert (profiles.argmax(axis=1) == decided).all()
    assert profiles.min() >= 0 and profiles.sum(axis=1) == pytest.approx(1)
    for row in 0, 17, 499:
        assert model.predict(X[[row]]) == decided[row]
        assert model.profiles(X[[row]])[0] == pytest.approx(profiles[row], abs=1e-12)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("strategy", "decoding"), WAYS)
def test_absent_classes_keep_their_columns_and_never_win(strategy, decoding, kernel):
    (X, y), present = blobs(180, spread=0.5), np.array([0, 2, 3])
    training = problems.held_out(X, present[y], 5, seed=0)
    model = fit_svm(training, SVMOptions(kernel=kernel, strategy=strategy, decoding=decoding))
    assert np.mean(model.predict(X) == present[y]) > 0.95
    anywhere = 10 * np.random.default_rng(0).normal(size=(200, 4))
    assert not model.profiles(anywhere)[:, [1, 4]].any()


POOLINGS = {
    "pairwise-coupling": "probability",
    "pairwise-max-wins": "max-wins",
    "pairwise-dag": "dag",
}


@pytest.mark.parametrize("rule", POOLINGS)
def test_pooling_a_member_with_itself_is_that_members_own_decoding(rule):
    training = task(200, 4, spread=2)
    options = SVMOptions(strategy="ovo", decoding=POOLINGS[rule], calibration="logistic")
    model = fit_svm(training, options)
    pairs = Pairs(model.pairs(training.X_val), model.counts)
    supports = combiner(rule).supports(model.profiles(training.X_val)[:, None], pairs=pairs)
    assert supports.min() >= 0 and supports.max() <= 1
    wins = np.sort(np.rint(votes("max-wins", "ovo", model.decisions(training.X_val), 4)), axis=1)
    clear = wins[:, -1] > wins[:, -2]  # ties go by probabilities here, and by outputs there
    assert clear.mean() > 0.8
    assert (supports.argmax(axis=1) == model.predict(training.X_val))[clear].all()


def test_one_machine_taken_out_gives_its_column():
    training = task()
    model = fit_svm(training, SVMOptions())
    for index, column in enumerate(model.decisions(training.X_val).T):
        alone = model.machine(index)
        assert len(alone.vectors) == model.n_support[index]
        assert alone.decisions(training.X_val)[:, 0] == pytest.approx(column, abs=1e-4)
