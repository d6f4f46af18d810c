"""The tasks that fit one member or joint classifier."""

from gridcomb.classifiers.base import Size, Step
from gridcomb.classifiers.table import Learner
from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.graph import Job, Plan, Task
from gridcomb.store.keys import fingerprint, key_of


def recipe_of(learner: Learner) -> str:
    """Equal options give one recipe, under whatever name a grid lists them."""
    fit, options = learner.type.fit, learner.options
    settings = options.model_dump() if learner.type.builtin else fingerprint(tuple(options))
    return key_of(fingerprint(fit), learner.versions, settings)


def add_fit(
    plan: Plan, label: str, subset: Subset, learner: Learner, recipe: str, size: Size
) -> str:
    if (key := key_of("fit", recipe, subset.recipe, subset.needs)) in plan.tasks:
        return key

    def add(step: Step) -> str:
        own, needs = subset, [add(earlier) for earlier in step.needs]
        if step.head is not None:
            rows, held = map(min, step.head, subset.draw[:2], strict=True)
            own = subset._replace(draw=subset.draw._replace(rows=rows, validation_rows=held))
        name = key_of(step.function.__name__, recipe, own.recipe, step.arguments, needs)
        arguments = own, learner.options, step.function, step.arguments, needs
        job: Job = tasks.step, arguments, (*own.needs, *needs)
        cost = step.cost.seconds, step.cost.stored, subset.draw.rows
        return plan.add(Task(name, f"{label}, {step.label}", *job, *cost))

    steps = [add(step) for step in learner.steps(size)]
    seconds, stored, memory = learner.type.cost(learner.options, size)
    judged = size.validation_rows + size.test_rows
    plan.memory = max(plan.memory, memory + 12.0 * (size.rows + judged) * size.width)
    job: Job = tasks.classifier, (subset, learner, steps), (*subset.needs, *steps)
    if plan.index.n_test and tasks.storable(
        subset, learner
    ):  # stored apart, it serves later test sets too
        name, job = key_of("fitted", recipe, subset.recipe), (tasks.fit, *job[1:])
        plan.fitted_by[key] = plan.add(
            Task(name, label, *job, 0.8 * seconds, stored, subset.draw.rows)
        )
        job, seconds = (tasks.test, (subset, name), (*subset.needs, name)), 0.2 * seconds
    stored += 4.0 * judged * size.n_classes
    return plan.add(Task(key, label, *job, seconds, stored, subset.draw.rows))
