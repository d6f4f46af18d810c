"""Finding each model's output among files, tables and arrays."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.readers.arrays import LABEL_NAMES, as_numbers, check_finite, load_numpy
from gridcomb.data.readers.sources import Hints, is_frame, is_path, open_outputs, open_source
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from gridcomb.data.table import Table

_TRUTH = (*LABEL_NAMES[:-1], "y_true", "true", "truth", "true_label", "ground_truth", "actual")
_NO_MEMBERS = (*LABEL_NAMES, *_TRUTH, "classes")


class ModelOutput(NamedTuple):
    name: str
    part: Part  # its values are (sample, class), or one column of numbers or labels
    classes: list[str] | None = None
    title: str = ""  # of its one column

    @property
    def width(self) -> int:
        return (*np.shape(self.part.values), 2)[1]

    def is_of(self, label: Any) -> bool:
        """Whether its title names that class, as ham, p_ham and P(ham) do."""
        pattern = rf"((p|pr|prob|proba|probability)[\W_]*)?{re.escape(str(label))}\)?"
        return bool(self.title != "0" and re.fullmatch(pattern, self.title, re.IGNORECASE))


def model_outputs(source: Any, labels: np.ndarray | None) -> list[ModelOutput]:
    """A lone table that is not one model's probabilities holds several models side by side."""
    found = _found(source, "", "outputs")
    if len(found) == 1 and labels is not None and (each := _side_by_side(*found[0], labels)):
        return each
    return [_whole(name, item) for name, item in found]


def _found(source: Any, name: str, where: str) -> list[tuple[str, Any]]:
    """By name, tables and ModelOutputs."""
    if is_path(source):
        path = Path(source)
        where, name = os.fspath(source), name or Path(path.name.removesuffix(".gz")).stem
        packed = path.suffix.lower() in (".npy", ".npz")
        source = load_numpy(path) if packed else open_outputs(path)
        if not isinstance(source, np.ndarray | Mapping):
            return [(name, source)]
    if isinstance(source, Mapping) or hasattr(source, "data_vars"):
        items = {str(k): v for k, v in source.items() if str(k).lower() not in _NO_MEMBERS}
        found = [
            pair
            for key, item in items.items()
            for pair in _found(item, name if name and len(items) == 1 else key, f"{where}, {key}")
        ]
        if "classes" not in source:
            return found
        classes = np.asarray(source["classes"]).astype(str).tolist()
        return [(key, _whole(key, item)._replace(classes=classes)) for key, item in found]
    if isinstance(source, list | tuple) and all(is_path(s) or hasattr(s, "ndim") for s in source):
        return [
            pair for i, item in enumerate(source, 1) for pair in _found(item, "", f"member {i}")
        ]
    if is_frame(source):
        return [(name, open_source(source, where, Hints()))]
    return [(one.name, one) for one in _in_array(source, name, where)]


def _in_array(source: Any, name: str, where: str) -> list[ModelOutput]:
    if set(getattr(source, "dims", ())) == {"sample", "member", "class"}:
        source = source.transpose("sample", "member", "class")
    labelled = source.coords if hasattr(source, "assign_coords") else {}
    coords = {k: v.values.astype(str).tolist() for k, v in labelled.items()}
    if (values := np.asarray(source)).dtype.kind in "OUST" and values.ndim in (1, 2):
        return [
            ModelOutput(name, Part(where, as_labels(one, where))) for one in np.atleast_2d(values.T)
        ]
    values = as_numbers(source, where)
    if values.ndim not in (1, 2, 3) or not values.size:
        raise InputError(
            f"{where}: expected (sample, member, class), or (sample, class) for one member, "
            f"not shape {values.shape}"
        )
    check_finite(values, where)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim < 3:
        return [ModelOutput(name, Part(where, values), coords.get("class"))]
    names = coords.get("member", [""] * values.shape[1])
    each = values[..., 0].T if values.shape[2] == 1 else values.swapaxes(0, 1)
    return [
        ModelOutput(member, Part(f"{where}, member {i + 1}", each[i]), coords.get("class"))
        for i, member in enumerate(names)
    ]


def _columns(table: Table) -> tuple[list[int], int | None]:
    """Those that hold outputs, and that of the ids. A label is an output if nothing else is."""
    from gridcomb.data.identifiers import id_column
    from gridcomb.data.roles import row_numbers

    left_out = row_numbers(table) if table.width > 1 else []
    rest = [i for i in range(table.width) if i not in left_out]
    named = {i: (table.name(i) or "").lower() for i in rest}
    labels = [i for i in rest if named[i] in _TRUTH]
    extras = [i for i in rest if labels and named[i] == "confidence"]  # as `predict --csv` writes
    outputs = [i for i in rest if i not in labels + extras] or labels[-1:]
    return outputs, id_column(table) if left_out else None


def _output(name: str, table: Table, columns: list[int], ids: int | None) -> ModelOutput:
    from gridcomb.data.roles import with_ids

    titles = [table.name(i) or "" for i in columns]
    if len(columns) == 1 and table.columns[columns[0]].kind == "words":
        values = table.labels(columns[0])
    else:
        values = table.numbers(columns, mend="keep only a column for each class")
    if len(columns) == 1:
        return ModelOutput(
            name, with_ids(Part(table.where, values.ravel()), table, ids), None, titles[0]
        )
    return ModelOutput(
        name, with_ids(Part(table.where, values), table, ids), titles if table.names else None
    )


def _whole(name: str, item: Any) -> ModelOutput:
    return item if isinstance(item, ModelOutput) else _output(name, item, *_columns(item))


def _side_by_side(name: str, item: Any, labels: np.ndarray) -> list[ModelOutput]:
    if isinstance(item, ModelOutput):
        values = np.asarray(item.part.values)
        if values.ndim == 1 or item.classes or _one_model(values, labels):
            return []
        return [ModelOutput("", replace(item.part, values=column)) for column in values.T]
    columns, ids = _columns(item)
    if groups := _by_model({i: item.name(i) or "" for i in columns}, labels):
        names = labels.astype(str).tolist()
        found = [
            _output(model, item, own, ids)._replace(classes=names) for model, own in groups.items()
        ]
        return found if len(found) > 1 else []
    numeric = all(item.columns[i].kind == "numbers" for i in columns)
    if len(columns) < 2 or (numeric and _one_model(item.numbers(columns), labels)):
        return []
    return [_output(item.name(i) or "", item, [i], ids)._replace(title="") for i in columns]


def _one_model(values: np.ndarray, labels: np.ndarray) -> bool:
    return values.shape[1] == len(labels) and bool(np.allclose(values.sum(axis=1), 1, atol=0.05))


def _by_model(titles: dict[int, str], labels: np.ndarray) -> dict[str, list[int]]:
    """Each model's columns, where the titles run svm_cat, svm_dog, net_cat, net_dog."""
    names = labels.astype(str).tolist()
    places = {title: i for i, title in titles.items()}
    stems = [title.removesuffix(names[0]) for title in places if title.endswith(names[0])]
    stems = [stem for stem in stems if all(stem + name in places for name in names)]
    # With labels 0 and 1, the titles model0 and model1 are two models.
    if len(stems) * len(names) != len(titles) or (len(stems) == 1 and names[0].isdecimal()):
        return {}
    return {stem.rstrip("_-.: ") or stem: [places[stem + name] for name in names] for stem in stems}
