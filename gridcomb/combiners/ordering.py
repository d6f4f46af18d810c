"""Sorting and ranking along the short axes of profiles.

Comparing all pairs needs no branches, and so beats a sort until the axis grows long.
"""

import numpy as np

from gridcomb.combiners.arrays import CLASS, MEMBER, Profiles
from gridcomb.jit import compiled


def descending(profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """Each class's supports from the largest down, and the members that gave them."""
    if profiles.shape[MEMBER] > 24:
        members = np.argsort(-profiles, axis=MEMBER, kind="stable").astype(np.int32)
        return np.take_along_axis(profiles, members, MEMBER), members
    values, members = np.empty_like(profiles), np.empty(profiles.shape, np.int32)
    _sort_members(profiles, values, members)
    return values, members


def beaten(profiles: Profiles) -> np.ndarray:
    """The share of the other classes that a member puts below each class. A tie counts half."""
    n_classes = profiles.shape[CLASS]
    rows = profiles.reshape(-1, n_classes)
    halves = np.empty_like(rows)
    if n_classes > 100:
        _rank_halves(rows, rows.argsort(), halves)
    else:
        _count_halves(rows, halves)
    return halves.reshape(profiles.shape) / (2 * (n_classes - 1))


@compiled
def _sort_members(profiles: Profiles, values: np.ndarray, members: np.ndarray) -> None:
    n_samples, n_members, n_classes = profiles.shape
    for n in range(n_samples):
        for j in range(n_classes):
            for i in range(n_members):
                value, place = profiles[n, i, j], 0
                for k in range(n_members):
                    other = profiles[n, k, j]
                    place += (other > value) | ((other == value) & (k < i))
                values[n, place, j] = value
                members[n, place, j] = i


@compiled
def _count_halves(rows: np.ndarray, halves: np.ndarray) -> None:
    for n in range(len(rows)):
        for j in range(rows.shape[1]):
            value, count = rows[n, j], np.int64(-1)
            for k in range(rows.shape[1]):
                count += np.int64(rows[n, k] < value) + np.int64(rows[n, k] <= value)
            halves[n, j] = count


@compiled
def _rank_halves(rows: np.ndarray, order: np.ndarray, halves: np.ndarray) -> None:
    for n in range(len(rows)):
        first = 0
        for stop in range(1, rows.shape[1] + 1):
            if stop == rows.shape[1] or rows[n, order[n, stop]] != rows[n, order[n, first]]:
                for place in range(first, stop):
                    halves[n, order[n, place]] = first + stop - 1
                first = stop
