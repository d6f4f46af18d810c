"""Stored decisions beside the true labels, fold by fold."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridcomb.metrics.choice import best
from gridcomb.splitting import Split
from gridcomb.store.folder import Store
from gridcomb.store.index import Fit, Index


class Decided(NamedTuple):
    """One fold's decisions, (..., sample), and where they are right."""

    test: np.ndarray
    right: np.ndarray
    right_on_validation: np.ndarray


class Stored:
    """Reads a run's artifacts by their coordinates. A missing one raises Damaged."""

    def __init__(self, store: Store, index: Index) -> None:
        self.store, self.index = store, index
        self.keys = {(f.repeat, f.train_size, Fit(f[1], f.inputs)): f.keys for f in index.fits}
        self.splits = lru_cache(2)(self._splits)
        self.truth = lru_cache(None)(lambda name: store.read(index.truth, name)[0])

    def _splits(self, repeat: int) -> list[Split]:
        return [self.store.read(key, "parts")[0] for key in self.index.splits[repeat]]

    def test_rows(self, repeat: int) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits(repeat)])

    def judge(self, repeat: int, fold: int, decisions: np.ndarray) -> Decided:
        """`decisions` run over the validation rows that a cell uses, then the test rows."""
        split = self.splits(repeat)[fold]
        validation, test = np.split(decisions, [-len(split.test)], axis=-1)
        y_validation = split.y_validation[: validation.shape[-1]].astype(np.uint16)
        y_test = self.truth("y")[split.test].astype(np.uint16)
        return Decided(test, test == y_test, validation == y_validation)

    def fit(self, repeat: int, size: int, fit: Fit) -> list[Decided]:
        return [
            self.judge(repeat, fold, self.store.read(key, "decisions")[0])
            for fold, key in enumerate(self.keys[repeat, size, fit])
        ]


def count(mask: np.ndarray) -> np.ndarray:
    return np.count_nonzero(mask, axis=-1)


def best_on_validation(candidates: Sequence[Sequence[Decided]]) -> list[int]:
    """Each fold makes its own choice: another fold's validation rows are its test rows."""
    return [
        int(best([-count(one.right_on_validation) for one in fold]))
        for fold in zip(*candidates, strict=True)
    ]


def pooled(folds: Sequence[Decided]) -> Decided:
    if len(folds) == 1:
        return folds[0]
    return Decided(*(np.concatenate(split, axis=-1) for split in zip(*folds, strict=True)))


def pooled_best(candidates: Sequence[Sequence[Decided]]) -> Decided:
    return pooled([candidates[k][fold] for fold, k in enumerate(best_on_validation(candidates))])
