import gzip
import io
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import arff, savemat

from gridcomb.data.limits import LIMITS
from gridcomb.data.load import load_like
from tests.data.helpers import as_lists, decoded, labels_of, mixed, read, refusal, write

FRAME = mixed()
HEADER = """% A comment, with 'one quote
@RELATION 'a b'
@attribute 'the size' REAL [0, 9]
@attribute town {Aix, 'Den Haag',
   "it's, so"}
@attribute\tgrade{1,2,3}
@attribute verdict { no , yes }

@DATA
"""
DENSE = """1.5, 'Den Haag', 2, yes % why not
% between
0,Aix,1,no
?,"it's, so",?,no, {2}
2.5,'it\\'s, so',3,'yes'
"""
SPARSE = """{0 1.5, 1 'Den Haag', 2 2, 3 yes}
% between
{}
{0 ?,1 "it's, so",2 ?}, {2}
{0 2.5, 1 'it\\'s, so', 2 3, 3 yes}
"""


@pytest.mark.parametrize("rows", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_arff_gives_its_declared_kinds_and_its_last_attribute_as_label(tmp_path, rows):
    dataset = read(write(tmp_path / "t.arff.gz", gzip.compress((HEADER + rows).encode())))
    assert decoded(dataset.views, dataset.layout) == {
        "the size": [1.5, 0, None, 2.5],
        "town": ["Den Haag", "Aix", "it's, so", "it's, so"],
        "grade": ["2", "1", None, "3"],
    }
    assert labels_of(dataset) == ["yes", "no", "no", "yes"]
    assert dataset.ids.tolist() == [10, 12, 13, 14]


def test_arff_reads_as_scipy_reads_it(tmp_path):
    text = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute c {no,yes}\n@data\n"
    text += FRAME[["age", "dose", "label"]].to_csv(index=False, header=False, na_rep="?")
    expected = pd.DataFrame(arff.loadarff(io.StringIO(text))[0])[["a", "b"]].to_numpy(np.float32)
    for delimiter in ", \t":
        head, data, rows = text.partition("@data")
        path = write(tmp_path / "t.arff", head + data + rows.replace(",", delimiter))
        np.testing.assert_array_equal(read(path).views["raw"], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER[:-7], "no @data line"),
        (HEADER, "no samples"),
        (HEADER + DENSE + "1,Aix", "line 15: expected 4 cells"),
        (HEADER + DENSE + "1,Aix,1,ye", "line 15, column 'verdict': 'ye' is not among"),
        (HEADER + DENSE + "big,Aix,1,no", "line 15, column 'the size': 'big' is not a number"),
        (HEADER + SPARSE + "{0 1, 2", "line 15: expected {index value"),
        (HEADER + SPARSE + "{4 1}", "line 15: expected {index value"),
        (HEADER.replace("REAL", "relational"), "line 3: expected a name and then numeric"),
        (HEADER.replace("grade", "class") + DENSE, "--label verdict (2 classes) or --label class"),
    ],
    ids=range(9),
)
def test_a_faulty_arff_is_refused_with_its_line(tmp_path, text, cause):
    assert cause in refusal(read, write(tmp_path / "t.arff", text))


def test_keel_declares_its_label(tmp_path):
    text = "@relation r\n@attribute K {a, b}\n@attribute X integer[1,9]\n@attribute S {m, f}\n"
    text += "@inputs X, S\n@outputs K\n@data\na, 1, m\nb, <null>, f\na, 3, <null>\n"
    dataset = read(write(tmp_path / "t.dat", text))
    assert labels_of(dataset) == ["a", "b", "a"]
    assert decoded(dataset.views, dataset.layout) == {"X": [1, None, 3], "S": ["m", "f", None]}


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Please cite us"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="All", index=False, startrow=3, startcol=1)
        FRAME[:20].to_excel(book, sheet_name="Some", index=False)
        book.sheets["All"]["A1"] = "Survey of 2024"
    return path


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_workbooks_and_parquet_read_as_csv_does(tmp_path, name):
    path = tmp_path / name
    workbook(path) if name == "t.xlsx" else FRAME.to_parquet(path)
    dataset = read(path)
    assert decoded(dataset.views, dataset.layout) == as_lists(FRAME.drop(columns="label"))
    assert load_like(path, read(FRAME).layout).labels.tolist() == FRAME["label"].tolist()
    assert "truncated or damaged" in refusal(read, write(path, path.read_bytes()[:-200]))
    assert "no such file" in refusal(read, path.with_stem("absent"))


