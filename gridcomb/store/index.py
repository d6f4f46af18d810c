"""A run's table of contents: its coordinates, and which artifact holds each result.

It is written before work starts, so that an unfinished run can be opened for what it has.
"""

import os
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from gridcomb.errors import InputError
from gridcomb.store.folder import INDEX, Store

FORMAT_VERSION = 2


class Fit(NamedTuple):
    """A classifier type on a member's or a joint's inputs."""

    classifier: str
    inputs: str

    @property
    def name(self) -> str:
        return f"{self.classifier}:{self.inputs}"

    def name_in(self, row: str) -> str:
        """Within a pool, a member's name says its type too."""
        return self.inputs if self.classifier == row else self.name


class RuleBatch(NamedTuple):
    """Combiners whose decisions share an artifact. Format 1 had one for each fold."""

    combiners: list[str]
    sizes: list[int]  # the values of `combiner_size` that it stands for
    keys: list[str]


class Cell(NamedTuple):
    repeat: int
    classifier: str
    train_size: int
    ensemble: str
    batches: list[RuleBatch]


class Fitted(NamedTuple):
    repeat: int
    classifier: str
    train_size: int
    inputs: str
    keys: list[str]


class Roster(BaseModel):
    members: list[Fit]
    joints: list[Fit]


class RuleEntry(BaseModel):
    base: str
    options: dict[str, Any]
    family: str
    trained: bool
    builtin: bool


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    attributes: dict[str, Any]
    truth: str = ""  # labels, groups, layout and feature sets
    metric: tuple[str, list[list[float]] | None] = ("error", None)  # with its costs
    images: str | None = None
    views: dict[str, str] = {}
    ids: str | None = None
    test_sets: dict[str, int] = {}  # their rows, where several were given
    n_test: int = 0  # rows of a given test set, which come last
    distortions: dict[str, int] = {}  # by classifier type
    learners: dict[str, dict[str, Any]] = {}  # the built-in ones, as a grid's variants
    # By repeat, then fold.
    splits: list[list[str]] = Field([], validation_alias=AliasChoices("splits", "parts"))
    seeds: list[int]  # by repeat
    train_sizes: list[int]
    labels_used: list[int]
    members: list[Fit] = []
    rosters: dict[str, dict[str, Roster]] = {}  # by classifier, then ensemble
    copy_seeds: dict[str, list[int]] = {}  # of a bagged or subspace member's inputs, by repeat
    inputs: dict[str, list[str]] = {}  # the feature sets behind each member and joint
    rules: dict[str, RuleEntry] = {}
    combiner_sizes: dict[int, int | None]
    fits: list[Fitted] = []
    cells: list[Cell] = []
    artifacts: list[str] = []  # all that the grid uses, intermediate ones included
    recipe: str = ""  # a digest of all the above, which saved results carry too

    def write(self, store: Store) -> None:
        self.recipe = self.digest()
        store.put_file(INDEX, self.model_dump_json().encode())

    def digest(self) -> str:
        return _digest(self.model_dump_json().encode())

    def stamp(self) -> dict[str, Any]:
        """The attributes of its results."""
        return self.attributes | {
            "format_version": self.format_version,
            "recipe": self.recipe,
            "folds": len(self.splits[0]),
        }

    @classmethod
    def read(cls, store: Store) -> Self:
        try:
            text = store.fs.cat_file(store.path(INDEX))
        except FileNotFoundError, NotADirectoryError:
            raise InputError(f"{store.address} is not a run: it has no {INDEX}") from None
        with suppress(ValidationError):
            check_format(Header.model_validate_json(text).format_version, store.address)
            if (index := cls.model_validate_json(text)).recipe == _digest(text):
                return index
        raise InputError(f"{store.address}/{INDEX} is damaged; run the grid again to rebuild it")


def _digest(text: bytes) -> str:
    """Of the text before `recipe`, which comes last, so that it holds in every format."""
    return sha256(text.rpartition(b',"recipe":')[0] + b"}").hexdigest()


class Header(BaseModel):
    format_version: int


class NewerFormat(InputError):
    pass


def check_format(version: int, where: str) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormat(
            f"{where} has format {version}, from a newer gridcomb; upgrade to open it"
        )


def checked_store(out: str | os.PathLike[str]) -> Store:
    """A folder that is empty, or that holds a run which this version may add to."""
    store = Store(out)
    store.check_ours()
    try:
        Index.read(store)
    except NewerFormat:
        raise
    except InputError:  # a new run, or an index that is about to be rebuilt
        pass
    return store
