"""Workers as batch jobs. dask-jobqueue writes the scripts; a job that ends is submitted anew."""

import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

from gridcomb.cluster.file import Queue
from gridcomb.cluster.supervisor import ENVIRONMENT, Crew, Post
from gridcomb.errors import InputError, RunError, unknown

LISTINGS = {"slurm": "squeue --me -h -o %i", "pbs": "qstat", "sge": "qstat", "lsf": "bjobs"}
LOOK_SECONDS = 2, 30  # the queue is asked ever less often, and only about jobs without workers
OURS = {"scheduler", "name", "cores", "memory", "processes", "nanny", "python", "security"}
OURS |= {"protocol", "worker_command", "self", "base_class_kwargs"}
SETTINGS = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": False,
    # Workers hold no results to spill, and one that pauses would never resume.
    **{f"DASK_DISTRIBUTED__WORKER__MEMORY__{step}": False for step in ("TARGET", "SPILL", "PAUSE")},
    "DASK_DISTRIBUTED__WORKER__DAEMON": False,  # users' estimators may start processes
}


def job_of(queue: Queue, address: str, name: str, cores: int, *flags: str, **defaults: Any) -> Any:
    job = _job_class(queue)
    options: dict[str, Any] = {"job_name": "gridcomb"} | defaults | queue.job
    exports = [f"export {key}={value}" for key, value in (ENVIRONMENT | SETTINGS).items()]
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


class _Job(Post):
    cores = 1
    id: str | None = None
    worker_name = ""


class Jobs(Crew):
    """`folder` is private and short-lived; `present` gives the names of the workers."""

    posts: list[_Job]

    def __init__(
        self,
        queue: Queue,
        address: str,
        tls: dict[str, str] | None,
        folder: Path,
        present: Callable[[], Collection[Any]],
    ) -> None:
        super().__init__([])
        for first in range(0, queue.workers, queue.cores):
            self.posts.append(post := _Job(f"a {queue.kind} job"))
            post.cores = min(queue.cores, queue.workers - first)
        self.queue, self.address, self.present, self.flags = queue, address, present, []
        for key, text in (tls or {}).items():
            (folder / key).touch(0o600)
            (folder / key).write_text(text)
            self.flags += ["--" + key.replace("_worker", "").replace("_", "-"), str(folder / key)]
        self.logs = Path(queue.job.get("log_directory", folder))
        self.serial, self.began, self.looked = count(), time.monotonic(), time.monotonic()
        self.submitter = ThreadPoolExecutor(1)  # so that an interrupt loses no job's id

    def tend(self) -> None:
        present = {str(name).partition("-")[0] for name in self.present()}
        absent = [post for post in self.posts if post.id and post.worker_name not in present]
        for post in self.posts:
            post.joined |= post.worker_name in present
        now, (soonest, latest) = time.monotonic(), LOOK_SECONDS
        if absent and now - self.looked > min(latest, max(soonest, (now - self.began) / 10)):
            self._drop_ended(absent)
        for post in self.posts:
            if not post.id and now >= post.due:
                self.submitter.submit(self._submit, post).result()
        super().tend()

    def _drop_ended(self, absent: list[_Job]) -> None:
        self.looked, listing = time.monotonic(), _call(LISTINGS[self.queue.kind])
        if listing.returncode:
            return
        listed = re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE)
        for post in absent:
            if post.id not in listed:
                post.last_words, post.id, post.worker_name = self._last_words(post), None, ""
                post.vacated()

    def _last_words(self, post: _Job) -> str:
        for log in sorted(self.logs.glob(f"*[-.eo]{post.id}*")):
            with suppress(OSError, IndexError):
                lines = log.read_text(errors="replace").strip().splitlines()
                return ([line for line in lines if "Error" in line] or lines)[-1][:300]
        return f"job {post.id} ended and left no log in {self.logs}"

    def _submit(self, post: _Job) -> None:
        post.worker_name = f"job{next(self.serial)}"
        place = self.address, post.worker_name, post.cores
        job = job_of(self.queue, *place, *self.flags, log_directory=str(self.logs))
        answer = _call(job.submit_command, job.job_script())
        if not answer.returncode and (match := re.search(job.job_id_regexp, answer.stdout)):
            post.id = match["job_id"]
        else:
            post.last_words = " ".join((answer.stderr or answer.stdout).split())
            post.vacated()

    def stop(self) -> None:
        self.submitter.shutdown()
        if ids := " ".join(post.id for post in self.posts if post.id):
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
