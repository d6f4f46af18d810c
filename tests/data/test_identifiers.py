import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from gridcomb.data.load import load_like
from tests.data.helpers import read, saved

N = 300
RNG = np.random.default_rng(0)
NOISE = pd.DataFrame(RNG.normal(size=(N, 3)).round(4), columns=list("abc"))
SORTED = NOISE.assign(label=np.repeat(["ill", "well"], N // 2))
GAPS = 1000 + RNG.integers(1, 9, N).cumsum()
SECONDS = 1_700_000_000 + RNG.integers(0, 9000, N).cumsum()
TIMES = pd.to_datetime(SECONDS, unit="s")

IDENTIFIERS = {
    "row numbers": np.arange(N),
    "gaps": GAPS,
    "falling": GAPS[::-1],
    "wide gaps": RNG.integers(1, 90_000, N).cumsum(),
    "blocks": np.concatenate([GAPS[:150], 70_000 + GAPS[150:]]),
    "shuffled within classes": np.concatenate(
        [RNG.permutation(half) for half in GAPS.reshape(2, -1)]
    ),
    "starting again": np.concatenate([np.arange(200), np.arange(100)]),
    "seconds": SECONDS,
    "fractional seconds": SECONDS + 0.25,
    "milliseconds": SECONDS * 1000,
    "days as numbers": TIMES.strftime("%Y%m%d").astype(int),
    "times": TIMES,
    "dates": TIMES.strftime("%d/%m/%Y"),
    "codes": [f"P-{i:05}" for i in GAPS],
    "long numbers": [f"{10**20 + int(i)}" for i in GAPS],
    "names": [f"Doe, Mx. {i:x}y" for i in GAPS],
}


@pytest.mark.parametrize("name", ["PatientID", "visit", None])
@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_an_identifier_is_no_feature_whatever_its_name_or_place(tmp_path, kind, name):
    frame = SORTED.copy()
    frame.insert(place := len(kind) % 4, name, IDENTIFIERS[kind])
    dataset = read(saved(frame, tmp_path / "t.csv", header=name is not None))
    np.testing.assert_array_equal(dataset.views["raw"], NOISE.to_numpy(np.float32))
    assert dataset.notes[0].startswith(f"Left out: column {repr(name) if name else place} (")


def test_noise_sorted_by_class_scores_as_noise():
    frame = SORTED.assign(PatientID=GAPS)
    errors = []
    for dataset in read(frame), read(frame, keep=["PatientID"]):
        forest = RandomForestClassifier(20, random_state=0)
        errors.append(1 - cross_val_score(forest, dataset.views["raw"], dataset.y, cv=3).mean())
        assert dataset.ids.tolist() == GAPS.tolist()
    assert errors[0] > 0.4 > 0.2 > errors[1]


def test_an_array_loses_its_identifier_too():
    X = np.column_stack([NOISE, GAPS])
    dataset = read((X, SORTED["label"]))
    later = load_like(X[:2], dataset.layout)
    np.testing.assert_array_equal(later.views["raw"], NOISE[:2].to_numpy(np.float32))
    assert dataset.views["raw"].shape == (N, 3) and later.ids.tolist() == GAPS[:2].tolist()


MEASUREMENTS = {
    "decimals": RNG.normal(70, 10, N).round(3),
    "whole, with ties": RNG.normal(70, 10, N).round(),
    "grams": RNG.normal(3500, 500, N).round(),
    "whole, without ties": RNG.normal(7e6, 1e6, N).round(),
    "skewed": RNG.lognormal(12, 1, N).round(),
    "even": RNG.uniform(40, 120, N),
}


@pytest.mark.parametrize("name", ["weight", "v1", None])
@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_stays_though_the_file_is_sorted_by_it(tmp_path, kind, name):
    frame = SORTED.copy()
    frame.insert(0, name, np.sort(MEASUREMENTS[kind]))
    dataset = read(saved(frame, tmp_path / "t.csv", header=name is not None), label=-1)
    assert dataset.views["raw"].shape == (N, 4)


def test_a_subject_that_recurs_is_left_out_and_groups_are_suggested():
    frame = SORTED.assign(subject_id=np.arange(N) // 30, store_id=np.arange(N) % 4)
    dataset = read(frame)
    assert dataset.layout.features_of("raw")[0] == [*"abc", "store_id"]
    assert "'subject_id' recur" in dataset.notes[1] and "`groups`" in dataset.notes[1]
    assert read(frame, groups="subject_id").notes == ()


def test_free_text_and_empty_columns_are_left_out_and_named(tmp_path):
    remarks = [f"seen on the ward by nurse {i}" if i % 9 == 0 else "" for i in range(N)]
    dataset = read(saved(SORTED.assign(remark=remarks, spare=np.nan), tmp_path / "t.csv"))
    assert dataset.views["raw"].shape == (N, 3)
    assert "'remark' (free text); column 'spare' (empty)" in dataset.notes[0]


def test_a_date_that_is_kept_counts_in_seconds(tmp_path):
    frame = SORTED.assign(seen=TIMES)
    for source in frame, saved(frame, tmp_path / "t.csv"):
        dataset = read(source, keep=["seen"])
        np.testing.assert_array_equal(dataset.views["raw"][:, 3], SECONDS)
        np.testing.assert_array_equal(load_like(source, dataset.layout).views["raw"][:, 3], SECONDS)


def test_rows_without_an_id_go_by_their_line(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('Title\n\na,label\n1.5,x\n\n2.5,"y"\n,\n3.5,x\n4.5,?\n5.5,y\n\n')
    dataset = read(path)
    assert dataset.ids.tolist() == [4, 6, 8, 10]
    assert load_like(path, dataset.layout).ids.tolist() == [4, 6, 8, 9, 10]
    assert read((NOISE.to_numpy(), SORTED["label"])).ids is None
