import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gridcomb
from gridcomb import InputError, load_model
from gridcomb.cli import app
from tests.models.examples import table

BAYES = "sklearn.naive_bayes.GaussianNB"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(data, classifiers, top=None, **axes):
        axes = {"classifiers": classifiers, "combiners": ["greedy-selection"]} | axes
        grid = {"data": data, "grid": {"train_sizes": ["all"]} | axes} | (top or {})
        gridcomb.run(grid, "run", workers=1, progress=False)
        return gridcomb.open_run("run")

    return run


def export(*flags):
    done = CliRunner().invoke(app, ["export", "run", "m", *flags], catch_exceptions=False)
    assert done.exit_code == 0
    return load_model("m"), done.stderr


def rows_learnt(model):
    (member,) = model.members
    return member.classifier.counts.sum()


def test_views_whose_product_decides_give_the_joint_classifier(study):
    def sample(seed):
        a, b = np.random.default_rng(seed).normal(size=(2, 400, 1))
        return {"a": a, "b": b}, (a * b > 0).ravel().astype(int)

    (views, y), (new, z) = sample(0), sample(1)
    study({"views": views, "label": y}, ["knn"])
    model, notes = export()
    assert "the joint classifier, knn on a+b" in notes and np.mean(model.predict(new) == z) > 0.9
    assert np.mean(export("--of", "combination")[0].predict(new) == z) < 0.6
    assert len(export("--of", "best-member")[0].sets) == 1


def test_a_refit_uses_every_row_but_a_given_test_set(study):
    study({"train": table(120), "test": table(50, seed=1)}, ["svm"], train_sizes=[30, 60])
    model, notes = export()
    assert rows_learnt(model) == 120 and "all 120 labels" in notes
    assert rows_learnt(export("--no-refit")[0]) == 60
    model, notes = export("--train-size", "30")
    assert rows_learnt(model) == 30 and "as fitted on 30 samples" in notes


def test_a_refit_takes_in_the_rows_that_the_run_tested_on(study):
    study({"train": table(120)}, ["svm"])
    assert rows_learnt(export()[0]) == 120


def test_the_cell_s_own_fit_repeats_its_probabilities_without_members_of_weight_zero(study):
    (X, y), noise = table(400), np.random.default_rng(0).normal(size=(400, 2))
    views = {"left": X[:, :2], "right": X[:, 2:], "noise": noise}
    top = {"metric": "cost", "costs": {"dash": 4}}
    run = study({"views": views, "label": y, "resampling": "holdout"}, ["logistic"], top)
    model, said = export("--no-refit", "--of", "combination")[0], run.predictions()
    assert "noise" not in model.sets
    verdict = model.decide({name: view[said["sample"]] for name, view in views.items()})
    assert (verdict.labels == said.combination).all()
    assert verdict.probabilities == pytest.approx(run.probabilities("combination").values)


def test_a_refitted_subspace_member_keeps_its_columns(study):
    top = {"classifiers": {"some": {"base": "logistic", "members": 3, "subspace": 0.5}}}
    study({"train": table(120)}, ["some"], top, combiners=["mean"])
    models = (export("--of", "combination", flag)[0] for flag in ("--refit", "--no-refit"))
    new, old = ([member.inputs.columns.tolist() for member in one.members] for one in models)
    assert new == old and len({tuple(columns) for columns in new}) > 1


def test_a_foreign_member_that_counts_is_refused_by_name(study):
    study({"train": table(120)}, [["logistic", BAYES]], combiners=["mean"])
    with pytest.raises(InputError, match="GaussianNB"):
        export("--of", "combination")


def test_a_feature_set_of_the_user_s_is_refused_by_name(study):
    top = {"features": {"mine": {"base": "sklearn.decomposition.PCA"}}}
    study({"train": table(120)}, ["logistic"], top, features=["mine"])
    with pytest.raises(InputError, match="'mine' is your own code"):
        export()


def test_a_reliability_is_granted_or_refused(study):
    study({"train": table(900)}, [["logistic", "knn"]])
    with pytest.raises(InputError, match="at least 2,302 validation samples"):
        export("--reliability", "0.999")
    assert not Path("m").exists()
    (model, notes), (Z, z) = export("--reliability", "0.97"), table(5000, seed=1)
    assert "Rejects" in notes and np.mean(model.predict(Z) == z) >= 0.97


def test_a_run_of_format_1_is_not_refitted(study):
    shutil.unpack_archive(Path(__file__).parents[1] / "grid/golden/format-1.zip", "run")
    assert "as fitted on" in export()[1]
    with pytest.raises(InputError, match="format 1"):
        export("--refit")


def test_on_one_table_the_joint_classifier_is_the_best_member(study):
    X = np.random.default_rng(0).normal(size=(300, 2))
    study({"train": (X, (X.prod(axis=1) > 0).astype(int))}, [["logistic", "knn"]])
    assert "the joint classifier, knn" in export("--of", "joint")[1]
