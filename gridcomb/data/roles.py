"""Which columns of a table are the label, the groups and the features."""

from typing import Any

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.limits import LIMITS
from gridcomb.data.readers.arrays import LABEL_NAMES
from gridcomb.data.shaping import find_column
from gridcomb.data.spec import DataSpec
from gridcomb.data.table import Table
from gridcomb.errors import InputError

_ASK = "name it with `label` (--label): a column's name, or its index, where -1 is the last"


def assign_roles(
    opened: dict[str, Any], spec: DataSpec, labels: np.ndarray | None
) -> dict[str, Part]:
    """Parts for the training sources. `labels` are any that came beside them."""
    tables = {name: item for name, item in opened.items() if isinstance(item, Table)}
    if not tables:
        tables = {name: _as_table(item) for name, item in opened.items()}
    groups = _find(tables, spec.groups, optional=all(t.typed for t in tables.values()))
    ignored = {name: set(row_numbers(table)) for name, table in tables.items()}
    for wanted in spec.ignore:
        for name, column in _find(tables, wanted).items():
            ignored[name].add(column)
    taken = {name: {*ignored[name], groups.get(name)} for name in tables}
    others = [item.labels for name, item in opened.items() if name not in tables]
    labels = next((found for found in (labels, *others) if found is not None), None)
    found = _find(tables, spec.label, optional=labels is not None)
    if not found and labels is None:
        found = _tell_labels(tables, taken)
    if found:
        labels = next(tables[name].labels(column) for name, column in found.items())
    assert labels is not None
    parts = dict(opened)
    for name, table in tables.items():
        label = found[name] if name in found else _copy_of(labels, table, taken[name])
        if label is not None and label == groups.get(name):
            raise InputError(f"{table.where}: {table.title(label)} is both `label` and `groups`")
        features = [i for i in range(table.width) if i not in taken[name] and i != label]
        columns = Columns(
            table.width, np.array(features), table.names, label, groups.get(name), 1, table.decimal
        )
        notes = [f"label in {table.title(label)}"] if label is not None else []
        notes += [
            f"{table.title(i)} left out" for i in sorted(ignored[name] - {label, groups.get(name)})
        ]
        if features[:1] == [0] and len(table) > 10 and _counts_rows(table):
            notes.append(f"{table.title(0)} counts the rows, so it may belong under `ignore`")
        parts[name] = _part(table, columns, notes, narrow=True)
    return parts


def follow_roles(source: Any, like: Columns | None) -> Part:
    """A later table, by the names of its columns if both have them, and otherwise by position."""
    table = _as_table(source)
    found = _by_name(table, like) if like and like.names and table.names else None
    if found is None:
        found = _by_position(table, like)
    features, label, groups = found
    if label is not None and table.frame.iloc[:, label].isna().all():
        label = None
    return _part(table, Columns(table.width, np.array(features), None, label, groups), [])


def _as_table(source: Any) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source.values, list) or source.values.ndim != 2 or source.labels is not None:
        raise InputError(
            f"{source.where}: this is not a table, so `label` and `ignore` do not apply"
        )
    return Table.from_frame(source.values, source.where)


def _part(table: Table, columns: Columns, notes: list[str], narrow: bool = False) -> Part:
    values = table.numbers(columns.features.tolist(), narrow)
    labels = None if columns.label is None else table.labels(columns.label)
    groups = None if columns.groups is None else table.labels(columns.groups, "group")
    return Part(table.where, values, labels, groups, columns, (*notes, *table.notes))


def _find(tables: dict[str, Table], wanted: Any, optional: bool = False) -> dict[str, int]:
    """A column that the user named, in each of the tables that has it."""
    found, errors = {}, []
    for name, table in tables.items() if isinstance(wanted, str | int) else ():
        try:
            found[name] = find_column(table.names, table.width, wanted, table.where)
        except InputError as error:
            errors.append(error)
    if errors and not found and not optional:
        raise errors[0]
    return found


def row_numbers(table: Table) -> list[int]:
    """Columns that only number or name the rows. In a file sorted by class they give it away."""
    names = [name.lower() for name in table.names or []]
    return [
        i
        for i, name in enumerate(names)
        if (name in ("id", "index", "unnamed: 0") or (i == 0 and not name))
        and table.frame.iloc[:, i].is_unique
        and _all_whole(table, i)
    ]


def _counts_rows(table: Table) -> bool:
    cells = table.frame.iloc[:, 0]
    return cells.dtype.kind in "iuf" and bool((cells.diff().iloc[1:] == 1).all())


def _all_whole(table: Table, column: int) -> bool:
    cells = table.frame.iloc[:, column]
    return cells.dtype.kind != "f" or not (cells != cells.round()).any()


