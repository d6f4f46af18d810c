"""A file's bytes, decompressed, and its text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import webencodings

from gridcomb.data.limits import LIMITS, within
from gridcomb.errors import InputError

DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_CHUNK = 2**17
_UNCHECKED = 2**27  # bytes that may be unpacked before the whole size is known


def unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"{path}: {error.strerror.lower()}")
    return InputError(f"{path}: the file is truncated or damaged ({error})")


def read_bytes(path: Path) -> bytes:
    return b"".join(read_chunks(path))


def read_chunks(path: Path) -> Iterator[bytes]:
    """The content of a plain, gzip, bzip2, xz or single-file zip file."""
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
    text, newlines = io.BytesIO(), io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for piece in webencodings.iter_decode(chunks, encoding, errors="strict")[0]:
            text.write(newlines.decode(piece).encode())
    except LookupError:
        raise InputError(f"{path}: unknown `encoding` {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = (text.getvalue() + error.object[: error.start]).count(b"\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {error.encoding} text; save it as UTF-8, "
            'or set `encoding`, such as "windows-1252"'
        ) from None
    content = text.getvalue()
    if (at := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, at) + 1
        raise InputError(f"{path}, line {line}: a NUL byte; the file is damaged, or is not text")
    return content


def count_lines(text: bytes) -> int:
    """Several times faster than `bytes.count`."""
    codes = np.frombuffer(text, np.uint8)
    pieces = (codes[start : start + _CHUNK] for start in range(0, len(codes), _CHUNK))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
