"""Finding the character in scans, photos and arrays."""

import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_digits, load_sample_images
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gridcomb
from gridcomb.data.characters.style import style_of
from gridcomb.data.ink import Ink
from gridcomb.data.load import load, load_like
from gridcomb.data.spec import DataSpec
from gridcomb.features.table import extract, feature_sets
from tests.data.helpers import letter, read, refusal
from tests.photos import SCENES, lettering, photograph, write_photos
from tests.public_data import public

IMAGES, LABELS = lettering("0123456789", copies=12)
DIGITS = IMAGES[:10]


@pytest.fixture(scope="module")
def layout():
    return read((IMAGES, LABELS)).layout


def reader(images, labels):
    """Labels for images that have been read, from a linear classifier."""
    sets = feature_sets("gradient-normalized")
    model = LogisticRegression(alpha=1 / 30, max_iter=500).fit(extract(images, sets)[0], labels)
    return lambda later: model.predict(extract(later, sets)[0])


def arrays(images, scene, shape=(180, 240)):
    rng = np.random.default_rng(0)
    files = (photograph(image, SCENES[scene], rng, shape) for image in images)
    return np.array([np.asarray(Image.open(io.BytesIO(file))) for file in files])


@pytest.mark.parametrize("scene", [name for name in SCENES if name != "harsh"])
def test_characters_are_read_from_every_kind_of_picture(tmp_path, layout, scene):
    found = load_like(write_photos(tmp_path, DIGITS, scene), layout).images
    assert (reader(IMAGES, LABELS)(found) == LABELS[:10]).sum() >= 9


def test_a_model_of_mnist_reads_its_digits_on_a_page(tmp_path):
    mnist = load(DataSpec(name="mnist"), public("mnist"))
    predict, held = reader(mnist.images[:3000], mnist.y[:3000]), slice(50_000, 50_060)
    for scene, least in ("scan", 0.97), ("photo", 0.94), ("worn", 0.94):
        folder = write_photos(tmp_path / scene, mnist.images[held], scene)
        assert np.mean(predict(load_like(folder, mnist.layout).images) == mnist.y[held]) >= least


@pytest.mark.parametrize("scene", ["photo", "scan"])
def test_size_pen_and_place_become_the_models_own(layout, scene):
    found, own = style_of(load_like(arrays(DIGITS, scene), layout).images), layout.ink.style
    assert found.size == pytest.approx(own.size, abs=1)
    assert found.stroke == pytest.approx(own.stroke, rel=0.3)
    assert found.centre == pytest.approx(own.centre, abs=0.3)


CONVENTIONS = {
    "as they are": lambda x: x,
    "inverted": lambda x: 255 - x,
    "0 to 1": lambda x: x / 255,
    "1 to 0": lambda x: 1 - x / np.float32(255),
    "-1 to 1": lambda x: x / 127.5 - 1,
    "standardised": lambda x: (x / 255 - 0.13) / 0.31,
    "16 bits": lambda x: x.astype(np.uint16) * 257,
    "flat and inverted": lambda x: 255 - x.reshape(len(x), -1),
}


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("name", CONVENTIONS)
def test_arrays_of_any_range_and_polarity_give_the_clean_images(layout, name, count):
    given = CONVENTIONS[name](IMAGES[:count])
    np.testing.assert_array_equal(load_like(given, layout).images, IMAGES[:count])
    features = gridcomb.Features("raw", image_shape=(28, 28)).fit(IMAGES.reshape(-1, 784))
    np.testing.assert_array_equal(features.transform(given), features.transform(IMAGES[:count]))


def test_inverted_digits_that_fill_their_frame_give_the_clean_images():
    digits = load_digits()
    dataset = read((digits.images, digits.target))
    inverted = load_like(16 - digits.images, dataset.layout).images
    assert np.abs(inverted.astype(int) - dataset.images).max() <= 1


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_estimators_read_colour_photos(scale):
    linear = make_pipeline(
        gridcomb.Features("gradient-normalized"), LogisticRegression(alpha=1 / 30)
    )
    photos = arrays(DIGITS, "photo") * scale
    assert linear.fit(IMAGES, LABELS).score(photos, LABELS[:10]) >= 0.9
    assert linear.fit(arrays(IMAGES[:40], "photo"), LABELS[:40]).score(IMAGES, LABELS) >= 0.9


def test_a_cascade_reads_photos_and_negatives():
    cascade = gridcomb.Cascade(distortions=1).fit(IMAGES, LABELS)
    assert cascade.score(arrays(DIGITS, "photo"), LABELS[:10]) >= 0.8
    np.testing.assert_array_equal(
        cascade.predict_proba(255 - IMAGES), cascade.predict_proba(IMAGES)
    )


def test_one_picture_is_not_taken_for_many_samples(layout):
    picture = arrays(DIGITS[:1], "photo")[0]
    assert "picture[None]" in refusal(load_like, picture, layout)
    assert "picture[None]" in refusal(load_like, picture[..., 0], layout)


