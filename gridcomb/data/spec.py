"""The [data] table of a grid file."""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gridcomb.data.limits import LIMITS
from gridcomb.options import Options

Positive = Annotated[int, Field(gt=0)]


class ColumnFile(Options):
    """Labels or groups kept in a file of their own, by id or row for row with the data."""

    file: Path
    column: int | str | None = None
    test: Path | None = None


class DataSpec(Options):
    """Where the samples are, how to read them and how to split them."""

    name: str | None = None
    train: Any = None
    test: Any = None
    tests: dict[str, Any] | None = None  # several test sets, by name
    splits: Any = None  # each split's test rows: an array's name, a file, the values, or False
    views: dict[str, Any] | None = None  # a source each; beside `train`, groups of its columns
    test_views: dict[str, Any] | None = None
    label: Any = None  # a column, a ColumnFile or the values themselves; likewise `groups`
    groups: Any = None
    ignore: list[int | str] = Field(default_factory=list)
    keep: list[int | str] = Field(default_factory=list)  # columns that look like identifiers
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    image_shape: tuple[Positive, Positive] | None = None
    ink: Literal["dark", "light"] | None = None
    characters: bool | None = None  # whether to find a character in each picture; None: tell

    validation: int | float = 1 / 6
    validation_ratio: Annotated[float, Field(gt=0)] | None = None
    resampling: Literal["holdout", "k-fold", "leave-one-out", "bootstrap"] = "holdout"
    folds: Annotated[int, Field(ge=2, le=LIMITS["splits"])] = 5  # or bootstrap draws

    @field_validator("label", "groups")
    @classmethod
    def _column_or_file(cls, value: Any) -> Any:
        if isinstance(value, bool | float):
            raise ValueError(f"expected a column's name or index, not {value!r}")
        if isinstance(value, Integral):
            return int(value)
        if isinstance(value, os.PathLike):
            value = {"file": value}
        return ColumnFile.parse(value) if isinstance(value, Mapping) else value

    @field_validator("validation")
    @classmethod
    def _count_or_fraction(cls, value: float) -> float:
        if value <= 0 or (value >= 1 and not isinstance(value, int)):
            raise ValueError(f"expected a count, or a fraction between 0 and 1, not {value!r}")
        return value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        own = self.train is not None or bool(self.views)
        if not own and self.name is None:
            raise ValueError("give `name`, `train` or `views`")
        if self.name is not None and (self.train is not None or self.test is not None):
            raise ValueError("give either `name` or your own `train` and `test`, not both")
        if self.test_views and (self.test is not None or not self.view_sources):
            raise ValueError("`test_views` goes with one file per view, in place of `test`")
        if self.tests and (self.test is not None or self.test_views):
            raise ValueError("give `tests` in place of `test` or `test_views`")
        if self.tests and any(
            one.test for one in (self.label, self.groups) if isinstance(one, ColumnFile)
        ):
            raise ValueError("each of `tests` must hold its own labels and groups")
        published = self.splits is not None and self.splits is not False
        if published and (self.has_test or self.resampling != "holdout"):
            raise ValueError("`splits` gives the test rows, in place of a test set or `resampling`")
        if self.views and self.image_shape and not self.view_sources:
            raise ValueError(
                "`image_shape` goes with a source for each view, not with groups of columns"
            )
        return self

    @property
    def has_test(self) -> bool:
        return self.test is not None or bool(self.tests or self.test_views)

    @property
    def view_sources(self) -> bool:
        """Whether `views` holds the samples themselves, and not groups of columns."""
        return self.train is None and self.name is None

    def resolved(self, base: Path) -> Self:
        """The same, with relative paths taken from the folder `base`."""

        def place(value: Any) -> Any:
            if isinstance(value, ColumnFile):
                paths = {"file": place(value.file), "test": place(value.test)}
                return value.model_copy(update=paths)
            if isinstance(value, Mapping):
                return {key: place(item) for key, item in value.items()}
            if isinstance(value, list) and all(isinstance(v, str | os.PathLike) for v in value):
                return [place(item) for item in value]
            if isinstance(value, str | os.PathLike):
                return (base / os.path.expanduser(value)).absolute()  # noqa: PTH111
            return value

        keys = ["train", "test", "tests", "test_views", *["views"] * self.view_sources]
        update = {key: place(getattr(self, key)) for key in keys}
        for key in ("label", "groups"):
            value = getattr(self, key)
            if isinstance(value, str) and Path(value).suffix and place(value).is_file():
                value = ColumnFile(file=Path(value))
            update[key] = place(value) if isinstance(value, ColumnFile) else value
        if isinstance(self.splits, str | os.PathLike) and place(self.splits).is_file():
            update["splits"] = place(self.splits)
        return self.model_copy(update=update)

    def describe(self) -> dict[str, Any]:
        """What differs from the defaults, as JSON and TOML can hold it."""
        return _plain(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Options):
        fields = type(value).model_fields
        given = {key: _plain(item) for key, item in value if item is not None}
        return {
            key: item
            for key, item in given.items()
            if item != fields[key].get_default(call_default_factory=True)
        }
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        flat = all(isinstance(item, str | Integral) for item in value)
        if flat or len(value) <= 2:
            return [int(item) if isinstance(item, Integral) else _plain(item) for item in value]
        return f"<list of {len(value)}>"
    return f"<{type(value).__name__} of shape {getattr(value, 'shape', ())}>"
