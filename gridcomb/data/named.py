"""The data sets that go by name."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data import glyphs
from gridcomb.data.readers.files import read_bytes
from gridcomb.errors import InputError

_IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


@dataclass(frozen=True)
class Named:
    summary: str
    sources: Callable[[Path | None], tuple[Any, Any]]  # training and test, given `--data`


@dataclass(frozen=True)
class IdxSet:
    """Four idx files, from the user's folder or else downloaded once and checked."""

    name: str
    url: str
    md5s: tuple[str, ...]  # of the downloads
    labels_md5: str  # of the training labels once unpacked, which no repacking changes

    def __call__(self, folder: Path | None) -> tuple[Path, Path]:
        paths = self._download() if folder is None else [self._find(folder, n) for n in _IDX_FILES]
        # The sets' files have the same names, so the wrong folder would pass unseen.
        md5 = hashlib.md5(read_bytes(paths[1]), usedforsecurity=False).hexdigest()
        for name, other in NAMED.items():
            if (
                isinstance(other.sources, IdxSet)
                and other.sources.labels_md5 == md5 != self.labels_md5
            ):
                raise InputError(f"{paths[1].parent}: these files are {name}, not {self.name}")
        return paths[0], paths[2]

    def _find(self, folder: Path, name: str) -> Path:
        for place in (folder / self.name, folder):
            for spelling in (f"{name}.gz", name, name.replace("-idx", ".idx")):
                if (place / spelling).is_file():
                    return place / spelling
        raise InputError(f"{folder}: {self.name} needs {name}.gz, which is not in this folder")

    def _download(self) -> list[Path]:
        import pooch

        files = {
            f"{name}.gz": f"md5:{md5}" for name, md5 in zip(_IDX_FILES, self.md5s, strict=True)
        }
        cache = pooch.create(pooch.os_cache("gridcomb") / self.name, self.url, registry=files)
        try:
            return [Path(cache.fetch(name)) for name in files]
        except (OSError, ValueError) as error:
            cause = "a checksum does not match" if type(error) is ValueError else repr(error)[:80]
            raise InputError(
                f"{self.name}: cannot download from {self.url} ({cause}); "
                "give the folder of its four original files with --data"
            ) from None


def _digits(folder: Path | None) -> tuple[Any, None]:
    from PIL import Image

    # Importing scikit-learn takes far longer than reading its file.
    package = find_spec("sklearn")
    assert package and package.origin
    file = Path(package.origin).parent / "datasets" / "data" / "digits.csv.gz"
    table = np.loadtxt(file, delimiter=",")
    identity = Image.fromarray(np.eye(8, dtype=np.float32))
    stretch = np.asarray(identity.resize((8, 24), Image.Resampling.BICUBIC), float)
    large = np.einsum("ij,njk->nik", stretch, table[:, :-1].reshape(-1, 8, 8))
    large = np.einsum("nik,lk->nil", large, stretch)
    images = np.rint(large.clip(0, 16) * (255 / 16)).astype(np.uint8)
    return (np.pad(images, [(0, 0), (2, 2), (2, 2)]), table[:, -1]), None


NAMED = {
    "digits": Named("1,797 handwritten digits from scikit-learn, enlarged to 28 × 28", _digits),
    "mnist": Named(
        "60,000 + 10,000 handwritten digits, 28 × 28; downloaded, or from --data",
        IdxSet(
            "mnist",
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            (
                "f68b3c2dcbeaaa9fbdd348bbdeb94873",
                "d53e105ee54ea40749a09fcbcd1e9432",
                "9fb629c4189551a2d022fa330f9573f3",
                "ec29112dd5afa0611ce80d1b7f02629c",
            ),
            "a25bea736e30d166cdddb491f175f624",
        ),
    ),
    "fashion-mnist": Named(
        "60,000 + 10,000 pictures of clothes, 28 × 28; downloaded, or from --data",
        IdxSet(
            "fashion-mnist",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            (
                "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
                "25c81989df183df01b3e8a0aad5dffbe",
                "bef4ecab320f06d8554ea6380940ec79",
                "bb300cfdad3c16e7a12a480ee83cd310",
            ),
            "9018921c3c673c538a1fc5bad174d6f9",
        ),
    ),
    "glyphs": Named(
        "324 + 432 noisy 5 × 8 glyphs of our own, A-Z and 0-9, as a table of 40 columns",
        lambda folder: (glyphs.noisy(9, seed=0), glyphs.noisy(12, seed=1)),
    ),
}
