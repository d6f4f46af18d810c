"""A file's bytes, decompressed, and its text."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import webencodings

from gridcomb.data.limits import within
from gridcomb.errors import InputError

DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"{path}: {error.strerror.lower()}")
    return InputError(f"{path}: the file is truncated or damaged ({error})")


def read_bytes(path: Path) -> bytes:
    """The content of a plain, gzip, bzip2, xz or single-file zip file."""
    try:
        within(path, bytes=path.stat().st_size)
        if path.suffix.lower() == ".zip":
            return _unzip(path)
        with path.open("rb") as file:
            start = file.peek(6)
            opener = next((o for magic, o in _PACKED.items() if start.startswith(magic)), None)
            if opener is None:
                return file.read()
            chunks, size = [], 0
            with opener(file) as stream:
                while chunk := stream.read(1 << 24):
                    within(path, bytes=(size := size + len(chunk)))
                    chunks.append(chunk)
            return b"".join(chunks)
    except DAMAGE as error:
        raise unreadable(path, error) from None


def _unzip(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        files = [f for f in archive.infolist() if not f.is_dir() and not hidden(Path(f.filename))]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise InputError(f"{path}: only a zip of one unencrypted file is read; unpack it")
        within(path, bytes=files[0].file_size)
        return archive.read(files[0])


def hidden(path: Path) -> bool:
    """Whether a relative path is something that a file manager left behind."""
    return any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in path.parts)


def as_utf8(path: Path, content: bytes, encoding: str) -> bytes:
    """Text as UTF-8 with plain line ends. A byte-order mark outranks `encoding`."""
    try:
        text = webencodings.decode(content, encoding, errors="strict")[0]
    except LookupError:
        raise InputError(f"data: unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not {error.encoding} text; save it as UTF-8, "
            'or set `encoding`, such as "windows-1252"'
        ) from None
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file, nor any other form that can be read")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode()
