"""From a table with categories, holes and outliers to the numbers that a classifier takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.data.tails import survey
from gridcomb.errors import InputError
from gridcomb.features.categories import Lookup, fit_lookup
from gridcomb.features.scaling import Scale, Scaler, fit_scaler
from gridcomb.packing import packable

TableScale = Literal["robust"] | Scale
VERSION = 1  # raise it when results change, so that stored fits are not reused


@packable("Repairs")
@dataclass(frozen=True)
class Repairs:
    """Fills the holes in columns of numbers, and draws in their tails."""

    fills: np.ndarray
    with_sentinel: np.ndarray
    sentinels: np.ndarray
    with_tail: np.ndarray
    tails: np.ndarray  # (column, field of `Tail`)

    def __call__(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mended values, and where the holes were."""
        holes = np.isnan(X)
        for column, value in zip(self.with_sentinel, self.sentinels, strict=True):
            holes[:, column] |= X[:, column] == value
        if holes.any() or len(self.with_tail):
            X = np.where(holes, self.fills.astype(np.result_type(X, np.float32)), X)
            centre, unit, low, high = self.tails.T
            X[:, self.with_tail] = np.arcsinh(
                (X[:, self.with_tail].clip(low, high) - centre) / unit
            )
        return X, holes

    def check(self) -> None:
        require_floats(self.fills, (len(self.fills),), "encoder, fills")
        require_floats(self.sentinels, (len(self.with_sentinel),), "encoder, sentinels")
        require_floats(self.tails, (len(self.with_tail), 4), "encoder, tails")
        require((self.tails[:, 1] > 0).all(), "encoder, tails")
        for columns in self.with_sentinel, self.with_tail:
            require_indices(columns, len(self.fills), "encoder, columns")


@packable("TableEncoder")
@dataclass(frozen=True)
class TableEncoder:
    """Gives the scaled numbers, a mark for each column that had holes, then the categories."""

    numeric: np.ndarray
    repairs: Repairs
    scaler: Scaler
    marked: np.ndarray  # among the numeric columns
    categorical: np.ndarray
    lookups: list[Lookup]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        width = len(self.numeric) + len(self.categorical)
        if table.shape[1:] != (width,):
            raise InputError(f"expected rows of {width} values, not shape {table.shape}")
        pairs = zip(self.categorical, self.lookups, strict=True)
        categories = [lookup(table[:, column]) for column, lookup in pairs]
        return self.joined(*self.repairs(_numbers(table, self.numeric)), categories)

    def joined(self, X: np.ndarray, holes: np.ndarray, categories: list[np.ndarray]) -> np.ndarray:
        if not len(self.marked) and not categories:
            return self.scaler(X)
        return np.hstack([self.scaler(X), holes[:, self.marked], *categories], dtype=np.float32)

    def check(self) -> None:
        for columns in self.numeric, self.categorical:
            require_indices(columns, len(self.numeric) + len(self.categorical), "encoder, columns")
        require_indices(self.marked, len(self.numeric), "encoder, marks")
        require(len(self.lookups) == len(self.categorical), "encoder, categories")
        require(len(self.repairs.fills) == len(self.numeric), "encoder, fills")
        self.repairs.check()
        self.scaler.check()
        for lookup in self.lookups:
            lookup.check()


def fit_encoder(
    table: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    categorical: Sequence[int],
    scale: TableScale,
) -> tuple[TableEncoder, np.ndarray]:
    """An encoder learnt from training rows, and those rows encoded."""
    numeric = np.delete(np.arange(table.shape[1]), list(categorical))
    numbers = _numbers(table, numeric)
    repairs = _fit_repairs(numbers, scale == "robust")
    X, holes = repairs(numbers)
    fitted = [fit_lookup(table[:, column], y, groups) for column in categorical]
    encoder = TableEncoder(
        numeric,
        repairs,
        fit_scaler(X, "standard" if scale == "robust" else scale),
        np.flatnonzero(holes.any(axis=0) & ~holes.all(axis=0)),
        np.array(categorical, np.intp),
        [lookup for lookup, _ in fitted],
    )
    return encoder, encoder.joined(X, holes, [encoded for _, encoded in fitted])


def _numbers(table: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    return table if len(numeric) == table.shape[1] else table.take(numeric, axis=1)


def _fit_repairs(X: np.ndarray, robust: bool) -> Repairs:
    found = survey(X, robust)
    return Repairs(
        found.medians,
        np.array([column for column, _ in found.sentinels], np.intp),
        np.array([value for _, value in found.sentinels], float),
        np.array(list(found.tails), np.intp),
        np.array(list(found.tails.values()), float).reshape(-1, 4),
    )
