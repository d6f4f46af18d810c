"""The table of feature families, and the one way from images to their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from gridcomb.errors import InputError, unknown
from gridcomb.features import scaling
from gridcomb.features.contours import kirsch, profiles
from gridcomb.features.curves import apportion
from gridcomb.features.glyphs import Glyphs, preprocess
from gridcomb.features.images import check_images
from gridcomb.features.pooling import gradient, pooled
from gridcomb.features.projections import projections
from gridcomb.features.rings import rings
from gridcomb.features.scaling import Scale, Scaler, fit_scaler
from gridcomb.options import Options
from gridcomb.packing import packable

BATCH_PIXELS = 200_000  # so that a batch of glyphs stays in the processor's cache
SHARED = ("kfill", "slant", "threshold", "scale")  # options that `measure` is not given


@dataclass(frozen=True)
class Family:
    """One kind of features. It takes exactly the options that it has defaults for."""

    summary: str
    measure: Callable[..., np.ndarray] | None  # (glyphs, **its own options); None: the pixels
    defaults: Mapping[str, Any]
    version: int = 1  # raise it when the values change, so that stored ones are not reused


def _thesis(
    summary: str,
    measure: Callable[..., np.ndarray],
    sizes: Sequence[int],
    threshold: float = 0.35,
    **layout: Any,
) -> Family:
    """`sizes` are the numbers of values in the family's parts, unless `values` sets their sum."""

    def sized(glyphs: Glyphs, values: int | None) -> np.ndarray:
        return measure(glyphs, sizes if values is None else apportion(values, sizes), **layout)

    defaults = {"kfill": 0, "slant": "moment", "threshold": threshold, "scale": "standard"}
    return Family(summary, sized, defaults | {"values": None})


_fine = partial(_thesis, threshold=0.25)  # faint strokes lower the error of the four joined


def _thrice(*sizes: int) -> list[int]:
    return np.repeat(sizes, 3).tolist()


def _pooling(summary: str, measure: Callable[..., np.ndarray], **defaults: Any) -> Family:
    return Family(summary, measure, {"kfill": 0, "scale": "center", "power": 0.5, **defaults})


FAMILIES: dict[str, Family] = {
    "raw": Family("the pixels, or a table's own columns", None, {"scale": "center"}),
    "projections": _thesis(
        "ink along rows, columns and diagonals", projections, sizes=(7, 6, 5, 5)
    ),
    "profiles": _thesis("depth of the contour from each side", profiles, sizes=(6, 6, 5, 5, 4, 4)),
    "rings": _thesis(
        "ink in the sectors of rings round the centroid",
        rings,
        sizes=(4, 24, 16),
        radii=(0.2, 0.5),
    ),
    "kirsch": _thesis("edge directions along the contour", kirsch, sizes=_thrice(5, 5, 4, 4, 3, 3)),
    "projections-fine": _fine("finer projections", projections, sizes=(12, 10, 9, 9)),
    "profiles-fine": _fine("finer profiles", profiles, sizes=(10, 10, 8, 8, 7, 7)),
    "rings-fine": _fine(
        "finer rings", rings, sizes=(4, 12, 20, 20, 20), radii=(0.15, 0.35, 0.55, 0.75)
    ),
    "kirsch-fine": _fine("finer Kirsch directions", kirsch, sizes=_thrice(9, 9, 7, 7, 5, 5)),
    "gradient": _pooling(
        "Sobel directions, pooled on a grid",
        gradient,
        slant="none",
        placement="frame",
        cells=5,
        directions=8,
    ),
    "gradient-normalized": _pooling(
        "Sobel directions after slant and size normalisation",
        gradient,
        slant="moment",
        placement="moment",
        cells=5,
        directions=8,
    ),
    "pooled": _pooling(
        "ink pooled on a grid", pooled, slant="moment", placement="moment", cells=12
    ),
}


