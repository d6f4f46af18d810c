import numpy as np
import pytest
from scipy import ndimage

from gridcomb.features.contours import kirsch, profiles
from gridcomb.features.glyphs import preprocess
from gridcomb.features.projections import projections
from tests.features.shapes import drawn, values

RADIUS = np.hypot(*np.mgrid[-50:51, -50:51])


def as_drawn(picture):
    return preprocess(drawn(picture)[None], 0, "none", 0.35)


def close(found, expected, tolerance=1e-6):
    np.testing.assert_allclose(found, expected, atol=tolerance)


def test_projections_of_an_L():
    rows, columns, rising, falling = [1, 1, 3], [3, 1, 1], [1, 1, 1, 1, 1], [0, 0, 2, 2, 1]
    found = projections(as_drawn("#.. #.. ###"), (3, 3, 5, 5))[0]
    close(3 * found, rows + columns + rising + falling)


def test_profiles_of_a_C():
    found = profiles(as_drawn(".### #... #... #... ###."), (5, 5, 4, 4, 4, 4))[0]
    close(4 * found[:10].reshape(2, 5), [[1, 0, 0, 0, 0], [0, 3, 3, 3, 1]])
    close(5 * found[10:18].reshape(2, 4), [[1, 0, 0, 0], [0, 0, 0, 4]])
    close(5 * found[18:], [5, 4, 4, 5] * 2)  # the first and last columns have one run only


def test_kirsch_with_the_top_three_neighbours_inked():
    # The pixel under test is the second from the left in the bottom row.
    found = kirsch(as_drawn("### .#."), [2] * 6 + [3] * 12)[0]
    from_left, from_bottom = found[:6].reshape(3, 2), found[21:30].reshape(3, 3)
    close(15 * from_left[:, 1], [1, 9, 9], 1e-5)  # V, R, L
    close(15 * from_bottom[:, 1], [15, 9, 9], 1e-5)  # H, R, L
    close(found[30:], 0)  # no second peripheries


def test_kirsch_tells_the_diagonals_apart():
    wedge = "#.... ##... ###.. ####. #####"
    _, along, across = kirsch(as_drawn(wedge), (5,) * 6)[0, 15:30].reshape(3, 5)[:, 2]
    close([15 * along, 15 * across], [15, 1], 1e-5)


def test_rings_share_a_disc_by_area():
    found = values("rings", np.uint8(RADIUS <= 50) * 255)
    expected = np.repeat([0.2**2 / 4, (0.5**2 - 0.2**2) / 24, (1 - 0.5**2) / 16], [4, 24, 16])
    np.testing.assert_allclose(found, expected, rtol=0.02)


def test_rings_of_a_hoop_are_empty_inside():
    found = values("rings", np.uint8((RADIUS <= 50) & (RADIUS > 40)) * 255)
    close(found, [0] * 28 + [1 / 16] * 16, 1e-3)


def test_ring_sectors_run_clockwise_from_three_o_clock():
    outer = values("rings", np.eye(41, dtype=np.uint8), slant="none")[28:]
    assert np.flatnonzero(outer > 0.01).tolist() == [1, 2, 9, 10]


@pytest.mark.parametrize("directions", [4, 8, 12, 16])
def test_the_sides_of_a_square_point_inwards(directions):
    found = values("gradient-normalized", np.full((40, 40), 255, np.uint8), directions=directions)
    cells = found.reshape(5, directions, 5).transpose(0, 2, 1)
    sides = [cells[2, 0], cells[0, 2], cells[2, 4], cells[4, 2]]  # left, top, right, bottom
    assert [side.argmax() for side in sides] == [k * directions // 4 for k in range(4)]
    np.testing.assert_allclose(np.max(sides, axis=1), sides[0].max(), rtol=1e-4)
    assert cells[2, 2].max() < 0.02 * found.max()


@pytest.mark.parametrize("directions", [4, 8, 12, 16])
def test_direction_planes_add_up_to_the_pooled_sobel_gradient(directions):
    image = np.random.default_rng(0).integers(1, 256, (20, 20), np.uint8)
    ink = np.pad(image / image.max(), 2)
    cell, blur = 0.8 * 20 / 5, 2**0.5 / np.pi
    places = [(np.arange(24) - mean) / cell + 2 for mean in ndimage.center_of_mass(ink)]
    down, across = (np.exp(-0.5 * ((p[:, None] - np.arange(5)) / blur) ** 2) / cell for p in places)
    planes = values("gradient", image, directions=directions, power=1).reshape(5, directions, 5)
    angles = 2 * np.pi * np.arange(directions) / directions
    for axis, part in enumerate([np.sin(angles), np.cos(angles)]):
        expected = down.T @ (ndimage.sobel(ink, axis) * cell / 8) @ across
        close(np.einsum("rdc,d->rc", planes, part), expected, 1e-4)


def test_pooled_ink_lies_where_the_strokes_do():
    tee = np.kron(drawn("##### ..#.. ..#.. ..#.. ..#.."), np.ones((6, 6), np.uint8))
    cells = values("pooled", tee, cells=5, power=1).reshape(5, 5)
    close(cells, cells[:, ::-1], 1e-5)
    assert min(cells[1, 1], cells[3, 2]) > 10 * cells[3, 0]
    close(values("pooled", tee, cells=5), np.sqrt(cells).ravel(), 1e-5)
