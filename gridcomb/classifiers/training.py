"""What every classifier is fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gridcomb.splitting import deal_folds, holdout, stratified_order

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

    @classmethod
    def held_out(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        n_classes: int,
        seed: int,
        fraction: float = VALIDATION_FRACTION,
    ) -> Self:
        """Set a stratified share of the rows aside for validation."""
        return cls(X, y, X, y, n_classes, seed).divided(*holdout(y, fraction, seed))

    @classmethod
    def crossed(cls, X: np.ndarray, y: np.ndarray, n_classes: int, seed: int, k: int) -> Self:
        """Cross-validate on `k` stratified folds."""
        order = stratified_order(y, seed)
        X, y = X[order], y[order]
        return cls(X, y, X, y, n_classes, seed, deal_folds(y, k, seed))

    def divided(self, kept: np.ndarray, held: np.ndarray) -> Self:
        """Some of the training rows to learn from, and others for validation."""
        validation = {"X_val": take(self.X, held), "y_val": self.y[held]}
        return replace(self.only(kept), **validation, folds=None, groups=None)

    def only(self, rows: np.ndarray | slice) -> Self:
        """The same task on some of the training rows."""
        X, y = take(self.X, rows), self.y[rows]
        if self.folds is None:
            return replace(self, X=X, y=y)
        folds, groups = self.folds[rows], take(self.groups, rows)
        return replace(self, X=X, y=y, X_val=X, y_val=y, folds=folds, groups=groups)

    def with_validation(self) -> Self:
        """For a method that cannot use folds: validation rows apart from the training rows."""
        if self.folds is None:
            return self
        return self.divided(*holdout(self.y, VALIDATION_FRACTION, self.seed, self.groups))

    def joined(self) -> Self:
        """All rows to learn from, and none to judge by."""
        X, y = self.X, self.y
        if self.folds is None:
            X, y = np.concatenate([X, self.X_val]), np.concatenate([y, self.y_val])
        return replace(self, X=X, y=y, X_val=X[:0], y_val=y[:0], folds=None)

    def head(self, rows: int, validation_rows: int) -> Self:
        """The same task on the first rows only."""
        first, held = self.only(slice(rows)), slice(validation_rows)
        if self.folds is not None:
            return first
        return replace(first, X_val=self.X_val[held], y_val=self.y_val[held])

    def parts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Rows of X to fit on, with the rows of X_val that judge that fit."""
        if self.folds is None:
            return [(np.arange(len(self.y)), np.arange(len(self.y_val)))]
        held = (self.folds == fold for fold in np.unique(self.folds))
        return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
