"""Time and memory of reading tables and a LIBSVM file, beside pandas and scikit-learn alone.

    python -m tests.benchmarks.readers [--megabytes 100] [--repeats 3]

Each file is read at a tenth of the size and at the full size. Every reading has a process of its
own, and imports are not counted. gridcomb's time is all of `load`: it includes finding the
header and the label, every check, and the conversion to a dense matrix. Recent versions of
pandas read a file on several threads, which shows in the wall ratio and not in the CPU ratio.

The mixed table is also encoded, beside a ColumnTransformer that imputes and scales its numbers,
and gives its categories indicators or, where they are thousands, class rates.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import gridcomb.data.readers.delimited
import gridcomb.data.roles  # noqa: F401  (`load` would import these on the clock)
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features.views import View
from tests.benchmarks.measure import apart, peak_megabytes

BLOCK = 2000  # rows that a file repeats, but for one more column that tells them apart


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


def mixed(rng):
    frame = pd.DataFrame(rng.normal(size=(BLOCK, 10)).round(4)).add_prefix("x")
    frame["x9"] = np.exp(2 * frame["x9"]).round(3)
    for j in range(6):
        frame[f"c{j}"] = rng.choice([f"level {k}" for k in range(2 + 2 * j)], BLOCK)
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame["shop"] = [f"s{i}" for i in range(BLOCK)]
    frame["class"] = rng.choice(["yes", "no"], BLOCK)
    header, *rows = frame.to_csv(index=False).splitlines()
    return header + "\n", rows


def encoded_by_gridcomb(path):
    dataset = load(DataSpec(train=path))
    return View.of(dataset, "raw").fit(dataset.views["raw"], dataset.y, dataset.groups)


def encoded_by_pandas(path):
    frame = pd.read_csv(path)
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
            frame.select_dtypes("number").columns,
        ),
        (OneHotEncoder(sparse_output=False), [f"c{j}" for j in range(6)]),
        (TargetEncoder(), ["shop"]),
    ).fit_transform(frame, frame["class"])


FORMS = {
    "CSV, 50 decimals": (decimals, "gridcomb", "pandas"),
    "CSV, 784 pixels": (pixels, "gridcomb", "pandas"),
    "LIBSVM, 50 of 200": (sparse, "gridcomb", "scikit-learn"),
    "CSV, mixed, encoded": (mixed, "gridcomb, encoding", "pandas, ColumnTransformer"),
}
READERS = {
    "gridcomb": lambda path: load(DataSpec(train=path)),
    "gridcomb, encoding": encoded_by_gridcomb,
    "pandas": pd.read_csv,
    "pandas, ColumnTransformer": encoded_by_pandas,
    "scikit-learn": load_svmlight_file,
}


def write(path, form, megabytes):
    rng = np.random.default_rng(0)
    header, rows = form(rng)
    copies = max(1, round(megabytes * 1e6 / sum(len(row) + 10 for row in rows)))
    line = "{:.6f},{}\n" if header else "{1} 201:{0:.6f}\n"
    with path.open("w") as file:
        file.write(header and f"extra,{header}")
        for _ in range(copies):
            file.writelines(map(line.format, rng.normal(size=BLOCK), rows, strict=False))
    return copies * BLOCK


def read_once(reader, path):
    encoded_by_gridcomb((np.eye(4), [0, 1] * 2))  # loads the compiled loop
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
        for name, (form, own, library) in FORMS.items():
            for megabytes in (args.megabytes / 10, args.megabytes):
                rows = write(path, form, megabytes)
                ours, theirs = (measure(r, path, args.repeats) for r in (own, library))
                print(
                    f"| {name} | {megabytes:g} | {rows:,} | {ours[0]:.2f} | {ours[1]:.0f} "
                    f"| {library} | {theirs[0]:.2f} | {theirs[1]:.0f} "
                    f"| {ours[0] / theirs[0]:.2f} | {ours[2] / theirs[2]:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
