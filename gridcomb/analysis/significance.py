"""Whether a difference between two classifiers on one test set is more than chance."""

import numpy as np
from numpy.typing import ArrayLike


def mcnemar(wins: ArrayLike, losses: ArrayLike) -> np.ndarray:
    """The exact two-sided p-value, from the counts of samples that only one side gets right."""
    from scipy.special import betainc

    fewer, more = np.minimum(wins, losses), np.maximum(wins, losses)
    return np.minimum(1, 2 * betainc(np.maximum(more, 1e-300), fewer + 1, 0.5))
