"""One side of `auto`. It also runs in AutoGluon's environment, which has no gridcomb.

python -m tests.benchmarks.auto_side SIDE FOLDER CASE.npz ...
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd


def ours(X, y, X_test):
    from gridcomb import AutoClassifier

    model = AutoClassifier().fit(X, y)
    return model.predict(X_test), model.predict_proba(X_test), model.classes_


def autogluon(X, y, X_test, folds=0):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor("label", path=f"{folder}/model", verbosity=0).fit(
            X.assign(label=y.astype(str)),
            num_cpus=1,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            num_bag_folds=folds,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        p = model.predict_proba(X_test)
        return model.predict_from_proba(p).astype(int), p.to_numpy(), p.columns.astype(int)


FITS = {"gridcomb": ours, "autogluon": autogluon, "autogluon-bagged": partial(autogluon, folds=5)}


def frame(values, categorical=()):
    table = pd.DataFrame(values).add_prefix("x")
    for name in table.columns[list(categorical)]:
        table[name] = table[name].map("c{:.0f}".format, na_action="ignore").astype(object)
    return table


def main(side, folder, *cases):
    warm = frame(np.random.default_rng(0).normal(size=(90, 3)))
    FITS[side](warm, warm.to_numpy().argmax(axis=1), warm)
    for path in map(Path, cases):
        case = np.load(path)
        X, X_test = (frame(case[name], case["categorical"]) for name in ("X", "X_test"))
        y, start = case["y"], time.process_time()
        decisions, given, classes = FITS[side](X, y, X_test)
        seconds, p = time.process_time() - start, np.zeros((len(X_test), case["classes"]))
        p[:, classes] = given
        np.savez(Path(folder, path.name), decisions=decisions, probabilities=p, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
