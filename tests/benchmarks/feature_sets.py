"""Cross-validated errors of candidates for the default feature sets, on several scripts.

    python -m tests.benchmarks.feature_sets [--fashion FOLDER]

Only training images are used. Each figure is the error in %, over three draws of five folds, of a
Gaussian SVM with C = 10: on the sets joined, and with a member for each set under the sum rule.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.svm import SVC

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.features.table import extract, feature_sets
from tests.benchmarks.inputs import THESIS_SETS
from tests.public_data import DATA

GRADIENTS = ["gradient", "gradient-normalized"]
CANDIDATES = [
    list(THESIS_SETS),
    GRADIENTS,
    [*GRADIENTS, "pooled"],
    [*GRADIENTS, "kirsch"],
    [*GRADIENTS, "profiles"],
    [*GRADIENTS, "rings"],
    [*GRADIENTS, "raw"],
    [*GRADIENTS, "pooled", "kirsch"],
    [*GRADIENTS, "profiles", "kirsch"],
    [*GRADIENTS, "pooled", "raw"],
]


def scripts(fashion):
    def first(count, folder=DATA, **source):
        dataset = load(DataSpec(**source), folder)
        return dataset.images[:count], dataset.y[:count]

    small = load_digits()
    pixels = np.loadtxt(DATA / "mfeat" / "mfeat-pix.csv", delimiter=",", skiprows=1)[::2]
    yield "MNIST 300", *first(300, name="mnist")
    yield "MNIST 2,000", *first(2000, name="mnist")
    yield "8 × 8 digits", *first(1000, train=(small.images, small.target))
    yield "optdigits", *first(1000, train=DATA / "optdigits" / "optdigits-orig.tra.gz")
    yield "mfeat", *first(1000, train=(pixels[:, :-1].reshape(-1, 16, 15), pixels[:, -1]))
    yield "latin", *first(520, train=DATA / "latin")
    if fashion:
        yield "Fashion 2,000", *first(2000, fashion, name="fashion-mnist")


def errors(images, y):
    """(candidate, joined or combined)."""
    sets = feature_sets(sorted({name for names in CANDIDATES for name in names}))
    tables = extract(images, sets)
    folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(y, y))
    wrong = np.zeros((len(CANDIDATES), 2))
    for train, held in folds:
        distances = {}
        for one, table in zip(sets, tables, strict=True):
            scaler, scaled = one.fit(table[train], y[train], None)
            distances[one.base] = euclidean_distances(scaler(table), scaled, squared=True)

        def votes(distance, train=train, held=held):
            kernel = np.exp(-distance / distance[train].mean())
            svm = SVC(C=10, kernel="precomputed", decision_function_shape="ovo")
            pairs = svm.fit(kernel[train], y[train]).decision_function(kernel[held])
            # A class is as strong as its weakest duel.
            duels = np.full((len(held), y.max() + 1, y.max() + 1), np.inf)
            first, second = np.triu_indices(y.max() + 1, 1)
            duels[:, first, second], duels[:, second, first] = pairs, -pairs
            return duels.min(axis=2)

        members = {name: votes(distance) for name, distance in distances.items()}
        for k, names in enumerate(CANDIDATES):
            joined = votes(sum(distances[name] for name in names))
            for j, supports in enumerate([joined, sum(members[name] for name in names)]):
                wrong[k, j] += (supports.argmax(axis=1) != y[held]).sum()
    return 100 * wrong / (3 * len(y))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fashion", type=Path, help="a folder of Fashion-MNIST's files")
    found = {name: errors(images, y) for name, images, y in scripts(parser.parse_args().fashion)}
    print(f"| Sets | {' | '.join(found)} |\n|---|{'--:|' * len(found)}")
    for k, names in enumerate(CANDIDATES):
        cells = [f"{one[k, 0]:.2f}, {one[k, 1]:.2f}" for one in found.values()]
        print(f"| {', '.join(names)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
