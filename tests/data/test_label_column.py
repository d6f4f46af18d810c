import shlex

import numpy as np
import pandas as pd
import pytest

from gridcomb.data.load import load_like
from tests.data.helpers import labels_of, mixed, read, refusal, saved, write

FRAME = mixed()
NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
Y = ["ant", "bee", "fly"] * 10


def test_candidates_are_listed_with_options_that_work(tmp_path):
    frame = NUMBERS.assign(**{"colour": Y, "the grade": [1, 2] * 15})
    message = refusal(read, path := saved(frame, tmp_path / "t.csv"))
    words = shlex.split(message)
    options = [words[i + 1] for i, word in enumerate(words) if word == "--label"]
    assert [len(read(path, label=option).classes) for option in options] == [2, 3]


@pytest.mark.parametrize("unknown", ["?", "", "NA"])
@pytest.mark.parametrize("classes", [["no", "yes"], [0, 1]])
def test_rows_without_a_label_are_not_learnt_from_or_scored(tmp_path, unknown, classes):
    labels = np.array(classes * 60, object)
    labels[[3, 50]] = unknown
    dataset = read(path := saved(FRAME.assign(label=labels), tmp_path / "t.csv"))
    assert labels_of(dataset) == np.delete(labels, [3, 50]).tolist()
    assert np.flatnonzero(~dataset.labelled).tolist() == [3, 50]
    assert dataset.notes[0].endswith("2 rows without a label.")
    some = load_like(path, dataset.layout).labels
    assert some.tolist() == [None if label == unknown else label for label in labels]
    none = load_like(saved(FRAME.assign(label=unknown), path), dataset.layout)
    assert none.labels is None and len(none.views["raw"]) == 120


@pytest.mark.parametrize("labels", [[None, "a", "b"], [np.nan, 1, 2], [None, True, False]])
def test_labels_from_python_may_be_missing(labels):
    for y in labels * 10, pd.Series(labels * 10).convert_dtypes():
        dataset = read((NUMBERS, y))
        assert labels_of(dataset) == labels[1:] * 10 and dataset.labelled.sum() == 20


def test_a_last_line_cut_off_within_its_label_is_refused(tmp_path):
    text = NUMBERS.assign(label=Y).to_csv(index=False)
    assert "line 31" in refusal(read, write(tmp_path / "t.csv", text[:-2]))


def test_one_hot_columns_are_a_label(tmp_path):
    dummies = pd.get_dummies(Y, dtype=int)
    frame = NUMBERS.join(dummies.add_prefix("kind_"))
    for label in None, "kind_*", "2:4", ["kind_ant", "kind_bee", "kind_fly"]:
        dataset = read(path := saved(frame, tmp_path / "t.csv"), label=label)
        assert labels_of(dataset) == Y and dataset.views["raw"].shape == (30, 2)
    assert load_like(path, dataset.layout).labels.tolist() == Y
    assert load_like(NUMBERS, dataset.layout).labels is None
    assert labels_of(read((NUMBERS, dummies.to_numpy()))) == [0, 1, 2] * 10
    assert "no one-hot label" in refusal(read, path, label="2:3")
    flagged = frame.assign(flag=[0, 1] * 15)
    assert "--label kind_ant:kind_fly (3 classes)" in refusal(read, flagged)
    assert labels_of(read(flagged.rename(columns=lambda n: n.replace("kind", "class")))) == Y


def test_the_rest_of_a_one_hot_code_is_no_feature(tmp_path):
    frame = NUMBERS.join(pd.get_dummies(Y, dtype=int))
    dataset = read(saved(frame, tmp_path / "t.csv"), label="bee")
    assert dataset.views["raw"].shape == (30, 2) and "'ant' and 'fly'" in dataset.notes[0]


def test_test_labels_may_differ_in_case_or_by_a_full_stop():
    dataset = read(NUMBERS.assign(label=Y), test=NUMBERS[:3].assign(label=["ant.", "Bee", "fly"]))
    assert labels_of(dataset)[-3:] == Y[:3]
