"""A plan: the tasks of a run as plain data, which can be printed before anything is computed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gridcomb.packing import pack
from gridcomb.store.index import Index
from gridcomb.store.keys import key_of

WORKER_BYTES = 4e8  # of an idle one
Job = tuple[Callable[..., dict[str, Any]], tuple[Any, ...], tuple[str, ...]]  # as in Task


class Task(NamedTuple):
    """`function(store, *arguments)` gives the fields of the artifact `key`, if it has one."""

    key: str
    label: str
    function: Callable[..., dict[str, Any] | None]
    arguments: tuple[Any, ...]
    needs: tuple[str, ...]
    seconds: float  # a rough guess, as is `size`
    size: float  # bytes stored
    stage: int = 0  # lower ones run first, so that a stopped run has its small sizes

    @property
    def kind(self) -> str:
        return self.function.__name__


@dataclass
class Plan:
    index: Index
    given: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # written by the client
    tasks: dict[str, Task] = field(default_factory=dict)  # each after those that it needs
    fitted_by: dict[str, str] = field(default_factory=dict)  # where a fit is apart from its test
    own_code: list[Any] = field(default_factory=list)  # the user's, which workers may lack
    memory: float = 0  # rough bytes for one worker

    def give(self, recipe: Any, **fields: Any) -> str:
        self.given[key := key_of("given", recipe)] = fields
        return key

    def add(self, task: Task) -> str:
        return self.tasks.setdefault(task.key, task).key

    def fits(self) -> set[str]:
        return {key for fitted in self.index.fits for key in fitted.keys}

    def size_of(self, given: Iterable[str]) -> int:
        return sum(a.nbytes for key in given for a in pack(dict(self.given[key]))[1].values())

    def pending(self, stored: Callable[[str], bool]) -> tuple[list[str], list[Task]]:
        """What the client must write and the workers compute, given what is `stored`."""
        wanted = set(self._goals())
        tasks = []
        for task in reversed(self.tasks.values()):
            if task.key in wanted and not stored(task.key):
                wanted.update(task.needs)
                tasks.append(task)
        return [key for key in self.given if key in wanted and not stored(key)], tasks[::-1]

    def _goals(self) -> Iterator[str]:
        index = self.index
        yield from filter(None, [index.truth, index.images, index.ids, *index.views.values()])
        yield from (key for folds in index.splits for key in folds)
        yield from self.fits()
        yield from (key for cell in index.cells for batch in cell.batches for key in batch.keys)


def chains(tasks: Iterable[Task]) -> dict[str, float]:
    """For each task, the seconds of the longest chain of tasks that starts with it."""
    after: dict[str, float] = {}
    lengths = {}
    for task in reversed(list(tasks)):
        lengths[task.key] = length = task.seconds + after.get(task.key, 0)
        for key in task.needs:
            after[key] = max(after.get(key, 0), length)
    return lengths


def longest_chain(tasks: Sequence[Task]) -> list[Task]:
    lengths, chain, candidates = chains(tasks), [], tasks
    while candidates:
        chain.append(last := max(candidates, key=lambda task: lengths[task.key]))
        candidates = [task for task in tasks if last.key in task.needs]
    return chain
