"""Sentinel values, outliers and heavy tails: the columns that plain scaling would ruin."""

import re
from typing import NamedTuple

import numpy as np

SAMPLE_ROWS = 2000
_NINES = re.compile(r"-?9{2,}(\.9+)?")
_FAR = 20  # times a column's median deviation; a million normal values stay within 8
_LEAST_VARIED = 8  # values off the median, below which a column's spread is not known


class Tail(NamedTuple):
    """One column's remedy: asinh((x - centre) / unit), with x held from `low` to `high`."""

    centre: float
    unit: float
    low: float
    high: float


class Survey(NamedTuple):
    medians: np.ndarray
    sentinels: list[tuple[int, float]]  # a column, and a value that stands for "missing" in it
    tails: dict[int, Tail]


def survey(X: np.ndarray, robust: bool = True) -> Survey:
    """What the columns of numbers are like; unless `robust`, just their medians. NaN is a hole."""
    ranked = np.array(X[:: -(-len(X) // SAMPLE_ROWS)].T, float, order="C")
    ranked.sort()
    if not robust:
        return Survey(np.nan_to_num(_quantile(ranked, 0.5)), [], {})
    least, most = np.fmin.reduce(X).astype(float), np.fmax.reduce(X).astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        sentinels = _sentinels(ranked)
        for column, value in sentinels:
            ranked[column] = np.sort(np.where(ranked[column] == value, np.nan, ranked[column]))
            rest = X[X[:, column] != value, column]
            least[column], most[column] = np.fmin.reduce(rest), np.fmax.reduce(rest)
        medians = _quantile(ranked, 0.5)
        # Without its zeros, the deviation also measures a column that is mostly one value.
        deviations = np.abs(ranked - medians[:, None])
        deviations[deviations == 0] = np.nan
        deviations.sort()
        usual, wide = _quantile(deviations, 0.5), _quantile(deviations, 0.9)
        farthest = np.maximum(most - medians, medians - least)
        # A tenth or more of the rows far away are a second cluster, unless very far.
        heavy = (farthest > _FAR * usual) & ((farthest > 3 * wide) | (farthest > 1000 * usual))
        heavy &= np.count_nonzero(deviations > 0, axis=1) >= _LEAST_VARIED
        tails = {
            int(j): _tail(ranked[j], medians[j], usual[j], wide[j]) for j in np.flatnonzero(heavy)
        }
    tails = {j: tail for j, tail in tails.items() if np.isfinite(tail).all()}
    return Survey(np.nan_to_num(medians), sentinels, tails)


def _quantile(ranked: np.ndarray, share: float) -> np.ndarray:
    """Of each sorted row, whose NaNs come last."""
    filled = ranked.shape[1] - np.count_nonzero(np.isnan(ranked), axis=1)
    return ranked[np.arange(len(ranked)), ((filled - 1) * share).astype(int)]


def _sentinels(ranked: np.ndarray) -> list[tuple[int, float]]:
    """Extremes that lie far from all else, and either recur or are spelt like -999."""
    found = []
    rows, least, most = np.arange(len(ranked)), ranked[:, 0], _quantile(ranked, 1)
    lows = np.count_nonzero(ranked == least[:, None], axis=1)
    below = np.count_nonzero(ranked < most[:, None], axis=1)
    second, last_but_one = ranked[rows, lows % ranked.shape[1]], ranked[rows, below - 1]
    for extreme, near, far in (least, second, most), (most, last_but_one, least):
        gap, span = np.abs(extreme - near), np.abs(near - far)
        for j in np.flatnonzero((gap > 3 * span) & (span > 0)):
            same = ranked[j] == extreme[j]
            nines = _NINES.fullmatch(np.format_float_positional(np.float32(extreme[j]), trim="-"))
            isolated = gap[j] > _FAR * span[j] and same.sum() > 1
            if (nines or isolated) and np.count_nonzero(~same) >= _LEAST_VARIED:
                found.append((int(j), float(extreme[j])))
    return found


def _tail(ranked: np.ndarray, median: float, usual: float, wide: float) -> Tail:
    """Nearly a logarithm for a column skewed away from its floor, and else linear in the middle."""
    centre, unit = median, 2 * usual
    above = ranked[ranked > ranked[0]]
    if median - ranked[0] <= 2 * usual and wide > 3 * usual:
        centre, unit = ranked[0], above[len(above) // 10] - ranked[0]
    middle = np.arcsinh((median - centre) / unit)
    reach = 2 * (np.arcsinh((median + min(wide, 1000 * usual) - centre) / unit) - middle)
    low, high = centre + unit * np.sinh([middle - reach, middle + reach])
    return Tail(centre, unit, min(low, centre), high)
