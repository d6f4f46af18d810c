"""What a model did on a cell's rows, with the folds pooled. Only here do test labels meet it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from gridcomb.metrics.table import METRICS, Metric, Predictions
from gridcomb.packing import packable

VERSION = 1  # of the metrics; raise it when a score changes, so that stored ones are not reused


class Truth(NamedTuple):
    """Of pooled validation or test rows."""

    rows: np.ndarray
    y: np.ndarray  # -1 throughout where a test set has no labels
    units: np.ndarray | None  # where rows are not independent: each one's group, or its row


@packable("Outcome")
@dataclass(frozen=True)
class Outcome:
    """Stacked, the outcomes of several rules have one more axis in front."""

    validation: np.ndarray  # decisions, out of fold
    test: np.ndarray
    scores: np.ndarray  # on the test rows, in the order of the table of metrics
    validation_score: np.ndarray
    # Only for a metric of probabilities. They give the noise, which needs few digits.
    validation_losses: np.ndarray | None = None
    test_losses: np.ndarray | None = None
    test_set_scores: np.ndarray | None = None  # (test set, metric), where there are several

    @classmethod
    def of(
        cls,
        validation: Sequence[Predictions],
        test: Sequence[Predictions],
        y_validation: np.ndarray,
        y_test: np.ndarray,
        metric: Metric,
        test_sets: Sequence[int] = (),
    ) -> Self:
        """From each fold's predictions. `test_sets` counts the rows of each."""
        held, tested, labelled = _pooled(validation), _pooled(test), y_test.min() >= 0

        def scores(rows: slice) -> list[float]:
            if not labelled:
                return [np.nan] * len(METRICS)
            some = Predictions(tested.decisions[rows], tested.probabilities[rows])
            return [m.with_costs(metric.costs).score(some, y_test[rows]) for m in METRICS.values()]

        narrow = np.min_scalar_type(tested.probabilities.shape[1] - 1)
        decisions = held.decisions.astype(narrow), tested.decisions.astype(narrow)
        outcome = cls(
            *decisions, np.array(scores(slice(None))), np.array(metric.score(held, y_validation))
        )
        if test_sets:
            each = [scores(slice(*ends)) for ends in pairwise([0, *accumulate(test_sets)])]
            outcome = replace(outcome, test_set_scores=np.array(each))
        if metric.judges == "decisions":
            return outcome
        return replace(
            outcome,
            validation_losses=_rounded(metric.losses(held, y_validation)),
            test_losses=_rounded(metric.losses(tested, y_test)) if labelled else None,
        )

    @classmethod
    def stacked(cls, outcomes: Sequence[Outcome]) -> Self:
        columns = ([getattr(one, field.name) for one in outcomes] for field in fields(cls))
        return cls(*(None if one[0] is None else np.stack(one) for one in columns))  # type: ignore[arg-type]

    def __getitem__(self, rule: Any) -> Self:
        return type(self)(*(None if one is None else one[rule] for one in vars(self).values()))  # type: ignore[arg-type]

    def losses(self, part: str, y: np.ndarray, metric: Metric) -> np.ndarray:
        """Each sample's, on the "validation" or the "test" rows."""
        if metric.judges == "probabilities":
            return getattr(self, f"{part}_losses").astype(float)
        return metric.losses(Predictions(getattr(self, part), np.empty(0)), y)


def _pooled(folds: Sequence[Predictions]) -> Predictions:
    if len(folds) == 1:
        return folds[0]
    return Predictions(*map(np.concatenate, zip(*folds, strict=True)))


def _rounded(losses: np.ndarray) -> np.ndarray:
    return losses.clip(-6e4, 6e4).astype(np.float16)
