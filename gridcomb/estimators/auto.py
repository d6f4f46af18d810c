"""`AutoClassifier`: what `gridcomb train` does, as a scikit-learn classifier."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gridcomb.classifiers.training import take
from gridcomb.data import copies
from gridcomb.data.dataset import Dataset
from gridcomb.data.load import load
from gridcomb.data.readers.sources import is_frame
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError
from gridcomb.estimators.weights import checked_weights
from gridcomb.models.file import save_model
from gridcomb.models.fitting import Execution
from gridcomb.models.model import Decisions
from gridcomb.models.train import Recipe, train_model
from gridcomb.models.weighting import as_repeats


class AutoClassifier(ClassifierMixin, BaseEstimator):
    """A pool of classifiers, combined and calibrated on their out-of-fold outputs.

    Parameters
    ----------
    metric : "error", "balanced-error", "log-loss", "brier", "auc" or "cost"
    costs : what it costs to miss each class, as a dict; or a matrix with a row for each true
        class. They turn the metric "error" into "cost".
    ignore, keep : columns to leave out, and columns to use though they look like identifiers
    reliability : the share of accepted samples that must be right; None rejects nothing
    n_jobs : threads; the result does not depend on it
    random_state : seeds the folds and the members

    Attributes
    ----------
    choice_ : the name of the rule that is used, or of the one member
    members_ : the names of the members that are used
    weights_ : their weights by name; NaN under a rule that has none
    validation_score_ : the choice's score in the metric, out of fold
    validation_scores_ : the same for every rule and member that was tried, by name
    notes_ : sentences on the columns that were left out and the rows that were kept together
    model_ : the model, as `gridcomb.load_model` gives it
    """

    def __init__(
        self,
        metric: str = "error",
        *,
        costs: Any = None,
        ignore: Sequence[int | str] = (),
        keep: Sequence[int | str] = (),
        reliability: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.metric = metric
        self.costs = costs
        self.ignore = ignore
        self.keep = keep
        self.reliability = reliability
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold."""
        metric = "cost" if self.costs is not None and self.metric == "error" else self.metric
        recipe = Recipe(
            reliability=self.reliability, seed=self._seed(), metric=metric, costs=self.costs
        )
        y = validate_data(self, y=y)
        X = self._table(X, reset=True)
        groups = None if groups is None else np.asarray(groups)
        check_consistent_length(X, y, groups)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        if not weights.all():
            counted = np.flatnonzero(weights)
            X, y, groups, weights = (take(one, counted) for one in (X, y, groups, weights))
        classes, indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y needs two classes or more, but holds no more than one class")
        given = {"train": (X, indices), "groups": groups, "ignore": self.ignore, "keep": self.keep}
        dataset, labels = load(DataSpec.parse(given, "AutoClassifier")), np.array(classes.tolist())
        dataset = replace(dataset, classes=labels, layout=replace(dataset.layout, classes=labels))
        workers = Execution(effective_n_jobs(self.n_jobs))
        if (repeats := as_repeats(weights)) is not None:
            trained = train_model(_repeated(dataset, repeats), recipe, workers)
        else:
            trained = train_model(dataset, recipe, workers, weights / weights.mean())
        self.classes_, self.model_, self.notes_ = classes, trained.model, list(dataset.notes)
        self.choice_, self.members_ = trained.choice, list(trained.weights)
        self.weights_, self.validation_scores_ = trained.weights, trained.scores
        self.validation_score_ = trained.scores[trained.choice]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for every sample, rejected or not: the one of least risk under the metric."""
        return self._decide(X).labels.astype(self.classes_.dtype)

    def predict_or_reject(self, X: Any) -> np.ma.MaskedArray:
        """The labels, masked where a sample is rejected."""
        verdict = self._decide(X)
        return np.ma.masked_array(verdict.labels.astype(self.classes_.dtype), ~verdict.accepted)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, (sample, class). Costs do not move them."""
        return self._decide(X).probabilities

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `gridcomb predict` and `gridcomb.load_model`."""
        check_is_fitted(self, "model_")
        save_model(self.model_, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _seed(self) -> int:
        """A whole number is the seed itself, so that `train --seed` gives the same model."""
        generator = check_random_state(state := self.random_state)
        return int(state if isinstance(state, int | np.integer) else generator.randint(2**31 - 1))

    def _table(self, X: Any, reset: bool) -> Any:
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")

    def _decide(self, X: Any) -> Decisions:
        check_is_fitted(self, "model_")
        return self.model_.decide(self._table(X, reset=False))


def _repeated(dataset: Dataset, repeats: np.ndarray) -> Dataset:
    """As if the rows had come repeated, but no row's repeats are taken for chance."""
    if (repeats == 1).all():
        return dataset
    rows = np.arange(len(repeats)).repeat(repeats)
    views = {name: view[rows] for name, view in dataset.views.items()}
    usual, tables = repeats[rows] > copies.COMMON * len(rows), list(views.values())
    groups = np.where(usual, np.arange(len(rows)), np.searchsorted(rows, rows))
    if dataset.groups is not None:
        groups = copies.merged(dataset.groups[rows], groups)
    if (firsts := copies.copy_groups(copies.fingerprints(tables), tables)) is not None:
        groups = copies.merged(groups, firsts)
    return replace(dataset, views=views, y=dataset.y[rows], groups=groups, ids=None)
