"""Keeping workers alive: processes here or behind `ssh`, each replaced when it ends."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import psutil

from gridcomb.errors import RunError

WORKER = ["-P", "-m", "gridcomb.cluster.worker"]  # -P: the current folder shadows nothing
JOINED = "gridcomb: joined the scheduler"
TRIES, RETRY_SECONDS = 3, 60
ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    # Otherwise malloc returns and refetches the pages of every temporary array and kernel cache.
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
}
logger = logging.getLogger("gridcomb")


@dataclass
class Post:
    """A place for one process or job, and how filling it has gone."""

    name: str
    joined: bool = False
    misses: int = 0  # in a row, that ended without reaching the scheduler
    last_words: str = ""
    due: float = 0

    def vacated(self) -> None:
        self.misses, self.joined = 0 if self.joined else self.misses + 1, False
        self.due = time.monotonic() + RETRY_SECONDS * (self.misses >= TRIES)

    @property
    def hopeless(self) -> bool:
        return self.misses >= TRIES and not self.joined


class Crew:
    """Call `tend` every so often, and `stop` at the end."""

    def __init__(self, posts: Sequence[Post]) -> None:
        self.posts, self.warned = posts, set[str]()

    def tend(self) -> None:
        hopeless = {
            p.name: f"{p.name} did not start: {p.last_words}" for p in self.posts if p.hopeless
        }
        if all(post.hopeless for post in self.posts):
            raise RunError.resumable(next(iter(hopeless.values())).rstrip("."))
        if any(post.joined for post in self.posts):
            for name in hopeless.keys() - self.warned:
                self.warned.add(name)
                logger.warning("%s; going on without it", hopeless[name].rstrip("."))


class Process(Post):
    """It reads its orders from stdin, which no one else can see, and ends when that closes."""

    def __init__(self, name: str, command: list[str], **orders: Any) -> None:
        super().__init__(name)
        self.command, self.orders = command, orders
        self.child: subprocess.Popen[bytes] | None = None

    def start(self, hear: Callable[[str], None]) -> None:
        path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        pipe, environment = subprocess.PIPE, {**os.environ, **ENVIRONMENT, **path}
        self.child = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=environment
        )
        self.reader = threading.Thread(target=self._read, args=(self.child.stdout, hear))
        self.reader.daemon = True
        self.reader.start()

    def _read(self, output: IO[bytes], hear: Callable[[str], None]) -> None:
        with output:
            for data in iter(lambda: output.readline(2000), b""):
                if line := data.decode(errors="replace").strip():
                    self.joined, self.last_words = self.joined or line == JOINED, line
                    hear(line)

    def tell(self, orders: dict[str, Any]) -> None:
        if self.child and self.child.stdin:
            with suppress(OSError):  # it has ended already
                self.child.stdin.write(json.dumps(orders | self.orders).encode() + b"\n")
                self.child.stdin.flush()

    def dismiss(self) -> None:
        if self.child and self.child.stdin:
            with suppress(OSError):
                self.child.stdin.close()

    def reap(self, deadline: float) -> None:
        if self.child:
            self.reader.join(max(0, deadline - time.monotonic()))
            if self.reader.is_alive() and self.child.poll() is None:
                kill_children(self.child.pid)
            self.child.kill()
            self.child.wait()
            self.child = None


class Processes(Crew):
    """They can start, and do their imports, before there is a scheduler to `join`."""

    posts: Sequence[Process]

    def __init__(self, posts: Sequence[Process], grace: float, hear: Callable[[str], None]) -> None:
        super().__init__(posts)
        self.grace, self.hear = grace, hear
        self.orders: dict[str, Any] = {}

    def start(self) -> None:
        for post in self.posts:
            post.start(self.hear)

    def join(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        for post in self.posts:
            post.tell(orders)

    def tend(self) -> None:
        for post in self.posts:
            if post.child and (code := post.child.poll()) is not None:
                post.dismiss()
                post.reap(time.monotonic() + self.grace)
                post.joined |= code < 0  # being killed says nothing against the next try
                post.vacated()
            if not post.child and time.monotonic() >= post.due:
                post.start(self.hear)
                post.tell(self.orders)
        super().tend()

    def stop(self) -> None:
        for post in self.posts:
            post.dismiss()
        deadline = time.monotonic() + self.grace
        for post in self.posts:
            post.reap(deadline)


def local_processes(count: int, hear: Callable[[str], None]) -> Processes:
    posts = [Process("a worker", [sys.executable, *WORKER]) for _ in range(count)]
    return Processes(posts, 0.3, hear)


def kill_children(pid: int) -> None:
    """A user's estimator may have started processes of its own."""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
