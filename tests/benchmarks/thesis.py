"""`gridcomb run thesis` on two cores, and the share of its work that goes to metrics.

    python -m tests.benchmarks.thesis [CHECKOUT]

CHECKOUT holds another release, which runs side by side. For the share, the rules of one training
size run again under a profiler. Calibration counts as a metric, since only metrics need it there.
"""

import cProfile
import pstats
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gridcomb
from gridcomb.blas import one_blas_thread
from gridcomb.combiners.deciding import Decider
from gridcomb.grid import tasks
from gridcomb.grid.runner import prepare
from gridcomb.grid.spec import Grid
from gridcomb.runs.outcomes import Outcome
from tests.benchmarks.measure import command, header, row
from tests.public_data import DATA

MNIST = DATA / "mnist"


def run(checkout, out):
    words = "env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "gridcomb", "run"
    command(*words, "--out", out.with_suffix(".compile"))
    found = command(*words, "thesis", "--data", MNIST, "--out", out, "--workers", 2)
    stored = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    row(checkout, f"{found.seconds:.0f}", f"{found.megabytes:,.0f}", f"{stored / 1e6:,.0f}")


def metrics_share(out):
    """Of the rules' tasks."""
    _, plan, store = prepare(Grid.of("thesis"), out, MNIST)
    cells = [cell for cell in plan.index.cells if cell.train_size == 10_000]
    keys = [key for cell in cells for batch in cell.batches for key in batch.keys]
    with one_blas_thread(), cProfile.Profile() as profile:
        for key in keys:
            tasks.decisions(store, *plan.tasks[key].arguments)
    stats = pstats.Stats(profile).stats

    def seconds(function):
        code = function.__code__
        return stats[code.co_filename, code.co_firstlineno, code.co_name][3]

    return sum(map(seconds, [Decider.fit, Decider.__call__, Outcome.of])) / seconds(tasks.decisions)


def main(*others):
    header("Checkout", "Seconds", "MB", "Store, MB")
    with TemporaryDirectory() as folder:
        for k, checkout in enumerate([Path.cwd(), *others]):
            run(checkout, Path(folder, str(k)))
        results = gridcomb.open_results(out := Path(folder, "0"))
        rules, fits = float(results.combiner_seconds.sum()), float(results.fit_seconds.sum())
        metrics = metrics_share(out) * rules
    print(f"\nFits took {fits:.0f} s, and rules {rules:.0f} s, of which metrics {metrics:.0f} s.")
    print(f"So metrics add {metrics / (fits + rules - metrics):.0%}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
