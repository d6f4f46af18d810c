"""Whether training images show characters, and in which style to draw them."""

from collections.abc import Iterable

import numpy as np

from gridcomb.data.characters.style import Style, are_clean, are_solid, have_dots, style_of

SIZES = 20, 40  # the least and the most pixels along a character that is redrawn
MARGIN = 1.2  # the canvas's side, in sizes
_THINNEST = 0.07  # of the size; a thinner pen would fade on the canvas


def are_prepared(marks: np.ndarray) -> bool:
    """Whether these images need nothing found in them."""
    return bool(are_clean(marks).mean() >= 0.8)


def prepared_style(marks: np.ndarray, certain: bool) -> Style | None:
    """The style of clean images, unless they show things other than characters."""
    style = style_of(marks)
    if style is None or certain:
        return style
    filled = marks > marks.max(axis=(1, 2), keepdims=True) // 5
    return style if are_solid(filled, style.size).mean() < 0.25 else None


def found_style(
    pictures: Iterable[np.ndarray], shape: tuple[int, int] | None, dark: bool | None, certain: bool
) -> tuple[Style, tuple[int, int]] | None:
    """A style and a canvas for the characters in these pictures, if most of them show one."""
    from gridcomb.data.characters.find import find_character, is_writing

    sizes, strokes, gapped = [], [], []
    votes: list[bool] = []
    for grey in pictures:
        if not certain and len(votes) >= 20 and np.mean(votes) < 0.25:
            return None
        found = find_character(grey, dark, dots=True)
        votes.append(found is not None and is_writing(grey, dark, found))
        if found is not None:
            sizes.append(found.size)
            strokes.append(found.stroke / found.size)
            gapped.append(not np.trim_zeros(found.ink.max(axis=1) >= found.threshold).all())
    if not sizes or not (certain or np.mean(votes) > 0.7):
        return None
    size = max(min(shape) / MARGIN, 1) if shape else float(np.clip(np.median(sizes), *SIZES))
    height, width = shape or (round(MARGIN * size),) * 2
    centre = (height - 1) / 2, (width - 1) / 2
    stroke = size * float(np.clip(np.median(strokes), _THINNEST, 1))
    style = Style(size, stroke, centre, have_dots(np.array(gapped)), redraw_all=True, dark=dark)
    return style, (height, width)
