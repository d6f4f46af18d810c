"""Crammer and Singer's linear SVM, which fits all classes as one problem. LIBLINEAR solves it."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.probabilities import log_loss, softmax
from gridcomb.classifiers.quiet import quiet_fit
from gridcomb.classifiers.svm.options import Positive
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

PATH = 4.0 ** np.arange(-2, 5)  # values of C, in units of 1 / the rows' mean squared length
BETTER = 0.99  # a fit gets slower as C grows, so a smaller gain ends the search
TOLERANCE = 0.1  # LIBLINEAR's own default for this solver
_liblinear = threading.Lock()  # it has one random generator for the whole process


@packable("CrammerSingerOptions")
class CrammerSingerOptions(Options):
    C: Positive | None = None  # None: search


@packable("CrammerSinger")
@dataclass(frozen=True)
class CrammerSinger(Classifier):
    summary = "Crammer and Singer's SVM"

    weights: np.ndarray  # (class, feature)
    bias: np.ndarray
    present: np.ndarray  # whether each class had training rows
    C: float
    sharpness: float = 1.0  # the probabilities are the softmax of this times the scores

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = np.einsum("nd,kd->nk", np.asarray(X, float), self.weights) + self.bias
        return np.where(self.present, scores, -np.inf)

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * self.scores(X))

    def check(self, n_classes: int) -> None:
        require_floats(self.weights, (n_classes, self.weights.shape[-1]), "SVM, weights")
        require_floats(self.bias, (n_classes,), "SVM, bias")
        require(self.present.shape == (n_classes,) and self.present.any(), "SVM, classes")
        require(0 < self.sharpness < np.inf, "SVM, calibration")


def _validate(training: Training, options: CrammerSingerOptions, threads: int) -> Validated:
    spread = float(training.X[:1000].var(axis=0, dtype=float).sum()) or 1.0
    weight = 1.0 if training.weights is None else training.weights.mean()
    lowest = np.inf
    for C in PATH / (spread * weight) if options.C is None else [options.C]:
        scores = np.empty((len(training.y_val), training.n_classes))
        for kept, held in training.parts():
            model = _fit(training.only(kept), float(C))
            scores[held] = model.scores(training.X_val[held])
        sharpness, loss = _calibrate(scores, training)
        if loss >= BETTER * lowest:
            break
        lowest, best, profiles = (
            loss,
            replace(model, sharpness=sharpness),
            softmax(sharpness * scores),
        )
    return Validated(best if training.folds is None else _refit(training, options, best), profiles)


def _refit(
    training: Training, options: CrammerSingerOptions, model: CrammerSinger, threads: int = 1
) -> CrammerSinger:
    return replace(_fit(training.joined(), model.C), sharpness=model.sharpness)


def _calibrate(scores: np.ndarray, training: Training) -> tuple[float, float]:
    """The factor on the scores that suits the validation rows best, and their loss with it."""
    with import_lock:
        from scipy.optimize import minimize_scalar

    def loss(power: float) -> float:
        return log_loss(softmax(np.exp(power) * scores), training.y_val, training.weights_val)

    if not len(scores):
        return 1.0, 0.0
    found = minimize_scalar(loss, bounds=(-3, 4), options={"xatol": 0.02})
    return float(np.exp(found.x)), float(found.fun)


def _fit(training: Training, C: float) -> CrammerSinger:
    with import_lock:
        from sklearn.svm import LinearSVC

    present = np.bincount(training.y, training.weights, training.n_classes) > 0
    weights, bias = np.zeros((len(present), training.X.shape[1])), np.zeros(len(present))
    if present.sum() > 1:
        counted = training if training.weights is None else training.only(training.weights > 0)
        center = counted.X.mean(axis=0, dtype=float)  # LIBLINEAR penalises the bias too
        svm = LinearSVC(
            C=C, multi_class="crammer_singer", tol=TOLERANCE, random_state=training.seed
        )
        with _liblinear, quiet_fit():
            svm.fit(counted.X - center, counted.y, counted.weights)
        fitted = np.flatnonzero(present)[-len(svm.coef_) :]  # two classes have one score
        weights[fitted], bias[fitted] = svm.coef_, svm.intercept_ - svm.coef_ @ center
    return CrammerSinger(weights, bias, present, C)


def _cost(options: CrammerSingerOptions, size: Size) -> Cost:
    fits = size.folds * (4 if options.C is None else 1)
    each = 0.005 + size.rows * size.n_classes * (size.width + 30) * 7e-9
    return Cost(
        fits * each, 8 * size.n_classes * size.width, 24 * size.rows * (size.width + size.n_classes)
    )


CRAMMER_SINGER = validating_type(
    "Crammer and Singer's linear SVM, one problem for all classes",
    _validate,
    _refit,
    CrammerSingerOptions(),
    _cost,
)
