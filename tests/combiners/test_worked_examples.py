"""Small examples whose answers were worked out apart from this code."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gridcomb import combiner
from gridcomb.combiners import evidence, weights
from gridcomb.combiners.templates import fit_templates
from tests.combiners.samples import crisp, supports

close = partial(assert_allclose, rtol=0, atol=1e-6)
FIVE = np.array([[[0.1, 0.5, 0.4], [0, 0, 1], [0.4, 0.3, 0.4], [0.2, 0.7, 0.1], [0.1, 0.8, 0.2]]])
TEMPLATES = np.array([[[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]], [[0.3, 0.7], [0.4, 0.6], [0.1, 0.9]]])
PROFILE = np.array([[[0.3, 0.7], [0.6, 0.4], [0.5, 0.5]]])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("min", [0, 0, 0.1]),
        ("max", [0.4, 0.8, 1]),
        ("median", [0.1, 0.5, 0.4]),
        ("mean", [0.16, 0.46, 0.42]),
        ("harmonic-mean", [0, 0, 0.238095]),
        ("geometric-mean", [0, 0, 0.316979]),
        ("complementary-product", [0.172162, 0.538211, 1]),
        ("borda", np.array([3, 6.5, 5.5]) / 10),
        ("dynamic-weights", [0.126471, 0.441176, 0.467647]),
        ("trimmed-mean", [0.4 / 3, 1.5 / 3, 1 / 3]),
    ],
)
def test_fixed_rule(name, expected):
    close(combiner(name).supports(FIVE)[0], expected)


def test_geometric_mean_is_the_root_of_the_product():
    close(combiner("geometric-mean").supports(FIVE)[0] ** 5, [0, 0, 0.0032])


def test_highest_rank_breaks_its_ties_by_borda_count():
    best_rank, borda = np.array([1.5, 1, 1]), np.array([3, 6.5, 5.5]) / 10
    close(combiner("highest-rank").supports(FIVE)[0], (3 - best_rank + borda / 4) / 2.25)
    assert combiner("highest-rank").predict(FIVE) == [1]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("unsmoothed", [1, 2.4, 0]),
        ("smoothed", [0.049931, 0.114784, 0.001235]),
        ("xu", [0.114286, 0.342857, 0]),
    ],
)
def test_naive_bayes(form, expected):
    confusions = [[[6, 2, 0], [1, 8, 1], [1, 0, 1]], [[4, 3, 1], [3, 5, 2], [0, 0, 2]]]
    said = np.transpose([np.repeat([0, 1, 2] * 3, np.ravel(one)) for one in confusions])
    y = np.repeat([0, 1, 2], [8, 10, 2])
    found = supports("naive-bayes", crisp(said, 3), y, crisp([[1, 0]], 3), form=form)
    close(found[0], np.divide(expected, sum(expected)), atol=1e-5)


CELLS = {
    (0, 0): [10, 3, 3],
    (0, 1): [3, 0, 6],
    (0, 2): [5, 4, 5],
    (1, 0): [0, 0, 0],
    (1, 1): [1, 16, 6],
    (1, 2): [4, 4, 4],
    (2, 0): [7, 2, 4],
    (2, 1): [0, 2, 5],
    (2, 2): [0, 0, 6],
}


def behaviour_table(name):
    counts = np.array(list(CELLS.values()))
    said, y = np.repeat(list(CELLS), counts.sum(1), axis=0), np.repeat([0, 1, 2] * 9, counts.flat)
    return combiner(name).fit(crisp(said, 3), y)


def test_bks_follows_each_cell_and_the_prior_in_an_empty_one():
    found = behaviour_table("bks").supports(crisp(list(CELLS), 3))
    winners = [np.flatnonzero(row == row.max()).tolist() for row in found]
    assert winners == [[0], [2], [0, 2], [2], [1], [0, 1, 2], [0], [2], [2]]
    close(found[0], np.array([10, 3, 3]) / 16)
    close(found[3], np.array([30, 31, 39]) / 100)


def test_bks_vote_lets_the_members_settle_empty_and_tied_cells_only():
    found = behaviour_table("bks-vote").supports(crisp(list(CELLS), 3))
    winners = [np.flatnonzero(row == row.max()).tolist() for row in found]
    assert winners == [[0], [2], [0, 2], [0, 1], [1], [1, 2], [0], [2], [2]]


SIMILARITIES = {
    "euclidean": [0.956667, 0.933333],
    "s1": [0.714286, 0.666667],
    "s2": [0.833333, 0.8],
    "s3": [0.5, 0.533333],
    "s4": [0.7, 0.6],
    "i1": [0.833333, 0.8],
    "i2": [0.916667, 0.9],
    "i3": [0.583333, 0.633333],
    "i4": [0.7, 0.6],
    "i5": [0.4, 0.4],
    "c": [0.6, 0.7],
    "percent": [0.83333333, 0.8],
    "angular": [0.921635, 0.890049],
}
DISTANCES = {
    "manhattan": [1, 1.2],
    "canberra": [1.082251, 1.352381],
    "chebyshev": [0.3, 0.4],
    "minkowski": [0.412129, 0.524148],
    "chi2": [0.526361, 0.678935],
    "squared-chi2": [0.277056, 0.460952],
    "chord": [0.376624, 0.501551],
    "squared-chord": [0.141845, 0.251554],
    "hellinger": [0.217444, 0.289571],
    "bray-curtis": [0.166667, 0.2],
    "jaccard": [0.146067, 0.204082],
}


@pytest.mark.parametrize("measure", SIMILARITIES)
def test_template_similarity(measure):
    close(supports(f"dt-{measure}", TEMPLATES, [0, 1], PROFILE)[0], SIMILARITIES[measure])


@pytest.mark.parametrize("measure", DISTANCES)
def test_template_distance(measure):
    close(1 / supports(f"dt-{measure}", TEMPLATES, [0, 1], PROFILE)[0] - 1, DISTANCES[measure])


def test_euclidean_support_holds_the_distance():
    found = supports("dt-euclidean", TEMPLATES, [0, 1], PROFILE)[0]
    close(np.sqrt(6 * (1 - found)), [0.509902, 0.632456])


def test_dempster_shafer():
    state = fit_templates(TEMPLATES, np.arange(2), squared=True)
    proximities, beliefs = (part[..., 0].T for part in evidence.beliefs(PROFILE, state))
    close(proximities[0], [0.458716, 0.5, 0.568966])
    close(beliefs, [[0.279924, 0.333333, 0.428909], [0.389766, 0.333333, 0.246160]])
    close(supports("dempster-shafer", TEMPLATES, [0, 1], PROFILE)[0], [0.555825, 0.444175])
    unsquared = supports("dempster-shafer", TEMPLATES, [0, 1], PROFILE, squared=False)
    close(unsquared[0], [0.547193, 0.452807])


def fuzzy(name, percent_right, heights):
    """The rule fitted on members of these accuracies, and a profile with these first supports."""
    said = np.arange(100)[:, None] >= np.array(percent_right)
    rule = combiner(name).fit(crisp(said.astype(int), 2), np.zeros(100, int))
    return rule, np.stack([heights, 1 - np.array(heights)], axis=-1)[None]


@pytest.mark.parametrize("name", ["fuzzy-integral", "fuzzy-integral-per-class"])
@pytest.mark.parametrize(
    ("percent_right", "heights", "interaction", "expected"),
    [
        ([34, 32, 33], [0.1, 0.7, 0.5], 0.030516, 0.5),
        ([30, 40, 10], [0.2, 0.9, 0.95], 0.990649, 0.539626),
    ],
)
def test_sugeno_integral(name, percent_right, heights, interaction, expected):
    rule, profile = fuzzy(name, percent_right, heights)
    close(rule.state["fitted"]["lambdas"][0], interaction)
    close(rule.supports(profile)[0, 0], expected)


def test_choquet_integral_weighs_each_step_by_its_coalition():
    rule, profile = fuzzy("choquet", [34, 32, 33], [0.1, 0.7, 0.5])
    close(evidence.coalitions(profile, rule.state["fitted"])[1][0, :, 0], [0.32, 0.653223, 1])
    close(rule.supports(profile)[0, 0], 0.2 * 0.32 + 0.4 * 0.653223 + 0.1)


def test_committee_weights():
    close(weights.least_squares_weights(np.array([[0.04, 0.01], [0.01, 0.09]])), [8 / 11, 3 / 11])


def test_probabilistic_product():
    y = np.array([0, 0, 0, 1, 1])
    close(supports("probabilistic-product", TEMPLATES[y], y, PROFILE)[0], [2 / 9, 7 / 9])


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("edt-standardized", {}, 2.061553),
        ("edt-frechet", {}, 2.5),
        ("edt-mahalanobis", {"shrinkage": 1e-9}, 2.081666),
        ("edt-mahalanobis-per-class", {"shrinkage": 1e-9}, 2.081666),
    ],
)
def test_extended_template_distance(name, options, expected):
    # In tenths, to fit into [0, 1]: the distances do not depend on the unit.
    axes = np.linalg.cholesky([[4, 1], [1, 1]]).T * np.sqrt(1.5)
    profiles = 0.5 + np.vstack([axes, -axes])[:, None] / 10
    found = supports(name, profiles, [0] * 4, [[[0.6, 0.7]]], **options)
    close(1 / found[0, 0] - 1, expected)


def test_a_tie_goes_to_the_larger_mean_support_and_then_the_lower_index():
    profiles = [[[0.6, 0.4], [0.1, 0.9]], [[0.9, 0.1], [0.4, 0.6]], [[0.3, 0.7], [0.7, 0.3]]]
    assert_array_equal(combiner("vote").predict(profiles), [1, 0, 0])


def test_a_row_of_vetoes_becomes_uniform():
    close(combiner("min").supports(crisp([[1, 2]], 4))[0], [0.25] * 4)
    assert combiner("min").predict(crisp([[2, 1, 2]], 4)) == [2]
