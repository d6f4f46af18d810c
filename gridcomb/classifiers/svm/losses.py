"""What a search can minimise: a loss for each validation row, from its margin z = y f(x)."""

from collections.abc import Callable

import numpy as np

from gridcomb.classifiers.calibration import sigmoid


def _smooth_errors(z: np.ndarray) -> np.ndarray:
    """A soft count of errors. It ignores the outputs' scale, which calibration sets later."""
    spread = np.sqrt(z @ z / max(len(z), 1)) or 1.0
    return sigmoid(-10 * z / spread)


LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "smooth": _smooth_errors,
    "errors": lambda z: z <= 0,
    "hinge": lambda z: np.maximum(1 - z, 0),
    "exponential": lambda z: np.exp(np.minimum(-z, 50)),
    "square": lambda z: (1 - z) ** 2,
    "logistic": lambda z: np.logaddexp(0, -2 * z),
}
