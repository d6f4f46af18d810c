"""What counts as a stack of images."""

from collections.abc import Sequence

import numpy as np

from gridcomb.errors import InputError

MAX_SIDE = 4096


def check_images(images: np.ndarray) -> None:
    """Refuse all but uint8 (sample, height, width); the compiled loops check no bounds."""
    if images.ndim != 3 or images.dtype != np.uint8:
        raise InputError(
            "images must be uint8 with shape (sample, height, width), "
            f"not {images.dtype} with shape {images.shape}"
        )
    _, height, width = images.shape
    if not (1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE):
        raise InputError(f"images are {height} x {width}; each side must be 1 to {MAX_SIDE} pixels")


def as_stack(X: np.ndarray, image_shape: Sequence[int] | None) -> np.ndarray:
    """Images or flat rows as (sample, height, width)."""
    if image_shape is not None:
        if len(image_shape) != 2 or X.shape[1:] not in [(np.prod(image_shape),), (*image_shape,)]:
            raise InputError(f"samples of shape {X.shape[1:]} do not fit image_shape={image_shape}")
        X = X.reshape(len(X), *image_shape)
    if X.ndim != 3:
        raise InputError(
            f"expected images (sample, height, width), not shape {X.shape}; "
            "for flat rows, give image_shape=(height, width)"
        )
    return X


def as_images(X: np.ndarray) -> np.ndarray:
    """Finite, numeric images as uint8.

    Whole numbers up to 255 are grey levels as they stand. An image with values up to 1, or
    beyond 255, is brought to that range. Each image is judged alone, never by its batch.
    """
    if X.dtype == np.uint8:
        return X
    if X.min() < 0:
        raise InputError("Negative values in data: pixels run from 0 (background) upwards (ink)")
    peak = X.max(axis=(1, 2), keepdims=True).astype(np.float64)
    factor = 255 / np.where(peak <= 1, 1, np.maximum(peak, 255))
    images = np.empty(X.shape, np.uint8)
    step = max(1, 2**20 // X[0].size)
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        images[rows] = np.rint(X[rows] * factor[rows])
    return images
