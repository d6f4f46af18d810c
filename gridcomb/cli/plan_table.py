"""A plan, as the terminal shows it."""

from collections.abc import Mapping
from typing import Any

from gridcomb.cli.printing import print_table, size_text, time_text
from gridcomb.grid.plan.graph import WORKER_BYTES, Plan, Task, longest_chain
from gridcomb.grid.study import Study
from gridcomb.store.folder import Store
from gridcomb.words import counted

AXES = {
    "repeat": "repeat",
    "classifier": "classifier",
    "train_size": "training size",
    "ensemble": "ensemble",
    "combiner": "combiner",
    "combiner_size": "combiner size",
}


def print_cells(study: Study) -> None:
    axes = [counted(n, AXES[axis]) for axis, n in study.axes().items() if n > 1]
    print(": ".join(filter(None, [counted(study.cells, "cell"), " × ".join(axes)])))


def print_work(plans: Mapping[Store, Plan]) -> None:
    every: list[tuple[Task, bool]] = []  # with whether it is stored
    pending: list[Task] = []
    disk, chain = 0.0, list[Task]()
    for store, plan in plans.items():
        stored = store.keys()
        unwritten, tasks = plan.pending(stored.__contains__)
        every += [(task, key in stored) for key, task in plan.tasks.items()]
        pending += tasks
        disk += sum(task.size for task in tasks) + plan.size_of(unwritten)
        chain = max(chain, longest_chain(tasks), key=lambda one: sum(t.seconds for t in one))
    rows: list[Any] = [("task", "in all", "stored", "to do", "work")]
    for kind in dict.fromkeys(task.kind for task, _ in every):
        done = [stored for task, stored in every if task.kind == kind]
        left = [task.seconds for task in pending if task.kind == kind]
        counts = len(done), sum(done), len(left)
        rows.append((kind, *(f"{n:,}" for n in counts), time_text(sum(left))))
    print()
    print_table(rows, "<>>>>")
    print(f"\nRough guesses. Work: {time_text(sum(task.seconds for task in pending))} on one core.")
    memory = max(plan.memory for plan in plans.values()) + WORKER_BYTES
    print(f"Memory: {size_text(memory)} for each worker. Disk: {size_text(disk)} more.")
    if chain:
        print(f"Longest chain: {time_text(sum(task.seconds for task in chain))}")
        print_table([("", time_text(task.seconds), task.label) for task in chain], "<><")
