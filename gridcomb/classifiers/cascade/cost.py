"""The work of classifying one sample, counted in operations so that it is the same everywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from gridcomb.classifiers.member import Member
from gridcomb.features.sets import FeatureSet, measured_by, tables_of
from gridcomb.features.table import FAMILIES, ImageFeatures

RECORDS = ("traces", "parameters")  # fields that tell of the fit, and play no part in prediction
PREPARING = 40  # operations for each pixel, before an image is measured


def operations(fitted: Any) -> float:
    """One for each fitted number, unless the part that holds it has `operations` of its own."""
    if hasattr(fitted, "operations"):
        return fitted.operations()
    if isinstance(fitted, np.ndarray):
        return fitted.size if fitted.dtype.kind == "f" else 0
    if is_dataclass(fitted):
        fitted = [getattr(fitted, one.name) for one in fields(fitted) if one.name not in RECORDS]
    return sum(map(operations, fitted)) if isinstance(fitted, list | tuple) else 0


class Prices:
    """What these feature sets cost, on samples like the given ones."""

    def __init__(
        self,
        sets: Mapping[str, FeatureSet],
        views: Mapping[str, np.ndarray],
        images: np.ndarray | None,
    ) -> None:
        self.sets, self.shared = sets, shared_tables(sets)
        self.widths = {name: one[0].size for name, one in tables_of(sets, views, images).items()}
        self.measuring = {}
        for name in sets:
            one = measured_by(sets[name])
            if images is not None and isinstance(one, ImageFeatures) and FAMILIES[one.base].measure:
                self.measuring[name] = images[0].size * (PREPARING + self.widths[name])

    def alone(self, member: Member) -> float:
        """For encoding its tables and classifying, but not for measuring them."""
        cost = operations(member.classifier)
        for name, encoder in zip(member.sets, member.inputs.scalers, strict=True):
            derived = measured_by(self.sets[name]) is not self.sets[name]
            cost += operations(encoder) if derived else self.widths[name]
        return cost

    def of(self, members: Sequence[Member], alone: Sequence[float]) -> np.ndarray:
        """Each stage's cost for a sample that reaches it. A table is measured only once."""
        costs, unpaid = np.array(alone, float), dict(self.measuring)
        for index, member in enumerate(members):
            costs[index] += sum(unpaid.pop(self.shared[name], 0) for name in member.sets)
        return costs


def shared_tables(sets: Mapping[str, FeatureSet]) -> dict[str, str]:
    """For each set, the first that has the same table, as principal components and their source."""
    names, sources = list(sets), list(map(measured_by, sets.values()))
    return {name: names[sources.index(one)] for name, one in zip(names, sources, strict=True)}


def mean_cost(costs: np.ndarray, stage: np.ndarray) -> float:
    """For samples that were decided at these stages."""
    return float(costs.cumsum()[stage].mean())
