import numpy as np
import pytest
from scipy import stats

from gridcomb import InputError, analysis
from gridcomb.analysis.recommendation import Verdict

CHOICE = ["classifier", "ensemble", "combiner", "combiner_size"]


def test_the_choice_is_the_cell_with_the_lowest_selection_loss(results):
    found = analysis.recommend(results, repeat=0)
    for size in results.train_size.values:
        cells = analysis.cells(results.sel(repeat=[0], train_size=[size]))
        best, at = cells.loc[cells.selection_loss.idxmin()], found.sel(train_size=size)
        assert [at[dim].item() for dim in CHOICE] == best[CHOICE].tolist()
        assert at.error.sel(model="combination") == best.error


def test_no_choice_depends_on_test_errors(results):
    rng = np.random.default_rng(0)
    tested = ["error", "gain", "member_error", "best_member_error", "joint_error"]
    tested += ["score", "member_score", "best_member_score", "joint_score"]
    shuffled = results.assign({n: results[n] * rng.random(results[n].shape) for n in tested})
    names = [*CHOICE, "rival_name", "single", "recommended"]
    assert analysis.recommend(shuffled)[names].equals(analysis.recommend(results)[names])
    for rank, dim in (analysis.rank_rules, "combiner"), (analysis.rank_families, "family"):
        assert rank(shuffled)[dim].values.tolist() == rank(results)[dim].values.tolist()


def test_the_rival_is_the_best_member_of_any_ensemble(results):
    found = analysis.recommend(results, repeat=1).validation_error.sel(model="best_member")
    best = results.member_validation_error.min(["classifier", "features"]).sel(repeat=1)
    np.testing.assert_allclose(found, best)


def test_one_cell_is_tested_as_scipy_would_from_its_predictions(run):
    cell = run.choose(classifier="svm-rbf", train_size=60, ensemble="projections+profiles+rings")
    said = run.predictions(**cell)
    for source in run, run.results:
        curve = analysis.gain_curve(source, **cell).squeeze()
        for rival in "best_member", "joint":
            ours, theirs = ((said[m] == said.truth).values for m in ("combination", rival))
            test = stats.binomtest(np.sum(ours & ~theirs), np.sum(ours != theirs))
            one = curve.sel(rival=rival)
            assert one.p_value.item() == pytest.approx(test.pvalue)
            assert one.low < one.gain.item() == pytest.approx(ours.mean() - theirs.mean())
            assert one.gain < one.high


def test_results_alone_never_give_a_smaller_p_than_the_run(run):
    exact, alone = (analysis.gain_curve(one, repeat=0) for one in (run, run.results))
    assert exact.paired.all()
    assert not alone.paired.all()
    np.testing.assert_allclose(alone.gain, exact.gain)
    assert (alone.p_value >= exact.p_value * (1 - 1e-9)).all()


def test_groups_are_the_units_of_evidence(run_of):
    run = run_of("groups")
    said = run.predictions()
    lead = 1 * (said.combination == said.truth) - 1 * (said.best_member == said.truth)
    leads = np.bincount(said.group, lead)
    test = stats.permutation_test(
        [leads[leads != 0]], np.sum, permutation_type="samples", n_resamples=np.inf
    )
    found = analysis.recommend(run).sel(rival="best_member").squeeze()
    assert found.p_value.item() == pytest.approx(test.pvalue)


