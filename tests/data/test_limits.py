import gzip
import io
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from scipy import sparse

from gridcomb.data.limits import LIMITS
from gridcomb.data.readers import files
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split
from tests.data.helpers import letter_folders, read, refusal, write


def lean_refusal(train):
    """The message, once it is known that little memory was taken on the way to it."""
    refusal(read, train)  # imports are not counted
    tracemalloc.start()
    try:
        message = refusal(read, train)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
    return message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1," * 200_000 + "a\n", "columns are past the limit"),
        ("1 " * 200_000 + "a\n", "columns are past the limit"),
        ("0 1:1\n1 2000000000:1\n", "outside the limit"),
        ("0 1:1\n1 100000:1\n" * 6000, "values are past the limit"),
        ("a,class\n" + "".join(f"1.5,{i}\n" for i in range(1001)), "classes are past the limit"),
        (b"\0\0\x08\x03" + b"\x7f\xff\xff\xff" * 3, "truncated"),
    ],
    ids=["commas", "spaces", "LIBSVM index", "LIBSVM values", "classes", "idx"],
)
def test_a_small_file_that_asks_for_too_much(tmp_path, content, cause):
    assert cause in lean_refusal(write(tmp_path / "data", content))


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "rows", 1000)
    assert "rows are past" in lean_refusal(write(tmp_path / "t.csv", "1,2,a\n" * 2_000_000))


def test_a_file_too_large_is_not_read(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate(LIMITS["bytes"] + 1)  # a hole, which takes no disk
    assert "bytes are past" in lean_refusal(path)


def test_a_packed_file_is_measured_before_it_is_kept(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 50_000_000)
    monkeypatch.setattr(files, "_UNCHECKED", 2**20)
    block = b"1,2,a\n3,4,b\n" * 100_000
    assert "bytes are past" in lean_refusal(write(tmp_path / "t.gz", gzip.compress(block) * 50))
    assert files.read_bytes(write(tmp_path / "t.gz", gzip.compress(block) * 2)) == block * 2


def test_an_npz_is_judged_by_its_headers(tmp_path):
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**4)}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), shape)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    assert "values are past" in lean_refusal(tmp_path / "a.npz")


def test_a_sparse_matrix_is_judged_before_it_is_made_dense():
    assert "values are past" in lean_refusal((sparse.coo_array((50_000, 50_000)), [0, 1] * 25_000))


@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_an_image_is_judged_by_its_header(tmp_path, side):
    path = letter_folders(tmp_path) / "L" / "0.png"
    png = path.read_bytes()
    header = b"IHDR" + side.to_bytes(4) * 2 + png[24:29]
    write(path, png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    message = lean_refusal(tmp_path)
    assert message.startswith(str(path)) and "past the limit" in message


def test_leave_one_out_of_too_many():
    spec = DataSpec(name="digits", resampling="leave-one-out")
    assert "splits are past" in refusal(split, read((np.ones((3000, 1)), [0, 1] * 1500)), spec, 0)


def test_hundreds_of_classes_are_within_the_limits():
    dataset = read((np.ones((1500, 1)), np.arange(1500) % 500))
    assert len(set(dataset.y[split(dataset, DataSpec(name="digits"), 0)[0].train])) == 500
