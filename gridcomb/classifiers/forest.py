"""Random forests and extra trees. Out-of-bag outputs take the place of folds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from gridcomb.checking import require
from gridcomb.classifiers.base import Classifier, ClassifierType, Cost, Size, Validated
from gridcomb.classifiers.training import Training
from gridcomb.classifiers.trees import Trees
from gridcomb.options import Options
from gridcomb.packing import packable

BATCH = 10  # trees that share a generator, since seeding one takes as long as a small tree
MOST_CLASSES = 32  # that one tree tells apart: a split's cost grows with them


@packable("ForestOptions")
class ForestOptions(Options):
    trees: int = Field(150, ge=1, le=10_000)
    splitter: Literal["best", "random"] = "best"
    criterion: Literal["gini", "entropy"] = "gini"
    max_features: float | None = Field(None, gt=0, le=1)  # the share that a split looks at
    min_leaf: PositiveInt | None = None  # None: 1, and more on large data
    max_rows: PositiveInt = 50_000  # for each tree


@packable("Forest")
@dataclass(frozen=True)
class Forest(Classifier):
    summary = "forest"

    trees: Trees
    n_classes: int

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return _shares(self.trees.sums(X, self.n_classes))

    def check(self, n_classes: int) -> None:
        require(self.n_classes == n_classes, "forest, classes")
        self.trees.check(n_classes)
        require((self.trees.values >= 0).all(), "forest, shares")


def _shares(votes: np.ndarray) -> np.ndarray:
    votes += 0.5 / votes.shape[1]  # so many trees cannot show that a class is impossible
    return votes / votes.sum(axis=1, keepdims=True)


def fit_forest(
    training: Training, options: ForestOptions, *, refit: bool = False, threads: int = 1
) -> Forest:
    grown = _grow(training.joined() if refit else training, options, threads)
    return Forest(Trees.joined([tree for tree, _ in grown]), training.n_classes)


def _finish(training: Training, options: ForestOptions, results: Any) -> Validated:
    grown = _grow(training, options)
    forest = Forest(Trees.joined([tree for tree, _ in grown]), training.n_classes)
    if training.folds is None:
        return Validated(forest, forest.profiles(training.X_val))
    votes = np.zeros((len(training.y), training.n_classes))
    for tree, bag in grown:
        unseen = np.flatnonzero(np.unpackbits(~bag, count=len(votes)))
        tree.add(tree.leaves(training.X[unseen]), unseen, votes)
    return Validated(forest, _shares(votes))


def _grow(
    training: Training, options: ForestOptions, threads: int = 1
) -> list[tuple[Trees, np.ndarray]]:
    """Each tree, with a bit for each row that says whether the row or its group was drawn."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    X, y, k = np.asarray(training.X, np.float32), training.y, training.n_classes
    weights = training.row_weights()
    groups = np.arange(len(y)) if training.groups is None else training.groups
    units = np.unique(groups, return_inverse=True)[1]
    candidates = np.unique(units[weights > 0])
    draws = max(1, round(len(candidates) * min(1, options.max_rows / len(y))))

    def batch(first: int) -> list[tuple[Trees, np.ndarray]]:
        rng = np.random.default_rng([training.seed, first])
        estimator = DecisionTreeClassifier(
            criterion=options.criterion,
            splitter=options.splitter,
            max_features=_features(options, X.shape[1]),
            min_samples_leaf=_leaf(options, len(y)),
            random_state=np.random.RandomState(rng.integers(2**32)),
        )
        with config_context(skip_parameter_validation=True):
            return [one(estimator, rng) for _ in range(min(BATCH, options.trees - first))]

    def one(estimator: Any, rng: np.random.Generator) -> tuple[Trees, np.ndarray]:
        drawn = candidates[rng.integers(len(candidates), size=draws)]
        counts = np.bincount(drawn, minlength=len(y))[units]
        rows = np.flatnonzero(counts * weights)
        bag, labels, mass = X[rows], y[rows], counts[rows] * weights[rows]
        merged = labels if k <= MOST_CLASSES else rng.permutation(k)[labels] % MOST_CLASSES
        tree = Trees.grown(estimator, bag, merged, mass)
        reached = tree.leaves(bag).astype(np.intp)
        entries, entry = np.unique(reached * k + labels, return_inverse=True)
        leaves, classes = np.divmod(entries, k)
        shares = np.bincount(entry, mass) / np.bincount(reached, mass)[leaves]
        return tree.filled(leaves, classes, shares), np.packbits(counts > 0)

    with ThreadPoolExecutor(threads) as pool:
        return [tree for some in pool.map(batch, range(0, options.trees, BATCH)) for tree in some]


def _features(options: ForestOptions, width: int) -> int:
    if options.max_features is not None:
        return max(1, round(options.max_features * width))
    return max(1, int(width**0.5))


def _leaf(options: ForestOptions, rows: int) -> int:
    return options.min_leaf or 1 + min(rows, options.max_rows) // 12_000


def _cost(options: ForestOptions, size: Size) -> Cost:
    rows = min(size.rows, options.max_rows)
    each = rows * np.log2(rows + 1) * _features(options, size.width) * 2e-8
    stored = options.trees * rows * 8 / _leaf(options, rows)
    return Cost(options.trees * (4e-4 + each), stored, 2 * stored)


def forest_type(summary: str, **defaults: Any) -> ClassifierType:
    options = ForestOptions(**defaults)
    return ClassifierType(summary, fit_forest, options, cost=_cost, finish=_finish)
