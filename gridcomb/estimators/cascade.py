"""`Cascade`: the three-stage recogniser, as a scikit-learn classifier."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gridcomb.classifiers.cascade.fit import CHEAP, FULL, CascadeOptions, fit_cascade
from gridcomb.classifiers.cascade.model import CascadeModel, StageReport
from gridcomb.classifiers.cascade.three_stages import classifiers_of, gates_of
from gridcomb.classifiers.pool import default_folds
from gridcomb.classifiers.training import VALIDATION_FRACTION, Training, take
from gridcomb.data.limits import within
from gridcomb.errors import InputError
from gridcomb.estimators.features import ImageInput
from gridcomb.estimators.svm import SVM
from gridcomb.estimators.weights import checked_weights
from gridcomb.models.choosing import ValidationRows
from gridcomb.models.weighting import weighted_rows
from gridcomb.options import Options
from gridcomb.splitting import deal_folds, holdout
from gridcomb.thresholds import Thresholds, check_enough, guaranteed


class _Holdout(Options):
    validation: float = Field(gt=0, lt=1)
    reliability: float | None = Field(gt=0, lt=1)
    refit: bool
    n_jobs: int | None


class Cascade(ImageInput, ClassifierMixin, BaseEstimator):
    """A small network on cheap features, then a second on the full set, then an SVM.

    Images are (sample, height, width).

    Parameters
    ----------
    cheap, full : feature sets, as `Features` takes them
    margin : each gate passes on this share more than validation requires
    reliability : the share right among accepted images that a final reject must reach
    image_shape : (height, width), needed only where the images come as flat rows
    characters : whether to find a character in each image; None tells from what `fit` sees
    validation : the share of images held out to stop the networks and to set the gates
    refit : whether the held-out images then join the training images
    n_jobs : threads, over the SVM's machines; the result does not depend on it

    The others are the options of the `cascade` classifier type.

    Attributes
    ----------
    final_ : the fitted SVM, which takes the table that `transform_full` gives
    gates_ : the two thresholds, `first` and `second`, and the shortlist's length `k`
    model_ : all the stages
    """

    def __init__(
        self,
        cheap: str | Sequence[Any] = CHEAP,
        full: str | Sequence[Any] = FULL,
        *,
        first_hidden: int = 64,
        second_hidden: int = 128,
        learning_rate: float | None = None,
        penalty: float | None = None,
        distortions: int = 6,
        sigma: float | None = None,
        C: float | None = None,
        search: bool = False,
        margin: float = 0.5,
        reliability: float | None = None,
        image_shape: Sequence[int] | None = None,
        characters: bool | None = None,
        validation: float = VALIDATION_FRACTION,
        refit: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.cheap = cheap
        self.full = full
        self.first_hidden = first_hidden
        self.second_hidden = second_hidden
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.distortions = distortions
        self.sigma = sigma
        self.C = C
        self.search = search
        self.margin = margin
        self.reliability = reliability
        self.image_shape = image_shape
        self.characters = characters
        self.validation = validation
        self.refit = refit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = CascadeOptions.parse(self._settings(CascadeOptions), "Cascade")
        procedure = _Holdout.parse(self._settings(_Holdout), "Cascade")
        y = validate_data(self, y=y)
        images = self._images(X, reset=True)
        check_consistent_length(images, y)
        check_classification_targets(y)
        weights = None
        if sample_weight is not None:
            counted = (given := checked_weights(sample_weight, len(y))) > 0
            images, y, weights = images[counted], y[counted], given[counted]
        classes, indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"Cascade: y holds only one class, {classes.tolist()[0]!r}")
        within("Cascade", classes=len(classes))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        threads = effective_n_jobs(procedure.n_jobs)

        def fitted(rows: np.ndarray, refit: bool) -> CascadeModel:
            parts = (rows[part] for part in holdout(indices[rows], procedure.validation, seed))
            kept, held = (one[weighted_rows(indices[one], take(weights, one))] for one in parts)
            task = images[kept], indices[kept], images[held], indices[held], len(classes), seed
            return fit_cascade(Training(*task), options, refit=refit, threads=threads)

        if procedure.reliability is None:
            self.model_, self.thresholds_ = fitted(np.arange(len(y)), procedure.refit), Thresholds()
        else:
            self.model_, self.thresholds_ = _rejecting(
                fitted, images, indices, weights, procedure, seed
            )
        self.classes_, self.gates_ = classes, gates_of(self.model_)
        self.final_ = SVM.from_model(classifiers_of(self.model_)[-1], classes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for every image. `accepts` tells which of them the final reject lets stand."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(sample, class), from the stage that decided; the SVM gives 0 off its shortlist."""
        images = self._checked(X)
        return self.model_.profiles(images)

    def accepts(self, X: Any) -> np.ndarray:
        """False for each rejected image. Without `reliability`, none is."""
        profiles = self.predict_proba(X)
        return self.thresholds_.accepts(profiles)

    def report(self, X: Any, y: Any) -> list[StageReport]:
        """Each stage's share of these images, its error on them, and its time."""
        images = self._checked(X)
        index = {label: k for k, label in enumerate(self.classes_.tolist())}
        known = np.array([index.get(label, -1) for label in np.ravel(y).tolist()])
        if len(known) != len(images):
            raise InputError(f"expected a label for each of {len(images)} images")
        return self.model_.stages(images, known, self.accepts(X))

    def transform_full(self, X: Any) -> np.ndarray:
        """The full set of features, scaled: the input of `final_`."""
        images = self._checked(X)
        return self.model_.input(-1, images)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self._images(X, reset=False)

    def _settings(self, kind: type[Options]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in kind.model_fields}


def _rejecting(
    fitted: Callable[[np.ndarray, bool], CascadeModel],
    images: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    procedure: _Holdout,
    seed: int,
) -> tuple[CascadeModel, Thresholds]:
    """Out of fold, every label counts towards the guarantee. Without folds there is no refit."""
    assert procedure.reliability is not None
    rows, k = np.arange(len(y)), default_folds(len(y)) if procedure.refit else None
    held = holdout(y, procedure.validation, seed)[1] if k is None else rows
    judges = ValidationRows.of(y[held], None, take(weights, held))
    check_enough(procedure.reliability, len(judges.y), judges.groups)
    model = fitted(rows, k is not None)
    if k is None:
        supports = model.profiles(images[held])
    else:
        folds, supports = deal_folds(y, k, seed), np.empty((len(y), y.max() + 1))
        for fold in np.unique(folds):
            without = fitted(rows[folds != fold], True)
            supports[folds == fold] = without.profiles(images[folds == fold])
    supports = supports[judges.rows]
    right = supports.argmax(axis=1) == judges.y
    return model, guaranteed(supports, right, procedure.reliability, judges.groups)
