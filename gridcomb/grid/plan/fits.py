"""The tasks that fit one member or joint classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gridcomb.classifiers.adapter import ForeignOptions
from gridcomb.classifiers.cascade.fit import CascadeOptions
from gridcomb.classifiers.svm.fit import PILOT_ROWS, PILOT_VALIDATION_ROWS, searches, wants_pilot
from gridcomb.classifiers.svm.gram import MEMORY
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.table import VERSION
from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.graph import Plan, Task
from gridcomb.options import Options
from gridcomb.store.keys import fingerprint, key_of

BATCH_SECONDS = 0.25  # pairs of classes that take less share a task


class Shape(NamedTuple):
    """What a fit's cost depends on, beside its subset."""

    width: int
    test_rows: int
    folds: int  # of cross-validation; else 1


def recipe_of(options: Options) -> str:
    own = isinstance(options, ForeignOptions)
    settings = fingerprint(options.estimator) if own else options.model_dump()  # type: ignore[attr-defined]
    return key_of(type(options).__name__, VERSION, settings)


def add_fit(
    plan: Plan, label: str, subset: Subset, options: Options, recipe: str, shape: Shape
) -> str:
    if (key := key_of("fit", recipe, subset.recipe)) in plan.tasks:
        return key
    judged = subset.validation_rows + shape.test_rows
    size = 4.0 * judged * subset.n_classes
    memory = 12.0 * (subset.rows + judged) * shape.width
    if isinstance(options, SVMOptions):
        found = _add_searches(plan, key, label, subset, options, recipe, shape)
        vectors = 0 if options.kernel == "linear" else min(subset.rows, 8 * subset.rows**0.65)
        seconds = 0.01 + judged * vectors * (shape.width + 60) * 2e-11
        size += vectors * (4 * shape.width + 30)
        memory += min(1.5 * MEMORY, 8 * vectors * (subset.rows + judged))
        step: tuple[Any, tuple, tuple[str, ...]] = (
            tasks.svm,
            (subset, options, found),
            (*subset.needs, *found),
        )
    else:
        seconds = shape.folds * (0.1 + subset.rows * (shape.width + 200) * 3e-7)
        if isinstance(options, ForeignOptions):
            seconds *= 4
        elif isinstance(options, CascadeOptions):
            seconds += subset.n_classes * _search_seconds(subset.rows, 300)
            memory += 1.5 * MEMORY
        step = tasks.classifier, (subset, options), subset.needs
    plan.memory = max(plan.memory, memory)
    return plan.add(Task(key, label, *step, seconds=seconds, size=size))


def _add_searches(
    plan: Plan, fit: str, label: str, subset: Subset, options: SVMOptions, recipe: str, shape: Shape
) -> list[str]:
    groups = searches(options, subset.n_classes)
    share = 2 / subset.n_classes if options.strategy == "ovo" else 1
    effort = 0.3 if not options.searched else 20 if options.search == "hsu" else 1
    effort *= shape.folds * len(groups[0])
    pilot = None
    if wants_pilot(options, subset.rows, subset.n_classes):
        held = PILOT_ROWS if shape.folds > 1 else min(subset.validation_rows, PILOT_VALIDATION_ROWS)
        head = subset._replace(rows=PILOT_ROWS, validation_rows=held)
        seconds = effort * len(groups) * _search_seconds(share * PILOT_ROWS, shape.width)
        step = tasks.pilot, (head, options), head.needs
        pilot = plan.add(
            Task(key_of("pilot", recipe, head.recipe), f"{label}, pilot", *step, seconds, 1e3)
        )
    each = effort * _search_seconds(share * subset.rows, shape.width)
    needs = (*subset.needs, pilot) if pilot else subset.needs

    def add(some: Sequence[list[int]]) -> str:
        name, arguments = f"{label}, machine {some[0][0] + 1}", (subset, options, some, pilot)
        cost = each * len(some), 30 * (share * subset.rows) ** 0.65 * len(some)
        return plan.add(Task(key_of(fit, some), name, tasks.machines, arguments, needs, *cost))

    together = max(1, int(BATCH_SECONDS / each)) if options.strategy == "ovo" else 1
    return [add(groups[start : start + together]) for start in range(0, len(groups), together)]


def _search_seconds(rows: float, width: int) -> float:
    return float(0.015 + (rows / 10_000) ** 1.3 * (0.25 + width / 1000))
