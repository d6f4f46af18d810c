"""One fitted classifier, with the way from feature sets to its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.errors import InputError, unknown
from gridcomb.features.scaling import Scale, Scaler, fit_scaler
from gridcomb.features.table import FeatureSet, extract
from gridcomb.options import Options
from gridcomb.packing import packable

THESIS_SETS = ["projections", "profiles", "rings", "kirsch"]


@packable
class View(Options):
    """A table's own columns, or one of its views, as a feature set."""

    base: str
    scale: Scale = "standard"


Source = FeatureSet | View


def default_sets(dataset: Dataset) -> list[str]:
    return list(dataset.views) or THESIS_SETS


def source_for(dataset: Dataset, base: str, /, **options: Any) -> Source:
    """The feature set called `base`, among those that this data has."""
    if dataset.images is not None:
        return FeatureSet.parse({**options, "base": base})
    if base in THESIS_SETS and base not in dataset.views:
        raise InputError(f"{base!r} needs images, but the data is a table; see `image_shape`")
    if base not in dataset.views:
        raise unknown("feature set", base, dataset.views)
    return View.parse({**options, "base": base})


def tables_of(
    sources: Mapping[str, Source], views: Mapping[str, np.ndarray], images: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each feature set's unscaled values."""
    if images is None:
        return {name: views[source.base] for name, source in sources.items()}
    sets = [source for source in sources.values() if isinstance(source, FeatureSet)]
    return dict(zip(sources, extract(images, sets), strict=True))


@packable
@dataclass(frozen=True)
class Inputs:
    """Scales tables block by block, joins them, and keeps a random subspace's columns."""

    scalers: list[Scaler]
    columns: np.ndarray | None = None

    @classmethod
    def fit(cls, blocks: Sequence[np.ndarray], scales: Sequence[Scale]) -> Self:
        return cls([fit_scaler(*pair) for pair in zip(blocks, scales, strict=True)])

    def __call__(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        scaled = [scaler(block) for scaler, block in zip(self.scalers, blocks, strict=True)]
        X = scaled[0] if len(scaled) == 1 else np.hstack(scaled)
        return X if self.columns is None else X.take(self.columns, axis=1)


@packable
@dataclass(frozen=True)
class Member:
    sets: list[str]
    inputs: Inputs
    classifier: Any

    def input(self, tables: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.inputs([tables[name] for name in self.sets])
