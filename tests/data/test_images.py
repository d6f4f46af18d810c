import numpy as np
import pytest
from PIL import Image

from gridcomb.data.load import load_like
from tests.data.helpers import labels_of, letter, letter_folders, read, refusal, text_of, write

L = letter("L")
STACK = np.array([letter(kind) for kind in "LT" * 2])


def tinted(ink, paper):
    return Image.fromarray(np.where(L[..., None] > 0, ink, paper).astype(np.uint8))


def turned():
    image = Image.fromarray(255 - L).rotate(90)
    image.getexif()[274] = 6  # Orientation: to be shown a quarter turn clockwise
    return image


PICTURES = {
    "light on dark.png": Image.fromarray(L),
    "one bit.bmp": Image.fromarray(L == 0),
    "sixteen bits.png": Image.fromarray((255 - L).astype(np.uint16) * 16),
    "blue on cream.PNG": tinted([20, 30, 160], [240, 230, 200]),
    "pale on grey.tif": tinted([110] * 3, [170] * 3),
    "palette.gif": tinted([200, 0, 0], [255] * 3).quantize(4),
    "black on nothing.png": tinted([0, 0, 0, 255], [0] * 4),
    "white on nothing.png": tinted([255] * 4, [255, 255, 255, 0]),
    "CMYK.jpg": Image.fromarray(255 - L).convert("CMYK"),
    "turned by EXIF.jpg": turned(),
}


@pytest.mark.parametrize("name", PICTURES)
def test_the_same_letter_gives_the_same_ink_however_it_was_saved(tmp_path, name):
    image = PICTURES[name]
    exif = {"exif": image.getexif()} if "EXIF" in name else {}
    image.save(letter_folders(tmp_path) / "L" / name, **exif)
    dataset = read(tmp_path)
    assert labels_of(dataset) == list("LLLLTTT")
    np.testing.assert_array_equal(dataset.images[3] > 127, L > 0)
    assert np.abs(dataset.images[3].astype(int) - L).mean() < 8


@pytest.mark.parametrize("side", [16, 64, 800])
def test_later_whole_pictures_of_any_size_fit_the_training_canvas(tmp_path, side):
    layout = read(letter_folders(tmp_path / "train"), characters=False).layout
    Image.fromarray(255 - letter("L", side)).save(path := tmp_path / "new.png")
    np.testing.assert_array_equal(load_like(path, layout).images[0] > 127, L > 0)


def test_a_narrow_whole_picture_is_centred_and_not_stretched(tmp_path):
    Image.fromarray(255 - L[:, 4:28]).save(letter_folders(tmp_path) / "L" / "narrow.png")
    np.testing.assert_array_equal(read(tmp_path, characters=False).images[3], L)


def test_stray_files_and_links_that_loop_are_ignored(tmp_path):
    clean = read(letter_folders(tmp_path)).digest
    for name in (".DS_Store", "L/.DS_Store", "L/._0.png", "T/Thumbs.db", "__MACOSX/L/0.png"):
        write(tmp_path / name, b"\0junk")
    (tmp_path / "L" / "up").symlink_to(tmp_path)
    assert read(tmp_path).digest == clean


@pytest.mark.parametrize("shade", [0, 255])
def test_a_blank_image_has_no_ink(tmp_path, shade):
    Image.new("L", (32, 32), shade).save(letter_folders(tmp_path) / "T" / "blank.png")
    assert not read(tmp_path).images[-1].any()


@pytest.mark.parametrize("length", [0, 20, 60])
def test_an_unreadable_image_is_named(tmp_path, length):
    path = letter_folders(tmp_path) / "T" / "1.png"
    write(path, path.read_bytes()[:length])
    assert refusal(read, tmp_path).startswith(f"{path}: ")


def test_a_folder_without_classes_is_refused_for_training(tmp_path):
    assert "no images" in refusal(read, tmp_path)
    assert "no labels" in refusal(read, letter_folders(tmp_path) / "L")


def test_loose_images_are_predicted_in_the_order_of_their_numbers(tmp_path):
    layout = read(letter_folders(tmp_path / "train")).layout
    (tmp_path / "new").mkdir()
    for name, kind in (("10", "T"), ("2", "L")):
        Image.fromarray(255 - letter(kind)).save(tmp_path / "new" / f"scan{name}.png")
    np.testing.assert_array_equal(load_like(tmp_path / "new", layout).images, STACK[:2])


@pytest.mark.parametrize(("paper", "ink"), [(0, 1), (0, 16), (-1, 1), (255, 0), (0.9, 0.1)])
def test_table_rows_are_images_at_any_range(tmp_path, paper, ink):
    rows = np.where(STACK > 0, ink, paper).reshape(4, -1).tolist()
    path = write(tmp_path / "t.csv", text_of([y, *r] for y, r in zip("LTLT", rows, strict=True)))
    dataset = read(path, test=path, label=0, image_shape=(32, 32))
    np.testing.assert_array_equal(dataset.images, [*STACK, *STACK])
    assert "1024 values" in refusal(read, path, label=0, image_shape=(28, 28))


@pytest.mark.parametrize("axis", [1, 3])
def test_colour_arrays_become_grey(axis):
    np.testing.assert_array_equal(read((np.stack([STACK] * 3, axis), [0, 1] * 2)).images, STACK)


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (STACK / 255, STACK, "from 0 to 255"),
        (STACK, STACK / 255 * 0.9, "from 0 to 0.9"),
        (STACK, STACK / 128 - 1, "from -1 to"),
        (STACK / 255, STACK / 128 - 1, "from -1 to"),
        (STACK, 255 - STACK, "a light ground"),
    ],
)
def test_whole_pictures_on_another_scale_are_refused(trained, given, cause):
    layout = read((trained, [0, 1] * 2), characters=False).layout
    assert cause in refusal(load_like, given, layout)


@pytest.mark.parametrize("given", [STACK / 255, STACK / 127.5 - 1, STACK.astype(int) * 257])
def test_arrays_in_a_usual_range_suit_whole_pictures_from_files(tmp_path, given):
    layout = read(letter_folders(tmp_path), characters=False).layout
    np.testing.assert_array_equal(load_like(given, layout).images, STACK)


@pytest.mark.parametrize("factor", [257, 4095 / 255])
def test_deep_pictures_of_different_brightness_read_as_their_8_bit_copies(tmp_path, factor):
    rng = np.random.default_rng(0)
    for i, brightest in enumerate([8, 60, 140, 256]):
        grey = rng.integers(0, brightest, (20, 20), np.uint8)
        for name, pixels in ("8", grey), ("16", np.rint(grey * float(factor)).astype(np.uint16)):
            (folder := tmp_path / name / "ab"[i // 2]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / f"{i}.png")
    np.testing.assert_array_equal(read(tmp_path / "16").images, read(tmp_path / "8").images)


def test_the_user_may_say_which_shade_is_ink():
    np.testing.assert_array_equal(read((STACK, [0, 1] * 2), ink="dark").images, 255 - STACK)
