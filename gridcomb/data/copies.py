"""Rows that are copies of each other. One in training would give away another in the test set."""

from collections.abc import Sequence

import numpy as np

_BATCH_VALUES = 2**18
COMMON = 0.1  # a row that makes up this share of the data is a usual value, such as all zeros
_CHANCE = 0.02  # of a row's count; low, because related columns coincide more than independent ones


def fingerprints(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row, over all the arrays."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(arrays[0]), np.uint64)
    for array in arrays:
        flat = array.reshape(len(array), -1)
        word = np.uint32 if flat[0].nbytes % 4 == 0 else np.uint8
        factors = rng.integers(2**64, size=flat[0].nbytes // word().itemsize, dtype=np.uint64)
        step = max(1, _BATCH_VALUES // flat.shape[1])
        for start in range(0, len(flat), step):
            words = np.add(flat[start : start + step], 0, order="C").view(word)  # -0 becomes 0
            if word is np.uint32:
                words ^= words >> 16  # round numbers differ in their high bits alone
            hashes[start : start + step] += np.einsum("ij,j->i", words, factors)
    return hashes


def first_places(values: np.ndarray) -> np.ndarray:
    """For each value, the place where it first occurs."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def copy_groups(hashes: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray | None:
    """For each row, the first row that it is a copy of, or itself. None if there are no copies.

    Rows that could well be the same by chance, given the columns of `tables`, are no copies.
    """
    ranked = np.sort(hashes)
    if not (ranked[1:] == ranked[:-1]).any():
        return None
    _, first, pattern, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    copied = (counts > 1) & (counts <= COMMON * len(hashes))
    if tables and not _replicated(counts):
        copied[copied] = _unlikely(first[copied], counts[copied], tables)
    if not copied.any():
        return None
    return np.where(copied[pattern], first[pattern], np.arange(len(hashes)))


def _replicated(counts: np.ndarray) -> bool:
    """Whether many rows occur the same number of times, which chance does not bring about."""
    rows_with = np.bincount(counts, minlength=counts.max() + 2)
    usual = int(rows_with.argmax())
    return usual > 1 and rows_with[usual] > 20 + 4 * (rows_with[usual - 1] + rows_with[usual + 1])


def _unlikely(rows: np.ndarray, counts: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """Which of `rows` occur far more often than independent columns would have them."""
    expected = np.full(len(rows), float(len(tables[0])))
    for column in (column for table in tables for column in table.T):
        if not len(open_ := np.flatnonzero(expected >= _CHANCE * counts)):
            break
        values, sizes = np.unique(column, return_counts=True)
        expected[open_] *= sizes[np.searchsorted(values, column[rows[open_]])] / len(column)
    return expected < _CHANCE * counts


def merged(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Groups that also keep copies together: two that share a copied row become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = int(groups.max()) + 1
    links = coo_array((np.ones(len(groups), bool), (groups, groups[copies])), (size, size))
    return connected_components(links, directed=False)[1][groups].astype(np.intp)
