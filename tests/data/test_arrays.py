import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gridcomb.data.load import load_like
from gridcomb.errors import InputError
from gridcomb.packing import pack, unpack
from tests.data.helpers import idx_bytes, labels_of, letter, read, refusal, write

X = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
Y = ["1", "2", "3"] * 2
FRAME = pd.DataFrame(X, columns=list("abc"))
IMAGES = np.array([letter(kind) for kind in "LT" * 3])

IN_PYTHON = {
    "pair": {"train": (X, Y)},
    "lists": {"train": (X.tolist(), Y)},
    "column of labels": {"train": (X, np.array(Y)[:, None])},
    "dict": {"train": {"X": X, "y": Y}},
    "label beside": {"train": X, "label": Y},
    "sparse": {"train": (sparse.csr_array(X), Y)},
    "frame": {"train": FRAME.assign(kind=pd.Categorical(Y)), "label": "kind"},
    "frame and series": {"train": (FRAME.astype("Float32"), pd.Series(Y))},
    "DataArray": {"train": xr.DataArray(X.T, {"y": ("sample", Y)}, ("column", "sample"))},
    "Dataset": {"train": xr.Dataset({"X": (("n", "column"), X), "label": ("n", Y)})},
}


@pytest.mark.parametrize("form", IN_PYTHON)
def test_python_objects_read_alike_and_their_text_stays_text(form):
    dataset = read(**IN_PYTHON[form])
    np.testing.assert_array_equal(dataset.views["raw"], X)
    assert labels_of(dataset) == Y


@pytest.mark.parametrize("labels", [[3, 7, 11], [-1, 1, 1], [True, False, True], [0.5, 1.5, 2]])
def test_labels_come_back_as_given(labels):
    found = labels_of(read((X, labels * 2)))
    assert found == labels * 2 and type(found[0]) is type(labels[0])


def test_npz_holds_a_table_or_images(tmp_path):
    np.savez(tmp_path / "table.npz", X=X, y=Y, groups=[5, 5, 6, 6, 9, 9])
    np.savez_compressed(tmp_path / "images.npz", images=IMAGES, y=Y)
    table = read(tmp_path / "table.npz")
    np.testing.assert_array_equal(table.views["raw"], X)
    assert labels_of(table) == Y and table.groups.tolist() == [0, 0, 1, 1, 2, 2]
    np.testing.assert_array_equal(read(tmp_path / "images.npz").images, IMAGES)


def changed(value):
    copy = X.copy()
    copy[4, 1] = value
    return copy


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": changed(np.nan)[:, :, None], "y": Y}, "[4, 1, 0] is missing"),
        ({"X": changed(np.inf), "y": Y}, "[4, 1] is infinite"),
        ({"X": X, "y": Y[:5]}, "6 samples, but 5 labels"),
        ({"X": X, "y": [1, 2, np.inf] * 2}, "row 2: the label is infinite"),
        ({"X": X, "y": np.array(Y, object)}, "never unpickled"),
        ({"X": X}, "there are no labels"),
        ({"y": Y}, "named X or images"),
        ({"X": X[:, 0], "y": Y}, "not shape (6,)"),
        ({"X": X * 1j, "y": Y}, "expected numbers"),
    ],
)
def test_a_bad_npz_is_refused_by_name(tmp_path, arrays, cause):
    np.savez(path := tmp_path / "a.npz", **arrays)
    message = refusal(read, path)
    assert message.startswith(str(path)) and cause in message


@settings(max_examples=200)
@given(at=st.floats(0, 0.999), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_npz_is_refused_or_read_unchanged(tmp_path_factory, at, byte, cut):
    np.savez(path := tmp_path_factory.getbasetemp() / "damaged.npz", X=X, y=Y)
    content = path.read_bytes()
    at = int(at * len(content))
    write(path, content[:at] + (b"" if cut else bytes([byte]) + content[at + 1 :]))
    try:
        dataset = read(path)
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert np.array_equal(dataset.views["raw"], X) and labels_of(dataset) == Y


def test_idx_images_find_their_labels(tmp_path):
    images = write(tmp_path / "my-images-idx3-ubyte", idx_bytes(IMAGES))
    assert "an idx file beside" in refusal(read, images)
    write(tmp_path / "my-labels-idx1-ubyte.gz", gzip.compress(idx_bytes([4, 9] * 3)))
    dataset = read(images)
    np.testing.assert_array_equal(dataset.images, IMAGES)
    assert labels_of(dataset) == [4, 9] * 3
    assert "6 samples, but 4 labels" in refusal(read, images, label=[1, 2, 1, 2])


@pytest.mark.parametrize("length", [4, 10, 16, 500, -1])
def test_a_truncated_idx_file_is_refused(tmp_path, length):
    path = write(tmp_path / "my-images-idx3-ubyte", idx_bytes(IMAGES)[:length])
    assert refusal(read, path).startswith(f"{path}: the file is truncated")


def test_text_bitmaps_are_read_and_counted(tmp_path):
    text = "ours\nentwidth = 3\nentheight = 2\nntot = 2\n\n010 \n000\n 7\n000\n001\n 4\n"
    dataset = read(write(tmp_path / "bitmaps", text))
    assert (dataset.images // 255).tolist() == [[[0, 1, 0], [0, 0, 0]], [[0, 0, 0], [0, 0, 1]]]
    assert labels_of(dataset) == [7, 4]
    assert "promises 2 bitmaps" in refusal(read, write(tmp_path / "bitmaps", text[:-6]))


def test_a_layout_survives_packing():
    layout = unpack(*pack(read(FRAME.assign(label=Y), views={"ca": ["c", "a"]}).layout))
    np.testing.assert_array_equal(load_like(FRAME, layout).views["ca"], X[:, [2, 0]])


def test_the_digest_follows_content_and_not_form():
    digest = read((X, Y)).digest
    assert read((np.asfortranarray(X, float), np.array(Y))).digest == digest
    others = [read((changed(0), Y)), read((X, Y[::-1])), read((X, Y), groups=[1, 1, 1, 2, 2, 2])]
    assert len({digest, *(other.digest for other in others)}) == 4
