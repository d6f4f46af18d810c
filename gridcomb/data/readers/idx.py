"""The idx files of MNIST and its relatives, and the text bitmaps of optdigits."""

import math
import re
from pathlib import Path

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.readers.files import read_bytes
from gridcomb.errors import InputError

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def is_idx(content: bytes) -> bool:
    return len(content) >= 4 and content[:2] == b"\0\0" and content[2] in _TYPES


def parse_idx(path: Path, content: bytes) -> np.ndarray:
    if not is_idx(content):
        raise InputError(f"{path}: this is not an idx file")
    dtype, start = np.dtype(_TYPES[content[2]]), 4 + 4 * content[3]
    shape = [int.from_bytes(content[i : i + 4]) for i in range(4, start, 4)]
    size = start + math.prod(shape) * dtype.itemsize
    if size != len(content):
        raise InputError(
            f"{path}: the file is truncated or damaged: its header promises {size:,} bytes, "
            f"and it has {len(content):,}"
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape)


def idx_labels(path: Path) -> np.ndarray | None:
    """The labels beside an image file: `x-images-idx3-ubyte` has `x-labels-idx1-ubyte`."""
    name = path.name.replace("images", "labels").replace("idx3", "idx1")
    for other in (path.with_name(n) for n in (name, f"{name}.gz", name.removesuffix(".gz"))):
        if "labels" in other.name and other != path and other.is_file():
            return as_labels(parse_idx(other, read_bytes(other)), str(other))
    return None


def is_bitmaps(text: bytes) -> bool:
    return b"\nentwidth = " in text[:1000]


def parse_bitmaps(path: Path, text: bytes) -> Part:
    """A preamble of `key = value` lines; then, for each sample, rows of 0 and 1 and a label."""
    settings = dict(re.findall(rb"(\w+) = (\d+)", text[:2000]))
    height, width, count = (int(settings.get(k, 0)) for k in (b"entheight", b"entwidth", b"ntot"))
    side = range(1, 1000)
    pattern = rb"^((?:[01]{%d}[ \t]*\n){%d}) +(\S+)" % (width, height)
    found = re.findall(pattern, text, re.MULTILINE) if width in side and height in side else []
    if len(found) != count or not found:
        raise InputError(
            f"{path}: the file is truncated or damaged: it promises {count:,} bitmaps, "
            f"and {len(found):,} are whole"
        )
    cells = b"".join(bitmap for bitmap, _ in found).translate(None, b" \t\n")
    images = np.frombuffer(cells, np.uint8).reshape(count, height, width) - ord("0")
    labels = as_labels([name for _, name in found], str(path), typed=False)
    return Part(str(path), images, labels)
