"""Grey values to ink: 0 is background and 255 full ink, on one canvas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridcomb.checking import require_floats
from gridcomb.data.characters.style import Style
from gridcomb.errors import InputError
from gridcomb.packing import packable

_FAINT = 24  # less contrast than this, in grey levels, is a blank page and its noise
_STRONG = 224  # more than this is full ink already
USUAL_SPANS = (0, 1), (-1, 1), (0, 255), (0, 65535)


@packable("Ink")
@dataclass(frozen=True)
class Ink:
    """How a source's grey values become 0 for background and 255 for full ink."""

    dark: bool
    drawn: bool  # marks on plain ground, so that an image file can show its own polarity
    span: tuple[float, float] | None  # of the values in arrays; None if learnt from image files
    style: Style | None = None  # None: whole pictures are used, and no character is looked for
    corners: float | None = None  # the share of training images' corners that hold ink
    white: float | None = None  # in files of over 8 bits; None: each file's own highest value

    def check(self) -> None:
        numbers = np.array([*(self.span or (0, 0)), self.corners or 0, self.white or 0], float)
        require_floats(numbers, (4,), "layout, ink")
        if self.style is not None:
            self.style.check()


def learn_ink(images: np.ndarray | list[np.ndarray], ink: str | None) -> Ink:
    """Polarity and range from training images; `ink` is the user's word on the polarity."""
    sample = images[:: max(1, len(images) // 300)]
    span = None if isinstance(images, list) else (float(images.min()), float(images.max()))
    grounds = np.array([ground_of(image) for image in sample])
    drawn = bool(np.mean(grounds != 0) >= 0.5)
    if ink is not None:
        return Ink(ink == "dark", drawn and span is not None, span)
    if drawn:
        return Ink(bool(grounds.sum() > 0), True, span)
    # Marks that fill their frame: the ink is dark only if the edge and the whole are both light.
    middle = np.mean(span or (0, 255))
    edge, whole = np.mean([(_edge(image).mean(), image.mean()) for image in sample], axis=0)
    return Ink(bool(min(edge, whole) > middle), False, span)


def _edge(images: np.ndarray) -> np.ndarray:
    sides = images[..., 0, :], images[..., -1, :], images[..., 1:-1, 0], images[..., 1:-1, -1]
    return np.concatenate(sides, axis=-1)


def inked_corners(marks: np.ndarray) -> np.ndarray:
    """For each image, the share of its four corners that hold ink."""
    return np.mean(marks[:, [0, 0, -1, -1], [0, -1, 0, -1]] > 127, axis=1)


def are_negatives(marks: np.ndarray) -> np.ndarray:
    """For each image, whether its ground is where full ink should be."""
    return (inked_corners(marks) == 1) & (np.mean(_edge(marks) > 127, axis=1) > 0.7)


def ground_of(image: np.ndarray) -> int:
    """1 for a plain light ground, -1 for a plain dark one, 0 where the image does not tell."""
    light = image > (float(image.min()) + float(image.max())) / 2
    edge, whole = _edge(light).mean(), light.mean()
    return int(edge > 0.85 and whole > 0.6) - int(edge < 0.15 and 0 < whole < 0.4)


def from_array(images: np.ndarray, ink: Ink, where: str) -> np.ndarray:
    """Images in the range of values and the polarity that training had."""
    assert ink.span is not None
    low, high = ink.span
    least, most = float(images.min()), float(images.max())
    beyond = high > low and max(most - high, low - least) > 2 * (high - low)
    shrunk = high - low > 8 and least >= 0 and most <= 1
    if ink.corners is not None:  # models that know their corners are held to closer limits
        beyond = beyond or (high > low and low - least > 0.75 * (high - low) and low >= 0 > least)
        shrunk = shrunk or high - low > 16 * (most - least)
    if beyond or (shrunk and (images % 1).any()):
        raise InputError(
            f"{where}: pixel values run from {least:g} to {most:g}, "
            f"but those of the training images from {low:g} to {high:g}"
        )
    marks = grey_levels(images, low, high, ink.dark)
    refuse_negatives(marks, ink, where)
    return marks


def refuse_negatives(marks: np.ndarray, ink: Ink, where: str) -> None:
    """Refuse images whose ground is the opposite of the plain one that training had."""
    if ink.corners is not None and ink.corners < 0.05 and are_negatives(marks).mean() > 0.5:
        ground, other = ("light", "dark") if ink.dark else ("dark", "light")
        raise InputError(
            f"{where}: these images have a {other} ground, but the training images had a "
            f"{ground} one; invert them"
        )


def usual_span(images: np.ndarray) -> tuple[float, float]:
    """The first usual range that holds all these values, or else their own."""
    least, most = float(images.min()), float(images.max())
    return next(((a, b) for a, b in USUAL_SPANS if a <= least and most <= b), (least, most))


def grey_levels(images: np.ndarray, low: float, high: float, invert: bool = False) -> np.ndarray:
    """Values from `low` to `high` as uint8."""
    if (low, high) == (0, 255) and images.dtype == np.uint8:
        return 255 - images if invert else images
    result = np.empty(images.shape, np.uint8)
    step = max(1, 2**20 // images[0].size)
    for start in range(0, len(images), step):
        share = (images[start : start + step].astype(float) - low) / (high - low or 1)
        result[start : start + step] = np.rint(255 * (1 - share if invert else share).clip(0, 1))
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
    ground = ground_of(picture)
    marks = 255 - picture if (ground > 0 if ground else ink.dark) else picture
    # Grey paper and pale ink: stretch from the one to the other.
    paper = float(np.median(_edge(marks)) if ground else marks.min())
    full = float(marks.max()) if marks.max() - paper < _STRONG else 255
    return np.rint(((marks - paper) * (255 / (full - paper))).clip(0, 255)).astype(np.uint8)
