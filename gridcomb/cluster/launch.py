"""Where tasks run: starting or reaching a cluster, and leaving nothing of it behind."""

from __future__ import annotations

import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from gridcomb.cluster.file import (
    SSH,
    Cluster,
    Existing,
    Local,
    Queue,
    Remote,
    Started,
    read_cluster,
)
from gridcomb.cluster.host import COMPILING
from gridcomb.cluster.jobs import Jobs
from gridcomb.cluster.supervisor import Host, Hosts, WorkerProcesses
from gridcomb.cluster.systems import check_jobs
from gridcomb.cluster.tls import keep_errors_apart
from gridcomb.errors import InputError, RunError, about

if TYPE_CHECKING:
    from distributed import Client, SpecCluster, Worker

CONNECT_SECONDS, CLOSE_SECONDS, ASK_SECONDS, NOTE_SECONDS = 10, 1, 5, 20
HOST = ["-P", "-m", "gridcomb.cluster.host"]  # -P: the current folder shadows nothing
logger = logging.getLogger("gridcomb")


class Work(NamedTuple):
    """What the workers are wanted for."""

    processes: bool = False  # whether it calls for them, where the cluster leaves the choice open
    modules: Sequence[str] = ()  # that its tasks will import


class Workers:
    """A client, and the care that its cluster needs while work goes on."""

    def __init__(
        self, client: Client, cluster: Cluster, pool: WorkerProcesses | None = None
    ) -> None:
        self.client, self.cluster, self.wait, self.pool = client, cluster, cluster.wait, pool
        self.last_seen, self.noted = time.monotonic(), False

    @property
    def cores(self) -> int:
        """How many tasks will run at once, as far as is known."""
        from dask.system import CPU_COUNT

        if isinstance(self.cluster, Started):
            return self.cluster.workers or CPU_COUNT * len(self.pool.slots if self.pool else [0])
        return sum(worker["nthreads"] for worker in self._workers()) or 1

    def unsubscribe(self, topic: str) -> None:
        if self.client.status == "running":
            self.client.unsubscribe_topic(topic)

    def watch(self, busy: bool) -> None:
        """Replace what is lost; give up after `wait` seconds without any worker."""
        if self.pool:
            self.pool.maintain(list(self.client.cluster.scheduler.aliases))
        quiet = time.monotonic() - self.last_seen
        if not busy and quiet < min(self.wait / 2, ASK_SECONDS):
            return
        # A worker that has paused for lack of memory does not count.
        if busy or any(worker["status"] == "running" for worker in self._workers()):
            self.last_seen = time.monotonic()
        elif quiet > self.wait:
            raise RunError.resumable(f"there has been no worker for {self.wait:g} s")
        elif quiet > NOTE_SECONDS and not self.noted:
            self.noted = True
            logger.warning("Waiting for workers, for up to %g s.", self.wait)

    def _workers(self) -> list[dict[str, Any]]:
        if self.client.status == "running":
            with suppress(OSError):
                ask = self.client.scheduler.identity
                found = self.client.sync(ask, n_workers=-1, callback_timeout=5)
                return list(found["workers"].values())
        return []


Launch = Callable[[Work], AbstractContextManager[Workers]]


def launcher(
    client: Client | None, workers: int | None, cluster: str | os.PathLike[str] | None
) -> Launch:
    """Check where a run is to compute."""
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers: expected a count from 1 up, not {workers!r}")
    if client is not None:
        if workers or cluster:
            raise InputError("a client has its workers already: give no `workers` or `cluster`")
        if getattr(client, "status", None) != "running" or not hasattr(client, "submit"):
            raise InputError(f"client: expected an open distributed.Client, not {client!r:.60}")
        keep_errors_apart()
        return lambda work: nullcontext(Workers(client, Cluster()))
    return partial(launched, _chosen(workers, cluster))


@contextmanager
def head_start(
    workers: int | None, cluster: str | os.PathLike[str] | None, modules: Sequence[str]
) -> Iterator[Launch]:
    """A launcher whose local workers import `modules` now, while the run is planned."""
    chosen = _chosen(workers, cluster)
    early = _hosts(chosen, Work(True, modules)) if isinstance(chosen, Local) else []
    try:
        for host in early:
            host.spawn()
        yield partial(launched, chosen, early=early)
    finally:
        Hosts(early).stop()


def _chosen(workers: int | None, cluster: str | os.PathLike[str] | None) -> Cluster:
    chosen = Local() if cluster is None else read_cluster(cluster)
    if workers:
        if isinstance(chosen, Existing):
            raise InputError("workers: an existing scheduler has its own; leave the count out")
        chosen = chosen.model_copy(update={"workers": workers})
    with about(str(cluster)):
        _check_tools(chosen)
    return chosen


def _check_tools(cluster: Cluster) -> None:
    if isinstance(cluster, Queue):
        check_jobs(cluster)
    if isinstance(cluster, SSH) and not shutil.which("ssh"):
        raise InputError("ssh is not on PATH")


