"""A table's own columns as a feature set."""

from typing import Any, Self

import numpy as np

from gridcomb.data.dataset import Dataset
from gridcomb.features import scaling
from gridcomb.features.scaling import Scale, Scaler, fit_scaler
from gridcomb.options import Options
from gridcomb.packing import packable


@packable("View")
class View(Options):
    base: str
    scale: Scale = "standard"

    @classmethod
    def of(cls, dataset: Dataset, base: str, /, **options: Any) -> Self:
        return cls.parse({**options, "base": base})

    @property
    def encoding(self) -> Any:
        """All that `fit` depends on beside its rows, as JSON."""
        return [self.scale, scaling.VERSION]

    def fit(
        self, table: np.ndarray, y: np.ndarray, groups: np.ndarray | None
    ) -> tuple[Scaler, np.ndarray]:
        """An encoder learnt from training rows, and those rows as a classifier gets them."""
        scaler = fit_scaler(table, self.scale)
        return scaler, scaler(table)
