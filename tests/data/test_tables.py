import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gridcomb.data.load import load_like
from gridcomb.errors import InputError
from tests.data.helpers import labels_of, read, refusal, text_of, write

X = np.random.default_rng(0).normal(0, 900, (24, 3)).round(2)
Y = ["setosa", "café", "blue flag"] * 8
NAMES = ["length", "width", "mass", "species"]
ROWS = [[*x, y] for x, y in zip(X.tolist(), Y, strict=True)]
CLEAN = text_of([NAMES, *ROWS])
NUMBERED = [[*x, i % 3] for i, x in enumerate(X.tolist())]


def assert_clean(dataset, labels=Y):
    np.testing.assert_array_equal(dataset.views["raw"], X.astype(np.float32))
    assert labels_of(dataset) == labels


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", content)
        archive.writestr("__MACOSX/._data.csv", b"\0")
    return buffer.getvalue()


def spelt(spell, delimiter):
    return text_of([NAMES, *([*map(spell, row[:3]), row[3]] for row in ROWS)], delimiter)


SAVED = {
    "clean": CLEAN,
    "no header": text_of(ROWS),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": spelt(lambda v: f'"{v}"'.replace(".", ","), ","),
    "thousands": spelt(lambda v: f'"{v:,}"', ","),
    "German thousands": spelt(lambda v: f"{v:_}".replace(".", ",").replace("_", "."), ";"),
    "exponents": spelt(lambda v: f"{v:.6E}", ","),
    "minus signs": CLEAN.replace("-", "−"),
    "quotes": text_of([[f'"{cell}"' for cell in row] for row in [NAMES, *ROWS]]),
    "spaces around cells": CLEAN.replace(",", " , "),
    "aligned": text_of([[*(f"{v:10}" for v in r[:3]), f'"{r[3]}"'] for r in ROWS], " "),
    "empty rows": "\n" + CLEAN.replace("café\n", "café\n\n,,,\n  \n") + ",,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Flowers of 2024,,,\nMeasured by,us,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment as header": "# " + CLEAN,
    "decomposed accent": CLEAN.replace("café", unicodedata.normalize("NFD", "café"), 1),
    "pandas index": pd.DataFrame(ROWS, columns=NAMES).to_csv(),
    "R row names": text_of([NAMES, *([f"r{i}", *row] for i, row in enumerate(ROWS))]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, form):
    path = write(tmp_path / "t.csv", SAVED[form])
    assert_clean(read(path))
    later = load_like(path, read(write(tmp_path / "clean.csv", CLEAN)).layout)
    np.testing.assert_array_equal(later.views["raw"], X.astype(np.float32))
    assert later.labels.tolist() == Y


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", zstd.compress),
    ],
)
def test_compressed_tables_are_read_and_truncated_ones_refused(tmp_path, suffix, pack):
    packed = pack(CLEAN.encode())
    assert_clean(read(path := write(tmp_path / f"t.csv.{suffix}", packed)))
    assert refusal(read, write(path, packed[:-20])).startswith(f"{path}: the file is truncated")


def test_another_encoding_must_be_named(tmp_path):
    path = write(tmp_path / "t.csv", CLEAN.encode("cp1252"))
    message = refusal(read, path)
    assert "line 3" in message and "`encoding`" in message
    assert_clean(read(path, encoding="windows-1252"))
    assert "unknown `encoding`" in refusal(read, path, encoding="klingon")


def test_a_long_file_reads_as_pandas_reads_it(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(7000, 70)).round(3)).add_prefix("f")
    frame["class"] = rng.choice(["é", "ü", "ß"], len(frame))
    frame.to_csv(path := tmp_path / "t.csv", index=False, lineterminator="\r\n")
    dataset = read(path)
    np.testing.assert_array_equal(dataset.views["raw"], frame.iloc[:, :-1].to_numpy(np.float32))
    assert labels_of(dataset) == frame["class"].tolist()


@settings(max_examples=100)
@given(
    values=arrays(float, (6, 4), elements=st.floats(-1e9, 1e9, width=32)),
    classes=st.sampled_from(
        [[3, 7, 11], [-1, 1], ["a b", "é,ü", 'x"y'], ["007", "7", "none", "x"], ["EU", "NA"]]
    ),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    position=st.integers(0, 4),
    header=st.booleans(),
)
def test_what_pandas_writes_comes_back(
    tmp_path_factory, values, classes, delimiter, line_end, position, header
):
    frame = pd.DataFrame(values, columns=list("abcd"))
    frame.insert(position, "kind", labels := (classes * 3)[:6])
    decimal = "," if delimiter == ";" else "."
    text = frame.to_csv(
        sep=delimiter, decimal=decimal, header=header, index=False, lineterminator=line_end
    )
    path = write(tmp_path_factory.getbasetemp() / "round.csv", text)
    dataset = read(path, label=position, header=header, decimal=decimal, keep=["0:4"])
    np.testing.assert_allclose(dataset.views["raw"], values, rtol=1e-6)
    assert labels_of(dataset) == labels


