"""A run's folder: immutable artifacts, each made visible in one last step."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from gridcomb.errors import InputError, RunError
from gridcomb.store.artifacts import ROOT, Artifact, BadChecksum, encode

INDEX, ARTIFACTS, RESULTS, SCRATCH = "gridcomb-run.json", "artifacts", "results.zarr", ".partial"
# What file managers leave in a folder, and what a fresh volume holds.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".snapshot", ".zfs", SCRATCH}
LITTER |= {".Trashes", ".fseventsd", ".Spotlight-V100", "System Volume Information", "$RECYCLE.BIN"}
BUCKETS = {"s3", "s3a", "gs", "gcs", "abfs", "az", "oss"}  # no folders: making one makes a bucket
_SECRET = re.compile(r"://[^/@]*:(?!\d+/).*@|\?")  # a password or a query, in any link of a chain
_ABSENT = FileNotFoundError, NotADirectoryError, IsADirectoryError


class Damaged(RunError):
    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.key = key

    def __str__(self) -> str:
        return f"artifact {self.key[:12]} is missing or damaged; run the grid again to rebuild it"


class Unreachable(RunError):
    """A fault of the disk or the network."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return str(RunError.resumable(self.cause))


class Store:
    """A local folder or any fsspec address. Credentials come from the environment alone."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        address = os.fspath(address)
        self.protocol = address.rpartition("::")[2].partition("://")[0] if "://" in address else ""
        try:
            if "://" not in address:  # never let fsspec read a folder's name as a chain of URLs
                self.fs = LocalFileSystem()
                self.root = self.fs._strip_protocol(address)
            elif _SECRET.search(address):
                raise InputError("a store's address must hold no credentials: use the environment")
            else:
                # SFTP keeps no listings, and takes no such option.
                fresh = {} if self.protocol in ("sftp", "ssh") else {"use_listings_cache": False}
                self.fs, self.root = fsspec.url_to_fs(address, **fresh)
        except InputError:
            raise
        except Exception as error:  # each file system has errors of its own
            raise InputError(f"{address}: {error}") from None
        self.local = isinstance(self.fs, LocalFileSystem)
        self.root = self.root.rstrip("/")
        self.address = self.root if self.local else address.rstrip("/")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Store, (self.address,)

    def path(self, *parts: str) -> str:
        return "/".join([self.root, *parts])

    def names(self, *parts: str) -> set[str]:
        found = []
        with suppress(*_ABSENT), self._access("read"):
            found = self.fs.ls(self.path(*parts), detail=False)
        paths = {path.rstrip("/") for path in found}
        paths.discard(self.path(*parts))  # S3's console marks a folder with an empty object
        return {path.rpartition("/")[2] for path in paths}

    def check_ours(self) -> None:
        """Refuse a folder that holds anything but a run."""
        try:
            if self.fs.isfile(self.root):
                raise InputError(f"{self.address} is a file; choose another --out")
            names = self.names() - LITTER
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.address} cannot be read: {error.__cause__ or error}") from None
        lost_its_index = ARTIFACTS in names and all(len(k) == 64 for k in self.names(ARTIFACTS))
        if names and INDEX not in names and not (lost_its_index and self.keys()):
            raise InputError(
                f"{self.address} holds {min(names)!r} and is not a run; choose another --out"
            )

    def keys(self) -> set[str]:
        """Every finished artifact, from one listing."""
        if self.local:
            return {name for name in self.names(ARTIFACTS) if len(name) == 64}
        with self._access("read"):
            found = [path.rsplit("/", 3)[-3:] for path in self.fs.find(self.path(ARTIFACTS))]
        return {key for folder, key, name in found if (folder, name) == (ARTIFACTS, ROOT)}

    def survey(self, thorough: bool = False) -> Callable[[str], bool]:
        """Tells which artifacts are finished. Remote ones are read only if `thorough`."""
        listed, trusted = self.keys(), not (self.local or thorough)
        return lambda key: key in listed and (trusted or self.intact(key))

    def has(self, key: str) -> bool:
        with self._access("read"):
            return bool(self.fs.exists(self.path(ARTIFACTS, key, ROOT)))

    def write(self, key: str, value: Mapping[str, Any]) -> None:
        self.put_folder(f"{ARTIFACTS}/{key}", encode(value))

    def read(self, key: str, *fields: str) -> list[Any]:
        with self._reading(key) as artifact:
            return [artifact.field(name) for name in fields]

    def intact(self, key: str) -> bool:
        """Check every byte. A damaged artifact is removed."""
        with suppress(Damaged), self._reading(key) as artifact:
            return all(artifact.files())
        return False

    @contextmanager
    def _reading(self, key: str) -> Iterator[Artifact]:
        def fetch(paths: list[str]) -> list[bytes]:
            return [self.get_file(ARTIFACTS, key, path) for path in paths]

        try:
            artifact = Artifact(fetch)
        except (*_ABSENT, ValueError, LookupError, TypeError):
            raise self._discard(key) from None
        try:
            yield artifact
        except (*_ABSENT, BadChecksum):
            raise self._discard(key) from None

    def _discard(self, key: str) -> Damaged:
        with suppress(RunError):  # a read-only store can still say what is wrong
            self.remove(f"{ARTIFACTS}/{key}")
        return Damaged(key)

    def remove(self, name: str) -> None:
        path = self.path(name)
        with self._access("write to"), suppress(*_ABSENT):
            if self.protocol in BUCKETS:
                self.fs.rm(self.fs.find(path) or path)
            elif not self.local:
                if self.fs.exists(path):  # FTP has no error of its own for that
                    self.fs.rm(path, recursive=self.fs.isdir(path))
            elif not Path(path).is_dir() or Path(path).is_symlink():
                Path(path).unlink()
            else:
                with suppress(OSError):  # it vanishes in one step, unless the disk is too full
                    path = str(Path(path).replace(self._scratch()))
                shutil.rmtree(path, ignore_errors=SCRATCH in Path(path).parts[-2:])

    def get_file(self, *parts: str) -> bytes:
        with self._access("read"):
            if not self.local:
                return bytes(self.fs.cat_file(self.path(*parts)))
            with open(self.path(*parts), "rb", 0) as file:  # noqa: PTH123  (Path doubles the time)
                return file.read()

    def put_file(self, name: str, data: bytes) -> None:
        with self._access("write to"):
            if not self.local:
                self._upload({self.path(name): data})
                return
            scratch = Path(self._scratch())
            try:
                scratch.write_bytes(data)
                scratch.replace(self.path(name))
            finally:
                scratch.unlink(missing_ok=True)

    def put_folder(self, name: str, files: Mapping[str, bytes]) -> None:
        """Publish `files`, of which the last makes the folder count. Losing a race is success."""
        with self._access("write to"):
            if not self.local:
                *rest, last = ((self.path(name, path), data) for path, data in files.items())
                self._upload(dict(rest))
                self._upload(dict([last]))
                return
            scratch, target = Path(self._scratch()), Path(self.path(name))
            try:
                for path, data in files.items():
                    (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / path).write_bytes(data)
                target.parent.mkdir(exist_ok=True)
                scratch.rename(target)
            except BaseException as error:
                shutil.rmtree(scratch, ignore_errors=True)
                if getattr(error, "errno", None) not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise

    def _upload(self, files: dict[str, bytes]) -> None:
        if self.protocol not in BUCKETS:
            for parent in {path.rpartition("/")[0] for path in files}:
                self._make_folder(parent)
        if files:
            self.fs.pipe(files)

    def _make_folder(self, path: str) -> None:
        if path and not self.fs.isdir(path):
            self._make_folder(path.rpartition("/")[0])
            try:
                self.fs.mkdir(path, create_parents=False)
            except Exception:  # another worker may have just made it
                if not self.fs.isdir(path):
                    raise

    def _scratch(self) -> str:
        self.fs.makedirs(self.path(SCRATCH), exist_ok=True)
        return self.path(SCRATCH, uuid.uuid4().hex)

    @contextmanager
    def _access(self, verb: str) -> Iterator[None]:
        """A fault of the disk or the network stops the run, and is never taken for damage."""
        try:
            yield
        except Exception as error:
            if isinstance(error, MemoryError) or (verb == "read" and isinstance(error, _ABSENT)):
                raise
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise Unreachable(f"cannot {verb} {self.address}: {cause}") from error
