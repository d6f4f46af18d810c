"""Turning tasks into a Dask graph: what is sent to the workers, and in which order it runs."""

from __future__ import annotations

import pickle
import sys
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import cloudpickle

from gridcomb.errors import InputError
from gridcomb.grid.plan.graph import Task, chains
from gridcomb.store.keys import own_modules

if TYPE_CHECKING:
    from distributed import Client, Future


def priorities(tasks: Sequence[Task], cores: int) -> dict[str, int]:
    """Higher runs first: early stages, and in each the tasks with the longest chain behind them.

    A chain that is longer than one core's share of all the work decides when the run ends, so it
    waits for no stage.
    """
    lengths, share = chains(tasks), sum(task.seconds for task in tasks) / cores
    stages = {task.key: task.stage for task in tasks}
    for task in reversed(tasks):  # what an early stage needs belongs to that stage
        for key in stages.keys() & task.needs:
            stages[key] = min(stages[key], stages[task.key])
    order = sorted(stages, key=lambda k: (cores > 1 and lengths[k] > share, -stages[k], lengths[k]))
    return {key: rank for rank, key in enumerate(order)}


def pickled_calls(tasks: Sequence[Task], own_code: list[Any]) -> dict[str, tuple[bytes, ...]]:
    """Each task's function and arguments, which only a worker that has passed its check loads."""
    pickled: dict[int, bytes] = {}  # tasks share their options and rules, and so do their calls
    calls = {}
    with _by_value(own_code):
        for task in tasks:
            parts = task.function, *task.arguments
            try:
                pickled |= {id(p): cloudpickle.dumps(p) for p in parts if id(p) not in pickled}
            except (pickle.PicklingError, TypeError) as error:
                raise InputError(f"{task.label}: cannot be sent to a worker: {error}") from None
            calls[task.key] = tuple(pickled[id(part)] for part in parts)
    return calls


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


def submit(
    client: Client, tasks: Sequence[Task], calls: dict[str, tuple[Any, ...]], cores: int
) -> list[Future]:
    """A future for each task. Its call also gets the outcomes of the tasks that it needs."""
    from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
    from dask.task_spec import Task as Node
    from dask.task_spec import TaskRef

    batch = uuid.uuid4().hex[:12]  # a live key would return another call's outcome
    names = {task.key: f"{task.kind}-{k:020x}{batch}" for k, task in enumerate(tasks)}
    graph = {}
    for task in tasks:
        name, needs = names[task.key], [TaskRef(names[key]) for key in task.needs if key in names]
        # As a "data producer" it waits in one queue, by priority, and not beside its tiny inputs.
        graph[name] = Node(name, *calls[task.key], *needs, _data_producer=True)
    priority = {names[key]: rank for key, rank in priorities(tasks, cores).items()}
    layer = MaterializedLayer(graph, annotations={"priority": priority.__getitem__})
    with warnings.catch_warnings():
        if len(tasks) > 10_000:  # the graph holds no data: it is large only where tasks are many
            warnings.filterwarnings("ignore", "Sending large graph")
        return client.get(HighLevelGraph({batch: layer}, {batch: set()}), list(graph), sync=False)
