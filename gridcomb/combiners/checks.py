"""The checks that arrays pass on their way into a combiner."""

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.errors import InputError

ROUNDING = 1e-6  # how far float32 arithmetic may carry a probability out of [0, 1]


def checked_profiles(values: ArrayLike, what: str = "profiles") -> np.ndarray:
    """Float32 stays as it is, since profiles can be large."""
    return _checked(values, what, ("sample", "member", "class"))


def checked_supports(values: ArrayLike, what: str = "supports") -> np.ndarray:
    return np.asarray(_checked(values, what, ("sample", "class")), np.float64)


def checked_labels(values: ArrayLike, n_samples: int, n_classes: int) -> np.ndarray:
    """One class index for each sample."""
    y = np.asarray(values)
    if y.shape != (n_samples,):
        raise InputError(f"y: expected one label for each of {n_samples} samples, not {y.shape}")
    if not n_samples:
        raise InputError("y: at least one labelled sample is needed")
    wanted = f"y: expected class indices from 0 to {n_classes - 1}"
    if y.dtype.kind not in "biuf":
        raise InputError(f"{wanted}, not labels such as {y[:1].tolist()[0]!r:.60}")
    wrong = ~((y >= 0) & (y < n_classes) & (y == np.floor(y)))
    if wrong.any():
        raise InputError(f"{wanted}, but sample {wrong.argmax()} has {y[wrong.argmax()]}")
    return y.astype(np.intp)


def checked_weights(values: ArrayLike, n_samples: int) -> np.ndarray:
    """How much each sample counts."""
    weights = np.asarray(values)
    numbers = weights.shape == (n_samples,) and weights.dtype.kind in "biuf"
    if not (numbers and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"sample_weight: expected {n_samples} numbers from 0 up, not all zero")
    return weights.astype(np.float64)


def checked_features(values: ArrayLike, n_samples: int) -> np.ndarray:
    features = np.asarray(values)
    if features.ndim != 2 or len(features) != n_samples or features.dtype.kind not in "biuf":
        raise InputError(
            f"features: expected a row of numbers for each of {n_samples} samples, "
            f"not {features.dtype} of shape {features.shape}"
        )
    return features


def check_layout(profiles: np.ndarray, layout: tuple[int, ...]) -> None:
    """Refuse profiles whose members and classes are not those of the fit."""
    if profiles.shape[1:] != layout:
        raise InputError(
            f"profiles: the fit has {layout[0]} members and {layout[1]} classes, "
            f"not {profiles.shape[1]} and {profiles.shape[2]}"
        )


def _checked(values: ArrayLike, what: str, axes: tuple[str, ...]) -> np.ndarray:
    """`values` as a contiguous array of floats within [0, 1]."""
    wanted = f"{what}: expected numbers of shape ({', '.join(axes)})"
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{wanted}, but the rows differ in length") from None
    if array.ndim != len(axes) or array.dtype.kind not in "biuf":
        raise InputError(f"{wanted}, not {array.dtype} of shape {array.shape}")
    if array.shape[-1] < 2 or 0 in array.shape[1:]:
        raise InputError(f"{wanted} with a member and two classes or more, not {array.shape}")
    low, high = float(array.min(initial=0)), float(array.max(initial=1))
    if not (low >= -ROUNDING and high <= 1 + ROUNDING):
        inside = (array >= -ROUNDING) & (array <= 1 + ROUNDING)
        index = np.unravel_index(inside.argmin(), array.shape)
        place = ", ".join(f"{axis} {i}" for axis, i in zip(axes, index, strict=True))
        hint = " (logits need a softmax first)" if np.isfinite(array[index]) else ""
        raise InputError(f"{what}: {place} is {array[index]:g}; values must lie in [0, 1]{hint}")
    array = np.require(array, np.float32 if array.dtype == np.float32 else np.float64, ["C", "W"])
    return array.clip(0, 1) if low < 0 or high > 1 else array
