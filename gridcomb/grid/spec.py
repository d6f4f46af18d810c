"""The grid file: its form, and the ways of giving one."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, field_validator, model_validator

from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import asked_metric, check_metric
from gridcomb.options import Options, read_toml

SHIPPED = Path(__file__).parents[1] / "grids"
PROTOCOL = ("validation", "validation_ratio", "resampling")
Size = Annotated[int, Field(gt=0, strict=True)] | Literal["all"]
Share = Annotated[float, Field(gt=0, le=1, strict=True)]
Variants = dict[str, dict[str, Any]]


class Axes(Options):
    """The [grid] table. What is left as None is chosen to suit the data."""

    train_sizes: list[Size | Share] | None = Field(None, min_length=1)
    features: list[Any] | None = Field(None, min_length=1)
    classifiers: list[Any] | None = Field(None, min_length=1)
    combiners: list[Any] | None = Field(None, min_length=1)
    ensembles: Literal["full", "all"] | Annotated[list[list[str]], Field(min_length=1)] = "full"
    joints: Literal["full", "each", "none"] = "full"
    combiner_sizes: list[Size] = Field(["all"], min_length=1)
    cross_validation: int | None = Field(None, ge=2, le=100)

    @field_validator(
        "train_sizes", "features", "classifiers", "combiners", "combiner_sizes", mode="before"
    )
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if not isinstance(value, list | tuple | range):
            return value if value is None or isinstance(value, Mapping) else [value]
        return [int(item) if isinstance(item, np.integer) else item for item in value]

    @field_validator("ensembles", mode="before")
    @classmethod
    def _lists_in_a_list(cls, value: Any) -> Any:
        if isinstance(value, list) and any(isinstance(item, str) for item in value):
            raise ValueError('each ensemble is a list of its own, as in [["a", "b"], ["a", "c"]]')
        return value


class Grid(Options):
    """A study, as a grid file describes it."""

    name: str = "grid"
    seed: int = Field(0, ge=0, strict=True)
    repeats: int | None = Field(None, ge=1, le=1000, strict=True)
    metric: str = "error"
    costs: Any = None
    data: DataSpec
    grid: Axes = Axes()
    classifiers: Variants = Field(default_factory=dict)
    features: Variants = Field(default_factory=dict)
    combiners: Variants = Field(default_factory=dict)
    _file: str = PrivateAttr("")
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def file(self) -> str:
        """Where it was read from, for messages; else empty."""
        return self._file

    @model_validator(mode="wrap")
    @classmethod
    def _with_metric(cls, values: Any, parse: Callable[[Any], Self]) -> Self:
        """The metric and its costs may stand in [grid] too. Costs alone ask for `cost`."""
        if isinstance(values, Mapping) and isinstance(axes := values.get("grid"), Mapping):
            moved = {key: axes[key] for key in ("metric", "costs") if key in axes}
            values = {**values, **moved, "grid": {k: v for k, v in axes.items() if k not in moved}}
        if isinstance(values, Mapping) and values.get("costs") is not None:
            values = {"metric": "cost", **values}
        grid = parse(values)
        check_metric(grid.metric, grid.costs)
        return grid

    @property
    def folder(self) -> Path:
        """Where its own modules are looked for."""
        return self._folder

    @field_validator("name")
    @classmethod
    def _names_one_folder(cls, name: str) -> str:
        if not name.strip(". ") or not name.isprintable() or set(name) & set("/\\"):
            raise ValueError(f"{name!r} cannot name a folder")
        return name

    @classmethod
    def of(cls, source: GridSource) -> Self:
        """From a Grid, a dict, a TOML file, or the name of a shipped grid."""
        if isinstance(source, cls):
            return source.at(source.folder)
        if isinstance(source, Mapping):
            return cls.parse(dict(source)).at(Path.cwd())
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"expected a grid file, a name, a dict or a Grid, not {source!r:.60}")
        path = grid_file(source)
        grid = cls.parse({"name": path.stem} | read_toml(path), str(source)).at(path.parent)
        grid._file = str(source)
        return grid

    @classmethod
    def for_data(cls, path: Path, **reading: Any) -> Self:
        """The default grid for a data file or folder; `reading` holds other keys of [data]."""
        name = path.resolve().name.lstrip(".").partition(".")[0]
        grid = {"name": "".join(filter(str.isprintable, name)).strip() or "grid"}
        return cls.of(grid | {"data": {"train": path, **reading}})

    def with_metric(self, metric: str | None, costs: Any) -> Self:
        """Judged by another metric, or under other costs. Costs alone ask for the metric `cost`."""
        if metric is None and costs is None:
            return self
        costs = self.costs if costs is None else costs
        return self.model_copy(update={"metric": asked_metric(metric, costs), "costs": costs})

    def toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.describe())

    def at(self, folder: Path) -> Self:
        """With its relative paths taken from `folder`."""
        grid = self.model_copy(update={"data": self.data.resolved(folder)})
        grid._folder = folder.absolute()
        return grid

    def describe(self) -> dict[str, Any]:
        """As JSON and TOML can hold it; objects are given by their repr."""
        values = {name: plain(value) for name, value in self if value is not None}
        # A key that was given decides the protocol, even at its default value.
        named = {
            key: getattr(self.data, key) for key in PROTOCOL if key in self.data.model_fields_set
        }
        data = self.data.describe() | plain(named)
        return {name: value for name, value in values.items() if value != {}} | {"data": data}


GridSource = Grid | Mapping[str, Any] | str | os.PathLike[str]


def shipped_grids() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def is_data(source: str) -> bool:
    """Whether `source` is a data file or folder. A shipped grid outranks a folder of its name."""
    path = Path(source)
    return path.exists() and path.suffix.lower() != ".toml" and source not in shipped_grids()


def grid_file(source: str | os.PathLike[str]) -> Path:
    if Path(source).is_file():
        return Path(source)
    if (name := os.fspath(source)) in shipped_grids():
        return shipped_grids()[name]
    if Path(source).suffix or len(Path(source).parts) > 1:
        raise InputError(f"{name}: no such file")
    raise unknown("grid", name, shipped_grids())


def plain(value: Any) -> Any:
    if isinstance(value, DataSpec):
        return value.describe()
    if isinstance(value, Options | Mapping):
        return {str(key): plain(item) for key, item in dict(value).items() if item is not None}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    return getattr(value, "name", None) or repr(value)
