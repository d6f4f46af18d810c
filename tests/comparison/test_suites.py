"""A suite's results, and comparing runs."""

import json

import numpy as np
import pytest
from scipy import stats

from gridcomb import InputError
from gridcomb.analysis import compare, suite_gains
from gridcomb.analysis.comparison.answer import suite_answer
from gridcomb.analysis.suites import merged

POOL = {"classifier": -1, "ensemble": 0, "combiner_size": 0}


def test_each_set_keeps_its_own_figures(suite, runs):
    for name, own in runs.items():
        one = suite.sel(dataset=name, repeat=own["repeat"])
        assert one.train_samples.values.tolist() == own.train_size.values.tolist()
        for variable in "score", "weight", "member_error", "decides_as", "status":
            np.testing.assert_array_equal(one[variable], own[variable])
    assert suite.score.sel(dataset="set0", repeat=1).isnull().all()
    assert (suite.status.sel(dataset="torn") == "missing").all()


def test_unlike_pools_ensembles_and_rules_line_up(runs):
    first, second = runs["set0"], runs["set1"].isel(combiner=[3, 0])
    pools = json.loads(second.attrs["pools"])
    pools["other"] = pools.pop(second.classifier.values[-1])
    second = second.assign_coords(classifier=list(pools), ensemble=["renamed"])
    ensembles = {"renamed": second.features.values.tolist()}
    second.attrs |= {"pools": json.dumps(pools), "ensembles": json.dumps(ensembles)}
    both = merged({"b": second, "a": first}).sel(classifier="pool", ensemble="full")
    assert both.combiner.values.tolist() == ["max", "mean", "twin", "vote", "naive-bayes"]
    assert both.trained.values.tolist() == [False] * 4 + [True]
    assert (both.status.sel(dataset="b", combiner="vote") == "not applicable").all()
    for name, own in ("a", first), ("b", second):
        ours = both.error.sel(dataset=name, combiner="max", repeat=0).item()
        assert ours == own.error.isel(POOL).sel(combiner="max")[0, -1]


def test_rules_are_compared_at_the_largest_size_over_repeats(suite, runs):
    found = compare(suite)
    assert found.method.values.tolist() == [*suite.combiner.values, "best member"]
    for name, own in runs.items():
        at = own.isel(POOL).isel(train_size=-1).mean("repeat")
        np.testing.assert_allclose(found.score.sel(dataset=name), [*at.error, at.best_member_error])
    assert found.same_as.sel(method="twin") == "mean"
    assert found.attrs["n_methods"] == 5
    assert found.attrs["notes"] == ["The data set torn is left out: it has no scores."]


def test_a_suite_its_folder_and_its_runs_compare_alike(folder, suite, runs):
    ranks = compare(suite).mean_rank
    for source in folder, runs, list(runs.values()), [folder / name for name in runs]:
        assert compare(source).mean_rank.equals(ranks)


def test_keywords_narrow_it(suite, runs):
    options = {"metric": "auc", "train_size": 0.5, "repeat": 0, "dataset": ["set1", "set2"]}
    found = compare(suite, members=True, methods=["mean", "knn"], **options)
    own = runs["set2"].sel(metric="auc", repeat=0).isel(train_size=0)
    expected = own.score.isel(POOL).sel(combiner="mean"), own.member_score.sel(classifier="knn")[0]
    np.testing.assert_allclose(found.score.sel(dataset="set2"), expected)
    assert found.ranks.values[1].argmin() == np.argmax(expected)
    with pytest.raises(InputError, match="unknown train_size"):
        compare(suite, train_size=0.7)


def test_a_score_that_lacks_a_repeat_is_missing(suite):
    suite.score.loc[{"dataset": "set3", "repeat": 1, "combiner": "vote"}] = np.nan
    assert "no score for vote" in " ".join(compare(suite, drop="sets").attrs["notes"])


def test_the_same_data_twice_is_pointed_out(runs):
    found = compare({"a": runs["set1"], "b": runs["set1"], "c": runs["set2"]})
    assert "a and b hold the same data" in found.attrs["notes"][0]


def test_gain_is_that_of_the_choice_on_validation(suite, runs):
    gains = suite_gains(suite)
    for name, own in runs.items():
        at = own.isel(POOL)
        expected = at.gain.isel(combiner=at.selection_loss.argmin("combiner")).mean("repeat")
        np.testing.assert_allclose(gains.gain.sel(dataset=name), expected, atol=1e-9)
        members = own.member_validation_error.isel(train_size=-1, features=0)
        gap = (members.mean("classifier") - members.min("classifier")).mean().item()
        assert gains.factor_value.sel(dataset=name, factor="gap")[-1] == pytest.approx(gap)
    last = gains.isel(train_size=-1).dropna("dataset")
    rho = stats.spearmanr(last.factor_value.sel(factor="samples"), last.gain).statistic
    assert gains.correlation.sel(factor="samples") == pytest.approx(rho)
    interval = stats.ttest_1samp(last.gain.values, 0).confidence_interval()
    assert (last.low, last.high) == pytest.approx(interval)


@pytest.mark.parametrize(
    ("member", "headline"),
    [(0.9, "Combining pays on these 12 data sets. Use the rule vote."), (0, "Combining does not")],
)
def test_the_answer_follows_the_scores(runs, member, headline):
    twelve = merged({f"{name}{k}": one for name, one in runs.items() for k in "ab"})
    twelve.best_member_score[:] = member
    twelve.score.loc[{"combiner": "vote"}] = 0.001
    assert suite_answer(twelve).headline.startswith(headline)


def test_a_stopped_suite_is_compared_at_the_size_that_it_reached(suite):
    smaller = compare(suite, train_size=0.5)
    suite.status.loc[{"train_size": 1.0}] = "missing"
    suite.score.loc[{"train_size": 1.0}] = np.nan
    said = suite_answer(suite)
    assert said.found.mean_rank.equals(smaller.mean_rank)
    assert said.gains.train_size.values.tolist() == [0.5]
    assert "the size 50% is compared" in said.found.attrs["notes"][-1]


def test_a_joint_classifier_takes_part_unless_it_is_a_member(suite):
    assert "joint classifier" not in compare(suite).method
    suite.joint_is_member[:], suite.joint_score[:] = False, 0
    assert compare(suite).mean_rank.sel(method="joint classifier") == 1
    assert "the joint classifier ranks first" in suite_answer(suite).headline


def test_each_sets_own_members_stay_in_its_run(runs):
    own = {name: one.assign_coords(member=name + one.member) for name, one in runs.items()}
    assert "weight" in merged(runs) and "weight" not in merged(own)