def test_a_sheet_may_be_named(tmp_path):
    path = workbook(tmp_path / "t.xlsx")
    assert "'All'" in read(path).notes[0] and read(path).ids[0] == 5
    assert len(read(path, sheet="Some").y) == 20
    assert "unknown sheet" in refusal(read, path, sheet="Other")


def test_one_cell_in_a_far_corner_of_a_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    assert "values are past the limit" in refusal(read, tmp_path / "t.xlsx")


RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(12, 3)).astype(np.float32), RNG.normal(size=(12, 20)).astype(np.float32)
Y = np.arange(12) % 3


def cell(*items):
    array = np.empty((1, len(items)), object)
    for i, item in enumerate(items):
        array[0, i] = item
    return array


def save_v73(path, views, y):
    """As MATLAB does it: HDF5 after a block of its own, with every array transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        arrays = {"Y": y[:, None]} | {f"#refs#/{i}": view for i, view in enumerate(views)}
        for name, array in arrays.items():
            file[name] = array.T.astype(float)
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        refs = [[file[f"#refs#/{i}"].ref] for i in range(len(views))]
        file.create_dataset("X", data=refs, dtype=h5py.ref_dtype)
        file["X"].attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


VIEWS = {
    "cell": {"X": cell(A, B), "y": Y[:, None]},
    "transposed": {"data": cell(A.T, B.T), "truelabel": cell(Y, Y)},
    "sparse": {"fea": cell(sparse.csc_array(A.astype(float)), B), "gt": Y, "names": cell("a", "b")},
    "variables": {"X1": A, "X2": B.T, "gnd": Y, "W": np.ones((12, 12))},
    "struct": {"set": {"colour": A, "shape": B, "kinds": Y}},
    "one-hot": {"X": cell(A, B), "Y": np.eye(3)[Y].T},
    "7.3": None,
}


@pytest.mark.parametrize("form", VIEWS)
def test_matlab_views_read_alike_however_they_were_saved(tmp_path, form):
    path = tmp_path / "t.mat"
    savemat(path, VIEWS[form], do_compression=True) if VIEWS[form] else save_v73(path, [A, B], Y)
    dataset = read(path)
    for found in dataset, load_like(path, dataset.layout):
        assert [view.tolist() for view in found.views.values()] == [A.tolist(), B.tolist()]
    assert labels_of(dataset) == Y.tolist()
    assert "truncated or damaged" in refusal(read, write(path, path.read_bytes()[:-40]))


def test_a_matlab_table_has_its_label_in_a_variable_or_a_column(tmp_path):
    savemat(path := tmp_path / "t.mat", {"meas": A, "species": cell(*"abc" * 4)})
    dataset = read(path)
    assert labels_of(dataset) == list("abc" * 4)
    savemat(path, {"meas": A.T[:, :5]})
    np.testing.assert_array_equal(load_like(path, dataset.layout).views["raw"], A[:5])
    savemat(path, {"data": np.column_stack([A, Y])})
    assert labels_of(read(path, label=-1)) == Y.tolist()
    savemat(path, {"Xtrain": A, "ytrain": Y, "Xtest": -A, "ytest": Y[::-1]})
    assert "--label ytest or --label ytrain" in refusal(read, path)
    np.testing.assert_array_equal(read(path, label="ytrain").views["raw"], A)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.mat", "7.3.mat"])
def test_packed_formats_are_measured_as_unpacked(tmp_path, monkeypatch, name):
    path, zeros = tmp_path / name, np.zeros((2000, 50))
    if name == "t.xlsx":
        with zipfile.ZipFile(workbook(path), "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/more.xml", zeros.tobytes())
    elif name == "t.parquet":
        pd.DataFrame({"a": zeros.ravel()}).to_parquet(
            path, use_dictionary=False, compression="gzip"
        )
    elif name == "t.mat":
        savemat(path, {"X": cell(zeros)}, do_compression=True)
    else:
        save_v73(path, [A, B], Y)
        with h5py.File(path, "r+") as file:
            file.create_dataset("Z", (10**6, 10**6), float, chunks=True)
    monkeypatch.setitem(LIMITS, "bytes", 500_000)
    assert path.stat().st_size < 500_000 and "bytes are past" in refusal(read, path)
