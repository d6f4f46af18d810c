import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gridcomb
from gridcomb import InputError, analysis
from gridcomb.grid.spec import shipped_grids
from gridcomb.grid.study import study_of


def edit(old, new):
    text = Path("study.toml").read_text()
    assert old in text
    Path("study.toml").write_text(text.replace(old, new))


def test_plan_run_show_export_and_predict(cli):
    planned = cli("plan study.toml").out
    assert "4 cells: 2 training sizes × 2 combiners" in planned and not Path("runs").exists()
    assert re.search(r"classifier +8 +0 +8 ", planned)
    ran = cli("run study.toml --workers 1")
    assert "8 fits computed, 0 reused" in ran.err
    assert re.search(r"classifier +8 +8 +0 ", cli("plan study.toml").out)
    again = cli("run study.toml")
    assert "0 fits computed, 8 reused" in again.err
    assert ran.out == again.out == cli("show runs/study").out

    run = gridcomb.open_run("runs/study")
    table = pd.read_csv(io.StringIO(cli("show runs/study --csv").out))
    np.testing.assert_allclose(table.error, run.results.error.values.ravel())
    assert cli("show runs/study --markdown").out.count("| fixed |") == 2

    cli("export runs/study best.model --of combination --no-refit")
    labels, said = np.array(cli("predict best.model bugs.csv").out.split()), run.predictions()
    assert (labels[said["sample"].values] == said.combination).all()


@pytest.mark.parametrize("resampling", ["holdout", "k-fold"])
def test_the_table_agrees_with_the_report(cli, resampling):
    """Here the only combination leaves out the strongest member, which must earn no gain."""
    edit("[grid]", f'resampling = "{resampling}"\nfolds = 2\nvalidation = 0.5\n[grid]')
    edit("[grid]", '[grid]\nensembles = [["a"], ["b", "c"]]\njoints = "each"')
    out = cli("run study.toml --workers 1").out
    run = gridcomb.open_run("runs/study")
    answer = analysis.answer_of(found := analysis.recommend(run))
    assert "fixed on a" in found.rival_name.sel(rival="best_member")
    for size in found.train_size.values:
        at = found.sel(train_size=size, rival="best_member")
        row = re.search(rf"^ +{size} .*", out, re.MULTILINE)[0].replace("<", "").split()
        shares = [*at.error.sel(model=["best_member", "joint", "combination"]), at.gain]
        assert [float(cell) for cell in row[2:6]] == pytest.approx(
            100 * np.array(shares), abs=0.006
        )
        assert float(row[6]) == pytest.approx(at.corrected_p.item(), abs=1e-3)
    assert " ".join([answer.verdict, *answer.sentences]) in " ".join(out.split())


def test_a_run_with_nothing_to_combine_shows_its_member(cli):
    edit("[grid]", '[grid]\nfeatures = ["a"]')
    out = cli("run study.toml --workers 1").out
    assert "training  labels used  best member\n" in out and "Nothing was combined." in out


def test_a_data_file_gets_a_grid_that_runs_again_and_fits_nothing(cli):
    frame = pd.read_csv("bugs.csv")[:60]
    frame[["a0", "kind", "a1", "a2"]].to_csv("few.csv", index=False)
    Path("writers.txt").write_text("".join(f"w{k // 6}\n" for k in range(60)))
    first = cli("run few.csv --label 1 --groups writers.txt --workers 1")
    assert "kind" in first.err and first.out.startswith("Use ")
    assert first.out.count(": test error, %") == 1  # the pool's table
    assert "group" in gridcomb.open_run("runs/few").predictions()
    again = cli("run runs/few/grid.toml")
    assert "\n0 fits computed" in again.err and again.out == first.out
    assert "kind" in cli("train few.csv m --label 1 --groups writers.txt --set C=1").err


def test_export_refuses_a_foreign_member_by_name_and_a_file_that_is_no_model(cli):
    with pytest.raises(InputError, match=r"bugs\.csv: it exists and is not a model"):
        cli("export runs/absent bugs.csv")
    edit('["fixed"]', '["sklearn.naive_bayes.GaussianNB"]')
    cli("run study.toml --workers 1")
    with pytest.raises(InputError, match=r"member 'sklearn\.naive_bayes\.GaussianNB'"):
        cli("export runs/study m")
    with pytest.raises(InputError, match="no combiner 'max'; it has mean, naive-bayes"):
        cli("export runs/study m --combiner max")
    assert not Path("m").exists()


