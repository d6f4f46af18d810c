"""From the members' validation profiles to the rule, or the one member, that a model uses."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gridcomb.combiners.combiner import Combiner, Extra, decide, rows_of
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.errors import NotApplicable
from gridcomb.metrics.choice import best, handicapped
from gridcomb.metrics.table import Metric, Predictions


class Validation(NamedTuple):
    """Rows that no member has learnt from. They come in the order of `rows`, copies included."""

    rows: np.ndarray | slice
    y: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(
        cls, y: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None = None
    ) -> "Validation":
        """Rules know no weights, so each row is repeated in proportion to its own."""
        if weights is None:
            return cls(slice(None), y, groups)
        by_class, copies = np.argsort(y, kind="stable"), np.empty(len(y), int)
        reached = np.rint(np.cumsum(weights[by_class]) / weights.mean())
        copies[by_class] = np.diff(reached, prepend=0)
        first = np.unique(y, return_index=True)[1]
        copies[first] = np.maximum(copies[first], 1)
        rows = np.repeat(np.arange(len(y)), copies)
        return cls(rows, y[rows], rows if groups is None else groups[rows])


class Candidate(NamedTuple):
    """A fitted rule or a member's place, with what it makes of the validation rows."""

    source: Combiner | int
    supports: np.ndarray
    decider: Decider
    predictions: Predictions


def candidate(
    source: Combiner | int,
    profiles: np.ndarray,
    validation: Validation,
    metric: Metric,
    extra: Extra | None = None,
) -> Candidate:
    """A rule is fitted in place, and judged out of fold: it flatters itself on its own rows."""
    rows, y, groups = validation
    profiles = profiles[rows]
    if isinstance(source, Combiner):
        folds = CrossFit(profiles, y, None, groups, rows_of(extra or {}, rows))
        source.state, supports = folds.run(source)
    else:
        supports, profiles = np.ascontiguousarray(profiles[:, source]), profiles[:, [source]]
    decider = Decider.fit(supports, y, metric)
    decisions = decide(supports, np.ascontiguousarray(profiles))
    return Candidate(source, supports, decider, decider(supports, decisions))


def choose(
    sources: Mapping[str, Combiner | int],
    profiles: np.ndarray,
    validation: Validation,
    metric: Metric,
    extra: Callable[[str | None], Extra],
) -> tuple[str, Candidate, dict[str, float]]:
    """The first that applies stands, unless another beats it by more than the noise.

    It gives the choice with its name, and the score of each that applies.
    """
    found: dict[str, Candidate] = {}
    refusals = []
    for name, source in sources.items():
        need = source.rule.needs if isinstance(source, Combiner) else None
        try:
            found[name] = candidate(source, profiles, validation, metric, extra(need))
        except NotApplicable as error:
            refusals.append(NotApplicable(f"combiner {name!r} {error}"))
    if not found:
        raise refusals[0]
    losses = np.array([metric.losses(one.predictions, validation.y) for one in found.values()])
    name = list(found)[_standing(losses, validation.groups)]
    return (
        name,
        found[name],
        dict(zip(found, metric.flipped(losses.mean(axis=1)).tolist(), strict=True)),
    )


def _standing(losses: Sequence[np.ndarray] | np.ndarray, groups: np.ndarray | None) -> int:
    tried = len({row.tobytes() for row in losses}) - 1  # those that decide alike count once
    judged = handicapped(np.asarray(losses), losses[0], tried, groups)
    judged[0] = losses[0].mean()
    return int(best(judged))
