"""Choosing a cascade's gates from what its stages made of the validation samples."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gridcomb.thresholds import leads

NEVER = 2.0  # a gate that no lead reaches
LEVELS = 64  # tried for each gate
ROUNDING = 1e-9  # of a sum of losses, which must not count as a loss


def sureness(profiles: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
    """The lead of the best decision over the next, from 0 to 1. See `Metric.mistake_costs`."""
    if costs is None:
        return leads(profiles)
    if costs.ndim == 1:
        worth = profiles * costs
    else:
        worth = profiles @ (costs.max(axis=1, keepdims=True) - costs)
    return leads(worth / np.maximum(worth.sum(axis=1, keepdims=True), np.finfo(float).tiny))


class Record:
    """How sure a stage was of each validation sample, and what its decision lost."""

    def __init__(self, leads: np.ndarray, losses: np.ndarray) -> None:
        self.leads, self.losses = leads, np.asarray(losses, float)

    @cached_property
    def levels(self) -> np.ndarray:
        """Gates from 0, which passes nothing on, to NEVER; close together where few are passed."""
        places = np.geomspace(1, len(self.leads), LEVELS).astype(int) - 1
        return np.unique([0.0, *np.sort(self.leads)[places], NEVER])

    @cached_property
    def passed_from(self) -> np.ndarray:
        """Each sample is passed on by the gates from this level upwards."""
        return np.searchsorted(self.levels, self.leads, "right")

    def stricter(self, gate: float, caution: float) -> float:
        """The cheapest gate fits validation's luck. The root adds caution where samples are few."""
        count, n = int(np.sum(self.leads < gate)), len(self.leads)
        if not (more := int(np.ceil(caution * (count + np.sqrt(n))))):
            return gate
        return float(np.append(np.sort(self.leads), NEVER)[min(count + more, n)])


class ChosenGates(NamedTuple):
    gates: list[float]  # of all stages but the last
    cost: float  # before they were made stricter; infinite if no gates lose little enough


def choose_gates(
    stages: Sequence[Record], cost: Callable[..., Any], allowed: float, caution: float
) -> ChosenGates:
    """The cheapest gates whose losses sum to no more than `allowed`, made stricter by `caution`.

    `cost` takes how many samples reach the second stage, the third, and so on.
    """
    *gated, _ = stages
    losses, reached = stages[0].losses.sum(), []
    for count in range(1, len(stages)):
        before, later = gated[:count], (..., *[None] * (len(gated) - count))
        losses = losses + _passed(before, stages[count].losses - before[-1].losses)[later]
        reached.append(_passed(before)[later])
    costs = np.where(losses <= allowed + ROUNDING * (1 + abs(allowed)), cost(*reached), np.inf)
    levels = np.unravel_index(costs.argmin(), costs.shape)
    gates = [
        one.stricter(float(one.levels[k]), caution) for one, k in zip(gated, levels, strict=True)
    ]
    return ChosenGates(gates, float(costs.min()))


def deciding_stage(leads: Sequence[np.ndarray], gates: Sequence[float]) -> np.ndarray:
    """For each sample, given every stage's leads."""
    stage = np.full(len(leads[0]), len(gates))
    for index in reversed(range(len(gates))):
        stage[leads[index] >= gates[index]] = index
    return stage


def _passed(stages: Sequence[Record], weights: np.ndarray | None = None) -> np.ndarray:
    """Sums over the samples that all these stages pass on, with an axis for each one's levels."""
    shape = [len(one.levels) for one in stages]
    cells = np.ravel_multi_index([one.passed_from for one in stages], shape)
    sums = np.bincount(cells, weights, np.prod(shape)).reshape(shape)
    for axis in range(len(shape)):
        np.cumsum(sums, axis=axis, out=sums)
    return sums
