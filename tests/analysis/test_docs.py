import re
from pathlib import Path

import numpy as np
import pytest

from gridcomb import analysis
from gridcomb.analysis.recommendation import Verdict
from gridcomb.runs.variables import BASE, CELL, COORDINATES, TEST_SET_VARIABLES, VARIABLES

DOCS = Path(__file__).parents[2] / "docs"
RESULTS, ANALYSIS = ((DOCS / f"{name}.md").read_text("utf-8") for name in ("results", "analysis"))
SIZES = ("classifier", "train_size")
ANSWERS = [
    *(("train_size",), SIZES, BASE, SIZES, SIZES, SIZES),
    *((*SIZES, "combiner_size"), ("family",), SIZES, ("train_size",)),
]


def rows(page, heading):
    section = re.split("\n#+ ", page.partition(f"# {heading}\n")[2])[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line[:2] == "| "][1:]


def names(heading):
    return {name for row in rows(RESULTS, heading) for name in re.findall(r"`(\w+)`", row[0])}


def code(page):
    return re.findall("```python\n(.*?)```", page, re.S)


def test_the_results_page_lists_the_schema(results):
    def dims(text):
        return tuple(
            text.replace("cell", ", ".join(CELL)).replace("base", ", ".join(BASE)).split(", ")
        )

    listed = {
        name.strip("`"): (dims(d), meaning) for name, d, meaning in rows(RESULTS, "Variables")
    }
    assert listed == {name: (one.dims, one.long_name) for name, one in VARIABLES.items()}
    assert names("Dimensions") == set(COORDINATES)
    assert names("Attributes") == set(results.attrs)
    assert all(f"`{name}`" in RESULTS for name in TEST_SET_VARIABLES)


@pytest.mark.parametrize(
    ("query", "dims"), list(zip(code(RESULTS.partition("## Ten")[2]), ANSWERS, strict=True))
)
def test_each_question_has_a_whole_answer(results, query, dims):
    answer = eval(query, {"results": results, "chosen": analysis.chosen})
    assert answer.dims == dims
    assert np.all(answer.notnull())


def test_the_analysis_page_names_every_function_and_verdict():
    assert [name for name in analysis.__all__ if f"`{name}`" not in ANALYSIS] == []
    assert {row[0] for row in rows(ANALYSIS, "Verdicts")} == set(Verdict)


def test_the_analysis_example_runs(folder_of, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code(ANALYSIS)[0].replace('"runs/quick"', repr(str(folder_of("independent")))), {})
    assert capsys.readouterr().out.startswith("Use the combination")
    assert (tmp_path / "gain.png").read_bytes().startswith(b"\x89PNG")
