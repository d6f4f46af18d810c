"""Where tasks run."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from distributed import Client

PROCESS_SECONDS = 15  # less work than this is done in threads before processes have paid off
PATIENCE = 60.0


class Workers(NamedTuple):
    client: "Client"
    patience: float = PATIENCE  # seconds without any worker, after which a run gives up


@contextmanager
def local_workers(count: int | None, seconds: float) -> Iterator[Workers]:
    """A cluster on loopback, for about `seconds` of work."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    count, processes = count or CPU_COUNT, seconds > PROCESS_SECONDS
    settings = {
        "distributed.scheduler.allowed-failures": 10,
        "distributed.worker.profile.enabled": False,
        # Workers hold no results to spill, and one that pauses would never resume.
        **{f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")},
        # Dask's own value makes malloc return and refetch the pages of every temporary.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
        "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    }
    with (
        dask.config.set(settings),
        _spawning(),
        LocalCluster(
            n_workers=count if processes else 1,
            threads_per_worker=1 if processes else count,
            processes=processes,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield Workers(client)


@contextmanager
def _spawning() -> Iterator[None]:
    """Keep new workers from running the user's script again, and undo Dask's environment."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    hidden = {name: vars(main).pop(name) for name in ("__file__", "__spec__") if name in vars(main)}
    main.__spec__ = None
    try:
        yield
    finally:
        vars(main).update(hidden)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
