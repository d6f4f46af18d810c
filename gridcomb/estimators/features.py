"""`Features`: images to a table, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.data.characters.redrawing import are_as_trained
from gridcomb.data.images import characters_of, learn_array
from gridcomb.data.ink import refuse_negatives
from gridcomb.data.readers.arrays import as_samples
from gridcomb.errors import InputError
from gridcomb.features.images import as_images, as_stack
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import extract, feature_sets, width


class ImageInput:
    """For estimators that take images, or flat rows and an `image_shape`."""

    image_shape: Sequence[int] | None
    characters: bool | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.positive_only = True
        return tags

    def _images(self, X: Any, *, reset: bool) -> np.ndarray:
        """uint8 images as the fitted parts take them. `reset` learns how from these."""
        X = self._stack(X, reset)
        if reset:
            images = as_images(X)
            ink, self.image_shape_ = learn_array(images, None, self.characters, None)
            # Grey levels are taken as they stand, so what is redrawn is given the same peak.
            self.ink_, self.peak_ = replace(ink, span=(0, 255)), int(images.max())
        style = self.ink_.style
        if style is None:
            if X.shape[1:] != self.image_shape_:
                raise InputError(f"fitted on images of {self.image_shape_}, given {X.shape[1:]}")
            images = images if reset else as_images(X)
            refuse_negatives(255 - images if self.ink_.dark else images, self.ink_, "X")
            return images
        if style.redraw_all or self.ink_.dark:
            return characters_of(X, self.ink_, self.image_shape_, "X")
        if X.shape[1:] == self.image_shape_ and X.min() >= 0:
            images = images if reset else as_images(X)
            odd = ~are_as_trained(images, self.ink_)
        else:
            images, odd = np.empty((len(X), *self.image_shape_), np.uint8), np.ones(len(X), bool)
        if odd.any():
            images = images.copy()
            redrawn = characters_of(X[odd], self.ink_, self.image_shape_, "X")
            images[odd] = np.rint(redrawn * np.float32(self.peak_ / 255))
        return images

    def _stack(self, X: Any, reset: bool) -> np.ndarray:
        """(sample, height, width). Characters may come at any size and in colour."""
        if not reset and self.ink_.style is not None and getattr(X, "ndim", 2) > 2:
            return as_samples(X, "X")
        X = validate_data(self, X, reset=reset, allow_nd=True)
        return as_stack(as_samples(X, "X") if X.ndim == 4 else X, self.image_shape)


class Features(ImageInput, TransformerMixin, BaseEstimator):
    """Feature sets of images, side by side in one float32 table.

    Parameters
    ----------
    sets : a name, or a sequence of names and of mappings like {"base": "kirsch", "kfill": 3}
    image_shape : (height, width), needed only where the images come as flat rows
    scale : whether to scale each set as its `scale` option says, by what `fit` saw
    characters : whether to find a character in each image; None tells from what `fit` sees

    Images are (sample, height, width). Where they show characters, later ones may have any size,
    range and polarity, and may be scans or photos.
    """

    def __init__(
        self,
        sets: str | Sequence[Any] = ("projections", "profiles", "rings", "kirsch"),
        *,
        image_shape: Sequence[int] | None = None,
        scale: bool = False,
        characters: bool | None = None,
    ) -> None:
        self.sets = sets
        self.image_shape = image_shape
        self.scale = scale
        self.characters = characters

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
