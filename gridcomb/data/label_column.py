"""Which column is the label. It is never a guess among several that could be."""

import os
import re
import shlex
from collections.abc import Collection

import numpy as np

from gridcomb.data.labels import as_labels
from gridcomb.data.limits import LIMITS
from gridcomb.data.readers.arrays import LABEL_NAMES, spread_rows
from gridcomb.data.table import Table
from gridcomb.errors import InputError

Label = list[int]  # a column, or the columns of a one-hot code
_FEW = 30
_MOST_LISTED = 8
_HOW = "a column's name, or its index from 0, where -1 is the last"


def choose_label(tables: dict[str, Table], taken: dict[str, Collection[int]]) -> dict[str, Label]:
    """The label in each table that shows one; or the only column of them all that could be it."""
    declared = {name: declared_labels(table, taken[name]) for name, table in tables.items()}
    if any(declared.values()):
        if all(len(found) <= 1 for found in declared.values()):
            return {name: found[0] for name, found in declared.items() if found}
        raise _ask(tables, declared)
    possible = {name: candidates(table, taken[name]) for name, table in tables.items()}
    if all(len(found) <= 1 for found in possible.values()):
        chosen = {name: found[0] for name, found in possible.items() if found}
        # In the same place in several views it is meant as one column, and must then agree.
        places = {_option(tables[name], label[-1], True) for name, label in chosen.items()}
        if len(places) == 1:
            return chosen
    raise _ask(tables, possible)


def declared_labels(table: Table, taken: Collection[int]) -> list[Label]:
    """What the format, or else a conventional name, says is the label."""
    if table.outputs and not set(table.outputs) & set(taken):
        return [list(table.outputs)]
    names = {i: name.lower() for i, name in enumerate(table.names or []) if i not in taken}
    found = [[i] for i, name in names.items() if name in LABEL_NAMES[:-1]]
    for word in LABEL_NAMES:
        block = [i for i, name in names.items() if re.match(rf"{word}[\W_\d]", name)]
        if len(block) > 1 and is_block(table, block):
            found.append(block)
    if not found:  # a y may be a coordinate
        ys = [i for i, name in names.items() if name == "y" and _could_be_label(table, i)]
        coordinate = "x" in names.values() and len(candidates(table, taken)) > 1
        found = [[i] for i in ys if not coordinate or table.columns[i].kind == "words"]
    usual = table.usual_label
    if usual is not None and usual not in taken and not any(usual in label for label in found):
        found.append(block_around(table, usual, taken))
    return found


def candidates(table: Table, taken: Collection[int]) -> list[Label]:
    """All that could be the label, from the last column to the first."""
    found: list[Label] = []
    column = table.width - 1
    while column >= 0:
        if column not in taken and _could_be_label(table, column):
            found.append(_block_ending(table, column, taken) or [column])
            column = found[-1][0]
        column -= 1
    return found


def _could_be_label(table: Table, column: int) -> bool:
    cells = table.columns[column]
    most = min(LIMITS["classes"], max(2, len(table) / 2))
    if cells.kind == "words":
        return 2 <= len(cells.sample) <= most
    if cells.kind != "numbers" or cells.has_fractions():
        return False
    values = np.unique(cells.numbers[np.isfinite(cells.numbers)])
    if not 2 <= len(values) <= most or (values % 1).any():
        return False
    counted = values[0] in (0, 1) and values[-1] - values[0] < 1.1 * len(values)
    return len(values) <= _FEW or counted or column == table.width - 1


def _flags(table: Table, column: int, rows: slice) -> np.ndarray | None:
    values = table.columns[column].numbers[rows]
    return values if ((values == 0) | (values == 1)).all() else None


def is_block(table: Table, columns: Label) -> bool:
    """Whether the columns are a one-hot code, leaving aside rows where all are missing."""
    values = np.array([table.columns[i].numbers for i in columns])
    values = values[:, ~np.isnan(values).all(axis=0)]
    return bool(((values == 0) | (values == 1)).all() and (values.sum(axis=0) == 1).all())


def _block_ending(table: Table, last: int, taken: Collection[int]) -> Label | None:
    rows = spread_rows(len(table))
    total = np.zeros(len(range(len(table))[rows]))
    for first in range(last, max(-1, last - LIMITS["classes"]), -1):
        flags = None if first in taken else _flags(table, first, rows)
        if flags is None or (total := total + flags).max() > 1:
            break
        if first < last and total.all() and is_block(table, block := list(range(first, last + 1))):
            return block
    return None


def block_around(table: Table, column: int, taken: Collection[int]) -> Label:
    """The one-hot code that a column is part of, or that column alone."""
    rows = spread_rows(len(table))
    total = np.zeros(len(range(len(table))[rows]))
    for last in range(column, table.width):
        flags = None if last in taken else _flags(table, last, rows)
        if flags is None or (total := total + flags).max() > 1:
            break
        if column in (block := _block_ending(table, last, taken) or []):
            return block
    return [column]


def labels_in(table: Table, label: Label, names: list[str] | None = None) -> np.ndarray:
    """The labels, masked where missing. One-hot classes go by `names`, or their columns' names."""
    if len(label) == 1:
        return table.labels(label[0], optional=True)
    if not is_block(table, label):
        raise InputError(
            f"{table.where}: {_title(table, label)} are no one-hot label: "
            "each row must have a single 1 among zeros"
        )
    if names is None:
        names = [table.names[i] for i in label] if table.names else []
    # "class_a" and "class_b" are the classes a and b.
    prefix = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    names = [name.removeprefix(prefix) for name in names]
    if len(set(names) - {""}) < len(label):
        names = [str(i) for i in range(len(label))]
    values = np.array([table.columns[i].numbers for i in label])
    labels = as_labels(names, table.where, typed=False)[values.argmax(axis=0)]
    return np.ma.array(labels, mask=np.isnan(values[0])) if np.isnan(values[0]).any() else labels


def _title(table: Table, label: Label) -> str:
    return f"columns {table.short_title(label[0])} to {table.short_title(label[-1])}"


def label_title(table: Table, label: Label) -> str:
    return table.title(label[0]) if len(label) == 1 else f"the one-hot {_title(table, label)}"


def _ask(tables: dict[str, Table], found: dict[str, list[Label]]) -> InputError:
    listed = []
    for name, table in tables.items():
        for label in found[name]:
            count = len(label) if len(label) > 1 else len(table.columns[label[0]].sample)
            inner = 0 < label[0] <= label[-1] < table.width - 1
            ends = dict.fromkeys(_option(table, i, len(tables) > 1) for i in (label[0], label[-1]))
            view = f" in view {name!r}" if len(tables) > 1 else ""
            option = f"--label {shlex.quote(':'.join(ends))} ({count:,} classes{view})"
            listed.append((inner, count if len(label) == 1 else 0, option))
    # Labels are usually at an end of the table, and are one-hot or have few values.
    options = [option for _, _, option in sorted(listed, key=lambda one: one[:2])[:_MOST_LISTED]]
    where = ", ".join(table.where for table in tables.values())
    if not options:
        return InputError(
            f"{where}: no column looks like a label; name it with `label` (--label): {_HOW}"
        )
    if more := len(listed) - len(options):
        options.append(f"one of {more:,} more")
    return InputError(
        f"{where}: several columns could be the label; name it with `label`: {' or '.join(options)}"
    )


def _option(table: Table, column: int, from_end: bool) -> str:
    name = table.name(column)
    if name and table.names and table.names.count(name) == 1 and not name.isdecimal():
        return name
    return "-1" if from_end and column == table.width - 1 else str(column)
