"""Predicting 10,000 rows: a loaded model and `SVM` beside `SVC`, at the same parameters.

python -m tests.benchmarks.predict [TRAINING_ROWS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridcomb import SVM, Features, load_model
from gridcomb.blas import one_blas_thread
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.models.file import save_model
from gridcomb.models.train import Recipe, storable_learner, train_model
from tests.benchmarks.measure import timed
from tests.benchmarks.searches import letter
from tests.public_data import DATA

ROWS, C = 10_000, 8


def tables(rows):
    """Name, training rows and labels, then other rows and labels."""
    X, y, Z, z = letter()
    yield "letter", X[:rows], y[:rows], np.vstack([X, Z])[-ROWS:], np.hstack([y, z])[-ROWS:]
    mnist = load(DataSpec(name="mnist"), DATA)
    X, Z = (Features().fit_transform(part) for part in (mnist.images[:rows], mnist.images[-ROWS:]))
    yield "MNIST features", X, mnist.y[:rows], Z, mnist.y[-ROWS:]


def from_file(X, y, **settings):
    spec = DataSpec(train=(X, y))
    with TemporaryDirectory() as folder:
        model = train_model(load(spec), Recipe(storable_learner("svm-rbf", settings))).model
        save_model(model, path := Path(folder) / "model")
        return load_model(path)


@one_blas_thread()
def main(rows=10_000):
    rows = min(rows, ROWS)  # letter has only 20,000 in all
    print(f"{ROWS:,} rows predicted after training on {rows:,}; one thread, best of three.\n")
    print("| Data | Classifier | Seconds | Speed-up | Error |")
    print("|---|---|--:|--:|--:|")
    for name, X, y, Z, z in tables(rows):
        scaler = StandardScaler().fit(X)
        X, Z, sigma = scaler.transform(X), scaler.transform(Z), (X.shape[1] / 2) ** 0.5
        contenders = {
            "SVC": SVC(C=C, gamma=0.5 / sigma**2).fit(X, y),
            "SVM, one against one": SVM(sigma=sigma, C=C, strategy="ovo").fit(X, y),
            "SVM, one against all": SVM(sigma=sigma, C=C).fit(X, y),
            "model file, one against all": from_file(X, y, sigma=sigma, C=C),
            "model file, searched": from_file(X, y),
        }
        baseline = None
        for kind, fitted in contenders.items():
            labels, seconds = min((timed(fitted.predict, Z) for _ in range(3)), key=lambda r: r[1])
            baseline = baseline or seconds
            figures = f"{seconds:.3f} | {baseline / seconds:.1f} | {np.mean(labels != z):.2%}"
            print(f"| {name} ({X.shape[1]} columns) | {kind} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
