"""Sample weights for the estimators: a row of weight 3 and three copies of it give one fit."""

from typing import Any, NamedTuple

import numpy as np

from gridcomb.errors import InputError


class Distinct(NamedTuple):
    """The distinct labelled rows, in an order that depends on their values alone."""

    rows: np.ndarray  # of X and y
    weights: np.ndarray | None  # summed over each one's copies; None if all are 1
    groups: np.ndarray | None  # the same for equal rows with different labels; None if none are


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    try:
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    except TypeError, ValueError:
        raise InputError("sample_weight must hold numbers") from None
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and not negative")
    if not weights.any():
        raise InputError("sample_weight must not be all zero")
    return np.broadcast_to(weights, rows)


def distinct_rows(X: Any, y: np.ndarray, sample_weight: Any = None) -> Distinct:
    """Merge copies and drop rows of weight 0. X is an array or a DataFrame; y holds class indices.

    The order is not shuffled. Merging also keeps a row's copy from judging a fit to that row.
    """
    weights = checked_weights(sample_weight, len(y))
    counted = np.flatnonzero(weights)
    place = _ranks(X)[counted]
    key = place * (int(y.max()) + 1) + y[counted]
    _, first, copy_of = np.unique(key, return_index=True, return_inverse=True)
    summed, groups = np.bincount(copy_of, weights[counted]), _ranks(place[first])
    return Distinct(
        counted[first],
        None if (summed == 1).all() else summed,
        None if groups[-1] == len(groups) - 1 else groups,
    )


def _ranks(X: Any) -> np.ndarray:
    """Each row's place among the distinct rows."""
    if hasattr(X, "iloc") or X.dtype.kind not in "biuf":
        import pandas as pd

        table = X if hasattr(X, "iloc") else pd.DataFrame(X.reshape(len(X), -1))
        X = pd.util.hash_pandas_object(table, index=False).to_numpy()
    if X.ndim == 1:
        return np.unique(X, return_inverse=True)[1]
    values = np.ascontiguousarray(X.reshape(len(X), -1) + X.dtype.type(0))  # -0.0 becomes 0.0
    rows = values.view((np.void, values[:1].nbytes))[:, 0]
    order = np.argsort(rows, kind="stable")
    fresh = np.zeros(len(X), bool)
    for start in range(0, len(X) - 1, 1024):  # in pieces, which spares a sorted copy of X
        some = rows[order[start : start + 1025]]
        fresh[start + 1 : start + 1025] = some[1:] != some[:-1]
    ranks = np.empty(len(X), np.intp)
    ranks[order] = fresh.cumsum()
    return ranks
