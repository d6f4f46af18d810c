import re
import shutil
import subprocess
import sys
import tomllib
from base64 import b64decode
from html import unescape
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gridcomb
from gridcomb import analysis
from gridcomb.analysis.report.page import summary_html
from gridcomb.analysis.text import PERCENT
from gridcomb.cli import app


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.text = html, [], ""
        self.feed(html)
        self.headline = unescape(re.search("<h1>(.*)</h1>", html)[1])
        self.sections = [attrs["id"] for tag, attrs in self.tags if tag == "section"]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += "" if self.lasttag in ("style", "script") else data

    def table(self, name):
        (address,) = [a["href"] for _, a in self.tags if a.get("download") == f"{name}.csv"][-1:]
        return pd.read_csv(BytesIO(b64decode(address.partition(",")[2])))

    def drawn_text(self):
        figures = map(b64decode, re.findall(r"svg\+xml;base64,([^\"]*)", self.html))
        return {one.text for svg in figures for one in ElementTree.fromstring(svg).iter()}


def report(folder, *options):
    done = CliRunner().invoke(app, ["report", str(folder), *options], catch_exceptions=False)
    page = Page(Path(done.stderr.strip().removeprefix("Wrote ")).read_text("utf-8"))
    assert not re.search(r"\b(nan|inf|None)\b", page.text)
    return page


def test_the_report_is_whole_and_loads_nothing(folder_of, results):
    settings = dict(matplotlib.rcParams.copy().find_all("^(?!backend$)"))
    page = report(folder_of("digits"))
    assert (folder_of("digits") / "report.html").is_file()
    assert page.sections == [
        *("gain", "classifiers", "samples", "members", "rules", "probabilities", "mistakes"),
        *("searches", "repeat"),
    ]
    addresses = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert sum(address.startswith("data:image/png") for address in addresses) > 10
    grid = tomllib.loads(unescape(re.search('id="grid">(.*?)</pre>', page.html, re.S)[1]))
    assert gridcomb.Grid.of(grid).grid.train_sizes == results.train_size.values.tolist()
    assert dict(matplotlib.rcParams.find_all("^(?!backend$)")) == settings


def test_noise_at_several_sizes_and_repeats_shows_no_gain(folder_of):
    page = report(folder_of("noise_grid"))
    assert "nothing is shown to beat guessing" in page.headline
    assert {"Test error", "Gain from combining"} & page.drawn_text() == {"Test error"}


@pytest.mark.parametrize("name", ["copies", "noise"])
def test_no_gain_is_claimed_on_copies_or_noise(folder_of, name):
    page = report(folder_of(name))
    assert "No gain" in page.text
    assert not re.search("beats the|pays|gains [0-9]|Better|p [<=]", page.text)
    assert "Rules by family" not in page.drawn_text()


def test_names_stay_text_in_the_page_and_its_figures(folder_of):
    page = report(folder_of("odd_names"))
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), tags.count("b"), tags.count("i")) == (1, 0, 0)
    for name in "<b>x</b>", "<i>run", "<script>$x^$", "=1+1", r"_汉\x1b":
        assert name in page.text
    assert "\x1b" not in page.html
    assert {"<b>x</b>", "$a_b$", r"$\bad$ on $a_b$", "(<script>$x^$)"} <= page.drawn_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("independent", "Combining pays"),
        ("alone", "Nothing was combined"),
        ("failing", "1 of 2 cells failed"),
        ("pool", "2 classifier types"),
        ("bootstrap", "corrected p"),
        ("product", "Use the joint classifier"),
        ("rare", "PatientID"),
    ],
)
def test_runs_of_other_shapes_are_reported(folder_of, name, text):
    assert text in report(folder_of(name)).text


@pytest.mark.parametrize("kept", [["results.zarr"], ["results.zarr", "gridcomb-run.json"]])
def test_results_without_their_artifacts_are_reported(folder_of, tmp_path, kept):
    def others(_, names):
        return set(names) - set(kept) if kept[0] in names else ()

    shutil.copytree(folder_of("independent"), tmp_path / "run", ignore=others)
    page = report(tmp_path / "run" / "results.zarr", "--out", str(tmp_path / "a.html"))
    assert "Combining pays" in page.text and "gridcomb export" not in page.text
    assert "Only the results were at hand" in page.text
    assert "mistakes" not in page.sections


