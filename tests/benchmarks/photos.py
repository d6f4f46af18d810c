"""A default model of MNIST on generated scans and photos: its accuracy, and its speed on one core.

    python -m tests.benchmarks.photos [--model FILE] [--pictures 1000]

The pictures show the first test digits. The time runs from files to labels. Without a model, one is
trained first, which takes some minutes.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
from scipy.stats import binomtest

from gridcomb import load_model
from gridcomb.blas import one_blas_thread
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from tests.photos import write_photos
from tests.public_data import DATA

CASES = [  # name, scene, shape, and the share of the pictures that it gets
    ("Scans, 480 × 360", "scan", (360, 480), 1),
    ("Photos, 480 × 360", "photo", (360, 480), 1),
    ("Photos of a failing pen", "worn", (360, 480), 0.5),
    ("Photos on lined paper", "lines", (360, 480), 0.5),
    ("Photos with all faults mixed", "harsh", (360, 480), 0.5),
    ("Photos, 12 megapixels", "photo", (3000, 4000), 0.005),
]


def report(name, model, samples, y):
    right = int(np.sum(model.predict(samples) == y))
    low, high = binomtest(right, len(y)).proportion_ci(method="wilson")
    seconds = min(repeat(partial(model.predict, samples), number=1, repeat=2))
    accuracy = f"{right / len(y):.2%} ({low:.1%} to {high:.1%})"
    print(f"| {name} | {len(y):,} | {accuracy} | {len(y) / seconds:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--pictures", type=int, default=1000)
    args = parser.parse_args()
    mnist = load(DataSpec(name="mnist"), DATA)
    images, y = mnist.images[-mnist.n_test :], mnist.y[-mnist.n_test :]
    with TemporaryDirectory() as folder:
        path = args.model or Path(folder) / "model"
        if args.model is None:
            train = [sys.executable, "-m", "gridcomb", "train", "mnist", path, "--data", DATA]
            subprocess.run(train, check=True)
        model = load_model(path)
        print("| Pictures | Count | Right (95% interval) | A second |\n|---|--:|--:|--:|")
        with one_blas_thread():
            report("All test digits", model, images, y)
            report("The digits pictured", model, images[: args.pictures], y[: args.pictures])
            for name, scene, shape, share in CASES:
                some = slice(max(1, round(share * args.pictures)))
                pictures = write_photos(Path(folder) / name, images[some], scene, shape=shape)
                report(name, model, pictures, y[some])


if __name__ == "__main__":
    main()
