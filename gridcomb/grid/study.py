"""A grid checked against its data, with every name resolved and every default chosen."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from gridcomb.classifiers.table import Learner
from gridcomb.data.dataset import Dataset
from gridcomb.data.load import load
from gridcomb.data.splits import cross_validated, split
from gridcomb.errors import InputError, about, unknown
from gridcomb.features.derived import OwnTransformer
from gridcomb.features.sets import (
    FeatureSet,
    default_sets,
)
from gridcomb.grid.defaults import default_classifiers, with_protocol
from gridcomb.grid.members import (
    check_together,
    distinct,
    distortions_of,
    name_of,
    resolve_classifiers,
    resolve_feature_set,
)
from gridcomb.grid.rules import GridRule, resolve_rules
from gridcomb.grid.spec import Grid
from gridcomb.importing import importing_from
from gridcomb.metrics.table import Metric, metric_for
from gridcomb.runs.variables import CELL
from gridcomb.splitting import Split

MAX_SETS_FOR_ALL = 12
MAX_CELLS = 5_000_000


@dataclass(frozen=True)
class Study:
    grid: Grid  # with its defaults filled in
    dataset: Dataset
    metric: Metric
    splits: list[list[Split]]  # by repeat, then fold
    sizes: list[int]
    features: dict[str, FeatureSet]
    types: dict[str, Learner]
    distortions: dict[str, int]  # by type: the bent copies of each training image
    rows: dict[str, list[str]]  # each row of `classifier`, with the types that it pools
    ensembles: dict[str, list[str]]
    rules: dict[str, GridRule]
    combiner_sizes: dict[int, int | None]  # coordinate -> rows, None for all that a cell has

    def axes(self) -> dict[str, int]:
        """The length of each dimension of `error`."""
        axes = self.splits, self.rows, self.sizes, self.ensembles, self.rules, self.combiner_sizes
        return dict(zip(CELL, map(len, axes), strict=True))

    @property
    def cells(self) -> int:
        return math.prod(self.axes().values())

    def validation_rows(self, size: int, split: Split) -> int:
        if split.folds is not None:
            return size
        if (ratio := self.grid.data.validation_ratio) is None:
            return len(split.validation)
        return min(len(split.validation), max(len(self.dataset.classes), int(ratio * size)))

    def rows_for(self, size: float | str) -> int:
        """The count that an entry of `train_sizes` stands for."""
        return _rows_for(size, *_bounds(self.splits, len(self.dataset.classes)))

    def labels_used(self, size: int) -> int:
        return size + (0 if self.grid.grid.cross_validation else self.fewest_validation_rows(size))

    def fewest_validation_rows(self, size: int) -> int:
        return min(self.validation_rows(size, one) for folds in self.splits for one in folds)


def seed_of(*path: int) -> int:
    return int(np.random.SeedSequence(path).generate_state(1)[0] >> 1)


def study_of(grid: Grid, folder: Path | None = None) -> Study:
    """Read the data and check the whole grid. Nothing is fitted or written."""
    with about(grid.file) if grid.file else nullcontext(), _importing(grid):
        return _study(grid, folder)


def check_names(grid: Grid) -> None:
    """Refuse what is wrong with a grid whatever its data."""
    with _importing(grid):
        _resolved(grid)


def _importing(grid: Grid) -> AbstractContextManager[None]:
    return importing_from(grid.folder, Path.cwd())


def _resolved(grid: Grid) -> tuple[dict[str, GridRule], dict[str, Learner], dict[str, list[str]]]:
    # Variants that are not listed are checked too, or a misspelt table would do nothing, unseen.
    resolve_rules(list(grid.combiners), grid.combiners)
    resolve_classifiers(list(grid.classifiers), grid)
    rules = resolve_rules(grid.grid.combiners, grid.combiners)
    return rules, *resolve_classifiers(grid.grid.classifiers or [], grid)


def _study(grid: Grid, folder: Path | None) -> Study:
    axes = grid.grid
    rules, types, rows = _resolved(grid)  # first: a misspelt name should not wait for the data
    dataset = load(grid.data, folder)
    for name in grid.features.keys() - set(map(name_of, axes.features or ())):
        resolve_feature_set(name, grid, dataset)
    listed_sets = axes.features or default_sets(dataset)
    names = distinct("features", [name_of(item) for item in listed_sets])
    features = {
        n: resolve_feature_set(n, grid, dataset, s) for n, s in zip(names, listed_sets, strict=True)
    }
    metric = metric_for(grid.metric, grid.costs, dataset.classes)
    listed = axes.classifiers or default_classifiers(dataset, len(names))
    if not types:
        types, rows = resolve_classifiers(listed, grid)
    # Folds would judge a transformer by rows that it has learnt from, and bagging by copies.
    learns = any(isinstance(one, OwnTransformer) for one in features.values())
    if not learns and not any(one.copies.resamples for one in types.values()):
        grid = with_protocol(grid, dataset)
    axes = grid.grid
    distortions = distortions_of(types, grid, features)
    check_together(types, features, axes.cross_validation)
    for name, one in types.items():
        with about(f"classifiers.{name}"):
            types[name] = one.checked(dataset.classes, dataset.images is not None, metric)
    repeats = grid.repeats or len(dataset.published or ()) or 1
    splits = [_splits(grid, dataset, repeat) for repeat in range(repeats)]
    sizes = _train_sizes(axes.train_sizes, splits, len(dataset.classes))
    filled = {"train_sizes": sizes, "features": names, "classifiers": listed}
    filled = {key: getattr(axes, key) or value for key, value in filled.items()}
    axes = axes.model_copy(update=filled | {"combiners": axes.combiners or list(rules)})
    grid = grid.model_copy(update={"grid": axes, "repeats": repeats})
    ensembles = ensembles_of(axes.ensembles, names)
    study = Study(
        grid,
        dataset,
        metric,
        splits,
        sizes,
        features,
        types,
        distortions,
        rows,
        ensembles,
        rules,
        {},
    )
    most = study.fewest_validation_rows(sizes[-1])
    study.combiner_sizes.update(combiner_sizes(axes.combiner_sizes, most))
    if (cells := study.cells * len(splits[0])) > MAX_CELLS:
        raise InputError(f"the grid has {cells:,} cells, with folds; the limit is {MAX_CELLS:,}")
    return study


def _splits(grid: Grid, dataset: Dataset, repeat: int) -> list[Split]:
    splits = split(dataset, grid.data, grid.seed, repeat)
    if k := grid.grid.cross_validation:
        return [cross_validated(dataset, one, k, seed_of(grid.seed, repeat)) for one in splits]
    return splits


def combiner_sizes(asked: Sequence[int | str], most: int) -> dict[int, int | None]:
    counts = sorted({most if size == "all" else int(size) for size in asked})
    if counts[-1] > most:
        raise InputError(
            f"grid.combiner_sizes: {counts[-1]:,} is more than the {most:,} validation samples"
        )
    if counts[0] < 2:
        raise InputError("grid.combiner_sizes: a combiner needs at least 2 samples")
    return {count: None if count == most and "all" in asked else count for count in counts}


def _train_sizes(
    asked: Sequence[float | str] | None, splits: list[list[Split]], n_classes: int
) -> list[int]:
    pool, least = _bounds(splits, n_classes)
    if asked is None:
        rounded = (int(float(f"{pool / share:.1g}")) for share in (27, 9, 3))
        return [*(size for size in rounded if size >= 5 * n_classes), pool]
    sizes = sorted({_rows_for(size, pool, least) for size in asked})
    if sizes[-1] > pool:
        raise InputError(
            f"grid.train_sizes: {sizes[-1]:,} is more than the {pool:,} training samples "
            "that are left after the validation and test sets"
        )
    if sizes[0] < least:
        raise InputError(
            f"grid.train_sizes: {sizes[0]} is too few for {n_classes} classes; the least is {least}"
        )
    return sizes


def _bounds(splits: list[list[Split]], n_classes: int) -> tuple[int, int]:
    """The most and the fewest training samples."""
    pool = min(len(one.train) for folds in splits for one in folds)
    return pool, min(pool, n_classes if splits[0][0].folds is None else 2 * n_classes)


def _rows_for(size: float | str, pool: int, least: int) -> int:
    """A share is raised to twice the fewest, so that one list of them suits every data set."""
    if isinstance(size, float):
        return min(pool, max(round(size * pool), 2 * least))
    return pool if size == "all" else int(size)


def ensembles_of(asked: str | list[list[str]], names: list[str]) -> dict[str, list[str]]:
    if asked == "all" and len(names) > MAX_SETS_FOR_ALL:
        raise InputError(f'grid.ensembles: "all" takes at most {MAX_SETS_FOR_ALL} feature sets')
    if isinstance(asked, str):
        counts = range(2, len(names)) if asked == "all" else []
        asked = [*(list(sets) for k in counts for sets in combinations(names, k)), names]
    for name in (name for sets in asked for name in distinct("ensembles", sets)):
        if name not in names:
            raise InputError(f"grid.ensembles: {unknown('feature set', name, names)}")
    ordered = ([name for name in names if name in sets] for sets in asked)
    return {"+".join(sets): sets for sets in ordered}
