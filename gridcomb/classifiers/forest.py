"""Random forests and extra trees. Out-of-bag outputs take the place of folds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from gridcomb.checking import require
from gridcomb.classifiers.base import (
    Classifier,
    ClassifierType,
    Cost,
    Size,
    Validated,
    validating_type,
)
from gridcomb.classifiers.probabilities import best_slope, softmax
from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.training import Training
from gridcomb.classifiers.trees import Trees
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

BATCH = 10  # trees that share a generator, since seeding one takes as long as a small tree
BITS = 16  # a split's cost grows with the classes, so more than this get random codes of bits
POWERS = 0.7, 3.0
SPLIT_VALUES = 300_000  # rows × features beyond which a random split sees under half the features


@packable("ForestOptions")
class ForestOptions(Options):
    trees: int = Field(150, ge=1, le=10_000)
    splitter: Literal["best", "random"] = "best"
    max_features: float | None = Field(None, gt=0, le=1)  # the share that a split looks at
    min_leaf: PositiveInt | None = None
    max_rows: PositiveInt = 100_000  # drawn for each tree


@packable("Forest")
@dataclass(frozen=True)
class Forest(Classifier):
    """The classes' shares of the votes, to a power, since the shares are mostly too timid."""

    summary = "forest"

    trees: Trees
    n_classes: int
    power: float

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.power * _logs(self.trees.sums(X, self.n_classes)))

    def check(self, n_classes: int) -> None:
        require(self.n_classes == n_classes, "forest, classes")
        require(0 < self.power <= POWERS[1], "forest, power")
        self.trees.check(n_classes)
        require((self.trees.values >= 0).all(), "forest, shares")


def _logs(votes: np.ndarray) -> np.ndarray:
    """Half a vote is shared out, since no number of trees shows a class to be impossible."""
    return np.log(votes + 0.5 / votes.shape[1])


def _validate(training: Training, options: ForestOptions, threads: int) -> Validated:
    grown = _grow(training, options, threads)
    trees = Trees.joined([tree for tree, _ in grown])
    if training.folds is None:
        votes = trees.sums(training.X_val, training.n_classes)
    else:
        votes = np.zeros((len(training.y), training.n_classes))
        for tree, bag in grown:
            unseen = np.flatnonzero(np.unpackbits(~bag, count=len(votes)))
            tree.add(tree.leaves(training.X.take(unseen, axis=0)), unseen, votes)
    power = best_slope(logs := _logs(votes), training, *POWERS)
    return Validated(Forest(trees, training.n_classes, power), softmax(power * logs))


def _refit(training: Training, options: ForestOptions, forest: Forest, threads: int) -> Forest:
    grown = _grow(training.joined(), options, threads)
    return replace(forest, trees=Trees.joined([tree for tree, _ in grown]))


def _grow(
    training: Training, options: ForestOptions, threads: int
) -> list[tuple[Trees, np.ndarray]]:
    """Each tree, with a bit for each row that says whether its group was drawn."""
    with import_lock:
        from sklearn.tree import DecisionTreeRegressor

    X, y, k = np.asarray(training.X, np.float32), training.y, training.n_classes
    weights, units = training.row_weights(), training.units()
    candidates = np.unique(units[weights > 0])
    draws = max(1, round(len(candidates) * min(1, options.max_rows / len(y))))

    def batch(first: int) -> list[tuple[Trees, np.ndarray]]:
        rng = np.random.default_rng([training.seed, first])
        estimator = DecisionTreeRegressor(
            splitter=options.splitter,
            max_features=_features(options, *X.shape),
            min_samples_leaf=options.min_leaf or 1,
            min_samples_split=_least_split(options, len(y)),
            random_state=np.random.RandomState(rng.integers(2**32)),
        )
        with quiet_fit():
            return [one(estimator, rng) for _ in range(min(BATCH, options.trees - first))]

    def one(estimator: Any, rng: np.random.Generator) -> tuple[Trees, np.ndarray]:
        drawn = candidates[rng.integers(len(candidates), size=draws)]
        counts = np.bincount(drawn, minlength=len(y))[units]
        rows = np.flatnonzero(counts * weights)
        bag, labels, mass = X.take(rows, axis=0), y[rows], counts[rows] * weights[rows]
        tree = Trees.grown(estimator, bag, _codes(k, rng).take(labels, axis=0), mass)
        reached = tree.leaves(bag).astype(np.intp)
        entries, entry = np.unique(reached * k + labels, return_inverse=True)
        leaves, classes = np.divmod(entries, k)
        shares = np.bincount(entry, mass) / np.bincount(reached, mass)[leaves]
        return tree.filled(leaves, classes, shares), np.packbits(counts > 0)

    with ThreadPoolExecutor(threads) as pool:
        return [tree for some in pool.map(batch, range(0, options.trees, BATCH)) for tree in some]


def _codes(n_classes: int, rng: np.random.Generator) -> np.ndarray:
    """Each class's target. The squared error of indicators is Gini's impurity."""
    if n_classes == 2:
        return np.arange(2.0)
    if n_classes <= BITS:
        return np.eye(n_classes)
    return rng.integers(2, size=(n_classes, BITS)).astype(float)


def _features(options: ForestOptions, rows: int, width: int) -> int:
    if options.max_features is not None:
        return max(1, round(options.max_features * width))
    if options.splitter == "best":
        return int(width**0.5)
    # Random thresholds tell the trees apart already, so a split may see more of the features.
    return max(int(width**0.5), min(round(width / 2), max(50, SPLIT_VALUES // rows)))


def _least_split(options: ForestOptions, rows: int) -> int:
    """It bounds the size of a model, and on so many rows the last splits are mostly noise."""
    return 2 if options.min_leaf else max(2, min(rows, options.max_rows) // 5000)


def _cost(options: ForestOptions, size: Size) -> Cost:
    rows, judged = min(size.rows, options.max_rows), size.validation_rows + size.test_rows
    depth, outputs = np.log2(rows + 1), min(size.n_classes, BITS)
    look = (1.3e-8 if options.splitter == "best" else 3.5e-9) * (1 + outputs / 10)
    each = rows * depth * (_features(options, rows, size.width) + 3) * look
    each += 3e-4 + judged * depth * 4e-9 + size.rows * 2e-8 + rows * size.width * 1e-9
    leaves = rows / max(2 * _least_split(options, rows) ** 0.6, options.min_leaf or 1)
    stored = options.trees * leaves * (18 + 2 * outputs)
    memory = 2 * stored + 4 * rows * size.width + 40 * judged * size.n_classes
    return Cost(options.trees * each, stored, memory)


def forest_type(summary: str, **defaults: Any) -> ClassifierType:
    return validating_type(summary, _validate, _refit, ForestOptions(**defaults), _cost)
