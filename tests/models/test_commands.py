import csv
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from gridcomb import AutoClassifier, InputError, load_model
from gridcomb.cli import app
from gridcomb.models import model as model_module
from gridcomb.models.file import save_model
from tests.models.examples import NAMES, example, strokes, table
from tests.public_data import public

QUICK = "train train.csv m --classifier logistic"


@pytest.fixture
def gridcomb(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds train.csv and test.csv; gives its lines and notes."""
    monkeypatch.chdir(tmp_path)
    for name, (X, y) in {"train": table(90), "test": table(30, seed=1)}.items():
        frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=y)
        frame.to_csv(f"{name}.csv", index=False)

    def run(line, *more):
        app([*line.split(), *map(str, more)], standalone_mode=False)
        out, err = capsys.readouterr()
        return out.splitlines(), err

    return run


def test_train_then_predict_prints_labels_and_their_accuracy(gridcomb):
    out, trained = gridcomb("train train.csv m --label kind --test test.csv")
    labels, notes = gridcomb("predict m test.csv")
    right = np.sum(np.array(labels) == table(30, seed=1)[1])
    assert not out and right > 24
    assert notes == f"accuracy {right / 30:.2%} ({right} of 30)\n" and notes in trained


def test_data_without_labels_gets_labels_alone(gridcomb):
    gridcomb(QUICK)
    pd.read_csv("test.csv").drop(columns="kind").to_csv("new.csv", index=False)
    assert gridcomb("predict m new.csv") == (gridcomb("predict m test.csv")[0], "")


def test_labels_that_the_model_lacks_count_as_wrong_and_are_named(gridcomb):
    gridcomb(QUICK)
    pd.read_csv("test.csv").assign(kind=7).to_csv("new.csv", index=False)
    assert "(0 of 30); 30 have a label that the model lacks" in gridcomb("predict m new.csv")[1]


def test_libsvm_files(gridcomb):
    for name, (X, y) in {"train": table(90), "test": table(30, seed=1)}.items():
        dump_svmlight_file(X, NAMES.searchsorted(y) - 1, f"{name}.svm", zero_based=False)
    gridcomb("train train.svm m --classifier logistic")
    gridcomb("train train.csv n --classifier logistic")
    numbers, names = gridcomb("predict m test.svm")[0], gridcomb("predict n test.csv")[0]
    assert [NAMES[int(number) + 1] for number in numbers] == names


def test_a_named_set_is_trained_and_scored_on_its_own_parts(gridcomb):
    _, trained = gridcomb("train glyphs m")
    labels, notes = gridcomb("predict m glyphs")
    assert len(labels) == 432 and len(set(labels)) == 36 and notes in trained


def test_settings_reach_classifier_features_and_data(gridcomb):
    settings = ["C=2", "sigma=1.5", "strategy=ovo", "raw.scale=none", 'data.ignore=["a"]']
    gridcomb("train train.csv m", *(f"--set={item}" for item in settings))
    (member,) = load_model("m").members
    assert member.classifier.parameters.tolist() == [[1.5, 2]] * 3
    assert member.classifier.strategy == "ovo"
    assert member.inputs.scalers[0].scaler.factor.tolist() == [1, 1, 1]


def test_workers_change_no_byte_and_the_seed_does(gridcomb, tmp_path):
    for name, flags in {"m": "--workers 1", "n": "--workers 2", "o": "--seed 1"}.items():
        gridcomb(f"train train.csv {name} {flags}")
    one, two, other = ((tmp_path / name).read_bytes() for name in "mno")
    assert one == two != other


def test_a_cascade_from_class_folders_reports_its_stages(gridcomb, tmp_path):
    for k, (image, name) in enumerate(zip(*strokes(60), strict=True)):
        (tmp_path / "marks" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(255 - image).save(f"marks/{name}/{k}.png")
    _, notes = gridcomb("train marks m --classifier cascade --set second_hidden=8")
    stages = [line.split()[-5:] for line in notes.splitlines()[-3:]]
    assert int(stages[0][0]) == sum(int(stage[1]) for stage in stages) == 60
    assert gridcomb("predict m marks/pipe/1.png marks/dash/0.png")[0] == ["pipe", "dash"]


def test_train_says_what_it_chose_and_writes_what_the_estimator_writes(gridcomb, tmp_path):
    frame = pd.read_csv("train.csv").assign(RowID=np.arange(90) * 3 + 100)
    frame.to_csv("ids.csv", index=False)
    notes = gridcomb("train ids.csv m --metric log-loss --ignore d")[1]
    auto = AutoClassifier("log-loss").fit(frame.drop(columns=["kind", "d"]), frame.kind)
    assert "'RowID'" in notes and f"Uses {auto.choice_} " in notes
    assert f"Validation log-loss: {auto.validation_score_:.4g}," in notes
    assert (load_model("m").predict_proba("ids.csv") == auto.model_.predict_proba(frame)).all()


def test_a_rare_class_is_never_hidden_and_costs_move_only_the_decision(gridcomb):
    rng = np.random.default_rng(0)
    y = (np.arange(1000) < 40).astype(int)
    np.savez("rare.npz", X=rng.normal(size=(1000, 2)) + y[:, None], y=y)
    notes = gridcomb("train rare.npz m --classifier logistic")[1]
    assert re.search(r"rarest class first: 1 [\d.]+% of 40, .* AUC: 0\.[89]", notes)
    assert "--metric balanced-error" in notes
    assert "Validation cost" in gridcomb("train rare.npz n --classifier logistic --costs 1=20")[1]
    plain, costly = (load_model(name).decide("rare.npz") for name in "mn")
    assert costly.probabilities == pytest.approx(plain.probabilities, abs=0.05)
    assert (costly.labels == (costly.probabilities[:, 1] > 1 / 21)).all()
    assert costly.labels[:40].mean() > plain.labels[:40].mean() + 0.4


def test_the_share_rejected_is_printed_apart_from_the_accuracy(gridcomb):
    np.savez("big.npz", **dict(zip("Xy", table(900), strict=True)))
    notes = gridcomb("train big.npz m --classifier logistic --reliability 0.98")[1]
    assert re.search(r"Rejects [\d.]+%.*\nAccuracy among the accepted: .* at least 98%", notes)
    labels, notes = gridcomb("predict m big.npz")
    rejected, right = labels.count(""), np.sum(np.array(labels) == table(900)[1])
    assert f"({rejected} of 900); accuracy among the accepted" in notes and rejected
    assert notes.endswith(f"({right} of {900 - rejected})\n")
    rows = list(csv.DictReader(gridcomb("predict m big.npz --csv")[0]))
    assert [row["label"] for row in rows] == labels and rows[-1]["id"] == "900"


def test_csv_holds_ids_labels_and_probabilities_in_any_batches(gridcomb, monkeypatch):
    for name in "train", "test":
        frame = pd.read_csv(f"{name}.csv")
        frame.assign(id=[f"r{k}" for k in frame.index]).to_csv(f"{name}.csv", index=False)
    gridcomb(QUICK)
    lines, notes = gridcomb("predict m test.csv --csv")
    found, verdict = pd.DataFrame(csv.DictReader(lines)), load_model("m").decide("test.csv")
    assert lines[0] == "id,label,confidence,p_dash,p_pipe,p_slash"
    assert found.id.tolist() == [f"r{k}" for k in range(30)]
    assert found.label.tolist() == verdict.labels.tolist()
    expected = np.c_[verdict.probabilities.max(axis=1), verdict.probabilities]
    assert found.iloc[:, 2:].to_numpy(float) == pytest.approx(expected, abs=1e-6)
    monkeypatch.setattr(model_module, "BATCH_ROWS", 7)
    batched, same = gridcomb("predict m test.csv --csv")
    assert [line.split(",")[:2] for line in batched] == [line.split(",")[:2] for line in lines]
    assert same == notes


def test_users_text_stays_text_in_csv(gridcomb):
    X, y = table(60)
    np.savez("odd.npz", X=X, y=np.array(["=1+1", 'a,"b"\x1b', "-1"])[NAMES.searchsorted(y)])
    gridcomb("train odd.npz m --classifier logistic")
    header, *rows = csv.reader(gridcomb("predict m odd.npz --csv")[0])
    assert {row[1] for row in rows} == {"'=1+1", r'a,"b"\x1b', "-1"}
    assert {len(row) for row in rows} == {len(header)} == {6}


def test_rows_with_an_unknown_label_get_one_and_are_not_scored(gridcomb):
    gridcomb(QUICK)
    labels, frame = gridcomb("predict m test.csv")[0], pd.read_csv("test.csv")
    frame.assign(kind="?").to_csv("none.csv", index=False)
    frame.assign(kind=frame.kind.where(frame.index < 10)).to_csv("some.csv", index=False)
    assert gridcomb("predict m none.csv") == (labels, "")
    both, notes = gridcomb("predict m none.csv some.csv")
    assert both == labels * 2 and notes.endswith(" of 10)\n")


def test_a_rejected_sample_is_an_empty_line(gridcomb):
    model, views, _ = example("templates")
    save_model(model, "m")
    np.savez("new.npz", **views)
    labels, _ = gridcomb("predict m new.npz")
    assert "" in labels and labels == [label or "" for label in model.predict(views).tolist()]


def test_a_label_is_one_line_of_plain_text(gridcomb):
    X, y = table(60)
    np.savez("odd.npz", X=X, y=np.array(["a\nb", "\x1b[2J", "é\u200cé"])[NAMES.searchsorted(y)])
    gridcomb("train odd.npz m --classifier logistic")
    labels, _ = gridcomb("predict m odd.npz")
    assert len(labels) == 60 and set(labels) == {r"a\nb", r"\x1b[2J", "é\u200cé"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv test.csv", "test.csv: it exists and is not a model file"),
        ("train absent.csv no/m", "there is no folder no"),
        ("train absent.csv m", "absent.csv: no such file"),
        ("train absent.csv m --classifier svm-rfb", "nearest valid one is 'svm-rbf'"),
        ("train absent.csv m --classifier sklearn.svm.SVC", "SVC is a scikit-learn estimator"),
        ("train absent.csv m --set sigm=1", "nearest valid one is 'sigma'"),
        ("train absent.csv m --set C", "expected KEY=VALUE"),
        ("train absent.csv m --set C=big", "C: expected"),
        ("train absent.csv m --set members=3", "run a grid and export"),
        ("train absent.csv m --set data.resampling=k-fold", "resampling"),
        ("train absent.csv m --reliability 99", "expected a fraction"),
        ("train absent.csv m --classifier auto --set C=1", "auto has no options"),
        ("train absent.csv m --metric acu", "nearest valid one is 'auc'"),
        ("train absent.csv m --metric cost", "needs `costs`"),
        ("train absent.csv m --costs dash", "expected CLASS=COST"),
        ("train absent.csv m --costs dash=1,dash=2", "named twice"),
        ("train absent.csv m --image-shape 28", "as in 28x28"),
        ("train train.csv m --costs dish=2", "nearest valid one is 'dash'"),
        ("train train.csv m --costs [[0,1],[1,0]]", "3 rows of 3"),
        ("train train.csv m --reliability 0.99", "at least 230 validation samples.* are 90"),
        ("train absent.csv m --classifier cascade --features rings", "in its own options"),
        ("train train.csv m --classifier cascade", "needs images"),
        ("train train.csv m --set distortions=2", "need features of images"),
        ("train absent.csv m --set distortions=-1", "whole number up to 100"),
        ("train train.csv m --features numpy.sqrt", "'numpy.sqrt' is your own code"),
        ("train train.csv m --features rings", "needs images"),
        ("train train.csv m --set row.scale=none", "nearest valid one is 'raw'"),
        ("train train.csv m --set raw.name=1", "unknown key 'name'"),
        ("train train.csv m --set raw.dataset=1", "unknown key 'dataset'"),
        ("train train.csv m --set class_weight=[1,2]", "2 values for 3 classes"),
        ("predict test.csv m", "test.csv: this is not a gridcomb model file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(gridcomb, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        gridcomb(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_predicting_an_image_loads_no_slow_library(tmp_path):
    model, images, _ = example("cascade")
    save_model(model, tmp_path / "m")
    Image.fromarray(images[0]).save(tmp_path / "one.png")
    command = [sys.executable, "-X", "importtime", "-c", "import gridcomb.cli as c; c.main()"]
    done = subprocess.run(
        [*command, "predict", tmp_path / "m", tmp_path / "one.png"], capture_output=True, text=True
    )
    assert done.stdout.split() == model.predict(images[0]).tolist()
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "pandas", "scipy.stats", "xarray", "dask"}


def test_defaults_reach_95_percent_on_dna(gridcomb):
    gridcomb("train --workers 1", public("libsvm/dna.scale"), "m")
    labels, _ = gridcomb("predict m", test := public("libsvm/dna.scale.t"))
    truth = [line.split()[0] for line in test.read_text().splitlines()]
    assert np.mean(np.array(labels) == truth) >= 0.95


def test_defaults_reach_97_percent_on_letter(gridcomb, tmp_path):
    lines = public("letter/letter-recognition.data").read_text().splitlines(keepends=True)
    (tmp_path / "first").write_text("".join(lines[:16_000]))
    (tmp_path / "last").write_text("".join(lines[16_000:]))
    gridcomb("train first m --label 0 --workers 1")
    labels, _ = gridcomb("predict m last")
    assert np.mean(np.array(labels) == [line[0] for line in lines[16_000:]]) >= 0.97
