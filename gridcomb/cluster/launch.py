"""Where tasks run: starting or reaching a cluster, and leaving nothing of it behind."""

import logging
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridcomb.cluster.file import (
    PATIENCE,
    SSH,
    Cluster,
    Existing,
    Local,
    Queue,
    Remote,
    Started,
)
from gridcomb.cluster.jobs import Jobs, check_jobs
from gridcomb.cluster.supervisor import WORKER, Process, Processes, local_processes
from gridcomb.cluster.worker import start_worker
from gridcomb.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client, SpecCluster

PROCESS_SECONDS = 15  # less work than this is done in threads before processes have paid off
CONNECT_SECONDS, CLOSE_SECONDS, ASK_SECONDS, NOTE_SECONDS = 10, 1, 5, 20
logger = logging.getLogger("gridcomb")


class Workers:
    """A client, and the care that its cluster needs while work goes on."""

    def __init__(
        self, client: "Client", patience: float = PATIENCE, tend: Callable[[], None] = lambda: None
    ) -> None:
        self.client, self.patience, self.tend = client, patience, tend
        self.staffed, self.noted = time.monotonic(), False

    def watch(self, busy: bool) -> None:
        """Replace what is lost; give up after `patience` seconds without any worker."""
        self.tend()
        quiet = time.monotonic() - self.staffed
        if not busy and quiet < min(self.patience / 2, ASK_SECONDS):
            return
        if busy or self._running():
            self.staffed = time.monotonic()
        elif quiet > self.patience:
            raise RunError.resumable(f"there has been no worker for {self.patience:g} s")
        elif quiet > NOTE_SECONDS and not self.noted:
            self.noted = True
            logger.warning("Waiting for workers, for up to %g s.", self.patience)

    def _running(self) -> bool:
        """A worker that has paused for lack of memory does not count."""
        if self.client.status != "running":
            return False
        try:
            ask = self.client.scheduler.identity
            workers = self.client.sync(ask, n_workers=-1, callback_timeout=5)["workers"]
        except OSError:
            return False
        return any(worker["status"] == "running" for worker in workers.values())


def check_tools(cluster: Cluster) -> None:
    if isinstance(cluster, Queue):
        check_jobs(cluster)
    if isinstance(cluster, SSH) and not shutil.which("ssh"):
        raise InputError("ssh is not on PATH")


@contextmanager
def launched(cluster: Cluster, seconds: float) -> Iterator[Workers]:
    """The cluster's workers, for about `seconds` of work."""
    with ExitStack() as stack:
        if isinstance(cluster, Existing):
            yield Workers(_connect(stack, cluster), cluster.wait)
            return
        assert isinstance(cluster, Started)
        if crew := _processes(cluster, seconds):
            stack.callback(crew.stop)
            crew.start()
        dask, tls = _scheduler(stack, cluster)
        address = dask.scheduler_address
        tend: Callable[[], None] = lambda: None  # noqa: E731
        if crew:
            stack.callback(crew.stop)  # before the scheduler, which would wait for them
            crew.join({"address": address, "tls": tls, "memory": cluster.memory})
            tend = crew.tend
        elif isinstance(cluster, Queue):
            tend = _jobs(stack, cluster, dask, tls).tend
        else:
            worker = dask.sync(start_worker, address, cluster.workers or _cores())
            stack.callback(_briefly, dask.sync, worker.close, executor_wait=False)
        yield Workers(_client(stack, dask), cluster.wait, tend)


def _cores() -> int:
    from dask.system import CPU_COUNT

    return CPU_COUNT


def _processes(cluster: Started, seconds: float) -> Processes | None:
    if isinstance(cluster, SSH):
        return _hosts(cluster)
    if not isinstance(cluster, Local) or cluster.processes is False:
        return None
    if cluster.processes or cluster.memory or seconds > PROCESS_SECONDS:
        return local_processes(cluster.workers or _cores(), _hear)
    return None


def _hear(line: str) -> None:
    """Of all that local workers print, only the reason for a pause is passed on."""
    if line.startswith("Compiling gridcomb"):
        _say_once(line)


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr)


def _hosts(cluster: SSH) -> Processes:
    # distributed.SSHCluster would put the TLS key on each host's command line.
    ssh = ["ssh", *cluster.ssh_options, "-T"]
    for option in "BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=30":
        ssh += ["-o", option]
    command, posts = " ".join([cluster.python, *WORKER, "host"]), []
    for k, host in enumerate(cluster.hosts):
        share = cluster.workers and len(range(k, cluster.workers, len(cluster.hosts)))
        if share != 0:
            posts.append(Process(f"host {host}", [*ssh, host, command], count=share))
    return Processes(posts, 1.5, lambda line: None)


def _jobs(stack: ExitStack, queue: Queue, dask: "SpecCluster", tls: dict[str, str] | None) -> Jobs:
    try:
        folder = tempfile.mkdtemp(prefix=".gridcomb-", dir=queue.folder)
    except OSError as error:
        raise InputError(
            f"cannot write to {queue.folder}: {error.strerror}; set `folder`"
        ) from None
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    names = dask.scheduler.aliases
    jobs = Jobs(queue, dask.scheduler_address, tls, Path(folder), lambda: list(names))
    stack.callback(jobs.stop)
    return jobs


def _scheduler(stack: ExitStack, cluster: Started) -> tuple["SpecCluster", dict[str, str] | None]:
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
    # A worker that has been stopped is reported at INFO, and can be so after the cluster closes.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    with dask.config.set(settings):
        scheduler = {"cls": Scheduler, "options": options}
        started = SpecCluster(None, scheduler, security=security, silence_logs=logging.CRITICAL)
    stack.callback(_briefly, started.close)
    keys = "tls_ca_file", "tls_worker_cert", "tls_worker_key"
    return started, {key: getattr(security, key) for key in keys} if secure else None


def _connect(stack: ExitStack, cluster: Existing) -> "Client":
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


def _client(stack: ExitStack, scheduler: Any, **options: Any) -> "Client":
    from distributed import Client

    client = Client(scheduler, set_as_default=False, **options)
    stack.callback(_briefly, client.close)
    return client


def _briefly(close: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Close something, but wait for no task that is still running."""
    limit = "callback_timeout" if arguments else "timeout"
    with suppress(OSError):
        close(*arguments, **options, **{limit: CLOSE_SECONDS})
