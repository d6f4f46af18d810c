"""A column of categories as numbers: indicators for a few categories, class rates for many."""

from dataclasses import dataclass

import numpy as np

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.packing import packable

MOST_INDICATORS = 32
MOST_RATES = 16  # of the largest classes
PRIOR_ROWS = 5  # a category's rates start as those of this many average rows


@packable("Lookup")
@dataclass(frozen=True)
class Lookup:
    """A row of `values` for each category of the training rows. Row 0 is for all others."""

    rows: np.ndarray  # by slot
    values: np.ndarray

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return self.values.take(self.rows.take(_slots(codes), mode="clip"), axis=0)

    def check(self) -> None:
        require(self.values.ndim == 2 and len(self.rows) > 0, "categories")
        require_floats(self.values, self.values.shape, "categories, values")
        require_indices(self.rows, len(self.values), "categories, rows")


def fit_lookup(
    codes: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> tuple[Lookup, np.ndarray]:
    """The lookup, and the training rows encoded. An unknown category gets the average, 0."""
    slots = _slots(codes)
    counts = np.bincount(slots, minlength=slots.max() + 2)
    counts[1] = 0
    rows = np.cumsum(counts > 0) * (counts > 0)
    shares = counts[counts > 0] / len(codes)
    if len(shares) > MOST_INDICATORS:
        values, encoded = _class_rates(rows[slots], y, groups)
        return Lookup(rows, values), encoded
    values = np.zeros((len(shares) + 1, len(shares)), np.float32)
    values[1:] = np.eye(len(shares)) - shares
    if len(shares) == 2:  # one column says it all, at the same distance
        values = values[:, 1:] * np.float32(np.sqrt(2))
    return Lookup(rows, values), values.take(rows[slots], axis=0)


def _slots(codes: np.ndarray) -> np.ndarray:
    """0 for a hole, which is a category too; 1 for the code -1 of an unknown one; and so on."""
    return (np.fmax(codes, -2) + 2).astype(np.intp)


def _class_rates(
    category: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each category's smoothed class rates; and each row's, from the rows before it alone.

    These are the ordered target statistics of Prokhorenkova et al. (2018). No row's value holds
    its own label or its group's, so cross-validation on the encoded rows is not flattered.
    """
    sizes = np.bincount(y)
    classes = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) <= 2 else MOST_RATES]
    unit = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    key = category * len(y) + np.random.default_rng(0).permutation(len(y))[unit]
    order = np.argsort(key)
    key = key[order]
    starts = np.concatenate([[0], np.cumsum(np.bincount(category))])
    first = starts[category[order]]
    own = np.maximum.accumulate(np.arange(len(y)) * (np.diff(key, prepend=-1) != 0))
    values = np.empty((len(starts) - 1, len(classes)), np.float32)
    encoded = np.empty((len(y), len(classes)), np.float32)
    for j, label in enumerate(classes):
        excess = np.concatenate([[0], np.cumsum((y[order] == label) - sizes[label] / len(y))])
        rates = (excess[own] - excess[first]) / (own - first + PRIOR_ROWS)
        # The floor keeps categories that hardly recur from being blown up into noise.
        spread = max(rates.std(), 0.05) * np.sqrt(len(classes))
        encoded[order, j] = rates / spread
        values[:, j] = np.diff(excess[starts]) / (np.diff(starts) + PRIOR_ROWS) / spread
    return values, encoded