@contextmanager
def launched(cluster: Cluster, work: Work, early: Sequence[Host] = ()) -> Iterator[Workers]:
    from gridcomb.jit import announce_compiling

    keep_errors_apart()
    with ExitStack() as stack:
        if isinstance(cluster, Existing):
            yield Workers(_connect(stack, cluster), cluster)
            return
        assert isinstance(cluster, Started)
        pool: WorkerProcesses | None = None
        hosts = Hosts(_hosts(cluster, work))
        if hosts.slots and early:
            hosts = Hosts(early)
        else:
            Hosts(early).stop()
        stack.callback(hosts.stop)
        for host in hosts.slots:
            host.spawn()
        dask, tls = _scheduler(stack, cluster)
        address = dask.scheduler_address
        if hosts.slots:
            stack.callback(hosts.stop)  # before the scheduler, which would wait for them
            hosts.settings = {"address": address, "tls": tls, "memory": cluster.memory}
            (pool := hosts).maintain([])
        elif isinstance(cluster, Queue):
            pool = Jobs(cluster, address, tls)
            stack.callback(pool.stop)
        else:
            worker = dask.sync(_thread_worker, address, cluster.workers)
            stack.callback(_briefly, dask.sync, worker.close, executor_wait=False)
        client = _client(stack, dask)
        client.subscribe_topic(COMPILING, lambda event: announce_compiling())
        workers = Workers(client, cluster, pool)
        stack.callback(workers.unsubscribe, COMPILING)  # Dask logs an event to a closing client
        yield workers


async def _thread_worker(address: str, threads: int | None) -> Worker:
    import dask
    from distributed import Worker

    with dask.config.set({"distributed.worker.profile.enabled": False}):
        here: Any = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        return await Worker(address, nthreads=threads, memory_limit=0, **here)


def _hosts(cluster: Started, work: Work) -> list[Host]:
    if isinstance(cluster, Local):
        wanted = cluster.processes or cluster.memory or work.processes
        here = Host("a worker", [sys.executable, *HOST, *work.modules], cluster.workers)
        return [here] if wanted and cluster.processes is not False else []
    if not isinstance(cluster, SSH):
        return []
    # distributed.SSHCluster would put the TLS key on each host's command line.
    ssh = ["ssh", *cluster.ssh_options, "-T"]
    for option in "BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=30":
        ssh += ["-o", option]
    command, hosts = " ".join([cluster.python, *HOST, *work.modules]), []
    for k, name in enumerate(cluster.hosts):
        share = cluster.workers and len(range(k, cluster.workers, len(cluster.hosts)))
        if share != 0:
            hosts.append(Host(f"host {name}", [*ssh, name, command], share))
    return hosts


def _scheduler(stack: ExitStack, cluster: Started) -> tuple[SpecCluster, dict[str, str] | None]:
    """A scheduler in this process, and the credentials that its workers need."""
    import dask
    from distributed import Scheduler, Security, SpecCluster

    remote = isinstance(cluster, Remote)
    secure = isinstance(cluster, Remote) and cluster.tls
    security = Security.temporary() if secure else Security(require_encryption=False)
    options = {
        "host": cluster.host if isinstance(cluster, Remote) else "127.0.0.1",
        "port": 0,
        "protocol": "tls" if secure else "tcp",
        "security": security,
        "dashboard": bool(cluster.dashboard),
        "dashboard_address": f"127.0.0.1:{cluster.dashboard or 0}",
    }
    settings: dict[str, Any] = {"distributed.worker.profile.enabled": False}
    if not cluster.dashboard:
        settings["distributed.scheduler.http.routes"] = []
    if not remote:  # silence means that a task holds the GIL, or that the laptop slept
        settings["distributed.scheduler.worker-ttl"] = None
        settings["distributed.scheduler.allowed-failures"] = 1  # each may have filled the memory
    # A worker that has been stopped is reported at INFO, and can be so after the cluster closes.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    with dask.config.set(settings):
        scheduler = {"cls": Scheduler, "options": options}
        started = SpecCluster(None, scheduler, security=security, silence_logs=logging.CRITICAL)
    stack.callback(_briefly, started.close)
    keys = "tls_ca_file", "tls_worker_cert", "tls_worker_key"
    return started, {key: getattr(security, key) for key in keys} if secure else None


def _connect(stack: ExitStack, cluster: Existing) -> Client:
    from distributed import Security
    from distributed.utils import silence_logging_cmgr

    files = {"ca_file": cluster.tls_ca_file, "client_cert": cluster.tls_cert}
    files["client_key"] = cluster.tls_key
    security = Security(**{f"tls_{key}": str(path) for key, path in files.items() if path})
    stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
    try:
        seconds = min(CONNECT_SECONDS, cluster.wait)
        return _client(stack, cluster.address, security=security, timeout=seconds)
    except (OSError, TypeError, RuntimeError) as error:  # TypeError: TLS without credentials
        raise RunError(f"cannot reach a scheduler at {cluster.address}: {error}") from None


def _client(stack: ExitStack, scheduler: Any, **options: Any) -> Client:
    from distributed import Client

    client = Client(scheduler, set_as_default=False, **options)
    stack.callback(_briefly, client.close)
    return client


def _briefly(close: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Close something, but wait for no task that is still running."""
    limit = "callback_timeout" if arguments else "timeout"
    with suppress(OSError):
        close(*arguments, **options, **{limit: CLOSE_SECONDS})
