"""The batch systems, and their job scripts, which dask-jobqueue writes."""

import math
import re
import shlex
import shutil
import signal
from collections.abc import Callable
from importlib import import_module
from inspect import signature
from typing import Any, NamedTuple

from gridcomb.cluster.file import Queue
from gridcomb.cluster.host import ENVIRONMENT
from gridcomb.errors import InputError, unknown

Setting = Callable[[str], Any]  # a job keyword's value, from the cluster file or jobqueue.yaml
OURS = {"scheduler", "name", "cores", "memory", "processes", "nanny", "python", "security"}
OURS |= {"protocol", "worker_command", "self", "base_class_kwargs"}


def _torque(setting: Setting, cores: int, megabytes: int) -> dict[str, Any]:
    ours = f"nodes=1:ppn={cores},mem={cores * megabytes}mb"
    return {"resource_spec": setting("resource_spec") or ours}


def _sge(setting: Setting, cores: int, megabytes: int) -> dict[str, Any]:
    directives = setting("job_extra_directives") or []
    given = " ".join([setting("resource_spec") or "", *directives])
    ours = {"-S ": "-S /bin/bash", "mem|rss": f"-l mem_free={megabytes}M"}  # memory is per slot
    if cores > 1:
        ours["-pe "] = f"-pe smp {cores}"
    lacking = [line for pattern, line in ours.items() if not re.search(pattern, given)]
    return {"job_extra_directives": directives + lacking}


def _lsf(setting: Setting, cores: int, megabytes: int) -> dict[str, Any]:
    """LSF's wall time has no seconds."""
    if match := re.fullmatch(r"(\d+):(\d+):(\d+)", str(setting("walltime"))):
        hours, minutes, seconds = map(int, match.groups())
        return {"walltime": "{:02}:{:02}".format(*divmod(60 * hours + minutes + (seconds > 0), 60))}
    return {}


class System(NamedTuple):
    jobqueue_name: str
    listing: str  # the command that lists the user's jobs, each line starting with an id
    keywords: Callable[[Setting, int, int], dict[str, Any]] = lambda *_: {}
    dead_states: tuple[str, ...] = ()  # listed, though the job will never run again
    empty_queue: str | None = None  # what the listing says when it fails for lack of jobs


SYSTEMS = {
    "slurm": System("slurm", "squeue --me --all --noheader --format=%i"),
    "pbs": System("pbs", "qstat", dead_states=("C",)),
    "torque": System("pbs", "qstat", _torque, dead_states=("C",)),
    "sge": System("sge", "qstat", _sge, dead_states=("Eqw",)),
    "lsf": System("lsf", "bjobs", _lsf, empty_queue="job found"),
}


def job_class(queue: Queue) -> Any:
    name, handler = SYSTEMS[queue.kind].jobqueue_name, signal.getsignal(signal.SIGINT)
    module = import_module(f"dask_jobqueue.{name}")
    if signal.getsignal(signal.SIGINT) is not handler:  # the import makes Ctrl-C exit with 0
        signal.signal(signal.SIGINT, handler)
    return getattr(module, f"{name.upper()}Job")


def job_of(queue: Queue, address: str, name: str, cores: int, *flags: str, logs: Any = None) -> Any:
    """A job of `cores` workers. Its logs go to `logs`, unless the user or the site says where."""
    import dask

    cls = job_class(queue)

    def site(key: str) -> Any:
        section = queue.job.get("config_name", cls.config_name)
        return dask.config.get(f"jobqueue.{section}.{key}", None)

    def setting(key: str) -> Any:
        return queue.job.get(key, site(key))

    flags += "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    if queue.host.startswith("127."):  # by default it listens on every interface
        flags += "--host", queue.host
    additions = {
        "job_script_prologue": [f"export {key}={value}" for key, value in ENVIRONMENT.items()],
        "worker_extra_args": [shlex.quote(flag) for flag in flags],
    }
    options: dict[str, Any] = {"job_name": "gridcomb"} | queue.job
    for key, ours in additions.items():
        options[key] = (site(key) or []) + ours + queue.job.get(key, [])
    options |= SYSTEMS[queue.kind].keywords(setting, cores, math.ceil(queue.memory / 2**20))
    options |= {"cores": cores, "processes": cores, "memory": cores * queue.memory}
    options["log_directory"] = setting("log_directory") or logs
    job = cls(address, name=name, python=f"{queue.python} -P", **options)
    if re.search(r"[\s#']", folder := str(job.log_directory)):  # dask-jobqueue quotes no path
        job.job_header = re.sub(rf"(?<= -[eo] ){re.escape(folder)}.*", r'"\g<0>"', job.job_header)
    return job


def check_jobs(queue: Queue) -> None:
    job = job_class(queue)
    valid = {key for cls in job.__mro__[:2] for key in signature(cls.__init__).parameters} - OURS
    for key in queue.job.keys() - valid:
        raise InputError(f"job: {unknown('key', key, valid)}")
    try:
        job_of(queue, "tcp://host:1", "check", queue.cores).job_script()
    except (TypeError, ValueError, OSError) as error:
        raise InputError(f"job: {error}") from None
    if not shutil.which(command := shlex.split(job.submit_command)[0]):
        raise InputError(f"{command} is not on PATH; run gridcomb where jobs are submitted")
