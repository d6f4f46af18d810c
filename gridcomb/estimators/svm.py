"""`SVM`: the searched support vector machine, as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.options import DECODINGS, OWN_PARAMETER, SVMOptions
from gridcomb.classifiers.training import VALIDATION_FRACTION, Training
from gridcomb.data.limits import within
from gridcomb.errors import InputError
from gridcomb.options import Options
from gridcomb.splitting import stratified_order

_TABLE: dict[str, Any] = {"dtype": (np.float64, np.float32), "order": "C"}


class _Procedure(Options):
    validation: float = Field(gt=0, lt=1)
    cv: int | None = Field(ge=2, le=100)
    refit: bool
    n_jobs: int | None


@dataclass(frozen=True)
class _Deferred:
    """At fixed parameters only probabilities need a fit on held-out rows, so it waits for them."""

    model: SVMModel
    training: Training
    options: SVMOptions
    threads: int

    @cached_property
    def calibrated(self) -> SVMModel:
        judged = fit_svm(self.training, self.options, threads=self.threads)
        return replace(self.model, calibration=judged.calibration)


class SVM(ClassifierMixin, BaseEstimator):
    """A support vector machine that searches the parameters left as None, machine by machine.

    Parameters
    ----------
    kernel : "rbf" exp(-|x-z|² / (2 sigma²)), "linear", "poly" (x.z + 1)^degree,
        or "sigmoid" tanh(kappa x.z - delta)
    strategy : "ova", "ovo" or "ecoc"
    decoding : by default the strategy's own: "largest", "max-wins" or "hamming"
    class_weight : "balanced", or a factor on C for each label, as a dict
    validation : the share of rows held out for the search and the calibration
    cv : a number of folds, to cross-validate instead
    refit : whether the held-out rows then join the training rows
    n_jobs : threads, over the machines; the result does not depend on it

    The others are the options of the `svm-*` classifier types. X is taken as given: scale it first.
    At fixed parameters the estimator keeps its rows, and calibrates on the first `predict_proba`.

    Attributes
    ----------
    parameters_ : (machine, 2), the kernel's own parameter and C
    n_support_ : (machine,)
    traces_ : for each machine, (step, 4): phase, kernel parameter, C and score
    model_ : the machines; `model_.decisions(X)` gives their outputs, (sample, machine)
    """

    def __init__(
        self,
        kernel: str = "rbf",
        sigma: float | None = None,
        C: float | None = None,
        strategy: str = "ova",
        *,
        degree: int | None = None,
        kappa: float | None = None,
        delta: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        decoding: str | None = None,
        calibration: str = "platt",
        search: str = "thesis",
        sharing: str = "machine",
        loss: str = "smooth",
        coverage: float = 0.2,
        start: tuple[float, float] | None = None,
        validation: float = VALIDATION_FRACTION,
        cv: int | None = None,
        refit: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.sigma = sigma
        self.C = C
        self.strategy = strategy
        self.degree = degree
        self.kappa = kappa
        self.delta = delta
        self.class_weight = class_weight
        self.decoding = decoding
        self.calibration = calibration
        self.search = search
        self.sharing = sharing
        self.loss = loss
        self.coverage = coverage
        self.start = start
        self.validation = validation
        self.cv = cv
        self.refit = refit
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_model(cls, model: SVMModel, classes: Any) -> Self:
        """A fitted estimator round machines that were fitted elsewhere."""
        svm = cls(model.expansion.kernel, strategy=model.strategy, decoding=model.decoding)
        svm.n_features_in_ = len(model.expansion.center)
        return svm._adopt(model, np.asarray(classes))

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        """`X_val` and `y_val`, where given, take the place of held-out rows."""
        procedure = _Procedure.parse(self._settings(_Procedure), "SVM")
        X, y = validate_data(self, X, y, **_TABLE)
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"SVM: y holds only one class, {classes.tolist()[0]!r}")
        within("SVM", classes=len(classes))
        options, threads = self._options(classes, y), effective_n_jobs(procedure.n_jobs)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if X_val is not None or y_val is not None:
            X_val, y_val = self._validation_rows(X_val, y_val, classes)
            rows, judges = stratified_order(indices, seed), stratified_order(y_val, seed)
            given = X_val[judges].astype(X.dtype), y_val[judges]
            training = Training(X[rows], indices[rows], *given, len(classes), seed)
        elif procedure.cv:
            training = Training.crossed(X, indices, len(classes), seed, procedure.cv)
        else:
            training = Training.held_out(X, indices, len(classes), seed, procedure.validation)

        if options.searched or options.decoding == "probability" or not procedure.refit:
            model = fit_svm(training, options, refit=procedure.refit, threads=threads)
            return self._adopt(model, classes)
        model = fit_svm(training.joined(), options, threads=threads)
        return self._adopt(model, classes, _Deferred(model, training, options, threads))

    def predict(self, X: Any) -> np.ndarray:
        X = self._table(X)
        return self.classes_[self.model_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, (sample, class). The largest is the predicted class's."""
        X = self._table(X)
        return (self._deferred.calibrated if self._deferred else self.model_).profiles(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """(sample, class), the largest winning; for two classes (sample,), the second's score."""
        X = self._table(X)
        scores = self.model_.scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def _adopt(
        self, model: SVMModel, classes: np.ndarray, deferred: _Deferred | None = None
    ) -> Self:
        self.model_, self.classes_, self._deferred = model, classes, deferred
        self.parameters_, self.n_support_ = model.parameters, model.n_support
        self.traces_ = model.traces
        return self

    def _table(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_TABLE)

    def _settings(self, kind: type[Options]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in kind.model_fields}

    def _options(self, classes: np.ndarray, y: np.ndarray) -> SVMOptions:
        settings = self._settings(SVMOptions)
        # As in SVC, another kernel's parameter is ignored, so that a grid may cross them.
        settings |= {name: None for k, name in OWN_PARAMETER.items() if k != self.kernel}
        if self.decoding is None:
            settings["decoding"] = DECODINGS.get(self.strategy, ("probability",))[0]
        if self.class_weight is not None:  # balanced over all rows, not those that a split keeps
            weights = compute_class_weight(self.class_weight, classes=classes, y=y)
            settings["class_weight"] = tuple(weights.tolist())
        return SVMOptions.parse(settings, "SVM")

    def _validation_rows(self, X: Any, y: Any, classes: np.ndarray) -> tuple[np.ndarray, ...]:
        if X is None or y is None or self.cv:
            raise InputError("SVM: give both X_val and y_val, and then no cv")
        X, y = validate_data(self, X, y, reset=False, **_TABLE)
        if len(strangers := y[~np.isin(y, classes)]):
            raise InputError(f"SVM: y_val holds {strangers.tolist()[0]!r}, which y does not")
        return X, np.searchsorted(classes, y)
