import numpy as np
import pytest

import gridcomb
from gridcomb.cli import app
from tests.comparison.sets import GRID, write_sets


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    """A finished suite of six sets and a broken file. The first set has one split, the rest two."""
    root = tmp_path_factory.mktemp("suite")
    write_sets(root / "data", 6)
    with np.load(root / "data" / "set0.npz") as first:
        arrays = dict(first) | {"test": first["test"][:1]}
    np.savez(root / "data" / "set0.npz", **arrays)
    (root / "data" / "torn.npz").write_bytes(b"PK")
    (root / "study.toml").write_text(GRID)
    arguments = ["run", str(root / "study.toml"), "--out", str(root / "run"), "--workers", "1"]
    assert app(arguments, standalone_mode=False) == 1
    return root / "run"


@pytest.fixture
def suite(folder):
    return gridcomb.open_results(folder)


@pytest.fixture
def runs(folder):
    return {f"set{k}": gridcomb.open_results(folder / f"set{k}") for k in range(6)}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        capsys.readouterr()
        assert not app([*map(str, words)], standalone_mode=False)
        return capsys.readouterr().out

    return call
