import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import map_coordinates

from gridcomb.features.curves import rescale
from gridcomb.features.distortion import SPREADS, distorted
from gridcomb.features.glyphs import preprocess
from gridcomb.features.kfill import PASSES, kfill
from tests.features.shapes import drawn, leaning_bar


def glyph(image, slant):
    """The ink inside the bounding box."""
    glyphs = preprocess(image[None], 0, slant, 0.35)
    top, left, height, width = glyphs.box[0]
    return glyphs.ink[0, top : top + height, left : left + width]


def centres(ink):
    return ink @ np.arange(ink.shape[1]) / ink.sum(axis=1)


def plain_kfill(ink, k):
    ink = np.pad(ink, 1)
    for colour in (False, True) * PASSES:
        same = ink == colour
        for y, x in itertools.product(*(range(side - k + 1) for side in ink.shape)):
            window = same[y : y + k, x : x + k]
            rim = np.concatenate([np.rot90(window, turn)[0, :-1] for turn in range(4)])
            runs, n, corners = np.sum(rim & ~np.roll(rim, 1)), rim.sum(), rim[:: k - 1].sum()
            enough = n > 3 * k - 4 or (n == 3 * k - 4 and corners == 2)
            if enough and runs <= 1 and not window[1:-1, 1:-1].any():
                ink[y + 1 : y + k - 1, x + 1 : x + k - 1] = colour
    return ink[1:-1, 1:-1]


def test_kfill_erases_a_speck_fills_a_pinhole_and_keeps_corners():
    noisy = drawn("#####... #####... ##.##..# #####... #####...")
    clean = drawn("#####... #####... #####... #####... #####...")
    np.testing.assert_array_equal(kfill(noisy[None], 3, 0.35)[0], clean)


def test_kfill_keeps_a_thin_loop_whole():
    loop = drawn("..###.. .#...#. #.....# #.....# #.....# .#...#. ..###..")
    np.testing.assert_array_equal(kfill(loop[None], 3, 0.35)[0], loop)


@pytest.mark.parametrize("k", [3, 4, 5])
@pytest.mark.parametrize("density", [0.15, 0.5, 0.85])
def test_kfill_follows_its_definition(k, density):
    ink = np.random.default_rng(k).random((3, 11, 14)) < density
    for stack in ink, ink[:, :2]:
        cleaned = kfill(stack.astype(np.uint8) * 200, k, 0.35)
        np.testing.assert_array_equal(cleaned, [plain_kfill(one, k) * 200 for one in stack])


def test_the_box_is_the_smallest_that_holds_the_ink():
    shape = drawn("#.. .#. ### ..#")
    np.testing.assert_array_equal(glyph(np.pad(shape, ((3, 1), (0, 7))), "none"), shape / 255)


@pytest.mark.parametrize("slant", ["thesis", "moment"])
@pytest.mark.parametrize("slope", [-0.9, -0.3, 0.0, 0.45])
def test_slant_correction_stands_a_bar_upright(slant, slope):
    assert np.ptp(centres(glyph(leaning_bar(slope), slant))) < 0.15


def test_slant_correction_stops_at_45_degrees():
    steps = np.diff(centres(glyph(leaning_bar(1.5), "moment")))
    assert steps.mean() == pytest.approx(0.5, abs=0.02)


def test_the_thesis_estimator_looks_at_the_top_and_bottom_quarters_only():
    shape = drawn("..##.. ..##.. ##.... ##.... ....## ....## ..##.. ..##..")
    np.testing.assert_array_equal(glyph(shape, "thesis"), shape / 255)
    assert np.ptp(centres(glyph(shape, "moment"))[[0, -1]]) > 1


def test_rescaling_takes_the_means_of_a_step_function():
    curve = np.array([[[1, 2, 3, 4, 5]]], np.float32)
    np.testing.assert_allclose(rescale(curve, np.array([[5]]), [3]), [[1.4, 3, 4.6]], rtol=1e-6)


@given(arrays(np.float32, st.integers(1, 30), elements=st.integers(0, 9)), st.integers(1, 30))
def test_rescaling_equals_repeating_then_averaging(curve, size):
    expected = np.repeat(curve, size).reshape(size, -1).mean(axis=1)
    found = rescale(curve[None, None], np.array([[len(curve)]]), [size])[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_distortion_is_bilinear_sampling_under_a_quadratic_map():
    images = np.random.default_rng(0).integers(0, 256, (5, 9, 14), np.uint8)
    terms = np.random.default_rng(1).normal(0, SPREADS, (5, 2, 5))
    grid, half = np.mgrid[:9, :14], np.array([4.5, 7])[:, None, None]
    v, u = (grid + 0.5) / half - 1
    bent = distorted(images, np.random.default_rng(1))
    for image, own, found in zip(images, terms, bent, strict=True):
        at = grid + half * np.tensordot(own, [v, u, v * v, u * v, u * u], 1)
        expected = map_coordinates(image.astype(float), at, order=1, mode="grid-constant")
        np.testing.assert_allclose(found, expected, atol=0.501)
