"""The idx files of MNIST and its relatives, and the text bitmaps of optdigits."""

import math
import re
from pathlib import Path

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.readers.files import read_bytes, read_chunks
from gridcomb.errors import InputError

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_KINDS = {
    *("x", "image", "images", "img", "imgs", "data", "pixels", "samples", "features"),
    *("y", "label", "labels", "lbl", "lbls", "class", "classes", "target", "targets"),
    *("ubyte", "bin", "dat", "gz", "bz2", "xz", "zst", "zip"),
}
_PARTS = {"train", "training", "test", "t10k", "val", "valid", "validation"}
_NEIGHBOURS = 200  # the most files whose headers are read in search of labels


def is_idx(content: bytes) -> bool:
    return len(content) >= 4 and content[:2] == b"\0\0" and content[2] in _TYPES


def parse_idx(path: Path, content: bytes) -> np.ndarray:
    if not is_idx(content):
        raise InputError(f"{path}: this is not an idx file")
    dtype, start = np.dtype(_TYPES[content[2]]), 4 + 4 * content[3]
    shape = _header(content)
    size = start + math.prod(shape) * dtype.itemsize
    if size != len(content):
        raise InputError(
            f"{path}: the file is truncated or damaged: its header promises {size:,} bytes, "
            f"and it has {len(content):,}"
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape)


def idx_labels(path: Path) -> np.ndarray | None:
    """The labels beside an image file, as `x-images-idx3-ubyte` has `x-labels-idx1-ubyte`.

    Under other names, they are the idx file that has one value for each image. Where several
    files could be paired, the names must settle it.
    """
    name = path.name.replace("images", "labels").replace("idx3", "idx1")
    usual = [path.with_name(n) for n in (name, f"{name}.gz", name.removesuffix(".gz"))]
    found = [one for one in usual if "labels" in one.name and one != path and one.is_file()]
    partner = found[0] if found else _partner(path)
    return (
        None
        if partner is None
        else as_labels(parse_idx(partner, read_bytes(partner)), str(partner))
    )


def _partner(path: Path) -> Path | None:
    if not path.is_file():  # a pipe cannot be read twice
        return None
    count = _shape(path)[:1]
    try:
        beside = sorted(p for p in path.parent.iterdir() if p.is_file() and p != path)
    except OSError:
        return None
    shapes = {one: _shape(one) for one in beside} if len(beside) <= _NEIGHBOURS else {}
    labels = [one for one, shape in shapes.items() if shape in (count, (*count, 1))]
    rivals = [one for one, shape in shapes.items() if shape[:1] == count and one not in labels]
    if alike := [one for one in labels if _subject(one) == _subject(path)]:
        labels = alike
    elif rivals or any(_subject(one) & _PARTS != _subject(path) & _PARTS for one in labels):
        return None
    # A file and its unpacked copy are one.
    return labels[0] if len({one.name.removesuffix(".gz") for one in labels}) == 1 else None


def _subject(path: Path) -> set[str]:
    """The words of a name, without those that tell images from labels."""
    name = re.sub(r"idx\d?", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.name).lower())
    return set(re.findall(r"[^\W_]+", name)) - _KINDS


def _shape(path: Path) -> tuple[int, ...]:
    """What an idx file's header says; empty for any other file."""
    try:
        start = next(read_chunks(path), b"")
    except InputError:
        return ()
    return _header(start) if is_idx(start) else ()


def _header(content: bytes) -> tuple[int, ...]:
    return tuple(int.from_bytes(content[i : i + 4]) for i in range(4, 4 + 4 * content[3], 4))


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
