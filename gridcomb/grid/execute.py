"""Running tasks as one Dask graph. Results go to the store; only outcomes travel back."""

import pickle
import sys
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from gridcomb.blas import one_blas_thread
from gridcomb.errors import RunError
from gridcomb.grid.keys import own_modules
from gridcomb.grid.plan import Task, chains
from gridcomb.grid.store import Damaged, Store

if TYPE_CHECKING:
    from distributed import Client, Future


class Failure(NamedTuple):
    """Why a task has no artifact. It passes on to all that need that artifact."""

    message: str
    damaged: bool = False  # an input was, and has been removed: another round will rebuild it
    fatal: bool = False


def perform(
    store: Store, key: str, label: str, job: Sequence[bytes], *upstream: Failure | None
) -> Failure | None:
    """What a worker runs. After a worker dies, Dask repeats finished tasks too."""
    if failures := [failure for failure in upstream if failure]:
        return min(failures, key=lambda failure: failure.damaged)
    try:
        if not store.has(key):
            started = time.perf_counter()
            function, *arguments = map(pickle.loads, job)
            with one_blas_thread():
                fields = function(store, *arguments)
            seconds = fields.get("seconds", 0) + time.perf_counter() - started
            store.write(key, fields | {"seconds": seconds})
    except Damaged as error:
        return Failure(f"{label}: {error}", damaged=True)
    except RunError as error:
        return Failure(str(error), fatal=True)
    except (Exception, SystemExit) as error:
        return Failure(f"{label}: {type(error).__name__}: {error}")
    return None


def execute(
    client: "Client", store: Store, tasks: Sequence[Task], own_code: list[Any], patience: float
) -> Iterator[tuple[Task, Failure | None]]:
    """Each task's outcome as it ends. With no worker for `patience` seconds, give up."""
    futures = _submit(client, store, tasks, own_code)
    task_of = {future.key: task for future, task in zip(futures, tasks, strict=True)}
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    staffed = time.monotonic()
    try:
        while task_of:
            try:
                batch = [ended.get(timeout=1)]
            except Empty:
                if _has_workers(client):
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > patience:
                    raise RunError.resumable(f"no worker is left after {patience:g} s") from None
                continue
            while not ended.empty():
                batch.append(ended.get())
            for future in batch:
                try:
                    failure = _outcome(client, future, task_of[future.key])
                except TimeoutError:  # its worker has just died, and Dask is running it again
                    future.add_done_callback(ended.put)
                    continue
                if failure and failure.fatal:
                    raise RunError(failure.message)
                yield task_of.pop(future.key), failure
    finally:
        for future in futures:
            future.release()


def _submit(
    client: "Client", store: Store, tasks: Sequence[Task], own_code: list[Any]
) -> list["Future"]:
    from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
    from dask.task_spec import Task as Node
    from dask.task_spec import TaskRef

    call = uuid.uuid4().hex[:12]  # a live key would return another call's outcome
    names = {task.key: f"{task.kind}-{task.key[:20]}{call}" for task in tasks}
    pickled: dict[int, bytes] = {}  # tasks share their options and rules, and so do their jobs
    graph = {}
    with _by_value(own_code):
        for task in tasks:
            parts = task.function, *task.arguments
            pickled |= {id(p): cloudpickle.dumps(p) for p in parts if id(p) not in pickled}
            job = tuple(pickled[id(part)] for part in parts)
            needs = [TaskRef(names[key]) for key in task.needs if key in names]
            name = names[task.key]
            graph[name] = Node(name, perform, store, task.key, task.label, job, *needs)
    priority = {names[key]: round(1000 * length) for key, length in chains(tasks).items()}
    layer = MaterializedLayer(graph, annotations={"priority": priority.__getitem__})
    with warnings.catch_warnings():
        # The graph holds no data: it is large only where the tasks are many.
        warnings.filterwarnings("ignore", "Sending large graph" if len(tasks) > 10_000 else "$^")
        return client.get(HighLevelGraph({call: layer}, {call: set()}), list(graph), sync=False)


@contextmanager
def _by_value(own_code: list[Any]) -> Iterator[None]:
    """Send the user's modules along with their functions, since workers may not have them."""
    names = own_modules(own_code) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names & sys.modules.keys()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _outcome(client: "Client", future: "Future", task: Task) -> Failure | None:
    from distributed import KilledWorker

    try:
        return future.result(timeout=1)
    except TimeoutError:
        raise
    except KilledWorker:
        return Failure(f"{task.label}: workers died on it or its inputs, often for lack of memory")
    except Exception as error:
        if future.cancelled() or client.status != "running":
            return Failure(str(RunError.resumable("the scheduler dropped the work")), fatal=True)
        return Failure(f"{task.label}: {type(error).__name__}: {error}")


def _has_workers(client: "Client") -> bool:
    try:
        return client.status == "running" and bool(client.nthreads())
    except OSError:
        return False
