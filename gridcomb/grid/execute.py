"""Running tasks as one Dask graph. Results go to the store; only outcomes travel back."""

import pickle
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from queue import Empty, SimpleQueue
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from gridcomb.blas import one_blas_thread
from gridcomb.cluster.check import checked, fault_in
from gridcomb.errors import InputError, RunError
from gridcomb.grid.plan.graph import Task, chains
from gridcomb.store.folder import Damaged, Store
from gridcomb.store.keys import own_modules

if TYPE_CHECKING:
    from distributed import Future

    from gridcomb.cluster.launch import Workers

WATCH_SECONDS = 0.25


class Failure(NamedTuple):
    """Why a task has no artifact. It passes on to all that need that artifact."""

    message: str
    damaged: bool = False  # an input was, and has been removed: another round will rebuild it
    fatal: bool = False


class _Killed(NamedTuple):
    suspect: str  # the key of this task, or of one before it, that dying workers held


Outcomes = Generator[tuple[Task, Failure | None], None, None]


def perform(
    store: Store, key: str, label: str, job: Sequence[bytes], *upstream: Failure | None
) -> Failure | None:
    """What a worker runs. After a worker dies, Dask repeats finished tasks too."""
    if failure := _inherited(upstream):
        return failure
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


def _inherited(upstream: Sequence[Failure | None]) -> Failure | None:
    return min(filter(None, upstream), key=lambda failure: failure.damaged, default=None)


def execute(
    workers: "Workers", store: Store, tasks: Sequence[Task], own_code: list[Any]
) -> Outcomes:
    """Each task's outcome as it ends.

    Dask blames a worker's death on every task that it held. So those are tried again one at a
    time, and only a task that kills workers by itself has failed.
    """
    ended: dict[str, Failure | None] = {}
    jobs, suspects = _jobs(tasks, own_code), set[str]()
    with checked(workers.client, store, perform) as gate:
        while left := [task for task in tasks if task.key not in ended]:
            for task in left:
                if failure := _inherited([ended.get(key) for key in task.needs]):
                    ended[task.key] = failure
                    yield task, failure
            left = [task for task in left if task.key not in ended]
            waiting = {task.key for task in left}
            alone = [t for t in left if t.key in suspects and waiting.isdisjoint(t.needs)][:1]
            with closing(_graph(workers, gate, alone or left, jobs)) as outcomes:
                for task, outcome in outcomes:
                    if isinstance(outcome, _Killed):
                        suspects.add(outcome.suspect)
                        if not alone:
                            continue
                        outcome = Failure(f"{task.label}: its workers died; is memory short?")
                    ended[task.key] = outcome
                    yield task, outcome


def _graph(
    workers: "Workers", gate: Callable[..., Any], tasks: Sequence[Task], jobs: dict[str, Any]
) -> Generator[tuple[Task, Failure | _Killed | None], None, None]:
    futures = _submit(workers, gate, tasks, jobs) if tasks else []
    task_of = {future.key: task for future, task in zip(futures, tasks, strict=True)}
    ended: SimpleQueue[Future] = SimpleQueue()
    left, watched, busy = len(tasks), 0.0, True
    try:
        for future in futures:
            future.add_done_callback(ended.put)
        while left:
            if time.monotonic() - watched >= WATCH_SECONDS:
                workers.watch(busy)
                watched, busy = time.monotonic(), False
            try:
                future = ended.get(timeout=WATCH_SECONDS)
                outcome = _outcome(future, task_of)
            except Empty:
                continue
            except TimeoutError:  # its worker has just died, and Dask is running it again
                future.add_done_callback(ended.put)
                continue
            future.release()  # or it would run again if its worker died
            left, busy = left - 1, True
            yield task_of[future.key], outcome
    finally:
        for future in futures:
            future.release()


def _jobs(tasks: Sequence[Task], own_code: list[Any]) -> dict[str, tuple[bytes, ...]]:
    pickled: dict[int, bytes] = {}  # tasks share their options and rules, and so do their jobs
    jobs = {}
    with _by_value(own_code):
        for task in tasks:
            parts = task.function, *task.arguments
            try:
                pickled |= {id(p): cloudpickle.dumps(p) for p in parts if id(p) not in pickled}
            except (pickle.PicklingError, TypeError) as error:
                raise InputError(f"{task.label}: cannot be sent to a worker: {error}") from None
            jobs[task.key] = tuple(pickled[id(part)] for part in parts)
    return jobs


def _submit(
    workers: "Workers", gate: Callable[..., Any], tasks: Sequence[Task], jobs: dict[str, Any]
) -> list["Future"]:
    from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
    from dask.task_spec import Task as Node
    from dask.task_spec import TaskRef

    call = uuid.uuid4().hex[:12]  # a live key would return another call's outcome
    names = {task.key: f"{task.kind}-{task.key[:20]}{call}" for task in tasks}
    graph = {}
    for task in tasks:
        name, needs = names[task.key], [TaskRef(names[key]) for key in task.needs if key in names]
        # As a "data producer" it waits in one queue, by priority, and not beside its tiny inputs.
        step: tuple[Any, ...] = gate, task.key, task.label, jobs[task.key], *needs
        graph[name] = Node(name, *step, _data_producer=True)
    priority = {names[key]: round(1000 * length) for key, length in chains(tasks).items()}
    layer = MaterializedLayer(graph, annotations={"priority": priority.__getitem__})
    with warnings.catch_warnings():
        # The graph holds no data: it is large only where the tasks are many.
        warnings.filterwarnings("ignore", "Sending large graph" if len(tasks) > 10_000 else "$^")
        whole = HighLevelGraph({call: layer}, {call: set()})
        return workers.client.get(whole, list(graph), sync=False)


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


def _outcome(future: "Future", task_of: dict[Any, Task]) -> Failure | _Killed | None:
    from distributed import KilledWorker

    if future.status == "finished" and future.type is NoneType:  # no need to ask the worker
        return None
    try:
        failure = future.result(timeout=1)
    except TimeoutError:
        raise
    except KilledWorker as error:
        return _Killed(task_of[error.task].key)
    except Exception as error:  # a task's own errors come back as values
        cause = "the scheduler dropped the work" if future.cancelled() else f"Dask: {error!r}"
        raise RunError.resumable(fault_in(error) or cause) from None
    if failure and failure.fatal:
        raise RunError(failure.message)
    return failure
