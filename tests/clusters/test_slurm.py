import signal
import subprocess

import pytest

from gridcomb.cluster.file import read_cluster
from gridcomb.cluster.launch import Work, launched
from gridcomb.errors import RunError
from tests.clusters.bench import alive, assert_undisturbed, listening, servers, until


def jobs():
    command = "env -u SQUEUE_PARTITION squeue --all -h -o %i -t PD,R"
    return subprocess.check_output(command.split(), text=True).split()


@pytest.fixture
def slurm(bench):
    servers()
    settings = {"kind": "slurm", "host": "127.0.0.1", "memory": "1 GB", "wait": 120}
    (bench.folder / "my jobs").mkdir()
    yield lambda **values: bench.cluster(**settings | {"folder": "my jobs"} | values)
    bench.close()
    assert not jobs() and not list(bench.folder.rglob(".gridcomb-*"))


def test_jobs_give_the_local_results_and_a_cancelled_one_is_replaced(bench, slurm):
    with bench.fault("hold"):
        run = bench.start("--cluster", slurm(workers=64, cores=2), "--workers", 2)
        (worker, *_) = bench.held(run)
        nanny = worker.parent()
        assert any(word.startswith("tls://") for word in nanny.cmdline())
        assert {port.ip for port in listening([run, nanny, worker])} == {"127.0.0.1"}
        (keys,) = bench.folder.glob("my jobs/.gridcomb-*")
        assert keys.stat().st_mode & 0o077 == 0
        (job,) = jobs()
        subprocess.run(["scancel", job], check=True)
        until(lambda: not alive([worker]))
    bench.finish(run)
    assert_undisturbed(bench.results())


def test_an_interrupt_cancels_running_and_pending_jobs(bench, slurm):
    with bench.fault("hold"):
        run = bench.start("--cluster", slurm(workers=3, job={"job_cpu": 8}))
        workers = bench.held(run)
        assert len(jobs()) == 3
        run.send_signal(signal.SIGINT)
        bench.finish(run, 130)
        assert not jobs()
        until(lambda: not alive(workers))


def test_a_killed_run_leaves_no_job_though_a_task_holds_the_gil(bench, slurm):
    with bench.fault("spin"):
        run = bench.start("--cluster", slurm(workers=2, job={"job_cpu": 8}))
        workers = bench.held(run)
        run.kill()
        until(lambda: not (jobs() or alive(workers) or list(bench.folder.rglob(".gridcomb-*"))))


def test_pending_jobs_are_seen_whatever_the_partition_and_the_users_defaults(slurm, monkeypatch):
    monkeypatch.setattr("gridcomb.cluster.jobs.LOOK_SECONDS", (0, 0))
    monkeypatch.setenv("SQUEUE_PARTITION", "main")
    monkeypatch.setenv("SCANCEL_PARTITION", "main")
    cluster = slurm(job={"queue": "hidden", "job_extra_directives": ["--hold"]})
    with launched(read_cluster(cluster), Work()) as workers:
        for _ in range(5):
            workers.watch(busy=True)
        assert len(jobs()) == 1


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"python": "/no/python"}, "/no/python: No such file"),
        ({"job": {"queue": "x"}}, "partition"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_their_reason(bench, slurm, values, reason):
    with pytest.raises(RunError, match=f"a slurm job did not start: .*{reason}"):
        bench.run(cluster=slurm(**values))
