"""The table of classifier types, and the one way to fit any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from gridcomb.classifiers.adapter import ADAPTER, adapter_options
from gridcomb.classifiers.base import Classifier, ClassifierType, Size, Step, Validated
from gridcomb.classifiers.boosting import BOOSTING
from gridcomb.classifiers.cascade.fit import CASCADE
from gridcomb.classifiers.discriminant import DISCRIMINANT
from gridcomb.classifiers.forest import forest_type
from gridcomb.classifiers.kernel_ridge import KERNEL_RIDGE
from gridcomb.classifiers.knn import KNN
from gridcomb.classifiers.logistic import LOGISTIC
from gridcomb.classifiers.mlp import MLP
from gridcomb.classifiers.rfm import FEATURE_MACHINE
from gridcomb.classifiers.svm.crammer_singer import CRAMMER_SINGER
from gridcomb.classifiers.svm.low_rank import APPROXIMATE
from gridcomb.classifiers.svm.steps import svm_type
from gridcomb.classifiers.training import Training, take
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import ERROR, Metric
from gridcomb.options import Options

CLASSIFIERS = {
    "svm": svm_type(
        "Gaussian SVM, one search for all pairs", strategy="ovo", sharing="shared", search="halving"
    ),
    "svm-rbf": svm_type("Gaussian SVM, one against all"),
    "svm-rbf-ovo": svm_type("Gaussian SVM, one against one", strategy="ovo"),
    "svm-rbf-ecoc": svm_type("Gaussian SVM, error-correcting code", strategy="ecoc"),
    "svm-linear": svm_type("linear SVM, one against all", kernel="linear"),
    "svm-poly": svm_type("polynomial SVM, one against all", kernel="poly"),
    "svm-sigmoid": svm_type("sigmoid SVM, one against all", kernel="sigmoid"),
    "svm-approximate": APPROXIMATE,
    "svm-crammer-singer": CRAMMER_SINGER,
    "mlp": MLP,
    "forest": forest_type("random forest"),
    "extra-trees": forest_type("extremely randomised trees", splitter="random"),
    "boosting": BOOSTING,
    "logistic": LOGISTIC,
    "discriminant": DISCRIMINANT,
    "knn": KNN,
    "kernel-ridge": KERNEL_RIDGE,
    "rfm": FEATURE_MACHINE,
    "cascade": CASCADE,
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
class Learner:
    """A classifier type with its options: all that it takes to fit one."""

    base: str
    type: ClassifierType
    options: Any
    copies: Copies

    @property
    def versions(self) -> Any:
        return [self.type.version, self.type.depends and self.type.depends(self.options)]

    @property
    def pairwise(self) -> bool:
        return self.type.pairwise is not None and self.type.pairwise(self.options)

    def steps(self, size: Size) -> Sequence[Step]:
        return () if self.type.steps is None else self.type.steps(self.options, size)

    def checked(self, classes: np.ndarray, images: bool, metric: Metric = ERROR) -> Self:
        """Refuse options that do not suit the data, and complete those that depend on it."""
        if self.type.images and not images:
            raise InputError(
                f"a {self.base} needs images, but the data is a table; see `image_shape`"
            )
        if self.type.images and self.copies.subspace < 1:
            raise InputError(f"a {self.base} takes whole images, so it has no `subspace`")
        check, aim = self.type.check, self.type.aim
        options = self.options if check is None else check(self.options, classes)
        return replace(self, options=options if aim is None else aim(options, metric))

    def fit(self, training: Training, *, refit: bool = False, threads: int = 1) -> Classifier:
        return self.type.fit(training, self.options, refit=refit, threads=threads)

    def refit(self, training: Training, classifier: Classifier, threads: int = 1) -> Classifier:
        """The classifier that `finish` gave, once the validation rows join the training rows."""
        if self.type.refit is None:
            return self.fit(training, refit=True, threads=threads)
        if training.folds is not None:  # it has learnt from every row already
            return classifier
        return self.type.refit(training, self.options, classifier, threads=threads)

    def finish(
        self, training: Training, results: Sequence[Any] = (), threads: int = 1
    ) -> Validated:
        """The classifier and its validation profiles, given the results of the type's steps."""
        if self.type.finish is not None:
            return self.type.finish(training, self.options, results)
        classifier = self.fit(training, threads=threads)
        if training.folds is None:
            return Validated(classifier, classifier.profiles(training.X_val))
        profiles = np.empty((len(training.y), training.n_classes))
        for kept, held in training.parts():
            fitted = self.fit(training.only(kept), threads=threads)
            profiles[held] = fitted.profiles(take(training.X, held))
        return Validated(classifier, profiles)


def learner(base: Any, **settings: Any) -> Learner:
    """`base` is a name in the table, an estimator's import path, or an estimator."""
    copies = Copies.parse({k: settings.pop(k) for k in Copies.model_fields if k in settings})
    if not isinstance(base, str) or "." in base:
        options = adapter_options(base, settings)
        return Learner(type(options.estimator).__name__, ADAPTER, options, copies)
    if base not in CLASSIFIERS:
        raise unknown("classifier", base, CLASSIFIERS)
    defaults = dict((row := CLASSIFIERS[base]).options)
    for key in settings.keys() - defaults.keys():
        raise unknown("key", key, [*defaults, *Copies.model_fields])
    return Learner(base, row, row.options.parse(defaults | settings), copies)


def take_distortions(base: Any, settings: dict[str, Any]) -> Any:
    """Taken out of the settings, unless the type has its own option of that name."""
    row = CLASSIFIERS.get(base) if isinstance(base, str) else None
    return 0 if row and hasattr(row.options, "distortions") else settings.pop("distortions", 0)
