"""Slightly bent copies of images: what another hand might have written."""

import numpy as np

from gridcomb.features.images import check_images
from gridcomb.jit import compiled

VERSION = 1  # raise it when the copies change, so that stored fits are not reused
# Standard deviations of the terms in y, x, y², xy and x², in units of half the image's side.
SPREADS = (0.07, 0.07, 0.1, 0.1, 0.1)


def distorted(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each uint8 image under its own random quadratic map, which keeps the centre in place."""
    check_images(images)
    out = np.empty(images.shape, np.uint8)
    padded = np.pad(images, ((0, 0), (1, 2), (1, 2)))
    _bend(np.ascontiguousarray(padded), rng.normal(0, SPREADS, (len(images), 2, 5)), out)
    return out


@compiled
def _bend(padded: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    n, height, width = out.shape
    for i in range(n):
        a, b = terms[i, 0] * (height / 2), terms[i, 1] * (width / 2)
        for row in range(height):
            v = (2 * row + 1) / height - 1
            for column in range(width):
                u = (2 * column + 1) / width - 1
                y = row + v * (a[0] + v * a[2] + u * a[3]) + u * (a[1] + u * a[4])
                x = column + v * (b[0] + v * b[2] + u * b[3]) + u * (b[1] + u * b[4])
                # Beyond the frame lies the blank padding.
                y, x = min(max(y + 1, 0.0), height + 1.0), min(max(x + 1, 0.0), width + 1.0)
                top, left = np.uintp(y), np.uintp(x)
                low, right = top + np.uintp(1), left + np.uintp(1)
                down, across = y - top, x - left
                upper = (1 - across) * padded[i, top, left] + across * padded[i, top, right]
                lower = (1 - across) * padded[i, low, left] + across * padded[i, low, right]
                out[i, row, column] = np.uint8(upper + down * (lower - upper) + 0.5)
