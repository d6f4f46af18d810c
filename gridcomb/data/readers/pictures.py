"""Image files: one alone, a folder of them, or a folder of class folders.

A part holds only their paths. Each is decoded once it is known how much of it is needed.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.limits import within
from gridcomb.data.readers.files import hidden, unreadable
from gridcomb.data.readers.folders import split_folders
from gridcomb.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".heic"),
}
LARGEST_SIDE = 128
# Left open, Pillow would try every decoder it has, some of which start other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_SIGNATURES = re.compile(
    rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}|GIF8[79]a|P[1-6]\s+(#|\d+\s+\d)|II\*\0|MM\0\*"
    rb"|RIFF.{4}WEBP|.{4}ftypavif",
    re.DOTALL,
)


def is_picture(path: Path) -> bool:
    """By its extension, or else by how the file starts."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _SIGNATURES.match(file.read(16)) is not None
    except OSError as error:
        raise unreadable(path, error) from None


def read_file(path: Path) -> Part:
    return Part(str(path), [path], ids=np.array([path.name]))


def image_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The images at any depth, in the order of their names, where 2 comes before 10."""

    def order(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda run: run[0].zfill(20), path.name), path.name

    if folder.resolve() in above:  # a link that leads back up
        return []
    files = []
    for path in sorted(folder.iterdir(), key=order):
        if hidden(Path(path.name)):
            continue
        if path.is_dir():
            files += image_files(path, (*above, folder.resolve()))
        elif is_picture(path):
            files.append(path)
    return files


def read_folder(folder: Path) -> Part:
    """Each image's label is the name of the folder, directly below `folder`, that it is in."""
    try:
        files = image_files(folder)
    except OSError as error:
        raise unreadable(Path(error.filename or folder), error) from None
    if not files:
        raise InputError(
            f"{folder}: there are no images in this folder or below it; "
            "for other data, name the file itself"
        )
    within(folder, rows=len(files))
    # Beside class folders, a loose image is a stray like any other file.
    filed = [file for file in files if file.parent != folder]
    names = [file.relative_to(folder).parts[0] for file in filed]
    if split_folders(folder) and all(file.parent.parent != folder for file in filed):
        raise InputError(f"{folder}: give its folders as `train` and `test`, each on its own")
    labels = as_labels(names, str(folder), lambda i: str(filed[i]), typed=False) if filed else None
    pictures = filed or files
    loose = len(files) - len(pictures)
    notes = (f"{loose:,} images outside the class folders were left out.",) if loose else ()
    ids = np.array([file.relative_to(folder).as_posix() for file in pictures])
    return Part(str(folder), pictures, labels, notes=notes, ids=ids)


@contextmanager
def _opened(path: Path) -> Iterator[Image]:
    from PIL import Image

    try:
        # Pillow warns of damaged EXIF data, and of sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            within(path, pixels=file.width * file.height)
            yield file
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the image's size is past the limit on pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: this is not a readable image ({', '.join(_FORMATS)})") from None
    except (OSError, ValueError, TypeError, SyntaxError, EOFError) as error:
        raise unreadable(path, error) from None


def read_thumbnail(path: Path, white: float | None) -> np.ndarray:
    """A picture in 8-bit grey, no larger than LARGEST_SIDE either way."""
    image = read_grey(path, white, 2 * LARGEST_SIDE)
    image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return np.asarray(image)


def read_grey(path: Path, white: float | None, detail: int) -> Image:
    """A picture upright and in 8-bit grey. A JPEG may be reduced as far as `detail` a side."""
    from PIL import Image, ImageOps

    with _opened(path) as file:
        file.draft("L", (detail, detail))
        image = ImageOps.exif_transpose(file)
        if _is_deep(image):
            image = Image.fromarray(eight_bits(np.asarray(image), white))
        if not image.has_transparency_data:
            return image if image.mode == "L" else image.convert("L")
        grey, alpha = image.convert("RGBA").convert("LA").split()
    # Transparency is the ground, so it takes the shade that the ink is not.
    counts = np.array(grey.histogram(alpha))
    light_ink = counts[:128].sum() < 0.02 * counts.sum()
    return Image.composite(grey, Image.new("L", image.size, 0 if light_ink else 255), alpha)


def _is_deep(image: Image) -> bool:
    return image.mode.startswith(("I", "F"))


def white_of(paths: Iterable[Path]) -> float:
    """The value of white in those files that have over 8 bits, such as 12 stored in 16."""
    highest = 0.0
    for path in paths:
        with _opened(path) as file:
            if _is_deep(file):
                highest = max(highest, float(_finite(np.asarray(file)).max()))
    return _full_scale(highest)


def _full_scale(highest: float) -> float:
    return next((float(scale) for scale in (1, 255, 4095, 65535) if highest <= scale), highest)


def _finite(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    return values - min(values.min(), 0)


def eight_bits(values: np.ndarray, white: float | None) -> np.ndarray:
    """One picture on the scale of `white`, or on a larger one if it is brighter than that."""
    if values.dtype == np.uint8:
        return values
    values = _finite(values)
    full = (values.max() or 1) if white is None else max(white, _full_scale(float(values.max())))
    return np.rint(values * (255 / full)).astype(np.uint8)
