"""A fitted classifier, with the way from feature sets' values to its input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridcomb.features.inputs import Inputs
from gridcomb.packing import packable


@packable("Member")
@dataclass(frozen=True)
class Member:
    sets: list[str]
    inputs: Inputs
    classifier: Any

    def input(self, tables: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.inputs([tables[name] for name in self.sets])
