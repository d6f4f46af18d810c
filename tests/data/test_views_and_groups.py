import numpy as np
import pandas as pd
import pytest

from gridcomb.data.load import load, load_like
from gridcomb.data.spec import DataSpec
from tests.data.helpers import labels_of, read, refusal, text_of, write

X = np.random.default_rng(0).integers(-400, 400, (12, 11)) / 4
Y = [0, 1, 2] * 4
FRAME = pd.DataFrame(X, columns=[*(f"a{i}" for i in range(4)), *(f"b{i}" for i in range(7))])
WRITERS = list("ppqqrrssttuu")


def view(path, values, labels=Y):
    return write(path, text_of([*x, y] for x, y in zip(values.tolist(), labels, strict=False)))


def assert_two_views(views):
    assert {name: v.tolist() for name, v in views.items()} == {
        "a": X[:, :4].tolist(),
        "b": X[:, 4:].tolist(),
    }


def test_views_of_different_widths_come_from_a_file_each(tmp_path):
    files = {"a": view(tmp_path / "a.csv", X[:, :4]), "b": view(tmp_path / "b.csv", X[:, 4:])}
    dataset = read(views=files)
    assert_two_views(dataset.views)
    assert labels_of(dataset) == Y
    assert_two_views(load_like(list(files.values()), dataset.layout).views)
    assert read(views=files, test_views=files).n_test == 12
    assert "view 'b' is missing" in refusal(read, views=files, test_views={"a": files["a"]})


def test_one_view_may_hold_the_labels_for_all(tmp_path):
    FRAME.iloc[:, :4].assign(kind=Y).to_csv(tmp_path / "a.csv", index=False)
    np.save(tmp_path / "b.npy", X[:, 4:])
    dataset = read(views={"a": tmp_path / "a.csv", "b": tmp_path / "b.npy"}, label="kind")
    assert_two_views(dataset.views)


def test_a_label_column_repeated_in_a_view_is_not_a_feature(tmp_path):
    files = {"a": view(tmp_path / "a.csv", X[:, :4]), "b": view(tmp_path / "b.csv", X[:, 4:])}
    assert_two_views(read(views=files, label=write(tmp_path / "y.txt", text_of(zip(Y)))).views)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([1, 2, 3] * 4, "view 'b' has label 1 for sample 1"),
        (Y[:11], "view 'b' has 11 rows"),
        ([*Y[:11], 0], "view 'b' has label 0 for sample 12"),
    ],
)
def test_views_that_disagree_are_refused_by_name(tmp_path, labels, cause):
    a, b = view(tmp_path / "a.csv", X[:, :4]), view(tmp_path / "b.csv", X[:, 4:], labels)
    assert refusal(read, views={"a": a, "b": b}).startswith(f"{b}: {cause}")
    pairs = {"a": (X[:, :4], Y), "b": (X[: len(labels), 4:], labels)}
    assert cause in refusal(read, views=pairs)


@pytest.mark.parametrize(
    "views",
    [
        {"a": "a*", "b": "b*"},
        {"a": "a0:a3", "b": "4:10"},
        {"a": [0, 1, "a2", "a3"], "b": range(4, 11)},
    ],
)
def test_views_may_be_groups_of_columns(views):
    assert_two_views(read(FRAME.assign(label=Y), views=views).views)


@pytest.mark.parametrize("columns", ["c*", "label", "a3:a0"])
def test_a_view_must_name_features(columns):
    assert "names no feature" in refusal(read, FRAME.assign(label=Y), views={"a": columns})


@pytest.mark.parametrize(
    ("groups", "content"),
    [
        ("writers.txt", text_of(zip(WRITERS))),
        ("writers.txt", text_of(zip(["writer", *WRITERS]))),
        ({"file": "writers.txt", "column": 1}, text_of(zip(Y, WRITERS, strict=True), "\t")),
    ],
)
def test_groups_come_from_a_file_beside_the_grid(tmp_path, groups, content):
    view(tmp_path / "t.csv", X)
    write(tmp_path / "writers.txt", content)
    spec = DataSpec.parse({"train": "t.csv", "groups": groups}).resolved(tmp_path)
    assert load(spec).groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert load(DataSpec.parse(spec.describe())).digest == load(spec).digest


def test_a_groups_column_is_not_a_feature():
    dataset = read(FRAME.assign(label=Y, writer=WRITERS), groups="writer")
    assert dataset.views["raw"].shape == (12, 11) and len(set(dataset.groups)) == 6


def test_groups_must_match_the_rows_and_stay_out_of_the_test_set():
    assert "11 groups for 12" in refusal(read, (X, Y), groups=WRITERS[1:])
    frame = FRAME.assign(label=Y, writer=WRITERS)
    assert "group 's'" in refusal(read, frame[:7], test=frame[7:], groups="writer")
    assert len(set(read(frame[:6], test=frame[6:], groups="writer").groups)) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give `name`, `train` or `views`"),
        ({"name": "digits", "train": "t.csv"}, "not both"),
        ({"train": "t.csv", "lable": 1}, "'label'"),
        ({"train": "t.csv", "validation": 1.5}, "a fraction"),
        ({"train": "t.csv", "label": True}, "name or index"),
        ({"train": "t.csv", "resampling": "jackknife"}, "'k-fold'"),
    ],
)
def test_wrong_settings_are_refused(options, cause):
    assert cause in refusal(DataSpec.parse, options)
