"""Model files: a zip of one JSON document and npy arrays, each under the zip's own checksum."""

import io
import json
import os
import uuid
import zipfile
from pathlib import Path

import numpy as np

from gridcomb.checking import require
from gridcomb.classifiers import given, table  # noqa: F401  (each registers its stored name)
from gridcomb.data.limits import within
from gridcomb.data.readers.files import DAMAGE, unreadable
from gridcomb.errors import InputError
from gridcomb.models import format1  # noqa: F401
from gridcomb.models.model import Model
from gridcomb.packing import pack, unpack
from gridcomb.version import __version__

FORMAT = 2
DOCUMENT = "gridcomb-model.json"  # the first entry, so that even a file's stump can be told
_NAME_OFFSET = 30  # of the first entry's name in any zip


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model`. The file appears whole or not at all, and replaces nothing but a model."""
    tree, arrays = pack(model)
    model.check()
    document = {"format": FORMAT, "written_by": f"gridcomb {__version__}", "model": tree}
    target = check_writable(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            # Entries bear no date, so that one model always gives the same bytes.
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document))
                for name, array in arrays.items():
                    np.save(content := io.BytesIO(), array, allow_pickle=False)
                    archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise unreadable(Path(path), error) from None
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """The file that saving to `path` would write, unless that must fail or would lose data."""
    target = Path(os.path.realpath(path))
    try:
        if not target.parent.is_dir():
            raise InputError(f"{path}: there is no folder {Path(path).parent}")
        exists = target.exists()
        if exists and not (target.is_file() and (_is_model(target) or not target.stat().st_size)):
            raise InputError(f"{path}: it exists and is not a model file, so it is left alone")
    except OSError as error:
        raise unreadable(Path(path), error) from None
    if not all(os.access(place, os.W_OK) for place in [target.parent, *[target] * exists]):
        raise InputError(f"{path}: no permission to write it")
    return target


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a file that `gridcomb train` or `gridcomb export` wrote. No code in it is ever run."""
    path = Path(path)
    try:
        if not _is_model(path):
            raise InputError(f"{path}: this is not a gridcomb model file")
        with zipfile.ZipFile(path) as archive:
            within(path, bytes=sum(entry.file_size for entry in archive.infolist()))
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] > FORMAT:
                raise InputError(
                    f"{path}: it has format {document['format']!r:.20}, but gridcomb "
                    f"{__version__} reads format {FORMAT}; upgrade gridcomb"
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
    except InputError:
        raise
    except (*DAMAGE, ValueError, KeyError, TypeError, RuntimeError, MemoryError) as error:
        raise unreadable(path, error) from None
    try:
        model = unpack(document["model"], arrays)
        require(isinstance(model, Model), "the document")
        model.check()
    except Exception as error:  # a file may put anything anywhere, so any step may fail any way
        cause = f"{error} names nothing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: the model in it is inconsistent: {cause!s:.200}") from None
    return model


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_NAME_OFFSET + len(DOCUMENT))
    return start.startswith(b"PK\x03\x04") and start[_NAME_OFFSET:] == DOCUMENT.encode()


def _array(content: bytes) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"an array holds {array.dtype}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
