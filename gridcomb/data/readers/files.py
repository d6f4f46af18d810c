"""A file's bytes, decompressed, and its text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import webencodings

from gridcomb.data.limits import LIMITS, within
from gridcomb.errors import InputError

DAMAGE = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    zstd.ZstdError,
    zipfile.BadZipFile,
    NotImplementedError,
)
_PACKED: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_QUOTED = re.compile(rb'"(?<![^,;\t| \n]")(?:[^"]++|"")*+(")?')
BATCH_BYTES = 2**23
_CHUNK = 2**17
_UNCHECKED = 2**27  # bytes that may be unpacked before the whole size is known


def unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"{path}: {error.strerror.lower()}")
    return InputError(f"{path}: the file is truncated or damaged ({error})")


def read_bytes(path: Path) -> bytes:
    return b"".join(read_chunks(path))


def read_chunks(path: Path) -> Iterator[bytes]:
    """The content of a plain, gzip, bzip2, xz, Zstandard or single-file zip file."""
    try:
        with ExitStack() as stack:
            stream, size = _open(path, stack), 0
            while chunk := stream.read(_CHUNK):
                yield chunk
                size += len(chunk)
                within(path, bytes=size)
                if size == _UNCHECKED and path.is_file() and type(stream) is not io.BufferedReader:
                    # Seeking measures what is still packed, without keeping it.
                    within(path, bytes=stream.seek(LIMITS["bytes"] + 1))
                    stream.seek(size)
    except DAMAGE as error:
        raise unreadable(path, error) from None


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    within(path, bytes=path.stat().st_size)
    file = stack.enter_context(path.open("rb"))
    if path.suffix.lower() != ".zip":
        opener = next((o for magic, o in _PACKED.items() if file.peek().startswith(magic)), None)
        return stack.enter_context(opener(file)) if opener else file
    archive = stack.enter_context(zipfile.ZipFile(file))
    members = [f for f in archive.infolist() if not f.is_dir() and not hidden(Path(f.filename))]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError(f"{path}: only a zip of one unencrypted file is read; unpack it")
    within(path, bytes=members[0].file_size)
    return stack.enter_context(archive.open(members[0]))


def hidden(path: Path) -> bool:
    """Whether a relative path is something that a file manager left behind."""
    return any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in path.parts)


def as_utf8(path: Path, chunks: Iterable[bytes], encoding: str = "utf-8") -> bytes:
    """Text as UTF-8 with plain line ends."""
    return b"".join(decoded(path, chunks, encoding))


def decoded(path: Path, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """`as_utf8`, piece by piece."""
    newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    try:
        for text in webencodings.iter_decode(chunks, _codec(path, encoding), errors="strict")[0]:
            piece = newlines.decode(text).encode()
            if (at := piece.find(b"\0")) >= 0:
                line += piece.count(b"\n", 0, at)
                raise InputError(
                    f"{path}, line {line}: a NUL byte; the file is damaged, or is not text"
                )
            line += count_lines(piece)
            yield piece
    except UnicodeError as error:
        line += (
            error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        )
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text; save it as UTF-8, "
            'or set `encoding`, such as "windows-1252"'
        ) from None


def whole_rows(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same text in pieces of a few megabytes, each ending at a line end outside quotes."""
    held, size = bytearray(), BATCH_BYTES
    for piece in pieces:
        held += piece
        if len(held) < size:
            continue
        end = held.rfind(b"\n") + 1
        # A quote within a cell, as in 5'11", opens nothing.
        opened = _QUOTED.finditer(held, 0, end) if b'"' in held else ()
        if (last := max(opened, key=re.Match.start, default=None)) and not last[1]:
            end = held.rfind(b"\n", 0, last.start()) + 1
        if end:
            yield bytes(held[:end])
            del held[:end]
        size = len(held) + BATCH_BYTES
    if held:
        yield bytes(held)


def _codec(path: Path, encoding: str) -> webencodings.Encoding:
    """By its name on the web or in Python."""
    if known := webencodings.lookup(encoding):
        return known
    try:
        "".encode(encoding)  # which refuses codecs that are not for text
    except LookupError, ValueError:
        raise InputError(f"{path}: unknown `encoding` {encoding!r}") from None
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def count_lines(text: bytes) -> int:
    """Several times faster than `bytes.count`."""
    codes = np.frombuffer(text, np.uint8)
    pieces = (codes[start : start + _CHUNK] for start in range(0, len(codes), _CHUNK))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
