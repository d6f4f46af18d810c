"""The tutorial, run from top to bottom."""

import re
import shlex
from pathlib import Path

from tests.grid.test_types import command

DOCS = Path(__file__).parents[1] / "docs"


def test_the_tutorial_runs_and_its_model_is_good(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, names = {}, {}
    page = (DOCS / "tutorial.md").read_text("utf-8")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, names)
        for line in block.splitlines() if language == "sh" else ():
            printed[shlex.split(line)[1]] = command(*shlex.split(line)[1:])
    assert "gridcomb export runs/tumours" in printed["run"] and "cost" in printed["run"]
    assert Path("runs/tumours/report.html").stat().st_size > 10_000
    said = [line.split(",")[1] for line in printed["predict"].splitlines()[1:]]
    truth = names["data"].target_names[names["data"].target[:20]]
    assert sum(said == truth) >= 18


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
