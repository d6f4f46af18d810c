"""`run`: plan, compute what the store lacks, and score."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridcomb.blas import one_blas_thread
from gridcomb.cluster.launch import Launch, Work, Workers, launcher
from gridcomb.grid import PRELOAD, inputs
from gridcomb.grid.execute import Failure, execute
from gridcomb.grid.plan.expand import expand
from gridcomb.grid.plan.graph import Plan, Task
from gridcomb.grid.spec import Grid, GridSource
from gridcomb.grid.study import Study, study_of
from gridcomb.grid.suite import Suite
from gridcomb.grid.tasks import scoring
from gridcomb.runs.results import current_results, save_results
from gridcomb.runs.scoring import score
from gridcomb.runs.suite import SuiteIndex
from gridcomb.store.folder import RESULTS, Store
from gridcomb.store.index import checked_store

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

Place = str | os.PathLike[str]
THREAD_SECONDS, THREAD_BYTES = 3, 2e8  # less work is done before processes have paid off
ROUNDS = 8  # each one rebuilds what the last found damaged
LOGGED = 20
logger = logging.getLogger("gridcomb")


def run(
    grid: GridSource,
    out: Place | None = None,
    client: Client | None = None,
    *,
    data: Place | None = None,
    workers: int | None = None,
    cluster: Place | None = None,
    progress: bool | None = None,
    metric: str | None = None,
    costs: Any = None,
) -> xr.Dataset:
    """Run a grid or a suite, or resume it, and return its results.

    Parameters
    ----------
    grid : a TOML file, a shipped grid's name, a dict or a `Grid`
    out : the run's folder or fsspec address; by default `runs/<name>`
    client : a `distributed.Client` to compute on; it is left open
    data : the folder that holds a named data set's original files
    workers : how many to start in all; by default, what `cluster` says or one for each core
    cluster : a cluster file, a scheduler file or a scheduler's address
    progress : whether to show it on stderr; by default, in a terminal
    metric, costs : in place of the grid's own

    A cell that fails is logged and NaN; `attrs["failures"]` lists the causes.
    """
    asked = (Suite.of(grid) or Grid.of(grid)).with_metric(metric, costs)
    launch = launcher(client, workers, cluster)
    shown = sys.stderr.isatty() if progress is None else progress
    if isinstance(asked, Suite):
        return run_suite(*asked.prepare(out, data), launch, shown)
    _, plan, store = prepare(asked, out, data)
    return run_plan(plan, store, launch, shown)


def prepare(
    grid: Grid, out: Place | None, data: Place | None, trial: bool = False
) -> tuple[Study, Plan, Store]:
    """Check everything, and write nothing. With `trial`, small fits sharpen the estimates."""
    store = checked_store(Path("runs", grid.name) if out is None else out)
    study = study_of(grid, None if data is None else Path(data))
    return study, expand(study, trial), store


def save_grid(grid: Grid, plan: Plan, store: Store) -> str:
    """Keep the grid beside its run, leaving alone any that the user has edited."""
    plan.index.write(store)
    text, names = grid.toml().encode(), store.names()
    for name in chain(["grid.toml"], (f"grid-{k}.toml" for k in count(2))):
        if name not in names or store.fs.cat_file(store.path(name)) == text:
            break
    store.put_file(name, text)
    return f"{store.address}/{name}"


def run_suite(
    store: Store, index: SuiteIndex, plans: dict[Store, Plan], launch: Launch, progress: bool
) -> xr.Dataset:
    index.write(store)
    refusals = sum(bool(entry.refusal) for entry in index.sets.values())
    saved = current_results(store, index.recipe)
    if (
        saved is not None
        and len(saved.attrs["failures"]) == refusals
        and all(map(_whole, plans.items()))
    ):
        fits = sum(len(plan.fits()) for plan in plans.values())
        return saved.assign_attrs(fits_computed=0, fits_reused=fits)
    names = [name for name, entry in index.sets.items() if not entry.refusal]
    results = index.results(dict(zip(names, run_plans(plans, launch, progress), strict=True)))
    save_results(store, results)
    return results


def _whole(run: tuple[Store, Plan]) -> bool:
    store, plan = run
    return RESULTS in store.names() and plan.pending(store.survey()) == ([], [])


def run_plan(plan: Plan, store: Store, launch: Launch, progress: bool) -> xr.Dataset:
    return run_plans({store: plan}, launch, progress)[0]


def run_plans(plans: Mapping[Store, Plan], launch: Launch, progress: bool) -> list[xr.Dataset]:
    """Compute what the stores lack, as one graph, and give the results of each."""
    runs = {store: _Run(plan, store) for store, plan in plans.items()}
    own_code = [code for plan in plans.values() for code in plan.own_code]
    unsettled, workers = list(runs.values()), None
    with one_blas_thread(), ExitStack() as stack:  # only this thread can override its own limit
        stack.callback(inputs.forget)
        for round in range(1, ROUNDS + 1):
            pending = {run.store: run.pending(round > 1) for run in unsettled}
            work = {store: tasks for store, (_, tasks) in pending.items() if tasks}
            if work and not workers:  # they start up while the data is written
                workers = stack.enter_context(launch(_work(plans, work)))
            for store, (given, _) in pending.items():
                for key in given:
                    store.write(key, plans[store].given[key])
            if work and workers:
                with closing(execute(workers, work, own_code, progress)) as outcomes:
                    for store, task, failure in outcomes:
                        runs[store].record(task, failure)
                whole = {store: runs[store] for store in work if not runs[store].failures}
                if len(whole) > 1:  # here, they would be scored one after the other
                    _score_on(workers, whole, progress)
            unsettled = [run for run in unsettled if not run.settle(last=round == ROUNDS)]
    return [run.save() for run in runs.values()]


def _score_on(workers: Workers, runs: Mapping[Store, _Run], progress: bool) -> None:
    """A run that this leaves unscored is scored when it settles."""
    work = {store: [run.scoring_task()] for store, run in runs.items()}
    with closing(execute(workers, work, [], progress)) as outcomes:
        for store, _, failure in outcomes:
            runs[store].saved = not failure


def _work(plans: Mapping[Store, Plan], work: Mapping[Store, Sequence[Task]]) -> Work:
    """Threads start sooner, but share the GIL, and one that runs out of memory ends the run."""
    tasks = [task for own in work.values() for task in own]
    small = sum(task.seconds for task in tasks) < THREAD_SECONDS
    safe = all(plan.memory < THREAD_BYTES and not plan.own_code for plan in plans.values())
    in_memory = any(store.protocol == "memory" for store in work)
    return Work(processes=not (in_memory or (small and safe)), modules=PRELOAD)


class _Run:
    """What has become of one plan's tasks."""

    results: xr.Dataset

    def __init__(self, plan: Plan, store: Store) -> None:
        plan.index.write(store)
        self.plan, self.store = plan, store
        self.failures: dict[str, Failure] = {}
        self.computed: set[str] = set()
        self.saved = False  # whether a worker has saved the results of all that was computed

    def pending(self, after_damage: bool) -> tuple[list[str], list[Task]]:
        given, tasks = self.plan.pending(self.store.survey(thorough=after_damage))
        failed = {key for key, failure in self.failures.items() if not failure.damaged}
        return given, [task for task in tasks if task.key not in failed]

    def record(self, task: Task, failure: Failure | None) -> None:
        self.computed.add(task.key)
        self.saved = False
        self.failures.pop(task.key, None)
        if failure:
            self.failures[task.key] = failure

    def scoring_task(self) -> Task:
        seconds = 0.2 + 0.01 * len(self.plan.index.cells)
        return Task(RESULTS, "scoring", scoring, (self._counts(),), (), seconds, 0)

    def settle(self, last: bool) -> bool:
        """Score the run. False if another round must first rebuild what was found damaged."""
        if not last and any(failure.damaged for failure in self.failures.values()):
            return False
        stale = self.computed and not self.saved
        results = None if stale else current_results(self.store, self.plan.index.recipe)
        if results is None or len(results.attrs["failures"]):
            results, self.saved = score(self.store, self.plan.index, set(self.failures)), False
        self.results = results
        return not results.attrs["missing"]

    def _counts(self) -> dict[str, int]:
        fits = {
            self.plan.fitted_by.get(key, key) for key in self.plan.fits() - self.plan.given.keys()
        }
        return {
            "fits_computed": len((fits & self.computed) - self.failures.keys()),
            "fits_reused": len(fits - self.computed),
        }

    def save(self) -> xr.Dataset:
        messages = sorted({failure.message for failure in self.failures.values()})
        if not self.saved:
            self.results.attrs |= self._counts() | {"failures": messages}
            save_results(self.store, self.results)
        for message in messages[:LOGGED]:
            logger.error("failed: %s", message)
        if len(messages) > LOGGED:
            logger.error("%d more failed; `gridcomb show` lists them all", len(messages) - LOGGED)
        return self.results
