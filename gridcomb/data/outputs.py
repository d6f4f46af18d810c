"""The outputs of the user's own models, as probabilities of the same samples and classes."""

from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any, NamedTuple, Self

import numpy as np

from gridcomb.checking import require
from gridcomb.data.beside import read_beside
from gridcomb.data.dataset import Columns, Layout, Part, Samples
from gridcomb.data.joining import rows_matching
from gridcomb.data.labels import as_labels, spelt_like
from gridcomb.data.limits import within
from gridcomb.data.readers.outputs import ModelOutput, model_outputs
from gridcomb.data.readers.sources import Hints, is_path
from gridcomb.errors import InputError
from gridcomb.packing import packable


class Outputs(NamedTuple):
    profiles: np.ndarray  # float32 (sample, member, class); each row sums to 1
    members: list[str]
    classes: list[str] | None  # where a header names them
    rows: Part | None = None  # of the member whose ids set the order
    decided: tuple[
        np.ndarray | None, ...
    ] = ()  # by member, where it has no columns to order: see `with_votes`

    def with_votes(self, classes: np.ndarray) -> Self:
        """Fill in the members that gave labels, or one class's probability as two sorted columns.

        `classes` names the columns.
        """
        for k, said in enumerate(self.decided):
            if said is not None and said.ndim == 2:
                self.profiles[:, k] = said[:, classes.argsort().argsort()]
            elif said is not None:
                votes = spelt_like(said, classes).astype(str)[:, None] == classes.astype(str)
                if not (known := votes.any(axis=1)).all():
                    raise InputError(
                        f"member {self.members[k]!r}, sample {known.argmin() + 1}: "
                        f"{said[known.argmin()].item()!r} is not among the classes "
                        f"{classes.tolist()!s:.200}"
                    )
                self.profiles[:, k] = votes
        return self

    def ordered(self, labels: Part, part: str) -> np.ndarray:
        """The labels of these samples: by id where both have ids, and otherwise row for row."""
        values, count = as_labels(labels.values, labels.where), len(self.profiles)
        rows = None if self.rows is None else rows_matching(self.rows, labels)
        if rows is None and len(values) != count:
            raise InputError(f"{part}: {count:,} rows of outputs, but {len(values):,} labels")
        return values if rows is None else values[rows]


def read_labels(source: Any) -> Part:
    """From an array, or an npy, npz, idx or text file."""
    return read_beside(source, "labels", Hints())


def read_outputs(source: Any, labels: np.ndarray | None = None, logits: bool = False) -> Outputs:
    """From a 3-D array, a table for each member, or one table with columns for each.

    `labels` are the distinct ones, by which a column of decisions is told from one of numbers.
    """
    members = model_outputs(source, labels)
    if not members:
        raise InputError(f"{source if is_path(source) else 'outputs'}: there are no members")
    leader = next((one.part for one in members if one.part.ids is not None), members[0].part)
    decided = [_decisions(one, labels, logits) for one in members]
    scored = [one for one, said in zip(members, decided, strict=True) if said is None]
    classes = next((one.classes for one in scored if one.classes), None)
    width = scored[0].width if scored else 2 if labels is None else len(labels)
    within(leader.where, classes=width, values=len(leader) * width * len(members))
    profiles = np.zeros((len(leader), len(members), width), np.float32)
    for k, (one, said) in enumerate(zip(members, decided, strict=True)):
        rows: Any = rows_matching(leader, one.part)
        shape = len(one.part), one.width if said is None else width
        if shape != (len(leader), width):
            raise InputError(
                f"{one.part.where}: the shape (sample, class) is {shape}, "
                f"but in {leader.where} it is {(len(leader), width)}"
            )
        rows = slice(None) if rows is None else rows
        if said is None:
            profiles[:, k] = _in_order(_probabilities(one, labels, logits), one, classes)[rows]
            named = labels is not None and any(map(one.is_of, labels))
            if np.ndim(one.part.values) == 1 and (named or classes):
                decided[k] = profiles[:, k].copy()
        else:
            decided[k] = said[rows]
    names = [one.name or f"member{i}" for i, one in enumerate(members, 1)]
    names = [name if names.count(name) == 1 else f"{name}#{i}" for i, name in enumerate(names, 1)]
    ids = Part(
        leader.where, profiles, ids=leader.ids, loose_ids=leader.loose_ids, lines=leader.lines
    )
    return Outputs(profiles, names, classes, ids, tuple(decided))


def _decisions(member: ModelOutput, labels: np.ndarray | None, logits: bool) -> np.ndarray | None:
    """Its one column, if that holds words, or whole numbers that are not probabilities."""
    values = np.asarray(member.part.values)
    if values.ndim > 1:
        return None
    if values.dtype.kind not in "biuf":
        return values
    if labels is None or labels.dtype.kind not in "biuf":
        return None
    whole = not logits and not (values % 1).any() and (len(labels) > 2 or values.max() > 1)
    return as_labels(values, member.part.where) if whole or np.isin(values, labels).all() else None


