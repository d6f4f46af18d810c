from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gridcomb.data.load import load_batches, load_like
from gridcomb.data.readers import files, parquet
from gridcomb.packing import pack, unpack
from tests.data.helpers import (
    as_lists,
    decoded,
    labels_of,
    mixed,
    read,
    refusal,
    saved,
    text_of,
    write,
)

FRAME = mixed()
FEATURES = FRAME.drop(columns="label")
EXPECTED = as_lists(FEATURES)

FORMS = {
    "frame": lambda path: FRAME,
    "objects": lambda path: FRAME.astype(object),
    "nullable": lambda path: FRAME.convert_dtypes(),
    "categories": lambda path: FRAME.astype({"town": "category", "doors": "category"}),
    "csv": lambda path: saved(FRAME, path),
    "question marks": lambda path: saved(FRAME, path, na_rep="?"),
    "R": lambda path: saved(FRAME, path, na_rep="NA", quoting=2),
    "German": lambda path: saved(FRAME, path, sep=";", decimal=","),
    "tabs": lambda path: saved(FRAME, path, sep="\t"),
    "holes last": lambda path: saved(FRAME[["label", "age", "doors", "town", "dose"]], path),
}


@pytest.mark.parametrize("form", FORMS)
def test_categories_and_holes_read_alike_in_every_form(tmp_path, form):
    source = FORMS[form](tmp_path / "t.csv")
    dataset = read(source)
    assert decoded(dataset.views, dataset.layout) == EXPECTED
    assert labels_of(dataset) == FRAME["label"].tolist()
    layout = unpack(*pack(read(FRAME).layout))
    layout.check()
    assert decoded(load_like(source, layout).views, layout) == EXPECTED


@pytest.mark.parametrize(
    "X",
    [FEATURES.to_numpy(), FEATURES.to_numpy().tolist(), FEATURES.set_axis([7, 3, 0, 1], axis=1)],
)
def test_arrays_lists_and_numbered_columns_may_hold_categories(X):
    dataset = read((X, FRAME["label"]))
    assert list(decoded(dataset.views, dataset.layout).values()) == list(EXPECTED.values())
    later = X.iloc[:, ::-1] if isinstance(X, pd.DataFrame) else X
    np.testing.assert_array_equal(
        load_like(later, dataset.layout).views["raw"], dataset.views["raw"]
    )


@pytest.mark.parametrize("header", [True, False])
def test_each_row_alone_reads_as_it_does_among_the_rest(tmp_path, header):
    columns = ["town", "age", "doors", "dose"]
    dataset = read(saved(FRAME[[*columns, "label"]], tmp_path / "t.csv", header=header), label=-1)
    for row in range(25):
        path = saved(FRAME[columns][row : row + 1], tmp_path / "one.csv", header=header)
        np.testing.assert_array_equal(
            load_like(path, dataset.layout).views["raw"][0], dataset.views["raw"][row]
        )


def test_later_rows_may_have_new_categories_and_new_holes():
    layout = read(FRAME).layout
    later = pd.DataFrame(
        {"age": [None, 3], "town": ["Oslo", " AIX"], "dose": "?", "doors": [4.0, 2]}
    )
    assert decoded(load_like(later, layout).views, layout) == {
        "age": [None, 3],
        "town": ["<new>", "Aix"],
        "dose": [None, None],
        "doors": ["4", "2"],
    }
    assert "row 0, column 'age': 'old' is not" in refusal(
        load_like, later.assign(age="old"), layout
    )


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("delimiter", [",", ", ", " ", "\t"])
def test_a_table_of_words_alone_shows_whether_it_has_a_header(tmp_path, delimiter, header):
    rows = np.random.default_rng(0).choice(list("ynu"), (60, 5)).tolist()
    rows[0][2] = "rare"
    names = [["cap", "gill", "ring", "n", "edible"]] if header else []
    dataset = read(write(tmp_path / "t.data", text_of(names + rows, delimiter)), label=-1)
    assert dataset.views["raw"].shape == (60, 4)


@pytest.mark.parametrize("values", [np.arange(120) / 7, np.arange(120) % 2])
def test_a_stray_word_does_not_turn_numbers_into_categories(tmp_path, values):
    frame = FRAME.assign(age=values.astype(object), dose=values.astype(object))
    frame.loc[[70, 90], "age"], frame.loc[5, "dose"] = "tall", "1O"
    message = refusal(read, saved(frame, tmp_path / "t.csv"), ignore=["nope"])
    assert message.startswith("3 problems") and "unknown column 'nope'" in message
    assert "line 72, column 'age': 'tall' is not a number (and 1 more" in message
    assert "line 7, column 'dose': '1O' is not a number; correct it" in message


