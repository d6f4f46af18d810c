import shutil

import numpy as np
import pytest
import xarray as xr

import gridcomb
from gridcomb.runs.clean import clean
from gridcomb.store.folder import INDEX, Damaged, Store
from gridcomb.store.index import Index
from tests.clusters.bench import FITS, assert_undisturbed

KEY = "0" * 64


def flip(path, rng):
    data = bytearray(path.read_bytes())
    data[rng.integers(len(data))] ^= 1 << rng.integers(8)
    path.write_bytes(data)


def halve(path, rng):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def delete(path, rng):
    path.unlink()


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_a_flip_of_any_byte_of_an_artifact_is_noticed(tmp_path):
    store, value = Store(tmp_path), {"small": np.arange(3.0), "large": np.zeros(2000, np.uint8)}
    store.write(KEY, value)
    whole = {path: path.read_bytes() for path in files(tmp_path)}
    assert store.intact(KEY) and len(whole) == 3
    for victim, data in whole.items():
        for k in range(len(data)):
            flipped = data[:k] + bytes([data[k] ^ 1 << k % 8]) + data[k + 1 :]
            for path, content in (whole | {victim: flipped}).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            with pytest.raises(Damaged):
                store.read(KEY, *value)
            assert not store.has(KEY)


@pytest.mark.parametrize("harm", [flip, halve, delete])
def test_damage_anywhere_ends_in_the_undisturbed_results(bench, harm):
    bench.run()
    rng = np.random.default_rng(0)
    for share in 0.15, 1:
        for path in files(bench.out):
            if rng.random() < share and (harm is not delete or path.name != INDEX):
                harm(path, rng)
        assert_undisturbed(results := bench.run())
        assert_undisturbed(xr.open_zarr(bench.out / "results.zarr").load())
    assert results.attrs["fits_computed"] == FITS


@pytest.mark.parametrize("harm", [flip, delete])
def test_damaged_results_are_never_shown_and_a_damaged_index_is_rebuilt(bench, harm):
    bench.run()
    rng = np.random.default_rng(0)
    harm(next((bench.out / "results.zarr" / "error").glob("0*")), rng)
    assert_undisturbed(bench.results())
    harm(bench.out / INDEX, rng)
    with pytest.raises(gridcomb.InputError, match="is damaged"):
        bench.results()
    assert_undisturbed(results := bench.run())
    assert results.attrs["fits_computed"] == 0


def test_an_input_that_is_damaged_during_a_run_is_rebuilt_in_that_run(bench):
    with bench.fault("hold"):
        run = bench.start("--workers", 1)
        bench.held(run)
        for path in files(bench.out / "artifacts"):
            flip(path, np.random.default_rng(0))
    bench.finish(run)
    assert_undisturbed(bench.results())


def test_a_smaller_grid_deletes_nothing_until_clean(bench):
    bench.run()
    store, smaller = Store(bench.out), bench.grid(train_sizes=[20])
    everything = store.keys()
    assert gridcomb.run(smaller, bench.out).attrs["fits_computed"] == 0
    (bench.out / "notes.txt").write_text("mine")
    (bench.out / ".partial" / "file").write_text("left by a killed run")
    shutil.copytree(bench.out / "artifacts" / min(everything), bench.out / ".partial" / "folder")
    used, before = set(Index.read(store).artifacts), files(bench.out)
    sizes = {path: path.stat().st_size for path in before}
    forecast = clean(bench.out, dry_run=True)
    assert store.keys() == everything and files(bench.out) == before
    assert clean(bench.out) == forecast
    gone = sizes.keys() - files(bench.out)
    assert forecast == (len(everything - used), sum(sizes[path] for path in gone))
    assert store.keys() == used < everything and not store.names(".partial")
    assert (bench.out / "notes.txt").exists()
    assert gridcomb.run(smaller, bench.out).attrs["fits_computed"] == 0
    assert_undisturbed(bench.run())


def test_clean_touches_no_folder_but_a_run(tmp_path):
    (tmp_path / "artifacts" / KEY).mkdir(parents=True)
    with pytest.raises(gridcomb.InputError, match="is not a run"):
        clean(tmp_path)
    assert (tmp_path / "artifacts" / KEY).exists()


@pytest.mark.parametrize(
    "address",
    [
        "memory://key:hunter2@bucket/run",
        "memory://key:with/hunter2@bucket/run",
        "simplecache::memory://key:hunter2@bucket/run",
        "memory://bucket/run?token=hunter2",
    ],
)
def test_an_address_with_credentials_is_refused_without_repeating_them(bench, address):
    with pytest.raises(gridcomb.InputError, match="must hold no credentials") as refusal:
        gridcomb.run(bench.grid(), address)
    assert "hunter2" not in str(refusal.value)
