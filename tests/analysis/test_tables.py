import csv
import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gridcomb import InputError, analysis
from gridcomb.cli import app


def test_every_cell_has_a_row_with_its_ensembles_figures(results):
    frame = analysis.cells(results)
    assert len(frame) == results.error.size
    row = frame.iloc[301]
    at = results.sel(row[list(results.error.dims)].to_dict())
    for name in "error", "status", "labels_used", "p_value", "oracle_error", "family":
        assert row[name] == at[name].item()
    assert row.kappa == at.diversity.sel(measure="kappa")


def test_csv_holds_no_formula_and_loses_nothing():
    names = ["=1+1", "+a", "-a", "@a", " =a", "\ta", 'a,"b"\r\n', "a\r=b"]
    text = analysis.to_csv(pd.DataFrame({"=name": names, "gain": -0.1}))
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'=name", "gain"]
    assert rows == [[f"'{name}" if k < 6 else name, "-0.1"] for k, name in enumerate(names)]


FRAME = pd.DataFrame({"a_b": ["<b>x</b>|\n", r"[$a^b$ \ & 5%"], "n": [1 / 3, np.nan]})


def test_markdown_escapes_markup():
    assert analysis.to_markdown(FRAME).splitlines() == [
        r"| a\_b | n |",
        "| --- | ---: |",
        r"| \<b\>x\</b\>\|  | 0.3333 |",
        r"| \[\$a^b\$ \\ \& 5% |  |",
    ]


def test_latex_escapes_commands():
    assert analysis.to_latex(FRAME).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & n \\",
        r"\midrule",
        r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}\textbar{}  & 0.3333 \\",
        r"{[}\$a\textasciicircum{}b\$ \textbackslash{} \& 5\% &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_datasets_coordinates_become_columns(results):
    frame = analysis.rank_rules(results)[["gain"]].to_dataframe()
    assert analysis.to_csv(frame).startswith("combiner,")


@pytest.mark.parametrize(
    ("flag", "text"), [("--csv", ",'=1+1,"), ("--markdown", r"\$\\bad\$"), ("--latex", r"\$\textb")]
)
def test_show_exports_names_as_text(folder_of, flag, text):
    shown = CliRunner().invoke(app, ["show", str(folder_of("odd_names")), flag])
    assert shown.exit_code == 0
    assert text in shown.stdout


def test_show_takes_one_format(folder_of):
    shown = CliRunner().invoke(app, ["show", str(folder_of("copies")), "--csv", "--latex"])
    assert isinstance(shown.exception, InputError)
