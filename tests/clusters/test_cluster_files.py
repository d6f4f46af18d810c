import re
import sys
import tomllib

import pytest

from gridcomb import InputError
from gridcomb.cluster.file import read_cluster
from tests.clusters.bench import ROOT

HERE = {"host": "127.0.0.1", "tls": False}
SSH = {"kind": "ssh", "hosts": ["node"]} | HERE
TLS = {"kind": "scheduler", "address": "tls://127.0.0.1:1", "tls_ca_file": "ca.pem"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "kind: is required"),
        ({"kind": "slrum"}, "nearest valid one is 'slurm'"),
        ({"kind": ["local"]}, "unknown kind"),
        ({"kind": "local", "wokers": 2}, "nearest valid one is 'workers'"),
        ({"kind": "local", "workers": 0}, "workers: expected"),
        ({"kind": "local", "memory": 4}, "memory: expected a size"),
        ({"kind": "local", "memory": "lots"}, "memory: expected a size"),
        ({"kind": "local", "wait": -1}, "wait: expected"),
        (SSH | {"hosts": []}, "hosts: "),
        (SSH | {"hosts": ["-v"]}, "hosts: expected HOST"),
        (SSH | {"host": "0.0.0.0"}, "host: give the name"),
        ({"kind": "scheduler"}, "address: is required"),
        ({"kind": "scheduler", "address": "somewhere"}, "address: expected tcp://"),
        (TLS, "go together"),
        (TLS | {"tls_cert": "a", "tls_key": "b"}, "tls_ca_file: .*ca.pem does not exist"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(bench, values, message):
    with pytest.raises(InputError, match=f"cluster.toml: .*{message}"):
        bench.run(cluster=bench.cluster(**values))
    assert not bench.out.exists()


@pytest.mark.parametrize(
    ("module", "extra", "values"),
    [
        ("dask_jobqueue", "jobqueue", {"kind": "slurm"} | HERE),
        ("cryptography", "ssh", SSH | {"tls": True}),
        ("bokeh", "dashboard", {"kind": "local", "dashboard": 8787}),
    ],
)
def test_a_missing_extra_is_named(bench, monkeypatch, module, extra, values):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"needs {module}.*\[{extra}\]"):
        bench.run(cluster=bench.cluster(**values))
    assert not bench.out.exists()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"waltime": "1:00"}, "nearest valid one is 'walltime'"),
        ({"cores": 4}, "unknown key 'cores'"),
        ({"job_script_prologue": "module load python"}, "job: "),
        ({}, "qsub is not on PATH"),
    ],
)
def test_job_options_and_the_submit_command_are_checked(bench, monkeypatch, job, message):
    pytest.importorskip("dask_jobqueue")
    monkeypatch.setenv("PATH", str(bench.folder))
    with pytest.raises(InputError, match=f"cluster.toml: .*{message}"):
        bench.run(cluster=bench.cluster(kind="pbs", job=job, **HERE))


def test_an_address_or_a_scheduler_file_names_an_existing_scheduler(tmp_path):
    (tmp_path / "s.json").write_text('{"type": "Scheduler", "address": "tcp://head:8786"}')
    assert read_cluster(tmp_path / "s.json") == read_cluster("tcp://head:8786")
    assert read_cluster("[::1]:8786").address == "[::1]:8786"
    (tmp_path / "s.json").write_text("[]")
    with pytest.raises(InputError, match="neither a Dask scheduler file"):
        read_cluster(tmp_path / "s.json")
    with pytest.raises(InputError, match="no such cluster file"):
        read_cluster("slurm.tmol")


def test_a_password_in_an_address_is_not_repeated():
    with pytest.raises(InputError) as refusal:
        read_cluster("tcp://me:hunter2@head:8786")
    assert "hunter2" not in str(refusal.value)


def test_a_worker_count_is_refused_where_gridcomb_starts_none(bench):
    with pytest.raises(InputError, match="existing scheduler has its own"):
        bench.run(cluster="tcp://127.0.0.1:1", workers=2)


@pytest.mark.parametrize("path", sorted((ROOT / "clusters").glob("*.toml")), ids=lambda p: p.stem)
def test_each_example_is_valid_with_its_commented_settings_too(bench, path):
    for module in "dask_jobqueue", "cryptography", "bokeh":
        pytest.importorskip(module)
    from gridcomb.cluster.systems import job_of

    for name in "ca.pem", "client.pem", "client.key":
        (bench.folder / name).touch()
    values = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", path.read_text()))
    values |= {"host": "127.0.0.1"} if "host" in values else {}
    values.get("job", {}).pop("log_directory", None)  # which would be created
    cluster = read_cluster(bench.cluster(**values))
    assert cluster.kind == values["kind"]
    if "job" in values:
        script = job_of(cluster, "tls://head:1", "job0", cluster.cores).job_script()
        assert "04:00" in script and "--nthreads 1 " in script
        assert f"--nworkers {cluster.cores} " in script
