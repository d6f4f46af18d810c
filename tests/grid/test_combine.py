"""`gridcomb.combine`, and above all which column it takes for which label."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import gridcomb
from gridcomb.data.outputs import Outputs, aligned
from gridcomb.grid.matching import check_order, columns_of
from tests.grid.studies import NAMES, assert_same, assert_whole


def outputs(seed, n=90, classes=3):
    rng = np.random.default_rng(seed)
    y = np.sort(rng.integers(classes, size=n))
    return softmax(rng.normal(size=(n, 3, classes)) + 1.7 * np.eye(classes)[y, None], axis=2), y


(HELD, Y_HELD), (TEST, Y_TEST) = outputs(0), outputs(1)


def combine(held=HELD, test=TEST, labels=NAMES, **options):
    options = {"combiners": ["mean", "naive-bayes"], "workers": 1} | options
    return gridcomb.combine(held, labels[Y_HELD], test, labels[Y_TEST], **options)


def test_errors_are_those_of_the_rules_and_a_kept_run_opens(tmp_path):
    results = combine(out=tmp_path / "out", ensembles="all")
    assert_whole(results)
    trained = gridcomb.combiner("naive-bayes").fit(HELD, Y_HELD).predict(TEST)
    expected = [np.mean(said != Y_TEST) for said in (TEST.mean(axis=1).argmax(axis=1), trained)]
    assert results.error.squeeze().values[-1].tolist() == expected
    members = np.mean(TEST.argmax(axis=2) != Y_TEST[:, None], axis=0)
    assert results.member_error.squeeze().values.tolist() == members.tolist()
    assert (gridcomb.open_run(tmp_path / "out").predictions().truth == NAMES[Y_TEST]).all()


def test_frames_are_matched_by_header_and_members_by_name():
    def frames(profiles, orders):
        return {
            f"member{k + 1}": pd.DataFrame(profiles[:, k], columns=NAMES).iloc[:, order]
            for k, order in orders.items()
        }

    held = frames(HELD, {0: [0, 1, 2], 1: [2, 0, 1], 2: [1, 0, 2]})
    assert_same(combine(held, frames(TEST, {2: [2, 1, 0], 0: [1, 2, 0], 1: [0, 1, 2]})), combine())


@pytest.mark.parametrize(
    ("labels", "header", "stated", "expected"),
    [
        ([11, 3, 7], None, None, [3, 7, 11]),
        ([1, -1], ["0", "1"], None, [-1, 1]),
        ([1, 2, 3], ["0", "1", "2"], None, [1, 2, 3]),
        ([0, 1, 2], ["V1", "V2", "V3"], None, [0, 1, 2]),
        ([1, 2, 10], ["1", "10", "2"], None, [1, 10, 2]),
        ([0, 1, 10], ["p10", "p0", "p1"], None, [10, 0, 1]),
        ([0, 1], ["1.0", "0.0"], None, [1, 0]),
        ([0, 1], ["healthy", "ill"], None, [0, 1]),
        (["cat", "dog"], ["dog_prob", "cat_prob"], None, ["dog", "cat"]),
        (["cat", "dog"], ["P(Dog)", "P(Cat)"], None, ["dog", "cat"]),
        (["male", "female"], ["p_male", "p_female"], None, ["male", "female"]),
        (["cat", "dog"], ["p_dog", "p_elk", "p_cat"], None, ["dog", "elk", "cat"]),
        (["cat", "dog"], ["chien", "chat"], ["dog", "cat"], ["dog", "cat"]),
        ([3, 7], None, ["7", "5", "3"], [7, 5, 3]),
    ],
)
def test_columns_get_their_labels(labels, header, stated, expected):
    given = Outputs(np.empty((0, 2, len(expected))), ["a", "b"], header)
    classes, y = columns_of(np.array(labels), given, stated)
    assert classes.tolist() == expected and classes[y].tolist() == labels


@pytest.mark.parametrize(
    ("labels", "header", "stated", "message"),
    [
        (["cat", "dog"], ["chien", "chat"], None, "does not name the labels"),
        (["cat", "dog"], ["p1", "p0"], None, "does not name the labels"),
        ([0, 1], ["7", "3"], None, "does not name the labels"),
        (["cat", "dog"], ["dog", "cat"], ["cat", "dog"], "contradicts"),
        (["cat", "dog"], None, ["cat", "elk"], "'dog' is not among"),
        (["cat", "dog"], None, ["cat", "cat"], "2 distinct names"),
        (["ant", "cat", "dog"], None, None, "3 classes, but the outputs have 2"),
    ],
)
def test_doubtful_columns_are_refused(labels, header, stated, message):
    with pytest.raises(gridcomb.InputError, match=message):
        columns_of(np.array(labels), Outputs(np.empty((0, 2, 2)), ["a", "b"], header), stated)


@pytest.mark.parametrize(
    ("held", "tested"),
    [(["val_svm", "val_mlp"], ["test_mlp", "test_svm"]), (["svm", "mlp"], ["knn", "svm"])],
)
def test_members_that_seem_out_of_order_are_refused(held, tested):
    with pytest.raises(gridcomb.InputError, match="same order"):
        aligned(Outputs(TEST[:, :2], tested, None), held, None, 3)


def test_unnamed_columns_in_another_order_are_noticed(tmp_path, caplog):
    swapped = TEST.copy()
    swapped[:, 1] = TEST[:, 1, [1, 0, 2]]
    with pytest.raises(gridcomb.InputError, match=r"test, member 'member2'.*'bee', 'ant', 'cat'"):
        combine(test=swapped, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(gridcomb.InputError, match="validation, member 'member1'"):
        combine(labels=NAMES[::-1])
    assert_whole(combine(labels=NAMES[::-1], classes=NAMES[::-1]))
    assert "gridcomb" not in {record.name for record in caplog.records}
    combine(test=swapped, classes=NAMES)
    assert "member 'member2'" in caplog.text


@pytest.mark.parametrize("classes", [2, 10, 100])
def test_useless_members_raise_no_false_alarm(classes, caplog):
    rng = np.random.default_rng(0)
    profiles = rng.random((400, 20, classes))
    profiles[:, 0, -1] = 2  # always the same, and rare, class
    for y in rng.integers(classes, size=400), (rng.random(400) < 0.1).astype(int):
        check_order("test", Outputs(profiles, [""] * 20, None), y, np.arange(classes), True)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"held": np.log(HELD)}, "logits"),
        ({"held": HELD * np.nan}, "(?i)nan|missing"),
        ({"held": HELD[1:]}, "89 rows of outputs, but 90 labels"),
        ({"test": TEST[:, :2]}, r"\(3, 3\) for validation, but \(2, 3\)"),
        ({"held": HELD[:, :1], "test": TEST[:, :1]}, "two models or more"),
        ({"combiners": "meen"}, "'mean'"),
        ({"combiner_sizes": [91]}, "90 validation samples"),
        ({"seed": "1"}, "whole numbers"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(gridcomb.InputError, match=message):
        combine(**options)
