"""Splits that come with the data: for each of them, its test rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data.limits import within
from gridcomb.data.readers.arrays import SPLITS_NAME, load_numpy
from gridcomb.data.readers.files import as_utf8, read_chunks
from gridcomb.data.readers.sources import is_path
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError, unknown


def published_splits(spec: DataSpec, arrays: Mapping[str, Any], rows: int) -> np.ndarray | None:
    """A mask (split, row) of test rows. `arrays` are those that came with the samples."""
    given = spec.splits
    if given is None and not spec.has_test and spec.resampling == "holdout":
        mask = np.atleast_2d(arrays.get(SPLITS_NAME, 0))
        return _mask(mask, rows) if mask.dtype == bool and mask.shape[1:] == (rows,) else None
    if given is None or given is False:
        return None
    if isinstance(given, str) and not Path(given).suffix and not Path(given).is_file():
        if given not in arrays:
            raise InputError(f"splits: {unknown('array', given, arrays)}")
        given = arrays[given]
    return _mask(_read(Path(given)) if is_path(given) else given, rows)


def _read(path: Path) -> Any:
    """An npy file, an npz file with an array for each split, or text with a line for each."""
    if path.suffix.lower() in (".npy", ".npz"):
        found = load_numpy(path)
        if isinstance(found, dict):
            return [split for array in found.values() for split in np.atleast_2d(array)]
        return found
    lines = as_utf8(path, read_chunks(path)).replace(b",", b" ").splitlines()
    try:
        return [[int(word) for word in line.split()] for line in lines if line.strip()]
    except ValueError:
        raise InputError(f"{path}: expected a line of row numbers for each split") from None


def _mask(given: Any, rows: int) -> np.ndarray:
    if not hasattr(given, "__len__") or not len(given):
        raise InputError("splits: expected the test rows of each split")
    splits = [given] if np.ndim(given[0]) == 0 else given
    within("splits", splits=len(splits), values=len(splits) * rows)
    mask = np.zeros((len(splits), rows), bool)
    for i, split in enumerate(map(np.asarray, splits)):
        if split.shape == (rows,) and np.isin(split, (0, 1)).all():
            mask[i] = split
        elif split.ndim == 1 and split.dtype.kind in "iu" and ((split >= 0) & (split < rows)).all():
            mask[i, split] = True
        if mask[i].all() or not mask[i].any():
            raise InputError(
                f"splits: split {i + 1} must mark some of the {rows:,} rows as test rows, "
                "by a mask or by their numbers from 0"
            )
    return mask
