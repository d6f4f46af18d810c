"""Time and memory of reading a table and a LIBSVM file, beside pandas and scikit-learn alone.

    python -m tests.benchmarks.readers [--megabytes 100] [--repeats 3]

Each file is read at a tenth of the size and at the full size. Every reading has a process of its
own, and imports are not counted. gridcomb's time is all of `load`: it includes finding the
header and the label, every check, and the conversion to a dense matrix. Recent versions of
pandas read a file on several threads, which shows in the wall ratio and not in the CPU ratio.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

import gridcomb.data.readers.delimited  # noqa: F401  (`load` would import it on the clock)
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from tests.benchmarks.measure import apart, peak_megabytes

BLOCK = 200  # distinct rows; a file repeats them


def decimals(rng):
    header = ",".join(f"f{i}" for i in range(50)) + ",class\n"
    rows = [[*(f"{v:.6f}" for v in rng.normal(size=50)), f"kind{i % 10}"] for i in range(BLOCK)]
    return header, [",".join(row) for row in rows]


def pixels(rng):
    header = "label," + ",".join(f"pixel{i}" for i in range(784)) + "\n"
    values = rng.integers(256, size=(BLOCK, 784)) * (rng.random((BLOCK, 784)) < 0.2)
    return header, [",".join(map(str, [i % 10, *row])) for i, row in enumerate(values)]


def sparse(rng):
    def pairs():
        return (f"{j + 1}:{rng.normal():.6f}" for j in np.flatnonzero(rng.random(200) < 0.25))

    return "", [" ".join([str(i % 10), *pairs()]) for i in range(BLOCK)]


FORMS = {
    "CSV, 50 decimals": (decimals, "pandas"),
    "CSV, 784 pixels": (pixels, "pandas"),
    "LIBSVM, 50 of 200": (sparse, "scikit-learn"),
}
READERS = {
    "gridcomb": lambda path: load(DataSpec(train=path)),
    "pandas": pd.read_csv,
    "scikit-learn": load_svmlight_file,
}


def write(path, form, megabytes):
    header, rows = form(np.random.default_rng(0))
    block = "\n".join(rows) + "\n"
    copies = max(1, round(megabytes * 1e6 / len(block)))
    with path.open("w") as file:
        file.writelines([header, *[block] * copies])
    return copies * BLOCK


def read_once(reader, path):
    memory, cpu, wall = peak_megabytes(), time.process_time(), time.perf_counter()
    READERS[reader](str(path))
    return time.process_time() - cpu, peak_megabytes() - memory, time.perf_counter() - wall


def measure(reader, path, repeats):
    """The least CPU seconds, added peak megabytes and wall seconds over fresh processes."""
    return np.min([apart(read_once, reader, path) for _ in range(repeats)], 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(
        "| File | MB | Rows | CPU s | Peak MB | Library | Its CPU s | Its peak MB "
        "| CPU ratio | Wall ratio |"
    )
    print("|---|--:|--:|--:|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.txt"
        for name, (form, library) in FORMS.items():
            for megabytes in (args.megabytes / 10, args.megabytes):
                rows = write(path, form, megabytes)
                ours, theirs = (measure(r, path, args.repeats) for r in ("gridcomb", library))
                print(
                    f"| {name} | {megabytes:g} | {rows:,} | {ours[0]:.2f} | {ours[1]:.0f} "
                    f"| {library} | {theirs[0]:.2f} | {theirs[1]:.0f} "
                    f"| {ours[0] / theirs[0]:.2f} | {ours[2] / theirs[2]:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
