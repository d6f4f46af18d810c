"""What reading gives: the samples, and the layout by which later files are read alike."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridcomb.checking import require, require_indices
from gridcomb.data.ink import Ink
from gridcomb.data.limits import LIMITS, within
from gridcomb.packing import packable


@packable("Columns")
@dataclass(frozen=True)
class Columns:
    """The role of each column of one training source. Positions count from 0."""

    count: int
    features: np.ndarray
    names: list[str] | None = None
    label: int | None = None
    groups: int | None = None
    base: int = 1  # the LIBSVM index of the first feature
    decimal: str | None = None

    @classmethod
    def plain(cls, width: int, base: int = 1) -> "Columns":
        return cls(width, np.arange(width), base=base)


@packable("Layout")
@dataclass(frozen=True)
class Layout:
    """All that is needed to read a later file as the training data was read."""

    sources: dict[str, Columns] = field(default_factory=dict)
    views: dict[str, np.ndarray] = field(default_factory=dict)  # positions among the features
    precise: list[str] = field(default_factory=list)  # the views that float32 would damage
    image_shape: tuple[int, int] | None = None
    ink: Ink | None = None
    classes: np.ndarray | None = None
    encoding: str = "utf-8"

    def check(self) -> None:
        require(isinstance(self.encoding, str), "layout")
        for columns in self.sources.values():
            require_indices(
                columns.features, min(columns.count, LIMITS["pixels"]), "layout, features"
            )
            for column in columns.label, columns.groups:
                require(
                    column is None or column in range(columns.count), "layout, label and groups"
                )
            require(columns.names is None or len(columns.names) == columns.count, "layout, names")
            require(
                columns.base in (0, 1) and columns.decimal in (None, ".", ","), "layout, columns"
            )
        for view in self.views.values():
            require_indices(view, len(next(iter(self.sources.values())).features), "layout, views")
        require(self.classes is None or self.classes.ndim == 1, "layout, classes")
        require(isinstance(self.precise, list), "layout, precise")
        require((self.image_shape is None) == (self.ink is None), "layout, ink")
        if self.image_shape is not None and self.ink is not None:
            within("an image", pixels=self.image_shape[0] * self.image_shape[1])
            self.ink.check()

    def blank(self) -> "Samples":
        """One sample of zeros."""
        if self.image_shape is not None:
            return Samples({}, np.zeros((1, *self.image_shape), np.uint8), None)
        columns = self.views or {name: one.features for name, one in self.sources.items()}
        kinds = {name: np.float64 if name in self.precise else np.float32 for name in columns}
        return Samples(
            {name: np.zeros((1, len(columns[name])), kinds[name]) for name in kinds}, None, None
        )


@dataclass(frozen=True)
class Part:
    """One source as read: a matrix, a stack of images, or a list of decoded image files."""

    where: str
    values: np.ndarray | list[np.ndarray]
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    columns: Columns | None = None
    notes: tuple[str, ...] = ()
    ids: np.ndarray | None = None  # an id column's values, or the pictures' file names

    def __len__(self) -> int:
        return len(self.values)


class Samples(NamedTuple):
    views: dict[str, np.ndarray]
    images: np.ndarray | None
    labels: np.ndarray | None  # the user's own, spelt as in training
    ids: np.ndarray | None = None  # of each row: its id, its file's name, or else its line


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows, then the `n_test` rows of the given test set."""

    views: dict[str, np.ndarray]  # (sample, column); empty for images
    images: np.ndarray | None  # uint8 (sample, height, width)
    y: np.ndarray  # indices into `classes`
    classes: np.ndarray
    groups: np.ndarray | None = None
    n_test: int = 0
    layout: Layout = field(default_factory=Layout)
    summary: str = ""
    notes: tuple[str, ...] = ()  # whole sentences: what was left out, joined or kept together
    ids: np.ndarray | None = None  # of each row: its id, its file's name, or else its line
    where: str = "data"  # the training source, for messages

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all content."""
        sha = hashlib.sha256(repr((self.n_test, self.classes.tolist(), [*self.views])).encode())
        for array in (self.y, self.groups, self.images, *self.views.values()):
            sha.update(repr(None if array is None else (array.dtype.str, array.shape)).encode())
            if array is not None:
                sha.update(np.ascontiguousarray(array).data)
        return sha.hexdigest()
