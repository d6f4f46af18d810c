import numpy as np
import pytest

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split
from tests.data.helpers import read, refusal, text_of, write

X, Y = np.random.default_rng(0).normal(size=(24, 2)), np.arange(24) % 2
ROWS = [[0, 1, 2, 3], [4, 9, 22, 23]]
MASK = np.array([np.isin(np.arange(24), rows) for rows in ROWS])


def rows_tested(**options):
    spec = DataSpec.parse(options)
    dataset = load(spec)
    splits = [split(dataset, spec, 0, repeat)[0] for repeat in range(len(dataset.published))]
    for one in splits:
        assert sorted([*one.train, *one.validation, *one.test]) == list(range(len(dataset.y)))
    return [one.test.tolist() for one in splits]


def test_splits_come_as_an_array_a_file_or_values(tmp_path):
    np.savez(path := tmp_path / "a.npz", A=X, B=-X, y=Y, test=MASK)
    np.save(tmp_path / "s.npy", ROWS)
    files = [tmp_path / "s.npy", write(tmp_path / "s.txt", text_of(ROWS))]
    for splits in None, "test", ROWS, MASK, MASK.astype(int), *files:
        assert rows_tested(train=path, splits=splits) == ROWS
    assert "2 splits" in read(path).notes[0]
    plain = read(path, splits=False)
    assert list(plain.views) == ["A", "B"] and plain.published is None
    assert "`repeats`" in refusal(split, read(path), DataSpec(train=path), 0, 2)


def test_splits_count_the_rows_of_the_file_with_those_that_have_no_label():
    y = np.where(np.arange(24) == 1, np.nan, Y)
    assert rows_tested(train=(X, y), splits=ROWS) == [[0, 1, 2], [3, 8, 21, 22]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"splits": [[0, 24]]}, "split 1 must mark some"),
        ({"splits": "folds"}, "unknown array"),
        ({"splits": ROWS, "groups": np.arange(24) // 4}, "split 2 divides a group"),
        ({"splits": ROWS, "resampling": "k-fold"}, "in place of"),
        ({"tests": {"a": (X, Y)}, "test": (X, Y)}, "in place of"),
    ],
)
def test_splits_that_cannot_be_used_are_refused(options, cause):
    assert cause in refusal(read, (X, Y), **options)


def test_several_test_sets_follow_one_another():
    tests = {"near": (X[12:16], Y[12:16]), "far": (X[16:], Y[16:])}
    dataset = read((X[:12], Y[:12]), tests=tests, groups=np.arange(24) // 2)
    assert dataset.test_sets == {"near": 4, "far": 8} and dataset.n_test == 12
    np.testing.assert_array_equal(dataset.views["raw"], X.astype(np.float32))
    assert dataset.groups.tolist() == (np.arange(24) // 2).tolist()