def test_percentages_and_prices_are_numbers():
    frame = pd.DataFrame(
        {"a": ["5%", "7.5 %"] * 2, "b": ["$1,200", "-$3"] * 2, "label": [0, 1] * 2}
    )
    assert read(frame).views["raw"][:2].tolist() == [[5, 1200], [7.5, -3]]


def test_doubled_tabs_count_once_only_where_rows_would_else_differ(tmp_path):
    lines = text_of([[i / 2, i / 4, i % 2] for i in range(300)], "\t").splitlines()
    for row in 3, 250:
        doubled = [*lines[:row], lines[row].replace("\t", "\t\t"), *lines[row + 1 :]]
        assert read(write(tmp_path / "t", "\n".join(doubled))).views["raw"][row, 1] == row / 4
    doubled[7] = "1.5\t\t0"
    assert "line 251: expected 3 cells" in refusal(read, write(tmp_path / "t", "\n".join(doubled)))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp850", "utf_16", "mac_roman"])
def test_encodings_go_by_their_python_names_too(tmp_path, encoding):
    dataset = read(saved(FRAME, tmp_path / "t.csv", encoding=encoding), encoding=encoding)
    assert decoded(dataset.views, dataset.layout) == EXPECTED
    assert "unknown `encoding`" in refusal(read, tmp_path / "t.csv", encoding="zlib")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_batches_add_up_to_the_whole_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "_CHUNK", 500)
    monkeypatch.setattr(files, "BATCH_BYTES", 1000)
    monkeypatch.setattr(parquet, "BATCH_VALUES", 300)
    frame, layout = mixed(400).assign(remark='two\n"lines"'), read(FRAME).layout
    path = tmp_path / name
    frame.to_parquet(path) if name == "t.parquet" else saved(frame, path)
    batches, whole = list(load_batches(path, layout)), load_like(path, layout)
    assert len(batches) > 5
    np.testing.assert_array_equal(np.vstack([b.views["raw"] for b in batches]), whole.views["raw"])
    np.testing.assert_array_equal(np.hstack([b.ids for b in batches]), whole.ids)
    assert np.hstack([b.labels for b in batches]).tolist() == frame["label"].tolist()


def test_a_fault_in_a_late_batch_is_named_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 500)
    monkeypatch.setattr(files, "BATCH_BYTES", 1000)
    path = write(tmp_path / "t.csv", FRAME.to_csv(index=False) + "1,Aix\n")
    assert "line 122: expected 5 cells" in refusal(list, load_batches(path, read(FRAME).layout))
    assert len(list(load_batches(FRAME, read(FRAME).layout))) == 1


def test_a_model_from_before_holes_were_filled_refuses_them():
    X = np.random.default_rng(0).normal(size=(6, 2))
    layout = replace(read((X, [0, 1] * 3)).layout, holes=False)
    assert "[0, 0] is missing" in refusal(load_like, X * np.nan, layout)


def test_a_category_typed_in_several_ways_is_one_unless_case_may_mean_something():
    sex = ["not known", "Not\xa0Known", "not  known", "NOT KNOWN.", "male", "male"]
    dataset = read(pd.DataFrame({"sex": sex, "gene": ["AA", "Aa", "aa"] * 2, "label": [0, 1] * 3}))
    found = [names.tolist() for names in dataset.layout.features_of("raw")[1].values()]
    assert found == [["male", "not known"], ["AA", "Aa", "aa"]]


@pytest.mark.parametrize("top", ["size,mass,kind\ncm,(kg),-\n", ",X1,Y\nsize,mass,kind\n"])
def test_of_two_header_lines_the_names_are_kept(tmp_path, top):
    rows = [[i / 3, i / 7, "ab"[i % 2]] for i in range(20)]
    dataset = read(write(tmp_path / "t.csv", top + text_of(rows)))
    assert dataset.layout.sources["raw"].names == ["size", "mass", "kind"] and len(dataset.y) == 20
    assert "skipped" in dataset.notes[0]


def test_a_first_column_of_question_marks_keeps_its_place(tmp_path):
    rows = [["?", "ab"[i % 2], i / 7] for i in range(20)]
    dataset = read(write(tmp_path / "t.data", text_of(rows)), label=1)
    assert dataset.classes.tolist() == ["a", "b"] and "column 0 (empty)" in dataset.notes[0]
