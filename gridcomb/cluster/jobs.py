"""Workers as batch jobs. dask-jobqueue's own clusters never notice a job that fails to start."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from gridcomb.cluster.file import Queue
from gridcomb.cluster.supervisor import Slot, WorkerProcesses
from gridcomb.cluster.systems import SYSTEMS, job_class, job_of
from gridcomb.errors import InputError, RunError

LOOK_SECONDS = 2, 30  # the queue is asked ever less often, and only about jobs without workers
# It collects job ids until its stdin closes, so it cleans up even after a run that is killed.
CLEANER = 'trap "" HUP INT TERM; ids=$(cat); [ -z "$ids" ] || $1 $ids; rm -rf -- "$2"'
_JOB_ID = re.compile(r"(?:^|job <?)(\d+)", re.IGNORECASE | re.MULTILINE)


class _Job(Slot):
    cores = 1
    id = ""
    logs = Path()


class Jobs(WorkerProcesses):
    slots: list[_Job]

    def __init__(self, queue: Queue, address: str, tls: dict[str, str] | None) -> None:
        super().__init__([])
        for first in range(0, queue.workers, queue.cores):
            self.slots.append(slot := _Job(f"a {queue.kind} job"))
            slot.cores = min(queue.cores, queue.workers - first)
        self.queue, self.system, self.address = queue, SYSTEMS[queue.kind], address
        self.began = self.looked = time.monotonic()
        self.submitter = ThreadPoolExecutor(1)  # so that an interrupt loses no job's id
        self.flags: list[str] = []
        try:
            self.folder = tempfile.mkdtemp(prefix=".gridcomb-", dir=queue.folder)
            for key, text in (tls or {}).items():
                (path := Path(self.folder, key)).touch(0o600)
                path.write_text(text)
                self.flags += ["--" + key.replace("_worker", "").replace("_", "-"), str(path)]
        except OSError as error:
            cause = f"cannot write to {queue.folder}: {error.strerror}"
            raise InputError(f"{cause}; set `folder`") from None
        cleaner = ["/bin/sh", "-c", CLEANER, "-", job_class(queue).cancel_command, self.folder]
        self.cleaner = _spawn(cleaner, subprocess.DEVNULL)

    def start(self, slot: _Job) -> None:
        self.submitter.submit(self._submit, slot).result()

    def _submit(self, slot: _Job) -> None:
        job = job_of(self.queue, self.address, slot.name, slot.cores, *self.flags, logs=self.folder)
        code, output, errors = _call(job.submit_command, job.job_script())
        if not code and (ids := _JOB_ID.findall(output)):
            slot.id, slot.logs = ids[-1], Path(job.log_directory)
            print(slot.id, file=self.cleaner.stdin, flush=True)
        else:
            slot.last_output = " ".join((errors or output).split())
            slot.ended()

    def collect_ended(self, present: set[str]) -> None:
        absent = [slot for slot in self.slots if slot.id and slot.name not in present]
        now, (soonest, latest) = time.monotonic(), LOOK_SECONDS
        if not absent or now - self.looked < min(latest, max(soonest, (now - self.began) / 10)):
            return
        self.looked = now
        code, output, errors = _call(self.system.listing)
        if code and not (self.system.empty_queue and self.system.empty_queue in output + errors):
            return  # a batch system that does not answer has not lost its jobs
        rows = re.findall(r"^\s*(\d+)(.*)", output, re.MULTILINE)
        live = {id for id, rest in rows if set(rest.split()).isdisjoint(self.system.dead_states)}
        for slot in absent:
            if slot.id not in live:
                slot.last_output, slot.id = _last_output(slot), ""
                slot.ended()

    def stop(self) -> None:
        self.submitter.shutdown()
        self.cleaner.communicate()


def _last_output(job: _Job) -> str:
    """From a log named like `name-42.err`, `name.e42` or `42.server.ER`."""
    for log in sorted(job.logs.glob(f"*{job.id}*")):
        if re.search(rf"(^|-|\.[eo]){job.id}(\.|$)", log.name):
            with suppress(OSError, IndexError):
                lines = log.read_text(errors="replace").strip().splitlines()
                return ([line for line in lines if "Error" in line] or lines)[-1][:300]
    return f"job {job.id} ended and left no log in {job.logs}"


def _call(command: str, text: str = "") -> tuple[int, str, str]:
    process = _spawn(shlex.split(command), subprocess.PIPE)
    output, errors = process.communicate(text)
    return process.returncode, output, errors


def _spawn(command: list[str], output: int) -> subprocess.Popen[str]:
    filters = "SQUEUE_", "SCANCEL_"  # a user's defaults would hide our jobs from both commands
    options: dict[str, Any] = {
        "env": {key: value for key, value in os.environ.items() if not key.startswith(filters)},
        "errors": "replace",
        "start_new_session": True,  # beyond the reach of Ctrl-C
    }
    try:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, **options
        )
    except OSError as error:
        raise RunError.resumable(f"{command[0]}: {error.strerror}") from None
