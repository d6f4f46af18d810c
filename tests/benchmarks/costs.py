"""A rare class whose miss costs 20: `run` and `export`, beside a forest with a tuned threshold.

FILE is a CSV without a header, with the label last, such as the mammography data of Woods et al.
Each of five stratified splits keeps a quarter of it from both sides, to score them on.

python -m tests.benchmarks.costs FILE
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedShuffleSplit, TunedThresholdClassifierCV

from gridcomb import load_model
from tests.benchmarks.measure import GRIDCOMB, command, header, row

MISS = 20


def cost(y, said):
    return np.mean(np.where(y == 1, MISS, 1) * (y != said))


def exported(X, y):
    with TemporaryDirectory() as folder:
        data, run, model = (Path(folder) / name for name in ("data.npz", "run", "model"))
        np.savez(data, X=X, y=y)
        command(*GRIDCOMB, "run", data, "--costs", f"1={MISS}", "--out", run)
        command(*GRIDCOMB, "export", run, model)
        return load_model(model)


def tuned_forest(X, y):
    forest, scorer = (
        RandomForestClassifier(random_state=0),
        make_scorer(cost, greater_is_better=False),
    )
    return TunedThresholdClassifierCV(forest, scoring=scorer, random_state=0).fit(X, y)


def main(file):
    table = pd.read_csv(file, header=None)
    X, labels = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1]
    y = (labels == labels.value_counts().idxmin()).to_numpy(int)
    header("Split", "Exported model", "Tuned forest")
    costs = []
    for train, test in StratifiedShuffleSplit(5, test_size=0.25, random_state=0).split(X, y):
        models = (fit(X[train], y[train]) for fit in (exported, tuned_forest))
        costs.append([cost(y[test], model.predict(X[test])) for model in models])
        row(len(costs), *(f"{one:.4f}" for one in costs[-1]))
    row("Mean cost of a row", *(f"{one:.4f}" for one in np.mean(costs, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
