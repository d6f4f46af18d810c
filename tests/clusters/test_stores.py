"""Stores other than a plain folder or S3."""

import socket
import sys

import fsspec.config
import pytest

import gridcomb
from gridcomb.runs.clean import clean
from gridcomb.store.folder import Store
from tests.clusters.bench import FITS, assert_undisturbed, servers, until


def test_a_fresh_volume_is_accepted_and_left_as_it_was(bench):
    (bench.out / "lost+found").mkdir(parents=True)
    assert_undisturbed(bench.run())
    clean(bench.out)
    assert (bench.out / "lost+found").is_dir()


def ftp(bench):
    pytest.importorskip("pyftpdlib")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (bench.folder / "log").open("w") as log:
        flags = "--interface", "127.0.0.1", "--port", port, "--directory", bench.folder, "--write"
        bench.spawn(sys.executable, "-m", "pyftpdlib", *flags, stdout=log, stderr=log)
    until(lambda: "starting FTP server" in (bench.folder / "log").read_text())
    return f"ftp://127.0.0.1:{port}", {}


def sftp(bench):
    pytest.importorskip("paramiko")
    settings = dict(line.split() for line in (servers() / "ssh_config").read_text().splitlines())
    options = {"key_filename": settings["IdentityFile"], "allow_agent": False}
    return f"sftp://127.0.0.1:{settings['Port']}{bench.folder}", options | {"look_for_keys": False}


@pytest.mark.parametrize("server", [ftp, sftp])
def test_a_server_with_real_folders_holds_a_run_that_is_repaired_and_cleaned(
    bench, monkeypatch, server
):
    address, options = server(bench)
    monkeypatch.setitem(fsspec.config.conf, server.__name__, options)
    bench.out, on_disk = f"{address}/new folder/run", bench.folder / "new folder" / "run"
    assert_undisturbed(bench.run(workers=2))
    assert_undisturbed(bench.results())
    assert_undisturbed(gridcomb.open_results(on_disk))
    for path in on_disk.glob("artifacts/*/zarr.json"):
        path.write_text("damaged")
    (on_disk / "results.zarr" / ".zmetadata").unlink()
    assert_undisturbed(results := bench.run(workers=2))
    assert results.attrs["fits_computed"] == FITS
    gridcomb.run(bench.grid("mean", train_sizes=[20]), bench.out)
    assert clean(bench.out)[0] > 0
    assert Store(on_disk).keys() == Store(bench.out).keys()
