"""A scheduler and workers started as a user would, with Dask's own commands."""

import os
import socket
import sys
from importlib import import_module

import pytest
from distributed import Client, Security

import gridcomb
from gridcomb.errors import RunError
from tests.clusters.bench import FITS, Bench, assert_undisturbed, until

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
OWN_MODULE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

def average(profiles):
    return profiles.mean(axis=1)

def normalised(scores):
    return scores / scores.sum(axis=1, keepdims=True)

class Centroids(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == k].mean(axis=0) for k in self.classes_])
        return self

    def predict_proba(self, X):
        return normalised(np.exp(-((X[:, None] - self.means_) ** 2).sum(axis=2)))
"""


class Department(Bench):
    def __init__(self, folder, *flags):
        super().__init__(folder)
        self.file = folder / "scheduler.json"
        self.scheduler = self.dask("scheduler", "--port", "0", *flags)
        until(lambda: self.file.exists() and self.file.read_text().rstrip().endswith("}"))

    def dask(self, role, *flags, **environment):
        program = sys.executable, "-m", f"distributed.cli.dask_{role}"
        with (self.folder / "log").open("a") as log:
            options = {"stdout": log, "stderr": log, "env": os.environ | environment}
            return self.spawn(*program, "--scheduler-file", self.file, *LOOPBACK, *flags, **options)

    def worker(self, *flags, **environment):
        return self.dask("worker", "--no-nanny", "--nthreads", "1", *flags, **environment)

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
        super().close()


@pytest.fixture(scope="module")
def department(tmp_path_factory):
    one = Department(tmp_path_factory.mktemp("department"))
    one.worker()
    with Client(scheduler_file=str(one.file), set_as_default=False) as one.client:
        one.client.wait_for_workers(1, timeout=120)
        yield one
    one.close()


def test_an_address_gives_the_local_results_and_the_scheduler_is_left_clean(bench, department):
    assert_undisturbed(bench.run(cluster=department.client.scheduler.address))
    until(lambda: not any(department.client.has_what().values()))
    assert len(department.client.nthreads()) == 1


def test_own_code_runs_on_workers_that_lack_its_module(bench, department, monkeypatch):
    (bench.folder / "my_methods.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(bench.folder)
    own = import_module("my_methods")
    rule = gridcomb.Rule("average", own.average, family="own", summary="", builtin=False)
    grid = bench.grid(classifiers=["my_methods.Centroids"], combiners=["mean", rule])
    with pytest.raises(ModuleNotFoundError):
        department.client.run(import_module, "my_methods")
    results = gridcomb.run(grid, bench.out, cluster=department.file)
    assert not results.attrs["failures"] and (results.member_error < 0.4).all()
    assert (results.error.sel(combiner="average") == results.error.sel(combiner="mean")).all()


def test_a_worker_that_does_not_see_the_store_is_named(bench, department):
    (worker,) = department.client.nthreads()
    with pytest.raises(RunError, match=f"worker {worker} on .* does not see the store memory://"):
        gridcomb.run(bench.grid(), f"memory://{bench.folder.name}", department.client)


def test_a_worker_of_another_version_is_named_before_any_work(bench, department):
    def set_version(version):
        import gridcomb.version

        gridcomb.version.__version__ = version

    department.client.run(set_version, "0.0.1")
    try:
        with pytest.raises(RunError, match=r"worker tcp.* has gridcomb 0\.0\.1, not "):
            bench.run(client=department.client)
    finally:
        department.client.run(set_version, gridcomb.__version__)
    assert bench.results().member_error.isnull().all()


def test_a_worker_that_joins_later_is_checked_too(bench, tmp_path_factory):
    late = Department(folder := tmp_path_factory.mktemp("late"))
    (folder / "gridcomb.py").write_text("raise ImportError('not installed')")
    try:
        run = bench.start("--cluster", late.file)
        until(lambda: "Receive client connection" in (folder / "log").read_text())
        late.worker(PYTHONPATH=str(folder))
        assert "cannot import gridcomb (not installed)" in bench.finish(run, 1)
    finally:
        late.close()


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_losing_the_cluster_for_good_gives_a_message_and_a_resumable_store(
    bench, tmp_path_factory, lost
):
    doomed = Department(tmp_path_factory.mktemp("doomed"))
    try:
        worker = doomed.worker()
        with Client(scheduler_file=str(doomed.file), set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            cluster = bench.cluster(kind="scheduler", address=client.scheduler.address, wait=2)
        with bench.fault("hold"):
            bench.held(run := bench.start("--cluster", cluster))
            (worker if lost == "workers" else doomed.scheduler).kill()
            assert "run again to resume" in bench.finish(run, 1)
    finally:
        doomed.close()
    assert_undisturbed(results := bench.run())
    assert 2 <= results.attrs["fits_reused"] <= FITS


def test_a_scheduler_with_tls_takes_the_files_that_are_named(bench, tmp_path_factory):
    pytest.importorskip("cryptography")
    security = Security.temporary()
    (cert := bench.folder / "cert.pem").write_text(security.tls_ca_file)
    (key := bench.folder / "key.pem").write_text(security.tls_client_key)
    flags = "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key
    guarded = Department(tmp_path_factory.mktemp("guarded"), *flags)
    try:
        guarded.worker(*flags)
        with pytest.raises(RunError, match="cannot reach a scheduler at tls://") as refusal:
            bench.run(cluster=guarded.file)
        address = str(refusal.value).split()[5].rstrip(":")
        files = {"tls_ca_file": cert.name, "tls_cert": cert.name, "tls_key": key.name}
        cluster = bench.cluster(kind="scheduler", address=address, **files)
        assert_undisturbed(bench.run(cluster=cluster))
    finally:
        guarded.close()


def test_an_address_where_nothing_listens_is_one_message(bench):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(RunError, match=f"cannot reach a scheduler at {address}"):
            bench.run(cluster=bench.cluster(kind="scheduler", address=address, wait=0.3))
