"""What each candidate must show on validation, to be chosen in place of the default.

The default of an ensemble is its preferred rule. The default of all is that of the largest
ensemble, and among equally large ones, the best.
"""

from typing import Any, NamedTuple

import numpy as np

from gridcomb.metrics.choice import against_default, best, handicapped
from gridcomb.metrics.table import Metric
from gridcomb.runs.outcomes import Truth


class Default(NamedTuple):
    where: tuple[int, ...]  # its ensemble's place in the results
    members: int
    losses: np.ndarray


class Selection:
    """Gathers one repeat and training size, and fills in the results' `selection_loss`."""

    def __init__(self, values: dict[str, np.ndarray], metric: Metric, validation: Truth) -> None:
        self.values, self.units = values, validation.units
        self.freedom = metric.freedom(validation.y, validation.units)
        self.defaults: list[Default] = []
        self.singles: list[tuple[str, tuple[int, ...], np.ndarray]] = []

    def add_rules(
        self,
        where: tuple[int, ...],
        members: int,
        rules: list[tuple[Any, np.ndarray]],
        preferred: int | None,
    ) -> None:
        """`rules` holds each one's places along (combiner, combiner_size), and its losses."""
        losses = np.array([one for _, one in rules])
        default = int(best(losses.mean(axis=1))) if preferred is None else preferred
        found = against_default(losses, default, self.units, self.freedom)
        for (place, _), loss in zip(rules, found, strict=True):
            self.values["selection_loss"][where][place] = loss
        self.defaults.append(Default(where, members, losses[default].copy()))

    def add_single(self, of: str, where: tuple[int, ...], losses: np.ndarray) -> None:
        self.singles.append((of, where, losses))

    def finish(self, fits: int) -> None:
        """`fits` counts the single classifiers that were tried."""
        leader = None
        if self.defaults:
            most = max(one.members for one in self.defaults)
            largest = [one for one in self.defaults if one.members == most]
            leader = largest[int(best([one.losses.mean() for one in largest]))]

        def loss(losses: np.ndarray, tried: int) -> float:
            if leader is None or losses is leader.losses:
                return float(losses.mean())
            return float(handicapped(losses, leader.losses, tried, self.units, self.freedom))

        for one in self.defaults:
            extra = loss(one.losses, len(self.defaults) - 1) - one.losses.mean()
            self.values["selection_loss"][one.where] += extra
        for of, where, losses in self.singles:
            self.values[f"{of}_selection_loss"][where] = loss(losses, fits)
