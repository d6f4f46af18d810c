"""A whole `svm-rbf` grid from start to exit, beside two scikit-learn scripts; two cores each.

python -m tests.benchmarks.grids
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gridcomb
from tests.benchmarks.measure import GRIDCOMB, command, header, row
from tests.public_data import DATA

RULES = ["vote", "mean", "stack-logistic"]
GRID = f"""
[data]
name = "mnist"
validation = 10000

[grid]
train_sizes = [1000, 3000, 10000]
features = ["projections", "profiles", "rings", "kirsch"]
classifiers = ["svm-rbf"]
combiners = {json.dumps(RULES)}
"""


def main():
    print("MNIST, 1,000 / 3,000 / 10,000 samples × four sets and joint. Errors are at 10,000.\n")
    header("Program", "Seconds", "Ratio", "MB", *(f"{name}, %" for name in ["joint", *RULES]))
    with TemporaryDirectory() as folder:
        grid, out = Path(folder, "grid.toml"), Path(folder, "run")
        grid.write_text(GRID)
        command(*GRIDCOMB, "run", "--out", Path(folder, "compile"))
        ours = command(*GRIDCOMB, "run", grid, "--out", out, "--data", DATA, "--workers", 2)
        last = gridcomb.open_results(out).isel(train_size=-1).squeeze()

        def report(name, run, errors):
            costs = (
                f"{run.seconds:.1f}",
                f"{run.seconds / ours.seconds:.1f}×",
                f"{run.megabytes:.0f}",
            )
            row(name, *costs, *(f"{100 * error:.2f}" for error in errors))

        report("gridcomb run", ours, [last.joint_error.item(), *last.error.values])
        for script in "fair", "common":
            theirs = command(sys.executable, "-m", "tests.benchmarks.scripts", script, grid)
            report(f"{script} script", theirs, json.loads(theirs.value)[-1])


if __name__ == "__main__":
    main()
