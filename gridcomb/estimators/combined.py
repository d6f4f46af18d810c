"""`CombinedClassifier`: any scikit-learn classifiers under any rule of the table."""

from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.classifiers.adapter import Adapted
from gridcomb.classifiers.training import take
from gridcomb.combiners import table
from gridcomb.combiners.combiner import Combiner, decide
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.rule import Rule
from gridcomb.data.copies import copy_groups, fingerprints
from gridcomb.errors import InputError, NotApplicable
from gridcomb.estimators.members import NamedMember, classes_of, listed_members
from gridcomb.estimators.weights import checked_weights
from gridcomb.metrics.table import ERROR
from gridcomb.models.choosing import Candidate, ValidationRows
from gridcomb.splitting import deal_folds
from gridcomb.thresholds import Thresholds, check_enough, check_reliability

Splits = list[tuple[np.ndarray, np.ndarray]]


class CombinedClassifier(ClassifierMixin, BaseEstimator):
    """Classifiers whose outputs a rule combines, with rejection if you want it.

    Parameters
    ----------
    members : a list of `estimator`, `(name, estimator)` or `(name, estimator, columns)`.
        Columns are indices, a slice, a mask or a DataFrame's names. Each member is cloned and
        fitted; wrap a fitted one in `FrozenEstimator` to keep it, and give `fit` other rows.
    combiner : a rule's name, or `gridcomb.combiner(name, **options)`
    cv : a number of folds, or a splitter. The rule learns from profiles made out of fold.
    calibrate : whether `predict_proba` is calibrated out of fold, or only scaled to sum to 1
    reliability : the share of accepted samples that must be right; None rejects nothing
    random_state : seeds the folds, and a stacked rule given by name
    n_jobs : how many members and folds are fitted at once

    Attributes
    ----------
    members_ : the fitted (name, estimator, columns)
    combiner_ : the fitted rule
    thresholds_ : the least `top` support and `margin` that are accepted
    """

    def __init__(
        self,
        members: Any,
        combiner: str | Rule | Combiner = "mean",
        *,
        cv: Any = 5,
        calibrate: bool = True,
        reliability: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.combiner = combiner
        self.cv = cv
        self.calibrate = calibrate
        self.reliability = reliability
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold."""
        members = self._checked_members()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        rule = self.combiner
        rule = replace(rule) if isinstance(rule, Combiner) else table.combiner(rule, seed=seed)
        if self.reliability is not None:
            check_reliability(self.reliability)
        y = validate_data(self, y=y)
        X, y, groups = indexable(_table(X), y, groups)
        validate_data(self, X, skip_check_array=True)
        check_classification_targets(y)
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        counted = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        self.classes_ = classes_of(members, y[counted])
        indices = np.searchsorted(self.classes_, y).clip(max=len(self.classes_) - 1)
        groups = None if groups is None else np.asarray(groups)
        for member in members:
            member.check(X, weights)

        learns = rule.rule.trained or self.reliability is not None
        needed = [m for m in members if learns or not hasattr(m.estimator, "predict_proba")]
        crossed = members if self.calibrate else needed
        try:
            splits = self._splits(crossed, X, indices, groups, counted, seed) if crossed else []
        except NotApplicable:
            if needed:
                raise
            splits = []  # rows that are too few for folds are too few to calibrate on
        if splits:
            held = np.concatenate([rows for _, rows in splits])
            units = held if groups is None else groups[held]
            judges = ValidationRows.of(indices[held], units, take(weights, held))
            if self.reliability is not None:
                check_enough(self.reliability, len(judges.y), judges.groups)

        parallel = Parallel(self.n_jobs)
        whole = (
            (X, y, weights)
            if len(counted) == len(y)
            else [take(v, counted) for v in (X, y, weights)]
        )
        self.members_ = parallel(delayed(m.fitted)(*whole) for m in members)
        self._adapted = {m.name: Adapted(m.estimator, self.classes_) for m in self.members_}
        self.combiner_, self.thresholds_, self._decider = rule, Thresholds(), Decider()
        if not splits:
            return self
        task = X, y, weights, self.classes_
        parts = iter(parallel(delayed(m.held_outputs)(*task, s) for m in crossed for s in splits))
        each = []
        for name, *_ in crossed:
            fields = zip(*islice(parts, len(splits)), strict=True)
            outputs, decisions = (np.concatenate(one)[judges.rows] for one in fields)
            if self._adapted[name].needs_calibration:
                self._adapted[name] = self._adapted[name].calibrated(outputs, judges.y)
            each.append(self._adapted[name].profiles_of(outputs, decisions))
        if learns or self.calibrate:
            self._fit_rule(np.stack(each, axis=1), judges, grouped=groups is not None)
        return self

    def _fit_rule(self, profiles: np.ndarray, judges: ValidationRows, grouped: bool) -> None:
        if not self.calibrate and self.reliability is None:
            self.combiner_.fit(profiles, judges.y)
            return
        # The rule's own folds follow from the profiles alone, so that a row of weight 3 gives
        # what three copies of it give.
        flat = profiles.reshape(len(profiles), -1)
        order = np.lexsort((flat @ np.random.default_rng(0).random(flat.shape[1]), judges.y))
        judges = ValidationRows(np.arange(len(order)), judges.y[order], take(judges.groups, order))
        units = judges.groups
        if not grouped and self.reliability is None:
            units = copy_groups(fingerprints([flat[order]]), [flat[order]])
        folds = CrossFit(profiles[order], judges.y, None, units)
        found = Candidate(self.combiner_, folds, judges, ERROR)
        if self.calibrate:
            self._decider = found.decider
        if self.reliability is not None:
            self.thresholds_ = found.thresholds(self.reliability)

    def profiles(self, X: Any) -> np.ndarray:
        """The members' probabilities, (sample, member, class)."""
        check_is_fitted(self, "combiner_")
        X = _table(X)
        if X.ndim == 1 and hasattr(self, "n_features_in_"):
            raise InputError("X has one dimension. Reshape your data to (sample, feature)")
        validate_data(self, X, reset=False, skip_check_array=True)
        each = [self._adapted[m.name].profiles(m.view(X)) for m in self.members_]
        return np.stack(each, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """A label for every sample, rejected or not."""
        profiles = self.profiles(X)
        return self.classes_[self.combiner_.predict(profiles)]

    def predict_or_reject(self, X: Any) -> np.ma.MaskedArray:
        """The labels, masked where a sample is rejected, so that no label stands for rejection."""
        supports, decisions = self._decided(X)
        return np.ma.masked_array(self.classes_[decisions], ~self.thresholds_.accepts(supports))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The rule's supports, calibrated. They do not change its decisions."""
        supports, decisions = self._decided(X)
        return self._decider(supports, decisions).probabilities

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Each member is a parameter under its name, and its own are `name__parameter`."""
        params = super().get_params(deep)
        for name, estimator, _ in listed_members(self.members) if deep else ():
            if isinstance(estimator, BaseEstimator):
                params[name] = estimator
                params |= {f"{name}__{key}": v for key, v in estimator.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.members = params.pop("members", self.members)
        members = listed_members(self.members)
        if any(member.name in params for member in members):
            self.members = [(name, params.pop(name, old), cols) for name, old, cols in members]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        estimators = [m.estimator for m in listed_members(self.members)]
        inputs = [get_tags(one).input_tags for one in estimators if isinstance(one, BaseEstimator)]
        tags.input_tags.allow_nan = all(one.allow_nan for one in inputs)
        tags.input_tags.sparse = all(one.sparse for one in inputs)
        tags.input_tags.positive_only = any(one.positive_only for one in inputs)
        return tags

    def _checked_members(self) -> list[NamedMember]:
        members = listed_members(self.members)
        if not members:
            raise InputError(f"members: expected a list of classifiers, not {self.members!r:.60}")
        taken = set(self.get_params(deep=False))
        for name, estimator, _ in members:
            if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
                raise InputError(
                    "members: expected classifier, (name, classifier) or (name, classifier, "
                    f"columns); {estimator!r:.60} is not a scikit-learn classifier"
                )
            if name in taken or "__" in name:
                raise InputError(f"members: the name {name!r} is taken, or holds '__'")
            taken.add(name)
        return members

    def _splits(
        self,
        members: list[NamedMember],
        X: Any,
        y: np.ndarray,
        groups: np.ndarray | None,
        counted: np.ndarray,
        seed: int,
    ) -> Splits:
        """Rows to fit on, with rows to give the rule. Both are among the `counted` ones."""
        if all(member.frozen for member in members):
            return [(np.arange(0), counted)]
        if isinstance(self.cv, Integral):
            if self.cv < 2:
                raise InputError(f"cv: expected two folds or more, not {self.cv}")
            fold = deal_folds(y, min(int(self.cv), len(y)), seed, groups)
            splits = [(fold != k, fold == k) for k in np.unique(fold)]
        else:
            splits = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
        rows = np.arange(len(y))
        splits = [(rows[kept], rows[held]) for kept, held in splits]
        splits = [(a[np.isin(a, counted)], b[np.isin(b, counted)]) for a, b in splits]
        splits = [(kept, held) for kept, held in splits if len(held)]
        if not splits:
            raise NotApplicable("cv: no rows are held out for the combiner")
        for kept, held in splits:
            if np.isin(held, kept).any():
                raise InputError("cv: a split holds out rows that it also trains on")
            if len(np.unique(y[kept])) < 2:
                lost = self.classes_[np.setdiff1d(y, y[kept])].tolist()[0]
                raise NotApplicable(
                    f"class {lost!r} has too few samples or groups to fill the folds"
                )
        return splits

    def _decided(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        profiles = self.profiles(X)
        supports = self.combiner_.supports(profiles)
        return supports, decide(supports, profiles)


def _table(X: Any) -> Any:
    """The members check X themselves: it may hold text, gaps or images."""
    if issparse(X):
        return X.tocsr()
    return X if hasattr(X, "iloc") else np.asarray(X)
