"""What `--cluster` names: a scheduler's address, a scheduler file, or a cluster file."""

import json
import os
import re
import shlex
import socket
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gridcomb.errors import InputError, about, unknown
from gridcomb.options import MAX_FILE_BYTES, Options, read_toml

Count = Annotated[int, Field(ge=1, le=100_000, strict=True)]
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>\d{1,5})/?")


def _needs(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"needs {module}: install gridcomb with its [{extra}] extra")


class Cluster(Options):
    wait: float = Field(60, gt=0)  # seconds without any worker, after which a run gives up

    def at(self, folder: Path) -> Self:
        """With its relative paths taken from `folder`."""
        paths = {k: folder / v.expanduser() for k, v in self if isinstance(v, Path)}
        for key, path in paths.items():
            if not path.exists():
                raise InputError(f"{key}: {path} does not exist")
        return self.model_copy(update=paths)


class Existing(Cluster):
    kind: Literal["scheduler"] = "scheduler"
    address: str
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    @field_validator("address")
    @classmethod
    def _names_a_port(cls, address: str) -> str:
        if not (match := _ADDRESS.fullmatch(address)) or int(match["port"]) > 65535:
            raise ValueError("expected tcp://HOST:PORT or tls://HOST:PORT")  # it may hold a secret
        return address.rstrip("/")

    @model_validator(mode="after")
    def _all_of_tls_or_none(self) -> Self:
        given = [self.tls_ca_file, self.tls_cert, self.tls_key]
        if any(given) and not (all(given) and self.address.startswith("tls://")):
            raise ValueError("tls_ca_file, tls_cert, tls_key and a tls:// address go together")
        return self


class Started(Cluster):
    """A cluster whose scheduler runs in this process."""

    workers: Count | None = None
    memory: int | None = None  # bytes for each worker
    dashboard: int | None = Field(None, ge=1, le=65535, strict=True)  # a port on loopback

    @field_validator("memory", mode="before")
    @classmethod
    def _in_bytes(cls, text: Any) -> int:
        from dask.utils import parse_bytes

        if not re.fullmatch(r"\d+(\.\d+)? ?[MGT]i?B", str(text)) or parse_bytes(text) < 2e8:
            raise ValueError(f'expected a size from 200 MB up, such as "4 GB", not {text!r:.60}')
        return parse_bytes(text)

    @field_validator("dashboard")
    @classmethod
    def _has_bokeh(cls, port: int) -> int:
        _needs("bokeh", "dashboard")
        return port


class Local(Started):
    kind: Literal["local"] = "local"
    processes: bool | None = None  # by default, wherever there is enough work


class Remote(Started):
    host: str = Field("", validate_default=True)  # this machine, as the workers reach it
    tls: bool = Field(True, validate_default=True)
    python: str = shlex.quote(sys.executable)  # shell text

    @field_validator("host")
    @classmethod
    def _is_this_machine(cls, host: str) -> str:
        try:
            with socket.socket() as probe:
                probe.bind((host or socket.gethostname(), 0))
                address: str = probe.getsockname()[0]
        except OSError, TypeError:
            address = "0.0.0.0"
        if address == "0.0.0.0" or (not host and address.startswith("127.")):
            raise ValueError("give the name or IPv4 address at which workers reach this machine")
        return address

    @field_validator("tls")
    @classmethod
    def _has_cryptography(cls, tls: bool) -> bool:
        if tls:
            _needs("cryptography", "ssh" if issubclass(cls, SSH) else "jobqueue")
        return tls


class SSH(Remote):
    kind: Literal["ssh"] = "ssh"
    hosts: list[str] = Field(min_length=1)
    ssh_options: list[str] = Field(default_factory=list)

    @field_validator("hosts")
    @classmethod
    def _are_hosts(cls, hosts: list[str]) -> list[str]:
        if not all(re.fullmatch(r"(\w[\w.-]*@)?\w[\w.:-]*", host) for host in hosts):
            raise ValueError("expected HOST or USER@HOST for each")
        return hosts


class Queue(Remote):
    kind: Literal["slurm", "pbs", "torque", "sge", "lsf"]
    wait: float = Field(86_400, gt=0)
    workers: Count = 1
    cores: Count = 1  # workers in one job
    memory: int = 4 * 10**9
    folder: Path = Field(default_factory=Path.cwd)  # one that the nodes see, for logs and keys
    job: dict[str, Any] = Field(default_factory=dict)  # keywords of dask-jobqueue's job class

    @field_validator("kind")
    @classmethod
    def _has_jobqueue(cls, kind: str) -> str:
        _needs("dask_jobqueue", "jobqueue")
        return kind

    def at(self, folder: Path) -> Self:
        job = dict(self.job)
        if isinstance(logs := job.get("log_directory"), str):
            job["log_directory"] = str(folder / Path(logs).expanduser())
        return super().at(folder).model_copy(update={"job": job})


KINDS: dict[str, type[Cluster]] = {"local": Local, "ssh": SSH, "scheduler": Existing}
KINDS |= dict.fromkeys(("slurm", "pbs", "torque", "sge", "lsf"), Queue)


def read_cluster(source: str | os.PathLike[str]) -> Cluster:
    if not isinstance(source, str | os.PathLike):
        raise InputError("cluster: expected a file or an address; pass a Dask cluster's `client`")
    name, path = os.fspath(source), Path(source)
    if not os.path.isfile(name):  # noqa: PTH113  (Path raises for names that are too long)
        if "://" in name or "@" in name or _ADDRESS.fullmatch(name):
            return Existing.parse({"address": name}, "cluster")
        raise InputError(f"{name}: no such cluster file, and not an address like tcp://HOST:8786")
    if path.suffix.lower() != ".toml":
        return Existing.parse({"address": _address_in(path)}, name)
    values = read_toml(path)
    if "kind" not in values:
        raise InputError(f"{name}: kind: is required, and one of {', '.join(KINDS)}")
    if (kind := str(values["kind"])) not in KINDS:
        raise InputError(f"{name}: {unknown('kind', kind, KINDS)}")
    cluster = KINDS[kind].parse(values, name)
    with about(name):
        return cluster.at(path.absolute().parent)


def _address_in(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return json.loads(file.read(MAX_FILE_BYTES))["address"]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError, LookupError, TypeError, RecursionError:
        raise InputError(f"{path}: neither a Dask scheduler file nor named *.toml") from None
