"""No worker computes anything until it has shown this version and a view of the store."""

from __future__ import annotations

import pickle
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from gridcomb.errors import RunError
from gridcomb.store.folder import SCRATCH, Store
from gridcomb.version import __version__

if TYPE_CHECKING:
    from distributed import Client

LISTED = 3


@contextmanager
def checked(
    client: Client, stores: Sequence[Store], function: Callable[..., Any]
) -> Iterator[dict[Store, Callable[..., Any]]]:
    """Check the workers that are there.

    Gives, for each store, `function` with that store as its first argument, wrapped so that it
    checks the workers that join later.
    """
    token = f"{SCRATCH}/{uuid.uuid4().hex}"  # a folder of the same name on another disk lacks it
    gate = _gate(__version__, token, pickle.dumps(function))
    try:
        for store in stores:
            store.put_file(token, b"")
        try:
            answers = client.run(gate, stores[0].address, on_error="return")
        except OSError as error:
            raise RunError.resumable(f"the scheduler does not answer: {error}") from None
        if faults := sorted(filter(None, map(fault_in, answers.values()))):
            more = f"; and {len(faults) - LISTED} more" if len(faults) > LISTED else ""
            raise RunError("; ".join(faults[:LISTED]) + more)
        yield {store: partial(gate, store.address) for store in stores}
    finally:
        for store in stores:
            with suppress(RunError):
                store.remove(token)


def fault_in(error: object) -> str:
    return getattr(error, "worker_fault", "")


def _gate(version: str, token: str, function: bytes) -> Callable[..., Any]:
    # A closure travels by value, so it runs where gridcomb is absent, as it may be on a scheduler.
    def gate(address: str, *arguments: Any, dask_worker: Any = None) -> Any:
        def unfit(fault: str) -> RuntimeError:
            from socket import gethostname

            from distributed import get_worker

            worker = (dask_worker or get_worker()).address
            error = RuntimeError()
            vars(error)["worker_fault"] = f"worker {worker} on {gethostname()} {fault}"
            return error

        try:
            from gridcomb.version import __version__ as found

            if found != version:
                raise unfit(f"has gridcomb {found}, not {version}")
            from gridcomb.cluster.check import seen_store
        except ImportError as error:
            raise unfit(f"cannot import gridcomb ({error})") from None
        try:
            store = seen_store(address, token, threading.get_ident())
        except Exception as error:
            raise unfit(f"does not see the store {address} ({error})") from None
        return pickle.loads(function)(store, *arguments) if arguments else None

    return gate


@lru_cache(1024)
def seen_store(address: str, token: str, thread: int) -> Store:
    """Each thread has its own, since an FTP connection cannot be shared."""
    store = Store(address)
    if not store.fs.exists(store.path(token)):
        raise FileNotFoundError("it must be on a shared disk, or at an address such as s3://")
    return store
