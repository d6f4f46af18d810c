"""The four searches, and scikit-learn's grid search, on one split of three data sets.

python -m tests.benchmarks.searches [TRAINING_ROWS [dna | optdigits | letter ...]]
"""

import sys

import numpy as np
from scipy.stats import binomtest
from sklearn.datasets import load_svmlight_files
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridcomb import SVM
from gridcomb.blas import one_blas_thread
from gridcomb.splitting import holdout, stratified_order
from tests.benchmarks.measure import timed
from tests.public_data import DATA

HSU = {"gamma": 2.0 ** np.arange(-10, 5), "C": 2.0 ** np.arange(-2, 13)}
CONTENDERS = [
    {},
    {"search": "thesis"},
    {"search": "thesis", "sharing": "shared"},
    {"search": "thesis", "loss": "errors", "step_rule": "plain"},
    {"search": "rifkin"},
    {"search": "hsu"},
]


def dna():
    X, y, Z, z = load_svmlight_files([DATA / "libsvm" / f"dna.scale{end}" for end in ("", ".t")])
    return X.toarray(), y.astype(int), Z.toarray(), z.astype(int)


def optdigits():
    train, test = (
        np.loadtxt(DATA / "optdigits" / f"optdigits.{end}", delimiter=",") for end in ("tra", "tes")
    )
    return train[:, :-1] / 16, train[:, -1].astype(int), test[:, :-1] / 16, test[:, -1].astype(int)


def letter():
    rows = np.loadtxt(DATA / "letter" / "letter-recognition.data", delimiter=",", dtype=str)
    X, y = rows[:, 1:].astype(float), np.unique(rows[:, 0], return_inverse=True)[1]
    X = StandardScaler().fit(X[:16_000]).transform(X)
    return X[:16_000], y[:16_000], X[16_000:], y[16_000:]


def compare(name, X, y, Z, z):
    """Every contender searches on the same fifth of the rows, then refits on all."""
    kept, held = holdout(y, 0.2, seed=0)
    split = PredefinedSplit(np.where(np.isin(np.arange(len(y)), held), 0, -1))
    grid, baseline = timed(GridSearchCV(SVC(), HSU, cv=split).fit, X, y)
    theirs, classes = grid.predict(Z) != z, len(np.unique(y))
    fits = len(grid.cv_results_["params"]) * classes * (classes - 1) // 2
    print(
        f"| {name} | GridSearchCV(SVC()) | {fits:,} | {baseline:.1f} | 1 | {theirs.mean():.2%} | |"
    )
    for settings in CONTENDERS:
        svm, seconds = timed(SVM(**settings).fit, X[kept], y[kept], X[held], y[held])
        ours = svm.predict(Z) != z
        p = (
            binomtest(np.sum(ours & ~theirs), np.sum(ours != theirs)).pvalue
            if any(ours != theirs)
            else 1
        )
        fits = sum(len(np.unique(trace[:, 1:3], axis=0)) for trace in svm.traces_)
        print(
            f"| {name} | {svm!r} | {fits:,} | {seconds:.2f} "
            f"| {baseline / seconds:.0f} | {ours.mean():.2%} | {p:.2g} |",
            flush=True,
        )


@one_blas_thread()
def main(rows=2000, *names):
    rows = int(rows)
    for search in "halving", "thesis":  # loads the compiled loops
        SVM(search=search).fit(np.eye(6), np.arange(6) % 3).predict(np.eye(6))
    print(
        f"{rows:,} training rows and each set's own test rows, one thread. Fits are binary machines"
    )
    print("tried, pilots aside; p is an exact McNemar test against GridSearchCV.\n")
    print("| Data | Search | Fits | Seconds | Speed-up | Test error | p |")
    print("|---|---|--:|--:|--:|--:|--:|")
    sets = {read.__name__: read for read in (dna, optdigits, letter)}
    for name in names or sets:
        X, y, Z, z = sets[name]()
        some = stratified_order(y, 0)[:rows]
        compare(name, X[some], y[some], Z, z)


if __name__ == "__main__":
    main(*sys.argv[1:])
