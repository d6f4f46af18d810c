"""Progress on stderr: a bar in a terminal, and a line every few seconds in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, Self

from gridcomb.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

LOG_SECONDS = 15
LISTED = 4  # running tasks
CREDIT = 0.9  # the most of its estimate that a task counts for while it is still running


class Job(NamedTuple):
    label: str
    seconds: float  # an estimate; the time left is corrected by the pace so far
    key: str = ""  # tells steps with one label apart


class Progress:
    """Shows how far `steps` have got, while it is open. Any thread may report to it.

    with Progress(steps, shown=True) as progress:
        for step in steps:
            with progress.doing(step):
                ...
    """

    def __init__(self, steps: Collection[Job], shown: bool = True) -> None:
        self.count, self.total, self.shown = len(steps), sum(s.seconds for s in steps), shown
        self.finished, self.finished_seconds = 0, 0.0
        self.running: dict[Job, float] = {}  # since when
        self.opened = time.monotonic()
        self.first_start: float | None = None
        self.lock, self.stack = threading.Lock(), ExitStack()

    def start(self, step: Job) -> None:
        with self.lock:
            self.running[step] = time.monotonic()
            self.first_start = self.first_start or self.running[step]

    def abandon(self, step: Job) -> None:
        """It has stopped, and is still to do."""
        with self.lock:
            self.running.pop(step, None)

    def finish(self, step: Job) -> None:
        with self.lock:
            self.running.pop(step, None)
            self.finished += 1
            self.finished_seconds += step.seconds

    @contextmanager
    def doing(self, step: Job) -> Iterator[None]:
        self.start(step)
        yield
        self.finish(step)

    def status(self) -> tuple[float, str, list[str]]:
        """The share of the work that is done, a summary, and the tasks that have run longest."""
        with self.lock:
            now, finished, done = time.monotonic(), self.finished, self.finished_seconds
            ages = {step: now - since for step, since in self.running.items()}
        done += sum(min(age, CREDIT * step.seconds) for step, age in ages.items())
        share = done / self.total if self.total else finished / max(self.count, 1)
        summary = (
            f"{share:4.0%}  {finished:,} of {self.count:,} tasks in {_clock(now - self.opened)}"
        )
        if self.first_start and share and finished < self.count:
            left = (now - self.first_start) * (1 - share) / share
            summary += f", about {_clock(max(left, 1))} left"
        running = [f"{printable(step.label)} ({_clock(age)})" for step, age in ages.items()]
        if len(running) > LISTED:
            running[LISTED:] = [f"and {len(running) - LISTED:,} more"]
        return share, summary, running

    def __enter__(self) -> Self:
        if not self.shown:
            return self
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        if console.is_interactive or console.is_jupyter:
            live = Live(
                console=console, get_renderable=self._bar, transient=True, redirect_stdout=False
            )
            self.stack.enter_context(live)
        else:
            closed = threading.Event()
            (thread := threading.Thread(target=self._log, args=[closed], daemon=True)).start()
            self.stack.callback(thread.join)
            self.stack.callback(closed.set)
        return self

    def __exit__(self, *error: object) -> None:
        self.stack.close()

    def _bar(self) -> RenderableType:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        share, summary, running = self.status()
        head = Table.grid(padding=(0, 1))
        head.add_row(ProgressBar(1, share, width=24), summary)
        lines = (Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis") for line in running)
        return Group(head, *lines)

    def _log(self, closed: threading.Event) -> None:
        with suppress(OSError):  # a closed pipe must not stop the work
            while not closed.wait(LOG_SECONDS):
                _, summary, running = self.status()
                line = f"{summary}; running: {'; '.join(running)}" if running else summary
                print(line, file=sys.stderr, flush=True)
            if self.finished == self.count:
                print(self.status()[1], file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
