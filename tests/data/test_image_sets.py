"""Sets of images as they are shared."""

import gzip

import numpy as np
import pytest
from PIL import Image

from gridcomb.data.readers.folders import labels_in_names, split_folders
from gridcomb.data.readers.pictures import read_folder
from tests.data.helpers import idx_bytes, labels_of, letter, letter_folders, read, refusal, write

STACK = np.array([letter(kind) for kind in "LT" * 2])


def test_pictures_are_named_by_their_path_in_the_folder(tmp_path):
    letter_folders(tmp_path, copies=1)
    assert read_folder(tmp_path).ids.tolist() == ["L/0.png", "T/0.png"]
    flat = read_folder(tmp_path / "L")
    assert flat.ids.tolist() == ["0.png"] and flat.labels is None


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP"])
def test_a_picture_needs_no_extension(tmp_path, kind):
    Image.fromarray(255 - letter("L")).save(letter_folders(tmp_path) / "L" / "scan", kind)
    write(tmp_path / "L" / "README", "BMW and P1 are not pictures")
    assert labels_of(read(tmp_path)) == list("LLLLTTT")


@pytest.mark.parametrize(
    "names",
    [
        ("train", "test", "val"),
        ("Training", "Testing"),
        ("TRAIN", "valid"),
        ("train_images", "test_images"),
        ("trainingSet", "testSet"),
        ("archive/Train", "archive/Test"),
    ],
)
def test_training_and_test_folders_are_known_by_their_usual_names(tmp_path, names):
    for name in names:
        (tmp_path / name).mkdir(parents=True)
    assert split_folders(tmp_path) == (tmp_path / names[0], tmp_path / names[1])


def test_a_class_may_be_called_train(tmp_path):
    for name in "train", "bus", "contest":
        (tmp_path / name).mkdir()
    assert split_folders(tmp_path) is None


@pytest.mark.parametrize(
    ("form", "classes"),
    [
        ("{label}.{n}.jpg", ["cat", "dog"]),
        ("{label}_{k}.png", ["A", "B", "C"]),
        ("{label}_{k}.png", [0, 1, 2]),
        ("{label}{k}.png", ["a", "b"]),
        ("img_{n:04}_label_{label}.png", [3, 7]),
        ("{n}-num{label}.png", ["num3", "num7"]),
        ("{label} ({k}).png", ["x", "y"]),
    ],
)
def test_classes_are_read_from_file_names(form, classes):
    labels = [label for label in classes for _ in range(12)]
    bare = [str(label).removeprefix("num") for label in labels]
    names = np.array([form.format(label=label, n=n, k=n % 12) for n, label in enumerate(bare)])
    assert labels_in_names(names, "folder").tolist() == labels
    assert labels_in_names(names[::2], "folder", np.array(classes)).tolist() == labels[::2]


@pytest.mark.parametrize("form", ["{}.png", "scan{}.png", "IMG_20{:02}.jpg", "digit_{}.png"])
def test_a_running_number_is_no_class(form):
    names = np.array([form.format(n) for n in range(10)])
    assert labels_in_names(names, "folder") is None
    assert labels_in_names(names, "folder", np.arange(10)) is None


def test_names_with_two_possible_classes_are_refused():
    names = [f"{writer}_{label}_{n}.png" for writer in "pq" for label in "AB" for n in range(3)]
    assert "may be 'p' or 'A'" in refusal(labels_in_names, np.array(names), "folder")
    assert labels_in_names(np.array(names), "folder", np.array(["A", "B"]))[3] == "B"


@pytest.mark.parametrize(
    ("images", "labels", "others"),
    [
        ("X.idx", "y.idx", []),
        ("pictures.bin", "answers.gz", []),
        ("TrainImages", "TrainLabels", ["TestImages", "TestLabels"]),
        ("x_train.idx3-ubyte", "y_train.idx1-ubyte", ["x_test.idx3-ubyte", "y_test.idx1-ubyte"]),
    ],
)
def test_idx_files_of_any_name_find_their_labels(tmp_path, images, labels, others):
    content = idx_bytes([5, 6, 5, 6])
    write(tmp_path / labels, gzip.compress(content) if labels.endswith(".gz") else content)
    write(tmp_path / "notes.txt", "nothing")
    for name, array in zip(others, [STACK, [1, 1, 2, 2]], strict=False):
        write(tmp_path / name, idx_bytes(array))
    assert labels_of(read(write(tmp_path / images, idx_bytes(STACK)))) == [5, 6, 5, 6]


@pytest.mark.parametrize("others", [["a.idx", "b.idx"], ["test-labels.idx"]])
def test_idx_labels_that_may_be_anothers_are_not_taken(tmp_path, others):
    for name in others:
        write(tmp_path / name, idx_bytes([0, 1, 0, 1]))
    assert "no labels" in refusal(read, write(tmp_path / "train.idx", idx_bytes(STACK)))


@pytest.mark.parametrize(
    ("name", "title", "labels"),
    [
        ("labels.csv", "digit", "ABABABAB"),
        ("meta.csv", "Class", "ABABABAB"),
        ("meta.csv", "writer", "LLLLTTTT"),
    ],
)
def test_only_a_table_of_labels_overrules_the_subfolders(tmp_path, name, title, labels):
    letter_folders(tmp_path, copies=4)
    rows = [f"{kind}/{i}.png,{'AB'[i % 2]}\n" for kind in "LT" for i in range(4)]
    write(tmp_path / name, f"file,{title}\n" + "".join(rows))
    assert labels_of(read(tmp_path)) == list(labels)


def test_class_folders_keep_their_names_beside_a_table_that_agrees(tmp_path):
    rows = [f"{kind}/{i}.png,{code}\n" for code, kind in enumerate("LT") for i in range(3)]
    write(letter_folders(tmp_path) / "labels.csv", "file,label\n" + "".join(rows))
    assert labels_of(read(tmp_path)) == list("LLLTTT")


def test_a_folder_round_the_class_folders_is_named(tmp_path):
    letter_folders(tmp_path / "dataset")
    assert "'dataset'; if that folder holds the classes' folders" in refusal(read, tmp_path)
