"""Small images whose features can be worked out by hand."""

import numpy as np

from gridcomb.features.table import extract, feature_set


def drawn(picture):
    """One image from rows of # and . that white space separates."""
    return np.array([[255 * (char == "#") for char in row] for row in picture.split()], np.uint8)


def values(name, image, **options):
    return extract(image[None], [feature_set(name, **options)])[0][0]


def leaning_bar(slope, height=20, width=4):
    """A bar that moves right by `slope` columns a row, with grey edges."""
    rows, columns = np.mgrid[:height, : 3 * height + width]
    left = 1.5 * height + slope * (rows - (height - 1) / 2)
    cover = np.clip(np.minimum(columns + 1, left + width) - np.maximum(columns, left), 0, 1)
    return np.rint(255 * cover).astype(np.uint8)