def test_under_folds_the_default_keeps_most_of_the_level_and_other_rules_share_the_rest(run_of):
    def factor(results):
        found = analysis.recommend(results).sel(rival="best_member")
        return found.combiner.item(), (found.corrected_p / found.p_value).item()

    results = run_of("groups").results.copy(deep=True)
    assert factor(results) == ("mean", pytest.approx(1 / 0.8))
    assert factor(results.sel(combiner=["mean"])) == ("mean", 1)
    results.selection_loss.loc[{"combiner": "dt-euclidean"}] = 0
    assert factor(results) == ("dt-euclidean", pytest.approx(3 / 0.2))
    assert factor(results.drop_sel(combiner="mean")) == ("dt-euclidean", pytest.approx(3))


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("name", "verdict"),
    [("copies", Verdict.COPIES), ("noise", Verdict.GUESSING), ("independent", Verdict.GAIN)],
)
def test_only_a_real_gain_is_claimed(run_of, name, verdict, whole):
    run = run_of(name)
    found = analysis.recommend(run if whole else run.results)
    assert found.p_value.sel(rival="best_member") < 1e-6  # a test alone would be fooled
    assert found.verdict.item() == verdict
    assert analysis.answer_of(found).verdict.startswith("No gain") == (name != "independent")


@pytest.mark.parametrize(
    ("member", "joint", "verdict"),
    [
        ((20, 2), (20, 2), Verdict.BOTH),
        ((20, 2), (6, 4), Verdict.MEMBER_ONLY),
        ((20, 2), (2, 20), Verdict.JOINT_BETTER),
        ((6, 4), (20, 2), Verdict.NO_GAIN),
        ((6, 4), (2, 20), Verdict.JOINT_BETTER),
        ((2, 20), (2, 20), Verdict.WORSE),
    ],
)
def test_the_verdict_follows_the_two_tests(run_of, member, joint, verdict):
    results = run_of("odd_names").results.isel(combiner=[0], train_size=[1]).copy(deep=True)
    for rival, prefix, (wins, losses) in ("best_member", "", member), ("joint", "joint_", joint):
        results[f"{prefix}wins"][:], results[f"{prefix}losses"][:] = wins, losses
        lead = (wins - losses) / results.test_samples.item()
        results[f"{rival}_score"][:] = 0.3 + lead
    results["score"][:] = 0.3
    found = analysis.recommend(results)
    assert found.verdict.item() == verdict
    assert ("pays" in analysis.answer_of(found).verdict) == (verdict == Verdict.BOTH)


def test_the_sizes_are_corrected_for(run):
    found = analysis.recommend(run, repeat=0).sel(rival="best_member")
    assert found.corrected_p.min().item() == pytest.approx(4 * found.p_value.min().item(), 1e-9, 0)
    beats = (found.corrected_p < 0.05) & (found.gain > 0)
    assert (found.beats == beats).all()


def test_labels_are_compared_on_the_single_classifiers_curve(results):
    results = results.assign(labels_used=("train_size", [120, 240, 240, 240]))
    found = analysis.recommend(results)
    first = found.isel(train_size=0)
    measured = found.error.sel(model=first.single.item(), train_size=120).item()
    assert first.equal_labels_error.item() == pytest.approx(measured)
    assert first.train_instead
    assert "more good as training data" in str(analysis.answer_of(found))
    assert not found.train_instead[-1]  # no labels were set aside


def test_extrapolation_is_marked(results):
    curves = analysis.learning_curves(results).sel(model="joint")
    np.testing.assert_allclose(curves.curve.sel(samples=results.train_size.values), curves.error)
    assert (
        curves.samples[curves.extrapolated].min()
        > 240
        == curves.samples[~curves.extrapolated].max()
    )


def test_a_pool_on_one_table_has_no_separate_joint(run_of):
    found = analysis.recommend(run_of("pool"))
    assert found.gain.notnull().values.tolist() == [[True, False]] * 2
    assert set(found.classifier.values) == {"svm-linear+svm-rbf"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: analysis.gain_curve(r, combiner="meen"), "nearest valid one is 'mean'"),
        (lambda r: analysis.recommend(r, rule="mean"), "unknown dimension"),
        (lambda r: analysis.rank_rules(r.sel(repeat=0)), "select with a list"),
        (lambda r: analysis.recommend("runs/a"), "open_results"),
        (analysis.confusion, "open_run"),
    ],
)
def test_misuse_is_explained(results, call, message):
    with pytest.raises(InputError, match=message):
        call(results)
