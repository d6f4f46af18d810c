import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridcomb import InputError
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import training_split
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.features.views import View
from gridcomb.models import model as model_module
from gridcomb.models.member import Draw, prepare
from gridcomb.models.train import Recipe, storable_learner, train_model
from gridcomb.splitting import Split
from tests.models.examples import CASCADE, EXAMPLES, example, strokes, table, trained


def test_training_scales_and_refits_on_all_rows():
    (X, y), (Z, _) = table(150), table(100, seed=1)
    dataset = load(spec := DataSpec(train=(X * 50 + 7, y), validation=0.2))
    recipe = Recipe(storable_learner("svm-rbf-ovo", {"sigma": 2, "C": 3}), held_out=0.2)
    (member,) = train_model(dataset, recipe).model.members
    scaler = StandardScaler().fit(X[training_split(dataset, spec, 0).train])
    svc = SVC(C=3, gamma=1 / 8, decision_function_shape="ovo").fit(scaler.transform(X), y)
    found = member.classifier.decisions(member.input({"raw": Z * 50 + 7}))
    assert found == pytest.approx(svc.decision_function(scaler.transform(Z)), abs=0.01)


def test_a_given_test_set_has_no_say_in_the_model():
    X, _ = table(50, seed=1)
    spec = DataSpec(train=table(90), test=(100 * X, np.full(50, "dash")))
    model = train_model(load(spec), Recipe(storable_learner("svm-rbf", {}))).model
    assert (model.predict_proba(X) == trained(table(90)).predict_proba(X)).all()


@pytest.mark.parametrize("name", EXAMPLES)
def test_batches_change_no_answer(name, monkeypatch):
    model, samples, _ = example(name)
    whole = model.decide(samples)
    monkeypatch.setattr(model_module, "BATCH_ROWS", 1)
    alone = model.decide(samples)
    assert alone.probabilities == pytest.approx(whole.probabilities, abs=1e-5)
    assert (alone.labels == whole.labels).all() and (alone.accepted == whole.accepted).all()


def test_a_table_may_come_in_any_form(tmp_path):
    model, X, y = example("svm-rbf")
    np.save(tmp_path / "rows.npy", X)
    np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
    for form in X.tolist(), pd.DataFrame(X), (X, y), *tmp_path.iterdir():
        assert (model.predict_proba(form) == model.predict_proba(X)).all()
    assert model.decide((X, y)).truth.tolist() == y.tolist()


def test_images_may_come_alone_flat_or_as_files(tmp_path):
    model, images, _ = example("mlp-images")
    expected, paths = model.predict(images), [tmp_path / f"{k}.png" for k in range(3)]
    for path, image in zip(paths, images, strict=False):
        Image.fromarray(image).save(path)
    assert (model.predict(images.reshape(len(images), -1)) == expected).all()
    assert model.predict(images[1]).tolist() == model.predict(paths[1]).tolist() == [expected[1]]
    assert model.predict(paths).tolist() == model.predict(tmp_path).tolist() == list(expected[:3])


def test_views_go_by_name_or_in_order():
    model, views, _ = example("stacked")
    for form in dict(reversed(views.items())), list(views.values()):
        assert (model.predict_proba(form) == model.predict_proba(views)).all()


@pytest.mark.parametrize(
    ("name", "samples", "message"),
    [
        ("svm-rbf", np.ones((2, 7)), "7 features, but the training data has 4"),
        ("svm-rbf", np.ones((2, 4, 4)), "not images"),
        ("cascade", np.ones((2, 7)), "12 × 12"),
        ("stacked", {"left": np.ones((2, 3))}, "'right' is missing"),
    ],
)
def test_samples_unlike_the_training_data_are_refused(name, samples, message):
    with pytest.raises(InputError, match=message):
        example(name)[0].predict(samples)


def test_rejected_samples_are_masked_and_the_rest_more_reliable():
    (X, y), (Z, z) = table(1200), table(2000, seed=1)
    signs = {"dash": -1, "pipe": 0, "slash": 1}  # a label of -1 is not a rejection
    y, z = (np.array([signs[name] for name in labels]) for labels in (y, z))
    model = trained((X, y), reliability=0.97)
    labels = model.predict(Z)
    assert 0.02 < labels.mask.mean() < 0.6 and -1 in labels.compressed()
    assert np.mean(labels == z) > 0.97 > np.mean(model.decide(Z).labels == z)


def test_a_cascade_rejects_as_any_member_does():
    recipe = Recipe(storable_learner("cascade", CASCADE), reliability=0.96, held_out=0.8)
    model = train_model(load(DataSpec(train=strokes(1500))), recipe).model
    images, _ = strokes(300, seed=1)
    rejected = model.predict(images).mask
    profiles = model.members[0].classifier.profiles(images)
    assert rejected.any() and (rejected == ~model.thresholds.accepts(profiles)).all()


@pytest.mark.parametrize("reliability", [None, 0.6], ids=["held out", "folds"])
def test_distorted_copies_are_learnt_from_and_never_judged(reliability):
    dataset, one = load(DataSpec(train=strokes(60))), storable_learner("svm", {})
    plain, bent = (
        train_model(dataset, Recipe(one, ["projections"], None, reliability, distortions=k))
        for k in (0, 2)
    )
    assert len(bent.validation.supports) == len(plain.validation.supports)
    assert bent.model.members[0].classifier.counts.sum() > 150


def test_a_distorted_copy_keeps_its_original_s_fold_group_and_table_columns():
    images, _ = strokes(30)
    sets = [ImageFeatures(base="projections"), View(base="size")]
    tables = [extract(images, sets[:1])[0], np.arange(30.0)[:, None]]
    rows = np.arange(30)
    split = Split(rows, rows, rows[:0], rows % 3, rows % 3, folds=rows % 5)
    plain, bent = (
        prepare(sets, tables, split, Draw(30, 30, 3, 0, distortions=k), images=images)
        for k in (0, 2)
    )
    training, twice = bent.training, np.tile(rows, 3)
    assert (training.X[:30] == plain.training.X).all() and (training.X_val == training.X).all()
    assert (training.groups == twice).all() and (training.folds == twice % 5).all()
    same = training.X[30:] == plain.training.X[twice[30:]]
    assert same[:, -1].all() and not same.all(axis=1).any()
