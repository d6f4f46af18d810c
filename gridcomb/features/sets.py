"""Feature sets: the named tables of values that classifiers learn from."""

from collections.abc import Mapping
from functools import partial
from inspect import isfunction
from typing import Any, ClassVar, Self

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.errors import InputError, unknown
from gridcomb.features.derived import Components, Own, OwnFunction, OwnTransformer
from gridcomb.features.table import FAMILIES, ImageFeatures, extract
from gridcomb.features.views import View
from gridcomb.importing import import_lock, imported, is_import_path
from gridcomb.options import Options
from gridcomb.packing import packable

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


FeatureSet = ImageFeatures | View | Images | Components | OwnFunction | OwnTransformer


def default_sets(dataset: Dataset) -> list[str]:
    return [*(() if dataset.images is None else IMAGE_SETS), *dataset.views]


def feature_set_for(dataset: Dataset, base: Any, /, **options: Any) -> FeatureSet:
    """The feature set called `base`, among those that this data has; or the user's own code."""
    if isinstance(base, str) and base in dataset.views:
        return View.of(dataset, base, **options)
    if not isinstance(base, str) or is_import_path(base):
        return _own(dataset, imported(base) if isinstance(base, str) else base, **options)
    if base == "pca":
        return Components.parse(options | {"of": _source(dataset, options.get("of"))})
    if dataset.images is not None and (base in FAMILIES or not dataset.views):
        return ImageFeatures.parse({**options, "base": base})
    if base in FAMILIES and base != "raw":
        raise InputError(f"{base!r} needs images, but the data is a table; see `image_shape`")
    raise unknown("feature set", base, [*dataset.views, "pca"])


def _source(dataset: Dataset, name: Any, **options: Any) -> FeatureSet:
    """What a derived set is made from: by default the pixels, or a table's only view."""
    if name is None and dataset.images is None and len(dataset.views) > 1:
        raise InputError(f"say with `of` which view it takes: {', '.join(dataset.views)}")
    if name == IMAGES and dataset.images is not None:
        return Images()
    name = name or ("raw" if dataset.images is not None else next(iter(dataset.views)))
    if not isinstance(name, str) or (name not in dataset.views and name not in FAMILIES):
        raise InputError(
            f"of: {unknown('view or feature family', name, [*dataset.views, *FAMILIES])}"
        )
    return feature_set_for(dataset, name, **options)


def _own(dataset: Dataset, code: Any, /, of: Any = None, **options: Any) -> FeatureSet:
    """Options that are not ours are the function's keywords, or the transformer's parameters."""
    with import_lock:
        from sklearn.base import BaseEstimator, clone
        from sklearn.preprocessing import FunctionTransformer
        from sklearn.utils import get_tags

    ours = {key: options.pop(key) for key in options.keys() & {"scale"}}
    pictured = of is None and dataset.images is not None
    if isfunction(getattr(code, "py_func", code)) or isinstance(code, partial):
        source = _source(dataset, IMAGES if pictured else of)
        return OwnFunction.parse({"code": partial(code, **options), "of": source} | ours)
    is_class = isinstance(code, type) and issubclass(code, BaseEstimator)
    if not hasattr(code, "fit_transform") or not (is_class or isinstance(code, BaseEstimator)):
        raise InputError(f"{code!r:.60} is neither a function nor a scikit-learn transformer")
    try:
        transformer = code(**options) if is_class else clone(code).set_params(**options)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None
    if pictured:
        whole = get_tags(transformer).input_tags.three_d_array
        whole |= isinstance(transformer, FunctionTransformer)
        source = Images() if whole else _source(dataset, None, scale="none")
    else:
        source = _source(dataset, of)
    classes = tuple(dataset.classes.tolist())
    return OwnTransformer.parse({"code": transformer, "of": source, "classes": classes} | ours)


def measured_by(one: FeatureSet) -> ImageFeatures | View | Images | OwnFunction:
    """The set that gives its table. What must be learnt from rows is left to its `fit`."""
    return measured_by(one.of) if isinstance(one, Components | OwnTransformer) else one


def is_pictured(one: FeatureSet) -> bool:
    """Whether its values come from the images."""
    return is_pictured(one.of) if isinstance(one, Components | Own) else not isinstance(one, View)


def is_builtin(one: FeatureSet) -> bool:
    return getattr(one, "builtin", True)


def tables_of(
    sets: Mapping[str, FeatureSet], views: Mapping[str, np.ndarray], images: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each feature set's unscaled values."""
    sources = {name: measured_by(one) for name, one in sets.items()}
    families = {name: one for name, one in sources.items() if isinstance(one, ImageFeatures)}
    tables: dict[str, Any] = dict.fromkeys(sets, images)
    if families and images is not None:
        tables |= dict(zip(families, extract(images, list(families.values())), strict=True))
    for name, one in sources.items():
        if isinstance(one, View):
            tables[name] = views[one.base]
        elif isinstance(one, OwnFunction):
            tables[name] = one.measure(tables_of({name: one.of}, views, images)[name])
    return tables
