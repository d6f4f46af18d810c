from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split, training_split
from gridcomb.splitting import deal_folds, holdout
from tests.data.helpers import refusal

counts = st.lists(st.integers(4, 40), min_size=2, max_size=6)
seeds = st.integers(0, 2**32 - 1)

Rows = namedtuple("Rows", "train validation test")


def rows_of(one):
    return Rows(one.train, one.validation, one.test)


def splits_of(y, seed=0, repeat=0, **options):
    spec = DataSpec.parse({"train": (np.zeros((len(y), 1)), np.asarray(y)), **options})
    return [rows_of(one) for one in split(load(spec), spec, seed, repeat)]


def sorted_labels(counts):
    return np.repeat(np.arange(len(counts)), counts)


def assert_apart(parts, units):
    held = [set(units[rows].tolist()) for rows in parts]
    assert all(held) and sum(map(len, held)) == len(set(units.tolist())) == len(set.union(*held))


def test_subsets_of_iris_in_file_order_hold_every_class_equally():
    y = load_iris().target
    (parts,) = splits_of(y)
    for size in (6, 30, 60):
        assert np.bincount(y[parts.train[:size]]).tolist() == [size // 3] * 3


@given(counts, seeds)
def test_holdout_is_a_stratified_partition(counts, seed):
    y, k = sorted_labels(counts), len(counts)
    (parts,) = splits_of(y, seed)
    assert_apart(parts, np.arange(len(y)))
    assert sum(map(len, parts)) == len(y)
    assert all(len(set(y[rows[:k]])) == k for rows in parts[:2])
    assert np.abs(np.bincount(y[parts.test], minlength=k) - np.array(counts) / 4).max() < 1.5


@given(counts, seeds, st.integers(2, 5))
def test_folds_test_every_sample_once(counts, seed, k):
    y = sorted_labels(counts)
    folds = splits_of(y, seed, resampling="k-fold", folds=k)
    assert len(folds) == k
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    for fold in folds:
        assert_apart(fold, np.arange(len(y)))
        assert (
            np.abs(np.bincount(y[fold.test], minlength=len(counts)) - np.array(counts) / k).max()
            < 1
        )


def test_leave_one_out_leaves_out_each_sample_or_group():
    y = [0, 1] * 6
    folds = splits_of(y, resampling="leave-one-out")
    assert sorted(fold.test.tolist() for fold in folds) == [[i] for i in range(12)]
    folds = splits_of(y, resampling="leave-one-out", groups=np.arange(12) // 2)
    assert sorted(fold.test.tolist() for fold in folds) == [[i, i + 1] for i in range(0, 12, 2)]


@given(counts, seeds)
def test_bootstrap_copies_stay_in_one_part(counts, seed):
    y = sorted_labels(counts)
    for draw in splits_of(y, seed, resampling="bootstrap", folds=2):
        assert_apart(draw, np.arange(len(y)))
        assert len(draw.train) + len(draw.validation) == len(y)
        assert len(set(y[draw.train])) == len(counts)


def test_bootstrap_tests_on_about_one_in_e():
    draws = splits_of([0, 1] * 1000, resampling="bootstrap")
    assert np.mean([len(draw.test) for draw in draws]) / 2000 == pytest.approx(1 / np.e, abs=0.02)


@given(seeds, st.sampled_from(["holdout", "k-fold", "bootstrap"]), st.booleans())
def test_a_group_stays_in_one_part(seed, resampling, one_class_each):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(18), rng.integers(2, 12, 18))
    y = (groups if one_class_each else np.arange(len(groups))) % 3
    for parts in splits_of(y, seed, groups=groups, resampling=resampling):
        assert_apart(parts, groups)
        assert len(set(y[parts.train])) == 3


def test_splits_follow_seed_and_repeat_alone():
    def drawn(seed, repeat):
        return tuple(np.concatenate(splits_of([0, 1] * 30, seed, repeat)[0]))

    assert drawn(0, 0) == drawn(0, 0)
    assert len({drawn(0, 0), drawn(0, 1), drawn(1, 0)}) == 3


def test_labels_in_any_spelling_give_the_same_split():
    y = np.arange(30) % 3
    drawn = [splits_of(np.array(names)[y])[0] for names in ([0, 1, 2], [3, 7, 11], list("abc"))]
    assert len({tuple(np.concatenate(parts)) for parts in drawn}) == 1


@pytest.mark.parametrize(("validation", "expected"), [(10, 10), (0.25, 15), (1 / 6, 10)])
def test_a_given_test_set_is_kept_whole_and_its_labels_steer_nothing(validation, expected):
    y, X = [0, 1] * 30, np.zeros((4, 1))
    one, other = (
        splits_of(y, test=(X, labels), validation=validation)[0]
        for labels in ([0, 0, 0, 1], [1, 1, 0, 1])
    )
    assert one.test.tolist() == [60, 61, 62, 63] and len(one.validation) == expected
    np.testing.assert_array_equal(np.concatenate(one), np.concatenate(other))


def test_training_one_model_holds_out_no_test_rows():
    spec = DataSpec(train=(np.zeros((24, 1)), [0, 1] * 12))
    assert list(map(len, rows_of(training_split(load(spec), spec, 0)))) == [20, 4, 0]


def test_three_samples_a_class_are_enough():
    y = np.array([0, 1] * 3)
    assert all(sorted(y[rows]) == [0, 1] for rows in splits_of(y)[0])


@pytest.mark.parametrize("resampling", ["holdout", "k-fold", "leave-one-out", "bootstrap"])
@pytest.mark.parametrize("rare", [1, 2])
def test_a_class_too_small_stays_in_training(resampling, rare):
    y = np.array(["a"] * 10 + ["b"] * 10 + ["rare"] * rare)
    for parts in splits_of(y, resampling=resampling):
        assert "rare" in y[parts.train] and "rare" not in y[parts.test]
    (note,) = load(DataSpec(train=(np.zeros((len(y), 1)), y))).notes
    assert f"not tested: class 'rare' ({rare} row" in note


@pytest.mark.parametrize("y", [["a"] * 10 + ["rare"], [0, 0, 0, 1, 1, 1, *range(2, 20)]])
def test_labels_that_leave_too_little_to_test_are_refused(y):
    assert "is too small: it has 1 of the 3" in refusal(splits_of, y)


@given(counts, seeds, st.integers(2, 5))
def test_groups_of_one_are_dealt_as_ungrouped_rows_are(counts, seed, k):
    y = np.random.default_rng(seed).permutation(sorted_labels(counts))
    alone = np.random.default_rng(seed).permutation(len(y))
    np.testing.assert_array_equal(deal_folds(y, k, None, alone), deal_folds(y, k, None))
    np.testing.assert_array_equal(holdout(y, 0.2, seed, alone)[1], holdout(y, 0.2, seed)[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"validation": 500}, "validation = 500"),
        ({"resampling": "k-fold", "folds": 13}, "only 12"),
        ({"groups": [0] * 6 + [1] * 6}, "2 groups are too few"),
        ({"resampling": "k-fold", "test": (np.zeros((2, 1)), [0, 1])}, "comes with one"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(options, cause):
    assert cause in refusal(splits_of, [0, 1] * 6, **options)
