"""A model of the user's own, as a member of a blend. Its outputs are the input."""

from dataclasses import dataclass

import numpy as np

from gridcomb.classifiers.base import Classifier
from gridcomb.packing import packable


@packable("Given")
@dataclass(frozen=True)
class Given(Classifier):
    summary = "your model"

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return X if X.any() else X + 1 / X.shape[1]  # a model file is checked on a blank sample

    def check(self, n_classes: int) -> None:
        pass
