"""Blending the user's own models: the forms of their outputs, predictions, weights and export."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import gridcomb
from gridcomb import InputError
from tests.grid.studies import assert_same
from tests.grid.test_types import command
from tests.public_data import public

MODELS, LABELS = ["svm", "net", "tree"], np.array(["ham", "spam"])
RULES = {"combiners": ["mean", "greedy-selection"], "workers": 1}


def margins(seed, n=200):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    ids = np.array([f"row-{seed}-{k}" for k in range(n)])
    return rng.normal(size=(n, 3)) * [1, 1.5, 3] + 2 * y[:, None] - 1, LABELS[y], ids


PARTS = {"held": margins(0), "test": margins(1, 150)}


def cube(z):
    return expit(np.stack([-z, z], axis=2))


def write(folder, part, form):
    """A part's outputs in one of the forms that people have, and its labels."""
    (z, y, ids), files = PARTS[part], []
    p, shuffled = expit(z), np.random.default_rng(2).permutation
    frames = {
        "id,target": [pd.DataFrame({"id": ids, "target": one}) for one in p.T],
        "first class": [pd.DataFrame({"id": ids, "p_ham": 1 - one}) for one in p.T],
        "classes": [pd.DataFrame({"id": ids, "spam": one, "ham": 1 - one}) for one in p.T],
        "logits": [pd.DataFrame({"id": ids, "score": one}) for one in z.T],
        "side by side": [pd.DataFrame(p, columns=MODELS).assign(id=ids, label=y)],
        "by class": [
            pd.DataFrame(
                cube(z).reshape(-1, 6), columns=[f"{m}_{c}" for m in MODELS for c in LABELS]
            ).assign(id=ids)
        ],
    }[form]
    (folder := folder / part).mkdir()
    for k, frame in enumerate(frames):
        files.append(folder / f"{MODELS[k]}.csv")
        frame.iloc[shuffled(len(y)) if k else slice(None)].to_csv(files[-1], index=False)
    pd.DataFrame({"id": ids, "label": y}).iloc[shuffled(len(y))].to_csv(
        folder / "y.csv", index=False
    )
    return files, folder / "y.csv"


@pytest.fixture(scope="module")
def expected():
    held, test = (
        [dict(zip(MODELS, cube(z).swapaxes(0, 1), strict=True)), y] for z, y, _ in PARTS.values()
    )
    return gridcomb.combine(*held, *test, **RULES)


@pytest.mark.parametrize(
    "form", ["id,target", "first class", "classes", "logits", "side by side", "by class"]
)
def test_every_form_gives_the_same_results_though_its_rows_are_shuffled(form, tmp_path, expected):
    held, test = (write(tmp_path, part, form) for part in PARTS)
    results = gridcomb.combine(*held, *test, logits=form == "logits", **RULES)
    assert results.features.values.tolist() == MODELS
    np.testing.assert_allclose(results.score, expected.score, rtol=1e-4)


def test_ids_that_do_not_match_are_refused(tmp_path):
    files, labels = write(tmp_path, "held", "id,target")
    files[1].write_text(files[1].read_text().replace("row-0-7,", "stranger,"))
    with pytest.raises(InputError, match="no row for the id 'row-0-7'"):
        gridcomb.combine(files, labels, **RULES)


@pytest.mark.parametrize("labels", [LABELS, np.array([1, 2]), np.array([-1, 1])])
def test_hard_labels_are_votes(labels):
    def combined(spell):
        parts = [(spell(z > 0), labels[LABELS.searchsorted(y)]) for z, y, _ in PARTS.values()]
        return gridcomb.combine(*parts[0], *parts[1], combiners="vote", workers=1)

    votes = combined(lambda said: np.eye(2)[said * 1])
    assert_same(combined(lambda said: list(labels[said.T * 1])), votes)
    assert_same(combined(lambda said: labels[said * 1]), votes)


