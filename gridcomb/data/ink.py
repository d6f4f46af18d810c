"""Grey values to ink: 0 is background and 255 full ink, on one canvas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.errors import InputError
from gridcomb.packing import packable

_FAINT = 24  # less contrast than this, in grey levels, is a blank page and its noise
_STRONG = 224  # more than this is full ink already


@packable("Ink")
@dataclass(frozen=True)
class Ink:
    """How a source's grey values become 0 for background and 255 for full ink."""

    dark: bool
    drawn: bool  # marks on plain ground, so that an image file can show its own polarity
    span: tuple[float, float] | None  # of the values in arrays; None if learnt from image files

    def check(self) -> None:
        if self.span is not None:
            require_floats(np.array(self.span, float), (2,), "layout, ink")


def learn_ink(images: np.ndarray | list[np.ndarray], ink: str | None) -> Ink:
    """Polarity and range from training images; `ink` is the user's word on the polarity."""
    sample = images[:: max(1, len(images) // 300)]
    span = None if isinstance(images, list) else (float(images.min()), float(images.max()))
    grounds = np.array([_ground(image) for image in sample])
    drawn = bool(np.mean(grounds != 0) >= 0.5)
    if ink is not None:
        return Ink(ink == "dark", drawn and span is not None, span)
    if drawn:
        return Ink(bool(grounds.sum() > 0), True, span)
    # Marks that fill their frame: the ink is dark only if the edge and the whole are both light.
    middle = np.mean(span or (0, 255))
    edge, whole = np.mean([(_edge(image).mean(), image.mean()) for image in sample], axis=0)
    return Ink(bool(min(edge, whole) > middle), False, span)


def _edge(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[1:-1, 0], image[1:-1, -1]])


def _ground(image: np.ndarray) -> int:
    """1 for a plain light ground, -1 for a plain dark one, 0 where the image does not tell."""
    light = image > (float(image.min()) + float(image.max())) / 2
    edge, whole = _edge(light).mean(), light.mean()
    return int(edge > 0.85 and whole > 0.6) - int(edge < 0.15 and 0 < whole < 0.4)


def from_array(images: np.ndarray, ink: Ink, where: str) -> np.ndarray:
    """Images in the range of values that training had."""
    assert ink.span is not None
    low, high = ink.span
    least, most = float(images.min()), float(images.max())
    beyond = high > low and max(most - high, low - least) > 2 * (high - low)
    if beyond or (high - low > 8 and least >= 0 and most <= 1 and (images % 1).any()):
        raise InputError(
            f"{where}: pixel values run from {least:g} to {most:g}, "
            f"but those of the training images from {low:g} to {high:g}"
        )
    if ink.span == (0, 255) and images.dtype == np.uint8:
        return 255 - images if ink.dark else images
    result = np.empty(images.shape, np.uint8)
    step = max(1, 2**20 // images[0].size)
    for start in range(0, len(images), step):
        share = (images[start : start + step].astype(float) - low) / (high - low or 1)
        result[start : start + step] = np.rint(255 * (1 - share if ink.dark else share).clip(0, 1))
    return result


def from_pictures(pictures: Sequence[np.ndarray], ink: Ink, shape: tuple[int, int]) -> np.ndarray:
    """Grey pictures of any size, each scaled to fit `shape` and centred on it."""
    from PIL import Image, ImageOps

    result = np.empty((len(pictures), *shape), np.uint8)
    for i, picture in enumerate(pictures):
        marks = _marks(picture, ink)
        if marks.shape != shape:
            scale = min(shape[0] / marks.shape[0], shape[1] / marks.shape[1])
            height, width = (max(1, round(side * scale)) for side in marks.shape)
            fitted = Image.fromarray(marks).resize((width, height), Image.Resampling.BICUBIC)
            top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
            margins = (left, top, shape[1] - width - left, shape[0] - height - top)
            marks = np.asarray(ImageOps.expand(fitted, margins))
        result[i] = marks
    return result


def _marks(picture: np.ndarray, ink: Ink) -> np.ndarray:
    if not ink.drawn:
        return 255 - picture if ink.dark else picture
    if np.ptp(picture) < _FAINT:
        return np.zeros_like(picture)
    ground = _ground(picture)
    marks = 255 - picture if (ground > 0 if ground else ink.dark) else picture
    # Grey paper and pale ink: stretch from the one to the other.
    paper = float(np.median(_edge(marks)) if ground else marks.min())
    full = float(marks.max()) if marks.max() - paper < _STRONG else 255
    return np.rint(((marks - paper) * (255 / (full - paper))).clip(0, 255)).astype(np.uint8)
