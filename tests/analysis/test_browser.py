"""The report in Chromium, opened as a file."""

import re
import shutil
import subprocess
from collections import Counter
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gridcomb
from gridcomb import analysis
from tests.analysis import conftest

playwright = pytest.importorskip("playwright.sync_api", reason="it needs Playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="it needs chromium on the PATH")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def open_report(run_of, tmp_path_factory):
    @cache
    def written(name):
        folder = tmp_path_factory.mktemp("page")
        if name == "wide":
            long = ["a_long_name_of_a_view_" * 2 + end for end in "ab"]
            axes = {"classifiers": ["knn"], "train_sizes": list(range(20, 260, 20))}
            conftest.views(folder / name, np.random.default_rng(0), long, **axes)
        run = gridcomb.open_run(folder / name) if name == "wide" else run_of(name)
        (folder / "report.html").write_text(analysis.report_html(run), "utf-8")
        return (folder / "report.html").as_uri()

    def opened(name, **options):
        page = browser.new_page(**options)
        page.on("pageerror", errors.append)
        page.goto(written(name))
        return page

    errors = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield opened
        browser.close()
    assert not errors


def column(table, title):
    place = table.locator("thead th").all_text_contents().index(title)
    return table.locator(f"tbody tr:visible > :nth-child({place + 1})").all_text_contents()


@pytest.mark.parametrize("size", [(1280, 720), (390, 750)])
def test_the_first_screen_says_what_to_use_and_how(open_report, run, size):
    page = open_report("digits", viewport=dict(zip(("width", "height"), size, strict=True)))
    answer, box = (
        analysis.answer_of(analysis.recommend(run)),
        page.locator("#command").bounding_box(),
    )
    assert [page.inner_text(one) for one in ("h1", "#command")] == [answer.headline, answer.command]
    assert box["y"] + box["height"] < size[1]


@pytest.mark.parametrize(
    ("name", "title", "highest"),
    [("wide", "Test error, %", False), ("wide", "Gain", True), ("rare_auc", "Test AUC", True)],
)
def test_sorting_puts_the_best_first_and_then_last(open_report, name, title, highest):
    table = open_report(name).locator("#rules-table table")
    before = dict(zip(column(table, "Rule"), column(table, title), strict=True))
    assert len(set(before.values())) > 1
    for reverse in highest, not highest:
        table.get_by_role("button", name=re.compile(f"^{title}")).click()
        assert column(table, title) == sorted(before.values(), key=float, reverse=reverse)
        assert dict(zip(column(table, "Rule"), column(table, title), strict=True)) == before


def test_the_pieces_of_a_wide_table_sort_together(open_report):
    first, *_, last = open_report("wide").locator("#rule-ranks-table table").all()
    last.get_by_role("button", name="Rule").click()
    assert column(first, "Rule") == column(last, "Rule") == sorted(conftest.RULES)


@pytest.mark.parametrize("name", ["wide", "digits"])
def test_on_a_phone_the_page_fits_and_rows_keep_their_labels(open_report, name):
    page = open_report(name, viewport={"width": 360, "height": 740})
    page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    places = page.eval_on_selector_all(
        ".scroll",
        """all => all.map(one => {
            one.scrollLeft = 1e5;
            const label = one.querySelector("tbody th").getBoundingClientRect();
            return [one.scrollLeft, label.left, label.right];
        })""",
    )
    scrolled, left, right = np.transpose(places)
    assert scrolled.max() > 100 and left.min() >= 0 and right[scrolled > 0].max() < 220


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="it needs poppler's pdftotext")
@pytest.mark.parametrize("name", ["wide", "digits"])
def test_every_number_of_every_column_survives_on_a4(open_report, name, tmp_path):
    page = open_report(name)
    cells = page.locator("tbody tr:visible > .number").all_text_contents()
    page.pdf(path=tmp_path / "a.pdf", format="A4")
    command = ["pdftotext", "-layout", tmp_path / "a.pdf", "-"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    wanted = Counter(" ".join(cells).split())
    assert wanted.total() > 200 and not wanted - Counter(printed.split())
    ruled = [sheet for sheet in printed.split("\f") if re.search(r"^ *vote +[-+\d]", sheet, re.M)]
    assert ruled and all(re.search("^ *Rule ", sheet, re.M) for sheet in ruled)
    # A browser shrinks a page that is too wide, so also see that nothing is.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") == 703


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_and_its_figures_follow_the_readers_colours(open_report, scheme):
    page = open_report("rare_auc", color_scheme=scheme)
    for shot in page.screenshot(), page.locator(".figures img").first.screenshot():
        grey = np.median(Image.open(BytesIO(shot)).convert("L"))
        assert grey < 50 if scheme == "dark" else grey > 200


def test_each_figure_has_its_values_and_can_be_saved(open_report):
    page = open_report("rare_auc")
    figures = page.locator(".figures figure")
    assert page.locator(".figures figure table").count() >= figures.count() > 8
    figure, saved = figures.filter(has=page.get_by_alt_text("Test AUC")), {}
    for kind in "SVG", "CSV", "LaTeX":
        with page.expect_download() as download:
            figure.get_by_role("link", name=kind).click()
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert b"<svg" in saved["test-auc.svg"] and rb"\toprule" in saved["test-auc.tex"]
    figure.get_by_text("Values").click()
    values = pd.read_csv(BytesIO(saved["test-auc.csv"])).combination.tolist()
    assert values == list(map(float, column(figure.locator("table"), "combination")))


def test_all_misread_samples_are_shown_on_request(open_report, run_of):
    table = open_report("folds").locator("#mistakes-table")
    run = run_of("folds")
    kind, cell = run.recommended()
    count = analysis.misread(run, kind, **cell).sizes["sample"]
    assert f"24 of {count} rows" in table.inner_text() and len(column(table, "Read as")) == 24
    table.get_by_role("button", name="Show all").click()
    assert len(column(table, "Read as")) == count


def test_the_pages_own_grid_repeats_the_run(open_report, run_of, tmp_path):
    (tmp_path / "grid.toml").write_text(open_report("rare_auc").inner_text("#grid"), "utf-8")
    again = gridcomb.run(tmp_path / "grid.toml", tmp_path / "again", workers=1)
    assert again.attrs["metric"] == "auc" and again.score.equals(run_of("rare_auc").results.score)
