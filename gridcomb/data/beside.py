"""Labels and groups that come on their own: as an array, or in a file with or without ids."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.naming import find_columns
from gridcomb.data.readers.arrays import load_numpy, unbundle
from gridcomb.data.readers.sources import Hints, is_path, open_column
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.data.table import Table


def read_beside(
    source: Any, where: str, hints: Hints, column: int | str | None = None, kind: str = "label"
) -> Part:
    """A Part whose `values` are the labels, masked where missing, or the groups."""
    values = source
    if is_path(source):
        path, where = Path(source), str(source)
        if path.suffix.lower() in (".npy", ".npz"):
            values = _one_array(load_numpy(path), where, column)
        else:
            values = open_column(path, hints, spaces=column is not None)
        if not isinstance(values, np.ndarray):
            return _from_table(values, column, kind)
        if isinstance(column, int) and values.ndim == 2 and column in range(values.shape[1]):
            values = values[:, column]
    return Part(where, as_labels(values, where, kind=kind, optional=kind == "label"))


def _one_array(values: np.ndarray | dict[str, np.ndarray], where: str, name: Any) -> np.ndarray:
    if not isinstance(values, dict):
        return values
    if len(values) <= 1:
        return next(iter(values.values()), np.empty(0))
    found = unbundle({**values, "X": None}, where, name, None).labels
    if found is None:
        raise InputError(f"{where}: expected one array, or one named y")
    return found


def _from_table(table: Table, column: int | str | None, kind: str) -> Part:
    from gridcomb.data.identifiers import id_column, non_features
    from gridcomb.data.label_column import choose_label, label_title, labels_in
    from gridcomb.data.roles import with_ids

    found = [] if column is None else find_columns(table.names, table.width, column, table.where)
    others = [i for i in range(table.width) if i not in found]
    left_out = non_features(table, others) if table.width > 1 else {}
    ids = id_column(table, left_out)
    if ids is None and table.width == 2:
        ids = next((i for i in others if table.columns[i].is_key()), None)
    if not found:
        found = [i for i in others if i != ids]
        if len(found) != 1 and kind != "label":
            raise InputError(
                f"{table.where}: cannot tell which column holds the {kind}s; set `column`"
            )
        if len(found) != 1:
            try:
                found = choose_label({"": table}, {"": left_out})[""]
            except InputError as error:
                hint = "in a file of labels, give that as `column`"
                raise InputError(f"{error}; {hint}") from None
    values = labels_in(table, found) if kind == "label" else table.labels(found[0], kind)
    return with_ids(Part(table.where, values, label_title=label_title(table, found)), table, ids)
