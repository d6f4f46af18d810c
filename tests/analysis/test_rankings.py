import numpy as np
import pytest
from scipy import stats

from gridcomb import analysis

CASE = ["repeat", "classifier", "train_size", "ensemble"]


def best_of(cells, keys):
    return cells.loc[cells.groupby(keys).selection_loss.idxmin()]


@pytest.mark.parametrize(
    ("rank", "dim"), [(analysis.rank_rules, "combiner"), (analysis.rank_families, "family")]
)
def test_ranks_are_scipys_averaged_over_cases(results, rank, dim):
    table = best_of(analysis.cells(results), [*CASE, dim]).pivot(index=CASE, columns=dim)
    ranks = rank(results)
    assert (ranks.validation_rank.diff(dim) >= 0).all()
    ranks = ranks.sel({dim: table.error.columns.tolist()})
    for name, errors in ("test_rank", table.error), ("validation_rank", table.validation_error):
        np.testing.assert_allclose(
            ranks[name], stats.rankdata(errors.round(12), axis=1).mean(axis=0)
        )
    np.testing.assert_allclose(ranks.gain, table.gain.mean())
    assert (ranks.cases == 64).all()


def test_rules_that_decide_alike_are_ranked_once(run_of):
    """The median of two members is their mean."""
    ranks = analysis.rank_rules(run_of("rare_auc"))
    assert ranks.same_as.sel(combiner="median") == "mean"
    assert ranks.test_rank.sel(combiner="median") == ranks.test_rank.sel(combiner="mean")
    assert ranks.test_rank.sel(combiner=["mean", "greedy-selection"]).sum() == pytest.approx(3)


def test_in_auc_the_highest_ranks_first(run_of):
    ranks = analysis.rank_rules(run_of("rare_auc"), train_size=200)
    assert ranks.score.argmax(...) == ranks.test_rank.argmin(...) == ranks.gain.argmax(...)


def test_the_chosen_rule_leads_the_table_of_rules_with_the_answers_gain(run):
    first, at = (
        analysis.rule_scores(run).isel(combiner=0),
        analysis.recommend(run).isel(train_size=-1),
    )
    assert first.combiner == at.combiner
    assert first.gain.item() == pytest.approx(at.gain.sel(rival="best_member").item())


def test_no_rule_counts_as_better_than_copies(run_of):
    assert analysis.rank_rules(run_of("copies")).better.sum() == 0
    assert analysis.rank_rules(run_of("independent")).better.sel(combiner="mean") == 1


def test_a_failed_rule_ranks_last(run_of):
    assert analysis.rank_rules(run_of("failing")).cases.to_series().to_dict() == {
        "mean": 1,
        "broken": 0,
    }


def test_trained_and_fixed_rules_are_each_chosen_on_validation(results):
    keys = ["trained", "classifier", "train_size", "combiner_size"]
    errors = best_of(analysis.cells(results), ["repeat", *keys]).groupby(keys).error.mean()
    found = analysis.trained_against_fixed(results).advantage
    np.testing.assert_allclose(found.values.ravel(), errors[False] - errors[True], atol=1e-12)


def test_gain_against_diversity_is_spearmans(results):
    best = best_of(analysis.cells(results), CASE)
    found = analysis.gain_against_diversity(results).correlation
    for measure in found.measure.values:
        expected = stats.spearmanr(best[measure], best.relative_gain).statistic
        assert found.sel(measure=measure).item() == pytest.approx(expected)
