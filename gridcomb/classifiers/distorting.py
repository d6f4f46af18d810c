"""Bent copies of a member's training images, as further training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from gridcomb.features.distortion import distorted
from gridcomb.features.inputs import Inputs
from gridcomb.features.sets import FeatureSet, is_pictured, tables_of

MOST_DISTORTED = 250_000  # copies in all, which bounds time and memory
BATCH_PIXELS = 2**22


def check_distortions(count: object) -> None:
    if type(count) is not int or not 0 <= count <= 100:
        raise InputError(f"distortions: expected a whole number up to 100, not {count!r}")


def distorted_count(rows: int, distortions: int) -> int:
    return min(distortions * rows, MOST_DISTORTED)


def with_distortions(
    training: Training,
    inputs: Inputs,
    sets: Sequence[FeatureSet],
    tables: Sequence[np.ndarray],
    images: np.ndarray | None,
    distortions: int,
) -> Training:
    """`tables` and `images` hold the training rows. A copy shares its original's fold and group."""
    pictured = {str(k): one for k, one in enumerate(sets) if is_pictured(one)}
    if images is None or not pictured:
        raise InputError("distortions need features of images; see `image_shape`")
    n, rng = len(images), np.random.default_rng(training.seed)
    rows = np.arange(n + distorted_count(n, distortions)) % n
    if training.folds is not None and training.groups is None:
        training = replace(training, groups=np.arange(n))
    training = training.only(rows)
    # The columns of a table beside the images keep the original's values.
    firsts = (encode(table[:1]) for encode, table in zip(inputs.scalers, tables, strict=True))
    bent = inputs.join([np.full(X.shape, str(k) in pictured) for k, X in enumerate(firsts)])[0]
    for start in range(n, len(rows), step := max(1, BATCH_PIXELS // images[0].size)):
        some = rows[start : start + step]
        measured = tables_of(pictured, {}, distorted(images[some], rng))
        X = inputs([measured.get(str(k), table[some]) for k, table in enumerate(tables)])
        np.copyto(training.X[start : start + step], X, where=bent)
    return training
