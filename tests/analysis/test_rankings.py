import numpy as np
import pytest
from scipy import stats

from gridcomb import analysis

CASE = ["repeat", "classifier", "train_size", "ensemble"]


def best_of(cells, keys):
    return cells.loc[cells.groupby(keys).validation_error.idxmin()]


@pytest.mark.parametrize(
    ("rank", "dim"), [(analysis.rank_rules, "combiner"), (analysis.rank_families, "family")]
)
def test_ranks_are_scipys_averaged_over_cases(results, rank, dim):
    table = best_of(analysis.cells(results), [*CASE, dim]).pivot(index=CASE, columns=dim)
    ranks = rank(results)
    assert (ranks.validation_rank.diff(dim) >= 0).all()
    ranks = ranks.sel({dim: table.error.columns.tolist()})
    for name, errors in ("test_rank", table.error), ("validation_rank", table.validation_error):
        np.testing.assert_allclose(ranks[name], stats.rankdata(errors, axis=1).mean(axis=0))
    np.testing.assert_allclose(ranks.gain, table.gain.mean())
    assert (ranks.cases == 64).all()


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
