"""Nearest neighbours. Leaving each row out, with its group, takes the place of folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.base import Classifier, ClassifierType, Cost, Size, Validated
from gridcomb.classifiers.training import Training
from gridcomb.jit import compiled
from gridcomb.options import Options
from gridcomb.packing import packable

CANDIDATES = (1, 3, 5, 9, 15, 25, 45)


@packable("NeighboursOptions")
class NeighboursOptions(Options):
    neighbours: int | None = Field(None, ge=1, le=1000)  # None: search


@packable("Neighbours")
@dataclass(frozen=True)
class Neighbours(Classifier):
    summary = "nearest neighbours"

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    k: int
    n_classes: int

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return self.vote(*self.nearest(X))

    def nearest(self, X: np.ndarray, groups: np.ndarray | None = None) -> tuple[Any, Any]:
        require(X.shape[1:] == self.X.shape[1:], "neighbours, width of the rows")
        own, theirs = (np.full(len(X), -1), self.y) if groups is None else (groups, groups)
        X = np.ascontiguousarray(X, np.float32)
        return _nearest(X, np.ascontiguousarray(self.X.T), own, theirs, self.k)

    def vote(self, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        rows, distances = rows[:, : self.k], distances[:, : self.k]
        say = self.weights[rows] * (rows >= 0) / (distances + 1e-3)
        cells = self.y[rows] + self.n_classes * np.arange(len(rows))[:, None]
        votes = np.bincount(cells.ravel(), say.ravel(), len(rows) * self.n_classes)
        votes = votes.reshape(-1, self.n_classes)
        votes += 1e-3 * votes.mean(axis=1, keepdims=True) + 1e-300
        return votes / votes.sum(axis=1, keepdims=True)

    def check(self, n_classes: int) -> None:
        require(self.n_classes == n_classes and 1 <= self.k <= 1000, "neighbours, counts")
        require_indices(self.y, n_classes, "neighbours, labels")
        require_floats(self.X, (len(self.y), self.X.shape[-1]), "neighbours, rows")
        require_floats(self.weights, self.y.shape, "neighbours, weights")


def fit_knn(
    training: Training, options: NeighboursOptions, *, refit: bool = False, threads: int = 1
) -> Neighbours:
    k = options.neighbours or _search(training, options)[0].k
    return _stored(training.joined() if refit else training, k)


def _stored(training: Training, k: int) -> Neighbours:
    X, y = np.asarray(training.X, np.float32), training.y.astype(np.intp)
    return Neighbours(X, y, training.row_weights(), k, training.n_classes)


def _finish(training: Training, options: NeighboursOptions, results: Any) -> Validated:
    return Validated(*_search(training, options))


def _search(training: Training, options: NeighboursOptions) -> tuple[Neighbours, np.ndarray]:
    counts = CANDIDATES if options.neighbours is None else (options.neighbours,)
    model, groups = _stored(training, max(counts)), None
    if training.folds is not None:
        groups = np.arange(len(training.y)) if training.groups is None else training.groups
        groups = np.unique(groups, return_inverse=True)[1]
    found = model.nearest(training.X_val, groups)

    def loss(k: int) -> float:
        misses = replace(model, k=k).vote(*found)
        misses[np.arange(len(misses)), training.y_val] -= 1
        return np.average(np.square(misses).sum(axis=1), weights=training.weights_val)

    best = replace(model, k=min(counts, key=loss))
    return best, best.vote(*found)


@compiled
def _nearest(
    X: np.ndarray, columns: np.ndarray, own: np.ndarray, theirs: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    rows, distances = np.full((len(X), k), -1), np.full((len(X), k), np.float32(1e38))
    sums = np.empty(columns.shape[1], np.float32)
    for i in range(len(X)):
        sums[:] = 0
        for feature in range(len(columns)):
            for j in range(len(sums)):
                sums[j] += abs(columns[feature, j] - X[i, feature])
        for j in range(len(sums)):
            if sums[j] < distances[i, k - 1] and own[i] != theirs[j]:
                place = k - 1
                while place and distances[i, place - 1] > sums[j]:
                    rows[i, place], distances[i, place] = (
                        rows[i, place - 1],
                        distances[i, place - 1],
                    )
                    place -= 1
                rows[i, place], distances[i, place] = j, sums[j]
    return rows, distances


def _cost(options: NeighboursOptions, size: Size) -> Cost:
    judged = size.validation_rows + size.test_rows
    return Cost(0.005 + judged * size.rows * (size.width + 10) * 1e-10, 4 * size.rows * size.width)


KNN = ClassifierType("nearest neighbours", fit_knn, NeighboursOptions(), cost=_cost, finish=_finish)
