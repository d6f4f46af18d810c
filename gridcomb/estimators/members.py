"""The members of a `CombinedClassifier`: named scikit-learn classifiers, each on its columns."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from gridcomb.classifiers.adapter import Adapted, weight_keywords
from gridcomb.classifiers.training import take
from gridcomb.errors import InputError, about


class NamedMember(NamedTuple):
    name: str
    estimator: Any
    columns: Any = None

    @property
    def frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def view(self, X: Any) -> Any:
        if (columns := self.columns) is None:
            return X
        try:
            if not hasattr(X, "iloc"):
                return X[:, columns]
            keys = (
                [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
            )
            return (X.loc if any(isinstance(key, str) for key in keys) else X.iloc)[:, columns]
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"member {self.name!r}: columns {columns!r:.60}: {error}") from None

    def check(self, X: Any, weights: np.ndarray | None) -> None:
        """Refuse wrong columns, and weights that it cannot take, before any fit."""
        self.view(take(X, np.arange(1)))
        with about(f"member {self.name!r}"):
            weight_keywords(self.estimator, None if self.frozen else weights)

    def fitted(self, X: Any, y: np.ndarray, weights: np.ndarray | None) -> NamedMember:
        if self.frozen:
            return self
        estimator = clone(self.estimator)
        estimator.fit(self.view(X), y, **weight_keywords(estimator, weights))
        return self._replace(estimator=estimator)

    def held_outputs(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        classes: np.ndarray,
        split: tuple[np.ndarray, np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        kept, held = split
        fitted = self.fitted(take(X, kept), y[kept], take(weights, kept))
        return Adapted(fitted.estimator, classes).outputs(self.view(take(X, held)))


def listed_members(members: Any) -> list[NamedMember]:
    """The members, unchecked. One without a name is called after its class."""
    listed, seen = [], Counter[str]()
    for item in members if isinstance(members, list | tuple) else ():
        if isinstance(item, list | tuple) and len(item) in (2, 3) and isinstance(item[0], str):
            listed.append(NamedMember(*item))
        else:
            seen[name := type(_thawed(item)).__name__.lower()] += 1
            listed.append(NamedMember(name if seen[name] == 1 else f"{name}-{seen[name]}", item))
    return listed


def _thawed(estimator: Any) -> Any:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def classes_of(members: list[NamedMember], y: np.ndarray) -> np.ndarray:
    """A frozen member may know more classes than y holds, or fewer, but not other ones."""
    classes = np.unique(y)
    frozen = [member for member in members if member.frozen]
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
