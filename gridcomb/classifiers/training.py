"""What every classifier is fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gridcomb.data.copies import fingerprints, first_places, merged
from gridcomb.splitting import holdout

VALIDATION_FRACTION = 0.2


def take(values: Any, rows: np.ndarray | slice) -> Any:
    """Some rows of an array or a DataFrame, or of nothing."""
    return None if values is None else getattr(values, "iloc", values)[rows]


@dataclass(frozen=True)
class Training:
    """Rows to learn from, and rows for searches, calibration and early stopping.

    Labels are class indices, and a class may be absent. Rows should come shuffled, since
    pilots and cold starts work on prefixes. Where `folds` gives each row's fold,
    cross-validation takes the place of the validation rows, which are then the training rows.
    """

    X: np.ndarray
    y: np.ndarray
    X_val: np.ndarray
    y_val: np.ndarray
    n_classes: int
    seed: int = 0
    folds: np.ndarray | None = None
    groups: np.ndarray | None = None  # of the training rows, where they have folds
    weights: np.ndarray | None = None  # how much each row counts; None if all count alike
    weights_val: np.ndarray | None = None

    def row_weights(self) -> np.ndarray:
        """The training rows' weights, scaled to a mean of 1."""
        if self.weights is None or not self.weights.any():
            return np.ones(len(self.y))
        return self.weights / self.weights.mean()

    def units(self) -> np.ndarray:
        """The group of each training row, numbered from 0. Without groups, each row is one."""
        if self.groups is None:
            return np.arange(len(self.y))
        return np.unique(self.groups, return_inverse=True)[1]

    def left_out_together(self) -> np.ndarray:
        """Units for leaving one out. Equal rows of one fold go together.

        Left out alone, equal rows would get outputs that differ by their own labels and by
        nothing else, and a rule could read the labels from them.
        """
        if self.folds is None:
            return self.units()
        firsts = first_places(fingerprints([self.X]) + self.folds.astype(np.uint64))
        distinct = np.array_equal(firsts, np.arange(len(firsts)))
        return self.units() if distinct else merged(self.units(), firsts)

    def divided(self, kept: np.ndarray, held: np.ndarray) -> Self:
        """Some of the training rows to learn from, and others for validation."""
        judges = self.only(held)
        return replace(self.only(kept), folds=None, groups=None)._judged_by(judges)

    def only(self, rows: np.ndarray | slice) -> Self:
        """The same task on some of the training rows."""
        by_row = "X", "y", "folds", "groups", "weights"
        some = replace(self, **{name: take(getattr(self, name), rows) for name in by_row})
        return some if self.folds is None else some._judged_by(some)

    def _judged_by(self, other: Training) -> Self:
        return replace(self, X_val=other.X, y_val=other.y, weights_val=other.weights)

    def with_validation(self) -> Self:
        """For a method that cannot use folds: validation rows apart from the training rows."""
        if self.folds is None:
            return self
        return self.divided(*holdout(self.y, VALIDATION_FRACTION, self.seed, self.groups))

    def joined(self) -> Self:
        """All rows to learn from, and none to judge by."""
        whole = replace(self, folds=None)
        if self.folds is None:
            X, y = np.concatenate([self.X, self.X_val]), np.concatenate([self.y, self.y_val])
            weights = None if self.weights is None else np.r_[self.weights, self.weights_val]
            whole = replace(whole, X=X, y=y, weights=weights)
        return whole._judged_by(whole.only(slice(0)))

    def head(self, rows: int, validation_rows: int) -> Self:
        """The same task on the first rows only."""
        first, held = self.only(slice(rows)), slice(validation_rows)
        if self.folds is not None:
            return first
        weights = take(self.weights_val, held)
        return replace(first, X_val=self.X_val[held], y_val=self.y_val[held], weights_val=weights)

    def parts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Rows of X to fit on, with the rows of X_val that judge that fit."""
        if self.folds is None:
            return [(np.arange(len(self.y)), np.arange(len(self.y_val)))]
        held = (self.folds == fold for fold in np.unique(self.folds))
        return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
