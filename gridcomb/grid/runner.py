"""`run`: plan, compute what the store lacks, and score."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from gridcomb.blas import one_blas_thread
from gridcomb.cluster.file import Existing, Local, read_cluster
from gridcomb.cluster.launch import Workers, check_tools, launched
from gridcomb.errors import InputError
from gridcomb.grid import inputs
from gridcomb.grid.execute import Failure, execute
from gridcomb.grid.plan.expand import expand
from gridcomb.grid.plan.graph import Plan
from gridcomb.grid.progress import showing
from gridcomb.grid.spec import Grid, GridSource
from gridcomb.grid.study import Study, study_of
from gridcomb.runs.results import current_results, save_results
from gridcomb.runs.scoring import score
from gridcomb.store.folder import Store
from gridcomb.store.index import Index, NewerFormat

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

Place = str | os.PathLike[str]
Launch = Callable[[float], AbstractContextManager[Workers]]  # given the seconds of work
ROUNDS = 8  # each one rebuilds what the last found damaged
LOGGED = 20
logger = logging.getLogger("gridcomb")


def run(
    grid: GridSource,
    out: Place | None = None,
    client: "Client | None" = None,
    *,
    data: Place | None = None,
    workers: int | None = None,
    cluster: Place | None = None,
    progress: bool | None = None,
) -> "xr.Dataset":
    """Run a grid, or resume it, and return its results.

    Parameters
    ----------
    grid : a TOML file, a shipped grid's name, a dict or a `Grid`
    out : the run's folder or fsspec address; by default `runs/<name>`
    client : a `distributed.Client` to compute on; it is left open
    data : the folder that holds a named data set's original files
    workers : how many to start in all; by default, what `cluster` says or one for each core
    cluster : a cluster file, a scheduler file or a scheduler's address
    progress : whether to show it on stderr; by default, in a terminal

    A cell that fails is logged and NaN; `attrs["failures"]` lists the causes.
    """
    grid = Grid.of(grid)
    launch = launcher(client, workers, cluster)
    _, plan, store = prepare(grid, out, data)
    return run_plan(plan, store, launch, sys.stderr.isatty() if progress is None else progress)


def prepare(grid: Grid, out: Place | None, data: Place | None) -> tuple[Study, Plan, Store]:
    """Check everything, and write nothing."""
    store = checked_store(Path("runs", grid.name) if out is None else out)
    study = study_of(grid, None if data is None else Path(data))
    return study, expand(study), store


def save_grid(grid: Grid, plan: Plan, store: Store) -> str:
    """Keep the grid beside its run, leaving alone any that the user has edited."""
    plan.index.write(store)
    text, names = grid.toml().encode(), store.names()
    for name in chain(["grid.toml"], (f"grid-{k}.toml" for k in count(2))):
        if name not in names or store.fs.cat_file(store.path(name)) == text:
            break
    store.put_file(name, text)
    return f"{store.address}/{name}"


def checked_store(out: Place) -> Store:
    store = Store(out)
    store.check_ours()
    try:
        Index.read(store)
    except NewerFormat:
        raise
    except InputError:  # a new run, or an index that is about to be rebuilt
        pass
    return store


def launcher(client: "Client | None", workers: int | None, cluster: Place | None) -> Launch:
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers: expected a count from 1 up, not {workers!r}")
    if client is not None:
        if workers or cluster:
            raise InputError("a client has its workers already: give no `workers` or `cluster`")
        if getattr(client, "status", None) != "running" or not hasattr(client, "submit"):
            raise InputError(f"client: expected an open distributed.Client, not {client!r:.60}")
        return lambda seconds: nullcontext(Workers(client))
    chosen = Local() if cluster is None else read_cluster(cluster)
    if workers:
        if isinstance(chosen, Existing):
            raise InputError("workers: an existing scheduler has its own; leave the count out")
        chosen = chosen.model_copy(update={"workers": workers})
    try:
        check_tools(chosen)
    except InputError as error:
        raise InputError(f"{cluster}: {error}") from None
    return partial(launched, chosen)


def run_plan(plan: Plan, store: Store, launch: Launch, progress: bool) -> "xr.Dataset":
    plan.index.write(store)
    failures: dict[str, Failure] = {}
    computed: set[str] = set()
    with one_blas_thread(), ExitStack() as stack:  # only this thread can override its own limit
        stack.callback(inputs.forget)
        workers = None
        for _ in range(ROUNDS):
            given, tasks = plan.pending(store.survey())
            tasks = [
                task for task in tasks if task.key not in failures or failures[task.key].damaged
            ]
            if tasks and not workers:  # they start up while the data is written
                workers = stack.enter_context(launch(sum(task.seconds for task in tasks)))
            for key in given:
                store.write(key, plan.given[key])
            if tasks and workers:
                outcomes = execute(workers, store, tasks, plan.own_code)
                with closing(outcomes), showing(tasks, progress) as ended:
                    for task, failure in outcomes:
                        ended(task)
                        computed.add(task.key)
                        failures.pop(task.key, None)
                        failures |= {task.key: failure} if failure else {}
            if any(failure.damaged for failure in failures.values()):
                continue
            results = None if computed else current_results(store, plan.index)
            if results is None or len(results.attrs["failures"]):
                results = score(store, plan.index, set(failures))
            if not results.attrs["missing"]:
                break
        else:
            results = score(store, plan.index, set(failures))
    fits = plan.fits() - plan.given.keys()
    results.attrs |= {
        "fits_computed": len((fits & computed) - failures.keys()),
        "fits_reused": len(fits - computed),
        "failures": sorted({failure.message for failure in failures.values()}),
    }
    save_results(store, results)
    for message in results.attrs["failures"][:LOGGED]:
        logger.error("failed: %s", message)
    if (more := len(results.attrs["failures"]) - LOGGED) > 0:
        logger.error("%d more failed; `gridcomb show` lists them all", more)
    return results