@pytest.mark.parametrize("noise", [0, 3, 12])
def test_blank_paper_has_no_character(layout, noise):
    page = np.linspace(170, 230, 240) + np.random.default_rng(0).normal(0, noise, (3, 180, 240))
    assert not load_like(page, layout).images.any()


@pytest.mark.parametrize("shape", [(5, 5), (5, 900), (3000, 7), (47, 49), (101, 2000)])
def test_pictures_of_odd_shapes_give_an_image(layout, shape):
    rng = np.random.default_rng(0)
    pictures = np.array([rng.random(shape), rng.random(shape) > 0.5, rng.random(shape) > 0.99])
    assert load_like(pictures, layout).images.shape == (3, 28, 28)


def test_a_dot_belongs_to_the_character_only_in_a_script_with_dots(layout):
    letters = read(lettering("ijlt", copies=5))
    page = np.full((1, 200, 300), 220, np.uint8)
    page[0, 90:150, 100:106] = page[0, 66:73, 100:107] = page[0, 20:24, 280:284] = 20
    pieces = [ndimage.label(load_like(page, one).images[0])[1] for one in (letters.layout, layout)]
    assert pieces == [2, 1]


def test_training_on_photos_holds_small_images_only(tmp_path):
    write_photos(tmp_path, IMAGES[:60], "photo", LABELS[:60], shape=(480, 640))
    read(tmp_path)  # imports and compiles
    tracemalloc.start()
    dataset = read(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dataset.images.shape == (60, 48, 48) and peak < 60 * 480 * 640
    predict = reader(dataset.images, dataset.classes[dataset.y])
    assert np.mean(predict(load_like(IMAGES, dataset.layout).images) == LABELS.astype(int)) >= 0.95


def test_image_shape_sets_the_canvas_for_photos(tmp_path):
    write_photos(tmp_path, IMAGES[:20], "photo", LABELS[:20], shape=(120, 160))
    dataset = read(tmp_path, image_shape=(24, 24))
    assert dataset.images.shape == (20, 24, 24) and style_of(dataset.images).size == 20


@pytest.mark.parametrize("side", [32, 150])
def test_other_pictures_are_kept_whole_unless_the_user_says_otherwise(tmp_path, side):
    temple = Image.fromarray(load_sample_images().images[0]).convert("L")
    for i in range(20):
        (folder := tmp_path / "ab"[i % 2]).mkdir(exist_ok=True)
        temple.crop((20 * i, 200, 20 * i + side, 200 + side)).save(folder / f"{i}.png")
    assert read(tmp_path).layout.ink.style is None
    assert read(tmp_path, characters=True).layout.ink.style is not None


def test_solid_things_on_a_plain_ground_are_not_characters():
    things = ndimage.grey_dilation(IMAGES, (1, 9, 9))
    assert read((things, LABELS)).layout.ink.style is None


def test_a_model_without_a_style_shrinks_the_whole_page(tmp_path, layout):
    stored = replace(layout, image_shape=(32, 32), ink=Ink(False, True, (0, 255)))
    page = np.pad(255 - letter("L", 64), 32, constant_values=255)
    Image.fromarray(page).save(path := tmp_path / "page.png")
    shrunk = load_like(path, stored).images[0] > 127
    np.testing.assert_array_equal(shrunk, np.pad(letter("L", 16), 8) > 0)


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("zoom", [1, 3])
def test_a_character_cut_to_its_box_is_read_in_either_polarity(tmp_path, layout, zoom, negative):
    for i, image in enumerate(IMAGES[:40]):
        bold = Image.fromarray(ndimage.grey_dilation(image, (2, 2))).resize((28 * zoom,) * 2)
        crop = np.asarray(bold.crop(bold.point(lambda value: 255 * (value > 100)).getbbox()))
        Image.fromarray(255 - crop if negative else crop).save(tmp_path / f"{i}.png")
    found = reader(IMAGES, LABELS)(load_like(tmp_path, layout).images)
    assert np.mean(found == LABELS[:40]) >= 0.95


@pytest.mark.parametrize("zoom", [2, 6])
@pytest.mark.parametrize("trained_on", ["clean images", "photos"])
def test_a_printed_box_of_any_size_is_erased(tmp_path, layout, trained_on, zoom):
    if trained_on == "photos":
        layout = read(write_photos(tmp_path, IMAGES[:20], "scan", LABELS[:20])).layout
    pages, side = np.full((10, 360, 480), 255, np.uint8), 28 * zoom
    pages[:, 80 : 80 + side, 120 : 120 + side] -= DIGITS.repeat(zoom, 1).repeat(zoom, 2)
    box = np.zeros(pages.shape[1:], bool)
    box[68 : 92 + side, 108 : 132 + side] = True
    box[70 : 90 + side, 110 : 130 + side] = False
    bare, boxed = (load_like(one, layout).images for one in (pages, np.where(box, 0, pages)))
    assert np.abs(bare.astype(int) - boxed).mean() < 3
