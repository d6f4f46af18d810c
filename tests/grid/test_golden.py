"""Runs in each format, which every later release must open. Never write them again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gridcomb
from gridcomb.runs.export import model_of

GOLDEN = Path(__file__).parent / "golden"
EXPECTED = json.loads((GOLDEN / "format-1.json").read_text())


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(GOLDEN / "format-1.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("lost", [[], ["results.zarr"], ["artifacts", "gridcomb-run.json"]])
def test_its_results_open_whole_or_in_part(folder, lost):
    for path in (folder / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    results = gridcomb.open_results(folder)
    for name, values in EXPECTED["results"].items():
        np.testing.assert_allclose(results[name].values.ravel(), values)


def test_its_predictions_open_and_its_model_repeats_them(folder):
    run = gridcomb.open_run(folder)
    cell = run.choose(combiner="naive-bayes")
    assert run.predictions(**cell).combination.values.tolist() == EXPECTED["said"]
    views = {name: np.array(rows) for name, rows in EXPECTED["views"].items()}
    assert model_of(run, cell).predict(views).tolist() == EXPECTED["said"]


def test_a_newer_format_is_refused_and_left_alone(folder):
    index = folder / "gridcomb-run.json"
    index.write_text(text := json.dumps(json.loads(index.read_text()) | {"format_version": 99}))
    for call in gridcomb.open_results, lambda out: gridcomb.run("quick", out):
        with pytest.raises(gridcomb.InputError, match="format 99, from a newer gridcomb"):
            call(folder)
    assert index.read_text() == text


@pytest.mark.parametrize("lost", [False, True])
def test_a_run_of_format_2_opens_whole_and_exports_its_model(tmp_path, lost):
    shutil.unpack_archive(GOLDEN / "format-2.zip", tmp_path)
    expected = json.loads((GOLDEN / "format-2.json").read_text())
    if lost:
        shutil.rmtree(tmp_path / "results.zarr")
    run = gridcomb.open_run(tmp_path)
    for name, values in expected["results"].items():
        np.testing.assert_allclose(run.results[name].values.ravel(), np.array(values, float), 1e-5)
    cell = run.choose(combiner="shrunk-selection")
    assert run.predictions(**cell).combination.values.tolist() == expected["said"]
    assert model_of(run, cell).predict(np.array(expected["rows"])).tolist() == expected["said"]
