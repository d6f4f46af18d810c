import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from gridcomb import Features, InputError

DIGITS = load_digits()
IMAGES, Y = DIGITS.images[:600], DIGITS.target[:600]


def test_it_can_be_searched_over_in_a_pipeline():
    pipeline = make_pipeline(Features(scale=True), SVC())
    choices = {"features__sets": [{"base": "pooled", "cells": 1}, ["gradient", "rings"]]}
    search = GridSearchCV(pipeline, choices, cv=2).fit(IMAGES, Y)
    assert search.best_index_ == 1 and search.best_score_ > 0.85


def test_clones_are_unfitted_and_pickles_are_not():
    fitted = Features(["rings", {"base": "kirsch", "kfill": 3}], scale=True).fit(IMAGES)
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).transform(IMAGES)
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.transform(IMAGES[:5]), fitted.transform(IMAGES)[:5])


def test_flat_rows_lists_and_any_range_of_grey_give_the_same_table():
    bitmaps = IMAGES[:20] > 7
    expected = Features().fit_transform(np.uint8(bitmaps) * 255)
    for X in bitmaps, bitmaps * 1.0, bitmaps * 60_000, (bitmaps * 255).tolist():
        np.testing.assert_array_equal(Features().fit_transform(X), expected)
    flat = Features(image_shape=(8, 8)).fit_transform(bitmaps.reshape(20, 64))
    np.testing.assert_array_equal(flat, expected)


def test_columns_are_named_after_their_sets():
    features = Features(["projections", "rings", "projections"]).set_output(transform="pandas")
    names = features.fit_transform(IMAGES[:3]).columns
    assert names[[0, 23, -1]].tolist() == ["projections_0", "rings_0", "projections_45"]


@pytest.mark.parametrize(
    ("X", "message"),
    [(DIGITS.data, "give image_shape"), (-IMAGES, "Negative"), (IMAGES * np.nan, "NaN")],
)
def test_what_is_not_images_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        Features().fit(X)


def test_another_size_of_whole_pictures_is_refused():
    with pytest.raises(InputError, match=r"fitted on images of \(8, 8\)"):
        Features(characters=False).fit(IMAGES).transform(IMAGES[:, :, :7])
