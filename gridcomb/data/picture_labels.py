"""The labels of a folder of pictures, other than by class folders: in a table, or in the names."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data.beside import read_beside
from gridcomb.data.dataset import Part
from gridcomb.data.joining import join_by_id
from gridcomb.data.readers.files import hidden
from gridcomb.data.readers.folders import labels_in_names
from gridcomb.data.readers.sources import Hints
from gridcomb.errors import InputError

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def labelled(part: Part, hints: Hints, column: Any, classes: np.ndarray | None) -> Part:
    """The part, with the labels that are found. Without `classes`, it is the training data.

    A table in the folder must list just its pictures. One beside it may serve several folders.
    """
    folder = Path(part.where)
    filed = part.labels is not None and (classes is not None or len(set(part.labels)) > 1)
    if part.ids is None or not folder.is_dir():
        return part
    # Subfolders may be mere batches, but only a table that says it holds labels overrules them.
    overruling = filed and column is None
    found, errors = [], []
    for place in folder, folder.parent:
        for path in _tables_in(place, folder):
            try:
                beside = read_beside(path, str(path), hints, column)
                if beside.ids is not None and (not overruling or _says_labels(path, beside)):
                    rows = join_by_id(
                        part.ids, beside.ids, part.where, beside.where, place != folder
                    )
                    found.append((path, np.asanyarray(beside.values)[rows]))
            except InputError as error:
                errors += [error] if place == folder or column is not None else []
        if overruling:
            found = [one for one in found if not _groups_alike(one[1], part.labels)]
        if len(found) == 1:
            note = f"The labels in {found[0][0].name} were joined to the pictures by file name."
            return replace(part, labels=found[0][1], notes=(*part.notes, note))
        if found and classes is None:
            names = " and ".join(path.name for path, _ in found)
            raise InputError(f"{place}: {names} all label the pictures; name one as `label`")
    if errors and classes is None and not overruling:
        raise errors[0]
    if part.labels is not None:
        return part
    labels = labels_in_names(part.ids, part.where, classes)
    if labels is None or classes is not None:
        return replace(part, labels=labels)
    example = f"{labels[0].item()!r} from {part.ids[0]}"
    note = f"The classes were read from the file names, such as {example}."
    return replace(part, labels=labels, notes=(*part.notes, note))


def _says_labels(path: Path, table: Part) -> bool:
    titles = f"{path.stem} {table.label_title}".lower()
    return bool(re.search(r"label|(?<![a-z])(class|target)", titles))


def _groups_alike(labels: np.ndarray, folders: Any) -> bool:
    pairs = set(zip(labels.tolist(), folders.tolist(), strict=True))
    return len(pairs) == len({label for label, _ in pairs}) == len({one for _, one in pairs})


def _tables_in(place: Path, folder: Path) -> list[Path]:
    """Of those beside the folder, only the ones named after it or after labels."""
    try:
        paths = sorted(place.iterdir())
    except OSError:
        return []
    return [
        path
        for path in paths
        if path.suffix.lower() in _TABLES and not hidden(Path(path.name))
        if place == folder or _is_about(path.stem.lower(), folder.name.lower())
    ]


def _is_about(table: str, folder: str) -> bool:
    parts = [word for word in ("train", "test", "val") if word in table]
    return any(word in folder for word in parts) if parts else "label" in table or folder in table
