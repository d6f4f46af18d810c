"""A grid's feature sets and classifiers: from names, variants and objects to what is fitted."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from gridcomb.classifiers.distorting import check_distortions
from gridcomb.classifiers.table import CLASSIFIERS, Learner, learner, take_distortions
from gridcomb.data.dataset import Dataset
from gridcomb.errors import InputError, about, unknown
from gridcomb.features.derived import OwnTransformer
from gridcomb.features.sets import (
    IMAGES,
    FeatureSet,
    feature_set_for,
    is_builtin,
    is_pictured,
    tables_of,
)
from gridcomb.grid.spec import Grid, Variants
from gridcomb.models.member import check_encoded
from gridcomb.store.keys import fingerprint


def _variant[T](kind: str, name: str, variants: Variants, build: Callable[..., T]) -> T:
    settings = dict(variants.get(name, {}))
    with about(f"{kind}.{name}" if name in variants else f"grid.{kind}"):
        if set(name) & set("+#"):
            raise InputError(f"{name!r}: a name may not hold '+' or '#'")
        if kind == "classifiers" and not ("base" in settings or "." in name or name in CLASSIFIERS):
            raise InputError(f"{unknown('classifier', name, CLASSIFIERS)}; a new name needs `base`")
        return build(settings.pop("base", name), **settings)


def name_of(item: Any) -> str:
    if isinstance(item, Mapping | int | float | list):
        raise InputError(
            f"grid.features: expected a name, a function or a transformer, not {item!r}"
        )
    return item if isinstance(item, str) else getattr(item, "__name__", type(item).__name__)


def resolve_feature_set(name: str, grid: Grid, dataset: Dataset, item: Any = None) -> FeatureSet:
    if name == IMAGES and dataset.images is not None:
        raise InputError(f"features.{name}: that name stands for the images themselves")
    variants = grid.features
    if item is not None and not isinstance(item, str):
        variants = {name: {"base": item} | variants.get(name, {})}
    found = _variant("features", name, variants, partial(feature_set_for, dataset))
    if is_builtin(found):
        return found
    with about(f"features.{name}"):
        found = found.model_copy(update={"fingerprint": fingerprint((found.code, dataset.classes))})  # type: ignore[union-attr]
        _try_out(found, dataset)
    return found


def _try_out(own: FeatureSet, dataset: Dataset) -> None:
    """A fault in the user's function shows on a few rows, before any work."""
    few = {name: view[:8] for name, view in dataset.views.items()}
    try:
        tables_of({"own": own}, few, None if dataset.images is None else dataset.images[:8])
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{type(error).__name__}: {error}") from None


def resolve_classifiers(
    listed: Sequence[Any], grid: Grid
) -> tuple[dict[str, Learner], dict[str, list[str]]]:
    types: dict[str, Learner] = {}
    objects: dict[str, Any] = {}

    def resolve(item: Any) -> str:
        name = item if isinstance(item, str) else type(item).__name__
        if isinstance(item, Mapping | int | float | list):
            raise InputError(f"grid.classifiers: expected a name or a list of names, not {item!r}")
        if not isinstance(item, str):
            if objects.setdefault(name, item) is not item:
                raise InputError(f"grid.classifiers: two are called {name}; name them as variants")
            with about("grid.classifiers"):
                types[name] = learner(item)
        elif "." not in name and name not in (valid := [*CLASSIFIERS, *grid.classifiers]):
            raise InputError(f"grid.classifiers: {unknown('classifier', name, valid)}")
        elif name not in types:
            types[name] = _variant("classifiers", name, grid.classifiers, _learner)
        return name

    rows: dict[str, list[str]] = {}
    for entry in listed:
        items = entry if isinstance(entry, list | tuple) else [entry]
        pool = distinct("classifiers", [resolve(item) for item in items])
        rows |= {name: [name] for name in pool} | {"+".join(pool): pool}
    return types, rows


def _learner(base: Any, /, **settings: Any) -> Learner:
    check_distortions(take_distortions(base, settings))
    return learner(base, **settings)


def check_together(
    types: dict[str, Learner], features: dict[str, FeatureSet], folds: int | None
) -> None:
    for name, own in features.items():
        if folds and isinstance(own, OwnTransformer) and own.may_use_labels:
            raise InputError(
                f"features.{name}: a transformer that may learn from labels would have seen those "
                "of every fold; give it a validation set in place of `cross_validation`"
            )
    for name, one in types.items():
        with about(f"classifiers.{name}"):
            if one.type.builtin:
                check_encoded(features.values())
            if one.copies.resamples and folds:
                raise InputError(
                    "bagging needs a validation set, not cross_validation; use `subspace`"
                )


def distortions_of(
    types: dict[str, Learner], grid: Grid, features: dict[str, FeatureSet]
) -> dict[str, int]:
    counts = {
        n: take_distortions(t.base, dict(grid.classifiers.get(n, {}))) for n, t in types.items()
    }
    for name, count in counts.items():
        if count and not any(map(is_pictured, features.values())):
            raise InputError(
                f"classifiers.{name}: distortions need features of images; see `image_shape`"
            )
    return counts


def distinct(axis: str, names: Sequence[str]) -> list[str]:
    if not names:
        raise InputError(f"grid.{axis}: an inner list is empty")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"grid.{axis}: {name!r} is listed twice")
    return list(names)
