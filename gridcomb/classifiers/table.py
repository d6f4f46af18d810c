"""The table of classifier types, and the one way to fit any of them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.classifiers.adapter import ForeignOptions, fit_foreign, foreign_options
from gridcomb.classifiers.cascade.fit import CascadeOptions, fit_cascade
from gridcomb.classifiers.mlp import MLPOptions, fit_mlp
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.training import Classifier, Training
from gridcomb.errors import unknown
from gridcomb.options import Options

VERSION = 1  # raise it when any classifier's results change, so that stored fits are not reused


@dataclass(frozen=True)
class Row:
    summary: str
    options: type[Options]
    defaults: dict[str, Any] = field(default_factory=dict)


def _svm(summary: str, **defaults: Any) -> Row:
    return Row(summary, SVMOptions, defaults)


CLASSIFIERS = {
    "svm-rbf": _svm("Gaussian SVM, one against all"),
    "svm-rbf-ovo": _svm("Gaussian SVM, one against one", strategy="ovo"),
    "svm-rbf-ecoc": _svm("Gaussian SVM, error-correcting code", strategy="ecoc"),
    "svm-linear": _svm("linear SVM, one against all", kernel="linear"),
    "svm-poly": _svm("polynomial SVM, one against all", kernel="poly"),
    "svm-sigmoid": _svm("sigmoid SVM, one against all", kernel="sigmoid"),
    "mlp": Row("network with one hidden layer", MLPOptions),
    "cascade": Row("two networks, then an SVM, on images", CascadeOptions),
}


class Copies(Options):
    """Several members from one classifier and one feature set."""

    members: int = Field(1, ge=1, le=1000)
    subspace: float = Field(1.0, gt=0, le=1)  # the share of the columns that each one sees
    bagging: bool | None = None  # by default, on where nothing else tells the members apart

    @property
    def resamples(self) -> bool:
        return self.members > 1 and self.subspace == 1 if self.bagging is None else self.bagging


@dataclass(frozen=True)
class ClassifierType:
    options: Options
    copies: Copies


def classifier_type(base: Any, **settings: Any) -> ClassifierType:
    """`base` is a name in the table, an estimator's import path, or an estimator."""
    copies = Copies.parse({k: settings.pop(k) for k in Copies.model_fields if k in settings})
    if not isinstance(base, str) or "." in base:
        return ClassifierType(foreign_options(base, settings), copies)
    if base not in CLASSIFIERS:
        raise unknown("classifier", base, CLASSIFIERS)
    row = CLASSIFIERS[base]
    for key in settings.keys() - row.options.model_fields.keys():
        raise unknown("key", key, [*row.options.model_fields, *Copies.model_fields])
    return ClassifierType(row.options.parse(row.defaults | settings), copies)


def fit_classifier(
    training: Training, options: Options, *, refit: bool = False, threads: int = 1
) -> Classifier:
    """With `refit`, the validation rows join the training rows once they have done their job."""
    match options:
        case SVMOptions():
            return fit_svm(training, options, refit=refit, threads=threads)
        case MLPOptions():
            return fit_mlp(training, options, refit)
        case CascadeOptions():
            return fit_cascade(training, options, refit=refit, threads=threads)
        case ForeignOptions():
            return fit_foreign(training, options)
    raise TypeError(f"no classifier takes {type(options).__name__}")


def out_of_fold_profiles(training: Training, options: Options) -> np.ndarray:
    """Each training row's profile from a classifier that was fitted without its fold."""
    assert training.folds is not None
    profiles = np.empty((len(training.y), training.n_classes))
    for kept, held in training.parts():
        X, y, folds = training.X[kept], training.y[kept], training.folds[kept]
        rest = replace(training, X=X, y=y, X_val=X, y_val=y, folds=folds)
        profiles[held] = fit_classifier(rest, options).profiles(training.X[held])
    return profiles
