"""`svm_path`, and one `SVM` at fixed parameters, beside their peers; one thread each.

python -m tests.benchmarks.svm [path | fixed] [CASE ...], with cases like mnist-23:10000

ThunderSVM runs where it is installed and the rows are at most 10,000.
"""

import sys
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from tests.benchmarks.inputs import problem
from tests.benchmarks.measure import Measured, apart, header, peak_megabytes, row, timed

SMALL = ["mnist-23:1000", "mnist-169:1000", "mnist-784:1000", "dna:1000", "mfeat:1000"]
LARGE = [
    *("mnist-23:10000", "mnist-169:10000", "mnist-784:10000", "letter:10000"),
    *("mnist-23:10000:0.1", "mnist-169:10000:0.1", "mnist-23:50000", "mnist-169:50000"),
    "mnist-784:50000",
]
FIXED = ["mnist-23:10000", "mnist-169:10000", "mnist-784:10000", "letter:10000", "mnist-169:50000"]
POSITIVE = 8  # against the rest; the last class where there are fewer


def candidates(width):
    """Ten steps as a search takes them: sigma up and down, then C, then sigma finely."""
    sigma = (width / 2) ** 0.5
    widths = [(sigma * k, 8) for k in (1, 1.41, 2, 0.71, 0.5)]
    return [*widths, *((sigma, C) for C in (32, 128, 2)), *((sigma * k, 8) for k in (1.17, 0.83))]


def peer(name, sigma, C):
    if name == "SVC":
        from sklearn.svm import SVC

        return SVC(C=C, gamma=0.5 / sigma**2, cache_size=1000)
    if name == "thundersvm":
        from thundersvm import SVC

        return SVC(C=C, gamma=0.5 / sigma**2, max_mem_size=2000, n_jobs=1)
    from sklearnex.svm import SVC

    return SVC(C=C, gamma=0.5 / sigma**2, cache_size=1000, n_jobs=1)


def path_by(side, X, y, Z):
    steps = candidates(X.shape[1])
    if side == "gridcomb":
        from gridcomb import svm_path

        return svm_path(X, y, Z, steps)
    if side != "precomputed":
        return np.array([peer(side, *step).fit(X, y).decision_function(Z) for step in steps])
    from sklearn.metrics import euclidean_distances
    from sklearn.svm import SVC

    among, across = (euclidean_distances(rows, X, squared=True) for rows in (X, Z))
    found, last = [], None
    for sigma, C in steps:
        if sigma != last:
            K, last = np.exp(among * np.float32(-0.5 / sigma**2)).astype(float), sigma
        svm = SVC(C=C, kernel="precomputed").fit(K, y)
        values = np.exp(across[:, svm.support_] * np.float32(-0.5 / sigma**2))
        found.append(values @ svm.dual_coef_[0].astype(np.float32) + svm.intercept_)
    return np.array(found)


def fixed_by(side, X, y, Z):
    sigma = (X.shape[1] / 2) ** 0.5
    if side == "gridcomb":
        from gridcomb import SVM

        svm = SVM(sigma=sigma, C=8, strategy="ovo", n_jobs=1)
    else:
        svm = peer(side, sigma, 8)
    fitting = timed(svm.fit, X, y)[1]
    return fitting, *timed(svm.predict, Z)


def measure(work, side, X, y, Z):
    """Imports and compiled code are loaded first, on a few rows. Short runs are the best of 3."""
    work(side, X[:200], y[:200], Z[:10])
    with threadpool_limits(1):
        runs = [timed(work, side, X, y, Z)]
        runs += [timed(work, side, X, y, Z) for _ in range(2 * (runs[0][1] < 2))]
    return Measured(*min(runs, key=lambda run: run[1]), peak_megabytes())


def load(case):
    name, rows, *noise = case.split(":")
    return problem(name, int(rows), *map(float, noise))


def path(cases):
    print("Ten candidates. A peer is left out where it needs minutes, or a 20 GB matrix.\n")
    peers = "intelex", "SVC", "precomputed", "thundersvm"
    header("Case", "gridcomb, s", *peers, "MB: ours, intelex", "Error, %: both", "Difference")
    ratios = {}
    for case in cases:
        X, y, Z, z = load(case)
        y, z = (np.where(labels == min(POSITIVE, y.max()), 1, -1) for labels in (y, z))
        left_out = {
            "SVC": len(X) * X.size > 5e11 or X.shape == (10_000, 784),
            "precomputed": len(X) > 10_000,
            "thundersvm": len(X) > 10_000 or not find_spec("thundersvm"),
        }
        sides = ["gridcomb", *(name for name in peers if not left_out.get(name))]
        found = {side: apart(measure, path_by, side, X, y, Z) for side in sides}
        ours, reference = found.pop("gridcomb"), found.get("SVC", found["intelex"])
        times = {name: one.seconds / ours.seconds for name, one in found.items()}
        ratios[case] = min(times.values())
        row(
            case,
            f"{ours.seconds:.3f}",
            *(f"{times[name]:.1f}×" if name in times else "-" for name in peers),
            f"{ours.megabytes:.0f}, {found['intelex'].megabytes:.0f}",
            ", ".join(f"{100 * np.mean(one.value * z <= 0):.2f}" for one in (ours, reference)),
            f"{np.abs(ours.value - reference.value).max():.4f}",
        )
    for title, group in ("1,000 samples", SMALL), ("10,000 and 50,000 samples", LARGE):
        if some := [ratios[case] for case in group if case in ratios]:
            mean, least = geometric_mean(some), min(some)
            print(
                f"\n{title}: {mean:.1f}× the fastest peer (geometric mean), {least:.1f}× at least."
            )


def fixed(cases):
    print("One against one, at fixed parameters, beside scikit-learn-intelex.\n")
    header("Case", "fit, s", "ratio", "predict, s", "ratio", "MB: both", "Error, %: both")
    for case in cases:
        X, y, Z, z = load(case)
        both = [apart(measure, fixed_by, side, X, y, Z) for side in ("gridcomb", "intelex")]
        (fit, _, predict), (their_fit, _, their_predict) = (one.value for one in both)
        row(
            case,
            *(f"{fit:.3f}", f"{their_fit / fit:.1f}×"),
            *(f"{predict:.3f}", f"{their_predict / predict:.1f}×"),
            ", ".join(f"{one.megabytes:.0f}" for one in both),
            ", ".join(f"{100 * np.mean(one.value[1] != z):.2f}" for one in both),
        )


def main(part=None, *cases):
    parts = {"path": partial(path, cases or SMALL + LARGE), "fixed": partial(fixed, cases or FIXED)}
    for name in [part] if part else parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main(*sys.argv[1:])
