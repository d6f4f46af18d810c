"""Workers as batch jobs. dask-jobqueue writes the scripts; a job that ends is submitted anew."""

import re
import shlex
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from gridcomb.cluster.file import Queue
from gridcomb.cluster.host import ENVIRONMENT
from gridcomb.cluster.supervisor import Pool, Slot
from gridcomb.errors import InputError, RunError, unknown

LISTINGS = {"slurm": "squeue --me -h -o %i", "pbs": "qstat", "sge": "qstat", "lsf": "bjobs"}
LOOK_SECONDS = 2, 30  # the queue is asked ever less often, and only about jobs without workers
OURS = {"scheduler", "name", "cores", "memory", "processes", "nanny", "python", "security"}
OURS |= {"protocol", "worker_command", "self", "base_class_kwargs"}


def job_of(queue: Queue, address: str, name: str, cores: int, *flags: str, **defaults: Any) -> Any:
    job = _job_class(queue)
    options: dict[str, Any] = {"job_name": "gridcomb"} | defaults | queue.job
    exports = [f"export {key}={value}" for key, value in ENVIRONMENT.items()]
    flags += "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    if queue.host.startswith("127."):  # by default it listens on every interface
        flags += "--host", queue.host
    options["job_script_prologue"] = exports + options.get("job_script_prologue", [])
    options["worker_extra_args"] = [*map(shlex.quote, flags), *options.get("worker_extra_args", [])]
    size = {"cores": cores, "processes": cores, "memory": cores * queue.memory}
    return job(address, name=name, python=f"{queue.python} -P", **size, **options)


def _job_class(queue: Queue) -> Any:
    handler = signal.getsignal(signal.SIGINT)
    module = import_module(f"dask_jobqueue.{queue.kind}")
    if signal.getsignal(signal.SIGINT) is not handler:  # the import makes Ctrl-C exit with 0
        signal.signal(signal.SIGINT, handler)
    return getattr(module, f"{queue.kind.upper()}Job")


def check_jobs(queue: Queue) -> None:
    job = _job_class(queue)
    valid = {key for cls in job.__mro__[:2] for key in signature(cls.__init__).parameters} - OURS
    for key in queue.job.keys() - valid:
        raise InputError(f"job: {unknown('key', key, valid)}")
    try:
        job_of(queue, "tcp://host:1", "check", queue.cores).job_script()
    except (TypeError, ValueError, OSError) as error:
        raise InputError(f"job: {error}") from None
    if not shutil.which(command := shlex.split(job.submit_command)[0]):
        raise InputError(f"{command} is not on PATH; run gridcomb where jobs are submitted")


class _Job(Slot):
    cores = 1
    id: str | None = None


class Jobs(Pool):
    """`folder` is private and short-lived."""

    slots: list[_Job]

    def __init__(self, queue: Queue, address: str, tls: Any, folder: Path) -> None:
        super().__init__([])
        for first in range(0, queue.workers, queue.cores):
            self.slots.append(slot := _Job(f"a {queue.kind} job"))
            slot.cores = min(queue.cores, queue.workers - first)
        self.queue, self.address, self.flags = queue, address, []
        for key, text in (tls or {}).items():
            (folder / key).touch(0o600)
            (folder / key).write_text(text)
            self.flags += ["--" + key.replace("_worker", "").replace("_", "-"), str(folder / key)]
        self.logs = Path(queue.job.get("log_directory", folder))
        self.began = self.looked = time.monotonic()
        self.submitter = ThreadPoolExecutor(1)  # so that an interrupt loses no job's id

    def collect_ended(self, present: set[str]) -> None:
        absent = [slot for slot in self.slots if slot.id and slot.name not in present]
        now, (soonest, latest) = time.monotonic(), LOOK_SECONDS
        if not absent or now - self.looked < min(latest, max(soonest, (now - self.began) / 10)):
            return
        self.looked, listing = time.monotonic(), _call(LISTINGS[self.queue.kind])
        if listing.returncode:
            return
        listed = re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE)
        for slot in absent:
            if slot.id not in listed:
                slot.last_output, slot.id = self._last_output(slot), None
                slot.ended()

    def _last_output(self, slot: _Job) -> str:
        for log in sorted(self.logs.glob(f"*[-.eo]{slot.id}*")):
            with suppress(OSError, IndexError):
                lines = log.read_text(errors="replace").strip().splitlines()
                return ([line for line in lines if "Error" in line] or lines)[-1][:300]
        return f"job {slot.id} ended and left no log in {self.logs}"

    def start(self, slot: _Job) -> None:
        self.submitter.submit(self._submit, slot).result()

    def _submit(self, slot: _Job) -> None:
        place = self.address, slot.name, slot.cores
        job = job_of(self.queue, *place, *self.flags, log_directory=str(self.logs))
        answer = _call(job.submit_command, job.job_script())
        if not answer.returncode and (match := re.search(job.job_id_regexp, answer.stdout)):
            slot.id = match["job_id"]
        else:
            slot.last_output = " ".join((answer.stderr or answer.stdout).split())
            slot.ended()

    def stop(self) -> None:
        self.submitter.shutdown()
        if ids := " ".join(slot.id for slot in self.slots if slot.id):
            _call(f"{_job_class(self.queue).cancel_command} {ids}")


def _call(command: str, text: str = "") -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            shlex.split(command),
            input=text,
            capture_output=True,
            errors="replace",
            start_new_session=True,  # beyond the reach of Ctrl-C
        )
    except OSError as error:
        raise RunError.resumable(f"{command}: {error.strerror}") from None
