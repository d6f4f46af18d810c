"""The tasks that combine an ensemble's members."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.graph import Plan, Task
from gridcomb.grid.rules import GridRule
from gridcomb.store.index import Batch, RuleEntry
from gridcomb.store.keys import key_of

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


class _Group(NamedTuple):
    names: list[str]
    rules: list[GridRule]
    recipe: str
    effort: float  # seconds for one support value


class CellPlanner:
    """Cheap rules share a task. A costly one, or one that may fail, has its own."""

    def __init__(self, plan: Plan, rules: Mapping[str, GridRule], n_classes: int) -> None:
        self.plan, self.n_classes = plan, n_classes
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
        self.groups = []
        for kind, names in together.items():
            some = [rules[name] for name in names]
            recipe = key_of(VERSION, [rule.recipe for rule in some])
            effort = 5e-7 if isinstance(kind, str) else 2e-8 * len(some)
            self.groups.append(_Group(names, some, recipe, effort))

    def batches(self, label: str, folds: Sequence[Fold], seed: int) -> list[Batch]:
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
                keys = [self._add(label, group, fold, rows, seed) for fold in folds]
                batches.append(Batch(group.names, coordinates, keys))
        return batches

    def _add(self, label: str, group: _Group, fold: Fold, rows: int | None, seed: int) -> str:
        rows = None if rows == fold.validation_rows else rows
        key = key_of("decisions", group.recipe, fold.members, rows, seed)
        label += f", {group.names[0]} and others" if group.names[1:] else f", {group.names[0]}"
        samples, needs = fold.validation_rows + fold.test_rows, (*fold.members, fold.split)
        seconds = 0.01 + group.effort * samples * len(fold.members) * self.n_classes
        cost = seconds, 500 + 0.3 * samples * len(group.names)
        subsets = fold.subsets if group.rules[0].rule.needs else ()
        needs += tuple(table for subset in subsets for table in subset.tables)
        arguments = fold.members, fold.split, group.rules, rows, seed, subsets
        return self.plan.add(Task(key, label, tasks.decisions, arguments, needs, *cost, fold.stage))