@settings(max_examples=300)
@given(
    text=st.sampled_from([CLEAN[:200], text_of(NUMBERED[:8]), "1 1:2 3:4\n2 2:1\n1 1:1\n", ""]),
    at=st.integers(0, 200),
    cut=st.integers(0, 30),
    junk=st.text('01.,;:-e \t\n\r"#%aé²', max_size=12),
    header=st.sampled_from([None, True, False]),
)
def test_a_damaged_file_gives_samples_or_one_message(tmp_path_factory, text, at, cut, junk, header):
    path = write(tmp_path_factory.getbasetemp() / "junk.csv", text[:at] + junk + text[at + cut :])
    try:
        dataset = read(path, header=header)
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
    else:
        assert not np.isinf(dataset.views["raw"]).any()
        assert len(dataset.views["raw"]) == len(dataset.y)


@pytest.mark.parametrize("row", [4, 900], ids=["near the top", "far down"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1.5,-inf,2.5,café", ", column 'width': the value is infinite"),
        ("1.5,1e999,2.5,café", ", column 'width': the value is infinite"),
        ("1.5,tall,2.5,café", ", column 'width': 'tall' is not a number"),
        ("1.5,2.5,café", ": expected 4 cells, found 3"),
        ("1.5,2.5,3.5,4.5,café", ": expected 4 cells, found 5"),
        ('1.5,2.5,3.5,"café', ": a quote is never closed"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, row, line, cause):
    lines = text_of([NAMES, [], *ROWS * 40]).splitlines()
    lines[row - 1] = line
    path = write(tmp_path / "t.csv", "\n".join(lines))
    assert refusal(read, path).startswith(f"{path}, line {row}{cause}")


def test_a_file_cut_off_in_a_row_is_refused(tmp_path):
    path = write(tmp_path / "t.csv", CLEAN[:-18])
    assert refusal(read, path) == f"{path}, line 25: expected 4 cells, found 2"


def test_a_short_row_does_not_slide_into_an_ignored_column(tmp_path):
    rows = [[*row, 1] for row in NUMBERED * 20]
    del rows[400][0]
    path = write(tmp_path / "t.csv", text_of(rows))
    assert "line 401: expected 5 cells" in refusal(read, path, label=3, ignore=[4])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        (",,\n,,\n", "no rows"),
        ("a,b,class\n", "no samples"),
        ("a,class\n1,x\n2,x\n", "every sample is of class 'x'"),
        ("class\na\nb\na\nb\n", "no feature columns"),
        ("a,class\n1,x\n\0\0\0", "line 3: a NUL byte"),
    ],
)
def test_a_file_with_nothing_to_learn_is_refused(tmp_path, content, cause):
    assert cause in refusal(read, write(tmp_path / "t.csv", content))


def test_a_missing_file_and_a_foreign_one_are_refused(tmp_path):
    assert "no such file" in refusal(read, tmp_path / "absent.csv")
    assert "save it as CSV" in refusal(read, write(tmp_path / "t.pkl", "PK"))


def test_a_header_of_column_numbers_is_no_sample(tmp_path):
    rows = [[*row[:3], *row] for row in NUMBERED]
    path = write(tmp_path / "t.csv", text_of([[0, 1, 2, 3, 4, 5, 0], *rows]))
    dataset = read(path)
    assert len(dataset.y) == 24 and "a header of numbers" in dataset.notes[0]
    assert len(read(path, header=False).y) == 25


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ([0, 1, 2, 3], NUMBERED),
        ([0, 1, 2, 3], [[i % 7, i % 5, i % 4, i % 2] for i in range(1, 24)]),
        ([1, 2, 3, 4, 5, 1], np.random.default_rng(0).integers(1, 6, (24, 6)).tolist()),
        ([400, 410, 420, 430, 440, 450, 1], [[*row[:3], *row] for row in NUMBERED]),
        (["#DIV/0!", 1.5, 2.5, 1], NUMBERED),
    ],
)
def test_a_first_row_that_could_be_either_is_asked_about(tmp_path, first, rest):
    path = write(tmp_path / "t.csv", text_of([first, *rest]))
    message = refusal(read, path, label=-1)
    assert "line 1" in message and "`header`" in message
    assert len(read(path, label=-1, header=True).y) == len(rest)


@pytest.mark.parametrize(("delimiter", "mark"), [(";", ","), (";", "."), ("\t", ","), ("\t", ".")])
def test_a_mark_for_decimals_or_thousands_is_asked_about(tmp_path, delimiter, mark):
    rows = [["n", "class"], [f"1{mark}234", "a"], [876, "b"], [f"2{mark}500", "a"]]
    path = write(tmp_path / "t.csv", text_of(rows, delimiter))
    assert "`decimal`" in refusal(read, path)
    other = {",": ".", ".": ","}[mark]
    assert read(path, decimal=other).views["raw"].ravel().tolist() == [1234, 876, 2500]
    assert read(path, decimal=mark).views["raw"][2, 0] == 2.5


