"""Fitting a pool of members in one process, with the steps that a grid would make tasks of."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from gridcomb import progress
from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.base import Size, Step, Validated
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.table import Learner
from gridcomb.combiners.combiner import Extra
from gridcomb.data.dataset import Dataset
from gridcomb.features.sets import FeatureSet, tables_of
from gridcomb.models.member import Draw, Prepared, extra_for, prepare
from gridcomb.splitting import Split

KEPT_INPUTS = 16  # encoded copies of the rows; bagged members each have their own


class MemberPlan(NamedTuple):
    """A member that is still to be fitted."""

    name: str
    sets: tuple[str, ...]
    learner: Learner
    seed: int
    resampled: bool = False
    subspace: float = 1.0
    distortions: int = 0


@dataclass(frozen=True)
class Execution:
    """How the work is done. It never changes a result."""

    threads: int = 1
    shown: bool = False  # whether progress goes to stderr


class _Task(NamedTuple):
    label: str
    seconds: float
    work: Callable[..., Any]  # of the results of `needs`
    needs: tuple[Hashable, ...] = ()


class Pool:
    """Fitted members, and their `profiles` on the validation rows, (sample, member, class)."""

    def __init__(
        self,
        plans: Sequence[MemberPlan],
        sets: Mapping[str, FeatureSet],
        dataset: Dataset,
        split: Split,
        weights: np.ndarray | None,
        workers: Execution,
    ) -> None:
        tables = tables_of(sets, dataset.views, dataset.images)
        counts = len(split.train), len(split.validation), len(dataset.classes)

        @lru_cache(KEPT_INPUTS)
        def prepared(names: tuple[str, ...], *drawing: Any) -> Prepared:
            own = [sets[name] for name in names], [tables[name] for name in names]
            return prepare(*own, split, Draw(*counts, *drawing), weights, dataset.images)

        self.plans, self.workers, self._cached = plans, workers, prepared
        self._judged = len(split.validation)
        tasks: dict[Hashable, _Task] = {}
        for place, plan in enumerate(plans):
            self._add_tasks(tasks, place, plan)
        results = _run(tasks, workers)
        self.members, validated = zip(*(results[k] for k in range(len(plans))), strict=True)
        self._pairs = [one.pairs for one in validated]
        self.profiles = np.stack([one.profiles for one in validated], axis=1, dtype=np.float32)

    def extra(self, need: str | None) -> Extra:
        """What a rule needs beside the profiles, on the validation rows."""
        if need is None:
            return {}
        inputs = [self._prepared(plan).training.X_val[: self._judged] for plan in self.plans]
        return extra_for(need, self.members, inputs, self._pairs)

    def fitted(self, places: Sequence[int]) -> list[Member]:
        return [self.members[place] for place in places]

    def refitted(self, places: Sequence[int]) -> list[Member]:
        """Some of the members, once the validation rows have joined the training rows."""
        threads = max(1, self.workers.threads // len(places))

        def refit(place: int) -> Member:
            training = self._prepared(plan := self.plans[place]).training
            classifier = plan.learner.refit(training, self.members[place].classifier, threads)
            return replace(self.members[place], classifier=classifier)

        tasks: dict[Hashable, _Task] = {}
        for place in places:
            learner, size = (plan := self.plans[place]).learner, self._size(plan)
            costs = [learner.type.cost(learner.options, size)]
            costs += [step.cost for step in learner.steps(size)]
            seconds = sum(cost.seconds for cost in costs)
            tasks[place] = _Task(f"{plan.name}, on all rows", seconds, partial(refit, place))
        results = _run(tasks, self.workers)
        return [results[place] for place in places]

    def _prepared(self, plan: MemberPlan) -> Prepared:
        return self._cached(plan.sets, plan.seed, plan.resampled, plan.subspace, plan.distortions)

    def _size(self, plan: MemberPlan) -> Size:
        training = self._prepared(plan).training
        width = int(np.prod(training.X.shape[1:]))
        rows = len(training.y), len(training.y_val), 0
        return Size(*rows, width, training.n_classes, len(training.parts()))

    def _add_tasks(self, tasks: dict[Hashable, _Task], place: int, plan: MemberPlan) -> None:
        learner, size = plan.learner, self._size(plan)

        def take_step(step: Step, *earlier: Any) -> Any:
            training = self._prepared(plan).training
            rows = training if step.head is None else training.head(*step.head)
            return step.function(rows, learner.options, *step.arguments, *earlier)

        def finish(*results: Any) -> tuple[Member, Validated]:
            prepared, threads = self._prepared(plan), self.workers.threads // len(self.plans)
            validated = prepared.finish(learner, results, self._judged, max(1, threads))
            return Member(list(plan.sets), prepared.inputs, validated.classifier), validated

        def add(step: Step) -> Hashable:
            label, needs = f"{plan.name}, {step.label}", tuple(map(add, step.needs))
            tasks[place, step] = _Task(label, step.cost.seconds, partial(take_step, step), needs)
            return place, step

        seconds = learner.type.cost(learner.options, size).seconds
        tasks[place] = _Task(plan.name, seconds, finish, tuple(map(add, learner.steps(size))))


def _run(tasks: Mapping[Hashable, _Task], workers: Execution) -> dict[Hashable, Any]:
    """Each task's result. A task comes after its needs; the longest chain of work starts first."""
    steps = {
        key: progress.Job(task.label, task.seconds, str(k))
        for k, (key, task) in enumerate(tasks.items())
    }
    chains = {key: task.seconds for key, task in tasks.items()}
    for key, task in reversed(list(tasks.items())):
        for need in task.needs:
            chains[need] = max(chains[need], tasks[need].seconds + chains[key])
    order = TopologicalSorter({key: task.needs for key, task in tasks.items()})
    order.prepare()
    results: dict[Hashable, Any] = {}
    ready: list[Hashable] = []
    running: dict[Future[Any], Hashable] = {}

    def work(key: Hashable) -> Any:
        with shown.doing(steps[key]), one_blas_thread():
            return tasks[key].work(*(results[need] for need in tasks[key].needs))

    executor = ThreadPoolExecutor(workers.threads)
    try:
        with progress.Progress(steps.values(), workers.shown) as shown:
            while order.is_active():
                ready = sorted([*ready, *order.get_ready()], key=chains.__getitem__)
                while ready and len(running) < workers.threads:
                    key = ready.pop()
                    running[executor.submit(work, key)] = key
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key = running.pop(future)
                    results[key] = future.result()
                    order.done(key)
    finally:
        executor.shutdown(wait=False)  # an interrupt does not wait for a fit to end
    return results
