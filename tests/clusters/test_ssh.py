import os
import shlex
import signal
import sys

import pytest

from gridcomb.cluster.launch import Work, launcher
from gridcomb.errors import RunError
from tests.clusters.bench import alive, assert_undisturbed, listening, servers, until


@pytest.fixture
def ssh(bench):
    settings = {"kind": "ssh", "host": "127.0.0.1", "hosts": ["testhost"], "workers": 1}
    settings["ssh_options"] = ["-F", str(servers() / "ssh_config")]
    # Bits match only where the hosts run the same code, with the same BLAS kernels.
    shared = [f"{k}={v}" for k, v in os.environ.items() if k.startswith(("OPENBLAS", "PYTHONPATH"))]
    settings["python"] = shlex.join(["env", *shared, sys.executable])
    return lambda **values: bench.cluster(**settings | values)


def test_hosts_give_the_local_results_though_workers_and_connections_die(bench, ssh):
    with bench.fault("hold"):
        run = bench.start("--cluster", ssh())
        (worker,) = bench.held(run)
        for path in bench.folder.glob("*.npy"):  # workers need the store only
            path.unlink()
        assert {port.ip for port in listening([run, worker])} == {"127.0.0.1"}
        for process in worker, worker.parent(), *run.children():
            assert "PRIVATE KEY" not in str([process.cmdline(), process.environ()])
        worker.kill()
        (worker,) = bench.held(run, 2)
        (connection,) = run.children()
        connection.kill()
        until(lambda: not alive([worker]))
    bench.finish(run)
    assert_undisturbed(bench.results())


def test_the_scheduler_and_workers_demand_tls(ssh):
    from distributed import Client

    with launcher(None, 3, ssh(hosts=["testhost", "testhost"]))(Work()) as workers:
        workers.client.wait_for_workers(3, timeout=120)
        addresses = [workers.client.scheduler.address, *workers.client.nthreads()]
        assert [address[:6] for address in addresses] == ["tls://"] * 4
        with pytest.raises(OSError):
            Client(addresses[0].replace("tls", "tcp"), timeout=1, set_as_default=False)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_nothing_stays_on_a_host_when_the_run_is_stopped(bench, ssh, number, code):
    with bench.fault("spin"):
        run = bench.start("--cluster", ssh())
        (worker,) = bench.held(run)
        started = [worker, worker.parent(), *run.children()]
        run.send_signal(number)
        bench.finish(run, code)
        until(lambda: not alive(started))


def test_a_host_that_cannot_start_workers_is_named_with_its_reason(bench, ssh):
    with pytest.raises(RunError, match=r"host testhost did not start: .*/no/python"):
        bench.run(cluster=ssh(python="/no/python"))
