import os
import signal

import pytest

from tests.clusters.bench import FITS, alive, assert_undisturbed, undisturbed, until


@pytest.mark.parametrize(
    ("processes", "number", "code"),
    [
        (False, signal.SIGINT, 130),
        (True, signal.SIGINT, 130),
        (True, signal.SIGTERM, 130),
        (True, signal.SIGKILL, -9),
    ],
)
def test_a_stopped_run_leaves_no_process_and_can_be_opened_and_resumed(
    bench, processes, number, code
):
    with bench.fault("spin" if processes else "hold"):  # the run must end though a task never does
        run = bench.start("--cluster", bench.processes(processes=processes, workers=1))
        workers = bench.held(run)
        children = run.children(recursive=True)
        assert bool(children) == processes
        # A terminal sends Ctrl-C to the whole group; kill sends to one process.
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        messages = bench.finish(run, code)
        if code == 130:
            assert messages.endswith("gridcomb: interrupted\n") and not alive(workers)
        until(lambda: not alive(children))
    partial = bench.results()
    assert (partial.status.sel(combiner="scripted") == "missing").all()
    assert partial.error.sel(combiner="scripted").isnull().all()
    finished = int((partial.member_error == undisturbed().member_error).sum())
    assert finished == partial.member_error.count() >= 2
    assert_undisturbed(results := bench.run())
    assert results.attrs["fits_computed"] == FITS - finished


def test_killed_workers_are_replaced(bench):
    with bench.fault("hold"):
        run = bench.start("--cluster", bench.processes())
        for worker in bench.held(run):
            worker.kill()
        bench.held(run, 2)
        for host in run.children():
            host.kill()
    bench.finish(run)
    assert_undisturbed(bench.results())


def test_two_runs_at_once_on_one_folder_harm_nothing(bench):
    with bench.fault("hold"):
        runs = [bench.start(), bench.start()]
        bench.held(runs[0], 2)  # so both go on to write the same artifacts, and the results
    for run in runs:
        bench.finish(run)
    assert_undisturbed(bench.results())
    assert bench.run().attrs["fits_computed"] == 0
    assert not list((bench.out / ".partial").iterdir())
