import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import cross_validated, split
from tests.data.helpers import read, refusal

RNG = np.random.default_rng(0)
NOISE = {
    "decimals": RNG.normal(size=(300, 8)),
    "two columns": RNG.normal(size=(300, 2)),
    "flags": RNG.integers(2, size=(300, 14)),
    "holes": np.where(RNG.random((300, 8)) < 0.2, np.nan, RNG.normal(size=(300, 8))),
}


@pytest.mark.parametrize("resampling", ["holdout", "k-fold", "bootstrap"])
@pytest.mark.parametrize("kind", NOISE)
def test_copies_stay_in_one_part_so_noise_scores_as_noise(kind, resampling):
    origin = np.random.default_rng(1).permutation(np.repeat(np.arange(300), 4))
    y = np.random.default_rng(2).integers(2, size=300)[origin]
    spec = DataSpec(train=(NOISE[kind][origin], y), resampling=resampling)
    dataset = load(spec)
    assert dataset.notes[0].startswith("1,200 rows are copies of")
    one, X = split(dataset, spec, 0)[0], np.nan_to_num(dataset.views["raw"])
    for a, b in itertools.combinations([one.train, one.validation, one.test], 2):
        assert not set(origin[a]) & set(origin[b])
    folded = cross_validated(dataset, one, 5, 0)
    assert pd.Series(folded.folds).groupby(origin[folded.train]).nunique().max() == 1
    nearest = KNeighborsClassifier(1).fit(X[one.train], y[one.train])
    assert nearest.score(X[one.test], y[one.test]) < 0.7


BY_CHANCE = {
    "three flags": RNG.integers(2, size=(2000, 3)),
    "eight flags": RNG.integers(2, size=(2000, 8)),
    "ratings": RNG.integers(5, size=(2000, 5)),
    "dummies": np.hstack([np.eye(k)[RNG.integers(k, size=2000)] for k in (12, 6)]),
    "one measurement": RNG.normal(size=(2000, 1)).round(2),
    "a usual row": RNG.normal(size=(2000, 30)) * (RNG.random((2000, 1)) < 0.6),
}


@pytest.mark.parametrize("kind", BY_CHANCE)
def test_rows_that_repeat_by_chance_are_split_as_independent(kind):
    assert read((BY_CHANCE[kind], np.arange(2000) % 2)).groups is None


def test_a_few_copies_merge_the_groups_that_hold_them():
    X = NOISE["decimals"].copy()
    X[299] = X[0]
    groups = read((X, np.arange(300) % 2), groups=np.arange(300) // 30).groups
    assert groups[0] == groups[299] and len(set(groups)) == 9
    assert len(set(read((X, np.arange(300) % 2)).groups)) == 299
    X[::30] = X[0]
    assert len(set(read((X, np.arange(300) % 2), groups=np.arange(300) // 30).groups)) == 10
    X[100:] = X[np.random.default_rng(0).integers(100, size=200)]
    assert "run across" in refusal(read, (X, np.arange(300) % 2), groups=np.arange(300) // 30)


def test_test_rows_that_occur_in_training_are_counted():
    X, y = NOISE["decimals"], np.arange(300) % 2
    dataset = read((X[:200], y[:200]), test=(X[170:], y[170:]))
    assert dataset.notes == ("30 of the 130 test rows also occur in the training data.",)


def test_a_table_of_square_images_gets_a_hint():
    X, y = load_digits(return_X_y=True)
    assert "--image-shape 8x8" in read((X, y)).notes[0]
    for other in X[:, RNG.permutation(64)], RNG.normal(size=X.shape).cumsum(axis=1):
        assert "image" not in " ".join(read((other, y)).notes)
