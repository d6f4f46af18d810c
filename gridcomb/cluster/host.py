"""The program that keeps one machine's workers, with a `distributed.Nanny` for each.

Nannies replace workers and enforce the memory limit. They run here, and not in a `LocalCluster`,
because that runs an unguarded script again in each worker, and its workers outlive a killed run
while a task holds the GIL. This process runs no task, and kills them all when its stdin closes.
The arguments are modules to import, and the settings come as one line of JSON on stdin.
"""

from __future__ import annotations

import asyncio
import json
import multiprocessing
import os
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import forkserver
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import psutil

from gridcomb.cluster.tls import keep_errors_apart

if TYPE_CHECKING:
    from distributed import Worker

COMPILING = "gridcomb-compiling"  # a topic of Dask's events
ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")},
    "VECLIB_MAXIMUM_THREADS": "1",
    # Otherwise malloc returns and refetches the pages of every temporary array and kernel cache.
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    # Workers hold no results to spill, and one that pauses would never resume.
    **{f"DASK_DISTRIBUTED__WORKER__MEMORY__{s}": "False" for s in ("TARGET", "SPILL", "PAUSE")},
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",  # each tick takes the GIL from the task
    "DASK_DISTRIBUTED__WORKER__DAEMON": "False",  # users' estimators may start processes
}


def dask_setup(worker: Worker) -> None:
    """Dask calls this in each worker as it starts."""
    from gridcomb.jit import on_compiling

    keep_errors_apart()
    if psutil.Process().memory_info().rss > (worker.memory_manager.memory_limit or float("inf")):
        raise MemoryError("`memory` is less than an idle worker takes")
    with suppress(OSError):  # when memory runs out, Linux is to kill a worker and not the run
        Path("/proc/self/oom_score_adj").write_text("1000")
    on_compiling(lambda: worker.log_event(COMPILING, None))


async def _serve(address: str, tls: Any, memory: int | None, name: str, count: int | None) -> None:
    from dask.system import CPU_COUNT
    from distributed import Nanny, Security
    from distributed.comm import get_address_host
    from distributed.system import MEMORY_LIMIT
    from distributed.utils import get_ip

    keep_errors_apart()
    options: dict[str, Any] = {
        "host": get_ip(get_address_host(address)),  # by default it listens on every interface
        "dashboard_address": "127.0.0.1:0",
        "security": Security(require_encryption=bool(tls), **tls or {}),
        "memory_limit": memory or MEMORY_LIMIT,
        "preload": [__spec__.name],
        "death_timeout": 60,
    }
    names = (f"{name}-{k}" for k in range(count or CPU_COUNT))
    nannies = await asyncio.gather(*(Nanny(address, nthreads=1, name=n, **options) for n in names))
    await next(asyncio.as_completed([nanny.finished() for nanny in nannies]))


def _listen(settings: Future[dict[str, Any]], stdin: int) -> None:
    try:
        with os.fdopen(stdin, "rb") as lines:
            settings.set_result(json.loads(lines.readline()))
            lines.read()
    finally:
        _end()


def _end() -> NoReturn:
    """Kill all that was started here, but for Python's tracker, which removes the semaphores."""
    tracker = multiprocessing.resource_tracker._resource_tracker._pid  # type: ignore[attr-defined]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.pid != tracker:
                process.kill()
    os._exit(0)


def main(modules: list[str]) -> None:
    settings: Future[dict[str, Any]] = Future()
    stdin = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # users' code must not wait on it
    os.environ.update(ENVIRONMENT, PYTHONWARNINGS="ignore")
    if sys.platform == "linux":  # imports are done once for all workers; macOS cannot fork safely
        os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"
        forkserver.set_forkserver_preload([*modules, "distributed"])
        forkserver.ensure_running()
    threading.Thread(target=_listen, args=(settings, stdin), daemon=True).start()
    sys.modules["pandas"] = None  # type: ignore[assignment]  # or a nanny spends 0.3 s importing it
    try:
        import distributed  # noqa: F401  (while the run starts its scheduler)

        asyncio.new_event_loop().run_until_complete(_serve(**settings.result()))
    except BaseException as error:
        while error.__cause__:
            error = error.__cause__
        print(" ".join(str(error).split()) or repr(error), flush=True)
    finally:
        _end()


if __name__ == "__main__":
    main(sys.argv[1:])
