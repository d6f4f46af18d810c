"""How `SVM` divides its rows for the search and the calibration."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.model_selection import check_cv

from gridcomb.classifiers.training import VALIDATION_FRACTION, Training
from gridcomb.errors import InputError
from gridcomb.options import Options
from gridcomb.splitting import deal_folds, holdout, stratified_order

MOST_CROSS_VALIDATED, FOLDS = 5000, 5  # rows; beyond this, a fifth of them judges well enough


class Procedure(Options):
    validation: float | None = Field(gt=0, lt=1)
    cv: int | None = Field(ge=2, le=100)
    refit: bool
    n_jobs: int | None

    def split(self, whole: Training, rows: np.ndarray, groups: np.ndarray | None) -> Training:
        """These rows in folds, or some of them held out. Each group stays together."""
        y, seed = whole.y[rows], whole.seed
        order = stratified_order(y, seed)
        if whole.folds is not None:
            return whole.only(rows[order])
        small = self.validation is None and self.refit and len(rows) <= MOST_CROSS_VALIDATED
        if not self.cv and not small:
            kept, held = holdout(y, self.validation or VALIDATION_FRACTION, seed, groups)
            return whole.divided(rows[kept], rows[held])
        folds = np.zeros(len(whole.y), int)
        folds[rows] = deal_folds(y, self.cv or FOLDS, seed, groups)
        return replace(whole, folds=folds).only(rows[order])


def folds_of(cv: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's fold under a scikit-learn splitter, or a list of (train, test) rows."""
    splits, folds = list(check_cv(cv).split(X, y)), np.full(len(y), -1)
    for fold, (_, held) in enumerate(splits):
        folds[held] = fold
    rest = (
        np.array_equal(np.sort(kept), np.flatnonzero(folds != k))
        for k, (kept, _) in enumerate(splits)
    )
    if len(splits) < 2 or (folds < 0).any() or not all(rest):
        raise InputError("SVM: cv must test each row once, and train on all rows outside the fold")
    return folds
