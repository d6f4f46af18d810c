"""Pictures and arrays of any size, range and polarity, as a model's own characters."""

import numpy as np

from gridcomb.data.characters.style import Style, are_clean
from gridcomb.data.ink import (
    USUAL_SPANS,
    Ink,
    are_negatives,
    from_pictures,
    grey_levels,
    inked_corners,
)

_BATCH_PIXELS = 2**20


def redraw_array(images: np.ndarray, ink: Ink, shape: tuple[int, int]) -> np.ndarray:
    """Clean images of the model's own shape keep their pixels, in its range and polarity."""
    assert ink.style is not None
    result = np.empty((len(images), *shape), np.uint8)
    step = max(1, _BATCH_PIXELS // images[0].size)
    for start in range(0, len(images), step):
        greys, out = as_grey(images[start : start + step], ink.span), result[start : start + step]
        done = np.zeros(len(greys), bool)
        if greys.shape[1:] == shape and not ink.style.redraw_all:
            out[:] = _positive(255 - greys if ink.dark else greys, ink)
            done = are_clean(out)
        for i in np.flatnonzero(~done):
            out[i] = _redraw(greys[i], ink.style, shape)
    return result


def redraw_picture(grey: np.ndarray, ink: Ink, shape: tuple[int, int]) -> np.ndarray:
    assert ink.style is not None
    if grey.shape == shape and not ink.style.redraw_all:
        marks = _positive(from_pictures([grey], ink, shape), ink)
        if are_clean(marks)[0]:
            return marks[0]
    return _redraw(grey, ink.style, shape)


def as_grey(images: np.ndarray, span: tuple[float, float] | None) -> np.ndarray:
    """Each image as uint8, from the training's range, a usual one, or else its own."""
    least, most = images.min(axis=(1, 2)).astype(float), images.max(axis=(1, 2)).astype(float)
    greys, left = np.zeros(images.shape, np.uint8), most > least
    for low, high in (span, *USUAL_SPANS) if span else USUAL_SPANS:
        slack = 0.1 * (high - low)
        fits = left & (least >= low - slack) & (most <= high + slack) & (most - least >= slack)
        if fits.any():
            greys[fits] = grey_levels(images[fits], low, high)
            left &= ~fits
    for i in np.flatnonzero(left):
        greys[i] = grey_levels(images[i], least[i], most[i])
    return greys


def are_as_trained(marks: np.ndarray, ink: Ink) -> np.ndarray:
    """For each image of the model's shape, whether it can stay as it is."""
    step = max(1, _BATCH_PIXELS // marks[0].size)
    batches = (marks[start : start + step] for start in range(0, len(marks), step))
    return np.concatenate([are_clean(batch) & ~_inverted(batch, ink) for batch in batches])


def _inverted(marks: np.ndarray, ink: Ink) -> np.ndarray:
    """Which are negatives. One that fills its frame shows this only in company."""
    assert ink.style is not None and ink.corners is not None
    if ink.style.dark is not None or ink.corners > 0.35:
        return np.zeros(len(marks), bool)
    corners = inked_corners(marks)
    return corners > 0 if len(marks) >= 10 and corners.mean() > 0.65 else are_negatives(marks)


def _positive(marks: np.ndarray, ink: Ink) -> np.ndarray:
    inverted = _inverted(marks, ink)
    return np.where(inverted[:, None, None], 255 - marks, marks) if inverted.any() else marks


def _redraw(grey: np.ndarray, style: Style, shape: tuple[int, int]) -> np.ndarray:
    from gridcomb.data.characters.drawing import draw
    from gridcomb.data.characters.find import find_character

    found = find_character(grey, style.dark, style.dots)
    return np.zeros(shape, np.uint8) if found is None else draw(found, style, shape)
