import threading

import pytest

import gridcomb
from gridcomb.errors import RunError
from gridcomb.store.folder import Store
from tests.clusters.bench import assert_undisturbed, undisturbed

OTHERS = {"combiner": ["vote", "naive-bayes"]}


def assert_only_the_scripted_rule_failed(results):
    assert (results.status.sel(combiner="scripted") == "failed").all()
    assert results.error.sel(combiner="scripted").isnull().all()
    others = results.error.sel(OTHERS)
    assert (others == undisturbed().error.sel(OTHERS)).all() and others.size


def test_a_failing_cell_stops_no_other_and_a_rerun_tries_only_that(bench):
    with bench.fault("raise"):
        messages = bench.finish(bench.start(), 1)
    assert r"at 40 samples, scripted: ValueError: scripted \x1b[31m fault" in messages
    assert_only_the_scripted_rule_failed(results := bench.results())
    assert len(results.attrs["failures"]) == 2
    assert "2 of 2 tasks" in bench.finish(bench.start())
    assert_undisturbed(results := bench.results())
    assert not len(results.attrs["failures"])


def test_a_failed_fit_fails_its_own_cells_only(bench):
    grid = bench.grid(classifiers=["svm-rbf", "knn"])
    grid["classifiers"] = {"knn": {"base": "sklearn.neighbors.KNeighborsClassifier"}}
    grid["classifiers"]["knn"]["n_neighbors"] = 30  # more than the smaller size has
    results = gridcomb.run(grid, bench.out)
    failed = (results.status == "failed").sum(["repeat", "ensemble", "combiner", "combiner_size"])
    assert failed.values.tolist() == [[0, 0], [3, 0]]
    assert len(results.attrs["failures"]) == 2 and results.attrs["missing"] == 0


def test_by_default_a_task_that_kills_its_workers_takes_no_other_with_it(bench):
    bench.toml("grid.toml", **bench.grid("scripted", train_sizes=[20]))
    with bench.fault("die"):
        messages = bench.finish(bench.start(), 1)
    assert "scripted: its workers died" in messages
    assert_only_the_scripted_rule_failed(bench.results())


@pytest.mark.parametrize("limit", ["the cluster file's", "the machine's"])
def test_a_task_that_outgrows_the_memory_leaves_a_message_and_the_other_results(bench, limit):
    bench.toml("grid.toml", **bench.grid("scripted", train_sizes=[20]))
    with bench.fault("hoard"):
        if limit == "the machine's":  # Linux ignores this limit, and Dask reads it
            run = bench.spawn("bash", "-c", 'ulimit -m 800000; exec "$@"', "-", *bench.command())
        else:
            run = bench.start("--cluster", bench.processes(workers=1, memory="800 MB"))
        assert "is memory short?" in bench.finish(run, 1)
    assert_only_the_scripted_rule_failed(bench.results())


def test_code_that_cannot_be_sent_is_refused_by_name(bench):
    lock = threading.Lock()

    def guarded(profiles):
        with lock:
            return profiles.mean(axis=1)

    rule = gridcomb.Rule("guarded", guarded, family="own", summary="", builtin=False)
    with pytest.raises(gridcomb.InputError, match="guarded: cannot be sent to a worker"):
        gridcomb.run(bench.grid(rule), bench.out)


def test_a_refused_write_gives_a_message_and_a_resumable_store(bench):
    run = bench.spawn("bash", "-c", 'ulimit -f 20; exec "$@"', "-", *bench.command())
    assert "File too large. Finished work is kept" in bench.finish(run, 1)
    assert not list((bench.out / ".partial").iterdir())
    assert_undisturbed(bench.run())


def test_a_disk_that_fills_at_any_stage_loses_nothing(bench, small_disk):
    disk, resize = small_disk
    bench.out, stored = disk / "out", []
    for kilobytes in range(4, 2000, 48):  # it fills at the index, the data, fits, then results
        resize(f"{kilobytes}k")
        try:
            results = bench.run()
            break
        except RunError as error:
            assert "No space left on device. Finished work is kept" in str(error)
            stored.append(len(Store(bench.out).keys()))
    assert_undisturbed(results)
    assert stored == sorted(stored) and len(set(stored)) > 3
    assert results.attrs["fits_computed"] == 0
