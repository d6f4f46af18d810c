"""Small pictures that were cut close to their character, as a segmenter gives them."""

import numpy as np

from gridcomb.data.characters.style import SMALL_PICTURE

_PLAIN = 0.06  # of the contrast; the lighter half of plain paper varies by less
_NARROW = 0.6  # the width over the height, below which a stroke may fill most of a crop
_FILLED = 0.2  # the share of ink from which what reaches the edge is a stroke, and no ruled line


def plain_crop(grey: np.ndarray, dark: bool | None) -> np.ndarray | None:
    """A small picture on plain paper, with dark ink and a margin. None for any other picture.

    Without a margin, a stroke along the edge would be taken for a shadow, or for the paper.
    """
    height, width = grey.shape
    if min(height, width) >= SMALL_PICTURE or not (contrast := int(np.ptp(grey))):
        return None
    light, narrow = grey > int(grey.min()) + contrast / 2, width < _NARROW * height
    if dark is None:  # the paper fills most corners, and most of a crop that is not narrow
        corners = light[[0, 0, -1, -1], [0, -1, 0, -1]].mean()
        dark = bool(corners >= 0.5 if narrow else corners + 2 * light.mean() >= 1.3)
    grey, ink = (grey, ~light) if dark else (255 - grey, light)
    usual, bright = np.quantile(grey[~ink], [0.5, 0.9])
    if bright - usual > _PLAIN * contrast:
        return None
    if ink.mean() < _FILLED:
        return grey
    return np.pad(grey, min(max(height, width), SMALL_PICTURE) // 3, constant_values=round(usual))
