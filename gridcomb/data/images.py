"""From a source's pictures or pixel rows to images of one shape, as the layout has it."""

import math
from dataclasses import replace

import numpy as np

from gridcomb.data import ink
from gridcomb.data.dataset import Layout, Part
from gridcomb.data.limits import within
from gridcomb.data.readers.pictures import eight_bits
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError


def with_images(layout: Layout, part: Part, spec: DataSpec) -> Layout:
    """The layout, with what the training images tell of their shape and their ink."""
    images = part.values
    if isinstance(images, list):
        height, width = np.max([picture.shape for picture in images], axis=0).tolist()
        shape = spec.image_shape or (height, width)
    else:
        shape = spec.image_shape or (images.shape[1], images.shape[2])
        images = _stack(part, shape)
    return replace(layout, image_shape=shape, ink=ink.learn_ink(images, spec.ink))


def images_of(part: Part, layout: Layout) -> np.ndarray:
    assert layout.image_shape is not None and layout.ink is not None
    shape = layout.image_shape
    within(part.where, values=len(part) * math.prod(shape))
    if isinstance(part.values, list):
        return ink.from_pictures(part.values, layout.ink, shape)
    if layout.ink.span is not None:
        return ink.from_array(_stack(part, shape), layout.ink, part.where)
    stack = part.values if part.values.ndim == 3 else _stack(part, shape)
    return ink.from_pictures([eight_bits(image) for image in stack], layout.ink, shape)


def _stack(part: Part, shape: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(part.values)
    if values.shape[1:] not in (shape, (math.prod(shape),)):
        raise InputError(
            f"{part.where}: samples have {' × '.join(map(str, values.shape[1:]))} values, but "
            f"the images are {shape[0]} × {shape[1]} = {math.prod(shape)}"
        )
    return values.reshape(-1, *shape)
