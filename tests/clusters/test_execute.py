"""The executor alone, on tasks that do next to nothing."""

import time
from pathlib import Path

import pytest

import gridcomb
from gridcomb.cluster.file import Local
from gridcomb.cluster.launch import Work, launched, launcher
from gridcomb.grid.execute import execute
from gridcomb.grid.plan.graph import Task
from gridcomb.grid.runner import prepare, run_plans
from gridcomb.grid.submit import priorities
from gridcomb.store.folder import Store
from tests.clusters.bench import assert_undisturbed, until


def stamp(store, *needs):
    for key in needs:
        store.read(key, "time")
    if store.address.endswith("broken"):
        raise ValueError("no good")
    return {"time": time.monotonic_ns()}


def wait_for(store, path):
    until(Path(path).exists)
    return {}


def task(name, stage=0, seconds=1.0, needs=()):
    return Task(name, name, stamp, needs, needs, seconds, 0, stage=stage)


@pytest.fixture(scope="module")
def worker():
    with launched(Local(workers=1, processes=False), Work()) as workers:
        yield workers


def test_early_stages_end_first_with_all_that_they_need(worker, tmp_path):
    tasks = [task("shared", stage=2, seconds=0.1)]
    for stage in 2, 1, 0:
        for k in range(6):
            tasks.append(task(f"fit{stage}{k}", stage, 1 + stage, needs=("shared",)))
            tasks.append(task(f"cell{stage}{k}", stage, 0.1, needs=(f"fit{stage}{k}",)))
    ended = [one for _, one, _ in execute(worker, {Store(tmp_path): tasks}, [], False)]
    last = {one.stage: k for k, one in enumerate(ended)}
    assert last[0] <= 12 + 3 and last[1] <= 24 + 3  # a worker holds a task or two in advance


def test_a_chain_that_decides_the_end_waits_for_no_stage():
    tasks = [task(f"small{k}") for k in range(20)] + [task("large", stage=1, seconds=10)]
    for cores, place in (1, 0), (2, 0), (8, 20):
        assert priorities(tasks, cores)["large"] == place


def test_stores_share_a_graph_and_a_display_but_no_fault(worker, tmp_path, capsys):
    tasks = [task("fit"), task("cell", needs=("fit",))]
    stores = [Store(tmp_path / name) for name in ("a", "broken", "b")]
    outcomes = list(execute(worker, dict.fromkeys(stores, tasks), [], True))
    assert [store.names("artifacts") for store in stores] == [
        {"fit", "cell"},
        set(),
        {"fit", "cell"},
    ]
    failures = [(store, failure.message) for store, _, failure in outcomes if failure]
    assert failures == [(stores[1], "fit: ValueError: no good")] * 2
    assert "6 of 6 tasks" in capsys.readouterr().err


def test_the_log_names_a_running_task_and_not_a_waiting_one(worker, tmp_path, monkeypatch):
    class Log:
        text = ""

        def write(self, text):
            self.text += text
            if "running: slow" in text:
                (tmp_path / "go").touch()

        def flush(self):
            pass

    monkeypatch.setattr("gridcomb.progress.LOG_SECONDS", 0.01)
    monkeypatch.setattr("sys.stderr", log := Log())
    slow = task("slow", seconds=9)._replace(function=wait_for, arguments=(tmp_path / "go",))
    outcomes = list(execute(worker, {Store(tmp_path / "out"): [slow, task("next")]}, [], True))
    assert [failure for *_, failure in outcomes] == [None, None]
    assert "next" not in next(line for line in log.text.splitlines() if "running: slow" in line)


def test_several_plans_give_the_results_that_each_gives_alone(bench):
    prepared = [prepare(gridcomb.Grid.of(bench.grid()), bench.out / n, None) for n in "ab"]
    plans = {store: plan for _, plan, store in prepared}
    first, second = run_plans(plans, launcher(None, 1, None), progress=False)
    for results in first, second, gridcomb.open_results(bench.out / "b"):
        assert_undisturbed(results)


def test_run_takes_a_metric_in_place_of_the_grids(bench):
    assert bench.run(metric="balanced-error").attrs["metric"] == "balanced-error"


def test_a_store_in_memory_gets_threads_whatever_the_work(bench):
    assert_undisturbed(gridcomb.run(bench.grid(), f"memory://{bench.folder.name}"))
