"""Dividing rows: orders, folds and held-out parts, all seeded and stratified.

Labels are class indices. Rows that share a value of `groups` always stay together.
"""

from dataclasses import dataclass

import numpy as np

from gridcomb.packing import packable

Seed = int | np.random.Generator
LEAST_TESTED = 3  # samples of a class: one each for training, validation and test


@packable("Parts")
@dataclass(frozen=True)
class Split:
    """Rows of the data. It holds no test label, so none can reach a prediction.

    Every prefix of `train` and of `validation` is stratified. Under cross-validation the
    validation rows are the training rows, and `folds` gives the fold of each.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    y_train: np.ndarray
    y_validation: np.ndarray
    groups: np.ndarray | None = None  # of the validation rows
    folds: np.ndarray | None = None
    train_groups: np.ndarray | None = None
    patterns: np.ndarray | None = None  # groups, joined wherever rows are equal by chance

    @property
    def rule_groups(self) -> np.ndarray | None:
        """What stays together when a rule is judged on folds of the validation rows."""
        return self.groups if self.patterns is None else self.patterns


def stratified_order(y: np.ndarray, seed: Seed) -> np.ndarray:
    """A shuffle whose every prefix is stratified, and which starts with one of each class.

    Prefixes of one order are nested, which is what a learning curve needs.
    """
    shuffled = np.random.default_rng(seed).permutation(len(y))
    rank, size = _ranks(y[shuffled])
    return shuffled[np.argsort(np.where(rank == 0, 0, (rank + 0.5) / size), kind="stable")]


def deal_folds(
    y: np.ndarray, k: int, seed: Seed | None, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, 0 to k - 1. Every class is dealt round the folds like cards.

    Without a seed nothing is shuffled, so the folds are balanced in every prefix of the rows.
    """
    if groups is not None:
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        if seed is None:
            return deal_folds(y[np.sort(first)], k, None)[first.argsort().argsort()[group]]
        return deal_folds(y[first], k, seed)[group]
    if seed is None:
        return (y + _ranks(y)[0]) % k
    shuffled = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % k
    return folds


def holdout(
    y: np.ndarray, share: float, seed: Seed, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to keep and rows to hold out. A class of two or more rows or groups is in both."""
    order = stratified_order(y, seed)
    if groups is None or len(np.unique(groups)) == len(y):
        rank, size = _ranks(y[order])
        held = rank >= np.maximum(1, size - np.maximum(1, np.rint(size * share)))
    else:
        held = Units(y, groups).carve(share * len(y), 1, np.random.default_rng(seed))[order]
    return order[~held], order[held]


class Units:
    """What must stay whole, numbered from 0: the rows that share a value of `ids`."""

    def __init__(self, y: np.ndarray, ids: np.ndarray) -> None:
        self.of_row = np.unique(ids, return_inverse=True)[1]
        self.sizes, k = np.bincount(self.of_row), int(y.max()) + 1
        pairs, counts = np.unique(self.of_row * k + y, return_counts=True)
        unit, label = np.divmod(pairs, k)
        by_count = np.lexsort((-counts, unit))
        self.main_class = label[by_count[np.searchsorted(unit, np.arange(len(self)))]]
        self.spread = np.bincount(label, minlength=k)  # how many units hold each class
        ends = np.cumsum(self.spread)[:-1]
        self.holders = sorted(np.split(unit[np.argsort(label, kind="stable")], ends), key=len)

    def __len__(self) -> int:
        return len(self.sizes)

    def cover(self, free: np.ndarray, times: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of few `free` units that hold each class `times` over, or as near as can be."""
        chosen = np.zeros(len(self), bool)
        for holders in self.holders:
            spare = holders[free[holders] & ~chosen[holders]]
            wanted = np.clip(times - chosen[holders].sum(), 0, len(spare))
            chosen[rng.choice(spare, wanted, replace=False)] = True
        return chosen

    def carve(self, count: float, keep: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of about `count` rows that leaves `keep` units of each class behind."""
        free = ~self.cover(np.ones(len(self), bool), keep, rng)
        held = self.cover(free, 1, rng)
        rest = np.flatnonzero(free & ~held)
        # Draw each class's units at even steps from where `cover` left off, so that the part
        # as a whole is stratified.
        rest = rest[np.lexsort((rng.random(len(rest)), self.main_class[rest]))]
        label = self.main_class[rest]
        taken = np.bincount(self.main_class[held], minlength=len(self.holders))[label]
        rank = np.arange(len(rest)) - np.searchsorted(label, label) + taken
        step = (rank + 0.5) / np.bincount(self.main_class)[label]
        rest = rest[np.lexsort((rng.random(len(rest)), step))]
        reached = self.sizes[held].sum() + np.cumsum(self.sizes[rest]) - self.sizes[rest] / 2
        held[rest[reached < count]] = True
        return held[self.of_row]


def _ranks(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's position among those of its class, and the size of that class."""
    _, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    rank = np.empty(len(y), np.intp)
    starts = np.cumsum(counts) - counts
    rank[np.argsort(index, kind="stable")] = np.arange(len(y)) - np.repeat(starts, counts)
    return rank, counts[index]
