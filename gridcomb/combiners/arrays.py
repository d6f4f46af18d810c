"""The vocabulary that the rules are written in."""

from collections.abc import Iterator

import numpy as np

from gridcomb.jit import compiled

Profiles = np.ndarray  # (sample, member, class); float64, but a fit may get float32
Supports = np.ndarray  # (sample, class)
Labels = np.ndarray  # (sample,), class indices
SAMPLE, MEMBER, CLASS = 0, 1, -1
EPS = 1e-12
TINY = 1e-300
PART = 2**22  # values that are widened to float64 at once


def parts(profiles: Profiles) -> Iterator[tuple[slice, Profiles]]:
    """The rows in runs, each as float64, so that no fit needs a copy of them all."""
    step = max(1, PART // profiles[:1].size)
    for start in range(0, len(profiles), step):
        rows = slice(start, start + step)
        yield rows, np.asarray(profiles[rows], np.float64)


def flat(profiles: Profiles) -> np.ndarray:
    """Each profile as one vector."""
    return profiles.reshape(len(profiles), -1)


def total(values: np.ndarray) -> Supports:
    """The sum over members; several times faster than `sum`, as that axis is short."""
    return np.einsum("nij->nj", values)


def row_sums(values: np.ndarray) -> np.ndarray:
    """The sum over the last axis, kept with length one."""
    return np.einsum("...j->...", values)[..., None]


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient in which 0/0 is 0."""
    return top / np.maximum(bottom, TINY)


def normalised(values: np.ndarray) -> np.ndarray:
    return ratio(values, row_sums(values))


def log(values: np.ndarray) -> np.ndarray:
    """The logarithm, with minus infinity for zero."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def softmax(logs: np.ndarray) -> Supports:
    """exp(logs), normalised without underflow. A row that is all minus infinity gives zeros."""
    top = np.take_along_axis(logs, logs.argmax(CLASS)[:, None], CLASS)
    return normalised(np.exp(logs - np.maximum(top, -1 / TINY)))


def into_unit(scores: np.ndarray) -> Supports:
    """Squeeze the rows that leave [0, 1] back into it. Clipping would lose their order."""
    by_class = np.ascontiguousarray(scores.T)
    low, high = by_class.min(0, initial=0)[:, None], by_class.max(0, initial=1)[:, None]
    return (scores - low) / (high - low)


def among(present: np.ndarray, supports: Supports) -> Supports:
    """Supports under which only a class that the fit has seen can win."""
    return np.maximum(supports, TINY) * present


def one_hot(y: Labels, n_classes: int) -> np.ndarray:
    return (y[:, None] == np.arange(n_classes)).astype(np.float64)


def class_counts(profiles: Profiles, y: Labels) -> np.ndarray:
    return np.bincount(y, minlength=profiles.shape[CLASS])


def choices(profiles: Profiles) -> np.ndarray:
    """The class that each member decides: (sample, member). Faster than `argmax` on short rows."""
    chosen = np.empty(profiles.shape[:-1], np.intp)
    _first_largest(profiles.reshape(-1, profiles.shape[CLASS]), chosen.reshape(-1))
    return chosen


def hits(profiles: Profiles, y: Labels) -> np.ndarray:
    """Whether each member decides each sample rightly: (sample, member)."""
    return choices(profiles) == y[:, None]


def accuracies(profiles: Profiles, y: Labels) -> np.ndarray:
    """Each member's accuracy, kept half a sample away from 0 and 1."""
    return hits(profiles, y).mean(SAMPLE).clip(0.5 / len(y), 1 - 0.5 / len(y))


def truths(profiles: Profiles, y: Labels) -> np.ndarray:
    """Each member's support for the true class: (sample, member)."""
    return profiles[np.arange(len(y)), :, y].astype(np.float64)


def tally(labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> Supports:
    """The (weighted) count of each class in each row of `labels`."""
    slots = labels + n_classes * np.arange(len(labels))[:, None]
    if weights is not None:
        weights = np.broadcast_to(weights, labels.shape).ravel()
    return np.bincount(slots.ravel(), weights, len(labels) * n_classes).reshape(-1, n_classes)


def class_sums(values: np.ndarray, y: Labels, n_classes: int) -> np.ndarray:
    sums = np.zeros((n_classes, values.shape[1]))
    _add_rows(values, y, sums)
    return sums


def class_means(values: np.ndarray, y: Labels, n_classes: int) -> np.ndarray:
    """The mean row of each class, and zeros for a class without samples."""
    return ratio(class_sums(values, y, n_classes), np.bincount(y, minlength=n_classes)[:, None])


@compiled
def _add_rows(values: np.ndarray, y: Labels, sums: np.ndarray) -> None:
    for n in range(len(values)):
        row, target = values[n], sums[y[n]]
        for k in range(len(row)):
            target[k] += row[k]


@compiled
def _first_largest(rows: np.ndarray, chosen: np.ndarray) -> None:
    for n in range(len(rows)):
        best, top = 0, rows[n, 0]
        for j in range(1, rows.shape[1]):
            best = j if rows[n, j] > top else best
            top = max(top, rows[n, j])
        chosen[n] = best
