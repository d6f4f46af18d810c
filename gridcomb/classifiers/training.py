"""What every classifier is fitted on."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from gridcomb.splitting import deal_folds, holdout, stratified_order

VALIDATION_FRACTION = 0.2


class Classifier(Protocol):
    def profiles(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities, (sample, class). The largest is the classifier's decision."""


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
        kept, held = holdout(y, fraction, seed)
        return cls(X[kept], y[kept], X[held], y[held], n_classes, seed)

    @classmethod
    def crossed(cls, X: np.ndarray, y: np.ndarray, n_classes: int, seed: int, k: int) -> Self:
        """Cross-validate on `k` stratified folds."""
        order = stratified_order(y, seed)
        X, y = X[order], y[order]
        return cls(X, y, X, y, n_classes, seed, deal_folds(y, k, seed))

    def with_validation(self) -> Self:
        """For a method that cannot use folds: validation rows apart from the training rows."""
        if self.folds is None:
            return self
        return self.held_out(self.X, self.y, self.n_classes, self.seed)

    def joined(self) -> Self:
        """All rows to learn from, and none to judge by."""
        X, y = self.X, self.y
        if self.folds is None:
            X, y = np.concatenate([X, self.X_val]), np.concatenate([y, self.y_val])
        return replace(self, X=X, y=y, X_val=X[:0], y_val=y[:0], folds=None)

    def head(self, rows: int, validation_rows: int) -> Self:
        """The same task on the first rows only."""
        if self.folds is not None:
            X, y = self.X[:rows], self.y[:rows]
            return replace(self, X=X, y=y, X_val=X, y_val=y, folds=self.folds[:rows])
        X_val, y_val = self.X_val[:validation_rows], self.y_val[:validation_rows]
        return replace(self, X=self.X[:rows], y=self.y[:rows], X_val=X_val, y_val=y_val)

    def parts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Rows of X to fit on, with the rows of X_val that judge that fit."""
        if self.folds is None:
            return [(np.arange(len(self.y)), np.arange(len(self.y_val)))]
        held = (self.folds == fold for fold in np.unique(self.folds))
        return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
