"""`SVM()`, search included, beside one fit by each peer; and the approximate SVM. One thread.

python -m tests.benchmarks.large [CASE ...] [thundersvm] [thesis]

A case is one of CASES, or `million`. The peers fit once, at the parameters that `SVM()` found.
`thesis` adds each class's own walk, which takes minutes, and tests the difference in error.
"""

import sys

import numpy as np
from scipy.stats import binomtest
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from gridcomb import SVM
from gridcomb.classifiers.table import learner
from tests.benchmarks.inputs import Problem, mnist, overlapping, problem
from tests.benchmarks.measure import apart, header, peak_megabytes, row, timed
from tests.benchmarks.svm import peer
from tests.classifiers import problems


def pixels():
    X, y = mnist().images.reshape(70_000, -1) / np.float32(255), mnist().y
    return Problem(X[:60_000], y[:60_000], X[60_000:], y[60_000:])


def clusters():
    X, y = make_classification(
        60_000,
        50,
        n_informative=15,
        n_classes=5,
        n_clusters_per_class=3,
        flip_y=0.05,
        random_state=0,
    )
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    return Problem(X[:50_000], y[:50_000], X[50_000:], y[50_000:])


# The search was developed on the first two. The others were not looked at.
CASES = {
    "pixels": pixels,
    "overlapping": lambda: overlapping(100_000),
    "clusters": clusters,
    "projections": lambda: problem("mnist-23", 50_000),
}


def fit(estimator, case):
    """The seconds, the memory, each evaluation row's mistake, and the parameters of ours."""
    X, y, Z, z = case
    estimator = estimator if isinstance(estimator, SVM) else peer(*estimator)
    with threadpool_limits(1):
        estimator.fit(X[:200], y[:200])
        seconds = timed(estimator.fit, X, y)[1]
    found = getattr(estimator, "parameters_", [None])[0]
    return seconds, peak_megabytes(), estimator.predict(Z) != z, found


def searched(names, others):
    header("Data", "Fit", "Seconds", "`SVM()` over it", "MB", "Error", "p, against `SVM()`")
    for name in names:
        case = CASES[name]()
        ours = apart(fit, SVM(), case)
        sides = {"`SVM()`": ours}
        for other in others:
            walk = SVM(search="thesis", validation=0.2)
            sides[other] = apart(fit, walk if other == "thesis" else (other, *ours[3]), case)
        for side, (seconds, megabytes, wrong, _) in sides.items():
            differ = wrong != ours[2]
            p = binomtest(wrong[differ].sum(), differ.sum()).pvalue if differ.any() else 1
            row(
                f"{name}, {len(case.X):,} × {case.X.shape[1]}",
                *(side, f"{seconds:.1f}", f"{ours[0] / seconds:.2f}", f"{megabytes:,.0f}"),
                *(f"{wrong.mean():.2%}", f"{p:.2g}"),
            )


def million():
    (X, y, Z, z), chosen = overlapping(1_000_000), learner("svm-approximate")
    chosen.fit(problems.held_out(X[:200], y[:200], 3, 0))
    with threadpool_limits(1):
        model, seconds = timed(lambda: chosen.fit(problems.held_out(X, y, 3, 0), refit=True))
    error = np.mean(model.profiles(Z).argmax(axis=1) != z)
    return f"{seconds:.0f} s, {peak_megabytes():,.0f} MB, error {error:.2%}"


def main(*words):
    others = ["intelex", *(word for word in words if word in ("thundersvm", "thesis"))]
    cases = [word for word in words if word not in others] or [*CASES, "million"]
    if names := [case for case in cases if case != "million"]:
        searched(names, others)
    if "million" in cases:
        print(f"\n`svm-approximate`, 1,000,000 × 20 overlapping, with search: {apart(million)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
