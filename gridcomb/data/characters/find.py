"""From a grey picture to its character."""

import numpy as np
from PIL import Image

from gridcomb.data.characters.crops import plain_crop
from gridcomb.data.characters.lines import erase_lines
from gridcomb.data.characters.paper import FINE, MIDDLE, NARROW, WIDE, Page
from gridcomb.data.characters.pieces import Character, pick_character
from gridcomb.data.characters.style import SMALL_PICTURE, WORKING_SIDE, are_solid
from gridcomb.data.ink import ground_of

_LIGHT_INK_ODDS = 1.5  # most ink is dark, so light ink needs the better evidence
_CRISP = 30  # the least sharpness for each pixel of size; shading on blank paper has less
_TEXTURE = 0.25  # of the ink's level; most of a sheet of paper is lighter than this


def find_character(grey: np.ndarray, dark: bool | None, dots: bool) -> Character | None:
    """None for a blank page. `dark` is the ink's shade, where it is known."""
    page = _page(grey, dark)
    noise = page.noise()

    def on(paper: np.ndarray, darkest_line: float = 1) -> Character | None:
        ink = page.ink(paper)
        erase_lines(ink, max(2.5 * noise, 8), darkest_line * float(ink.max()))
        return pick_character(ink, noise, dots)

    # Something broad and dark is a thick stroke, or else a shadow near a thinner one.
    papers = {share: page.paper(share) for share in (WIDE, NARROW)}
    broad = (papers[WIDE] - papers[NARROW]).max() > 0.3 * (papers[WIDE] - page.cells).max()
    found = on(papers[WIDE if broad else NARROW])
    finer = (MIDDLE, NARROW, FINE) if broad else (FINE,)
    for share in finer if min(grey.shape) >= SMALL_PICTURE else ():  # or they would hollow strokes
        shadowed = found is not None and found.margin <= page.step
        if found and (shadowed or (broad and share == NARROW)):
            other = on(papers[share] if share in papers else page.paper(share))
            if other and other.margin > page.step and other.sharpness > 0.6 * found.sharpness:
                thin = other.stroke < (0.7 if shadowed else 0.3) * share * min(page.grey.shape)
                found = other if thin else found
    if found and found.margin > 0.2 * found.size:
        return found

    # In a picture that is cut close, strokes run along the edge, or from one edge to the other.
    paper = page.cropped_paper()
    if found is None:
        found = on(paper, darkest_line=0.55)
        return found if found and found.sharpness > _CRISP * (1 + noise**2) * found.size else None
    if found.margin <= 1.5 * page.step and found.size > 0.6 * max(page.grey.shape):
        return on(paper, darkest_line=0.55) or found
    if (paper - papers[WIDE]).max() > 0.5 * (paper - page.cells).max():
        other = on(paper, darkest_line=0.55)
        if other and other.size < 1.5 * found.size and other.sharpness > found.sharpness:
            return other
    return found


def is_writing(grey: np.ndarray, dark: bool | None, found: Character) -> bool:
    """Whether `found` is strokes on plain paper, and no part of a face, a scene or a thing."""
    page = _page(grey, dark)
    level = np.quantile(found.ink[found.ink > 0], 0.95)
    ink = page.ink(page.cropped_paper())
    light, usual = np.quantile(ink[::2, ::2], [0.3, 0.5])
    top, left, bottom, right = found.box
    filled = ink[None, top:bottom, left:right] > min(0.1 * level + 3 * light, 0.4 * level)
    return bool(usual < _TEXTURE * level and not are_solid(filled, found.size)[0])


def _page(grey: np.ndarray, dark: bool | None) -> Page:
    if (factor := -(-max(grey.shape) // WORKING_SIDE)) > 1:
        grey = np.asarray(Image.fromarray(grey).reduce(factor))
    if (crop := plain_crop(grey, dark)) is not None:
        return Page.of(crop)
    page = Page.of(grey)
    if dark is None:
        dark = ground_of(page.cells) > 0 or page.light_ink_odds() < _LIGHT_INK_ODDS
    return page if dark else page.inverted()
