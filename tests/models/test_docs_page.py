import re
from pathlib import Path

import pytest

from gridcomb import AutoClassifier, CombinedClassifier

DOCS = Path(__file__).parents[2] / "docs"


def blocks(name):
    return re.findall(r"```python\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL)


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    exec("".join(blocks("estimators.md")) + blocks("models.md")[-1], found)
    assert found["answers"].count() and 0 < found["accepted"].mean() < 1


@pytest.mark.parametrize("estimator", [AutoClassifier(), CombinedClassifier([])])
def test_every_parameter_has_a_row(estimator):
    page = (DOCS / "estimators.md").read_text("utf-8").split(f"## {type(estimator).__name__}")[1]
    assert all(f"| `{name}` |" in page.split("\n## ")[0] for name in estimator.get_params())
