"""How sure a decision is, and the thresholds under which it is declined."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.checking import require_floats
from gridcomb.jit import compiled
from gridcomb.packing import packable


@packable("Thresholds")
@dataclass(frozen=True)
class Thresholds:
    """A sample is accepted if its best support reaches `top`, and leads the next by `margin`."""

    top: float = 0.0
    margin: float = 0.0

    def accepts(self, supports: ArrayLike) -> np.ndarray:
        """True for each sample that is decided, False for each that is rejected."""
        supports = np.ascontiguousarray(supports, float)
        return (supports.max(axis=1) >= self.top) & (leads(supports) >= self.margin)

    def check(self) -> None:
        require_floats(np.array([self.top, self.margin], float), (2,), "thresholds")


@compiled
def leads(profiles: np.ndarray) -> np.ndarray:
    """By how much each row's largest support exceeds the next."""
    out = np.empty(len(profiles))
    for i in range(len(profiles)):
        best = runner_up = 0.0
        for j in range(profiles.shape[1]):
            runner_up = max(runner_up, min(best, profiles[i, j]))
            best = max(best, profiles[i, j])
        out[i] = best - runner_up
    return out
