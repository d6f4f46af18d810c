"""Arrays from Python, npy and npz files, and xarray."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from types import MappingProxyType
from typing import IO, Any, NamedTuple

import numpy as np

from gridcomb.data.labels import as_labels, is_one_hot
from gridcomb.data.limits import check_shape, within
from gridcomb.data.readers.files import DAMAGE, unreadable
from gridcomb.errors import InputError, unknown

LABEL_NAMES = ("class", "label", "target", "labels", "y")  # the surest first
SPLITS_NAME = "test"
_SAMPLE_NAMES = ("x", "images", "data")
_LARGEST_SINGLE = np.float64(1e15)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Bundle(NamedTuple):
    """Sources by view name, with any labels and groups that came beside them."""

    sources: dict[str, Any]
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    arrays: Mapping[str, Any] = MappingProxyType({})  # all that came together, by name


def load_numpy(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    try:
        within(path, bytes=path.stat().st_size)
        if path.suffix.lower() == ".npy":
            # Mapping the file checks its header against its size before anything is allocated.
            mapped = np.lib.format.open_memmap(path, mode="r")
            within(path, values=mapped.size)
            return np.array(mapped)
        with zipfile.ZipFile(path) as archive:
            within(path, bytes=sum(member.file_size for member in archive.infolist()))
            for name in archive.namelist():
                with archive.open(name) as member:
                    within(f"{path}, {name}", values=_promised_values(member))
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except InputError:
        raise
    except (*DAMAGE, ValueError, SyntaxError, TokenError, MemoryError) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{path}: it holds Python objects, which are never unpickled; "
                "save numbers, and labels as y.astype(str)"
            ) from None
        raise unreadable(path, error) from None


def _promised_values(file: IO[bytes]) -> int:
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
    return math.prod(read(file)[0])


def unbundle(items: Mapping[Any, Any], where: str, label: Any, groups: Any) -> Bundle:
    """Sort named arrays into samples, labels and groups. Several tables are several views."""
    items = {str(key): value for key, value in items.items()}
    lower = {key.lower(): key for key in items}

    def take(name: Any, usual: tuple[str, ...], kind: str) -> np.ndarray | None:
        if isinstance(name, str) and name not in items:
            raise InputError(f"{where}: {unknown('array', name, items)}")
        found = [name] if isinstance(name, str) else [lower[n] for n in usual if n in lower]
        flat = [key for key in found if key == name or not _is_table(items[key])]
        flat += [
            key for key in found if np.ndim(items[key]) == 2 and is_one_hot(np.asarray(items[key]))
        ]
        if not flat:
            return None
        place = f"{where}, {flat[0]}"
        return as_labels(items.pop(flat[0]), place, kind=kind, optional=kind == "label")

    labels, group_names = take(label, LABEL_NAMES, "label"), take(groups, ("groups",), "group")
    main = [lower[name] for name in _SAMPLE_NAMES if name in lower and lower[name] in items]
    if main:
        return Bundle({"raw": items[main[0]]}, labels, group_names, arrays=items)
    tables = {key: value for key, value in items.items() if _is_table(value) and key != SPLITS_NAME}
    if not tables:
        raise InputError(f"{where}: expected an array named X or images, and one named y")
    return Bundle(tables, labels, group_names, arrays=items)


def _is_table(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and np.size(value[0]) > 1
    return isinstance(value, str | Path) or math.prod(getattr(value, "shape", ())[1:]) > 1


def as_numbers(values: Any, where: str) -> np.ndarray:
    """Any array-like as a NumPy array of real numbers."""
    if hasattr(values, "toarray"):
        check_shape(where, *values.shape)
        values = values.toarray()
    if np.ma.is_masked(values):
        values = values.astype(float).filled(np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufOUS":
            raise TypeError(f"the type is {array.dtype}")
        return array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: expected numbers in rows of one length ({error})") from None


def as_samples(values: Any, where: str) -> np.ndarray:
    """A table, which may have holes, or images (sample, height, width). Colour becomes grey."""
    array = as_numbers(values, where)
    if array.ndim == 4 and array.shape[3] not in (1, 3) and array.shape[1] in (1, 3):
        array = np.moveaxis(array, 1, 3)
    coloured = array.ndim == 4 and array.shape[3] in (1, 3)
    if (array.ndim not in (2, 3) and not coloured) or not array.size:
        hint = "; a last axis for colour has 1 or 3 values" if array.ndim == 4 else ""
        raise InputError(
            f"{where}: expected (sample, column) or (sample, height, width), "
            f"not shape {array.shape}{hint}"
        )
    within(where, rows=len(array), values=array.size)
    within(where, **{"columns" if array.ndim == 2 else "pixels": array[0].size})
    check_finite(array, where, holes=array.ndim == 2)
    if coloured:
        return array[..., 0] if array.shape[3] == 1 else array @ _LUMA
    return array.view(np.uint8) if array.dtype == bool else array


def check_finite(array: np.ndarray, where: str, holes: bool = False) -> None:
    """Refuse infinite values, and NaN unless `holes` are allowed."""
    if array.dtype.kind == "f" and (bad := np.isinf(array) if holes else ~np.isfinite(array)).any():
        at = [int(i) for i in np.unravel_index(bad.argmax(), array.shape)]
        cause = "missing (NaN)" if np.isnan(array[tuple(at)]) else "infinite"
        raise InputError(f"{where}: the value at {at} is {cause}")


def spread_rows(count: int) -> slice:
    """Some hundreds of rows, evenly spread: enough to show what a column is like."""
    return slice(None, None, max(1, count // 500))


def float_type(rows: np.ndarray) -> type:
    """float32, unless it would blur a column with a large offset or fail to hold its squares."""
    ranked = np.sort(rows.astype(float), axis=0)
    last = len(rows) - 1 - np.count_nonzero(np.isnan(ranked), axis=0)
    quartiles = np.linspace(0, last, 5).round().astype(int)
    least, low, middle, high, most = np.take_along_axis(ranked, quartiles, axis=0)
    if not fits_single(ranked):
        return np.float64
    spread = np.where(high > low, high - low, most - least)
    blurred = (spread > 0) & (spread < np.maximum(1e-3 * np.abs(middle), 1 / _LARGEST_SINGLE))
    return np.float64 if blurred.any() else np.float32


def fits_single(values: np.ndarray) -> bool:
    least, most = (f.reduce(values, axis=None, initial=0) for f in (np.fmin, np.fmax))
    return bool(least >= -_LARGEST_SINGLE and most <= _LARGEST_SINGLE)