@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize("labels", [[3, 7, 11] * 8, [-1, 1] * 12, Y, list("#aA") * 8])
def test_the_label_is_found_at_either_end_and_keeps_its_spelling(tmp_path, position, labels):
    rows = [[*x[:position], y, *x[position:]] for x, y in zip(X.tolist(), labels, strict=True)]
    assert_clean(read(write(tmp_path / "t.csv", text_of(rows))), labels)


@pytest.mark.parametrize(
    "rows",
    [
        [[i % 2, 0.5 * i, i % 3] for i in range(24)],
        [["MF"[i % 2], 0.5 * i, i // 12] for i in range(24)],
        [["class", "a", "target"], *([i % 2, 0.5 * i, i % 3] for i in range(24))],
        [["colour", "a", "grade"], *(["rgb"[i % 3], 0.5 * i, 1 + i % 4] for i in range(24))],
        [[f"2024-01-0{1 + i % 4}", 0.5 * i, 0.25 * i] for i in range(24)],
    ],
)
def test_a_label_that_cannot_be_told_is_asked_for(tmp_path, rows):
    assert "`label`" in refusal(read, write(tmp_path / "t.csv", text_of(rows)))


@pytest.mark.parametrize("label", ["species", "Species", 3, -1, "3", "-1"])
def test_the_label_goes_by_name_or_index(tmp_path, label):
    assert_clean(read(write(tmp_path / "t.csv", CLEAN), label=label))


def test_a_column_that_is_not_there_is_refused(tmp_path):
    path = write(tmp_path / "t.csv", CLEAN)
    assert "nearest valid one is 'species'" in refusal(read, path, label="specie")
    assert "nearest valid one is 'mass'" in refusal(read, path, groups="mas")
    assert "from 0 to 3" in refusal(read, path, label=4)


def test_one_remark_throughout_is_left_out_and_columns_can_be_ignored(tmp_path):
    path = write(tmp_path / "t.csv", text_of([[*NAMES, "note"], *([*r, "seen"] for r in ROWS)]))
    assert_clean(read(path))
    assert read(path, ignore=["note", "*th"]).layout.features_of("raw")[0] == ["mass"]


def test_two_spellings_of_a_class_are_pointed_out(tmp_path):
    dataset = read(write(tmp_path / "t.csv", CLEAN.replace("setosa", "Setosa", 4)))
    assert "'Setosa' and 'setosa' count as different classes." in dataset.notes


@pytest.mark.parametrize("column", [3e9 + X[:, 0] / 100, 1e200 * np.arange(24), [5.0] * 24])
def test_large_offsets_huge_values_and_constant_columns_survive(tmp_path, column):
    rows = [[v, *row] for v, row in zip(np.array(column).tolist(), ROWS, strict=True)]
    dataset = read(write(tmp_path / "t.csv", text_of(rows)))
    np.testing.assert_allclose(dataset.views["raw"][:, 0], column, rtol=1e-14)


def test_later_files_follow_the_training_columns(tmp_path):
    layout = read(write(tmp_path / "t.csv", CLEAN)).layout
    frame = pd.DataFrame(ROWS, columns=NAMES)
    for text in (frame.iloc[:, 2::-1].to_csv(index=False), text_of(X.tolist())):
        later = load_like(write(tmp_path / "new.csv", text), layout)
        np.testing.assert_array_equal(later.views["raw"], X.astype(np.float32))
        assert later.labels is None
    narrow = write(tmp_path / "new.csv", text_of(X[:, :2].tolist()))
    assert "2 columns, but the training data has 3 features" in refusal(load_like, narrow, layout)
    assert "no column 'mass'" in refusal(load_like, frame.drop(columns="mass"), layout)


def test_an_index_that_pandas_wrote_is_never_a_feature(tmp_path):
    assert_clean(read(write(tmp_path / "t.csv", pd.DataFrame(ROWS).to_csv())))
    layout = read(write(tmp_path / "t.csv", text_of(ROWS))).layout
    later = load_like(write(tmp_path / "new.csv", pd.DataFrame(X).to_csv()), layout)
    np.testing.assert_array_equal(later.views["raw"], X.astype(np.float32))


def test_a_test_class_unseen_in_training_is_refused(tmp_path):
    test = write(tmp_path / "test.csv", CLEAN.replace("café", "rose", 1))
    message = refusal(read, write(tmp_path / "t.csv", CLEAN), test=test)
    assert message == f"{test}, sample 2: class 'rose' does not occur in the training data"


def test_a_test_file_may_hold_only_the_classes_that_look_like_numbers(tmp_path):
    train = write(tmp_path / "t.csv", "a,class\n1,1\n2,2\n3,x\n")
    dataset = read(train, test=write(tmp_path / "test.csv", "a,class\n5,2\n6,1\n"))
    assert labels_of(dataset) == ["1", "2", "x", "2", "1"] and dataset.n_test == 2
