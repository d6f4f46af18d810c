"""Profiles of four SVMs on MNIST, from disjoint parts of its training file."""

import numpy as np

from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.training import Training
from gridcomb.data.readers.files import read_bytes
from gridcomb.data.readers.idx import idx_labels, parse_idx
from gridcomb.features.table import extract, feature_set
from gridcomb.splitting import stratified_order
from tests.public_data import DATA

FEATURES = ("projections", "profiles", "rings", "kirsch")


def mnist_profiles(train=2000, validation=10_000, test=10_000):
    """Validation profiles and labels, then those of further rows for scoring."""
    (path,) = (DATA / "mnist").glob("train-images*")
    images, y = parse_idx(path, read_bytes(path)), idx_labels(path).astype(int)
    rows = stratified_order(y, 0)[: train + validation + test]
    images, y, end = images[rows], y[rows], train + validation
    members = []
    for X in extract(images, [feature_set(name) for name in FEATURES]):
        X = (X - X[:train].mean(0)) / X[:train].std(0).clip(1e-6)
        training = Training(X[:train], y[:train], X[train:end], y[train:end], 10)
        members.append(fit_svm(training, SVMOptions()).profiles(X[train:]))
    profiles = np.stack(members, axis=1)
    return profiles[:validation], y[train:end], profiles[validation:], y[end:]
