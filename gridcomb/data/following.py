"""Reading a later table by the roles that the training table's columns had."""

from typing import NamedTuple

from gridcomb.data.dataset import Columns, Part
from gridcomb.data.identifiers import IDENTIFIER, TIMESTAMP, id_column, non_features
from gridcomb.data.label_column import Label, candidates, declared_labels, labels_in
from gridcomb.data.notes import listing
from gridcomb.data.roles import with_ids
from gridcomb.data.table import Table, refuse
from gridcomb.errors import InputError

_MEND = "correct it or empty the cell"


class _Places(NamedTuple):
    at: dict[int, int]  # where each training column is in the later table, if it is there
    label: Label  # for labels that the training table did not hold
    ids: int | None = None  # likewise


def follow_roles(table: Table, like: Columns | None) -> Part:
    """By the names of the columns if both tables have them, and otherwise by position."""
    places = _by_name(table, like) if like and like.names and table.names else None
    at, label, ids = places or _by_position(table, like)
    like = like or Columns.plain(len(at))
    features = [at[i] for i in like.features.tolist()]
    categories = {at[i]: names for i, names in like.vocabularies.items()}
    numeric = [i for i in features if i not in categories]
    problems = table.problems(numeric, mend=_MEND)
    for i in set(numeric) - {at[i] for i in like.dates}:
        if table.columns[i].kind == "dates":
            problems.append(f"{table.where}, {table.title(i)}: dates, where training had numbers")
    refuse(problems)
    names = None
    if like.label_columns and all(i in at for i in like.label_columns):
        label = [at[i] for i in like.label_columns]
        names = [like.names[i] for i in like.one_hot] if like.names else []
    labels = labels_in(table, label, names) if label else None
    groups = table.labels(at[like.groups], "group", optional=True) if like.groups in at else None
    part = Part(table.where, table.matrix(features, categories), labels, groups, notes=table.notes)
    return with_ids(part, table, ids if like.ids is None else at.get(like.ids, ids))


def _by_name(table: Table, like: Columns) -> _Places | None:
    assert like.names and table.names
    known, names = _keys(like.names), _keys(table.names)
    if len({name.lower() for name in like.names}) == len(set(like.names)):
        known, names = (
            _keys([name.lower() for name in some]) for some in (like.names, table.names)
        )
    position = {key: i for i, key in enumerate(names)}
    at = {i: position[key] for i, key in enumerate(known) if key in position}
    numbered = [some == [str(i) for i in range(len(some))] for some in (like.names, table.names)]
    if missing := [repr(like.names[i]) for i in like.features if i not in at]:
        if any(numbered):  # as a DataFrame is that was made from an array
            return None
        raise InputError(
            f"{table.where}: there is no {listing('column', missing)}, of the "
            f"{len(like.features)} features of the training data"
        )
    if numbered[1] and len(like.features) == table.width < like.count:
        return None
    spare = set(range(table.width)) - set(at.values())
    if not spare:
        return _Places(at, [])
    found = [] if like.label_columns else declared_labels(table, set(at.values()))
    others = non_features(table, spare)
    return _Places(at, found[0] if len(found) == 1 else [], id_column(table, others))


def _keys(names: list[str]) -> list[tuple[str, int]]:
    """Each name with how often it came before, so that equal names match in their order."""
    counts: dict[str, int] = {}
    keys = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        keys.append((name, counts[name]))
    return keys


def _by_position(table: Table, like: Columns | None) -> _Places:
    """As many columns as in training; or those but the label; or the features alone."""
    columns = list(range(table.width))
    ids = 0 if table.name(0) == "" and not (like and like.names and like.names[0] == "") else None
    columns = columns[ids is not None :]  # the row names that pandas and R write
    if like is None:
        return _with_extras(table, columns, None)
    if like.names is None and sorted(table.names or []) == sorted(map(str, range(like.count))):
        return _Places({int(name): i for i, name in enumerate(table.names or [])}, [])
    every, features = range(like.count), like.features.tolist()
    unlabelled = [i for i in every if i not in like.label_columns]
    for held in every, unlabelled, features, sorted(features + like.label_columns):
        if len(held) == len(columns):
            return _Places(dict(zip(held, columns, strict=True)), [], ids)
    return _with_extras(table, columns, like)


def _with_extras(table: Table, columns: list[int], like: Columns | None) -> _Places:
    """The features in order, beside ids or a label that the training data did not have."""
    extra = {i: what for i, what in non_features(table).items() if what in (IDENTIFIER, TIMESTAMP)}
    found = declared_labels(table, extra)
    if not found:  # where every feature is a number, words can only be the label
        found = [one for one in candidates(table, extra) if table.columns[one[0]].kind == "words"]
    label = found[0] if len(found) == 1 else []
    rest = [i for i in columns if i not in extra and i not in label]
    wanted = range(len(rest)) if like is None else like.features.tolist()
    if len(rest) != len(wanted):
        labelled = " and a label" if like and like.label_columns else ""
        raise InputError(
            f"{table.where}: {table.width} columns, but the training data has "
            f"{len(wanted)} features{labelled}"
        )
    return _Places(dict(zip(wanted, rest, strict=True)), label, id_column(table, extra))
