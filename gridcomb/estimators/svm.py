"""`SVM`: the searched support vector machine, as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.options import DECODINGS, MOST_PAIRED, OWN_PARAMETER, SVMOptions
from gridcomb.classifiers.svm.weights import class_weights
from gridcomb.classifiers.training import Training
from gridcomb.data.limits import within
from gridcomb.errors import InputError
from gridcomb.estimators.svm_validation import Procedure, folds_of
from gridcomb.estimators.weights import checked_weights, distinct_rows
from gridcomb.options import Options
from gridcomb.splitting import stratified_order

_TABLE: dict[str, Any] = {"dtype": (np.float64, np.float32), "order": "C"}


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
    """A support vector machine that searches the parameters left as None.

    Parameters
    ----------
    kernel : "rbf" exp(-|x-z|² / (2 sigma²)), "linear", "poly" (x.z + 1)^degree,
        or "sigmoid" tanh(kappa x.z - delta)
    search : by default "halving" for the Gaussian kernel, and "thesis" for the others
    sharing : by default "shared" under the halving search, else "machine"
    strategy : by default "ovo" where the halving search runs, up to 100 classes, else "ova"
    decoding : by default the strategy's own: "max-wins", "largest" or "hamming"
    class_weight : "balanced", or a factor on C for each label, as a dict
    loss_weight : the same, for the search's validation losses alone
    validation : the share of rows to hold out for the search and the calibration
    cv : a number of folds or a scikit-learn splitter, to cross-validate instead. With neither,
        up to 5,000 rows get five folds, and of more rows a fifth is held out
    refit : whether held-out rows then join the training rows
    n_jobs : threads, over the machines; the result does not depend on it

    The others are the options of the `svm-*` classifier types. X is taken as given: scale it first.
    At fixed parameters the estimator keeps its rows, and calibrates on the first `predict_proba`.

    Attributes
    ----------
    parameters_ : (machine, 2), the kernel's own parameter and C
    n_support_ : (machine,)
    n_bound_ : (machine,), the support vectors whose coefficient is at its bound
    traces_ : for each machine, (step, 4): phase, kernel parameter, C and score
    model_ : the machines; `model_.decisions(X)` gives their outputs, (sample, machine)
    """

    def __init__(
        self,
        kernel: str = "rbf",
        sigma: float | None = None,
        C: float | None = None,
        strategy: str | None = None,
        *,
        degree: int | None = None,
        kappa: float | None = None,
        delta: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        decoding: str | None = None,
        calibration: str = "platt",
        search: str | None = None,
        sharing: str | None = None,
        loss: str | None = None,
        loss_weight: str | Mapping[Any, float] | None = None,
        step_rule: str = "cautious",
        screening: bool = True,
        coverage: float = 0.2,
        start: tuple[float, float] | None = None,
        validation: float | None = None,
        cv: Any = None,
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
        self.loss_weight = loss_weight
        self.step_rule = step_rule
        self.screening = screening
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

    def fit(
        self,
        X: Any,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        *,
        sample_weight: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """`X_val` and `y_val`, where given, take the place of held-out rows.

        A row's `sample_weight` multiplies C, so a weight of 3 is the same as three copies.
        """
        own_splits = hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
        own_splits = own_splits and not isinstance(self.cv, str)
        settings = self._settings(Procedure) | ({"cv": None} if own_splits else {})
        procedure = Procedure.parse(settings, "SVM")
        X, y = validate_data(self, X, y, **_TABLE)
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"SVM: y holds only one class, {classes.tolist()[0]!r}")
        within("SVM", classes=len(classes))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        folds = folds_of(self.cv, X, y) if own_splits else None
        # Copies that the user has put in different folds stay apart.
        kinds = indices if folds is None else indices + len(classes) * folds
        rows, merged, groups = distinct_rows(X, kinds, sample_weight)
        weights = np.zeros(len(X))
        weights[rows] = 1 if merged is None else merged
        if np.count_nonzero(np.bincount(indices[rows])) < 2:
            raise InputError("SVM: sample_weight leaves only one class")
        whole = Training(X, indices, X[:0], indices[:0], len(classes), seed, folds, weights=weights)
        options, threads = self._options(classes, whole), effective_n_jobs(procedure.n_jobs)
        if X_val is None and y_val is None:
            training = procedure.split(whole, rows, groups)
        else:
            X_val, y_val = self._validation_rows(X_val, y_val, classes)
            judges = stratified_order(y_val, seed)
            training = replace(
                whole.only(rows[stratified_order(indices[rows], seed)]),
                X_val=X_val[judges].astype(X.dtype),
                y_val=y_val[judges],
                weights_val=checked_weights(sample_weight_val, len(y_val))[judges],
            )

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
        self.n_bound_ = model.n_bound
        self.traces_ = model.traces * (len(model.parameters) // len(model.traces))
        return self

    def _table(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_TABLE)

    def _settings(self, kind: type[Options]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in kind.model_fields}

    def _options(self, classes: np.ndarray, whole: Training) -> SVMOptions:
        settings = self._settings(SVMOptions)
        # As in SVC, another kernel's parameter is ignored, so that a grid may cross them.
        settings |= {name: None for k, name in OWN_PARAMETER.items() if k != self.kernel}
        settings |= self._method(len(classes))
        for name in "class_weight", "loss_weight":
            if isinstance(given := settings[name], Mapping):
                factors = compute_class_weight(dict(given), classes=classes, y=classes)
                settings[name] = tuple(factors.tolist())
            elif isinstance(given, str) and given == "balanced":  # over all rows, before any split
                settings[name] = tuple(class_weights(whole, "balanced").tolist())
        return SVMOptions.parse(settings, "SVM")

    def _method(self, n_classes: int) -> dict[str, str]:
        """The settings left as None, chosen to suit those that are given."""
        walks = self.kernel != "rbf" or self.sharing == "machine" or self.step_rule != "cautious"
        search = self.search or ("thesis" if walks else "halving")
        halves = search == "halving" and (self.sigma is None or self.C is None)
        usual = "ovo" if halves and n_classes <= MOST_PAIRED else "ova"
        fitting = [name for name in (usual, *DECODINGS) if self.decoding in DECODINGS[name]]
        strategy = self.strategy or (fitting[0] if fitting else usual)
        return {
            "search": search,
            "sharing": self.sharing or ("shared" if search == "halving" else "machine"),
            "strategy": strategy,
            "decoding": self.decoding or DECODINGS.get(strategy, ("probability",))[0],
        }

    def _validation_rows(self, X: Any, y: Any, classes: np.ndarray) -> tuple[np.ndarray, ...]:
        if X is None or y is None or self.cv:
            raise InputError("SVM: give both X_val and y_val, and then no cv")
        X, y = validate_data(self, X, y, reset=False, **_TABLE)
        if len(strangers := y[~np.isin(y, classes)]):
            raise InputError(f"SVM: y_val holds {strangers.tolist()[0]!r}, which y does not")
        return X, np.searchsorted(classes, y)
