"""A rising broken line through the log-odds of two classes, for supports that no power fits.

Many rules give supports that are linear in the probability. A power then gets the rare end
wrong, and that is where a costly mistake is decided.
"""

import numpy as np

from gridcomb.classifiers.calibration import sigmoid
from gridcomb.combiners.arrays import TINY, Labels
from gridcomb.importing import import_lock

# As shares of all the residuals, from the lowest odds up.
KNOTS = np.array([0.05, 0.2, 0.5, 0.8, 0.95])
LEAST_SLOPE, RIDGE = 0.05, 0.2


def log_odds(p: np.ndarray) -> np.ndarray:
    return np.log((p[:, 1] + TINY) / (p[:, 0] + TINY))


def bent(p: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """`bend` has a row of log-odds, and a row of what is added at each."""
    z = log_odds(p)
    z += np.interp(z, *bend)
    return sigmoid(np.stack([-z, z], axis=1))


def fit_bend(p: np.ndarray, y: Labels, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The gain in log-likelihood, and the bend. Newton's method keeps each piece rising."""
    with import_lock:
        from scipy.optimize import nnls

    z = log_odds(p)
    order = np.argsort(z)
    residuals = np.cumsum((weights * np.abs(y - p[:, 1]))[order])
    knots = np.unique(z[order[[0, *np.searchsorted(residuals, KNOTS * residuals[-1]), -1]]])
    widths = np.diff(knots)
    # The offset comes as two opposite terms, so that no coefficient is ever below 0.
    ramps = ((z - knots[:-1, None]) / widths[:, None]).clip(0, 1)
    terms = np.vstack([ramps, np.ones(len(z)), -np.ones(len(z))])
    lowest = np.append((LEAST_SLOPE - 1) * widths, [0, 0])

    def loss(rises: np.ndarray) -> float:
        moved = (z + rises @ terms) * (1 - 2 * y)
        each = np.maximum(moved, 0) + np.log1p(np.exp(-np.abs(moved)))
        return float(weights @ each + RIDGE * rises @ rises / 2)

    rises = np.zeros(len(terms))
    least = start = loss(rises)
    for _ in range(20):
        chance = sigmoid(z + rises @ terms)
        gradient = terms @ (weights * (chance - y)) + RIDGE * rises
        hessian = (terms * (weights * chance * (1 - chance))) @ terms.T + RIDGE * np.eye(len(terms))
        root = np.linalg.cholesky(hessian)
        target = root.T @ (rises - lowest) - np.linalg.solve(root, gradient)
        step = nnls(root.T, target)[0] + lowest - rises
        if -gradient @ step < 0.05:
            break
        while (trial := loss(rises + step)) > least and np.abs(step).max() > 1e-6:
            step /= 2
        rises, least = rises + step, trial
    added = np.cumsum(np.append(rises[-2] - rises[-1], rises[:-2]))
    return start - least, np.stack([knots, added])
