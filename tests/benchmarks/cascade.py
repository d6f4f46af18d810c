"""The cascade beside its own SVM, and beside scikit-learn's SVC on the same features.

    python -m tests.benchmarks.cascade [--sets mnist optdigits latin] [--train 50000]
        [--repeats 5] [--keep DIR] [--no-svc]

One thread. Times are the least of the repeats. SVC gets the same rows, sigma and C, and is timed
on the first 1,000 test images. `--keep` saves each fit in DIR, or takes it from there.
"""

import argparse
import gzip
import pickle
import re
import time
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gridcomb.classifiers.cascade.fit import CascadeOptions, fit_cascade
from gridcomb.classifiers.cascade.three_stages import classifiers_of, gates_of
from gridcomb.classifiers.training import Training
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split
from tests.classifiers import problems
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

    return problems.held_out(*read("tra"), n_classes=10, seed=0), *read("windep")


def fastest(function, repeats):
    def once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def fitted(training, kept):
    """The cascade, and the seconds that its fit took: NaN for one that was kept."""
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes()), np.nan
    start = time.perf_counter()
    model = fit_cascade(training, CascadeOptions())
    seconds = time.perf_counter() - start
    if kept:
        kept.write_bytes(pickle.dumps(model))
    return model, seconds


def svc_rate(model, training, images, repeats):
    sigma, C = classifiers_of(model)[-1].parameters[0]
    svc = SVC(C=C, gamma=0.5 / sigma**2, cache_size=1000)
    svc.fit(model.input(-1, training.X), training.y)
    return len(images) / fastest(lambda: svc.predict(model.input(-1, images)), repeats)


def measure(name, model, fitting, training, images, y, repeats, with_svc):
    """A row for each stage, and the figures of the whole."""
    n, final, gates = len(y), classifiers_of(model)[-1], gates_of(model)
    reports = [model.stages(images, y, np.ones(len(y), bool)) for _ in range(repeats + 1)]
    report = min(reports, key=lambda rows: sum(row.classifier_seconds for row in rows))
    classifying = sum(row.classifier_seconds for row in report)
    stages = [
        f"| {name} | {row.name} | {row.share:.1%} | {row.error:.2%} "
        f"| {1e6 * row.feature_seconds / n:.2f} | {1e6 * row.classifier_seconds / n:.2f} |"
        for row in report
    ]

    X = model.input(-1, images)
    wrong, svm_wrong = model.profiles(images).argmax(axis=1) != y, final.predict(X) != y
    lost, won = int(np.sum(wrong & ~svm_wrong)), int(np.sum(svm_wrong & ~wrong))
    svm_seconds = fastest(lambda: final.predict(X), repeats)
    rate = n / fastest(lambda: model.profiles(images).argmax(axis=1), repeats)
    theirs = svc_rate(model, training, images[:SVC_IMAGES], repeats) if with_svc else np.nan
    return stages, {
        "Training images": f"{len(training.y):,}",
        "Seconds to fit": f"{fitting:.1f}",
        "Gates, k": f"{gates.first:.3f}, {gates.second:.3f}, {gates.k}",
        "Test error": f"{wrong.mean():.2%}",
        "Its SVM's": f"{svm_wrong.mean():.2%}",
        "McNemar p": f"{binomtest(lost, lost + won).pvalue if lost + won else 1:.2f}",
        "Classification, against its SVM": f"{svm_seconds / classifying:.1f}×",
        "Images a second, pixels to labels": f"{rate:,.0f}",
        "The same, against SVC.predict": f"{rate / theirs:.1f}×",
    }


def main():
    readers = {read.__name__: read for read in (mnist, optdigits, latin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=readers, default=list(readers))
    parser.add_argument("--train", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--svc", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    stages, figures = {}, {}
    for name in args.sets:
        training, images, y = readers[name](DATA / readers[name].__name__)
        training = training.head(args.train, len(training.y_val))
        with threadpool_limits(1):
            kept = args.keep and args.keep / f"{name}-{len(training.y)}.pickle"
            fit = fitted(training, kept)
            stages[name], figures[name] = measure(
                name, *fit, training, images, y, args.repeats, args.svc
            )
    print("| | " + " | ".join(figures) + " |\n|---|" + "--:|" * len(figures))
    for figure in figures[args.sets[0]]:
        print(f"| {figure} | " + " | ".join(own[figure] for own in figures.values()) + " |")
    print("\n| Data | Stage | Share | Error | Features, µs a test image | Classifier, µs |")
    print("|---|---|--:|--:|--:|--:|")
    print("\n".join(row for rows in stages.values() for row in rows))


if __name__ == "__main__":
    main()
