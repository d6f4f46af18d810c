"""The user's labels: numbers where they are plainly numbers, and otherwise text."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from gridcomb.errors import InputError

# "007" and "1e3" are names: as numbers they would come back spelt differently.
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+(e[+-][0-9]{2})?)?")
_LONGEST = 256


def as_labels(
    values: Any,
    where: str,
    place: Callable[[int], str] | None = None,
    kind: str = "label",
    typed: bool = True,
) -> np.ndarray:
    """One label for each sample, as an array of integers, floats, booleans or text.

    Text from Python code is `typed` and stays text. Text from a file may stand for numbers.
    """
    array = np.array(values, dtype=object) if isinstance(values, list) else np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{where}: expected one {kind} for each sample, not shape {array.shape}")

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise InputError(f"{place(row) if place else f'{where}, row {row}'}: {cause}")

    if array.dtype == object and set(map(type, array)) == {bool}:
        array = array.astype(bool)
    if array.dtype.kind in "biuf":
        refuse(~np.isfinite(array), f"the {kind} is missing or infinite")
        return _whole(array)
    seen: dict[Any, int] = {}
    codes = np.fromiter((seen.setdefault(v, len(seen)) for v in array.tolist()), np.intp)
    names = [_name(value) for value in seen]
    lengths = np.array([len(name) for name in names], int)[codes]
    refuse(lengths == 0, f"the {kind} is missing")
    refuse(lengths > _LONGEST, f"the {kind} is longer than {_LONGEST} characters")
    text = typed and any(isinstance(value, str | bytes) for value in seen)
    if not text and all(_PLAIN_NUMBER.fullmatch(name) for name in names):
        return _whole(np.array(names, float))[codes]
    return np.array(names, str)[codes]


def _name(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT"):
        return ""
    return unicodedata.normalize("NFC", str(value).strip())


def _whole(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "b":
        return numbers
    if numbers.dtype.kind == "f" and ((numbers % 1).any() or (np.abs(numbers) > 2.0**53).any()):
        return numbers.astype(float)
    return numbers.astype(np.int64)


def folded(name: str) -> str:
    """What is left of a name without its typing. Single letters differ by case on purpose."""
    name = unicodedata.normalize("NFKC", name).rstrip(".")
    return name.casefold() if len(name) > 1 else name


def lookalikes(classes: np.ndarray) -> list[str]:
    """Two classes that may be one, spelt in two ways."""
    seen: dict[str, str] = {}
    for name in classes.tolist() if classes.dtype.kind == "U" else ():
        if (first := seen.setdefault(folded(name), name)) != name:
            return [first, name]
    return []


def spelt_like(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Later labels in the type of the training ones: a file of "1" and "2" may lack their "x"."""
    if (labels.dtype.kind == "U") == (classes.dtype.kind == "U"):
        return labels

    def key(label: Any) -> Any:
        try:
            return float(label)
        except ValueError:
            return {"true": 1.0, "false": 0.0}.get(label.lower(), label)

    known = {key(name): name for name in classes.tolist()}
    distinct, codes = np.unique(labels, return_inverse=True)
    return np.array([known.get(key(name), name) for name in distinct.tolist()])[codes]


def class_indices(labels: np.ndarray, classes: np.ndarray, where: str) -> np.ndarray:
    """Each label's position in `classes`; one that is not there is refused."""
    index = {name: i for i, name in enumerate(classes.tolist())}
    distinct, codes = np.unique(spelt_like(labels, classes), return_inverse=True)
    found = np.array([index.get(name, -1) for name in distinct.tolist()], np.intp)[codes]
    if (found < 0).any():
        row = int(found.argmin())
        raise InputError(
            f"{where}, sample {row + 1}: class {labels[row].item()!r} "
            "does not occur in the training data"
        )
    return found
