"""`CombinedClassifier`: any scikit-learn classifiers under any rule of the table."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from gridcomb.classifiers.adapter import Adapted
from gridcomb.classifiers.svm.multiclass import with_winners
from gridcomb.classifiers.training import take
from gridcomb.combiners import table
from gridcomb.combiners.arrays import normalised
from gridcomb.combiners.combiner import Combiner, decide
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.rejection import choose_thresholds
from gridcomb.combiners.rule import Rule
from gridcomb.errors import InputError
from gridcomb.splitting import deal_folds
from gridcomb.thresholds import Thresholds, check_reliability

Splits = list[tuple[np.ndarray, np.ndarray]]


class Member(NamedTuple):
    name: str
    estimator: Any
    columns: Any = None


class CombinedClassifier(ClassifierMixin, BaseEstimator):
    """Classifiers whose outputs a rule combines, with rejection if you want it.

    Parameters
    ----------
    members : a list of `estimator`, `(name, estimator)` or `(name, estimator, columns)`.
        Columns are indices, a slice, a mask or a DataFrame's names. Each member is cloned and
        fitted; wrap a fitted one in `FrozenEstimator` to keep it, and give `fit` other rows.
    combiner : a rule's name, or `gridcomb.combiner(name, **options)`
    cv : a number of folds, or a splitter. The rule learns from profiles made out of fold.
    reliability : the share of accepted samples that should be right; None rejects nothing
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
        reliability: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.combiner = combiner
        self.cv = cv
        self.reliability = reliability
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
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
        self.classes_ = _classes(members, y)
        indices = np.searchsorted(self.classes_, y)
        groups = None if groups is None else np.asarray(groups)
        for member in members:
            _view(member, take(X, np.arange(1)))  # a wrong column is refused before any fit

        learns = rule.rule.trained or self.reliability is not None
        crossed = [m for m in members if learns or not hasattr(m.estimator, "predict_proba")]
        splits = self._splits(crossed, X, indices, groups, seed) if crossed else []
        parallel = Parallel(self.n_jobs)
        self.members_ = parallel(delayed(_fitted)(member, X, y) for member in members)
        self._adapted = {m.name: Adapted(m.estimator, self.classes_) for m in self.members_}
        self.combiner_, self.thresholds_ = rule, Thresholds()
        if not crossed:
            return self

        job = delayed(_held_outputs)
        parts = iter(parallel(job(m, X, y, s, self.classes_) for m in crossed for s in splits))
        held, each = np.concatenate([rows for _, rows in splits]), []
        for name, *_ in crossed:
            outputs, decisions = map(np.concatenate, zip(*islice(parts, len(splits)), strict=True))
            if self._adapted[name].needs_calibration:
                self._adapted[name] = self._adapted[name].calibrated(outputs, indices[held])
            each.append(self._adapted[name].profiles_of(outputs, decisions))
        profiles = np.stack(each, axis=1)
        if learns:
            rule.fit(profiles, indices[held])
        if self.reliability is not None:
            # A trained rule flatters itself on its own rows, so it too is judged out of fold.
            units = held if groups is None else groups[held]
            _, supports = CrossFit(profiles, indices[held], None, units).run(rule)
            self.thresholds_ = choose_thresholds(
                supports, indices[held], self.reliability, decisions=decide(supports, profiles)
            )
        return self

    def profiles(self, X: Any) -> np.ndarray:
        """The members' probabilities, (sample, member, class)."""
        check_is_fitted(self, "combiner_")
        X = _table(X)
        if X.ndim == 1 and hasattr(self, "n_features_in_"):
            raise InputError("X has one dimension. Reshape your data to (sample, feature)")
        validate_data(self, X, reset=False, skip_check_array=True)
        each = [self._adapted[m.name].profiles(_view(m, X)) for m in self.members_]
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
        """The rule's supports, scaled to sum to 1. Few rules make them calibrated."""
        supports, decisions = self._decided(X)
        return with_winners(normalised(supports), decisions)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Each member is a parameter under its name, and its own are `name__parameter`."""
        params = super().get_params(deep)
        for name, estimator, _ in _listed(self.members) if deep else ():
            if isinstance(estimator, BaseEstimator):
                params[name] = estimator
                params |= {f"{name}__{key}": v for key, v in estimator.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.members = params.pop("members", self.members)
        members = _listed(self.members)
        if any(member.name in params for member in members):
            self.members = [(name, params.pop(name, old), cols) for name, old, cols in members]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        estimators = [m.estimator for m in _listed(self.members)]
        inputs = [get_tags(one).input_tags for one in estimators if isinstance(one, BaseEstimator)]
        tags.input_tags.allow_nan = all(one.allow_nan for one in inputs)
        tags.input_tags.sparse = all(one.sparse for one in inputs)
        tags.input_tags.positive_only = any(one.positive_only for one in inputs)
        return tags

    def _checked_members(self) -> list[Member]:
        members = _listed(self.members)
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
        self, members: list[Member], X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int
    ) -> Splits:
        """Rows to fit on, with rows to give the rule. `y` holds class indices."""
        if all(isinstance(member.estimator, FrozenEstimator) for member in members):
            return [(np.arange(0), np.arange(len(y)))]
        if isinstance(self.cv, Integral):
            if self.cv < 2:
                raise InputError(f"cv: expected two folds or more, not {self.cv}")
            fold = deal_folds(y, min(int(self.cv), len(y)), seed, groups)
            splits = [(fold != k, fold == k) for k in np.unique(fold)]
        else:
            splits = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
        rows = np.arange(len(y))
        splits = [(rows[kept], rows[held]) for kept, held in splits if len(rows[held])]
        if not splits:
            raise InputError("cv: no rows are held out for the combiner")
        for kept, held in splits:
            if np.isin(held, kept).any():
                raise InputError("cv: a split holds out rows that it also trains on")
            if len(np.unique(y[kept])) < 2:
                lost = self.classes_[np.setdiff1d(y, y[kept])].tolist()[0]
                raise InputError(f"class {lost!r} has too few samples or groups to fill the folds")
        return splits

    def _decided(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        profiles = self.profiles(X)
        supports = self.combiner_.supports(profiles)
        return supports, decide(supports, profiles)


def _listed(members: Any) -> list[Member]:
    """The members, unchecked. One without a name is called after its class."""
    listed, seen = [], Counter[str]()
    for item in members if isinstance(members, list | tuple) else ():
        if isinstance(item, list | tuple) and len(item) in (2, 3) and isinstance(item[0], str):
            listed.append(Member(*item))
        else:
            seen[name := type(_thawed(item)).__name__.lower()] += 1
            listed.append(Member(name if seen[name] == 1 else f"{name}-{seen[name]}", item))
    return listed


def _thawed(estimator: Any) -> Any:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def _classes(members: list[Member], y: np.ndarray) -> np.ndarray:
    """A frozen member may know more classes than y holds, or fewer, but not other ones."""
    classes = np.unique(y)
    frozen = [member for member in members if isinstance(member.estimator, FrozenEstimator)]
    for member in frozen:
        check_is_fitted(member.estimator.estimator)
    for name, estimator, _ in sorted(frozen, key=lambda member: -len(member.estimator.classes_)):
        known, given = set(estimator.classes_.tolist()), set(classes.tolist())
        if known > given:
            classes = np.unique(estimator.classes_)
        elif not known <= given:
            raise InputError(
                f"member {name!r} was fitted on the labels {sorted(known)!r:.60}, "
                f"but the classes are {sorted(given)!r:.60}"
            )
    if len(classes) < 2:
        raise InputError("y needs two classes or more, but holds no more than one class")
    return classes


def _table(X: Any) -> Any:
    """The members check X themselves: it may hold text, gaps or images."""
    if issparse(X):
        return X.tocsr()
    return X if hasattr(X, "iloc") else np.asarray(X)


def _view(member: Member, X: Any) -> Any:
    if (columns := member.columns) is None:
        return X
    try:
        if not hasattr(X, "iloc"):
            return X[:, columns]
        keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        return (X.loc if any(isinstance(key, str) for key in keys) else X.iloc)[:, columns]
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"member {member.name!r}: columns {columns!r:.60}: {error}") from None


def _fitted(member: Member, X: Any, y: np.ndarray) -> Member:
    estimator = clone(member.estimator)  # a frozen one is its own clone, and ignores `fit`
    estimator.fit(_view(member, X), y)
    return member._replace(estimator=estimator)


def _held_outputs(
    member: Member, X: Any, y: np.ndarray, split: tuple[np.ndarray, np.ndarray], classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    kept, held = split
    fitted = _fitted(member, take(X, kept), y[kept])
    return Adapted(fitted.estimator, classes).outputs(_view(member, take(X, held)))
