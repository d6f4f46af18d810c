import socket
import uuid

import pytest

import gridcomb
from gridcomb.runs.clean import clean
from gridcomb.store.folder import INDEX, Store
from gridcomb.store.index import Index
from tests.clusters.bench import FITS, assert_undisturbed, servers

KEYS = {"AWS_ACCESS_KEY_ID": "dummy-key-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret-key"}


@pytest.fixture
def store(bench, monkeypatch):
    endpoint = (servers() / "s3_endpoint").read_text().strip()
    settings = {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
    settings |= {"AWS_CONFIG_FILE": "none", "AWS_SHARED_CREDENTIALS_FILE": "none"}
    for name, value in (KEYS | settings | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    bucket = uuid.uuid4().hex
    bench.out = f"s3://{bucket}/my run"
    store = Store(bench.out)
    store.fs.mkdir(bucket)
    return store


def test_processes_give_the_local_results_and_no_credential_is_kept(bench, store):
    messages = bench.finish(bench.start("--cluster", bench.processes()))
    assert_undisturbed(bench.results())
    stored = b"".join(store.fs.cat(store.fs.find(store.root)).values())
    assert b"svm-rbf" in stored
    assert not any(key in messages or key.encode() in stored for key in KEYS.values())
    assert bench.run().attrs["fits_reused"] == FITS


def test_a_folder_made_in_the_console_is_accepted(bench, store):
    bucket, key = store.root.split("/")
    store.fs.call_s3("put_object", Bucket=bucket, Key=f"{key}/", Body=b"")
    assert_undisturbed(bench.run())
    assert bench.run().attrs["fits_reused"] == FITS


@pytest.mark.parametrize("harm", ["flip", "delete"])
def test_damaged_objects_are_rebuilt(bench, store, harm):
    bench.run()
    for path in store.fs.find(store.root):
        if not path.endswith(INDEX):
            data = store.fs.cat_file(path)
            store.fs.rm(path)
            if harm == "flip":
                store.fs.pipe_file(path, data[:-1] + bytes([data[-1] ^ 1]))
    assert_undisturbed(results := bench.run())
    assert results.attrs["fits_computed"] == FITS


def test_an_unfinished_upload_does_not_count_and_clean_removes_unused_work(bench, store):
    bench.run()
    store.fs.rm(store.path("artifacts", Index.read(store).fits[0].keys[0], "zarr.json"))
    assert_undisturbed(results := bench.run())
    assert results.attrs["fits_computed"] == 1
    gridcomb.run(bench.grid(train_sizes=[20]), bench.out)
    assert clean(bench.out)[0] > 0
    assert store.keys() == set(Index.read(store).artifacts)


def test_a_missing_bucket_or_server_is_one_message(bench, store, monkeypatch):
    bench.out = "s3://no-such-bucket/run"
    assert "cannot write to s3://no-such-bucket/run" in bench.finish(bench.start(), 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        assert "cannot be read" in bench.finish(bench.start(), 2)
