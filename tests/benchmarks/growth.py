"""How a fit's time and memory grow with the samples; one thread, default settings.

python -m tests.benchmarks.growth [SAMPLES ...] [TYPE ...]

The samples are MNIST's training digits and distorted copies of them, as 169 features. The task
is 8 against the rest, so an SVM is one machine's search; all ten take about ten times as long.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gridcomb import Features
from gridcomb.classifiers.table import learner
from gridcomb.classifiers.training import Training
from gridcomb.features.distortion import distorted
from tests.benchmarks.inputs import mnist
from tests.benchmarks.measure import apart, header, peak_megabytes, row, timed

ORIGINALS, VALIDATION = 50_000, 5_000
TYPES = ("mlp", "svm-linear", "svm-rbf", "svm", "svm-approximate")


def fit(name, folder, samples):
    X, y, X_held, y_held = (np.load(folder / f"{k}.npy", mmap_mode="r") for k in range(4))
    parts = X[:samples], y[:samples], X_held[:VALIDATION], y_held[:VALIDATION]
    training, chosen = Training(*map(np.array, parts), 2), learner(name)
    chosen.fit(training.head(200, 200))
    model, seconds = timed(chosen.fit, training)
    wrong = model.profiles(np.array(X_held[VALIDATION:])).argmax(axis=1) != y_held[VALIDATION:]
    return f"{seconds:.1f} s, {peak_megabytes():,.0f} MB, {100 * wrong.mean():.2f}%"


def main(*words):
    types = [word for word in words if not word.isdigit()] or TYPES
    sizes = [int(word) for word in words if word.isdigit()] or [5_000, 50_000, 500_000]
    images, y, rng = mnist().images[:60_000], mnist().y[:60_000], np.random.default_rng(0)
    y = (y == 8).astype(int)
    features, copies = Features().fit(images[:ORIGINALS]), -(-max(sizes) // ORIGINALS)
    stacks = (
        distorted(images[:ORIGINALS], rng) if k else images[:ORIGINALS] for k in range(copies)
    )
    X = np.vstack([features.transform(stack) for stack in stacks])
    arrays = (
        X,
        np.tile(y[:ORIGINALS], copies),
        features.transform(images[ORIGINALS:]),
        y[ORIGINALS:],
    )
    print("Seconds, peak memory, and error on 5,000 other training digits.\n")
    header("Classifier", *(f"{size:,}" for size in sizes))
    with TemporaryDirectory() as folder:
        for k, array in enumerate(arrays):
            np.save(Path(folder, f"{k}.npy"), array)
        for name in types:
            row(name, *(apart(fit, name, Path(folder), size) for size in sizes))


if __name__ == "__main__":
    main(*sys.argv[1:])
