import re
import tomllib
from pathlib import Path

import gridcomb
from gridcomb.combiners.table import DEFAULT_RULES as DEFAULT
from gridcomb.grid.spec import Axes
from gridcomb.grid.study import study_of

PAGE = (Path(__file__).parents[2] / "docs" / "grids.md").read_text("utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_grid_file_is_valid_and_every_key_is_explained():
    assert study_of(gridcomb.Grid.of(tomllib.loads(block("toml")))).cells == 3 * 4 * 3 * 4 * 3 * 2
    assert all(f"| `{key}` |" in PAGE for key in Axes.model_fields)
    assert ", ".join(f"`{name}`" for name in DEFAULT) in PAGE


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(block("python"), {})
    assert "combination" in capsys.readouterr().out
