"""What reading gives: the samples, and the layout by which later files are read alike."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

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
    ids: int | None = None
    one_hot: list[int] = field(default_factory=list)  # the label's columns, if it has several
    dates: list[int] = field(default_factory=list)  # features that are read as seconds
    categorical: list[int] = field(default_factory=list)  # features that are read as codes
    categories: list[np.ndarray] = field(default_factory=list)  # of each of them, by code

    @classmethod
    def plain(cls, width: int, base: int = 1) -> Columns:
        return cls(width, np.arange(width), base=base)

    @property
    def label_columns(self) -> list[int]:
        return self.one_hot if self.label is None else [self.label]

    @property
    def vocabularies(self) -> dict[int, np.ndarray]:
        return dict(zip(self.categorical, self.categories, strict=True))

    def check(self) -> None:
        require_indices(self.features, min(self.count, LIMITS["pixels"]), "layout, features")
        for column in self.label, self.groups, self.ids, *self.one_hot:
            require(column is None or column in range(self.count), "layout, label and groups")
        require(self.names is None or len(self.names) == self.count, "layout, names")
        require(self.base in (0, 1) and self.decimal in (None, ".", ","), "layout, columns")
        require({*self.dates, *self.categorical} <= set(self.features.tolist()), "layout, kinds")
        require(len(self.categorical) == len(self.categories), "layout, categories")
        for names in self.categories:
            require(names.ndim == 1 and names.dtype.kind == "U", "layout, categories")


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
    sheet: str | None = None
    holes: bool = False  # whether rows may lack values; the encoders of older models fill none
    pictured: str | None = None  # the source that holds the images, where others hold tables

    @property
    def tables(self) -> list[str]:
        """The sources that are not images."""
        if self.image_shape is not None and self.pictured is None:
            return []
        return [name for name in self.sources if name != self.pictured]

    def features_of(self, view: str) -> tuple[list[str], dict[int, np.ndarray]]:
        """A view's column names, and by position the categories of those that have them."""
        columns = next(iter(self.sources.values())) if self.views else self.sources[view]
        features = columns.features[self.views.get(view, slice(None))].tolist()
        known = columns.vocabularies
        return (
            [columns.names[i] if columns.names else str(i) for i in features],
            {j: known[i] for j, i in enumerate(features) if i in known},
        )

    def check(self) -> None:
        require(isinstance(self.encoding, str) and isinstance(self.sheet, str | None), "layout")
        for columns in self.sources.values():
            columns.check()
        for view in self.views.values():
            require_indices(view, len(next(iter(self.sources.values())).features), "layout, views")
        require(self.classes is None or self.classes.ndim == 1, "layout, classes")
        require(isinstance(self.precise, list), "layout, precise")
        require((self.image_shape is None) == (self.ink is None), "layout, ink")
        if self.image_shape is not None and self.ink is not None:
            within("an image", pixels=self.image_shape[0] * self.image_shape[1])
            self.ink.check()

    def blank(self) -> Samples:
        """One sample of zeros."""
        images = None if self.image_shape is None else np.zeros((1, *self.image_shape), np.uint8)
        columns = self.views or {name: self.sources[name].features for name in self.tables}
        kinds = {name: np.float64 if name in self.precise else np.float32 for name in columns}
        views = {name: np.zeros((1, len(columns[name])), kinds[name]) for name in kinds}
        return Samples(views, images, None)


@dataclass(frozen=True)
class Part:
    """One source as read: a matrix, a stack of images, or a list of image files.

    A file of labels or groups is a Part whose `values` are those.
    """

    where: str
    values: np.ndarray | list[Any]
    labels: np.ndarray | None = None  # masked where a row has none
    groups: np.ndarray | None = None
    columns: Columns | None = None
    notes: tuple[str, ...] = ()
    ids: np.ndarray | None = None  # an id column's values, or the pictures' file names
    loose_ids: bool = False  # whether they are unnamed row numbers, which others need not share
    lines: np.ndarray | None = None
    label_title: str | None = None  # of the column that holds its labels

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        def some(items: Any) -> Any:
            return [items[row] for row in rows] if isinstance(items, list) else items[rows]

        by_row = {key: getattr(self, key) for key in ("values", "labels", "groups", "ids", "lines")}
        return replace(self, **{key: some(v) for key, v in by_row.items() if v is not None})


class Samples(NamedTuple):
    views: dict[str, np.ndarray]
    images: np.ndarray | None
    labels: np.ndarray | None  # the user's own, spelt as in training; masked where unknown
    ids: np.ndarray | None = None  # of each row: its id, its file's name, or else its line


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows, then the `n_test` rows of the given test set."""

    views: dict[str, np.ndarray]  # (sample, column), with codes and NaN; empty for images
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
    labelled: np.ndarray | None = None  # a mask over the training source's rows, if any lack labels
    test_sets: dict[str, int] = field(default_factory=dict)  # sizes, in order, if there are several
    published: list[np.ndarray] | None = None  # the test rows of each split that came with the data

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all content."""
        sha = hashlib.sha256(repr((self.n_test, self.classes.tolist(), [*self.views])).encode())
        for array in (
            self.y,
            self.groups,
            self.images,
            *self.views.values(),
            *(self.published or ()),
        ):
            sha.update(repr(None if array is None else (array.dtype.str, array.shape)).encode())
            if array is not None:
                sha.update(np.ascontiguousarray(array).data)
        return sha.hexdigest()