@pytest.mark.parametrize("metric", ["error", "log-loss"])
def test_a_blend_needs_no_test_labels_and_applies_to_new_outputs(metric, tmp_path):
    (held, labels), (test, _) = (write(tmp_path, part, "classes") for part in PARTS)
    files = [*(f"--validation={one}" for one in held), *(f"--test={one}" for one in test)]
    targets = [f"--{name}={tmp_path / name}" for name in ("predictions", "weights", "out")]
    options = "--combiners", "mean,greedy-selection", "--workers", 1, "--metric", metric
    command("combine", *files, "--validation-labels", labels, *targets, *options)
    said, (z, y, ids) = pd.read_csv(tmp_path / "predictions"), PARTS["test"]
    weights = pd.read_csv(tmp_path / "weights", index_col="member").weight
    assert list(said) == ["id", "label", "confidence", "p_ham", "p_spam"] and (said.id == ids).all()
    assert weights.sum() == pytest.approx(1) and weights.idxmax() == "svm"
    assert (said.label == LABELS[(expit(z) @ weights > 0.5) * 1]).all() and np.mean(
        said.label == y
    ) > 0.8
    assert gridcomb.open_results(tmp_path / "out").score.isnull().all()

    command("export", tmp_path / "out", tmp_path / "blend.model")
    (tmp_path / "again").write_text(
        command("predict", tmp_path / "blend.model", *test[::-1], "--csv")
    )
    again = pd.read_csv(tmp_path / "again").set_index("id").loc[ids].reset_index()
    pd.testing.assert_frame_equal(again, said, atol=1e-6)


def test_columns_in_another_order_keep_their_labels_in_a_model_file(tmp_path):
    z, y, _ = PARTS["held"]
    gridcomb.combine(cube(-z), y, classes=["spam", "ham"], out=tmp_path / "out", **RULES)
    command("export", tmp_path / "out", tmp_path / "blend.model")
    z, y, _ = PARTS["test"]
    assert np.mean(gridcomb.load_model(tmp_path / "blend.model").predict(cube(-z)) == y) > 0.8


def test_predictions_never_replace_an_input(tmp_path):
    files, labels = write(tmp_path, "held", "id,target")
    with pytest.raises(InputError, match="already an input"):
        gridcomb.combine(files, labels, files, predictions=labels)


def test_too_little_memory_is_refused_before_any_work(monkeypatch, tmp_path):
    import psutil

    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"available": 1e8}))
    z, y, _ = PARTS["held"]
    with pytest.raises(InputError, match=r"only 0\.1 GB are free"):
        gridcomb.combine(softmax(cube(z), axis=2), y, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_blend_of_real_networks_beats_their_mean_and_the_best_in_log_loss(tmp_path):
    with np.load(public("outputs/cifar10.npz")) as data:
        y, members = data["y"], dict(zip("abcd", data["profiles"].swapaxes(0, 1), strict=True))
    halves = [{name: p[k::2] for name, p in members.items()} for k in (0, 1)]
    options = {"metric": "log-loss", "predictions": tmp_path / "p.csv", **RULES}
    gridcomb.combine(halves[0], y[::2], halves[1], **options)
    blend = pd.read_csv(tmp_path / "p.csv").filter(like="p_").to_numpy()
    rivals = [*halves[1].values(), np.mean(list(halves[1].values()), axis=0)]
    ours, *theirs = (
        log_loss(y[1::2], p / p.sum(1, keepdims=True, dtype=float)) for p in (blend, *rivals)
    )
    assert ours < min(theirs)


@pytest.mark.parametrize("title", ["p_spam", "target"])
def test_one_column_keeps_its_class_beside_a_header_in_another_order(title):
    z, y, _ = PARTS["held"]
    first = pd.DataFrame(cube(-z)[:, 0], columns=["spam", "ham"])
    outputs = {"a": first, "b": pd.DataFrame({title: expit(z[:, 1])})}
    errors = gridcomb.combine(outputs, y, outputs, y, **RULES).member_error.values.ravel()
    assert errors.tolist() == np.mean(LABELS[(z[:, :2] > 0) * 1] != y[:, None], axis=0).tolist()


def test_the_truth_is_never_a_member():
    z, y, _ = PARTS["held"]
    table, y = pd.DataFrame(expit(z), columns=MODELS), (y == "spam") * 1
    assert gridcomb.combine(table.assign(y_true=y), y, **RULES).features.values.tolist() == MODELS
    with pytest.raises(InputError, match="'is_spam' is the true labels"):
        gridcomb.combine(table.assign(is_spam=y), y, **RULES)
