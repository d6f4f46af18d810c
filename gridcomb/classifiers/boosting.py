"""Gradient boosting, with one of scikit-learn's regression trees a round for all classes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from gridcomb.checking import require_floats
from gridcomb.classifiers.base import Classifier, ClassifierType, Cost, Size, Validated
from gridcomb.classifiers.probabilities import log_loss, softmax
from gridcomb.classifiers.training import Training
from gridcomb.classifiers.trees import Trees
from gridcomb.jit import compiled
from gridcomb.options import Options
from gridcomb.packing import packable

SKETCH = 8  # random directions that stand for the gradients of more classes than this


@packable("BoostingOptions")
class BoostingOptions(Options):
    learning_rate: float = Field(0.15, gt=0, le=1)
    leaves: int = Field(12, ge=2, le=4096)
    max_features: float = Field(0.3, gt=0, le=1)
    splitter: Literal["best", "random"] = "best"
    subsample: float = 0.5
    min_leaf: PositiveInt = 5
    penalty: float = Field(1.0, gt=0)
    max_rounds: PositiveInt = 300
    patience: PositiveInt = 8
    newton: bool = False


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


def fit_boosting(
    training: Training, options: BoostingOptions, *, refit: bool = False, threads: int = 1
) -> Boosted:
    """With `refit`, and no folds, new trees learn from all rows for as many rounds."""
    model, _ = _validated(training, options)
    if not refit or training.folds is not None:
        return model
    whole = training.joined()
    booster = _Booster(whole, options, *whole.parts()[0])
    return Boosted(Trees.joined([booster.advance() for _ in model.trees.roots]), booster.bias)


def _finish(training: Training, options: BoostingOptions, results: Any) -> Validated:
    return Validated(*_validated(training, options))


def _validated(training: Training, options: BoostingOptions) -> tuple[Boosted, np.ndarray]:
    """The mean of the folds' models, and their outputs on the rows that each has not seen.

    All folds stop at the same round, so none can stop where its own few rows were lucky.
    """
    from sklearn import config_context

    boosters = [_Booster(training, options, kept, held) for kept, held in training.parts()]
    logits = np.empty((len(training.y_val), training.n_classes))
    for booster in boosters:
        logits[booster.held] = booster.bias
    rounds: list[list[Trees]] = []
    lowest, idle, best, profiles = np.inf, 0, 0, logits
    with config_context(skip_parameter_validation=True):
        while idle < options.patience and len(rounds) < options.max_rounds:
            rounds.append([booster.advance() for booster in boosters])
            for booster, tree in zip(boosters, rounds[-1], strict=True):
                tree.add(tree.leaves(booster.X_held), booster.held, logits)
            now = softmax(logits)
            loss = log_loss(now, training.y_val, training.weights_val)
            idle = 0 if loss < 0.998 * lowest - 1e-4 else idle + 1
            if loss <= lowest:
                lowest, best, profiles = loss, len(rounds), now
    trees = Trees.joined([tree for some in rounds[:best] for tree in some])
    bias = np.mean([booster.bias for booster in boosters], axis=0)
    return Boosted(replace(trees, values=trees.values / len(boosters)), bias), profiles


class _Booster:
    """The state of boosting on one fold's rows."""

    def __init__(
        self, training: Training, options: BoostingOptions, kept: np.ndarray, held: np.ndarray
    ) -> None:
        from sklearn.tree import DecisionTreeRegressor

        self.X = np.ascontiguousarray(training.X[kept], np.float32)
        self.X_held, self.held = np.asarray(training.X_val[held], np.float32), held
        self.y, self.weights = training.y[kept].astype(np.intp), training.row_weights()[kept]
        self.options, self.rng = options, np.random.default_rng([training.seed, *held[:1]])
        self.bias = np.log(np.bincount(self.y, self.weights, training.n_classes) + 0.1)
        self.logits = np.tile(self.bias, (len(kept), 1))
        self.rows = np.arange(len(kept))
        self.estimator = DecisionTreeRegressor(
            splitter=options.splitter,
            max_leaf_nodes=options.leaves,
            max_features=max(1, round(options.max_features * self.X.shape[1])),
            min_samples_leaf=min(options.min_leaf, 1 + len(kept) // 40),
            random_state=np.random.RandomState(self.rng.integers(2**32)),
        )

    def advance(self) -> Trees:
        o, k = self.options, len(self.bias)
        p = softmax(self.logits)
        residuals = -p
        residuals[self.rows, self.y] += 1
        size = self.weights * np.sqrt(residuals[self.rows, self.y] + 1e-12)
        chance = np.minimum(1, size * (max(o.subsample * len(size), 50) / size.sum()))
        rows = np.flatnonzero(self.rng.random(len(size)) < chance)
        targets, mass = residuals[rows], self.weights[rows] / chance[rows]
        if o.newton:
            h = 1.02 - np.square(p[rows]).sum(axis=1)
            targets, mass = targets / h[:, None], mass * h
        if k == 2:
            targets = targets[:, 1]
        elif k > SKETCH:
            targets = targets @ self.rng.standard_normal((k, SKETCH))
        tree = Trees.grown(self.estimator, self.X[rows], targets, mass)
        leaves = tree.leaves(self.X)
        steps = _newton_steps(leaves, tree.n_leaves, p, self.y, self.weights, o.penalty)
        steps *= o.learning_rate
        if k == 2:
            steps[:, 0] = 0
        entries = np.nonzero(np.abs(steps) > 1e-3)
        tree = tree.filled(*entries, steps[entries])
        tree.add(leaves, self.rows, self.logits)
        return tree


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
    return np.minimum(np.maximum(slope / curvature, -8), 8)


def _cost(options: BoostingOptions, size: Size) -> Cost:
    return Cost(size.folds * 60 * (4e-4 + size.rows * size.width * 4e-8))


BOOSTING = ClassifierType(
    "gradient-boosted trees", fit_boosting, BoostingOptions(), cost=_cost, finish=_finish
)
