"""From a source's picture files or pixel rows to images of one shape, as the layout has it."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from gridcomb.data.characters.learning import are_prepared, found_style, prepared_style
from gridcomb.data.characters.redrawing import as_grey, redraw_array, redraw_picture
from gridcomb.data.characters.style import WORKING_SIDE
from gridcomb.data.dataset import Layout, Part
from gridcomb.data.ink import (
    Ink,
    from_array,
    from_pictures,
    grey_levels,
    inked_corners,
    learn_ink,
    usual_span,
)
from gridcomb.data.limits import within
from gridcomb.data.readers import pictures
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError

Shape = tuple[int, int]
_SMALL = 64  # pixels a side; arrays up to this size were prepared by someone, even if noisy
_DETAIL = WORKING_SIDE // 2  # the shorter side, so that a photo is decoded at a quarter of its size


def with_images(layout: Layout, part: Part, spec: DataSpec) -> Layout:
    """The layout, with what the training images tell of their shape and their ink."""
    if isinstance(part.values, list):
        ink, shape = _learn_files(part.values, spec)
    else:
        stack = _stack(part, spec.image_shape) if spec.image_shape else part.values
        ink, shape = learn_array(stack, spec.ink, spec.characters, spec.image_shape)
    return replace(layout, image_shape=shape, ink=ink)


def learn_array(
    images: np.ndarray, shade: str | None, characters: bool | None, canvas: Shape | None
) -> tuple[Ink, Shape]:
    """The ink and the canvas for (sample, height, width). The rest is the user's word."""
    ink, shape = replace(learn_ink(images, shade), white=1.0), (images.shape[1], images.shape[2])
    marks = from_array(_spread(images, max(20, 2_000_000 // images[0].size)), ink, "train")
    ink = replace(ink, corners=float(inked_corners(marks).mean()))
    if characters is False:
        return ink, shape
    if max(shape) <= pictures.LARGEST_SIDE and are_prepared(marks):
        return replace(ink, style=prepared_style(marks, bool(characters))), shape
    if max(shape) <= _SMALL and not characters:
        return ink, shape
    greys = (as_grey(image[None], ink.span)[0] for image in _spread(images, 100))
    found = found_style(greys, canvas, _is_dark(shade), bool(characters))
    return (replace(ink, style=found[0]), found[1]) if found else (ink, shape)


def _learn_files(files: list[Path], spec: DataSpec) -> tuple[Ink, Shape]:
    some = [files[i] for i in _spread(np.arange(len(files)), 300)]
    white = pictures.white_of(some)

    def learn_found() -> tuple[Ink, Shape] | None:
        greys = (_read(some[i], white) for i in _spread(np.arange(len(some)), 100))
        found = found_style(greys, spec.image_shape, _is_dark(spec.ink), bool(spec.characters))
        return found and (Ink(spec.ink != "light", True, None, found[0], 0.0, white), found[1])

    # Large pictures are looked at first, which spares reading them for thumbnails as well.
    large = max(_read(some[0], white).shape) > pictures.LARGEST_SIDE
    if large and spec.characters is not False and (learnt := learn_found()):
        return learnt
    thumbnails = [pictures.read_thumbnail(file, white) for file in some]
    height, width = np.max([picture.shape for picture in thumbnails], axis=0).tolist()
    ink, shape = learn_ink(thumbnails, spec.ink), spec.image_shape or (height, width)
    marks = from_pictures(thumbnails, ink, shape)
    ink = replace(ink, corners=float(inked_corners(marks).mean()), white=white)
    if large or spec.characters is False:
        return ink, shape
    if np.mean([one.shape == shape for one in thumbnails]) >= 0.8 and are_prepared(marks):
        style = prepared_style(marks, bool(spec.characters))
        return replace(ink, style=style and replace(style, dark=_is_dark(spec.ink))), shape
    return learn_found() or (ink, shape)


def _is_dark(shade: str | None) -> bool | None:
    return None if shade is None else shade == "dark"


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    """Some items from all classes, however these are ordered."""
    return items[np.random.default_rng(0).permutation(len(items))[:count]]


def _read(file: Path, white: float | None) -> np.ndarray:
    return np.asarray(pictures.read_grey(file, white, _DETAIL))


def images_of(part: Part, layout: Layout) -> np.ndarray:
    """Files are read one at a time, so that only their small images are ever held together."""
    assert layout.image_shape is not None and layout.ink is not None
    shape, ink = layout.image_shape, layout.ink
    within(part.where, values=len(part) * math.prod(shape))
    if isinstance(part.values, list):
        images = np.empty((len(part), *shape), np.uint8)
        for i, file in enumerate(part.values):
            if ink.style is not None:
                images[i] = redraw_picture(_read(file, ink.white), ink, shape)
            else:
                images[i] = from_pictures([pictures.read_thumbnail(file, ink.white)], ink, shape)[0]
        return images
    if ink.style is not None:
        return characters_of(part.values, ink, shape, part.where)
    if ink.span is not None:
        return from_array(_stack(part, shape), ink, part.where)
    stack = part.values if part.values.ndim == 3 else _stack(part, shape)
    if ink.white is not None and stack.dtype != np.uint8:
        stack = grey_levels(stack, *usual_span(stack))
    return from_pictures([pictures.eight_bits(image, None) for image in stack], ink, shape)


def characters_of(values: np.ndarray, ink: Ink, shape: Shape, where: str) -> np.ndarray:
    """Images of any size, or flat rows of the model's own."""
    if values.shape[1:] in (shape, (math.prod(shape),)):
        values = values.reshape(-1, *shape)
    elif values.ndim == 2 or min(values.shape[1:]) <= 4:
        raise InputError(
            f"{where}: expected (sample, height, width) or rows of {shape[0]} × {shape[1]} = "
            f"{math.prod(shape)} values, not shape {values.shape}; "
            "give one picture as `picture[None]`"
        )
    return redraw_array(values, ink, shape)


def _stack(part: Part, shape: Shape) -> np.ndarray:
    values = np.asarray(part.values)
    if values.shape[1:] not in (shape, (math.prod(shape),)):
        raise InputError(
            f"{part.where}: samples have {' × '.join(map(str, values.shape[1:]))} values, but "
            f"the images are {shape[0]} × {shape[1]} = {math.prod(shape)}"
        )
    return values.reshape(-1, *shape)
