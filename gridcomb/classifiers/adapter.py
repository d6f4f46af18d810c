"""Any scikit-learn classifier as a member. It gets the user's labels, and decides as it would."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import Classifier, ClassifierType, Cost, Size
from gridcomb.classifiers.calibration import calibrate, logits, sigmoid
from gridcomb.classifiers.svm.multiclass import votes
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError, unknown
from gridcomb.importing import import_lock, imported
from gridcomb.options import Options


class AdapterOptions(Options):
    estimator: Any
    classes: Any = None  # the user's labels, once the data is known


def adapter_options(base: Any, parameters: dict[str, Any]) -> AdapterOptions:
    """From an import path or an unfitted estimator, with `parameters` set on it."""
    with import_lock:
        from sklearn.base import BaseEstimator, clone, is_classifier

    try:
        estimator = _estimator_class(base)() if isinstance(base, str) else clone(base)
    except TypeError as error:
        raise InputError(f"{base!r} cannot be built as a classifier: {error}") from None
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise InputError(f"{base!r} is not a scikit-learn classifier")
    for key in parameters.keys() - (valid := estimator.get_params()).keys():
        raise unknown("parameter", key, valid)
    estimator.set_params(**parameters)
    if parameters:
        _check_values(clone(estimator))
    return AdapterOptions(estimator=estimator)


def _estimator_class(path: str) -> type:
    with import_lock:
        from sklearn.base import BaseEstimator

    found = imported(path)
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
class Adapted(Classifier):
    """A fitted estimator. It has no packed form, so it never reaches a store or a model file."""

    summary = "scikit-learn estimator"

    estimator: Any
    classes: np.ndarray  # sorted; the estimator may know fewer
    sigmoids: np.ndarray | None = None  # for an estimator that gives no probabilities

    @property
    def needs_calibration(self) -> bool:
        return not hasattr(self.estimator, "predict_proba")

    def profiles(self, X: Any) -> np.ndarray:
        return self.profiles_of(*self.outputs(X))

    def outputs(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities or else margins, with a column for every class; and the decisions."""
        estimator, known = self.estimator, np.searchsorted(self.classes, self.estimator.classes_)
        # Each call gets a copy, since a pipeline may write to the rows that it is given.
        said: np.ndarray = np.empty(0, int)
        if decides := _decides(estimator):
            said = np.searchsorted(self.classes, np.ravel(estimator.predict(X.copy())))
        if not self.needs_calibration:
            given = np.asarray(estimator.predict_proba(X.copy()), float)
            if not np.isfinite(given).all() or (given < 0).any() or not given.any(axis=1).all():
                raise InputError(f"{type(estimator).__name__} gave invalid probabilities")
        elif not hasattr(estimator, "decision_function"):
            given = np.where(np.equal.outer(said, known), 1, -1)
        elif (given := estimator.decision_function(X.copy())).ndim == 1:
            given = np.outer(given, [-1, 1])
        elif _scores_pairs(estimator):
            given = votes("max-wins", "ovo", given.astype(float), len(known))
        outputs = np.full((len(given), len(self.classes)), -1.0 if self.needs_calibration else 0.0)
        outputs[:, known] = given
        return outputs, said if decides else outputs.argmax(axis=1)

    def calibrated(
        self, margins: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """With a sigmoid for each class, fitted to the margins of rows that were held out."""
        sides = np.where(y == np.arange(len(self.classes))[:, None], 1, -1)
        pairs = zip(margins.T, sides, strict=True)
        weights = np.ones(len(y)) if weights is None else weights
        fitted = [calibrate("platt", f, side, weights) for f, side in pairs]
        return replace(self, sigmoids=np.array(fitted))

    def profiles_of(self, outputs: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        if self.sigmoids is not None:
            known = np.isin(self.classes, self.estimator.classes_)
            outputs = sigmoid(logits(self.sigmoids, outputs)) * known
        sums = outputs.sum(axis=1, keepdims=True)
        p = outputs / np.where(abs(sums - 1) < 1e-12, 1, sums)
        # Class weights or a threshold may decide against the likeliest class. The decision then
        # gets just enough to lead, and a little more where it had more, so that order is kept.
        rows = np.flatnonzero(p.argmax(axis=1) != decisions)
        own = p[rows, decisions[rows]]
        p[rows, decisions[rows]] = p[rows].max(axis=1) * (1 + 1e-4 * (1 + own))
        p[rows] /= p[rows].sum(axis=1, keepdims=True)
        return p


def _decides(estimator: Any) -> bool:
    """Whether `predict` has the last word. A subclass may have changed `predict_proba` alone."""
    for cls in type(estimator).__mro__:
        if {"predict", "predict_proba"} & vars(cls).keys():
            return "predict" in vars(cls)
    return True


def _scores_pairs(estimator: Any) -> bool:
    """Whether its decision function has a column for each pair of classes."""
    inner = getattr(estimator, "best_estimator_", None)
    if inner is None and type(estimator).__name__ == "FrozenEstimator":
        inner = estimator.estimator
    if inner is not None:
        return _scores_pairs(inner)
    if hasattr(estimator, "steps"):
        return _scores_pairs(estimator[-1])
    return getattr(estimator, "decision_function_shape", None) == "ovo"


def weight_keywords(estimator: Any, weights: np.ndarray | None) -> dict[str, np.ndarray]:
    """How its `fit` takes the rows' weights. A pipeline hands them to its last step."""
    with import_lock:
        from sklearn.utils.validation import has_fit_parameter

    if weights is None:
        return {}
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__} takes no sample_weight")
    return {f"{prefix}sample_weight": np.array(weights)}


def fit_adapted(
    training: Training, options: AdapterOptions, *, refit: bool = False, threads: int = 1
) -> Adapted:
    with import_lock:
        from sklearn.base import clone

    classes = np.arange(training.n_classes) if options.classes is None else options.classes
    unseeded = [
        key
        for key, value in options.estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]

    def fitted(task: Training) -> Adapted:
        estimator = clone(options.estimator).set_params(**dict.fromkeys(unseeded, training.seed))
        # It may write to the rows that it is given.
        estimator.fit(task.X.copy(), classes[task.y], **weight_keywords(estimator, task.weights))
        return Adapted(estimator, classes)

    whole = fitted(training.joined() if refit else training)
    if not whole.needs_calibration:
        return whole
    inner = training.with_validation()
    judged = whole if inner is training and not refit else fitted(inner)
    return whole.calibrated(judged.outputs(inner.X_val)[0], inner.y_val, inner.weights_val)


def _with_classes(options: AdapterOptions, classes: np.ndarray) -> AdapterOptions:
    fractional = classes.dtype.kind == "f" and (classes % 1).any()  # no classifier takes those
    return options.model_copy(update={"classes": None if fractional else classes})


def _depends(options: AdapterOptions) -> int:
    return calibration.VERSION


def _cost(options: AdapterOptions, size: Size) -> Cost:
    return Cost(size.folds * (0.4 + size.rows * (size.width + 200) * 1.2e-6))


ADAPTER = ClassifierType(
    "a scikit-learn classifier",
    fit_adapted,
    AdapterOptions(estimator=None),
    version=2,
    depends=_depends,
    check=_with_classes,
    cost=_cost,
    builtin=False,
)
