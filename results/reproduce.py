"""Run the thesis's experiments, and write their results, figures and page."""

import argparse
import shutil
from pathlib import Path
from time import perf_counter

from dask.system import CPU_COUNT

from gridcomb.errors import InputError, unknown
from gridcomb.runs.results import save_results
from gridcomb.store.folder import Store
from results import combining, recognisers, searches
from results.bench import Bench, Experiment
from results.page import COMMAND, page

EXPERIMENTS = {
    one.name: one for module in (combining, searches, recognisers) for one in module.EXPERIMENTS
}


def perform(experiment: Experiment, bench: Bench, out: Path, **attrs: float) -> None:
    start, folder = perf_counter(), out / experiment.name
    bench.notes.clear()
    found, figures = experiment.measure(bench)
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")
    seconds = round(perf_counter() - start, 1)
    made = {"figures": list(figures), "small": int(bench.small), "cores": CPU_COUNT}
    found = found.assign_attrs(bench.notes | made | attrs, wall_seconds=seconds)
    save_results(Store(folder), found)
    shutil.rmtree(folder / ".partial")
    print(f"{experiment.name}: {seconds} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(COMMAND, description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(EXPERIMENTS)}")
    add("--data", type=Path, required=True, help="the folder of MNIST's four files")
    add("--runs", type=Path, default=Path("runs"), help="where the grids' runs are kept")
    add("--small", action="store_true", help="a trial at small sizes, written under RUNS/small")
    add(
        "--thesis-cost",
        type=float,
        nargs=2,
        metavar=("SECONDS", "GB"),
        help="the time and peak memory measured for `gridcomb run thesis --out RUNS/thesis`",
    )
    args = parser.parse_args()
    runs = args.runs / "small" if args.small else args.runs
    bench = Bench(args.data, runs, args.small, bool(args.thesis_cost))
    out = runs / "results" if args.small else Path(__file__).parent
    cost = dict(zip(("run_seconds", "run_gigabytes"), args.thesis_cost or (), strict=False))
    try:
        for name in set(args.names) - EXPERIMENTS.keys():
            raise unknown("experiment", name, EXPERIMENTS)
        for name in args.names or EXPERIMENTS:
            perform(EXPERIMENTS[name], bench, out, **cost if name == "thesis" else {})
            if name == "thesis":
                shutil.copy(out / name / "gain.png", out)
    except InputError as error:
        parser.error(str(error))
    (out / "README.md").write_text(page(list(EXPERIMENTS.values()), out), "utf-8")


if __name__ == "__main__":
    main()
