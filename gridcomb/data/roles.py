"""Which columns of the training tables are the label, the groups, the ids and the features."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.identifiers import (
    CONSTANT,
    EMPTY,
    IDENTIFIER,
    TIMESTAMP,
    id_column,
    non_features,
)
from gridcomb.data.joining import counts_rows, rows_matching
from gridcomb.data.label_column import Label, block_around, choose_label, label_title, labels_in
from gridcomb.data.limits import LIMITS
from gridcomb.data.naming import find_columns
from gridcomb.data.notes import listing
from gridcomb.data.readers.arrays import LABEL_NAMES
from gridcomb.data.spec import DataSpec
from gridcomb.data.table import Table, refuse
from gridcomb.errors import InputError

IGNORED, LABEL_COPY = "ignored", "gives the label away"


@dataclass
class _Roles:
    """One table's roles, while they are being settled."""

    table: Table
    left_out: dict[int, str]
    ids: int | None = None
    groups: int | None = None
    label: Label = field(default_factory=list)
    kept: Collection[int] = ()

    @property
    def taken(self) -> set[Any]:
        return {*self.left_out, self.groups, *self.label}

    @property
    def features(self) -> list[int]:
        return sorted(set(range(self.table.width)) - self.taken)


def assign_roles(tables: dict[str, Table], spec: DataSpec, beside: Part | None) -> dict[str, Part]:
    """Parts for the training tables. `beside` holds any labels that came from elsewhere."""
    problems: list[str] = []

    def find(wanted: Any, optional: bool = False) -> dict[str, list[int]]:
        try:
            return _find(tables, wanted)
        except InputError as error:
            problems.extend([] if optional else [str(error)])
            return {}

    roles = {name: _Roles(table, non_features(table)) for name, table in tables.items()}
    for one in roles.values():
        one.ids = id_column(one.table, one.left_out)
    _find_shared_ids(list(roles.values()), beside)
    for wanted in spec.keep:
        for name, columns in find(wanted).items():
            roles[name].kept = {*roles[name].kept, *columns}
            roles[name].left_out = {
                i: w for i, w in roles[name].left_out.items() if i not in columns
            }
    for wanted in spec.ignore:
        for name, columns in find(wanted).items():
            roles[name].left_out |= dict.fromkeys(columns, IGNORED)
    if isinstance(spec.groups, str | int):
        for name, columns in find(spec.groups, all(t.typed for t in tables.values())).items():
            roles[name].groups = columns[0]
    found: dict[str, Label] = {}
    if isinstance(spec.label, str | int) or (beside is None and spec.label is not None):
        found = find(spec.label, beside is not None)
    elif beside is None:
        try:
            found = choose_label(tables, {name: one.taken for name, one in roles.items()})
        except InputError as error:
            problems.append(str(error))
    parts = {}
    for name in sorted(roles, key=lambda name: name not in found):
        one = roles[name]
        if name in found:
            _set_label(one, found[name])
        elif beside is not None:
            _find_label_copy(one, beside)
        if part := _part(one, problems):
            parts[name] = part
            if beside is None and part.labels is not None:
                beside = replace(part, values=part.labels)
    refuse(problems)
    return {name: parts[name] for name in tables}


def row_numbers(table: Table) -> list[int]:
    """Columns that only number or name the rows."""
    return [i for i, what in non_features(table).items() if what in (IDENTIFIER, TIMESTAMP)]


def with_ids(part: Part, table: Table, column: int | None) -> Part:
    """The part, with the lines and the ids of its table's rows."""
    if column is None:
        return replace(part, ids=table.index, lines=table.lines)
    cells, name = table.columns[column], table.name(column)
    ids = cells.ids()
    unnamed = name is not None and name.lower() in ("", "index", "unnamed: 0")
    return replace(part, ids=ids, loose_ids=unnamed and counts_rows(ids), lines=table.lines)


def _find(tables: dict[str, Table], wanted: Any) -> dict[str, list[int]]:
    """The columns that the user named, in each of the tables that has them."""
    found, errors = {}, []
    for name, table in tables.items():
        try:
            items = wanted if isinstance(wanted, list) else [wanted]
            each = [find_columns(table.names, table.width, item, table.where) for item in items]
            if not all(each):
                raise InputError(f"{table.where}: {wanted!r} matches no column")
            found[name] = [i for columns in each for i in columns]
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _find_shared_ids(roles: list[_Roles], beside: Part | None) -> None:
    """Columns that hold the same distinct values in another order are ids, whatever their look."""
    others = [] if beside is None or beside.ids is None else [beside.ids]
    if len(roles) + len(others) < 2:
        return
    keys = [
        {i: cells.ids() for i, cells in enumerate(one.table.columns) if cells.is_key()}
        for one in roles
    ]
    for one, own in zip(roles, keys, strict=True):
        foreign = others + [ids for some in keys if some is not own for ids in some.values()]
        orders: dict[bytes, set[bytes]] = {}
        for ids in foreign:
            orders.setdefault(np.sort(ids).tobytes(), set()).add(ids.tobytes())
        for i in sorted(own, key=lambda i: i != one.ids):
            known = orders.get(np.sort(own[i]).tobytes())
            if known and (i == one.ids or known != {own[i].tobytes()}):
                one.ids, one.left_out[i] = i, IDENTIFIER
                break


