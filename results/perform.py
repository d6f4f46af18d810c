"""One experiment, in a process of its own, so that its time and memory can be measured."""

import shutil
import sys
from pathlib import Path

from gridcomb.blas import one_blas_thread
from gridcomb.runs.results import save_results
from gridcomb.store.folder import SCRATCH, Store
from results import combining, main_grid, recognisers, searches
from results.bench import Bench

EXPERIMENTS = {
    one.name: one
    for module in (main_grid, combining, searches, recognisers)
    for one in module.EXPERIMENTS
}


@one_blas_thread()
def perform(bench: Bench, folder: Path) -> None:
    found, figures = EXPERIMENTS[bench.name].measure(bench)
    made = {"figures": list(figures), "small": int(bench.small)}
    save_results(Store(folder), found.assign_attrs(bench.notes | made))
    shutil.rmtree(folder / SCRATCH)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")


if __name__ == "__main__":
    name, data, runs, folder, size = sys.argv[1:]
    perform(Bench(name, Path(data), Path(runs), size == "small"), Path(folder))
