"""Kills workers and the client at random moments, and compares each finished run with a clean one.

python -m tests.benchmarks.soak [KILLS]
"""

import random
import shutil
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import gridcomb
from gridcomb.store.folder import Store
from gridcomb.store.index import Index
from tests.clusters.bench import Bench, alive, findings, until

AXES = {"train_sizes": [20, 60, 150, 400], "classifiers": ["svm-rbf", "svm-linear"]}


def strike(run, store, rng, total):
    """Kill something a random number of artifacts from now. Says what, unless the run ended."""
    if (stored := len(store.keys())) == total:
        return None
    target = stored + rng.randint(1, 30)
    until(lambda: run.poll() is not None or len(store.keys()) >= min(target, total))
    time.sleep(rng.uniform(0, 0.05))
    with suppress(psutil.NoSuchProcess):
        if run.poll() is None:
            family = alive(run.children(recursive=True))
            workers = [one for one in family if one.ppid() != run.pid != one.parent().ppid()]
            victim = rng.choice(
                ["client", *["one worker"] * 2, "all workers"] if workers else ["client"]
            )
            victims = {"client": [run], "one worker": rng.sample(workers, min(1, len(workers)))}
            for process in victims.get(victim, workers):
                process.kill()
            if victim == "client":
                run.communicate()
                until(lambda: not alive(family))
            return victim
    return None


def soak(bench, wanted):
    grid = bench.grid("mean", **AXES) | {"repeats": 3}
    clean = findings(gridcomb.run(bench.toml("grid.toml", **grid), bench.folder / "clean"))
    total = len(Index.read(Store(bench.folder / "clean")).artifacts)
    rng, kills, same = random.Random(0), Counter(), []
    while kills.total() < wanted:
        shutil.rmtree(bench.out, ignore_errors=True)
        run = bench.start("--cluster", bench.processes())
        while kills.total() < wanted and (victim := strike(run, Store(bench.out), rng, total)):
            kills[victim] += 1
            if victim == "client":
                run = bench.start("--cluster", bench.processes())
        bench.finish(run)
        same.append(findings(bench.results()).equals(clean))
    return kills, same


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        try:
            kills, same = soak(bench, int(sys.argv[1]) if sys.argv[1:] else 100)
        finally:
            bench.close()
    print("| Kills of one worker | of all workers | of the client | Finished runs | That differ |")
    print("|---|---|---|---|---|")
    counts = [kills[victim] for victim in ("one worker", "all workers", "client")]
    print("|", " | ".join(map(str, [*counts, len(same), same.count(False)])), "|")
    sys.exit(not all(same))
