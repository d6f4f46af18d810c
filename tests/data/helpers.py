"""Small files to read, and short ways to read them."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError


def read(train=None, **options):
    return load(DataSpec.parse({"train": train, **options}))


def refusal(function, *args, **options):
    """The message with which a call is refused."""
    with pytest.raises(InputError) as caught:
        function(*args, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def labels_of(dataset):
    return dataset.classes[dataset.y].tolist()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def text_of(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def idx_bytes(array):
    array = np.asarray(array, np.uint8)
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def letter(kind, side=32):
    """An L or a T, as 255 on 0. Neither looks the same when turned or mirrored."""
    ink = np.zeros((8, 8), np.uint8)
    if kind == "L":
        ink[1:7, 2] = ink[6, 2:6] = 255
    else:
        ink[1, 1:6] = ink[1:7, 3] = 255
    return np.kron(ink, np.ones((side // 8, side // 8), np.uint8))


def letter_folders(folder, copies=3):
    """Class folders L and T, dark on white."""
    for kind in "LT":
        (folder / kind).mkdir(parents=True)
        for i in range(copies):
            Image.fromarray(255 - letter(kind)).save(folder / kind / f"{i}.png")
    return folder


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def mixed(rows=120, seed=0):
    """A table with numbers, categories and holes in both."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(40, 9, rows).round(2),
            "town": rng.choice(["Aix", "Den Haag", "Köln, Süd", None], rows),
            "dose": np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows).round(3)),
            "doors": rng.choice(["2", "4", "more"], rows),
        }
    )
    return frame.assign(label=np.where((frame["age"] > 40) ^ (frame["town"] == "Aix"), "yes", "no"))


def decoded(views, layout, view="raw"):
    """A view as lists by column name, with categories by name and None for holes."""
    names, categories = layout.features_of(view)

    def spelt(j, value):
        if np.isnan(value):
            return None
        return (
            [*categories[j].tolist(), "<new>"][int(value)] if j in categories else round(value, 4)
        )

    return {n: [spelt(j, v) for v in views[view][:, j].tolist()] for j, n in enumerate(names)}


def as_lists(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")
