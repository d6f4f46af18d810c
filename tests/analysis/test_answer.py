"""One recommendation, whose figures are its own, and a command that writes it."""

import json
import os
import re
import shlex
import subprocess

import numpy as np
import pytest
from sklearn import metrics

import gridcomb
from gridcomb import analysis
from gridcomb.analysis.answer import leading
from gridcomb.analysis.command import quoted
from gridcomb.analysis.recommendation import Verdict
from gridcomb.cli import app
from gridcomb.models.file import load_model
from tests.analysis import conftest


def answer_of(source, **only):
    return analysis.answer_of(analysis.recommend(source, **only))


def shown(folder, capsys):
    capsys.readouterr()
    app(["show", str(folder)], standalone_mode=False)
    return capsys.readouterr().out


@pytest.mark.parametrize("name", [maker.__name__ for maker in conftest.MAKERS])
def test_the_terminal_recommend_and_export_name_one_model(run_of, folder_of, capsys, name):
    run = run_of(name)
    found, (kind, cell) = analysis.recommend(run), run.recommended()
    assert (leading(found).recommended, json.loads(found.attrs["cell"])) == (kind, cell)
    answer, out = analysis.answer_of(found), " ".join(shown(folder_of(name), capsys).split())
    assert answer.headline.startswith("Use ") and answer.headline == answer_of(run.results).headline
    assert out.startswith(f"{answer.headline} {answer.quality}") and answer.command in out
    assert not re.search(r"\b(nan|inf|None)\b|\x1b", out)


def test_the_joint_classifier_is_written_where_no_combination_can_match_it(
    run_of, tmp_path, monkeypatch
):
    """The product of two views decides the class."""
    run = run_of("product")
    answer = answer_of(run)
    assert answer.headline == "Use the joint classifier, svm-rbf on a and b together."
    assert answer.verdict == "One joint classifier does better than combining."
    monkeypatch.chdir(tmp_path)
    app(shlex.split(answer.command)[1:], standalone_mode=False)
    a, b = np.random.default_rng(1).normal(size=(2, 500, 1))
    said = load_model(tmp_path / "grid.model").predict({"a": a, "b": b})
    assert np.mean(said != (a * b > 0)[:, 0]) < 0.12


@pytest.mark.parametrize("name", ["folds", "digits", "rare_auc"])
def test_a_member_is_given_its_own_figure_over_folds_and_repeats(run_of, name):
    run = run_of(name)
    found = analysis.recommend(run).sel(model="best_member")
    for size in found.train_size.values:
        members = analysis.member_scores(run, train_size=size).swap_dims(member="model_name")
        at = found.sel(train_size=size)
        own = members.sel(model_name=at.model_name.item())
        assert at.score.item() == pytest.approx(own.score.item()) or at.calibrated
        assert ("(calibrated)" in str(answer_of(run, train_size=size))) == at.calibrated


def test_those_repeats_do_differ_in_their_best_member(run_of):
    assert (run_of("folds").results.best_member.to_series().unstack(0).nunique(axis=1) > 1).any()


def test_a_combination_is_given_its_own_figure_over_repeats(run):
    found = analysis.recommend(run)
    cell = {dim: found[dim] for dim in ("classifier", "ensemble", "combiner", "combiner_size")}
    own = run.results.error.drop_vars("train_size").sel(cell).mean("repeat")
    np.testing.assert_allclose(found.score.sel(model="combination"), own)


def test_a_rare_class_is_never_hidden(run_of):
    run = run_of("rare")
    answer, said = answer_of(run), run.predictions()
    ill, kind = said.truth.values == "ill", run.recommended()[0]
    recall = np.mean(said[kind].values[ill] == "ill")
    auc = metrics.roc_auc_score(ill, run.probabilities().sel({"class": "ill"}))
    assert auc > 0.8 and "beat guessing" not in str(answer)
    for part in "“ill” (4.00%) is rare", f"{recall:.2%} for “ill”", f"AUC is {auc:.3f}"[:-1]:
        assert part in answer.imbalance
    assert "--metric balanced-error" in answer.imbalance
    assert "is rare" in answer_of(run.results).imbalance
    assert not answer_of(run_of("pool")).imbalance


