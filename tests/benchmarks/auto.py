"""`AutoClassifier()` beside AutoGluon, on 33 numeric sets and on tables as they were published.

    python -m tests.benchmarks.auto [--autogluon PYTHON] [--cache DIR] [--sides NAME ...]
                                    [--collections uci tables] [--sets NAME ...] [--splits 0 1 2 3]

PYTHON belongs to an environment with `autogluon.tabular[lightgbm,catboost,xgboost]`, which runs
without its two neural networks. Every side has one thread. Seconds are CPU time for the fit and
the prediction, after a first fit that loads the libraries. The numeric sets have their own four
splits; a table's split holds out a quarter, with copies of a row kept together. Each fit is kept
in DIR, so a run can be made in pieces: empty it when the code changes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.splitting import holdout
from tests.benchmarks.measure import header, row
from tests.public_data import DATA

SIDES = "gridcomb", "autogluon", "autogluon-bagged"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def uci_sets(wanted):
    for path in sorted((DATA / "uci").glob("*.npz")):
        if wanted(path.stem):
            data = np.load(path)
            y = np.unique(data["y"], return_inverse=True)[1]
            yield path.stem, data["X"], y, [], data["test"]


def table_sets(wanted):
    for table in pd.read_csv(DATA / "tables" / "index.csv", dtype=str).fillna("").itertuples():
        if wanted(name := Path(table.file).stem):
            label, *ignore = (int(c) if c.isdigit() else c for c in (table.label, table.drop) if c)
            data = load(DataSpec(train=DATA / "tables" / table.file, label=label, ignore=ignore))
            held = (holdout(data.y, 0.25, seed, data.groups)[1] for seed in range(4))
            tests = [np.isin(np.arange(len(data.y)), rows) for rows in held]
            columns = data.layout.sources["raw"]
            categorical = np.flatnonzero(np.isin(columns.features, columns.categorical))
            yield name, data.views["raw"], data.y, categorical, tests


COLLECTIONS = {"uci": uci_sets, "tables": table_sets}


def scores(result, y):
    """Accuracy in %, log-loss, AUC (the mean over the classes, each against the rest), seconds."""
    p = result["probabilities"]
    auc = np.mean([roc_auc_score(y == label, p[:, label]) for label in np.unique(y)])
    loss = -np.log(np.maximum(p[np.arange(len(y)), y], 1e-15)).mean()
    return 100 * np.mean(result["decisions"] == y), loss, auc, float(result["seconds"])


def measure(collection, args, cache):
    """Scores by (side, set), each the mean over the splits."""
    cases = {}
    for name, X, y, categorical, tests in COLLECTIONS[collection](
        lambda name: not args.sets or name in args.sets
    ):
        for split in args.splits:
            test, path = tests[split], cache / f"{collection}-{name}-{split}.npz"
            parts = {"X": X[~test], "y": y[~test], "X_test": X[test], "classes": y.max() + 1}
            np.savez(path, categorical=np.array(categorical, int), **parts)
            cases[path] = name, y[test]
    found = []
    for side in args.sides:
        (cache / side).mkdir(exist_ok=True)
        if missing := [path for path in cases if not (cache / side / path.name).exists()]:
            python = sys.executable if side == "gridcomb" else args.autogluon
            words = [python, "-m", "tests.benchmarks.auto_side", side, cache / side, *missing]
            subprocess.run(words, env=os.environ | ONE_THREAD, check=True)
        for path, (name, y) in cases.items():
            found.append((side, name, *scores(np.load(cache / side / path.name), y)))
    columns = "side", "set", "accuracy", "loss", "auc", "seconds"
    return pd.DataFrame(found, columns=columns).groupby(["side", "set"]).mean()


def report(collection, table, sides):
    accuracy = table.accuracy.unstack("side")[sides]
    header(collection, *sides)
    for name, values in accuracy.iterrows():
        row(name, *(f"{value:.2f}" for value in values))
    print()
    header("Side", "Accuracy, %", "Less the first's (95%)", "Log-loss", "AUC", "CPU s a fit")
    for side in sides:
        mean, gap = table.loc[side].mean(), accuracy[side] - accuracy[sides[0]]
        margin = stats.t.ppf(0.975, len(gap) - 1) * gap.sem()
        apart = f"{gap.mean():+.2f} ± {margin:.2f}" if side != sides[0] and len(gap) > 1 else ""
        rest = f"{mean.loss:.4f}", f"{mean.auc:.4f}", f"{mean.seconds:.2f}"
        row(side, f"{mean.accuracy:.2f}", apart, *rest)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--autogluon", default=os.environ.get("GRIDCOMB_AUTOGLUON"))
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--sides", nargs="+", choices=SIDES)
    parser.add_argument("--collections", nargs="+", choices=COLLECTIONS, default=COLLECTIONS)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--splits", nargs="+", type=int, choices=range(4), default=range(4))
    args = parser.parse_args()
    args.sides = list(args.sides or (SIDES if args.autogluon else SIDES[:1]))
    if set(args.sides) - {"gridcomb"} and not args.autogluon:
        parser.error("AutoGluon's sides need --autogluon")
    with tempfile.TemporaryDirectory() as temporary:
        (cache := args.cache or Path(temporary)).mkdir(parents=True, exist_ok=True)
        for collection in args.collections:
            if len(table := measure(collection, args, cache)):
                report(collection, table, args.sides)


if __name__ == "__main__":
    main()
