"""Feature sets: the named tables of values that classifiers learn from."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.errors import InputError, unknown
from gridcomb.features.table import FAMILIES, ImageFeatures, extract
from gridcomb.features.views import View
from gridcomb.options import Options
from gridcomb.packing import packable

THESIS_SETS = ["projections", "profiles", "rings", "kirsch"]
IMAGE_SETS = ["gradient", "gradient-normalized", "pooled", "kirsch"]  # by cross-validation
IMAGES = "images"


@packable("Images")
class Images(Options):
    """The images themselves, for a classifier that computes its own features.

    Nothing is learnt from them, so this is its own encoder.
    """

    encoding: ClassVar[str] = IMAGES

    def fit(self, table: np.ndarray, y: np.ndarray, groups: Any) -> tuple[Self, np.ndarray]:
        return self, table

    def __call__(self, table: np.ndarray) -> np.ndarray:
        return table

    def check(self) -> None:
        pass


FeatureSet = ImageFeatures | View | Images


def default_sets(dataset: Dataset) -> list[str]:
    return list(dataset.views) or IMAGE_SETS


def feature_set_for(dataset: Dataset, base: str, /, **options: Any) -> FeatureSet:
    """The feature set called `base`, among those that this data has."""
    if dataset.images is not None:
        return ImageFeatures.parse({**options, "base": base})
    if base in FAMILIES and base != "raw" and base not in dataset.views:
        raise InputError(f"{base!r} needs images, but the data is a table; see `image_shape`")
    if base not in dataset.views:
        raise unknown("feature set", base, dataset.views)
    return View.of(dataset, base, **options)


def tables_of(
    sets: Mapping[str, FeatureSet], views: Mapping[str, np.ndarray], images: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each feature set's unscaled values."""
    if images is None:
        return {name: views[one.base] for name, one in sets.items() if isinstance(one, View)}
    measured = {name: one for name, one in sets.items() if isinstance(one, ImageFeatures)}
    tables = extract(images, list(measured.values())) if measured else []
    return dict.fromkeys(sets, images) | dict(zip(measured, tables, strict=True))
