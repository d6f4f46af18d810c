from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, matthews_corrcoef

from gridcomb import InputError
from gridcomb.combiners.diversity import MEASURES, diversity, oracle_error
from tests.combiners.samples import noisy_profiles


@pytest.mark.parametrize("n_members", [2, 3, 6])
def test_each_measure_follows_its_definition(n_members):
    profiles, y = noisy_profiles(200, n_members, skill=1)
    correct = profiles.argmax(2) == y[:, None]
    pairs = list(combinations(correct.T, 2))
    neither, second, first, both = np.array([confusion_matrix(*pair).ravel() for pair in pairs]).T
    voters, accuracy = correct.sum(1), correct.mean()
    discord = np.mean(voters * (n_members - voters)) / n_members
    expected = {
        "q": np.mean((both * neither - first * second) / (both * neither + first * second)),
        "correlation": np.mean([matthews_corrcoef(*pair) for pair in pairs]),
        "disagreement": np.mean([a != b for a, b in pairs]),
        "double_fault": np.mean([~a & ~b for a, b in pairs]),
        "kappa": 1 - discord / ((n_members - 1) * accuracy * (1 - accuracy)),
        "entropy": np.minimum(voters, n_members - voters).mean()
        / (n_members - np.ceil(n_members / 2)),
    }
    assert diversity(correct) == pytest.approx(expected)
    assert oracle_error(correct) == pytest.approx(np.mean(voters == 0))


@pytest.mark.parametrize(("right", "double_fault"), [(True, 0), (False, 1)])
def test_two_perfect_or_hopeless_members_are_alike(right, double_fault):
    found = diversity(np.full((5, 2), right))
    assert [found[name] for name in MEASURES] == [1, 1, 0, double_fault, 1, 0]


def test_a_perfect_member_is_unrelated_to_one_that_errs():
    found = diversity([[True, True], [True, False]])
    assert (found["q"], found["correlation"], found["disagreement"]) == (0, 0, 0.5)


def test_one_member_has_no_diversity_to_measure():
    assert np.isnan(list(diversity([[True], [False]]).values())).all()


def test_labels_are_not_taken_for_hits():
    with pytest.raises(InputError, match="expected booleans"):
        diversity([[0, 1], [1, 1]])
