"""A classifier type is one row, and a scikit-learn member behaves in a grid as it does alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from typer.testing import CliRunner

import gridcomb
from gridcomb.checking import require_floats
from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import Classifier, ClassifierType
from gridcomb.classifiers.table import CLASSIFIERS
from gridcomb.cli import app
from gridcomb.features import distortion, scaling
from gridcomb.features.table import FAMILIES
from gridcomb.grid.plan.expand import expand
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from gridcomb.options import Options
from gridcomb.packing import packable
from tests.classifiers.problems import blobs
from tests.grid.studies import study, views
from tests.models.examples import CASCADE, strokes


class CentroidOptions(Options):
    sharpness: float = 1.0


@packable("Centroids")
@dataclass(frozen=True)
class Centroids(Classifier):
    summary = "nearest centroid"

    centres: np.ndarray
    sharpness: float

    def profiles(self, X):
        near = (1 + np.square(X[:, None] - self.centres).sum(axis=2)) ** -self.sharpness
        return near / near.sum(axis=1, keepdims=True)

    def check(self, n_classes):
        require_floats(self.centres, (n_classes, self.centres.shape[1]), "centres")


def fit_centroids(training, options, refit=False, threads=1):
    centres = [training.X[training.y == k].mean(axis=0) for k in range(training.n_classes)]
    return Centroids(np.array(centres), options.sharpness)


def command(*arguments):
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0
    return outcome.stdout


def test_one_row_adds_a_type_that_plans_runs_exports_and_predicts(monkeypatch, run, tmp_path):
    row = ClassifierType("nearest centroid", fit_centroids, CentroidOptions())
    monkeypatch.setitem(CLASSIFIERS, "centroid", row)
    data = views()
    np.savez(file := tmp_path / "data.npz", y=data["label"], **data["views"])
    (grid := tmp_path / "grid.toml").write_text(
        'data.train = "data.npz"\ngrid.classifiers = "centroid"\ngrid.combiners = "mean"\n'
        "classifiers.centroid.sharpness = 4"
    )
    assert "classifier" in command("plan", grid, "--out", tmp_path / "run")
    assert run(grid, "run").results.error.max() < 0.2
    command("export", tmp_path / "run", tmp_path / "a.model")
    assert np.mean(command("predict", tmp_path / "a.model", file).split() == data["label"]) > 0.85
    assert gridcomb.load_model(tmp_path / "a.model").members[0].classifier.sharpness == 4


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (LogisticRegression(class_weight={1: 100}), [1, 2]),
        (LogisticRegression(class_weight={"yes": 100}), ["no", "yes"]),
        (RidgeClassifier(class_weight={"yes": 20}), ["no", "yes"]),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1, pos_label="a"), ["a", "b"]),
        (SVC(decision_function_shape="ovo"), [3, 7, 11]),
        (make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")), list("abcd")),
    ],
)
def test_a_scikit_learn_member_decides_as_it_does_alone(estimator, labels, run):
    X, y = blobs(300, len(labels), spread=1.5)
    X, y = X.astype(np.float32), np.array(labels)[y]
    grid = {"train_sizes": "all", "classifiers": [estimator], "combiners": "mean"}
    data = {"train": (X, y), "validation": 0.2}
    found = run({"data": data, "grid": grid, "features": {"raw": {"scale": "none"}}})
    (split,) = found.stored.splits(0)
    alone = estimator.fit(X[split.train], y[split.train]).predict(X[split.test])
    assert found.predictions().members.values.ravel().tolist() == alone.tolist()


def images_study():
    axes = {"features": ["kirsch"], "classifiers": [["quick", "fixed"]], "joints": "none"}
    variants = {"classifiers": {"quick": {"base": "cascade", **CASCADE}}}
    return study({"train": strokes(150)}, variants, combiners="mean", **axes)


@pytest.mark.parametrize("changed", ["rings", "projections-fine", distortion, scaling, calibration])
def test_a_cascade_is_refitted_when_a_method_under_it_changes(changed, monkeypatch):
    def key():
        fits = expand(study_of(Grid.of(images_study()))).index.fits
        return next(fit.keys for fit in fits if fit.classifier == "quick")

    before = key()
    assert key() == before
    if changed in FAMILIES:
        monkeypatch.setitem(FAMILIES, changed, replace(FAMILIES[changed], version=99))
    else:
        monkeypatch.setattr(changed, "VERSION", 99)
    assert key() != before


def test_an_ensemble_that_holds_a_cascade_is_exported(run, tmp_path):
    found = run(images_study())
    said = found.predictions(classifier="quick+fixed", combiner="mean")
    command(
        "export",
        found.store.address,
        tmp_path / "m",
        *["--classifier", "quick+fixed", "--no-refit", "--of", "combination"],
    )
    model = gridcomb.load_model(tmp_path / "m")
    assert "cascade on images" in model.summary and len(model.members) == 2
    assert (model.predict(strokes(150)[0][said["sample"]]) == said.combination).all()
