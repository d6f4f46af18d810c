import os
import socket
import sys
import urllib.request

import psutil
import pytest

from gridcomb.cluster.launch import Work, head_start, launcher
from gridcomb.errors import RunError
from gridcomb.grid import PRELOAD
from tests.clusters.bench import alive, assert_undisturbed, listening, until

UNGUARDED = """
import sys, tomllib, gridcomb
from tests.clusters.scripted import scripted
print("script ran")
gridcomb.register_combiner("scripted", scripted(sys.argv[1]).supports)
gridcomb.run("grid.toml", "out", cluster="cluster.toml")
"""


@pytest.mark.parametrize(("processes", "children"), [(False, 0), (True, 2)])
def test_the_default_cluster_listens_on_loopback_only_and_leaves_nothing(processes, children):
    me = psutil.Process()
    others, ports_before = set(me.children(recursive=True)), set(listening([me]))
    with launcher(None, 2, None)(Work(processes)) as workers:
        workers.client.wait_for_workers(max(children, 1), timeout=120)
        started = set(me.children(recursive=True)) - others
        ports = set(listening([me, *started])) - ports_before
        assert sum(workers.client.nthreads().values()) == 2
    assert len(started) >= children and bool(started) == bool(children)
    assert {port.ip for port in ports} == {"127.0.0.1"}
    until(lambda: not alive(started))
    assert not ports & set(listening([me]))


@pytest.mark.parametrize("processes", [False, True])
def test_a_head_start_is_used_or_ended(processes):
    me = psutil.Process()
    others = set(me.children())
    with head_start(1, None, PRELOAD) as launch:
        (host,) = set(me.children()) - others
        with launch(Work(processes)) as workers:
            loaded = workers.client.submit(
                lambda: "gridcomb.grid.preload" in sys.modules and os.getpid()
            ).result()
            assert set(me.children()) - others == ({host} if processes else set())
            assert not processes or (loaded and host in psutil.Process(loaded).parents())
        assert not alive([host])


def test_a_head_start_that_is_never_launched_is_ended():
    me = psutil.Process()
    others = set(me.children())
    with head_start(1, None, PRELOAD):
        (host,) = set(me.children()) - others
    assert not alive([host])


def test_a_script_needs_no_guard_and_hears_nothing_from_its_workers(bench):
    bench.toml("grid.toml", **bench.grid("scripted"))
    bench.processes()
    (bench.folder / "script.py").write_text(UNGUARDED)
    with bench.fault("print"):
        output, messages = bench.spawn(sys.executable, "script.py", bench.folder).communicate()
    assert output == "script ran\n"
    assert all(line.startswith("Compiling") for line in messages.splitlines())
    assert_undisturbed(bench.results())


def test_the_compile_notice_is_given_once_for_all_workers(bench, monkeypatch):
    script = """
from gridcomb.cluster.launch import Work, launcher
def compile_one():
    import numba, gridcomb.jit
    function = lambda: 1
    function.__module__ = "gridcomb.example"
    return numba.njit(function)()
with launcher(None, None, "cluster.toml")(Work()) as workers:
    workers.client.wait_for_workers(2)
    print(sum(workers.client.run(compile_one).values()))
"""
    bench.processes()
    output, messages = bench.spawn(sys.executable, "-c", script).communicate()
    assert output == "2\n" and messages.startswith("Compiling") and messages.count("\n") == 1


def test_workers_that_cannot_start_end_the_run_with_their_reason(bench, monkeypatch):
    (bench.folder / "psutil.py").write_text("raise ImportError('a broken install')")
    monkeypatch.syspath_prepend(bench.folder)  # this process has the real one already
    with pytest.raises(RunError, match=r"a worker did not start: .*a broken install"):
        bench.run(cluster=bench.processes(workers=1))


def test_the_dashboard_is_served_on_loopback(bench):
    pytest.importorskip("bokeh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with bench.fault("hold"):
        run = bench.start("--cluster", bench.cluster(kind="local", dashboard=port))
        bench.held(run)
        assert {one.ip for one in listening([run])} == {"127.0.0.1"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"bokeh" in direct.open(f"http://127.0.0.1:{port}/status").read().lower()
    bench.finish(run)
