"""Any scikit-learn classifier as a member."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from gridcomb.classifiers.calibration import calibrate, logits
from gridcomb.classifiers.svm.multiclass import probabilities
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError, unknown
from gridcomb.options import Options


class ForeignOptions(Options):
    estimator: Any


def foreign_options(base: Any, parameters: dict[str, Any]) -> ForeignOptions:
    """From an import path or an unfitted estimator, with `parameters` set on it."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    try:
        estimator = _imported(base)() if isinstance(base, str) else clone(base)
    except TypeError as error:
        raise InputError(f"{base!r} cannot be built as a classifier: {error}") from None
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise InputError(f"{base!r} is not a scikit-learn classifier")
    for key in parameters.keys() - (valid := estimator.get_params()).keys():
        raise unknown("parameter", key, valid)
    estimator.set_params(**parameters)
    if parameters:
        _check_values(clone(estimator))
    return ForeignOptions(estimator=estimator)


def _imported(path: str) -> type:
    from sklearn.base import BaseEstimator

    module, _, name = path.rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot import {path!r}: {error}") from None
    # Nothing but an estimator is ever called, whatever a grid file names.
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise InputError(f"{path!r} is not a scikit-learn classifier")
    return found


def _check_values(estimator: Any) -> None:
    """scikit-learn checks parameter values at the start of `fit`, before it looks at the data."""
    if not type(estimator).__module__.startswith("sklearn."):
        return
    try:
        estimator.fit(np.empty((0, 1)), np.empty(0))
    except ValueError as error:
        if type(error).__name__ == "InvalidParameterError":
            raise InputError(str(error)) from None


@dataclass(frozen=True)
class Foreign:
    """A fitted estimator. It has no packed form, so it never reaches a store or a model file."""

    estimator: Any
    counts: np.ndarray
    calibration: np.ndarray | None = None  # for an estimator that gives no probabilities

    def profiles(self, X: np.ndarray) -> np.ndarray:
        if self.calibration is not None:
            return probabilities("ova", logits(self.calibration, self.margins(X)), self.counts)
        p = np.zeros((len(X), len(self.counts)))
        p[:, self.estimator.classes_] = self.estimator.predict_proba(X)
        if not np.isfinite(p).all() or (p < 0).any() or not p.any(axis=1).all():
            raise InputError(f"{type(self.estimator).__name__} gave invalid probabilities")
        return p / p.sum(axis=1, keepdims=True)

    def margins(self, X: np.ndarray) -> np.ndarray:
        """One-against-all outputs; for two classes, the first one's alone."""
        classes, f = self.estimator.classes_, -np.ones((len(X), len(self.counts)))
        if hasattr(self.estimator, "decision_function"):
            given = self.estimator.decision_function(X)
            f[:, classes] = np.outer(given, [-1, 1]) if given.ndim == 1 else given
        else:
            f[np.arange(len(X)), self.estimator.predict(X)] = 1
        return f[:, :1] if len(self.counts) == 2 else f


def fit_foreign(training: Training, options: ForeignOptions) -> Foreign:
    from sklearn.base import clone

    estimator = clone(options.estimator)
    unseeded = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, training.seed))
    counts = np.bincount(training.y, minlength=training.n_classes)
    if hasattr(estimator, "predict_proba"):
        return Foreign(estimator.fit(training.X, training.y), counts)
    inner = training.with_validation()
    f = Foreign(estimator.fit(inner.X, inner.y), counts).margins(inner.X_val)
    sides = np.where(inner.y_val == np.arange(f.shape[1])[:, None], 1, -1)
    fitted = [calibrate("platt", *pair, np.ones(len(f))) for pair in zip(f.T, sides, strict=True)]
    return Foreign(estimator, counts, np.array(fitted))
