"""Figures, images and files as data addresses."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

LARGEST_SIDE = 128


@contextmanager
def drawing() -> Iterator[None]:
    """The same figures whatever the user's settings. The browser sets the text, in any script."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "gridcomb"}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def svg_address(figure: Figure) -> str:
    figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return _address("image/svg+xml", file.getvalue())


def png_address(image: np.ndarray) -> str:
    """Dark ink on white."""
    ink = (image - image.min()) / (float(np.ptp(image)) or 1)
    picture = Image.fromarray((255 - 255 * ink).astype(np.uint8))
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    picture.save(file := BytesIO(), "PNG")
    return _address("image/png", file.getvalue())


def text_address(kind: str, text: str) -> str:
    return _address(f"text/{kind};charset=utf-8", text.encode(errors="replace"))


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
