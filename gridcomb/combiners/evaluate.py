"""Judging a rule: on test rows, and on validation rows out of fold."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.blas import one_blas_thread
from gridcomb.combiners.arrays import CLASS, PART, Labels, Profiles, Supports
from gridcomb.combiners.combiner import (
    WEIGHT,
    Combiner,
    Extra,
    decide,
    given,
    learn,
    rows_of,
    supports_of,
    tuned,
)
from gridcomb.combiners.deciding import Decider
from gridcomb.errors import InputError, NotApplicable
from gridcomb.metrics.table import Predictions
from gridcomb.splitting import deal_folds


class CrossFit:
    """Fits on the first `size` validation rows, and on each of two folds of them."""

    def __init__(
        self,
        profiles: Profiles,
        y: Labels,
        size: int | None,
        groups: ArrayLike | None,
        extra: Extra | None = None,
    ) -> None:
        if size is not None and size < 1:
            raise InputError(f"a combiner needs at least one validation sample, not {size}")
        if groups is not None and np.shape(groups) != y.shape:
            raise InputError(f"groups: expected {len(y)} values, not shape {np.shape(groups)}")
        # Where a copy is small, it is widened once for all rules.
        profiles = np.ascontiguousarray(profiles, np.float64 if profiles.size <= PART else None)
        self.profiles, self.y, self.extra = profiles, y[:size], given(extra or {})
        fold = deal_folds(self.y, 2, 0, None if groups is None else np.asarray(groups)[:size])
        self.rows = [np.flatnonzero(fold == k) for k in (0, 1)]
        self.halves = [(profiles[rows], y[rows], rows_of(self.extra, rows)) for rows in self.rows]
        self._recipe: Any = None
        self._states: list[Any] = []

    @one_blas_thread()
    def run(self, combiner: Combiner) -> tuple[Any, Supports]:
        """The state of the full fit, and out-of-fold supports for every validation row."""
        if not combiner.rule.trained:
            return None, supports_of(combiner, None, self.profiles, self.extra)
        full, *states = self._fits(combiner)
        supports = np.empty((len(self.profiles), self.profiles.shape[CLASS]))
        for rows, (half, _, extra), other in zip(self.rows, self.halves, states[::-1], strict=True):
            supports[rows] = supports_of(combiner, other, half, extra)
        rest = slice(len(self.y), None)
        supports[rest] = supports_of(combiner, full, self.profiles[rest], rows_of(self.extra, rest))
        return full, supports

    def _fits(self, combiner: Combiner) -> list[Any]:
        """Neighbours in the table often learn the same thing, so the last fits are kept."""
        rule = combiner.rule
        recipe = (
            rule.fit,
            rule.tune,
            combiner.options,
            combiner.seed,
            combiner.metric.recipe,
            rule.limits,
        )
        if recipe != self._recipe or not rule.builtin:
            if not all(map(len, self.rows)):
                raise NotApplicable("two folds need at least two validation samples or groups")
            self._recipe, self._states, first = None, [], slice(len(self.y))
            whole = self.profiles[first], self.y, rows_of(self.extra, first)
            keywords = tuned(combiner, *whole)
            self._states = [
                learn(rule, x, y, keywords, more) for x, y, more in (whole, *self.halves)
            ]
            self._recipe = recipe
        return self._states


class Evaluation(NamedTuple):
    """No validation row is judged by a fit of the rule that saw its label."""

    state: Any  # of the rule's fit on all the rows that it may learn from
    decider: Decider
    validation: Predictions
    test: Predictions


def evaluate(
    combiner: Combiner, folds: CrossFit, test: Profiles, extra: Extra | None = None
) -> Evaluation:
    """Fit a rule and its decider, and predict the test rows. The combiner stays unfitted."""
    with one_blas_thread():
        state, supports = folds.run(combiner)
        first, weights = slice(len(folds.y)), folds.extra.get(WEIGHT)
        weights = None if weights is None else weights[first]
        decider = Decider.fit(supports[first], folds.y, combiner.metric, weights)
        validation = Predictions(decide(supports, folds.profiles), np.empty(0))
        if not combiner.metric.judges_own_decisions:
            validation = decider(supports, validation.decisions)
        del supports
        on_test = supports_of(combiner, state, test, extra or {})
        return Evaluation(state, decider, validation, decider(on_test, decide(on_test, test)))
