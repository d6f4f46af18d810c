"""Which fitted classifiers to put in a row, and with which gates, for the least cost."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gridcomb.classifiers.cascade.cost import Prices, mean_cost
from gridcomb.classifiers.cascade.gates import ROUNDING, Record, choose_gates, deciding_stage
from gridcomb.classifiers.member import Member
from gridcomb.metrics.choice import unit_sums

KEPT = (32, 4, 1)  # the cheapest sequences of two, three and four stages, which are built on
SAVING = 0.1  # of the cost, that a third or a fourth stage must bring: a small one is often luck
RETRIES = (1, 2, 4)  # multiples of the caution


class Found(NamedTuple):
    """A cascade, and how it did on the validation samples."""

    places: tuple[int, ...]  # of its stages among the classifiers
    gates: tuple[float, ...]  # of all stages but the last
    cost: float
    loss: float


class Search:
    """Over classifiers with these validation records. `units` are the samples' groups, if any."""

    def __init__(
        self,
        members: Sequence[Member],
        records: Sequence[Record],
        prices: Prices,
        caution: float,
        units: np.ndarray | None = None,
    ) -> None:
        self.members, self.records, self.prices, self.caution = members, records, prices, caution
        self.alone = list(map(prices.alone, members))
        self.singles = [self._judged((place,), ()) for place in range(len(members))]
        self.best = min(self.singles, key=lambda one: (round(one.loss, 12), one.cost))
        self.units = units

    def costs(self, places: Sequence[int]) -> np.ndarray:
        """Each stage's, for a sample that reaches it."""
        members = [self.members[place] for place in places]
        return self.prices.of(members, [self.alone[place] for place in places])

    def cheapest(self, margin: float) -> Found:
        """Its mean loss is at most `margin` above the best classifier's.

        Every pair is tried; then a stage is put into the cheapest sequences, wherever it may go.
        """
        allowed = (self.best.loss + margin) * (1 + ROUNDING) + ROUNDING**2
        kept = [one for one in self.singles if one.loss + self._noise_margin(one) <= allowed]
        cheapest = min([self.best, *kept], key=_order)
        for count in KEPT:
            longer = {
                (*one.places[:at], new, *one.places[at:])
                for one in kept
                for new in range(len(self.members))
                for at in range(len(one.places))
                if new not in one.places
            }
            gated = (self._gated(places, allowed, cheapest.cost) for places in sorted(longer))
            kept = sorted(filter(None, gated), key=_order)[:count]
            if kept:
                needed = SAVING if len(kept[0].places) > 2 else 0
                cheapest = kept[0] if kept[0].cost < (1 - needed) * cheapest.cost else cheapest
        return cheapest

    def _noise_margin(self, single: Found) -> float:
        """No gate guards the last stage, so it must be within the margin by more than luck."""
        excess = self.records[single.places[0]].losses - self.records[self.best.places[0]].losses
        noise = np.linalg.norm(unit_sums(excess, self.units)) / len(excess)
        return 2 * self.caution * float(noise)

    def _gated(self, places: tuple[int, ...], allowed: float, bound: float) -> Found | None:
        costs, stages = self.costs(places), [self.records[place] for place in places]
        # An early stage must be cheaper than the last; a longer row must have a chance to win.
        if max(self.singles[place].cost for place in places[:-1]) >= self.singles[places[-1]].cost:
            return None
        if len(places) > 2 and costs[0] >= bound:
            return None
        total = allowed * len(stages[0].losses)
        for factor in RETRIES:  # stricter gates can lose more, where a later stage is wrong
            choice = choose_gates(stages, partial(_work, costs[1:]), total, factor * self.caution)
            decided = np.bincount(passage(stages, choice.gates)[0], minlength=len(places))
            if not decided[:-1].all():
                break  # a stage is left with nothing to decide
            if decided[-1] < self.caution * np.sqrt(decided.sum()):
                continue  # gates that doubt different samples would undo each other's caution
            if (found := self._judged(places, tuple(choice.gates))).loss <= allowed:
                return found
        return None

    def _judged(self, places: tuple[int, ...], gates: tuple[float, ...]) -> Found:
        stage, losses = passage([self.records[place] for place in places], gates)
        return Found(places, gates, mean_cost(self.costs(places), stage), float(losses.mean()))


def passage(stages: Sequence[Record], gates: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The stage that decides each sample, and what its decision loses."""
    stage = deciding_stage([one.leads for one in stages], gates)
    return stage, np.choose(stage, [one.losses for one in stages])


def _order(found: Found) -> tuple[float, float]:
    return found.cost, found.loss


def _work(costs: np.ndarray, *reached: np.ndarray) -> Any:
    return sum(cost * count for cost, count in zip(costs, reached, strict=True))
