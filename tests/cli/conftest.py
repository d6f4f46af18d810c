import pandas as pd
import pytest

from gridcomb.cli import app
from tests.grid.studies import views

GRID = """
[data]
train = "bugs.csv"
views = { a = [0, 1, 2], b = [3, 4, 5, 6], c = [7, 8, 9, 10, 11] }

[grid]
train_sizes = [30, "all"]
classifiers = ["fixed"]
combiners = ["mean", "naive-bayes"]

[classifiers.fixed]
base = "svm-rbf"
sigma = 2
C = 2
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with bugs.csv and study.toml; gives its stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    data = views()
    tables = [pd.DataFrame(X).add_prefix(name) for name, X in data["views"].items()]
    pd.concat(tables, axis=1).assign(kind=data["label"]).to_csv("bugs.csv", index=False)
    (tmp_path / "study.toml").write_text(GRID)

    def call(line):
        assert not app(line.split(), standalone_mode=False)
        return capsys.readouterr()

    return call
