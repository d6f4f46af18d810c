"""Job scripts for every system, and stand-ins that answer as the systems' manuals say."""

import os

import dask
import pytest

from gridcomb.cluster.file import read_cluster
from gridcomb.cluster.jobs import Jobs
from gridcomb.cluster.systems import SYSTEMS, job_of
from gridcomb.errors import RunError
from tests.clusters.bench import ROOT

pytest.importorskip("dask_jobqueue")


@pytest.fixture
def queue(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    return lambda kind, **values: read_cluster(
        bench.cluster(kind=kind, host="127.0.0.1", tls=False, **values)
    )


def script(queue, **options):
    return job_of(queue, "tcp://head:1", "slot0", queue.cores, **options).job_script()


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("slurm", ["#SBATCH --cpus-per-task=8", "#SBATCH --mem=32G", "#SBATCH -t 03:59:30"]),
        ("pbs", ["#PBS -l select=1:ncpus=8:mem=32GB", "#PBS -l walltime=03:59:30"]),
        ("torque", ["#PBS -l nodes=1:ppn=8,mem=32768mb", "#PBS -l walltime=03:59:30"]),
        ("sge", ["#$ -pe smp 8", "#$ -l mem_free=4096M", "#$ -l h_rt=03:59:30", "#$ -S /bin/bash"]),
        ("lsf", ["#BSUB -n 8", '#BSUB -R "span[hosts=1]"', "#BSUB -W 04:00"]),
    ],
)
def test_a_job_asks_for_its_cores_memory_and_time_in_its_systems_words(queue, kind, lines):
    text = script(queue(kind, cores=8, memory="4 GiB", job={"walltime": "03:59:30"}))
    assert set(lines) <= set(text.splitlines())
    assert ("select=" in text) == (kind == "pbs")


def test_grid_engine_requests_of_the_user_replace_ours(queue):
    job = {"resource_spec": "h_vmem=6G", "job_extra_directives": ["-pe threads 8"]}
    text = script(queue("sge", cores=8, job=job))
    assert "-pe threads 8" in text and "smp" not in text and "mem_free" not in text


@pytest.mark.parametrize("kind", SYSTEMS)
def test_the_sites_settings_are_added_to(queue, kind):
    cluster = queue(kind, job={"job_script_prologue": ["mine"], "worker_extra_args": ["--mine"]})
    site = {"job-script-prologue": ["module load python"], "worker-extra-args": ["--site"]}
    section = f"jobqueue.{SYSTEMS[kind].jobqueue_name}"
    with dask.config.set({f"{section}.{key}": value for key, value in site.items()}):
        text = script(cluster)
    assert text.index("module load") < text.index("VECLIB_MAXIMUM_THREADS=1") < text.index("\nmine")
    assert text.index(" --site ") < text.index(" --no-dashboard ") < text.index(" --mine")


@pytest.mark.parametrize("kind", SYSTEMS)
def test_a_path_with_a_space_is_quoted_and_each_system_has_an_example(bench, queue, kind):
    text = script(queue(kind), logs=str(bench.folder / "my logs"))
    assert text.count(f' "{bench.folder}/my logs/') == text.count("my logs") == 2
    assert f'kind = "{kind}"' in (ROOT / "clusters" / f"{kind}.toml").read_text()


def test_the_folder_is_the_current_one_unless_the_file_names_another(bench, queue, monkeypatch):
    for name in "elsewhere", "shared":
        (bench.folder / name).mkdir()
    monkeypatch.chdir(bench.folder / "elsewhere")
    assert queue("slurm").folder == bench.folder / "elsewhere"
    named = queue("slurm", folder="shared", job={"log_directory": "logs"})
    assert named.folder == bench.folder / "shared"
    assert named.job["log_directory"] == str(bench.folder / "logs")


@pytest.fixture
def commands(bench, monkeypatch):
    """Puts shell scripts on PATH. In them, $id counts the submissions from 4242."""
    monkeypatch.setenv("PATH", f"{bench.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("gridcomb.cluster.jobs.LOOK_SECONDS", (0, 0))
    (bench.folder / "id").write_text("4241")

    def write(**bodies):
        for name, body in bodies.items():
            count = "id=$((id + 1)); echo $id >id; cat >script" if name.endswith("sub") else ""
            (bench.folder / name).write_text(f"#!/bin/sh\nid=$(cat id)\n{count}\n{body}\n")
            (bench.folder / name).chmod(0o755)

    write(qdel='echo "$@" >cancelled', bkill='echo "$@" >cancelled')
    return write


def maintain(queue):
    jobs = Jobs(queue, "tcp://127.0.0.1:1", None)
    try:
        for _ in range(6):
            jobs.maintain([])
    finally:
        jobs.stop()


@pytest.mark.parametrize(
    ("kind", "submitted", "log", "listing"),
    [
        ("pbs", "$id.server", "$id.server.ER", "true"),
        ("torque", "$id.server", "gridcomb.e$id", 'echo "$id.server gridcomb me 0 C batch"'),
        ("sge", "Your job $id has been submitted", "gridcomb.o$id", 'echo " $id 0.5 g me Eqw"'),
        (
            "lsf",
            "Job <$id> is submitted to queue <q2>.",
            "slot0-$id.err",
            "echo No unfinished job found >&2; exit 255",
        ),
    ],
)
def test_ended_jobs_give_their_logs_reason_and_all_are_cancelled(
    bench, queue, commands, kind, submitted, log, listing
):
    submit = f'echo "Quota: 80% used"; echo "{submitted}"; cd .gridcomb-*; echo no python >{log}'
    commands(qsub=submit, bsub=submit, qstat=listing, bjobs=listing)
    with pytest.raises(RunError, match=f"a {kind} job did not start: no python"):
        maintain(queue(kind))
    assert (bench.folder / "cancelled").read_text() == "4242 4243 4244\n"
    assert not list(bench.folder.glob(".gridcomb-*"))


@pytest.mark.parametrize("listing", ['echo "$id me PEND q2"', "echo LSF is down >&2; exit 255"])
def test_a_job_that_may_be_pending_is_not_submitted_again(bench, queue, commands, listing):
    commands(bsub='echo "Job <$id> is submitted"', bjobs=listing)
    maintain(queue("lsf"))
    assert (bench.folder / "cancelled").read_text() == "4242\n"
