"""What the commands print and write, the manual's page, and the study in results/."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gridcomb
from gridcomb import InputError
from gridcomb.analysis import compare, comparison_latex, plot_critical_difference, plot_pairs
from results.uci.__main__ import HERE, main
from results.uci.page import page
from tests.comparison.sets import GRID, random_losses, write_sets

MANUAL = (Path(__file__).parents[2] / "docs" / "suites.md").read_text("utf-8")


def test_show_gives_the_answer_and_every_cell(cli, folder, suite):
    text = " ".join(cli("show", folder).split())
    assert text.startswith("Combining ") and "these 6 data sets" in text
    assert "torn is left out" in text and "twin as mean" in text
    cells = pd.read_csv(io.StringIO(cli("show", folder, "--csv")))
    assert cells.error.sum() == pytest.approx(suite.error.sum().item())
    assert cli("show", folder, "--latex").count(r"\textbf") >= 6


def test_the_report_has_every_picture(cli, folder):
    cli("report", folder, "--out", "page.html")
    titles = re.findall('<img src="data:[^"]+" alt="([^"]+)"', Path("page.html").read_text("utf-8"))
    assert len(titles) == 7 and titles[0] == "Mean rank over 6 data sets"


def test_export_asks_for_one_set(cli, folder):
    with pytest.raises(InputError, match="name one set's"):
        cli("export", folder, "some.model")


@pytest.mark.parametrize(
    "form", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"index": False}]
)
def test_a_file_of_accuracies(cli, form):
    losses = random_losses(8, 3, 3)
    (100 - 100 * losses).to_csv("scores.csv", float_format="%.1f", **form)
    table = pd.read_csv(io.StringIO(cli("compare", "scores.csv", "--higher-is-better", "--csv")))
    expected = compare(losses).mean_rank.to_series().sort_values()
    assert dict(zip(table["method"], table["mean rank"], strict=True)) == expected.to_dict()
    assert cli("compare", "scores.csv", "--pairs", "--csv").count("\n") == 4


def test_a_stray_word_in_a_file_is_named(cli):
    Path("losses.csv").write_text("set,a,b\nx,1,2\ny,2,oops\nz,3,1\n")
    with pytest.raises(InputError, match="line 3, column 'b': 'oops' is not a number"):
        cli("compare", "losses.csv")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("shape", [(14, 4), (33, 70), (60, 3)])
def test_latex_compiles_and_fits_the_page(shape, tmp_path):
    losses = random_losses(*shape, 3).rename(columns={"m0": "a_b&50%", "m1": "[$x^2$]"})
    losses = losses.rename(index={"set0": "*#1 \\é~", "set1": "two\nlines"})
    losses.iloc[1, 2] = None
    table = comparison_latex(compare(losses))
    frame = r"\documentclass{article}\usepackage{booktabs}\begin{document}\noindent"
    (tmp_path / "t.tex").write_text(f"{frame}\n{table}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout.decode()[-800:]


@pytest.mark.parametrize("methods", [2, 4, 70])
def test_pictures_name_the_methods_in_order(methods):
    found = compare(random_losses(20, methods).rename(columns={"m0": "$a_"}), control="m1")
    figure = plot_critical_difference(found)
    assert figure.table["mean rank"].tolist() == sorted(found.mean_rank.values.round(3))
    assert len(plot_pairs(found).table) == min(methods, 10) - 1
    figure.savefig(io.BytesIO())


def test_the_manual_goes_from_a_rule_to_the_diagram(cli, monkeypatch):
    rule, grid, commands = re.findall(r"```\w+\n(.*?)```", MANUAL, re.S)[:3]
    assert (rule + grid + commands).count("\n") <= 15
    write_sets(Path("data"), 2, splits=1)
    Path("mine.py").write_text(rule)
    Path("study.toml").write_text(grid)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    said = [cli(*shlex.split(line)[1:]) for line in commands.splitlines()]
    assert said[0].startswith("Combining ") and "against mine.rms" in " ".join(said[1].split())
    assert Path("ranks.pdf").read_bytes().startswith(b"%PDF")


def test_the_manual_compares_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", MANUAL, re.S)[1], names := {})
    assert names["found"].mean_rank.sel(method="mean") == pytest.approx(3.5 / 3)
    assert not [name for name in names["found"] if f"`{name}`" not in MANUAL]


def test_the_study_is_written_from_its_compact_results(folder, suite, tmp_path):
    data = shutil.copytree(folder.parent / "data", tmp_path / "data")
    published = 100 - 100 * random_losses(6, 12)
    published.assign(perfect=100, partial=[None, *[50] * 5]).to_csv(data / "published.csv")
    (grid := tmp_path / "study.toml").write_text(GRID.replace("data/", ""))
    run, out = shutil.copytree(folder, tmp_path / "run"), tmp_path / "out"
    main([*map(str, [data, "--grid", grid, "--run", run, "--out", out, "--workers", 1])])
    text = (out / "README.md").read_text("utf-8")
    assert compare(out).identical(compare(suite))
    assert "| 1 | perfect | 100 | 1 | 6 | 0 | 0 |" in text and "14 classifiers" in text
    assert {*re.findall(r"\((\w+\.png)\)", text)} == {path.name for path in out.glob("*.png")}


@pytest.mark.skipif(not (HERE / "results.zarr").exists(), reason="run python -m results.uci first")
def test_the_published_page_follows_from_its_results():
    assert (HERE / "README.md").read_text("utf-8") == page(gridcomb.open_results(HERE))
