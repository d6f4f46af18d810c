from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from gridcomb.data.load import load_like
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.views import View
from gridcomb.packing import pack, unpack
from tests.data.helpers import as_lists, mixed, read, refusal


def fitted(dataset, rows=slice(None), **options):
    view = unpack(*pack(View.of(dataset, "raw", **options)))
    groups = None if dataset.groups is None else dataset.groups[rows]
    encoder, X = view.fit(dataset.views["raw"][rows], dataset.y[rows], groups)
    encoder = unpack(*pack(encoder))
    encoder.check()
    return encoder, X


def error(dataset, **options):
    """Of an SVM on the odd rows, trained on the even ones."""
    encoder, X = fitted(dataset, slice(None, None, 2), **options)
    return 1 - SVC().fit(X, dataset.y[::2]).score(
        encoder(dataset.views["raw"][1::2]), dataset.y[1::2]
    )


def blobs():
    return make_blobs(1200, 10, centers=3, center_box=(-1, 1), random_state=0)


CLEAN = {
    "iris": lambda: load_iris(return_X_y=True),
    "wine": lambda: load_wine(return_X_y=True),
    "digits": lambda: load_digits(return_X_y=True),
    "blobs": blobs,
    "far blobs": lambda: make_blobs([700, 300], 4, center_box=(-60, 60), random_state=0),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_numbers_are_only_standardised(name):
    dataset = read(CLEAN[name]())
    table = dataset.views["raw"]
    encoder, X = fitted(dataset)
    np.testing.assert_array_equal(X, fit_scaler(table, "standard")(table))
    np.testing.assert_array_equal(encoder(table), X)


@pytest.mark.parametrize("cells", [30, 600])
@pytest.mark.parametrize("value", [999999, -999, "wild"])
def test_sentinels_and_outliers_do_not_ruin_the_scaling(value, cells):
    X, y = blobs()
    rng = np.random.default_rng(1)
    at = rng.choice(X.size, cells, replace=False)
    dirty = X.copy()
    dirty.flat[at] = rng.normal(0, 1e5, cells) if value == "wild" else value
    dataset, clean = read((dirty, y)), error(read((X, y)))
    assert error(dataset) < clean + (0.03 if cells == 30 else 0.08)
    assert error(dataset, scale="standard") > clean + 0.1
    named = dataset.notes[0].replace(",", " ").replace(".", " ").split()
    assert {str(column) for column in at % 10} <= set(named)


def test_heavy_tails_are_nearly_undone():
    X, y = blobs()
    dataset = read((np.exp(2 * X), y))
    assert error(dataset) < error(read((X, y))) + 0.02 < error(dataset, scale="standard")


def test_categories_and_holes_are_learnt_from():
    frame = mixed(600)
    assert error(read(frame)) < 0.1
    assert error(read(frame.assign(label=frame["dose"].isna()))) < 0.02


@pytest.mark.parametrize("options", [{}, {"scale": "none"}, {"encode": False}])
def test_test_rows_have_no_say_and_their_own_categories_count_as_new(options):
    frame = mixed(200).assign(shop=[f"s{i % 50}" for i in range(200)])
    test = frame[150:].assign(town="Bonn", shop="s25b", age=1e9, dose=np.nan)
    alone, whole = read(frame[:150]), read(pd.concat([frame[:150], test]))
    (one, X), (other, same) = (fitted(d, slice(150), **options) for d in (alone, whole))
    pd.testing.assert_frame_equal(pd.DataFrame(X), pd.DataFrame(same))
    later = one(load_like(test, alone.layout).views["raw"])
    pd.testing.assert_frame_equal(
        pd.DataFrame(later), pd.DataFrame(other(whole.views["raw"][150:]))
    )


def test_shuffling_the_values_of_test_rows_changes_no_encoder():
    frame = mixed(200).assign(shop=[f"s{i % 50}" for i in range(200)])
    shuffled = frame.copy()
    for seed, name in enumerate(frame):
        shuffled.loc[150:, name] = frame[name][150:].sample(frac=1, random_state=seed).to_numpy()
    np.testing.assert_equal(*(pack(fitted(read(f), slice(150))[0]) for f in (frame, shuffled)))


def test_thousands_of_categories_stay_narrow_and_useful():
    rng = np.random.default_rng(0)
    shop = rng.integers(2000, size=16_000)
    dataset = read(pd.DataFrame({"shop": [f"s{i}" for i in shop], "label": shop % 3}))
    encoder, X = fitted(dataset, slice(12_000))
    assert X.shape == (12_000, 3)
    test = encoder(dataset.views["raw"][12_000:])
    assert SVC().fit(X[:2000], dataset.y[:2000]).score(test, dataset.y[12_000:]) > 0.95


@pytest.mark.parametrize(("shops", "copies"), [(40, 1), (400, 1), (400, 4)])
def test_class_rates_do_not_flatter_cross_validation(shops, copies):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(2000 // copies), copies)
    shop, y = rng.integers(shops, size=2000)[groups], rng.integers(2, size=2000)[groups]
    X = fitted(read((np.char.add("s", shop.astype(str))[:, None], y), groups=groups))[1]
    trees = ExtraTreesClassifier(20, random_state=0)
    assert cross_val_score(trees, X[::copies], y[::copies]).mean() < 0.56


def test_a_pipeline_of_ones_own_gets_the_columns_untouched():
    frame = mixed()
    dataset = read(frame)
    view = View.of(dataset, "raw", encode=False)
    assert view.untouched and len({view, View.of(dataset, "raw")}) == 2
    X = fitted(dataset, encode=False)[1]
    assert X["town"].dtype == "category"
    rounded = X.astype({"age": float, "dose": float}).round(3)
    assert as_lists(rounded) == as_lists(frame.drop(columns="label"))
    assert "unknown key" in refusal(View.of, dataset, "raw", categorical=[0])


def test_an_encoder_whose_parts_do_not_fit_is_refused():
    encoder = fitted(read(mixed()))[0]
    lookup = encoder.lookups[0]
    for change in (
        {"numeric": encoder.numeric + 9},
        {"lookups": [lookup]},
        {"lookups": [replace(lookup, rows=lookup.rows + 9)] * 2},
        {"repairs": replace(encoder.repairs, fills=encoder.repairs.fills * np.nan)},
    ):
        assert "wrong type, size or value" in refusal(replace(encoder, **change).check)
