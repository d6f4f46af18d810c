"""Feature sets of the user's own, principal components, and images beside tables."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest

import gridcomb
from gridcomb import InputError
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features.sets import feature_set_for
from tests.grid.studies import FIXED, study, views
from tests.grid.test_types import command
from tests.models.examples import NAMES, strokes

IMAGES = {"train": strokes(150), "validation": 0.3}


def pooled_rows(power):
    def rows(images, axis=1):
        return images.mean(axis=axis) ** power

    return rows


def test_a_function_is_a_feature_set_keyed_by_its_code(run):
    for power, computed in (1, 3), (1, 0), (2, 2):
        results = run(study(IMAGES, features=[pooled_rows(power), "rings"]), "out").results
        assert results.attrs["fits_computed"] == computed
        assert results.member_error.sel(features="rows") < 0.3


def test_functions_and_transformers_are_named_by_import_path(run, tmp_path):
    images, y = strokes(150)
    np.savez(tmp_path / "data.npz", X=images, y=y)
    (tmp_path / "mine.py").write_text("def sums(images, axis):\n    return images.sum(axis=axis)")
    (tmp_path / "grid.toml").write_text(
        'data.train = "data.npz"\ngrid.features = ["rows", "few"]\ngrid.train_sizes = 60\n'
        'grid.combiners = "mean"\nfeatures.rows = {base = "mine.sums", axis = 2}\n'
        'features.few = {base = "sklearn.decomposition.PCA", n_components = 5}'
    )
    assert run(tmp_path / "grid.toml").results.member_error.max() < 0.3


class Memory(TransformerMixin, BaseEstimator):
    """Gives away the label of each row that it was fitted on."""

    def fit(self, X, y):
        self.seen_ = {
            row.tobytes(): list(NAMES).index(label) for row, label in zip(X, y, strict=True)
        }
        return self

    def transform(self, X):
        return np.array([[self.seen_.get(row.tobytes(), 0)] for row in X])


def test_a_transformer_learns_from_training_rows_alone(run):
    results = run(study(IMAGES, features=[Memory(), "rings"])).results.sel(features="Memory")
    assert results.member_error > 0.5 and results.member_validation_error > 0.5


def test_selecting_columns_of_noise_shows_no_skill_on_the_test_rows(run):
    rng = np.random.default_rng(0)
    data = {"train": (rng.normal(size=(200, 2000)), np.arange(200) % 2), "validation": 0.2}
    assert (
        run(study(data, features=[SelectKBest(k=20)], train_sizes="all")).results.member_error > 0.3
    )


def test_components_are_scikit_learns_up_to_one_factor():
    X, y = views()["views"]["c"], views()["label"]
    dataset = load(DataSpec(train=(X, y)))
    encoder, found = feature_set_for(dataset, "pca", components=2).fit(
        dataset.views["raw"], dataset.y, None
    )
    expected = PCA(2).fit_transform((X - X.mean(axis=0)) / X.std(axis=0))
    np.testing.assert_allclose(found, expected / np.sqrt(expected.var(axis=0).mean()), atol=1e-3)
    np.testing.assert_allclose(encoder(dataset.views["raw"]), found, atol=1e-5)


@pytest.mark.parametrize("flat", [False, True])
def test_images_tables_and_components_mix_and_export(flat, run, tmp_path):
    def samples(n, seed):
        images, y = strokes(n, seed)
        size = NAMES.searchsorted(y)[:, None] + np.random.default_rng(seed).normal(0, 0.4, (n, 2))
        return {"scan": images.reshape(n, -1) if flat else images, "size": size}, y

    given, y = samples(150, 0)
    data = {"views": given, "label": y} | ({"image_shape": (12, 12)} if flat else {})
    done = run(study(data, features=["pca", "kirsch", "size"], combiners="mean"))
    assert done.results.member_error.max() < 0.35
    command("export", done.store.address, tmp_path / "m", "--of", "combination")
    model, (new, y) = gridcomb.load_model(tmp_path / "m"), samples(60, 1)
    assert len(model.members) == 3 and np.mean(model.predict(new) == y) > 0.9


@pytest.mark.parametrize(
    ("data", "variant", "message"),
    [
        (IMAGES, {"base": lambda images: images[:2]}, "for each of 8 samples"),
        (IMAGES, {"base": lambda images: 1 / 0}, "ZeroDivisionError"),
        (IMAGES, {"base": "os.system"}, "neither a function nor"),
        (IMAGES, {"base": PCA(), "n_component": 2}, "n_component"),
        (IMAGES, {"base": "pca", "of": "ring"}, "nearest valid one is 'rings'"),
        (views(), {"base": "pca"}, "which view it takes: a, b, c"),
    ],
)
def test_a_wrong_feature_set_is_refused_before_any_work(data, variant, message, tmp_path):
    with pytest.raises(InputError, match=f"features.mine: .*{message}"):
        gridcomb.run(
            study(data, {"features": {"mine": variant}}, features="mine"), tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("folds", [None, 3])
def test_distorted_copies_are_learnt_from_and_never_counted(folds, run, tmp_path):
    variants = {"classifiers": {"bent": FIXED | {"distortions": 3}}}
    axes = {"features": ["rings", "kirsch"], "classifiers": ["fixed", "bent"], "joints": "none"}
    done = run(study(IMAGES, variants, combiners="stack-features", cross_validation=folds, **axes))
    assert done.results.train_size == 30 and done.results.error.max() < 0.3
    for name, rows in ("fixed", 30), ("bent", 120):
        cell = done.choose(classifier=name)
        model, held = done.store.read(
            done.key(cell, done.roster(cell).members[0]), "model", "validation"
        )
        assert model.counts.sum() == rows and len(held) == (
            30 if folds else done.results.labels_used - 30
        )
    command(
        "export", done.store.address, tmp_path / "m", "--classifier", "bent", "--of", "best-member"
    )
    assert gridcomb.load_model(tmp_path / "m").members[0].classifier.counts.sum() > 300


def test_a_table_cannot_be_distorted(tmp_path):
    with pytest.raises(InputError, match="need features of images"):
        gridcomb.run(study(top={"classifiers": {"fixed": FIXED | {"distortions": 1}}}), tmp_path)


def test_folds_are_refused_for_a_transformer_that_may_learn_from_labels(run, tmp_path):
    run(study(IMAGES, features=[PCA(3)], cross_validation=2))
    for learns in Memory(), SelectKBest():
        with pytest.raises(InputError, match="every fold"):
            gridcomb.run(study(IMAGES, features=[learns], cross_validation=2), tmp_path / "no")


def test_pairs_are_pooled_over_your_own_features_too(run):
    axes = {"classifiers": "svm-rbf-ovo", "combiners": "pairwise-dag", "joints": "none"}
    assert run(study(IMAGES, features=[pooled_rows(1), "rings"], **axes)).results.error < 0.3
