"""The user's labels: numbers where they are plainly numbers, and otherwise text."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from gridcomb.errors import InputError

# "007" and "1e3" are names: as numbers they would come back spelt differently.
PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+(e[+-][0-9]{2})?)?")
ABSENT = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "<null>"})
_LONGEST = 256


def as_labels(
    values: Any,
    where: str,
    place: Callable[[int], str] | None = None,
    kind: str = "label",
    typed: bool = True,
    optional: bool = False,
) -> np.ndarray:
    """One label for each sample, as an array of integers, floats, booleans or text.

    Text from Python code is `typed` and stays text. Text from a file may stand for numbers.
    Missing labels are refused, or if `optional` masked. Rows with a single 1 give its position.
    """
    array = np.array(values, dtype=object) if isinstance(values, list) else np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    elif array.ndim == 2 and is_one_hot(array):
        array = (array == 1).argmax(axis=1)
    if array.ndim != 1:
        raise InputError(f"{where}: expected one {kind} for each sample, not shape {array.shape}")

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise InputError(f"{place(row) if place else f'{where}, row {row}'}: {cause}")

    if array.dtype.kind in "biuf":
        refuse(np.isinf(array), f"the {kind} is infinite")
        unknown = np.isnan(array)
        labels = _whole(np.where(unknown, 0, array) if unknown.any() else array)
    else:
        seen: dict[Any, int] = {}
        codes = np.fromiter((seen.setdefault(v, len(seen)) for v in array.tolist()), np.intp)
        names = [name_of(value) for value in seen]
        lengths = np.array([0 if name == "?" else len(name) for name in names], int)
        refuse(lengths[codes] > _LONGEST, f"the {kind} is longer than {_LONGEST} characters")
        known = {value: name for value, name, n in zip(seen, names, lengths, strict=True) if n}
        # The missing ones borrow another's value, to have no say in the type.
        positions = (np.cumsum(lengths > 0) - 1).clip(0)
        labels, unknown = _typed(known or {0: "0"}, typed)[positions[codes]], lengths[codes] == 0
    if np.ma.is_masked(values):
        unknown |= np.ma.getmaskarray(values).reshape(len(unknown), -1).any(axis=1)
    if not optional:
        refuse(unknown, f"the {kind} is missing")
    return np.ma.array(labels, mask=unknown) if unknown.any() else labels


def is_one_hot(array: np.ndarray) -> bool:
    """Whether each row has a single 1, among zeros or among minus ones."""
    ones = array == 1
    return bool((ones.sum(axis=1) == 1).all() and (ones | (array == 0) | (array == -1)).all())


def _typed(names: dict[Any, str], typed: bool) -> np.ndarray:
    if all(isinstance(value, bool | np.bool_) for value in names):
        return np.array(list(names), bool)
    text = typed and any(isinstance(value, str | bytes) for value in names)
    if not text and all(map(PLAIN_NUMBER.fullmatch, names.values())):
        return _whole(np.array(list(names.values()), float))
    return np.array(list(names.values()), str)


def name_of(value: Any) -> str:
    """A value as text, which is empty for a missing one."""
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
    """Later labels as training spelt them: a file of "1" and "2" may lack their "x"."""
    if "U" not in (labels.dtype.kind, classes.dtype.kind):
        return labels

    def key(label: Any) -> Any:
        try:
            return float(label)
        except ValueError:
            return {"true": 1.0, "false": 0.0}.get(label.lower(), folded(label))

    exact = set(classes.tolist())
    known = {key(name): name for name in classes.tolist()}
    distinct, codes = np.unique(np.ma.getdata(labels), return_inverse=True)
    names = [name if name in exact else known.get(key(name), name) for name in distinct.tolist()]
    spelt = np.array(names)[codes]
    return np.ma.array(spelt, mask=np.ma.getmask(labels)) if np.ma.is_masked(labels) else spelt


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
