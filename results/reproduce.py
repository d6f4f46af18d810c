"""Run the thesis's experiments, and write their results, figures and page."""

import argparse
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

from dask.system import CPU_COUNT

from gridcomb.data.named import NAMED
from gridcomb.errors import InputError, unknown
from results.page import COMMAND, COST, page
from results.perform import EXPERIMENTS

HERE = Path(__file__).parent
AT_ONCE = min(2, CPU_COUNT)  # each on one core; more would start before the fits that they reuse
# The longest go first, so that no core waits at the end. The rest reuse their fits.
FIRST = ["thesis", "four-svms", "cascade", "parameters", "starts", "sigma", "losses"]


def measure(name: str, data: Path, runs: Path, small: bool) -> bool:
    """Perform an experiment in RUNS/results. Its cost is written last, and marks it finished."""
    command = import_module("tests.benchmarks.measure").command  # by name: it has no types
    folder = runs / "results" / name
    shutil.rmtree(folder, ignore_errors=True)
    words = name, data, runs, folder, "small" if small else "full"
    try:
        measured = command(sys.executable, "-m", "results.perform", *words)
    except RuntimeError as error:  # the other experiments are still worth finishing
        print(error, file=sys.stderr, flush=True)
        return False
    cost = {"seconds": round(measured.seconds), "gigabytes": round(measured.megabytes / 1000, 1)}
    (folder / COST).write_text(json.dumps(cost) + "\n")
    print(f"{name}: {cost['seconds']} s, {cost['gigabytes']} GB", flush=True)
    return True


def reproduce(names: list[str], data: Path, runs: Path, small: bool) -> None:
    """The named experiments, or else all that are unfinished."""
    for name in set(names) - EXPERIMENTS.keys():
        raise unknown("experiment", name, EXPERIMENTS)
    NAMED["mnist"].sources(data)  # refuses a wrong folder before any work
    due = [*dict.fromkeys(names)] or [
        name
        for name in dict.fromkeys([*FIRST, *EXPERIMENTS])
        if not (runs / "results" / name / COST).exists()
    ]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        finished = list(pool.map(partial(measure, data=data, runs=runs, small=small), due))
    if failed := [name for name, done in zip(due, finished, strict=True) if not done]:
        sys.exit(f"Failed: {', '.join(failed)}. Run again to resume.")


def publish(name: str, runs: Path) -> None:
    shutil.rmtree(HERE / name, ignore_errors=True)
    shutil.copytree(runs / "results" / name, HERE / name)
    if name == "thesis":
        shutil.copy(HERE / name / "gain.png", HERE)  # for the project's README


def main() -> None:
    parser = argparse.ArgumentParser(COMMAND, description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of: {', '.join(EXPERIMENTS)}; by default all")
    add("--runs", type=Path, default=Path("runs"), help="where work is kept, and resumed from")
    add("--small", action="store_true", help="a trial at small sizes, written under RUNS/small")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--data", type=Path, help="the folder of MNIST's four files")
    add("--page", action="store_true", help="only write the page, from the stored results")
    args = parser.parse_args()
    runs = args.runs / "small" if args.small else args.runs
    if not args.page:
        try:
            reproduce(args.names, args.data, runs, args.small)
        except InputError as error:
            parser.error(str(error))
        for name in [] if args.small else args.names or EXPERIMENTS:
            publish(name, runs)
    out = runs / "results" if args.small else HERE
    if not out.is_dir():
        parser.error(f"{out} holds no results")
    (out / "README.md").write_text(page(list(EXPERIMENTS.values()), out), "utf-8")


if __name__ == "__main__":
    main()
