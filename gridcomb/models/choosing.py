"""From the members' validation profiles to the rule, or the one member, that a model uses."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import WEIGHT, Combiner, decide
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.errors import NotApplicable
from gridcomb.metrics.choice import against_default, best, handicapped
from gridcomb.metrics.table import Metric, Predictions
from gridcomb.models.weighting import weighted_rows
from gridcomb.thresholds import Thresholds, guaranteed


class ValidationRows(NamedTuple):
    """The validation rows that scores and thresholds go by, with their labels and groups."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(
        cls, y: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None = None
    ) -> ValidationRows:
        """Metrics know no weights, so a row is repeated, and its copies are one group."""
        rows = weighted_rows(y, weights)
        return cls(
            rows, y[rows], rows if groups is None and weights is not None else take(groups, rows)
        )


class Candidate:
    """A rule or a member's place, with what it makes of the judges.

    A rule is fitted in place, and judged out of fold: it flatters itself on its own rows.
    """

    @one_blas_thread()
    def __init__(
        self, source: Combiner | int, folds: CrossFit, judges: ValidationRows, metric: Metric
    ) -> None:
        if isinstance(source, Combiner):
            source.state, supports = folds.run(source)
            decisions = decide(supports, folds.profiles)
        else:
            supports = np.ascontiguousarray(folds.profiles[:, source], float)
            decisions = supports.argmax(axis=1)
        self.source, self.judges, self.metric = source, judges, metric
        self.supports, self._decisions = supports[judges.rows], decisions[judges.rows]
        self._calibrating = supports[: len(folds.y)], folds.y, metric, folds.extra.get(WEIGHT)

    @cached_property
    @one_blas_thread()
    def decider(self) -> Decider:
        return Decider.fit(*self._calibrating)

    @cached_property
    def predictions(self) -> Predictions:
        return self.decider(self.supports, self._decisions)

    def losses(self) -> np.ndarray:
        """Where only its own decisions are judged, a candidate that loses is never calibrated."""
        own = self.metric.judges_own_decisions
        judged = Predictions(self._decisions, self.supports) if own else self.predictions
        return self.metric.losses(judged, self.judges.y)

    def thresholds(self, reliability: float) -> Thresholds:
        right = self.predictions.decisions == self.judges.y
        return guaranteed(self.supports, right, reliability, self.judges.groups)


def choose(
    sources: Mapping[str, Combiner | int], folds: CrossFit, judges: ValidationRows, metric: Metric
) -> tuple[str, Candidate, dict[str, float]]:
    """The name of the choice, the choice, and the score of each source that applies.

    The first stands, unless another beats it by more than the noise.
    """
    found: dict[str, Candidate] = {}
    for name, source in sources.items():
        try:
            found[name] = Candidate(source, folds, judges, metric)
        except NotApplicable as error:
            if len(sources) == 1:
                raise NotApplicable(f"combiner {name!r} {error}") from None
    losses = np.array([one.losses() for one in found.values()])
    rules = np.array([isinstance(one.source, Combiner) for one in found.values()])
    rules[0] = True  # a lone member is its own default
    judged, noise = np.empty(len(found)), (judges.groups, metric.freedom(judges.y, judges.groups))
    judged[rules] = against_default(losses[rules], 0, *noise)
    judged[~rules] = handicapped(losses[~rules], losses[0], int(np.sum(~rules)), *noise)
    name, scores = list(found)[int(best(judged))], metric.flipped(losses.mean(axis=1))
    return name, found[name], dict(zip(found, scores.tolist(), strict=True))
