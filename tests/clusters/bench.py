"""A tiny study in a folder of its own, and ways to run it, disturb it and judge it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pytest
import tomli_w
import xarray as xr

import gridcomb
from tests.clusters.scripted import scripted

ROOT = Path(__file__).parents[2]
AXES = {"train_sizes": [20, 40], "classifiers": ["svm-rbf"], "joints": "none"}
FITS = 4


def until(condition, seconds=120):
    """The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


def listening(processes):
    sockets = (one for process in processes for one in process.net_connections())
    return [one.laddr for one in sockets if one.status == psutil.CONN_LISTEN]


def servers():
    """The folder that holds the test servers' settings."""
    if "GRIDCOMB_TEST_SERVERS" not in os.environ:
        pytest.skip("needs SLURM, SSH and S3 on loopback: run under .ci/with-servers")
    return Path(os.environ["GRIDCOMB_TEST_SERVERS"])


def findings(results):
    """All but the timings and the attributes."""
    return results.drop_vars(["fit_seconds", "combiner_seconds"]).drop_attrs()


@cache
def undisturbed():
    with TemporaryDirectory() as folder:
        results = Bench(Path(folder)).run(workers=1)
    assert (results.status == "done").all() and 0 < results.error.mean() < 0.5
    return findings(results)


def assert_undisturbed(results):
    xr.testing.assert_equal(findings(results), undisturbed())


class Bench:
    def __init__(self, folder):
        self.folder, self.out, self.started = folder, folder / "out", []
        rng, y = np.random.default_rng(0), np.arange(1500) % 3
        for name in "a", "b":
            np.save(folder / f"{name}.npy", rng.normal(size=(len(y), 3)) + 1.5 * np.eye(3)[y])
        np.save(folder / "y.npy", y)
        views = {name: str(folder / f"{name}.npy") for name in "ab"}
        self.data = {"views": views, "label": {"file": str(folder / "y.npy")}}

    def grid(self, rule=None, **axes):
        combiners = ["vote", "naive-bayes", rule or scripted(str(self.folder))]
        return {"data": self.data, "grid": AXES | {"combiners": combiners} | axes}

    def run(self, **options):
        """In threads, which start sooner, unless `options` say where."""
        if not options.keys() & {"client", "cluster"}:
            options["cluster"] = self.toml("threads.toml", kind="local", processes=False)
        return gridcomb.run(self.grid(), self.out, **options)

    def toml(self, name, **values):
        (self.folder / name).write_text(tomli_w.dumps(values))
        return self.folder / name

    def cluster(self, **values):
        return self.toml("cluster.toml", **values)

    def processes(self, **values):
        return self.cluster(**{"kind": "local", "workers": 2, "processes": True} | values)

    def spawn(self, *command, **options):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        options = {"cwd": self.folder, "env": environment, **streams} | options
        self.started.append(psutil.Popen(list(map(str, command)), process_group=0, **options))
        return self.started[-1]

    def command(self, *flags):
        """`gridcomb run` on this study."""
        grid = self.folder / "grid.toml"
        if not grid.exists():
            self.toml(grid.name, **self.grid("scripted"))
        program = sys.executable, "-m", "tests.clusters.scripted", self.folder
        return *program, "run", grid, "--out", self.out, *flags

    def start(self, *flags, **options):
        return self.spawn(*self.command(*flags), **options)

    @contextmanager
    def fault(self, name):
        (self.folder / "switch").write_text(name)
        try:
            yield
        finally:
            (self.folder / "switch").unlink()

    def held(self, run, count=1):
        """Wait until `count` processes have been caught in the scripted rule; the live ones."""

        def caught():
            assert run.poll() is None, run.communicate()[1]
            pids = [int(path.name[5:]) for path in self.folder.glob("held-*")]
            return len(pids) >= count and pids

        return [psutil.Process(pid) for pid in until(caught) if psutil.pid_exists(pid)]

    def finish(self, run, code=0):
        """Wait for the run's exit, and give its stderr."""
        messages = run.communicate(timeout=300)[1]
        assert run.returncode == code and "Traceback" not in messages, (run.returncode, messages)
        return messages

    def results(self):
        return gridcomb.open_results(self.out)

    def close(self):
        while self.started:
            if (process := self.started.pop()).poll() is None:
                process.terminate()
            process.communicate(timeout=60)


@pytest.fixture
def bench(tmp_path):
    yield (one := Bench(tmp_path))
    one.close()


@pytest.fixture
def small_disk(tmp_path_factory):
    """Gives a file system of its own, and a function that sets its size."""
    disk = tmp_path_factory.mktemp("disk")
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield (
        disk,
        lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True),
    )
    subprocess.run(["umount", disk], check=True)
