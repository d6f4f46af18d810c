"""A run's progress on stderr: a bar in a terminal, and a few lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gridcomb.grid.plan.graph import Task

LOG_SECONDS = 15


@contextmanager
def showing(tasks: Sequence[Task], shown: bool) -> Iterator[Callable[[Task], None]]:
    """Gives the function to call as each task ends."""
    if not shown:
        yield lambda task: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[done]:,} of {task.fields[count]:,} tasks"),
        progress.TimeElapsedColumn(),
    )
    live = console.is_terminal or console.is_jupyter
    with progress.Progress(
        *columns, console=console, transient=True, disable=not live, redirect_stdout=False
    ) as bar:
        done, logged = 0, -float("inf")
        row = bar.add_task("", total=sum(t.seconds for t in tasks), done=0, count=len(tasks))

        def ended(task: Task) -> None:
            nonlocal done, logged
            done += 1
            bar.update(row, advance=task.seconds, done=done)
            if not live and (time.monotonic() - logged > LOG_SECONDS or done == len(tasks)):
                logged, share = time.monotonic(), bar.tasks[0].percentage
                print(f"{share:3.0f}%  {done:,} of {len(tasks):,} tasks", file=sys.stderr)

        yield ended