@packable("FeatureSet")
class ImageFeatures(Options):
    """A family with its options. Those left out take its defaults; those it lacks stay None."""

    base: str
    scale: Scale = "standard"
    kfill: int | None = None
    slant: Literal["thesis", "moment", "none"] | None = None
    threshold: float | None = Field(None, gt=0, lt=0.5)
    placement: Literal["frame", "moment", "bimoment"] | None = None
    cells: int | None = Field(None, ge=1, le=32)
    power: float | None = Field(None, ge=0.1, le=1)
    directions: Literal[4, 8, 12, 16] | None = None
    values: int | None = Field(None, ge=1, le=4096)

    @model_validator(mode="before")
    @classmethod
    def _take_defaults(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or not isinstance(values.get("base"), str):
            return values
        base = values["base"]
        if base not in FAMILIES:
            raise unknown("feature set", base, FAMILIES)
        defaults = {"base": base, **FAMILIES[base].defaults}
        given = {key: value for key, value in values.items() if value is not None}
        for key in given:
            if key in cls.model_fields and key not in defaults:
                has = ", ".join(FAMILIES[base].defaults)
                raise InputError(f"{base!r} has no option {key!r}; it takes {has}")
        return defaults | given

    @field_validator("kfill")
    @classmethod
    def _check_window(cls, side: int | None) -> int | None:
        if side and not 3 <= side <= 15:
            raise InputError(f"expected 0 (off) or a window's side from 3 to 15, not {side}")
        return side

    @property
    def recipe(self) -> Any:
        """All that its values depend on beside the images, as JSON."""
        unused = {"scale"} if self.values else {"scale", "values"}  # stored keys lack `values`
        return [self.model_dump(exclude=unused), FAMILIES[self.base].version]

    @property
    def encoding(self) -> Any:
        """All that `fit` depends on beside its rows, as JSON."""
        return [self.scale, scaling.VERSION]

    def measure(self, images: np.ndarray) -> np.ndarray:
        return extract(images, [self])[0]

    def fit(
        self, table: np.ndarray, y: np.ndarray, groups: np.ndarray | None
    ) -> tuple[Scaler, np.ndarray]:
        scaler = fit_scaler(table, self.scale)
        return scaler, scaler(table)


def feature_set(name: str, **options: Any) -> ImageFeatures:
    """The family called `name`, with `options` in place of its defaults."""
    return ImageFeatures.parse({**options, "base": name})


def feature_sets(listed: Any) -> tuple[ImageFeatures, ...]:
    """From one or several names, or mappings like {"base": "kirsch", "kfill": 3}."""
    listed = [listed] if isinstance(listed, str | Mapping | ImageFeatures) else listed
    if not isinstance(listed, Sequence | np.ndarray) or not len(listed):
        raise InputError(f"expected one or more feature sets, not {listed!r:.60}")
    return tuple(
        ImageFeatures.parse(
            dict(one) if isinstance(one, Mapping | ImageFeatures) else {"base": one}
        )
        for one in listed
    )


def extract(images: np.ndarray, sets: Sequence[ImageFeatures]) -> list[np.ndarray]:
    """A float32 table (sample, value) for each set, from uint8 images in which 0 is background."""
    check_images(images)
    if not len(images):
        return [np.empty((0, width(one, images.shape[1:])), np.float32) for one in sets]
    tables: list[np.ndarray] = []
    _, rows, columns = images.shape
    step = max(1, 2 * BATCH_PIXELS // ((rows + 4) * (rows + columns + 4)))
    for start in range(0, len(images), step):
        parts = _measure(images[start : start + step], sets)
        tables = tables or [np.empty((len(images), part.shape[1]), np.float32) for part in parts]
        for table, part in zip(tables, parts, strict=True):
            table[start : start + step] = part
    return tables


def width(features: ImageFeatures, image_shape: Sequence[int]) -> int:
    """How many values `features` gives for an image of this (height, width)."""
    if FAMILIES[features.base].measure is None:
        return int(np.prod(image_shape))
    return _measure(np.zeros((1, 1, 1), np.uint8), [features])[0].shape[1]


def _measure(images: np.ndarray, sets: Sequence[ImageFeatures]) -> list[np.ndarray]:
    prepared: dict[tuple[Any, ...], Glyphs] = {}
    parts = []
    for one in sets:
        family = FAMILIES[one.base]
        if family.measure is None:
            parts.append(images.reshape(len(images), -1) / np.float32(255))
            continue
        recipe = one.kfill or 0, one.slant or "none", one.threshold or 0.35
        if recipe not in prepared:
            prepared[recipe] = preprocess(images, *recipe)
        own = {key: getattr(one, key) for key in family.defaults if key not in SHARED}
        parts.append(family.measure(prepared[recipe], **own))
    return parts