def _set_label(one: _Roles, label: Label) -> None:
    if one.groups in label:
        table = one.table
        raise InputError(f"{table.where}: {table.title(label[0])} is both `label` and `groups`")
    one.label, one.ids = label, None if one.ids in label else one.ids
    if len(label) == 1 and not one.table.typed:  # the rest of its one-hot code
        rest = set(block_around(one.table, label[0], ())) - {*label, *one.kept}
        one.left_out |= dict.fromkeys(rest, LABEL_COPY)


def _find_label_copy(one: _Roles, beside: Part) -> None:
    """A column that repeats labels known from elsewhere is the label too."""
    table, free = one.table, [i for i in one.features if i not in one.kept]
    named = [i for i in free if (table.name(i) or "").lower() in LABEL_NAMES]
    # In Python the caller chose the columns, and a good feature is no fault.
    suspects = named if table.typed else [*named, *free[-1:], *free[:1]]
    if not suspects or len(table) != len(beside):
        return
    rows = rows_matching(with_ids(Part(table.where, []), table, one.ids), beside)
    wanted = np.ma.getdata(beside.values)[slice(None) if rows is None else rows].astype(str)
    for column in suspects:
        if (
            len(table.columns[column].counts) > LIMITS["classes"]
            or table.columns[column].kind == "dates"
        ):
            continue
        found = np.ma.getdata(table.labels(column, optional=True)).astype(str)
        shuffled = (
            column in named and not table.typed and np.array_equal(np.sort(found), np.sort(wanted))
        )
        if shuffled or np.mean(found == wanted) >= 0.99:
            one.label = [column]
            return


def _part(one: _Roles, problems: list[str]) -> Part | None:
    table, features = one.table, one.features
    labels = groups = None
    try:
        labels = labels_in(table, one.label) if one.label else None
        groups = None if one.groups is None else table.labels(one.groups, "group")
    except InputError as error:
        problems.append(str(error))
    kinds = {i: table.columns[i].kind for i in features}
    dates = [i for i in features if kinds[i] == "dates"]
    worded = [i for i in features if kinds[i] == "words"]
    labelled = True if labels is None else ~np.ma.getmaskarray(labels)
    problems += table.problems(sorted(set(features) - set(worded)), labelled)
    left_out = _left_out(one)
    if not features:
        problems.append(
            f"{table.where}: there are no feature columns"
            + "".join(f". {n[:-1]}" for n in left_out)
        )
    if problems:
        return None
    columns = Columns(
        table.width,
        np.array(features),
        table.names,
        one.label[0] if len(one.label) == 1 else None,
        one.groups,
        decimal=table.decimal,
        ids=one.ids,
        one_hot=one.label if len(one.label) > 1 else [],
        dates=dates,
        categorical=worded,
        categories=[table.columns[i].categories() for i in worded],
    )
    values = table.matrix(features, columns.vocabularies, narrow=True)
    title = label_title(table, one.label) if one.label else None
    part = Part(table.where, values, labels, groups, columns, (*table.notes, *left_out))
    return with_ids(replace(part, label_title=title), table, one.ids)


def _left_out(one: _Roles) -> list[str]:
    """Sentences on the columns that are no features."""
    table = one.table
    reasons = {
        i: what for i, what in sorted(one.left_out.items()) if i not in (one.groups, *one.label)
    }
    if not reasons:
        return []
    by_reason = {what: [i for i in reasons if reasons[i] == what] for what in reasons.values()}
    listed = [
        f"{listing('column', map(table.short_title, some))} ({what})"
        for what, some in by_reason.items()
    ]
    hint = (
        "; `keep` (--keep) makes a column a feature"
        if set(by_reason) - {IGNORED, EMPTY, CONSTANT}
        else ""
    )
    notes = [f"Left out: {'; '.join(listed)}{hint}."]
    for i in by_reason.get(IDENTIFIER, []) if one.groups is None else ():
        if len(table.columns[i].counts) <= len(table) / 2 and table.name(i):
            notes.append(
                f"The values of {table.title(i)} recur; if rows that share one belong together, "
                "name it as `groups` (--groups)."
            )
    return notes
