import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest
from sklearn.datasets import load_digits

from gridcomb.data import glyphs
from gridcomb.data.load import load
from gridcomb.data.named import NAMED, IdxSet, Named
from gridcomb.data.spec import DataSpec
from tests.data.helpers import idx_bytes, labels_of, letter, read, refusal, write
from tests.public_data import public

IMAGES = np.array([letter(kind) for kind in "LT" * 3])
FILES = {
    "train-images-idx3-ubyte.gz": IMAGES[:4],
    "train-labels-idx1-ubyte.gz": [0, 1, 0, 1],
    "t10k-images-idx3-ubyte.gz": IMAGES[4:],
    "t10k-labels-idx1-ubyte.gz": [0, 1],
}


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """Serves the set "letters" from tmp_path/served on loopback; yields the paths asked for."""
    asked, md5s = [], []
    for name, array in FILES.items():
        path = write(tmp_path / "served" / name, gzip.compress(idx_bytes(array)))
        md5s.append(hashlib.md5(path.read_bytes()).hexdigest())

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        labels = hashlib.md5(idx_bytes(FILES["train-labels-idx1-ubyte.gz"])).hexdigest()
        source = IdxSet("letters", f"http://127.0.0.1:{server.server_port}/", tuple(md5s), labels)
        monkeypatch.setitem(NAMED, "letters", Named("", source))
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_a_set_is_downloaded_once(requests):
    for _ in range(2):
        dataset = read(name="letters")
        np.testing.assert_array_equal(dataset.images, IMAGES)
        assert labels_of(dataset) == [0, 1] * 3 and dataset.n_test == 2
    assert len(requests) == 4


def test_a_damaged_copy_in_the_cache_is_fetched_again(requests, tmp_path):
    read(name="letters")
    write(tmp_path / "cache" / "letters" / next(iter(FILES)), b"half")
    np.testing.assert_array_equal(read(name="letters").images, IMAGES)
    assert len(requests) == 5


def test_a_download_with_the_wrong_checksum_is_refused_and_not_kept(requests, tmp_path):
    write(tmp_path / "served" / next(iter(FILES)), gzip.compress(idx_bytes(IMAGES[1:5])))
    assert "checksum" in refusal(read, name="letters")
    assert not list((tmp_path / "cache" / "letters").iterdir())


def test_a_failed_download_points_to_the_data_option(requests, tmp_path):
    (tmp_path / "served" / next(iter(FILES))).unlink()
    message = refusal(read, name="letters")
    assert "404" in message and "--data" in message


def test_a_folder_of_the_original_files_needs_no_download(requests, tmp_path):
    spec = DataSpec(name="letters")
    np.testing.assert_array_equal(load(spec, tmp_path / "served").images, IMAGES)
    assert "needs train-images-idx3-ubyte.gz" in refusal(load, spec, tmp_path)
    assert not requests


@pytest.mark.parametrize("packing", [None, 1, 9])
def test_the_files_of_another_set_are_refused_however_packed(requests, tmp_path, packing):
    for name, array in FILES.items():
        if packing:
            write(tmp_path / "own" / name, gzip.compress(idx_bytes(array), packing, mtime=1))
        else:
            write(tmp_path / "own" / name.removesuffix(".gz"), idx_bytes(array))
    assert "are letters, not mnist" in refusal(load, DataSpec(name="mnist"), tmp_path / "own")
    assert len(load(DataSpec(name="letters"), tmp_path / "own").y) == 6


def test_unpacked_mnist_is_not_fashion_mnist(tmp_path):
    for name in FILES:
        content = (
            gzip.decompress((public("mnist") / name).read_bytes()) if "labels" in name else b""
        )
        write(tmp_path / name.removesuffix(".gz"), content)
    assert "are mnist, not fashion" in refusal(load, DataSpec(name="fashion-mnist"), tmp_path)


def test_an_unknown_name_gets_the_nearest():
    assert "'mnist'" in refusal(read, name="minst")


def test_digits_are_scikit_learns_enlarged():
    dataset, original = read(name="digits"), load_digits()
    assert labels_of(dataset) == original.target.tolist()
    shrunk = dataset.images[:, 2:-2, 2:-2].reshape(-1, 8, 3, 8, 3).mean(axis=(2, 4))
    assert np.abs(shrunk * 16 / 255 - original.images).mean() < 0.75


def test_glyphs_are_noisy_copies_of_36_distinct_shapes():
    dataset, font = read(name="glyphs"), glyphs.font()
    assert len(np.unique(font, axis=0)) == 36
    assert set(np.bincount(dataset.y[:324])) == {9} and set(np.bincount(dataset.y[324:])) == {12}
    clean = font[[glyphs.NAMES.index(name) for name in labels_of(dataset)]]
    assert np.mean(dataset.views["raw"] != clean) == pytest.approx(glyphs.FLIP, abs=0.005)
    assert read(name="glyphs").digest == dataset.digest
