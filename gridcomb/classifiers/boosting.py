"""Gradient boosting, with one of scikit-learn's regression trees a round for all classes."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field, PositiveInt

from gridcomb.checking import require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.probabilities import log_priors, softmax, validation_loss
from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.training import Training
from gridcomb.classifiers.trees import Trees
from gridcomb.importing import import_lock
from gridcomb.jit import compiled
from gridcomb.options import Options
from gridcomb.packing import packable

SKETCH = 8  # random directions that stand for the gradients of more classes than this
SAMPLE = 50, 15_000  # a tree's splits are found on half the rows, but within these bounds
MOST_FEATURES = 60  # that a split looks at, unless `max_features` is given
LONGEST_STEP = 8.0  # Newton's steps overshoot where a class is very unlikely
LEAST_STEP = 1e-3  # smaller ones are not stored


@packable("BoostingOptions")
class BoostingOptions(Options):
    """What is left as None follows the size of the data."""

    learning_rate: float | None = Field(None, gt=0, le=1)
    leaves: int | None = Field(None, ge=2, le=4096)
    max_features: float | None = Field(None, gt=0, le=1)  # the share that a split looks at
    min_leaf: PositiveInt = 5
    penalty: float = Field(1.0, gt=0)
    max_rounds: PositiveInt = 300
    patience: PositiveInt = 10


@packable("Boosted")
@dataclass(frozen=True)
class Boosted(Classifier):
    summary = "boosted trees"

    trees: Trees
    bias: np.ndarray

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.trees.sums(X, len(self.bias)) + self.bias)

    def check(self, n_classes: int) -> None:
        require_floats(self.bias, (n_classes,), "boosted trees, bias")
        self.trees.check(n_classes)


@quiet_fit()
def _refit(training: Training, options: BoostingOptions, model: Boosted, threads: int) -> Boosted:
    """New trees learn from all rows, for as many rounds."""
    booster = _Booster(training.joined(), options, 0)
    return Boosted(Trees.joined([booster.advance() for _ in model.trees.roots]), booster.bias)


@quiet_fit()
def _validate(training: Training, options: BoostingOptions, threads: int) -> Validated:
    """The mean of the folds' logits, and their outputs on the rows that each has not seen.

    All folds stop at the same round, so none can stop where its own few rows were lucky.
    """
    logits, folds = np.empty((len(training.y_val), training.n_classes)), []
    for fold, (kept, held) in enumerate(training.parts()):
        booster = _Booster(training.only(kept), options, fold)
        logits[held] = booster.bias
        folds.append((booster, held, training.X_val[held]))
    grown: list[Trees] = []
    lowest, mark, idle, best, profiles = np.inf, np.inf, 0, 0, logits
    for _ in range(options.max_rounds):
        for booster, held, X in folds:
            grown.append(tree := booster.advance())
            tree.add(tree.leaves(X), held, logits)
        loss = validation_loss(now := softmax(logits), training)
        if loss <= lowest:
            lowest, best, profiles = loss, len(grown), now
        mark, idle = (loss, 0) if loss < 0.998 * mark - 3e-4 else (mark, idle + 1)
        if idle == options.patience:
            break
    trees, bias = Trees.joined(grown[:best]), np.mean([fold[0].bias for fold in folds], axis=0)
    return Validated(Boosted(replace(trees, values=trees.values / len(folds)), bias), profiles)


class _Booster:
    """The state of boosting on one set of rows."""

    def __init__(self, training: Training, options: BoostingOptions, fold: int) -> None:
        with import_lock:
            from sklearn.tree import DecisionTreeRegressor

        self.X, self.y = np.ascontiguousarray(training.X, np.float32), training.y.astype(np.intp)
        self.rows, self.weights = np.arange(len(self.y)), training.row_weights()
        self.options, self.rng = options, np.random.default_rng([training.seed, fold])
        self.bias = np.logaddexp(log_priors(training), np.log(0.1 / len(self.y)))
        self.logits = np.tile(self.bias, (len(self.y), 1))
        self.estimator = DecisionTreeRegressor(
            max_leaf_nodes=_leaves(options, len(self.y), training.n_classes),
            max_features=_features(options, self.X.shape[1]),
            min_samples_leaf=min(options.min_leaf, 1 + len(self.y) // 40),
            random_state=np.random.RandomState(self.rng.integers(2**32)),
        )

    def advance(self) -> Trees:
        """One more tree. A sample of the rows gives its splits, and all rows its leaves."""
        p = softmax(self.logits)
        tree = self._splits(p)
        leaves, penalty = tree.leaves(self.X), self.options.penalty
        steps = _newton_steps(leaves, tree.n_leaves, p, self.y, self.weights, penalty)
        steps *= self.options.learning_rate or _rate(len(p))
        if len(self.bias) == 2:  # one logit is enough
            steps[:, 0] = 0
        places, classes = np.nonzero(np.abs(steps) > LEAST_STEP)
        tree = tree.filled(places, classes, steps[places, classes])
        tree.add(leaves, self.rows, self.logits)
        return tree

    def _splits(self, p: np.ndarray) -> Trees:
        """Rows that are still wrong are likelier to be drawn, and weigh less in return."""
        interest = self.weights * np.sqrt(1 + 1e-12 - p[self.rows, self.y])
        chance = np.minimum(1, interest * (_sample(len(p)) / interest.sum()))
        rows = np.flatnonzero(self.rng.random(len(p)) < chance)
        targets = -p.take(rows, axis=0)
        curvature = 1.02 - np.einsum("nk,nk->n", targets, targets)
        targets[np.arange(len(rows)), self.y[rows]] += 1
        if (k := len(self.bias)) == 2:
            targets = targets[:, 1:]
        elif k > SKETCH:
            targets = targets @ self.rng.standard_normal((k, SKETCH))
        mass = curvature * self.weights[rows] / chance[rows]
        X = self.X.take(rows, axis=0)
        return Trees.grown(self.estimator, X, targets / curvature[:, None], mass)


def _rate(rows: int) -> float:
    """Many rows can tell finer steps apart."""
    return float(np.interp(rows, [10_000, 50_000], [0.2, 0.1]))


def _sample(rows: int) -> int:
    return min(max(rows // 2, SAMPLE[0]), SAMPLE[1])


def _leaves(options: BoostingOptions, rows: int, n_classes: int) -> int:
    """One tree serves all classes, so it needs more leaves for more of them."""
    return options.leaves or min(256, max(8, round((rows * (n_classes - 1)) ** 0.5 / 5)))


def _features(options: BoostingOptions, width: int) -> int:
    if options.max_features is not None:
        return max(1, round(options.max_features * width))
    return max(min(width // 5, MOST_FEATURES), int(width**0.5), 1)


@compiled
def _newton_steps(
    leaves: np.ndarray,
    n_leaves: int,
    p: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    penalty: float,
) -> np.ndarray:
    slope = np.zeros((n_leaves, p.shape[1]))
    curvature = np.full((n_leaves, p.shape[1]), penalty)
    for row, leaf in enumerate(leaves):
        slope[leaf, y[row]] += weights[row]
        for c in range(p.shape[1]):
            slope[leaf, c] -= weights[row] * p[row, c]
            curvature[leaf, c] += weights[row] * p[row, c] * (1 - p[row, c])
    return np.minimum(np.maximum(slope / curvature, -LONGEST_STEP), LONGEST_STEP)


def _cost(options: BoostingOptions, size: Size) -> Cost:
    """Noise stops after `patience` rounds, and clean data may take them all: this lies between."""
    rows = size.rows if size.folds == 1 else size.rows * (size.folds - 1) // size.folds
    trees, leaves = size.folds * min(options.max_rounds, 70), _leaves(options, rows, size.n_classes)
    splits = _sample(rows) * np.log2(leaves) * (_features(options, size.width) + 2) * 3e-8
    each = 3e-4 + splits + rows * (size.n_classes * 2e-8 + size.width * 5e-10 + 3e-8)
    stored = trees * leaves * (20 + 8 * min(size.n_classes, 100))
    held = size.folds * rows * (4 * size.width + 8 * size.n_classes)
    return Cost(trees * each, stored, 2 * stored + held + 40 * size.rows * size.n_classes)


BOOSTING = validating_type(
    "gradient-boosted trees", _validate, _refit, BoostingOptions(), _cost, version=2
)
