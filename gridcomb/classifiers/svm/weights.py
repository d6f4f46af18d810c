"""How much each row counts, in a fit and in the scores of a search."""

import numpy as np

from gridcomb.classifiers.svm.options import ClassWeights, SVMOptions
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from gridcomb.metrics.table import Metric


def row_weights(training: Training, by_class: ClassWeights) -> tuple[np.ndarray, np.ndarray]:
    """Of the training rows and of the validation rows: their own weights times their class's."""
    factors = class_weights(training, by_class)
    weights, weights_val = factors[training.y], factors[training.y_val]
    if training.weights is not None:
        weights *= training.weights
    if training.weights_val is not None:
        weights_val *= training.weights_val
    return weights, weights_val


def class_weights(training: Training, by_class: ClassWeights) -> np.ndarray:
    if by_class is None:
        return np.ones(training.n_classes)
    if by_class == "balanced":
        counts = np.bincount(training.y, training.weights, training.n_classes)
        return counts.sum() / (np.count_nonzero(counts) * np.where(counts > 0, counts, 1))
    _check("class_weight", by_class, training.n_classes)
    return np.array(by_class)


def check_class_weights(options: SVMOptions, n_classes: int) -> None:
    for name in "class_weight", "loss_weight":
        _check(name, getattr(options, name), n_classes)


def _check(name: str, weights: ClassWeights, n_classes: int) -> None:
    if isinstance(weights, tuple) and len(weights) != n_classes:
        raise InputError(f"{name} has {len(weights)} values for {n_classes} classes")


def aim(options: SVMOptions, metric: Metric) -> SVMOptions:
    """Weigh the search's losses as the metric weighs mistakes, unless the user has set weights."""
    weighted = options.loss_weight is not None or options.class_weight is not None
    if metric.mistakes is None or weighted or not options.searched:
        return options
    weights: ClassWeights = "balanced"
    if metric.needs_costs and metric.costs is not None:
        weights = tuple(metric.class_weights(np.ones(len(metric.costs))).tolist())
    return options.model_copy(update={"loss_weight": weights})
