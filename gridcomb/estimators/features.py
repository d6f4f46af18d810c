"""`Features`: images to a table, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.errors import InputError
from gridcomb.features.images import as_images
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import extract, feature_sets, width


class ImageInput:
    """For estimators that take images, or flat rows and an `image_shape`."""

    image_shape: Sequence[int] | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.positive_only = True
        return tags

    def _images(self, X: Any, *, reset: bool) -> np.ndarray:
        images = as_images(validate_data(self, X, reset=reset, allow_nd=True), self.image_shape)
        if reset:
            self.image_shape_ = images.shape[1:]
        elif images.shape[1:] != self.image_shape_:
            raise InputError(f"fitted on images of {self.image_shape_}, given {images.shape[1:]}")
        return images


class Features(ImageInput, TransformerMixin, BaseEstimator):
    """Feature sets of images, side by side in one float32 table.

    Parameters
    ----------
    sets : a name, or a sequence of names and of mappings like {"base": "kirsch", "kfill": 3}
    image_shape : (height, width), needed only where the images come as flat rows
    scale : whether to scale each set as its `scale` option says, by what `fit` saw

    Images are (sample, height, width), with 0 for background and larger values for ink.
    """

    def __init__(
        self,
        sets: str | Sequence[Any] = ("projections", "profiles", "rings", "kirsch"),
        *,
        image_shape: Sequence[int] | None = None,
        scale: bool = False,
    ) -> None:
        self.sets = sets
        self.image_shape = image_shape
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        self.sets_ = feature_sets(self.sets)
        images = self._images(X, reset=True)
        self.scalers_ = []
        if self.scale:
            tables = zip(extract(images, self.sets_), self.sets_, strict=True)
            self.scalers_ = [fit_scaler(table, one.scale) for table, one in tables]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        tables = extract(self._images(X, reset=False), self.sets_)
        for k, scaler in enumerate(self.scalers_):
            tables[k] = scaler(tables[k])
        return np.hstack(tables)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names like `kirsch_0`; a family listed twice goes on counting."""
        check_is_fitted(self)
        counts: dict[str, int] = {}
        names = []
        for one in self.sets_:
            start = counts.get(one.base, 0)
            counts[one.base] = start + width(one, self.image_shape_)
            names += [f"{one.base}_{j}" for j in range(start, counts[one.base])]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
