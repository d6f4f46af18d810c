from collections import Counter, defaultdict

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from gridcomb import analysis
from gridcomb.analysis.outputs import Outputs
from gridcomb.analysis.samples import _decomposed
from gridcomb.errors import InputError, NotApplicable


@pytest.mark.parametrize("name", ["digits", "independent", "groups", "bootstrap", "odd_names"])
def test_stored_outputs_give_back_each_cells_error(run_of, name):
    run = run_of(name)
    for combiner in run.results.combiner.values[1:]:
        cell = run.choose(combiner=combiner, combiner_size=run.results.combiner_size[0].item())
        said, at = run.predictions(**cell), run.results.sel(cell)
        assert (said.combination != said.truth).mean() == at.error
        assert (said.best_member != said.truth).mean() == at.best_member_error
        assert (run.supports(**cell).idxmax("class") == said.combination).all()
        assert (run.profiles(**cell).idxmax("class") == said.members).all()


def test_a_cell_without_a_combination_still_has_its_members(run_of):
    run = run_of("failing")
    assert set(run.predictions(combiner="broken")) == {"truth", "members", "best_member"}
    for call in run.supports, lambda **cell: analysis.confusion(run, **cell):
        with pytest.raises(NotApplicable):
            call(combiner="broken")


@pytest.mark.parametrize("of", ["combination", "joint", "$a_b$"])
def test_confusion_is_scikit_learns(run_of, of):
    run = run_of("odd_names")
    said = run.predictions()
    labels = said[of] if of in said else said.members.sel(member=of)
    expected = confusion_matrix(said.truth.values.tolist(), labels.values.tolist())
    np.testing.assert_array_equal(analysis.confusion(run, of), expected)


def test_an_unknown_member_is_refused(run):
    with pytest.raises(InputError, match="'rings'"):
        analysis.confusion(run, "ring", ensemble="profiles+rings")


def test_covariance_keeps_members_and_classes_apart(run):
    cell = {"ensemble": "profiles+rings"}
    profiles = run.profiles(**cell)
    expected = np.cov(profiles.loc[:, "rings", 3], profiles.loc[:, "profiles", 8])[0, 1]
    found = analysis.profile_covariance(run, **cell).loc["rings", 3, "profiles", 8]
    assert found.item() == pytest.approx(expected)


def test_the_reject_curve_counts_what_a_threshold_accepts(run):
    curve, said = analysis.reject_curve(run, combiner="mean"), run.predictions(combiner="mean")
    second, top = np.sort(run.supports(combiner="mean"))[:, -2:].T
    at = curve.isel(threshold=40)
    accepted = top - second >= at.threshold.item()
    assert at.rejection.item() == pytest.approx(1 - accepted.mean())
    assert at.reliability.item() == pytest.approx(
        (said.combination == said.truth)[accepted].mean().item()
    )


def test_misread_samples_are_listed_once_and_the_worst_first(run_of):
    run = run_of("bootstrap")
    said = analysis.misread(run)
    assert len(set(said["sample"].values)) == said.sizes["sample"] > 20
    badness = list(
        zip((said.combination != said.truth).values, said.members_wrong.values, strict=True)
    )
    assert badness == sorted(badness, reverse=True)
    assert badness[-1] > (False, 0)


def test_bias_and_variance_follow_their_definitions(run):
    answers = defaultdict(list)
    for repeat in 0, 1:
        said = run.predictions(**run.choose(train_size=30) | {"repeat": repeat})
        for row, truth, label in zip(
            *(said[n].values for n in ("sample", "truth", "combination")), strict=True
        ):
            answers[row, truth].append(label)
    twice = [(truth, labels) for (_, truth), labels in answers.items() if len(labels) == 2]
    found = analysis.bias_variance(run, train_size=30).sel(model="combination").squeeze()
    # With two repeats, either both agree or each is the main prediction half the time.
    error = np.mean([1 - Counter(labels)[truth] / 2 for truth, labels in twice])
    assert found.error.item() == found.bias.item() == pytest.approx(error)
    assert found.variance.item() == pytest.approx(np.mean([a != b for _, (a, b) in twice]) / 2)


def test_bias_is_the_error_of_the_commonest_prediction():
    rows, truth, said = np.tile([0, 1], 3), np.tile([1, 2], 3), np.array([1, 5, 1, 5, 7, 5])
    found = _decomposed(Outputs(rows, rows, truth, said, None, None), 10)
    assert found == pytest.approx((4 / 6, 1 / 2, 1 / 6, 1 / 6))


def test_one_repeat_has_no_variance_to_show(run_of):
    with pytest.raises(NotApplicable, match="repeats"):
        analysis.bias_variance(run_of("copies"))