def _probabilities(member: ModelOutput, labels: np.ndarray | None, logits: bool) -> np.ndarray:
    values, where = np.asarray(member.part.values, float), member.part.where
    if values.ndim == 1:  # of the second of two classes, unless its title names the first
        if labels is not None and len(labels) > 2:
            raise InputError(
                f"{where}: one column of numbers cannot speak for {len(labels)} classes"
            )
        values = np.stack([0 * values if logits else 1 - values, values], axis=1)
        values = values[:, ::-1] if labels is not None and member.is_of(labels[0]) else values
    if logits:
        values = np.exp(values - values.max(axis=1, keepdims=True))
        return values / values.sum(axis=1, keepdims=True)
    if (outside := (values < -1e-6) | (values > 1 + 1e-3)).any():
        row = int(outside.any(axis=1).argmax())
        raise InputError(
            f"{where}, sample {row + 1}: {values[outside][0]:g} is not a probability; give "
            "--logits to put logits through a softmax, and divide percentages by 100"
        )
    values = values.clip(0)
    sums = values.sum(axis=1, keepdims=True)
    # Printed with two decimals, each entry may be off by 0.005.
    if (off := np.abs(sums - 1) > min(0.1, 0.005 * values.shape[1]) + 1e-9).any():
        row = int(off.argmax())
        raise InputError(
            f"{where}, sample {row + 1}: the probabilities sum to {sums[row, 0]:g}, not 1"
        )
    return np.divide(values, sums, out=values)


def _in_order(values: np.ndarray, member: ModelOutput, classes: list[str] | None) -> np.ndarray:
    own, where = member.classes, member.part.where
    if own and len(own) != values.shape[1]:
        raise InputError(f"{where}: {values.shape[1]} columns, but the classes are {own}")
    if not classes or not own or own == classes:
        return values
    if sorted(own) != sorted(set(classes)):
        raise InputError(f"{where}: the classes are {own}, not {classes}")
    return values[:, [own.index(name) for name in classes]]


def aligned(later: Outputs, members: list[str], header: list[str] | None, width: int) -> Outputs:
    """Later outputs, with their members and classes in the order of the validation ones."""
    if (shape := later.profiles.shape[1:]) != (len(members), width):
        raise InputError(
            f"(members, classes) is {(len(members), width)} for validation, but {shape} here"
        )
    if sorted(members) == sorted(later.members) and members != later.members:
        order = [later.members.index(name) for name in members]
        decided = tuple(later.decided[k] for k in order if later.decided)
        later = later._replace(profiles=later.profiles[:, order], members=members, decided=decided)
    for spell in list, _cores:
        ours, theirs = spell(members), spell(later.members)
        if any(name in theirs and theirs[k] != name for k, name in enumerate(ours)):
            raise InputError(
                f"the members are {members} for validation, but {later.members} here; "
                "give them in the same order"
            )
    if header and later.classes and header != later.classes:
        if sorted(header) != sorted(set(later.classes)):
            raise InputError(f"classes: {header} for validation, but {later.classes} here")
        later = later._replace(
            profiles=later.profiles[..., [later.classes.index(n) for n in header]]
        )
    return later


def _cores(names: list[str]) -> list[str]:
    """Without what they all start and end with: val_svm and val_mlp give svm and mlp."""
    both = names, [name[::-1] for name in names]
    start, end = (len(commonprefix(way)) for way in both)  # noqa: RUF071  (these are no paths)
    return [name[start : len(name) - end] for name in names]


@packable("OutputsLayout")
@dataclass(frozen=True)
class OutputsLayout(Layout):
    """How a blend reads new outputs of its members. Each member's are a view."""

    columns: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of the sorted classes
    header: list[str] | None = None
    logits: bool = False

    @classmethod
    def of(cls, held: Outputs, classes: np.ndarray, logits: bool) -> Self:
        """`classes` names the columns."""
        sources, order = dict.fromkeys(held.members, Columns.plain(len(classes))), classes.argsort()
        return cls(
            sources, classes=classes[order], columns=order, header=held.classes, logits=logits
        )

    def views_of(self, outputs: Outputs) -> dict[str, np.ndarray]:
        assert self.classes is not None
        profiles = outputs.with_votes(self.classes[self.columns.argsort()]).profiles
        return {name: profiles[:, k].take(self.columns, 1) for k, name in enumerate(self.sources)}

    def read(self, source: Any) -> Samples:
        found = read_outputs(source, self.classes, self.logits)
        views = self.views_of(aligned(found, list(self.sources), self.header, len(self.columns)))
        return Samples(views, None, None, ids_of(found))

    def check(self) -> None:
        super().check()
        count = 0 if self.classes is None else len(self.classes)
        require(sorted(self.columns) == list(range(count)), "layout, classes")


def ids_of(outputs: Outputs) -> np.ndarray | None:
    """The samples' ids, or else their lines."""
    if outputs.rows is None:
        return None
    return outputs.rows.lines if outputs.rows.ids is None else outputs.rows.ids
