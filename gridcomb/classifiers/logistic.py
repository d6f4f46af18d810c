"""Multinomial logistic regression, with its penalty chosen on validation rows."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from gridcomb.checking import require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.probabilities import ABSENT, softmax, validation_loss
from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

PATH = (0.01, 0.1, 1.0, 10.0, 100.0)  # values of C, tried until the loss stops falling


@packable("LogisticOptions")
class LogisticOptions(Options):
    C: PositiveFloat | None = None  # None: search


@packable("Logistic")
@dataclass(frozen=True)
class Logistic(Classifier):
    summary = "logistic regression"

    weights: np.ndarray  # (class, feature)
    bias: np.ndarray
    C: float

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(np.einsum("nd,kd->nk", np.asarray(X, float), self.weights) + self.bias)

    def check(self, n_classes: int) -> None:
        require_floats(self.weights, (n_classes, self.weights.shape[-1]), "logistic, weights")
        require_floats(self.bias, (n_classes,), "logistic, bias")


@quiet_fit()
def _refit(training: Training, options: LogisticOptions, model: Logistic, threads: int) -> Logistic:
    return _Path(training.joined()).at(model.C)


@quiet_fit()
def _validate(training: Training, options: LogisticOptions, threads: int) -> Validated:
    paths = [(_Path(training.only(kept)), held) for kept, held in training.parts()]
    lowest = np.inf
    for C in PATH if options.C is None else [options.C]:
        profiles = np.empty((len(training.y_val), training.n_classes))
        for path, held in paths:
            model = path.at(C)
            profiles[held] = model.profiles(training.X_val[held])
        loss = validation_loss(profiles, training)
        if loss > lowest:
            break
        enough, lowest, best, outputs = loss > 0.998 * lowest, loss, model, profiles
        if enough:
            break
    return Validated(best if training.folds is None else _Path(training).at(best.C), outputs)


class _Path:
    """Fits to the same rows, each of which starts from the one before."""

    def __init__(self, training: Training) -> None:
        with import_lock:
            from sklearn.linear_model import LogisticRegression

        self.training = training
        self.estimator = LogisticRegression(warm_start=True, tol=1e-3)

    def at(self, C: float) -> Logistic:
        task = self.training
        present = np.unique(task.y)
        weights, bias = np.zeros((task.n_classes, task.X.shape[1])), np.full(task.n_classes, ABSENT)
        bias[present] = 0
        if len(present) > 1:
            self.estimator.alpha = 1 / C
            self.estimator.fit(task.X, task.y, task.row_weights())
            fitted = present[-len(self.estimator.coef_) :]  # two classes have one logit
            weights[fitted], bias[fitted] = self.estimator.coef_, self.estimator.intercept_
        return Logistic(weights, bias, C)


def _cost(options: LogisticOptions, size: Size) -> Cost:
    fits = size.folds * (3 if options.C is None else 1)
    step = size.rows * (size.n_classes * (8e-9 + size.width * 1e-10) + size.width * 5e-10)
    stored = 8 * size.n_classes * size.width
    memory = size.rows * (4 * size.folds * size.width + 24 * size.n_classes) + 30 * stored
    return Cost(fits * (2e-3 + 8 * (step + stored * 3e-9)), stored, memory)


LOGISTIC = validating_type("logistic regression", _validate, _refit, LogisticOptions(), _cost)
