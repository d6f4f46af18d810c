import os
import shlex
import signal
import subprocess
import sys

import pytest

from gridcomb.errors import RunError
from tests.clusters.bench import alive, assert_undisturbed, until

pytestmark = pytest.mark.skipif(
    os.environ.get("GRIDCOMB_TEST_GRID_ENGINE") != "1", reason="run under .ci/with-grid-engine"
)


def jobs():
    return [line.split() for line in subprocess.getoutput("qstat").splitlines()[2:]]


@pytest.fixture
def sge(bench):
    (bench.folder / "my jobs").mkdir()
    settings = {"kind": "sge", "host": "127.0.0.1", "memory": "1 GB", "folder": "my jobs"}
    shared = [f"{k}={v}" for k, v in os.environ.items() if k.startswith(("OPENBLAS", "PYTHONPATH"))]
    settings |= {"python": shlex.join(["env", *shared, sys.executable]), "wait": 120}
    yield lambda **values: bench.cluster(**settings | values)
    bench.close()
    until(lambda: not jobs())


def test_a_job_gets_a_slot_for_each_worker_and_gives_the_local_results(bench, sge):
    with bench.fault("hold"):
        run = bench.start("--cluster", sge(workers=2, cores=2))
        bench.held(run)
        assert [job[-1] for job in jobs()] == ["2"]
    bench.finish(run)
    assert_undisturbed(bench.results())


def test_an_interrupt_cancels_running_and_pending_jobs(bench, sge):
    with bench.fault("hold"):
        run = bench.start("--cluster", sge(workers=2, job={"job_extra_directives": ["-pe smp 8"]}))
        workers = bench.held(run)
        assert sorted(job[4] for job in jobs()) == ["qw", "r"]
        run.send_signal(signal.SIGINT)
        bench.finish(run, 130)
        until(lambda: not alive(workers) and not jobs())


def test_jobs_that_cannot_start_end_the_run_with_their_reason(bench, sge):
    with pytest.raises(RunError, match=r"a sge job did not start: .*/no/python: No such file"):
        bench.run(cluster=sge(python="/no/python"))
