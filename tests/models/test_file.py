import io
import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from gridcomb import InputError, Rule, combiner, combiner_names, load_model
from gridcomb.classifiers.adapter import Adapted
from gridcomb.models.file import DOCUMENT, FORMAT, save_model
from gridcomb.models.model import Combination
from tests.models.examples import (
    EXAMPLES,
    GOLDEN,
    NAMES,
    POOLINGS,
    ensemble,
    example,
    fitted_rule,
    member_profiles,
    views,
    write_golden,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.model"


def reloaded(model, path):
    save_model(model, path)
    return load_model(path)


def entries(name, path):
    save_model(example(name)[0], path)
    with zipfile.ZipFile(path) as archive:
        return {entry: archive.read(entry) for entry in archive.namelist()}


def rewrite(path, contents):
    """With sound checksums, as another program would."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def changed(content, change):
    np.save(out := io.BytesIO(), change(np.load(io.BytesIO(content))))
    return out.getvalue()


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_loaded_model_predicts_exactly_as_the_saved_one(name, path):
    model, samples, labels = example(name)
    loaded = reloaded(model, path)
    assert (loaded.predict_proba(samples) == model.predict_proba(samples)).all()
    assert loaded.predict(samples).tolist() == model.predict(samples).tolist()
    assert np.mean(loaded.decide(samples).labels == labels) > 0.7
    save_model(loaded, again := path.with_name("again"))
    assert again.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("rule", [*combiner_names(), *POOLINGS])
def test_every_rule_decides_from_a_file_as_it_did_in_memory(rule, path):
    X, _ = views(60, seed=2)
    verdict = reloaded(ensemble(rule), path).decide(X)
    assert verdict.probabilities.sum(axis=1) == pytest.approx(1)
    assert (verdict.labels == ensemble(rule).predict(X)).all()
    if rule not in POOLINGS:
        assert (verdict.labels == NAMES[fitted_rule(rule).predict(member_profiles(X))]).all()


@pytest.mark.parametrize(
    "stem", sorted(GOLDEN.glob("*/*.model")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_released_files_still_predict_alike(stem):
    assert_as_expected(stem)


def test_the_examples_can_be_written_as_golden_files(tmp_path):
    write_golden(tmp_path / "golden")
    for name in EXAMPLES:
        assert_as_expected(tmp_path / "golden" / f"{name}.model")


def assert_as_expected(stem):
    (samples,) = (path for kind in (".npz", ".csv") if (path := stem.with_suffix(kind)).exists())
    model, expected = load_model(stem), json.loads(stem.with_suffix(".json").read_text())
    assert model.predict(samples).tolist() == expected["labels"]
    assert np.abs(model.predict_proba(samples) - expected["probabilities"]).max() < 1e-4


def test_a_file_is_plain_arrays_and_strict_json(path):
    save_model(example("stacked")[0], path)
    with np.load(path, allow_pickle=False) as content:
        document = json.loads(content[DOCUMENT], parse_constant=pytest.fail)
        assert {content[name].dtype.kind for name in content if name != DOCUMENT} <= set("biuf")
    assert document["format"] == FORMAT


def test_a_file_cut_anywhere_is_refused(path):
    save_model(example("svm-rbf")[0], path)
    whole = path.read_bytes()
    for size in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:size])
        cause = "truncated or damaged" if size > 50 else "not a gridcomb model"
        with pytest.raises(InputError, match=f"a.model: .*{cause}"):
            load_model(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    model, X, _ = example("svm-rbf")
    save_model(model, path)
    whole, expected, refused = path.read_bytes(), model.predict_proba(X), []
    for place in range(0, len(whole), 17):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            assert (load_model(path).predict_proba(X) == expected).all()
        except InputError as error:
            refused.append(str(error))
    assert len(refused) > 0.7 * len(whole) / 17
    assert all(message.startswith(str(path)) for message in refused)


def test_other_files_are_told_apart(path, tmp_path):
    np.savez(arrays := tmp_path / "arrays.npz", X=np.eye(2))
    path.write_text("svm_type c_svc\nkernel_type rbf\n")
    for other in arrays, path:
        with pytest.raises(InputError, match="not a gridcomb model file"):
            load_model(other)
    with pytest.raises(InputError, match="no such file"):
        load_model(tmp_path / "absent")
    with pytest.raises(InputError, match="is a directory"):
        load_model(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, {DOCUMENT: json.dumps({"format": FORMAT + 1})})
    with pytest.raises(InputError, match=f"format {FORMAT + 1}, .* upgrade gridcomb"):
        load_model(path)


def test_an_array_of_objects_is_never_unpickled(path):
    contents = entries("svm-rbf", path)
    name = "members.0.classifier.counts.npy"
    rewrite(path, contents | {name: changed(contents[name], lambda a: a.astype(object))})
    with pytest.raises(InputError, match="allow_pickle"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "array", "change", "place"),
    [
        ("svm-rbf", "expansion.machines", lambda a: a + 1, "machines"),
        ("svm-rbf", "expansion.machines", lambda a: a - 1, "machines"),
        ("svm-rbf", "expansion.starts", lambda a: a * 2, "starts"),
        ("svm-rbf", "expansion.starts", lambda a: a[::-1], "starts"),
        ("svm-rbf", "expansion.starts", lambda a: a[1:], "starts"),
        ("svm-rbf", "expansion.weights", lambda a: a[1:], "weights"),
        ("svm-rbf", "expansion.weights", lambda a: a * np.nan, "weights"),
        ("svm-rbf", "expansion.forms", lambda a: a[:, :2], "kernel parameters"),
        ("svm-poly-ecoc", "expansion.forms", lambda a: a * [1, 1e12, 1], "kernel parameters"),
        ("svm-linear-ovo", "counts", lambda a: np.tile(a, 2), "class counts"),
        ("svm-linear-ovo", "calibration", lambda a: a[1:], "calibration"),
        ("svm-rbf", "scalers.0.scaler.limit", lambda a: a[1:], "scaler"),
        ("svm-rbf", "raw.features", lambda a: a + 1, "layout"),
        ("mlp-images", "output_bias", lambda a: a[1:], "output bias"),
        ("cascade", "2.member.classifier.expansion.machines", lambda a: a + 1, "machines"),
        ("cascade", "1.member.classifier.hidden_weights", lambda a: a[1:], "stages"),
        ("templates", "fitted.means", lambda a: np.tile(a, 2), "means"),
        ("stacked", "fitted.machines.starts", lambda a: a + 1, "starts"),
        ("neighbours", "fitted.y", lambda a: a + 1, "knn"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(name, array, change, place, path):
    contents = entries(name, path)
    (entry,) = (entry for entry in contents if entry.endswith(f"{array}.npy"))
    rewrite(path, contents | {entry: changed(contents[entry], change)})
    with pytest.raises(InputError, match=f"inconsistent: .*{place}"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("svm-rbf", '"type": "SVMModel"', '"type": "Forest"'),
        ("svm-rbf", '"sets": ["raw"]', '"sets": ["other"]'),
        ("svm-rbf", '"dash", ', ""),
        ("svm-rbf", '"strategy": "ova"', '"strategy": 3'),
        ("svm-rbf", '"array": "members.0.classifier.counts"', '"array": "absent"'),
        ("templates", '"top": 0.6', '"top": []'),
        ("neighbours", '"k": 7', '"k": 0'),
        ("neighbours", '"name": "knn"', '"name": "unheard-of"'),
        ("pairwise", '"strategy": "ovo"', '"strategy": "ova"'),
    ],
)
def test_a_document_that_does_not_fit_its_arrays_is_refused(name, old, new, path):
    contents = entries(name, path)
    rewrite(path, contents | {DOCUMENT: contents[DOCUMENT].decode().replace(old, new)})
    with pytest.raises(InputError, match="the model in it is inconsistent"):
        load_model(path)


def test_a_file_from_a_big_endian_machine_is_read(path):
    contents = entries("svm-rbf", path)
    for name in contents.keys() - {DOCUMENT}:
        contents[name] = changed(contents[name], lambda a: a.astype(a.dtype.newbyteorder(">")))
    rewrite(path, contents)
    model, X, _ = example("svm-rbf")
    assert (load_model(path).predict_proba(X) == model.predict_proba(X)).all()


def test_what_would_need_a_pickle_is_refused_by_name(path):
    model = example("svm-rbf")[0]
    member = replace(model.members[0], classifier=Adapted(GaussianNB(), np.arange(3)))
    with pytest.raises(InputError, match="cannot be stored as arrays and JSON"):
        save_model(replace(model, members=[member]), path)
    own = Rule("mean", lambda profiles: profiles[:, 0], family="own", summary="")
    with pytest.raises(InputError, match="combiner 'mean' is your own code"):
        Combination.of(combiner(own))
    assert not path.exists()


def test_a_failed_write_leaves_the_old_model_and_nothing_else(path, monkeypatch):
    save_model(example("svm-rbf")[0], path)
    before = path.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"a\.model: no space left"):
        save_model(example("stacked")[0], path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_only_a_model_or_an_empty_file_is_replaced(path):
    path.touch()
    for name in "svm-rbf", "stacked":
        assert repr(reloaded(example(name)[0], path)) == repr(example(name)[0])
    path.write_text("1,2,a\n")
    for other in path, path.parent:
        with pytest.raises(InputError, match="not a model file"):
            save_model(example("svm-rbf")[0], other)
    assert path.read_text() == "1,2,a\n"
