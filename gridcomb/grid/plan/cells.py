"""The tasks that combine an ensemble's members."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gridcomb.combiners import deciding
from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.graph import Plan, Task
from gridcomb.grid.rules import GridRule
from gridcomb.metrics.table import metric_of
from gridcomb.runs import outcomes
from gridcomb.store.index import RuleBatch, RuleEntry
from gridcomb.store.keys import digest, key_of

VERSION = 1  # of the folds and the tie rule, which all decisions share


class Fold(NamedTuple):
    """An ensemble on one split."""

    members: list[str]
    split: str
    validation_rows: int
    test_rows: int
    subsets: Sequence[Subset] = ()
    offers: Collection[str] = ()  # what its members can give a rule beside their profiles
    stage: int = 0
    width: int = 0  # of its members' features together


class _Group(NamedTuple):
    names: list[str]
    rules: list[GridRule]
    recipe: str


class CellPlanner:
    """Cheap rules share a task. A costly one, or one that may fail, has its own."""

    def __init__(
        self, plan: Plan, rules: Mapping[str, GridRule], y: np.ndarray, n_classes: int
    ) -> None:
        self.plan, self.n_classes, self.metric = plan, n_classes, metric_of(plan.index.metric)
        self.test_sets = list(plan.index.test_sets.values())
        self.labels = plan.give(digest(y), values=y)
        together: dict[object, list[str]] = {}
        for name, rule in rules.items():
            row = rule.rule
            alone = rule.own is not None or row.costly
            together.setdefault(name if alone else (row.trained, row.needs), []).append(name)
            plan.index.rules[name] = RuleEntry(
                base=rule.base,
                options=rule.options,
                family=row.family,
                trained=row.trained,
                builtin=rule.own is None,
            )
        plan.own_code += [rule.own for rule in rules.values() if rule.own]
        self.groups, versions = [], (VERSION, deciding.VERSION, outcomes.VERSION)
        for names in together.values():
            some = [rules[name] for name in names]
            recipe = key_of(
                versions, plan.index.metric, self.test_sets, [rule.recipe for rule in some]
            )
            self.groups.append(_Group(names, some, recipe))

    def batches(self, label: str, folds: Sequence[Fold], seed: int) -> list[RuleBatch]:
        """Whatever no batch covers is not applicable."""
        if len(folds[0].members) < 2:
            return []
        sizes, most = self.plan.index.combiner_sizes, min(f.validation_rows for f in folds)
        batches = []
        for group in self.groups:
            rule = group.rules[0].rule
            if rule.needs and rule.needs not in folds[0].offers:
                continue
            served: list[tuple[list[int], int | None]] = [(list(sizes), None)]
            if rule.trained:
                served = [([size], rows) for size, rows in sizes.items() if (rows or 0) <= most]
            for coordinates, rows in served:
                key = self._add(label, group, folds, rows, seed)
                batches.append(RuleBatch(group.names, coordinates, [key]))
        return batches

    def _add(
        self, label: str, group: _Group, folds: Sequence[Fold], rows: int | None, seed: int
    ) -> str:
        rows = None if all(rows == fold.validation_rows for fold in folds) else rows
        extra = group.rules[0].rule.needs is not None
        given = [tasks.Ensemble(f.members, f.split, f.subsets if extra else ()) for f in folds]
        key = key_of("decisions", group.recipe, [f.members for f in folds], rows, seed, self.labels)
        label += f", {group.names[0]} and others" if group.names[1:] else f", {group.names[0]}"
        needs = [self.labels, *(key for fold in given for key in (*fold.members, fold.split))]
        needs += [table for fold in given for subset in fold.subsets for table in subset.tables]
        samples = sum(fold.validation_rows + fold.test_rows for fold in folds)
        first, members = folds[0], len(folds[0].members)
        shape = first.validation_rows, members, self.n_classes, first.test_rows, first.width
        efforts = [rule.rule.estimate(*shape) for rule in group.rules]
        profiles = 4.0 * samples * members * self.n_classes
        self.plan.memory = max(self.plan.memory, profiles + max(one.memory for one in efforts))
        seconds = 0.01 + len(folds) * sum(one.seconds for one in efforts) + 2e-9 * profiles
        cost = seconds, 500 + 0.3 * samples * len(group.names), first.stage
        arguments = given, group.rules, rows, seed, self.metric, self.labels, self.test_sets
        return self.plan.add(Task(key, label, tasks.decisions, arguments, tuple(needs), *cost))
