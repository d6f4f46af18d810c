"""`train` on tables of 50 columns, and `predict --csv` on many rows, from start to exit.

python -m tests.benchmarks.train [LARGE_ROWS [PREDICTED_ROWS]]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_classification

from tests.benchmarks.measure import GRIDCOMB, command, header, row

SMALL_ROWS = 1000


def write(path, rows, times=1):
    X, y = make_classification(rows, 50, n_informative=20, n_classes=3, random_state=0)
    text = pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(index=False, float_format="%.4f")
    head, body = text.split("\n", 1)
    with path.open("w") as file:
        file.writelines([head, "\n", *[body] * times])
    return path


def main(large=100_000, predicted=1_000_000):
    header("Command", "Rows", "Seconds", "MB")
    with TemporaryDirectory() as folder:
        data, model = Path(folder) / "data.csv", Path(folder) / "model"

        def report(rows, *words):
            done = command(*GRIDCOMB, *words)
            row(words[0], f"{rows:,}", f"{done.seconds:.1f}", f"{done.megabytes:,.0f}")

        command(*GRIDCOMB, "train", write(data, SMALL_ROWS), model)  # compiles the inner loops
        report(SMALL_ROWS, "train", data, model)
        for rows in predicted // 10, predicted:
            report(rows, "predict", model, write(data, SMALL_ROWS, rows // SMALL_ROWS), "--csv")
        report(large, "train", write(data, large), model)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
