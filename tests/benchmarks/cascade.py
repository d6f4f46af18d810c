"""The cascade beside its own SVM, and beside scikit-learn's SVC on the same features.

    python -m tests.benchmarks.cascade [--sets mnist optdigits latin] [--train 50000] [--repeats 5]

One thread. Times are the least of the repeats. SVC gets the same rows, sigma and C, and is timed
on the first 1,000 test images.
"""

import argparse
import gzip
import re
import time

import numpy as np
from scipy.stats import binomtest
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gridcomb.classifiers.cascade.fit import CascadeOptions, fit_cascade
from gridcomb.classifiers.training import Training
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split
from tests.public_data import DATA

SVC_IMAGES = 1000


def _parts(spec, folder=None):
    dataset = load(spec, folder)
    (one,) = split(dataset, spec, seed=0)
    train, validation, test = one.train, one.validation, one.test
    X, y = dataset.images, dataset.y
    training = Training(X[train], y[train], X[validation], y[validation], len(dataset.classes))
    return training, X[test], y[test]


def mnist(folder):
    return _parts(DataSpec(name="mnist", validation=10_000), folder)


def latin(folder):
    return _parts(DataSpec(train=folder))


def optdigits(folder):
    """The 32 x 32 text bitmaps; the test digits are by other writers."""

    def read(part):
        text = gzip.decompress((folder / f"optdigits-orig.{part}.gz").read_bytes()).decode()
        pixels = "".join(re.findall(r"^[01]{32}", text, re.MULTILINE)).encode()
        images = (np.frombuffer(pixels, np.uint8) - ord("0")).reshape(-1, 32, 32) * 255
        return images, np.array(re.findall(r"^ (\d)\s*$", text, re.MULTILINE), int)

    return Training.held_out(*read("tra"), n_classes=10, seed=0), *read("windep")


def fastest(function, repeats):
    def once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def measure(name, training, images, y, repeats):
    """A row for each stage, and the figures of the whole."""
    start = time.perf_counter()
    model = fit_cascade(training, CascadeOptions())
    fitting, n = time.perf_counter() - start, len(y)
    reports = [model.stages(images, y, np.ones(len(y), bool)) for _ in range(repeats + 1)]
    report = min(reports, key=lambda rows: sum(row.classifier_seconds for row in rows))
    classifying = sum(row.classifier_seconds for row in report)
    stages = [
        f"| {name} | {row.name} | {row.share:.1%} | {row.error:.2%} "
        f"| {1e6 * row.feature_seconds / n:.2f} | {1e6 * row.classifier_seconds / n:.2f} |"
        for row in report
    ]

    X = model.full(images)
    wrong, svm_wrong = model.predict(images) != y, model.final.predict(X) != y
    lost, won = int(np.sum(wrong & ~svm_wrong)), int(np.sum(svm_wrong & ~wrong))
    svm_seconds = fastest(lambda: model.final.predict(X), repeats)
    rate = n / fastest(lambda: model.predict(images), repeats)
    sigma, C = model.final.parameters[0]
    svc = SVC(C=C, gamma=0.5 / sigma**2, cache_size=1000).fit(model.full(training.X), training.y)
    some = images[:SVC_IMAGES]
    svc_rate = len(some) / fastest(lambda: svc.predict(model.full(some)), repeats)
    return stages, {
        "Training images": f"{len(training.y):,}",
        "Seconds to fit": f"{fitting:.1f}",
        "Gates, k": f"{model.gates.first:.3f}, {model.gates.second:.3f}, {model.gates.k}",
        "Test error": f"{wrong.mean():.2%}",
        "Its SVM's": f"{svm_wrong.mean():.2%}",
        "McNemar p": f"{binomtest(lost, lost + won).pvalue if lost + won else 1:.2f}",
        "Classification, against its SVM": f"{svm_seconds / classifying:.1f}×",
        "Images a second, pixels to labels": f"{rate:,.0f}",
        "The same, against SVC.predict": f"{rate / svc_rate:.1f}×",
    }


def main():
    readers = {read.__name__: read for read in (mnist, optdigits, latin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=readers, default=list(readers))
    parser.add_argument("--train", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    stages, figures = {}, {}
    for name in args.sets:
        training, images, y = readers[name](DATA / name)
        training = training.head(args.train, len(training.y_val))
        with threadpool_limits(1):
            stages[name], figures[name] = measure(name, training, images, y, args.repeats)
    print("| | " + " | ".join(figures) + " |\n|---|" + "--:|" * len(figures))
    for figure in figures[args.sets[0]]:
        print(f"| {figure} | " + " | ".join(own[figure] for own in figures.values()) + " |")
    print("\n| Data | Stage | Share | Error | Features, µs a test image | Classifier, µs |")
    print("|---|---|--:|--:|--:|--:|")
    print("\n".join(row for rows in stages.values() for row in rows))


if __name__ == "__main__":
    main()
