import numpy as np
import pandas as pd

GRID = """
[suite]
files = ["data/*.npz"]

[grid]
train_sizes = [0.5, 1.0]
classifiers = [["logistic", "knn", "sklearn.naive_bayes.GaussianNB"]]
combiners = ["mean", "twin", "vote", "max", "naive-bayes"]
cross_validation = 2

[combiners.twin]
base = "mean"
"""


def write_sets(folder, count, splits=2):
    folder.mkdir()
    for k in range(count):
        rng, rows = np.random.default_rng(k), 90 + 12 * k
        y = np.arange(rows) % (2 + k % 2)
        X = rng.normal(size=(rows, 4)) + 0.7 * y[:, None] * rng.normal(size=4)
        test = np.array([np.arange(rows) // 6 % 3 == split for split in range(splits)])
        np.savez(folder / f"set{k}.npz", X=X, y=y, test=test)


def random_losses(sets, methods, decimals=12, seed=0):
    values = np.random.default_rng(seed).normal(0.3, 0.02, (sets, methods))
    values += 0.03 * np.arange(methods) / methods
    names = [f"set{k}" for k in range(sets)], [f"m{k}" for k in range(methods)]
    return pd.DataFrame(values.round(decimals), *names)
