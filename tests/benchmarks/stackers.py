"""Each stacked rule beside the same model tuned in scikit-learn, on profiles of MNIST.

    python -m tests.benchmarks.stackers [--train 1000 10000] [--samples 10000]

Four SVMs learn from `--train` images. The stackers fit on `--samples` further ones, and are scored
on as many again, all from MNIST's training file. scikit-learn searches a grid by three-fold
cross-validation on every row. p is from the exact McNemar test between the two. Times are CPU
times on one thread, for the search, the fit and the prediction.
"""

import argparse
import time
import warnings

import numpy as np
from scipy.stats import binomtest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gridcomb import combiner
from gridcomb.combiners.arrays import flat
from gridcomb.combiners.objectives import FLOOR
from tests.benchmarks.mnist_profiles import mnist_profiles


def logs(profiles):
    return 1 - np.log(flat(profiles).clip(FLOOR)) / np.log(FLOOR)


PEERS = {
    "stack-svm-linear": (
        OneVsRestClassifier(SVC(kernel="linear")),
        {"estimator__C": [0.1, 1, 10]},
        flat,
    ),
    "stack-svm-rbf": (
        OneVsRestClassifier(SVC()),
        {"estimator__C": [0.3, 1, 10], "estimator__gamma": [0.03, 0.3, 1]},
        flat,
    ),
    "stack-mlp": (
        MLPClassifier((32,), activation="tanh", random_state=0),
        {"alpha": [1e-3, 1e-2, 1e-1]},
        flat,
    ),
    "stack-logistic": (
        LogisticRegression(max_iter=1000),
        {"alpha": [10, 3, 1, 0.3, 0.1, 0.03]},
        logs,
    ),
}


def timed(model, x, y, new):
    start = time.process_time()
    return model.fit(x, y).predict(new), time.process_time() - start


def compare(name, profiles, y, new, new_y):
    model, grid, inputs = PEERS[name]
    combiner(name).fit(profiles[:200], y[:200])  # loads the compiled loops
    ours, our_time = timed(combiner(name), profiles, y, new)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs, their_time = timed(
            GridSearchCV(model, grid, cv=3), inputs(profiles), y, inputs(new)
        )
    ours, theirs = ours != new_y, theirs != new_y
    apart = np.count_nonzero(ours != theirs)
    p = binomtest(np.count_nonzero(ours & ~theirs), apart).pvalue if apart else 1
    return f"{ours.mean():.2%} | {theirs.mean():.2%} | {p:.2f} | {our_time:.2f} | {their_time:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--train", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--samples", type=int, default=10_000)
    args = parser.parse_args()
    print("| Members' samples | Rule | Error | scikit-learn's | p | Seconds | scikit-learn's |")
    print("|---:|---|---:|---:|---:|---:|---:|")
    with threadpool_limits(1):
        for train in args.train:
            parts = mnist_profiles(train, args.samples, args.samples)
            for name in PEERS:
                print(f"| {train:,} | `{name}` | {compare(name, *parts)} |", flush=True)


if __name__ == "__main__":
    main()
