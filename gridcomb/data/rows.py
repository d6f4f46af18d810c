"""One set of samples from all of its sources: views, labels and groups, brought into one order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.joining import rows_matching
from gridcomb.data.notes import listing
from gridcomb.errors import InputError


class Rows(NamedTuple):
    """The parts of one set of samples, once they are known to agree."""

    where: str
    parts: dict[str, Part]
    labels: np.ndarray | None  # masked where a row has none
    groups: np.ndarray | None
    notes: tuple[str, ...] = ()
    splits: np.ndarray | None = None  # a mask (split, row) of test rows

    @property
    def size(self) -> int:
        return len(next(iter(self.parts.values())))

    @property
    def ids(self) -> np.ndarray | None:
        parts = self.parts.values()
        found = [*(part.ids for part in parts), *(part.lines for part in parts)]
        return next((ids for ids in found if ids is not None), None)

    def take(self, rows: np.ndarray) -> Rows:
        labels, groups = (None if v is None else v[rows] for v in (self.labels, self.groups))
        parts = {name: part.take(rows) for name, part in self.parts.items()}
        splits = None if self.splits is None else self.splits[:, rows]
        return self._replace(parts=parts, labels=labels, groups=groups, splits=splits)


def gather(
    parts: dict[str, Part], labels: Part | None, groups: Part | None, notes: Sequence[str] = ()
) -> Rows:
    """Join by id whatever has ids, and the rest row for row. The first such part sets the order."""
    first = next((part for part in parts.values() if part.ids is not None), None)
    joined: list[str] = []

    def ordered(part: Any) -> Any:
        if first is None or part is None or part is first:
            return part
        rows = rows_matching(first, part)
        if rows is None or np.array_equal(rows, np.arange(len(part))):
            return part
        joined.append(part.where)
        return part.take(rows)

    parts = {name: ordered(part) for name, part in parts.items()}
    for part in [*parts.values(), labels, groups] if joined else ():
        if part is not None and part.ids is None:
            raise InputError(
                f"{part.where}: it has no ids, and the views that do are in different orders, "
                "so its rows cannot be matched"
            )
    labels, groups = ordered(labels), ordered(groups)
    same_length(parts)
    said = [*notes]
    for name, part in parts.items():
        said += [f"View {name!r}: {note}" if len(parts) > 1 else note for note in part.notes]
    if first is not None and joined:
        said.append(f"The rows of {listing('', joined)} were joined to {first.where} by id.")
    first = next(iter(parts.values()))
    where = first.where if len(parts) == 1 else f"{len(parts)} views"
    columns = []
    for kind, beside in ("label", labels), ("group", groups):
        if beside is not None and len(beside) != len(first):
            raise InputError(f"{where}: {len(first):,} samples, but {len(beside):,} {kind}s")
        found = {f"{p.where}: view {name!r}": getattr(p, f"{kind}s") for name, p in parts.items()}
        columns.append(common(found, kind) if beside is None else np.asanyarray(beside.values))
    if labels is not None:
        own = {f"{p.where}: view {n!r}": p.labels for n, p in parts.items() if p.label_title}
        common({labels.where: columns[0], **own}, "label")
    return Rows(where, parts, columns[0], columns[1], tuple(said))


def same_length(opened: dict[str, Any]) -> None:
    (first, one), *others = opened.items()
    for name, other in others:
        if len(other) != len(one):
            raise InputError(
                f"{other.where}: view {name!r} has {len(other):,} rows, "
                f"but view {first!r} has {len(one):,}"
            )


def common(columns: dict[str, np.ndarray | None], kind: str) -> np.ndarray | None:
    """The labels or groups of those views that have them, which must be the same."""
    given = [(where, values) for where, values in columns.items() if values is not None]
    for where, values in given[1:]:
        first = given[0][1]
        if len(values) != len(first):
            raise InputError(f"{where} has {len(values):,} rows, but another has {len(first):,}")
        if (differs := np.ma.filled(values.astype(str) != first.astype(str), False)).any():
            row = int(differs.argmax())
            raise InputError(
                f"{where} has {kind} {values[row].item()!r} for sample {row + 1}, "
                f"where {given[0][0].rpartition(': ')[2]} has {first[row].item()!r}"
            )
    return given[0][1] if given else None
