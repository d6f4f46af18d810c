"""Nearest neighbours. Leaving each row out, with its group, takes the place of folds."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.distances import TILE, as_columns, in_tiles, manhattan
from gridcomb.classifiers.probabilities import brier
from gridcomb.classifiers.training import Training
from gridcomb.jit import compiled
from gridcomb.options import Options
from gridcomb.packing import packable

CANDIDATES = (1, 3, 5, 9, 15, 25, 45)
MOST_NEIGHBOURS = 1000
FAR = np.float32(1e38)  # the distance of a neighbour that is not there


@packable("NeighboursOptions")
class NeighboursOptions(Options):
    neighbours: int | None = Field(None, ge=1, le=MOST_NEIGHBOURS)  # None: search


@packable("Neighbours")
@dataclass(frozen=True)
class Neighbours(Classifier):
    """Each of the `k` nearest rows votes with its weight over its distance."""

    summary = "nearest neighbours"

    columns: np.ndarray  # the training rows, as (column, row)
    y: np.ndarray
    weights: np.ndarray
    k: int
    n_classes: int

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return self.vote(self.nearest(X))

    def nearest(self, X: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """(sample, 2, k): rows and distances. With `units`, X is the training rows themselves."""

        def tile(rows: slice) -> np.ndarray:
            distances = manhattan(X[rows], self.columns)
            if units is not None:
                distances[units[rows, None] == units] = FAR
            return _smallest(distances, self.weights, self.k)

        return in_tiles(tile, len(X), len(self.y))

    def vote(self, nearest: np.ndarray) -> np.ndarray:
        rows, distances = nearest[:, 0, : self.k].astype(np.intp), nearest[:, 1, : self.k]
        say = self.weights[rows] * (distances < FAR) / (distances + 1e-3)
        cells = self.y[rows] + self.n_classes * np.arange(len(rows))[:, None]
        votes = np.bincount(cells.ravel(), say.ravel(), len(rows) * self.n_classes)
        votes = votes.reshape(-1, self.n_classes)
        votes = votes + 0.01 * votes.mean(axis=1, keepdims=True) + 1e-300
        return votes / votes.sum(axis=1, keepdims=True)

    def check(self, n_classes: int) -> None:
        require(self.n_classes == n_classes, "neighbours, classes")
        require(isinstance(self.k, int) and 1 <= self.k <= MOST_NEIGHBOURS, "neighbours, count")
        require_indices(self.y, n_classes, "neighbours, labels")
        require_floats(self.weights, self.y.shape, "neighbours, weights")
        require(self.weights.any() and self.weights.min() >= 0, "neighbours, weights")
        require_floats(self.columns, (len(self.columns), len(self.y)), "neighbours, rows")


def _stored(training: Training, k: int) -> Neighbours:
    columns, y = as_columns(training.X), training.y.astype(np.intp)
    return Neighbours(columns, y, training.row_weights(), k, training.n_classes)


def _refit(
    training: Training, options: NeighboursOptions, model: Neighbours, threads: int
) -> Neighbours:
    return _stored(training.joined(), model.k)


def _validate(training: Training, options: NeighboursOptions, threads: int) -> Validated:
    counts = CANDIDATES if options.neighbours is None else (options.neighbours,)
    model = _stored(training, max(counts))
    units = None if training.folds is None else training.left_out_together()
    nearest = model.nearest(training.X_val, units)

    def loss(k: int) -> float:
        return brier(replace(model, k=k).vote(nearest), training.y_val, training.weights_val)

    best = replace(model, k=min(counts, key=loss))
    return Validated(best, best.vote(nearest))


@compiled
def _smallest(distances: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The nearest rows that have any weight; of equals, the first."""
    nearest = np.zeros((len(distances), 2, k))
    for sample in range(len(distances)):
        rows, least = nearest[sample, 0], nearest[sample, 1]
        least[:] = FAR
        bound = FAR
        for row in range(distances.shape[1]):
            distance = distances[sample, row]
            if distance < bound and weights[row] > 0:
                place = k - 1
                while place > 0 and least[place - 1] > distance:
                    rows[place], least[place] = rows[place - 1], least[place - 1]
                    place -= 1
                rows[place], least[place] = row, distance
                bound = np.float32(least[k - 1])
    return nearest


def _cost(options: NeighboursOptions, size: Size) -> Cost:
    judged = size.validation_rows + size.test_rows
    seconds = 0.002 + judged * (
        size.rows * (size.width + 15) * 6e-11 + 5e-6 + size.n_classes * 5e-8
    )
    stored = size.rows * (4 * size.width + 16)
    return Cost(seconds, stored, stored + 4 * TILE + judged * (2000 + 24 * size.n_classes))


KNN = validating_type("nearest neighbours", _validate, _refit, NeighboursOptions(), _cost)
