"""Running tasks as one Dask graph. Results go to the store; only outcomes travel back."""

from __future__ import annotations

import pickle
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

from gridcomb.blas import one_blas_thread
from gridcomb.cluster.check import checked, fault_in
from gridcomb.cluster.tls import keep_errors_apart
from gridcomb.errors import RunError
from gridcomb.grid.plan.graph import Task
from gridcomb.grid.submit import pickled_calls, submit
from gridcomb.progress import Job, Progress
from gridcomb.store.folder import Damaged, Store, Unreachable

if TYPE_CHECKING:
    from distributed import Future

    from gridcomb.cluster.launch import Workers

WATCH_SECONDS = 0.25
STARTED = "gridcomb-started"  # a topic of Dask's events


class Failure(NamedTuple):
    """Why a task has no artifact. It passes on to all that need that artifact."""

    message: str
    damaged: bool = False  # an input was, and has been removed: another round will rebuild it
    fatal: bool = False


class _Killed(NamedTuple):
    suspect: str  # the key of this task, or of one before it, that dying workers held


Attempts = Generator[tuple[Task, Failure | _Killed | None]]


def perform(
    store: Store,
    key: str,
    label: str,
    call: Sequence[bytes],
    event: str | None,
    *upstream: Failure | None,
) -> Failure | None:
    """What a worker runs. After a worker dies, Dask repeats finished tasks too."""
    from distributed import get_worker

    keep_errors_apart()  # for workers that were started by others
    if failure := _inherited(upstream):
        return failure
    try:
        if not store.has(key):
            if event:
                get_worker().log_event(STARTED, event)
            started = time.perf_counter()
            function, *arguments = map(pickle.loads, call)
            with one_blas_thread():
                fields = function(store, *arguments)
            if fields is not None:
                seconds = fields.get("seconds", 0) + time.perf_counter() - started
                store.write(key, fields | {"seconds": seconds})
    except Damaged as error:
        return Failure(f"{label}: {error}", damaged=True)
    except Unreachable as error:
        return Failure(str(error), fatal=True)
    except (Exception, SystemExit) as error:
        return Failure(f"{label}: {type(error).__name__}: {error}")
    return None


def _inherited(upstream: Sequence[Failure | None]) -> Failure | None:
    return min(filter(None, upstream), key=lambda failure: failure.damaged, default=None)


def execute(
    workers: Workers, work: Mapping[Store, Sequence[Task]], own_code: list[Any], shown: bool
) -> Generator[tuple[Store, Task, Failure | None]]:
    """Run the tasks of all the stores together, and give each outcome as it comes."""
    origins, tasks, steps = {}, [], {}
    for store, own in work.items():
        prefix = f"{store.address.rpartition('/')[2]}: " if len(work) > 1 else ""
        for task in own:  # two stores may hold one key, and each needs its own copy
            key, *needs = (f"{store.address}/{key}" for key in (task.key, *task.needs))
            tasks.append(task._replace(key=key, needs=tuple(needs)))
            origins[key], steps[key] = (store, task), Job(prefix + task.label, task.seconds, key)
    pickled = pickled_calls(tasks, own_code)
    with ExitStack() as stack:
        gates = stack.enter_context(checked(workers.client, list(work), perform))
        calls = {
            key: (gates[store], task.key, task.label, pickled[key], key if shown else None)
            for key, (store, task) in origins.items()
        }
        progress = stack.enter_context(Progress(list(steps.values()), shown))

        def started(event: tuple[float, str]) -> None:
            with suppress(KeyError):  # it has ended, or belongs to another run
                progress.start(steps[event[1]])

        if shown:
            workers.client.subscribe_topic(STARTED, started)
            stack.callback(workers.unsubscribe, STARTED)
        for task, outcome in stack.enter_context(closing(_attempts(workers, tasks, calls))):
            if isinstance(outcome, _Killed):
                progress.abandon(steps[task.key])
            else:
                progress.finish(steps.pop(task.key))
                yield *origins[task.key], outcome


def _attempts(workers: Workers, tasks: Sequence[Task], calls: dict[str, Any]) -> Attempts:
    """How each attempt at a task ends. Only a `_Killed` one is followed by another.

    Dask blames a worker's death on every task that it held. So those are tried again one at a
    time, and only a task that kills workers by itself has failed.
    """
    ended: dict[str, Failure | None] = {}
    suspects: set[str] = set()
    while left := [task for task in tasks if task.key not in ended]:
        for task in left:
            if failure := _inherited([ended.get(key) for key in task.needs]):
                ended[task.key] = failure
                yield task, failure
        left = [task for task in left if task.key not in ended]
        waiting = {task.key for task in left}
        alone = [t for t in left if t.key in suspects and waiting.isdisjoint(t.needs)][:1]
        with closing(_graph(workers, alone or left, calls)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, _Killed) and alone:
                    outcome = Failure(f"{task.label}: its workers died; is memory short?")
                if isinstance(outcome, _Killed):
                    suspects.add(outcome.suspect)
                else:
                    ended[task.key] = outcome
                yield task, outcome


def _graph(workers: Workers, tasks: Sequence[Task], calls: dict[str, Any]) -> Attempts:
    futures = submit(workers.client, tasks, calls, workers.cores) if tasks else []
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


def _outcome(future: Future, task_of: dict[Any, Task]) -> Failure | _Killed | None:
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
