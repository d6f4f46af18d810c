"""The program of a worker process; with `host`, of one that keeps several on an SSH host.

Orders come as one line of JSON on stdin. It ends as soon as stdin closes, so it outlives neither
a killed run nor a broken connection.
"""

import asyncio
import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NoReturn

import psutil

from gridcomb.cluster.supervisor import JOINED, kill_children, local_processes

if TYPE_CHECKING:
    from distributed import Worker

Orders = dict[str, Any]


async def start_worker(address: str, threads: int, tls: dict[str, str] | None = None) -> "Worker":
    import dask
    from distributed import Security, Worker
    from distributed.comm import get_address_host
    from distributed.utils import get_ip

    with dask.config.set(
        {"distributed.worker.profile.enabled": False, "distributed.worker.http.routes": []}
    ):
        return await Worker(
            address,
            host=get_ip(get_address_host(address)),  # by default it listens on every interface
            nthreads=threads,
            security=Security(require_encryption=bool(tls), **tls or {}),
            memory_limit=0,  # it holds no results to spill, and once paused would never resume
            dashboard_address="127.0.0.1:0",
            death_timeout=30,
        )


def _work(orders: Future[Orders]) -> None:
    gc.disable()  # imports make no garbage
    import distributed  # noqa: F401

    import gridcomb.grid.tasks  # noqa: F401

    gc.freeze()
    gc.enable()
    asyncio.run(_serve(**orders.result()))


async def _serve(address: str, tls: dict[str, str] | None, memory: int | None) -> None:
    def fits() -> bool:
        return not memory or psutil.Process().memory_info().rss <= memory

    if not fits():
        raise MemoryError("`memory` is less than an idle worker takes")
    worker = await start_worker(address, 1, tls)
    print(JOINED, flush=True)
    while worker.status.name == "running" and fits():
        await asyncio.sleep(0.1)
    _end()


def _host(orders: Future[Orders]) -> None:
    from dask.system import CPU_COUNT

    def relay(line: str) -> None:
        if line == JOINED:
            print(line, flush=True)

    crew = local_processes(orders.result().pop("count") or CPU_COUNT, relay)
    crew.join(orders.result())
    while True:
        crew.tend()
        time.sleep(0.25)


def _listen(orders: Future[Orders], stdin: int) -> None:
    try:
        with os.fdopen(stdin, "rb") as lines:
            orders.set_result(json.loads(lines.readline()))
            lines.read()
    finally:
        _end()


def _end() -> NoReturn:
    kill_children(os.getpid())
    os._exit(0)


def main(role: Callable[[Future[Orders]], None]) -> None:
    orders: Future[Orders] = Future()
    stdin = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # users' code must not wait on it
    threading.Thread(target=_listen, args=(orders, stdin), daemon=True).start()
    try:
        role(orders)
    except Exception as error:
        print(" ".join(str(error).split()).partition(". Finished")[0] or repr(error), flush=True)
    finally:
        _end()


if __name__ == "__main__":
    main(_host if sys.argv[1:] == ["host"] else _work)
