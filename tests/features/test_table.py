import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gridcomb.errors import InputError
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import FAMILIES, extract, feature_set, feature_sets, width
from tests.features.shapes import drawn, values

MEASURED = [name for name in FAMILIES if name != "raw"]
THESIS = ["projections", "profiles", "rings", "kirsch"]
SETS = [
    *feature_sets(MEASURED),
    *(feature_set(name, slant="thesis") for name in THESIS),
    feature_set("gradient", placement="bimoment", directions=12),
]
FIVE = drawn("##### #.... ####. ....# ....# #...# .###.")
images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12))


def everything(stack):
    return np.hstack(extract(stack, SETS))


def test_the_sets_have_the_sizes_of_the_thesis():
    assert [width(one, (28, 28)) for one in feature_sets(THESIS)] == [23, 30, 44, 72]
    assert sum(width(feature_set(f"{name}-fine"), (9, 9)) for name in THESIS) == 292


@given(images, st.integers(0, 6), st.integers(0, 6))
def test_position_changes_nothing(image, down, right):
    corner, moved = np.pad(image, (0, 6)), np.pad(image, ((down, 6 - down), (right, 6 - right)))
    np.testing.assert_array_equal(everything(corner[None]), everything(moved[None]))


@given(images)
def test_values_are_finite_and_not_negative(image):
    found = everything(image[None])
    assert np.isfinite(found).all() and found.min() > -1e-6


def test_a_blank_image_gives_zeros():
    assert not everything(np.zeros((2, 5, 7), np.uint8)).any()


def test_faint_ink_is_like_bold_ink():
    np.testing.assert_allclose(everything(FIVE[None] // 5), everything(FIVE[None]), atol=1e-3)


@pytest.mark.parametrize("name", ["projections", "profiles", "rings", "pooled"])
def test_size_hardly_matters(name):
    small, large = (values(name, np.kron(FIVE, np.ones((k, k), np.uint8))) for k in (8, 20))
    assert np.linalg.norm(small - large) < 0.05 * np.linalg.norm(large)


def test_an_image_gives_the_same_values_alone_and_in_any_batch():
    rng = np.random.default_rng(0)
    stack = rng.integers(0, 256, (500, 28, 28), np.uint8) * (rng.random((500, 28, 28)) < 0.01)
    together = everything(stack)
    np.testing.assert_array_equal(everything(stack[::-1])[::-1], together)
    np.testing.assert_array_equal(everything(stack[321:322])[0], together[321])
    assert everything(stack[:0]).shape == (0, together.shape[1])


def test_kfill_keeps_a_speck_out_of_the_box():
    clean = np.pad(np.full((8, 6), 255, np.uint8), 5)
    specked = clean.copy()
    specked[0, 0] = 255
    np.testing.assert_array_equal(values("profiles", specked, kfill=3), values("profiles", clean))
    assert values("profiles", specked).any()


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("kirsh", "nearest valid one is 'kirsch'"),
        ({"base": "rings", "cells": 4}, "'rings' has no option 'cells'"),
        ({"base": "rings", "kfill": 2}, "from 3 to 15"),
        ({"base": "gradient", "directions": 7}, "directions: expected 4, 8, 12 or 16"),
        ([], "one or more feature sets"),
        (3, "one or more feature sets"),
    ],
)
def test_wrong_sets_are_refused(listed, message):
    with pytest.raises(InputError, match=message):
        feature_sets(listed)


@pytest.mark.parametrize(
    "stack", [np.zeros((2, 4, 4)), np.zeros((2, 4), np.uint8), np.zeros((1, 1, 5000), np.uint8)]
)
def test_wrong_images_are_refused(stack):
    with pytest.raises(InputError, match="images"):
        everything(stack)


def test_scaling_by_column_and_by_set():
    X = np.random.default_rng(0).normal(5, [1, 10, 100], (200, 3))
    centred = X - X.mean(axis=0)
    expected = {"standard": centred / X.std(axis=0), "center": centred / centred.std(), "none": X}
    for scale, table in expected.items():
        np.testing.assert_allclose(fit_scaler(X, scale)(X), table, rtol=1e-5)


def test_scaling_tames_constant_tiny_and_huge_columns():
    X = np.array([[0.1, 0, 1e300], [0.1, 1e-9, -1e300]] * 3)
    scaled = fit_scaler(X, "standard")(np.array([[7, 1, 1e300]]))
    np.testing.assert_allclose(scaled, [[0, 10, 1]])


@pytest.mark.parametrize("base", ["projections", "profiles", "rings", "kirsch", "rings-fine"])
def test_a_family_gives_any_number_of_values(base):
    images = np.random.default_rng(0).integers(0, 256, (3, 12, 9), np.uint8)
    (usual,) = extract(images, [feature_set(base)])
    counts = [usual.shape[1], 1, 2, 17, 100, 1001]
    sets = [feature_set(base, values=count) for count in counts]
    tables = extract(images, sets)
    assert [table.shape[1] for table in tables] == counts
    assert all(np.isfinite(table).all() and table.any() for table in tables)
    np.testing.assert_array_equal(tables[0], usual)
    assert sets[1].recipe != sets[2].recipe


def test_twice_the_values_halve_each_stretch():
    images = np.random.default_rng(0).integers(0, 256, (3, 12, 9), np.uint8)
    usual, fine = extract(images, [feature_set("profiles"), feature_set("profiles", values=60)])
    np.testing.assert_allclose(fine.reshape(3, 30, 2).mean(axis=2), usual, atol=1e-6)