def test_combine_prints_the_rules_and_the_answer(cli):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    p = (0.35 + 0.3 * y + 0.2 * rng.normal(size=(2, 3, 100))).clip(0, 1)
    line = "combine --validation-labels y.txt --test-labels y.txt --combiners mean,max"
    Path("y.txt").write_text("".join(f"{'ny'[k]}\n" for k in y))
    for part, members in zip(("validation", "test"), p, strict=True):
        for k, one in enumerate(members):
            pd.DataFrame({"p_y": one, "p_n": 1 - one}).to_csv(f"{part}{k}.csv", index=False)
            line += f" --{part} {part}{k}.csv"
    out = cli(line).out
    errors = 100 * np.mean((p.mean(axis=1) > 0.5) != y, axis=1)
    assert re.search(r"^mean +{:.2f} +{:.2f} ".format(*errors), out, re.MULTILINE)
    assert "Combining pays" in out and not Path("runs").exists()


def test_list_names_everything(cli):
    names = {line.split()[0] for line in cli("list").out.splitlines() if line.startswith(" ")}
    assert names >= {*gridcomb.combiner_names(), *shipped_grids(), "digits", "kirsch", "mlp"}


@pytest.mark.parametrize("name", shipped_grids())
def test_a_shipped_grid_is_valid(name):
    """On the bundled digits, so that nothing is downloaded."""
    grid = dict(gridcomb.Grid.of(name))
    axes = dict(grid["grid"]) | {"train_sizes": [100], "combiner_sizes": ["all"]}
    study = study_of(gridcomb.Grid.of(grid | {"data": {"name": "digits"}, "grid": axes}))
    assert study.grid.name == name and study.cells


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[grid]", "[grid", "not valid TOML.*line 6"),
        ("[grid]", "x = " + "[" * 5000, "not valid TOML"),
        ("[grid]", "[gird]", "unknown key 'gird'.*'grid'"),
        ("train_sizes", "train_size", "grid: unknown key 'train_size'.*'train_sizes'"),
        ('"mean"', '"meen"', "grid.combiners: unknown combiner 'meen'.*'mean'"),
        ('["fixed"]', '["svm-rfb"]', "grid.classifiers: unknown classifier.*'svm-rbf'"),
        ('["fixed"]', '["os.system"]', "not a scikit-learn classifier"),
        ('["fixed"]', "[[]]", "inner list is empty"),
        ("[30,", "[3000,", "grid.train_sizes: 3,000 is more than the 150"),
        ("[30,", "[2,", "2 is too few for 3 classes"),
        ("[30,", "[1.5,", "grid.train_sizes: expected"),
        ("C = 2", "C = -2", "classifiers.fixed: C: expected greater than 0"),
        ("C = 2", "gamma = 2", "classifiers.fixed: unknown key 'gamma'"),
        ("C = 2", "[classifiers.svm-rfb]\nC = 2", "classifiers.svm-rfb: unknown classifier"),
        ("C = 2", "[combiners.kn]\nk = 2", "combiners.kn: unknown combiner"),
        ("C = 2", "[classifiers.mine]\nC = 2", "a new name needs `base`"),
        ("C = 2", "[combiners.all]\nbase = 'knn'", "combiners.all: that name stands for a group"),
        ("C = 2", "[combiners.knn]\nseed = 1", "takes its seed from the grid"),
        ("[grid]", "[grid]\nensembles = ['a', 'b']", "grid.ensembles: each ensemble is a list"),
        ("C = 2", "[features.z]\nscale = 'none'", "features.z: unknown feature set"),
        ("C = 2", "[features.a]\nbase = ['b']", "features.a: .* is neither a function nor"),
        ("[grid]", "[grid]\nfeatures = ['kirsch']", "needs images"),
        ("[grid]", "[grid]\nfeatures = ['a', 'a']", "'a' is listed twice"),
        ("[grid]", "[grid]\nensembles = [['a', 'd']]", "grid.ensembles: unknown feature set 'd'"),
        ("[grid]", "[grid]\ncombiner_sizes = [31]", "more than the 30 validation samples"),
        ('["fixed"]', '["cascade"]', "a cascade needs images"),
        ("[data]", "name = '../x'\n[data]", "cannot name a folder"),
        ("[data]", "repeats = 0\n[data]", "repeats: expected"),
        ("bugs.csv", "absent.csv", "absent.csv"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_grid_is_refused_by_file_and_place_before_any_folder(cli, old, new, message):
    edit(old, new)
    with pytest.raises(InputError, match=rf"^study\.toml: .*{message}.*\Z"):
        cli("run study.toml")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run quik", "unknown grid 'quik'; the nearest valid one is 'quick'"),
        ("plan study.toml --label 0", "--label goes with a data file"),
        ("run study.toml --out .", "is not a run"),
        ("show .", "is not a run"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, line, message):
    before = set(Path().iterdir())
    command = [sys.executable, "-m", "gridcomb", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr and set(Path().iterdir()) == before


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "gridcomb", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "combine" in done.stdout and "typer" in done.stderr and "numpy" not in done.stderr
