"""Gaussian machines that share their parameters, with their rows and folds, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.weights import class_weights, row_weights
from gridcomb.classifiers.training import Training

NEVER = -1  # the fold of a row that is never held out


class Fits(NamedTuple):
    """The machines of a batch at one point."""

    coef: np.ndarray  # (fold, entry)
    bias: np.ndarray  # (fold, machine)
    outputs: np.ndarray  # (entry,), from the fit that held the row out
    converged: np.ndarray  # (machine,)


@dataclass(frozen=True)
class Batch:
    """Machine m has the entries starts[m]:starts[m + 1], each a row with its side, -1 or +1."""

    X: np.ndarray
    y: np.ndarray
    folds: np.ndarray  # from 0; validation rows are fold 0
    weights: np.ndarray  # factors on C
    loss_weights: np.ndarray
    code: np.ndarray  # (class, machine)

    @classmethod
    def of(cls, training: Training, options: SVMOptions, machines: Sequence[int]) -> Self:
        """The training rows, then any validation rows."""
        X, y = training.X, training.y
        weights, weights_val = row_weights(training, options.class_weight)
        if training.folds is None:
            folds = np.repeat([NEVER, 0], [len(y), len(training.y_val)])
            X = np.vstack([X, training.X_val]) if len(training.y_val) else X
            y, weights = np.r_[y, training.y_val], np.r_[weights, weights_val]
        else:
            folds = np.unique(training.folds, return_inverse=True)[1]
        loss_weights = weights * class_weights(training, options.loss_weight)[y]
        code = code_matrix(options.strategy, training.n_classes)[:, machines]
        return cls(X, y, folds, weights, loss_weights, code)

    def only(self, rows: np.ndarray) -> Self:
        by_row = "X", "y", "folds", "weights", "loss_weights"
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @property
    def n_folds(self) -> int:
        return max(int(self.folds.max(initial=0)) + 1, 1)

    @property
    def whole(self) -> bool:
        """Whether every machine has every row."""
        return len(self.entries[1]) == self.code.shape[1] * len(self.y)

    @cached_property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, the rows and the sides."""
        step = max(1, 2**24 // max(len(self.y), 1))
        counts, rows, sides = [], [], []
        for first in range(0, self.code.shape[1], step):
            table = self.code[:, first : first + step].T.take(self.y, axis=1)
            counts.append(np.count_nonzero(table, axis=1))
            places = np.flatnonzero(table != 0)
            rows.append((places % len(self.y)).astype(np.uint32))
            sides.append(table.ravel()[places])
        return np.r_[0, np.hstack(counts).cumsum()], np.hstack(rows), np.hstack(sides)

    @cached_property
    def judged(self) -> tuple[np.ndarray, np.ndarray]:
        """The entries that some fit holds out, and where each machine's start among them."""
        starts, rows, _ = self.entries
        held = np.flatnonzero(self.folds[rows] != NEVER)
        return held, np.searchsorted(held, starts)

    def final_folds(self, everything: bool) -> np.ndarray:
        """The final fit leaves out fold 0 of these."""
        return np.full(len(self.y), NEVER) if everything else self.folds

    def blank(self, folds: int) -> Fits:
        entries, machines = len(self.entries[1]), self.code.shape[1]
        coef, bias = np.zeros((folds, entries)), np.zeros((folds, machines))
        return Fits(coef, bias, np.zeros(entries), np.ones(machines, bool))