@pytest.mark.parametrize("begun", [True, False])
def test_an_unfinished_run_is_reported(run_of, folder_of, tmp_path, begun):
    folder = shutil.copytree(folder_of("pool"), tmp_path / "run")
    shutil.rmtree(folder / "results.zarr")
    index = run_of("pool").index
    keys = [key for fit in index.fits for key in fit.keys][-1 if begun else 0 :]
    for cell in index.cells:
        if not begun or cell.train_size == 90:
            keys += [key for batch in cell.batches for key in batch.keys]
    for key in set(keys):
        shutil.rmtree(folder / "artifacts" / key)
    page = report(folder)
    assert "are not computed yet" in page.text
    assert ("With 30 training samples" if begun else "No model has a result") in page.text


def test_two_classes_get_their_curves_in_the_metric_asked_for(folder_of):
    page = report(folder_of("rare_auc"))
    titles = {"Calibration", "ROC curve of “ill”", "Precision and recall of “ill”", "Test AUC"}
    assert titles | {"training samples (labels used); log scale"} <= page.drawn_text()
    assert "is rare" in page.text and "joint classifier" not in page.text.lower()
    assert "learning curve" in page.text.partition("How many labels?")[2]
    rules = page.table("rules")
    assert rules.set_index("Rule")["Decides just as"].dropna().to_dict() == {"mean": "median"}


def test_every_misread_sample_is_listed_by_its_id_and_the_surest_first(folder_of, run_of):
    page, run = report(folder_of("rare")), run_of("rare")
    said, table = run.predictions(), page.table("mistakes")
    wrong = said["sample"].values[said[run.recommended()[0]] != said.truth]
    assert sorted(table["Id or line"]) == sorted(1000 + 3 * wrong)
    assert table["Probability of the true class"].is_monotonic_increasing
    assert f"The {len(wrong)} misread test samples" in page.text


def test_format_1_is_shown_and_reported_with_the_rest_absent(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "grid/golden/format-1.zip", tmp_path)
    folders = [index.parent for index in tmp_path.rglob("gridcomb-run.json")]
    assert folders
    for folder in folders:
        page = report(folder)
        assert "stored only the error" in page.text and "probabilities" not in page.sections
        assert list(page.table("metrics")) == ["Model", "Error, %"]
        out = CliRunner().invoke(app, ["show", str(folder)], catch_exceptions=False).stdout
        assert " ".join(out.split()).startswith(page.headline) and "AUC" not in out


def test_equal_values_are_written_alike():
    assert (
        PERCENT.number(0.02675) == PERCENT.number(0.1 + 0.02675 - 0.1) == PERCENT.number(107 / 4e3)
    )
    assert PERCENT.number(-1e-17, "+") == "0.00"


def test_a_notebook_gets_the_answer_and_a_figure_and_nothing_that_would_restyle_it(run):
    html = summary_html(run)
    assert analysis.answer_of(analysis.recommend(run)).headline in html
    assert html.count("<img") == 1 and not re.search("<(style|script|html)", html)


def test_a_bad_place_is_refused(folder_of, tmp_path):
    for arguments in [tmp_path], [folder_of("alone"), "--out", tmp_path / "no" / "a.html"]:
        done = CliRunner().invoke(app, ["report", *map(str, arguments)])
        assert isinstance(done.exception, gridcomb.InputError)


def test_the_gain_figure_draws_the_curve_and_the_labels_used(results):
    figure, curve = analysis.plot_gain(results), analysis.gain_curve(results)
    ax, one = figure.axes[3], 100 * curve[["gain", "low", "high"]].isel(classifier=1, rival=0)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), one.gain)
    bars = np.array(ax.collections[1].get_segments())[..., 1]
    np.testing.assert_allclose(bars, np.c_[one.low, one.high])
    assert "30\n(230)" in [text.get_text() for text in ax.get_xticklabels()]


def test_analysis_loads_lazily_and_never_loads_pyplot(folder_of):
    script = """
import sys, gridcomb, gridcomb.analysis.choice
assert not {"xarray", "matplotlib"} & set(sys.modules)
for name in gridcomb.analysis.__all__:
    assert callable(getattr(gridcomb.analysis, name))
gridcomb.analysis.report_html(gridcomb.open_results(sys.argv[1]))
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, folder_of("alone")], check=True)
