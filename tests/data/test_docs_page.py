import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_iris

from gridcomb.data.limits import LIMITS
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from tests.data.helpers import idx_bytes, letter, write

PAGE = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")
BLOCKS = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


def write_examples(folder):
    iris = load_iris()
    X, y = iris.data, iris.target
    names = [f"{part}_{side}" for part in ("sepal", "petal") for side in ("length", "width")]
    flowers = pd.DataFrame(X, columns=names).assign(species=iris.target_names[y])
    images = np.array([letter(kind, 16) for kind in "LT" * 30])
    tables = {
        "flowers.csv": flowers,
        "flowers-test.csv.gz": flowers[::5],
        "flowers-autumn.csv": flowers[1::5],
        "patients.csv": flowers.assign(patient=np.arange(150) % 25),
        "shape.csv": flowers.iloc[:, 2:],
        "shape-test.csv": flowers.iloc[::5, 2:],
        "texture.csv": flowers.iloc[:, :2],
        "texture-test.csv": flowers.iloc[::5, :2],
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    survey = flowers.rename(columns={"species": "Diagnose"}).assign(Bemerkung="geprüft")
    survey.to_csv(folder / "survey.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    np.savetxt(folder / "measurements.tsv", X, delimiter="\t")
    np.savetxt(folder / "labels.txt", y, "%d")
    dump_svmlight_file(X, y, str(folder / "dna.svm"))
    dump_svmlight_file(X[::5], y[::5], str(folder / "dna-test.svm"))
    np.savez(folder / "samples.npz", X=X, y=y)
    write(folder / "train-images-idx3-ubyte.gz", gzip.compress(idx_bytes(images)))
    write(folder / "train-labels-idx1-ubyte", idx_bytes([0, 1] * 30))
    savemat(folder / "leaves.mat", {"X": X, "y": y})
    return folder


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_examples(tmp_path_factory.mktemp("examples"))


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_each_grid_file_on_the_page_makes_a_study(examples, block):
    study = study_of(Grid.of(write(examples / "grid.toml", block)))
    dataset = study.dataset
    assert study.cells > 0 and len(dataset.y) - dataset.n_test in (60, 150, 1797)
    assert all(view.shape[1] in (2, 4) for view in dataset.views.values())


def test_the_page_has_examples_and_states_every_limit():
    assert len(BLOCKS) > 10
    for kind, limit in LIMITS.items():
        assert re.search(rf"\| {kind.title()}.* \| {limit:,} \|", PAGE)
