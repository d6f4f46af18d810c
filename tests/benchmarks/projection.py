"""A simulation: a finished run's measured task times, replayed on more cores.

python -m tests.benchmarks.projection GRID RUN [DATA_FOLDER]

A free core takes the ready task with the highest priority, as in a real run, and the
scheduler hands out one task at a time. Start-up, queueing, scoring, and contention for memory
and disk are left out.
"""

import heapq
import sys
from collections import defaultdict

from gridcomb.grid.plan.graph import chains
from gridcomb.grid.runner import prepare
from gridcomb.grid.spec import Grid
from gridcomb.grid.submit import priorities

CORES = 1, 16, 64, 256
DISPATCH_SECONDS = 0.002  # assumed


def measured(tasks, store):
    """An SVM's stored time includes that of its machines, which are tasks of their own."""
    stored = {key: store.read(key, "seconds")[0] for key in tasks}
    seconds = dict(stored)
    for key, task in tasks.items():
        if task.kind == "svm":
            parts = [need for need in task.needs if need in tasks]
            seconds[key] -= sum(stored[need] for need in parts if tasks[need].kind == "machines")
    return seconds


def replay(tasks, seconds, cores):
    priority, waiting, after = priorities(list(tasks.values()), cores), {}, defaultdict(list)
    for key, task in tasks.items():
        needs = set(task.needs) & tasks.keys()
        waiting[key] = len(needs)
        for need in needs:
            after[need].append(key)
    ready = sorted((-priority[key], key) for key in tasks if not waiting[key])
    running, now, dispatched = [], 0.0, 0.0
    while ready or running:
        while ready and len(running) < cores:
            key, dispatched = heapq.heappop(ready)[1], max(now, dispatched) + DISPATCH_SECONDS
            heapq.heappush(running, (dispatched + seconds[key], key))
        now, key = heapq.heappop(running)
        for later in after[key]:
            waiting[later] -= 1
            if not waiting[later]:
                heapq.heappush(ready, (-priority[later], later))
    return now


def main(grid, run, data=None):
    _, plan, store = prepare(Grid.of(grid), run, data)
    if missing := plan.tasks.keys() - store.keys():
        sys.exit(f"{run} lacks {len(missing):,} of this grid's tasks: finish the run first")
    seconds = measured(plan.tasks, store)
    times = {cores: replay(plan.tasks, seconds, cores) for cores in CORES}
    chain = max(chains(t._replace(seconds=seconds[k]) for k, t in plan.tasks.items()).values())
    print(f"Simulation from {len(seconds):,} measured tasks; longest chain {chain:.1f} s.\n")
    print("| Cores | Simulated time | Speed-up |\n|---|---|---|")
    for cores, time in times.items():
        print(f"| {cores} | {time:.1f} s | {times[1] / time:.1f}× |")


if __name__ == "__main__":
    main(*sys.argv[1:])
