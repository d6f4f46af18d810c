"""What the names in a folder of pictures tell: its parts, and each picture's class."""

import re
from pathlib import Path, PurePosixPath

import numpy as np

from gridcomb.data.labels import as_labels, spelt_like
from gridcomb.data.readers.files import hidden
from gridcomb.errors import InputError

_TRAIN = ("train", "trn", "training")
_TEST = ("test", "tst", "testing", "eval", "evaluation", "val", "valid", "validation", "dev")
_FILLERS = {"", "set", "data", "dataset", "image", "images", "img", "imgs", "seg"}


def split_folders(path: Path) -> tuple[Path, Path] | None:
    """The training and test folders that `path` holds. A validation folder stands in for a test
    folder that is missing."""
    try:
        inside = sorted(p for p in path.iterdir() if p.is_dir() and not hidden(Path(p.name)))
    except OSError:
        return None
    roles = {_role(folder.name): folder for folder in inside}
    train, test = ([roles[name] for name in names if name in roles] for names in (_TRAIN, _TEST))
    if not train or not test:
        return split_folders(inside[0]) if len(inside) == 1 and not inside[0].is_symlink() else None
    return train[0], test[0]


def _role(name: str) -> str:
    """The word "train" for `Train`, `train_images` and `TrainSet`."""
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?=set$)", name)
    return " ".join(word.lower() for word in words if word.lower() not in _FILLERS)


def labels_in_names(
    names: np.ndarray, where: str, classes: np.ndarray | None = None
) -> np.ndarray | None:
    """The classes in file names like `cat.12.jpg`, `0012_7.png` or `A3.png`, if they hold any.

    They are the one field whose values recur. Given `classes`, its values must be among them.
    """
    stems = [PurePosixPath(name).stem for name in names.tolist()]
    for pattern in (r"[^\s_.,()-]+", r"\d+|[^\d\s_.,()-]+"):
        rows = [re.findall(pattern, stem) for stem in stems]
        shortest = min(map(len, rows))
        places = [*range(shortest), *range(-shortest, 0)]
        fields = dict.fromkeys(tuple(row[k] for row in rows) for k in places)
        if classes is None:
            found = [field for field in fields if _recurs(field)]
            found = [field for field in found if not _only_counts(field, found)]
        else:
            found = [field for field in fields if _among(field, classes)]
            # The numbers in `digit_0` to `digit_9` may be running ones.
            found = [field for field in found if _recurs(field) or not field[0].isdecimal()]
        if len(found) == 1:
            return as_labels(list(found[0]), where, typed=False)
        if found and classes is None:
            raise InputError(
                f"{where}: in a name like {stems[0]!r}, the class may be {found[0][0]!r} or "
                f"{found[1][0]!r}; use class folders, or give a table of file names and labels"
            )
    return None


def _recurs(field: tuple[str, ...]) -> bool:
    return 1 < len(set(field)) <= len(field) / 2


def _only_counts(field: tuple[str, ...], fields: list[tuple[str, ...]]) -> bool:
    """Whether it numbers the samples of another field's classes, as in `cat_1` and `dog_1`.

    Of two numbers, the one that counts comes later and runs further.
    """
    if not all(map(str.isdecimal, field)):
        return False
    for other in fields:
        words = not all(map(str.isdecimal, other))
        later = fields.index(other) < fields.index(field) and len(set(field)) > len(set(other))
        if (later or words) and len(set(zip(field, other, strict=True))) == len(field):
            return True
    return False


def _among(field: tuple[str, ...], classes: np.ndarray) -> bool:
    labels = spelt_like(as_labels(list(field), "", typed=False), classes)
    return set(labels.tolist()) <= set(classes.tolist())
