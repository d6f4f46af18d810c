"""What a run costs in itself, and how it grows: with workers, with cells, and with samples.

python -m tests.benchmarks.scaling [overhead] [workers] [cells] [memory] [--size SHARE]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gridcomb
from gridcomb.cluster.file import Local
from gridcomb.cluster.launch import Work, launched
from gridcomb.grid import PRELOAD
from gridcomb.grid.execute import execute
from gridcomb.grid.plan.graph import Task
from gridcomb.store.folder import Store
from tests.benchmarks import measure
from tests.clusters.bench import Bench, findings

MEMORY = "2 GB"


def study(bench, samples, widths, classes, spread=4, **grid):
    """Overlapping blobs, two to a class, so that no class is linearly separable."""
    rng, blob = np.random.default_rng(0), np.arange(samples) % (2 * classes)
    np.save(bench.folder / "y.npy", blob % classes)
    views = {f"v{k}": str(bench.folder / f"v{k}.npy") for k in range(len(widths))}
    for path, width in zip(views.values(), widths, strict=True):
        centres = rng.normal(size=(2 * classes, width)) * spread / np.sqrt(width)
        np.save(path, np.float32(centres[blob] + rng.normal(size=(samples, width))))
    return bench.toml("grid.toml", data=bench.data | {"views": views}, **grid)


def command(*words):
    """The whole command's seconds, and the most bytes of the client and of any worker."""
    found = measure.command(*measure.GRIDCOMB, *words)
    return found.seconds, *(1e6 * megabytes for megabytes in found.largest)


def nothing(store):
    return {}


def overhead(bench, size):
    """Tasks that do nothing, each of which needs two others."""
    count, started = int(2000 * size), time.perf_counter()
    keys = [str(k) for k in range(count)]
    tasks = [Task(k, k, nothing, (), (str(int(k) - 50), str(int(k) - 51)), 1, 0) for k in keys]
    with launched(Local(workers=2), Work(True, PRELOAD)) as two:
        outcomes = execute(two, {Store(bench.out): tasks}, [], shown=False)
        ends = [time.perf_counter() for _ in outcomes]
    yield "From launch to the first task's end", f"{ends[0] - started:.2f} s", ""
    yield "An empty task, on two workers", f"{1000 * (ends[-1] - ends[0]) / count:.1f} ms", ""


def workers(bench, size):
    sizes = [int(size * n) for n in (3000, 10_000, 30_000)]
    axes = {"train_sizes": sizes, "classifiers": ["svm-rbf"], "ensembles": "all"}
    grid = study(bench, 2 * sizes[-1], [20] * 3, 10, grid=axes, repeats=3)
    outs = [bench.folder / name for name in ("one", "two")]
    one, two = (
        command("run", grid, "--out", out, "--cluster", bench.processes(workers=count))[0]
        for count, out in enumerate(outs, 1)
    )
    first, second = (findings(gridcomb.open_results(out)) for out in outs)
    yield "One worker", f"{one:.1f} s", "a minute or more"
    yield "Two workers", f"{two:.1f} s, {one / two:.2f} times as fast", "1.8 times"
    yield "Their results", "identical" if first.equals(second) else "DIFFERENT", "identical"


def cells(bench, size):
    """The thesis's rules, but for the slowest, on every subset of five feature sets."""
    axes = {"train_sizes": [20, 30, 40, 60, 80, 120, 160], "classifiers": ["svm-linear"]}
    rules = [name for name in gridcomb.combiner_names("thesis") if name != "stack-mlp"]
    axes |= {"combiners": rules, "ensembles": "all"}
    grid = study(bench, 600, [3] * 5, 3, grid=axes, repeats=max(1, round(10 * size)))
    planned = command("plan", grid, "--out", bench.out)[0]
    first, again = (command("run", grid, "--out", bench.out)[0] for _ in range(2))
    count = f"{bench.results().error.size:,} cells"
    yield f"Plan {count}", f"{planned:.1f} s", "5 s"
    yield f"Run {count}", f"{first:.1f} s", ""
    yield f"Resume {count}, all done", f"{again:.1f} s", "10 s"


def memory(bench, size):
    """The classes barely overlap: with many support vectors, searches of this size are slow."""
    samples = int(500_000 * size)
    axes = {"train_sizes": ["all"], "classifiers": ["svm-rbf", "svm-linear", "mlp"]}
    grid = study(bench, samples, [25, 25], 3, spread=6, grid=axes)
    cluster = bench.processes(memory=MEMORY)
    seconds, client, worker = command("run", grid, "--out", bench.out, "--cluster", cluster)
    yield f"Run on {samples:,} × 50", f"{seconds:.0f} s", ""
    yield "Most memory of a worker, sampled", f"{worker / 1e9:.2f} GB", f"its limit, {MEMORY}"
    yield "Most memory of the client, sampled", f"{client / 1e9:.2f} GB", ""


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, workers, cells, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--size", type=float, default=1, help="a share of the full size")
    asked = parser.parse_args()
    chosen = [parts[name] for name in asked.parts or parts]
    print("| Measure | Result | Target |\n|---|---|---|", flush=True)
    for part in chosen:
        with TemporaryDirectory() as folder:
            for row in part(Bench(Path(folder)), asked.size):
                print("|", " | ".join(row), "|", flush=True)
