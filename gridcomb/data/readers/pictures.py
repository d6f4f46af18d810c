"""Image files: one alone, a folder of them, or a folder of class folders."""

import re
import warnings
from pathlib import Path

import numpy as np

from gridcomb.data.dataset import Part
from gridcomb.data.labels import as_labels
from gridcomb.data.limits import within
from gridcomb.data.readers.files import hidden, unreadable
from gridcomb.data.readers.folders import labels_in_names, split_folders
from gridcomb.errors import InputError

__all__ = ["labels_in_names", "split_folders"]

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
    return Part(str(path), [read_picture(path)], ids=np.array([path.name]))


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
    pictures, pixels = [], 0
    for file in filed or files:
        pictures.append(read_picture(file))
        within(folder, values=(pixels := pixels + pictures[-1].size))
    loose = len(files) - len(pictures)
    notes = (f"{loose:,} images outside the class folders left out",) if loose else ()
    ids = np.array([file.relative_to(folder).as_posix() for file in filed or files])
    return Part(str(folder), pictures, labels, notes=notes, ids=ids)


def read_picture(path: Path) -> np.ndarray:
    """An image upright, in 8-bit grey, and no larger than LARGEST_SIDE either way."""
    from PIL import Image, ImageOps

    try:
        # Pillow warns of damaged EXIF data, and of sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            within(path, pixels=file.width * file.height)
            file.draft("L", (2 * LARGEST_SIDE,) * 2)
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):
                image = Image.fromarray(eight_bits(np.asarray(image)))
            image = image.convert("RGBA").convert("LA") if image.has_transparency_data else image
            image = image if image.mode == "LA" else image.convert("L")
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the image's size is past the limit on pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: this is not a readable image ({', '.join(_FORMATS)})") from None
    except (OSError, ValueError, TypeError, SyntaxError, EOFError) as error:
        raise unreadable(path, error) from None
    if image.mode == "LA":
        # Transparency is the ground, so it takes the shade that the ink is not.
        grey, alpha = image.split()
        counts = np.array(grey.histogram(alpha))
        light_ink = counts[:128].sum() < 0.02 * counts.sum()
        image = Image.composite(grey, Image.new("L", image.size, 0 if light_ink else 255), alpha)
    image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return np.asarray(image)


def eight_bits(values: np.ndarray) -> np.ndarray:
    """One picture whose depth says nothing of its range, such as 12 bits stored in 16."""
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    return np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)