def named_label(table: Table, taken: Any = ()) -> int | None:
    """The label column where the table itself shows it: by a usual name, or as its only words."""
    names = {i: name.lower() for i, name in enumerate(table.names or []) if i not in taken}
    usual = [i for i, name in names.items() if name in LABEL_NAMES[:-1]]
    if len(usual) > 1:
        titles = " or ".join(table.title(i) for i in usual)
        raise InputError(f"{table.where}: the label may be in {titles}; {_ASK}")
    if usual:
        return usual[0]
    # Words that hardly repeat name the rows, and one word throughout is a remark.
    words = [i for i in table.text_columns() if i not in taken]
    words = [i for i in words if 1 < table.frame.iloc[:, i].nunique() <= max(2, len(table) / 2)]
    # A y may be a coordinate: it is the label only if it could be, and no words compete.
    for i in (i for i, name in names.items() if name == "y"):
        if i in words:
            return i
        if not words and _all_whole(table, i):
            return None if "x" in names.values() and i < table.width - 1 else i
    if len(words) != 1:
        return None
    # The words may be an attribute, such as sex, if a yes-or-no column comes last.
    early = words[0] < table.width - 1 and table.width - 1 not in taken
    return None if early and table.frame.iloc[:, -1].nunique() == 2 else words[0]


def _tell_labels(tables: dict[str, Table], taken: dict[str, Any]) -> dict[str, int]:
    found = {name: named_label(table, taken[name]) for name, table in tables.items()}
    if sure := {name: column for name, column in found.items() if column is not None}:
        return sure
    samples = {name: table.sample(5000) for name, table in tables.items()}
    for end in (-1, 0):
        ends = {name: _free(table, taken[name])[end] for name, table in tables.items()}
        columns = {name: samples[name][:, column] for name, column in ends.items()}
        for one in (column for column in columns.values() if len(_class_sizes(column))):
            alike = {name: ends[name] for name, other in columns.items() if _alike(one, other)}
            if len(alike) > 1:
                return alike
    name, table = next(iter(tables.items()))
    if len(tables) == 1 and not set(table.text_columns()) - taken[name]:
        free = _free(table, taken[name])
        sizes = {i: s for i in free if len(s := _class_sizes(samples[name][:, i]))}
        # Among counts such as pixels, only a label has several values about equally often.
        even = [i for i, s in sizes.items() if len(s) > 2 and s.min() >= max(10, s.max() * 2 / 3)]
        at_ends = list({free[0], free[-1]} & set(sizes))
        if len(at_ends) == 1 and at_ends in (list(sizes), even):
            return {name: at_ends[0]}
    raise InputError(f"{table.where}: cannot tell which column is the label; {_ASK}")


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two columns are meant as the same labels, if with slips or counted from 1."""
    return any(np.mean(one == other + shift) >= 0.9 for shift in (0, 1, -1))


def _free(table: Table, taken: Any) -> list[int]:
    free = [i for i in range(table.width) if i not in taken]
    if not free:
        raise InputError(f"{table.where}: there are no feature columns")
    return free


def _class_sizes(column: np.ndarray) -> np.ndarray:
    """How often each value occurs, if they could be classes; otherwise nothing."""
    values, sizes = np.unique(column[np.isfinite(column)], return_counts=True)
    possible = 2 <= len(values) <= min(LIMITS["classes"], len(column) / 2)
    return sizes if possible and not (values % 1).any() else sizes[:0]


def _copy_of(labels: np.ndarray, table: Table, taken: Any) -> int | None:
    """A column that repeats labels known from elsewhere. As a feature it would give them away."""
    free = _free(table, taken)
    named = [i for i, name in enumerate(table.names or []) if name.lower() in LABEL_NAMES]
    for column in (*named, free[-1], free[0]) if len(table) == len(labels) else ():
        cells = table.frame.iloc[:, column]
        if column in taken or cells.isna().any() or cells.nunique() > LIMITS["classes"]:
            continue
        found = table.labels(column).astype(str)
        wanted = labels.astype(str)
        if table.typed:  # the caller chose these columns, and a good feature is no fault
            if column in named and np.array_equal(found, wanted):
                return column
        elif np.mean(found == wanted) >= 0.99 or np.array_equal(np.sort(found), np.sort(wanted)):
            return column
    return None


Roles = tuple[list[int], int | None, int | None]


def _by_name(table: Table, like: Columns) -> Roles | None:
    assert like.names and table.names
    known, names = [n.lower() for n in like.names], [n.lower() for n in table.names]
    if len(set(known)) < len(known) or len(set(names)) < len(names):
        return None
    position = {name: i for i, name in enumerate(names)}
    if missing := [like.names[i] for i in like.features if known[i] not in position]:
        raise InputError(
            f"{table.where}: there is no column {missing[0]!r}, one of the "
            f"{len(like.features)} features of the training data"
        )
    features = [position[known[i]] for i in like.features]
    label, groups = (
        None if i is None else position.get(known[i]) for i in (like.label, like.groups)
    )
    if like.label is None:
        label = named_label(table, features)
    return features, label, groups


def _by_position(table: Table, like: Columns | None) -> Roles:
    numbering = [] if like and like.names else row_numbers(table)
    at = [i for i in range(table.width) if i not in numbering]
    if like is not None:
        if len(at) == like.count:
            label, groups = (None if i is None else at[i] for i in (like.label, like.groups))
            return [at[i] for i in like.features], label, groups
        if like.label is not None and len(at) == like.count - 1:
            return [at[i - (i > like.label)] for i in like.features], None, None
        if len(at) == len(like.features):
            return at, None, None
    label = named_label(table, numbering)
    features = [i for i in at if i != label]
    if like is not None and len(features) != len(like.features):
        raise InputError(
            f"{table.where}: {table.width} columns, but the training data has "
            f"{len(like.features)} features" + (" and a label" if like.label is not None else "")
        )
    return features, label, None
