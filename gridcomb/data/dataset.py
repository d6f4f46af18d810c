"""What reading gives: the samples, and the layout by which later files are read alike."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridcomb.packing import packable


@packable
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


@packable
@dataclass(frozen=True)
class Ink:
    """How a source's grey values become 0 for background and 255 for full ink."""

    dark: bool
    drawn: bool  # marks on plain ground, so that an image file can show its own polarity
    span: tuple[float, float] | None  # of the values in arrays; None if learnt from image files


@packable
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


@dataclass(frozen=True)
class Part:
    """One source as read: a matrix, a stack of images, or a list of decoded image files."""

    where: str
    values: np.ndarray | list[np.ndarray]
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    columns: Columns | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)


class Samples(NamedTuple):
    views: dict[str, np.ndarray]
    images: np.ndarray | None
    labels: np.ndarray | None  # the user's own, spelt as in training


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
