"""One artifact as the files of a Zarr group, with a checksum for every one of them."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from gridcomb.packing import pack, unpack

ROOT = "zarr.json"
INLINE = 1024  # smaller arrays sit in the attributes: a Zarr array costs milliseconds
CHUNK_BYTES = 2**24

Fetch = Callable[[list[str]], list[bytes]]


class BadChecksum(ValueError):
    pass


def encode(value: Mapping[str, Any]) -> dict[str, bytes]:
    """The group's files by path. The root, which makes the rest count, comes last."""
    tree, arrays = pack(dict(value))
    files: dict[str, bytes] = {}
    inline = {}
    for name, array in arrays.items():
        if array.size <= INLINE and np.isfinite(array).all():
            inline[name] = [array.dtype.name, array.shape, array.ravel().tolist()]
        else:
            files |= {f"{name}/{path}": data for path, data in _array_files(array).items()}
    sums = {path: zlib.crc32(data) for path, data in files.items()}
    content = {"fields": tree["dict"], "inline": inline, "files": sums}
    return files | {ROOT: _root(json.dumps(content).encode())}


def _root(content: bytes) -> bytes:
    """The checksum is of the text, so that checking it needs no second encoding."""
    attributes = b'{"checksum": %d, "content": %b}' % (zlib.crc32(content), content)
    return b'{"zarr_format": 3, "node_type": "group", "attributes": %b}' % attributes


class Artifact(Mapping[str, np.ndarray]):
    """A stored group, as a mapping of its arrays."""

    def __init__(self, fetch: Fetch) -> None:
        root = fetch([ROOT])[0]
        self.fetch, self.content = fetch, json.loads(root)["attributes"]["content"]
        if root != _root(root.partition(b'"content": ')[2][:-2]):
            raise BadChecksum

    def field(self, name: str) -> Any:
        return unpack(self.content["fields"][name], self)

    def files(self, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        paths = [path for path in self.content["files"] if path.startswith(prefix)]
        for start in range(0, len(paths), 4):
            some = paths[start : start + 4]
            for path, data in zip(some, self.fetch(some), strict=True):
                if zlib.crc32(data) != self.content["files"][path]:
                    raise BadChecksum
                yield path.removeprefix(prefix), data

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.content["inline"]:
            dtype, shape, values = self.content["inline"][name]
            return np.array(values, dtype).reshape(shape)
        import zarr
        from zarr.buffer.cpu import Buffer

        files: Any = {path: Buffer.from_bytes(data) for path, data in self.files(f"{name}/")}
        return np.asarray(zarr.open_array(files, mode="r", zarr_format=3)[...])

    def __iter__(self) -> Iterator[str]:
        stored = {path.partition("/")[0] for path in self.content["files"]}
        return iter([*self.content["inline"], *stored])

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _array_files(array: np.ndarray) -> dict[str, bytes]:
    import zarr
    from zarr.codecs import ZstdCodec

    rows = min(len(array), max(1, CHUNK_BYTES * len(array) // array.nbytes))
    files: Any = {}
    zarr.create_array(
        files,
        data=array,
        chunks=(rows, *array.shape[1:]),
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=None if array.dtype.kind == "f" else ZstdCodec(level=1),
        config={"write_empty_chunks": True},
    )
    return {path: data.to_bytes() for path, data in sorted(files.items())}