def test_the_answer_speaks_of_the_metric_asked_for(run_of, folder_of, capsys):
    run = run_of("rare_auc")
    at, cell = leading(analysis.recommend(run)), run.choose()
    ours, member = (at.score.sel(model=m).item() for m in ("combination", "best_member"))
    assert ours == run.results.score.sel(cell | {"metric": "auc"}) > 0.8
    assert at.gain.sel(rival="best_member").item() == pytest.approx(ours - member)
    assert at.error.sel(model="combination") == run.results.error.sel(cell)
    assert (at.score_low < at.score)[:2].all() and (at.score < at.score_high)[:2].all()
    out = " ".join(shown(folder_of("rare_auc"), capsys).split())
    assert "its test AUC is 0." in out and "It has error " in out and "points" not in out
    assert analysis.gain_table(run)["combination, AUC"].iloc[-1] == round(ours, 4)


def test_a_few_dear_mistakes_do_not_make_a_good_model_a_guess(tmp_path):
    costs = {"metric": "cost", "costs": {"0": 20}}
    conftest.views(tmp_path, np.random.default_rng(0), variants=costs, classifiers=["logistic"])
    answer = answer_of(gridcomb.open_run(tmp_path))
    assert answer.headline.startswith("Use the") and "its test cost is 0." in answer.quality


def test_without_test_labels_the_answer_has_the_validation_score_and_claims_nothing(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    members = {name: conftest.profiles(y, 2, 1.5, rng) for name in "abc"}
    gridcomb.combine(members, y, members, None, out=tmp_path, workers=1, combiners=["mean"])
    run = gridcomb.open_run(tmp_path)
    error = np.mean(sum(members.values()).argmax(axis=1) != y)
    assert f"its validation error is {error:.2%}" in answer_of(run).quality
    assert analysis.recommend(run).verdict == Verdict.UNTESTED
    assert "no gain can be shown" in analysis.report_html(run)


def test_noise_yields_no_claimed_gain_under_folds(tmp_path):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = {"label": rng.permutation(600) % 2, "resampling": "k-fold", "folds": 2}
        conftest.views(tmp_path / str(seed), rng, data=data, classifiers=["knn"], joints="none")
        found = analysis.recommend(gridcomb.open_run(tmp_path / str(seed)))
        assert not found.beats.any() and found.verdict.isin([Verdict.GUESSING, Verdict.NO_GAIN])


def test_a_pool_has_one_table_and_each_member_one_line(folder_of, capsys):
    out = shown(folder_of("pool"), capsys)
    assert out.count("labels used") == 1 and "joint" not in out.lower()
    assert len(re.findall(r"^svm-(linear|rbf) ", out, re.MULTILINE)) == 2


def test_weights_are_those_of_the_chosen_combination(run_of):
    run = run_of("rare")
    weights = run.results.weight.sel(run.choose(combiner="greedy-selection"))
    found = analysis.member_scores(run, combiner="greedy-selection").weight
    np.testing.assert_allclose(found, weights.sel(member=found.member))
    assert found.sum().item() == pytest.approx(1)


def test_what_cannot_be_exported_gets_a_reason_and_no_command(tmp_path):
    rule = gridcomb.Rule("own", lambda p: p.mean(axis=1), family="own", summary="", builtin=False)
    few = {"base": "sklearn.decomposition.PCA", "of": "b", "n_components": 3}
    grids = {
        "“own” is your own code": {"combiners": [rule]},
        "scikit-learn estimator": {"classifiers": ["sklearn.naive_bayes.GaussianNB"]},
        "“few” is your own code": {
            "features": ["a", "few"],
            "variants": {"features": {"few": few}},
        },
    }
    for k, (reason, axes) in enumerate(grids.items()):
        conftest.views(tmp_path / str(k), np.random.default_rng(0), joints="none", **axes)
        answer = answer_of(gridcomb.open_run(tmp_path / str(k)))
        assert reason in answer.export and not answer.command


def test_a_narrowed_answer_names_its_cell_in_the_command(run):
    words = shlex.split(answer_of(run, classifier="svm-rbf", train_size=60).command)
    assert {"--classifier=svm-rbf", "--train-size=60"} < set(words)


@pytest.mark.skipif(os.name == "nt", reason="it needs bash")
@pytest.mark.parametrize("folder", ["my runs/a'b", "$(false);`x`", "a\nb\x1b汉"])
def test_a_folders_name_stays_one_word(folder):
    assert quoted(folder).isprintable()
    said = subprocess.run(["bash", "-c", f"printf %s {quoted(folder)}"], capture_output=True)
    assert said.stdout.decode() == folder


def test_notes_on_the_data_are_said_beside_the_answer(run_of, folder_of, capsys):
    (note,) = json.loads(run_of("rare").results.attrs["notes"])
    assert "PatientID" in note and note in " ".join(shown(folder_of("rare"), capsys).split())
