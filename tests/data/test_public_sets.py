import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_files
from sklearn.neighbors import KNeighborsClassifier

from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import split
from tests.data.helpers import read, refusal
from tests.public_data import public


def test_mfeat_has_a_header_of_numbers_and_its_label_last():
    files = {path.stem: path for path in sorted(public("mfeat").glob("*.csv"))}
    dataset = read(views=files, label=-1)
    assert len(files) == 6 and np.bincount(dataset.y).tolist() == [200] * 10
    for name, path in files.items():
        expected = np.loadtxt(path, delimiter=",", skiprows=1)[:, :-1]
        np.testing.assert_allclose(dataset.views[name], expected, rtol=1e-6)
    assert "`label`" in refusal(read, files["mfeat-mor"])  # both ends look like classes


def test_letter_has_its_label_first():
    dataset = read(public("letter") / "letter-recognition.data", label=0)
    assert dataset.views["raw"].shape == (20_000, 16) and len(dataset.classes) == 26


def test_optdigits_gives_its_published_nearest_neighbour_accuracy():
    folder = public("optdigits")
    dataset = read(folder / "optdigits.tra", test=folder / "optdigits.tes", label=-1)
    X, y, n = dataset.views["raw"], dataset.y, -dataset.n_test
    assert round(KNeighborsClassifier(1).fit(X[:n], y[:n]).score(X[n:], y[n:]), 3) == 0.98
    assert read(folder / "optdigits-orig.tra.gz").images.shape == (1934, 32, 32)


def test_dna_reads_as_scikit_learn_reads_it():
    paths = [public("libsvm") / name for name in ("dna.scale", "dna.scale.t")]
    expected = np.vstack([X.toarray() for X in load_svmlight_files(paths)[::2]])
    np.testing.assert_array_equal(read(paths[0], test=paths[1]).views["raw"], expected)


def test_latin_letters_become_ink_on_nothing():
    dataset = read(public("latin"))
    assert np.bincount(dataset.y).tolist() == [20] * 26
    assert 0.01 < (dataset.images > 127).mean() < 0.15


def test_mnist_splits_by_writer():
    writers = {"file": public("qmnist") / "qmnist-train-labels.tsv.gz", "column": 2}
    spec = DataSpec(name="mnist", groups=writers, validation=10_000)
    dataset = load(spec, public("mnist"))
    (one,) = split(dataset, spec, 0)
    train, validation = (set(dataset.groups[rows]) for rows in (one.train, one.validation))
    assert len(train) + len(validation) == len(train | validation) == 539


def test_published_tables_agree_with_their_index():
    folder = public("tables")
    for row in pd.read_csv(folder / "index.csv").itertuples():
        dataset = read(folder / row.file, label=row.label)
        counts, columns = np.bincount(dataset.y), dataset.layout.sources["raw"]
        assert (counts.sum(), len(counts), counts.min()) == (
            row.rows,
            row.classes,
            row.smallest_class,
        )
        empty = row.features - len(columns.features)
        assert np.isnan(dataset.views["raw"]).sum() + empty * row.rows == row.missing_cells, (
            row.file
        )


@pytest.mark.parametrize(
    ("name", "shape"), [("100Leaves", (3, 1600, 100)), ("BBCSport", (2, 544, 5))]
)
def test_published_views_need_no_settings(name, shape):
    dataset = read(public("views") / f"{name}.mat")
    assert (len(dataset.views), len(dataset.y), len(dataset.classes)) == shape
