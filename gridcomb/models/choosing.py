"""From the members' validation profiles to the rule, or the one member, that a model uses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import WEIGHT, Combiner, decide
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.errors import NotApplicable
from gridcomb.metrics.choice import best, handicapped
from gridcomb.metrics.table import Metric, Predictions
from gridcomb.models.weighting import weighted_rows
from gridcomb.thresholds import Thresholds, guaranteed


class Judges(NamedTuple):
    """The validation rows that scores and thresholds go by, with their labels and groups."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(
        cls, y: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None = None
    ) -> Judges:
        """Metrics know no weights, so a row is repeated, and its copies are one group."""
        rows = weighted_rows(y, weights)
        return cls(
            rows, y[rows], rows if groups is None and weights is not None else take(groups, rows)
        )


class Candidate(NamedTuple):
    """A fitted rule or a member's place, with what it makes of the judges."""

    source: Combiner | int
    decider: Decider
    judges: Judges
    supports: np.ndarray
    predictions: Predictions

    def thresholds(self, reliability: float) -> Thresholds:
        right = self.predictions.decisions == self.judges.y
        return guaranteed(self.supports, right, reliability, self.judges.groups)


def candidate(source: Combiner | int, folds: CrossFit, judges: Judges, metric: Metric) -> Candidate:
    """A rule is fitted in place, and judged out of fold: it flatters itself on its own rows."""
    with one_blas_thread():
        if isinstance(source, Combiner):
            source.state, supports = folds.run(source)
            decisions = decide(supports, folds.profiles)
        else:
            supports = np.ascontiguousarray(folds.profiles[:, source], float)
            decisions = supports.argmax(axis=1)
        weights = folds.extra.get(WEIGHT)
        decider = Decider.fit(supports[: len(folds.y)], folds.y, metric, weights)
        supports, decisions = supports[judges.rows], decisions[judges.rows]
        return Candidate(source, decider, judges, supports, decider(supports, decisions))


def choose(
    sources: Mapping[str, Combiner | int], folds: CrossFit, judges: Judges, metric: Metric
) -> tuple[str, Candidate, dict[str, float]]:
    """The name of the choice, the choice, and the score of each source that applies.

    The first stands, unless another beats it by more than the noise.
    """
    found: dict[str, Candidate] = {}
    for name, source in sources.items():
        try:
            found[name] = candidate(source, folds, judges, metric)
        except NotApplicable as error:
            if len(sources) == 1:
                raise NotApplicable(f"combiner {name!r} {error}") from None
    losses = np.array([metric.losses(one.predictions, judges.y) for one in found.values()])
    rules = np.array([isinstance(one.source, Combiner) for one in found.values()])
    distinct = len({one.tobytes() for one in losses[rules]})  # those that decide alike count once
    judged, freedom = np.empty(len(found)), metric.freedom(judges.y, judges.groups)
    for kind, tried in (rules, distinct - 1), (~rules, int(np.sum(~rules))):
        judged[kind] = handicapped(losses[kind], losses[0], tried, judges.groups, freedom)
    judged[0] = losses[0].mean()
    name, scores = list(found)[int(best(judged))], metric.flipped(losses.mean(axis=1))
    return name, found[name], dict(zip(found, scores.tolist(), strict=True))
