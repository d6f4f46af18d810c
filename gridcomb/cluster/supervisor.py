"""Keeping batch jobs and worker hosts going: each is started anew when it ends."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from gridcomb.errors import RunError

TRIES, RETRY_SECONDS, STOP_SECONDS = 3, 60, 1.5
logger = logging.getLogger("gridcomb")


@dataclass
class Slot:
    """A place for one host process or batch job, and how starting it has gone."""

    label: str
    name: str = ""  # Dask names its workers NAME, or NAME-0, NAME-1 and so on
    joined: bool = False
    failed_starts: int = 0  # in a row
    last_output: str = ""
    retry_at: float = 0

    def ended(self) -> None:
        self.failed_starts = 0 if self.joined else self.failed_starts + 1
        self.joined, self.name = False, ""
        self.retry_at = time.monotonic() + RETRY_SECONDS if self.failing else 0

    @property
    def failing(self) -> bool:
        return self.failed_starts >= TRIES and not self.joined


class WorkerProcesses:
    """Call `maintain` every so often, with the names of the workers, and `stop` at the end."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots, self.warned, self.starts = slots, set[str](), 0

    def maintain(self, workers: Collection[Any]) -> None:
        present = {str(name).partition("-")[0] for name in workers}
        for slot in self.slots:
            slot.joined |= slot.name in present
        self.collect_ended(present)
        for slot in self.slots:
            if not slot.name and time.monotonic() >= slot.retry_at:
                slot.name, self.starts = f"slot{self.starts}", self.starts + 1
                self.start(slot)
        reasons = {slot.label: slot.last_output.rstrip(".") for slot in self.slots if slot.failing}
        if any(slot.joined for slot in self.slots):
            for label in reasons.keys() - self.warned:
                self.warned.add(label)
                logger.warning("%s did not start: %s; going on without it", label, reasons[label])
        if all(slot.failing for slot in self.slots):
            raise RunError.resumable("{} did not start: {}".format(*min(reasons.items())))

    def collect_ended(self, present: set[str]) -> None:
        raise NotImplementedError

    def start(self, slot: Any) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError


class Host(Slot):
    """A process that runs `gridcomb.cluster.host`, here or behind `ssh`."""

    def __init__(self, label: str, command: list[str], count: int | None) -> None:
        super().__init__(label)
        self.command, self.count = command, count
        self.process: subprocess.Popen[bytes] | None = None

    def spawn(self) -> None:
        if self.process:
            return
        path = os.pathsep.join(map(str, sys.path))
        pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": path}
        self.process = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=environment
        )
        self.reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self.reader.start()

    def _read(self, output: IO[bytes]) -> None:
        with output:
            for line in iter(lambda: output.readline(2000), b""):
                self.last_output = line.decode(errors="replace").strip() or self.last_output

    def send(self, settings: dict[str, Any] | None) -> None:
        """Write to its stdin, which no one else can see. None closes that, and so ends it."""
        if self.process and (stdin := self.process.stdin):
            with suppress(OSError):  # it has ended already
                if settings is None:
                    return stdin.close()
                stdin.write(json.dumps(settings).encode() + b"\n")
                stdin.flush()

    def wait(self, deadline: float) -> None:
        if self.process:
            self.reader.join(max(0, deadline - time.monotonic()))
            self.process.kill()
            self.process.wait()
            self.process = None


class Hosts(WorkerProcesses):
    """They can be spawned, and do their imports, before there are `settings` to send."""

    slots: Sequence[Host]
    settings: dict[str, Any]

    def collect_ended(self, present: set[str]) -> None:
        for host in self.slots:
            if host.process and (code := host.process.poll()) is not None:
                host.send(None)
                host.wait(time.monotonic() + STOP_SECONDS)
                host.joined |= code < 0  # being killed says nothing against the next try
                host.ended()

    def start(self, host: Host) -> None:
        host.spawn()
        host.send(self.settings | {"name": host.name, "count": host.count})

    def stop(self) -> None:
        for host in self.slots:
            host.send(None)
        deadline = time.monotonic() + STOP_SECONDS
        for host in self.slots:
            host.wait(deadline)
