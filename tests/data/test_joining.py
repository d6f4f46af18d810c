import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gridcomb.data.joining import join_by_id
from gridcomb.data.load import load_like
from tests.data.helpers import (
    idx_bytes,
    labels_of,
    letter,
    letter_folders,
    read,
    refusal,
    saved,
    write,
)

N = 40
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 4)).astype(np.float32), columns=list("abcd"))
Y = RNG.permutation(["ill", "well"] * (N // 2)).tolist()
SHUFFLE = RNG.permutation(N)
IDS = {"id": np.arange(N), "tube": RNG.choice(10**7, N), "who": [f"s{i}" for i in range(N)]}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("name", IDS)
def test_labels_groups_and_views_are_joined_by_id(tmp_path, name, header):
    frame = X.assign(**{name: IDS[name]}, outcome=Y, ward=np.arange(N) // 10)

    def part(file, columns, rows=SHUFFLE):
        return saved(frame[[name, *columns]].iloc[rows], tmp_path / file, header=header)

    views = {"one": part("1.csv", "ab", slice(None)), "two": part("2.csv", "cd", SHUFFLE[::-1])}
    dataset = read(views=views, label=part("y.csv", ["outcome"]), groups=part("g.csv", ["ward"]))
    assert labels_of(dataset) == Y and dataset.groups.tolist() == frame["ward"].tolist()
    for found in dataset, load_like(views, dataset.layout):
        np.testing.assert_array_equal(np.hstack(list(found.views.values())), X)
        assert found.ids.tolist() == list(IDS[name])
    assert "were joined" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        (np.arange(1, N + 1), "no row for the id 0 of"),
        (np.arange(N + 2), "no row for the id 40 of"),
        (np.arange(N).clip(1), "the id 1 occurs 2 times"),
    ],
)
def test_ids_that_do_not_match_are_refused(tmp_path, ids, cause):
    labels = saved(pd.DataFrame({"id": ids, "label": ids % 2}), tmp_path / "y.csv")
    assert cause in refusal(read, saved(X.assign(id=range(N)), tmp_path / "x.csv"), label=labels)


def test_row_numbers_that_pandas_wrote_need_not_match_real_ids(tmp_path):
    pd.Series(Y, name="label").to_csv(tmp_path / "y.csv")
    assert labels_of(read(X.assign(who=IDS["who"]), label=tmp_path / "y.csv")) == Y


def test_frames_are_joined_by_a_named_index():
    frame = X.rename_axis("patient")
    views = {"one": frame[["a"]].assign(label=Y), "two": frame[["b"]].iloc[SHUFFLE]}
    np.testing.assert_array_equal(read(views=views).views["two"], X[["b"]])
    assert "it has no ids" in refusal(read, views={**views, "three": X.to_numpy()})


@pytest.mark.parametrize("other", [["b/2.png", "a/1.png"], ["x\\2.png", "x\\1.png"], [2, 1]])
def test_file_names_match_with_more_or_less_of_their_path(other):
    assert join_by_id(np.array(["a/1.png", "b/2.png"]), np.array(other), "", "").tolist() == [1, 0]


def test_a_feature_with_the_counts_of_the_label_stays(tmp_path):
    y = np.arange(N) % 2
    labels = write(tmp_path / "y.txt", "\n".join(map(str, y)))
    assert read(saved(X.assign(sex=y[SHUFFLE]), tmp_path / "x.csv"), label=labels).views[
        "raw"
    ].shape == (N, 5)
    assert read(saved(X.assign(copy=y), tmp_path / "x.csv"), label=labels).views["raw"].shape == (
        N,
        4,
    )


def flat_folder(folder, kinds, start=0):
    folder.mkdir(parents=True)
    names = [f"{start + i:03}.png" for i in range(len(kinds))]
    for name, kind in zip(names, kinds, strict=True):
        Image.fromarray(255 - letter(kind)).save(folder / name)
    return pd.DataFrame({"filename": names, "letter": kinds}).sample(frac=1, random_state=0)


KINDS = list("LLTLTTTLTL")


@pytest.mark.parametrize("place", ["labels.csv", "scans/labels.csv", "scans/key.tsv"])
def test_pictures_are_joined_to_a_table_of_their_names(tmp_path, place):
    table = flat_folder(tmp_path / "scans", KINDS)
    path = saved(table, tmp_path / place)
    for options in {}, {"label": path}, {"label": "letter"}:
        dataset = read(tmp_path / "scans", **options)
        assert labels_of(dataset) == KINDS and "joined" in dataset.notes[0]
    assert load_like(tmp_path / "scans", dataset.layout).labels.tolist() == KINDS
    saved(table[1:], path)
    assert "there is no row for the id" in refusal(read, tmp_path / "scans", label=path)


def test_a_folder_of_train_and_test_gives_both(tmp_path):
    letter_folders(tmp_path / "a" / "train", 4), letter_folders(tmp_path / "a" / "test", 2)
    dataset = read(tmp_path / "a")
    assert (len(dataset.y), dataset.n_test) == (12, 4)
    train, test = (flat_folder(tmp_path / "b" / p, KINDS, len(p) * 10) for p in ("train", "test"))
    saved(train, tmp_path / "b" / "train.csv")
    dataset = read(tmp_path / "b")
    assert labels_of(dataset) == KINDS and "have no labels" in " ".join(dataset.notes)
    saved(
        pd.concat([test, train]),
        (tmp_path / "b" / "train.csv").rename(tmp_path / "b" / "labels.csv"),
    )
    assert labels_of(read(tmp_path / "b")) == KINDS * 2


def test_idx_files_may_have_any_names(tmp_path):
    images = write(tmp_path / "pics.bin", idx_bytes([letter(kind) for kind in KINDS]))
    labels = write(tmp_path / "answers", idx_bytes([4, 9] * 5))
    assert labels_of(read(images, label=labels)) == [4, 9] * 5


def test_classes_taken_from_file_names_are_pointed_out(tmp_path):
    for i, kind in enumerate(KINDS):
        Image.fromarray(255 - letter(kind)).save(tmp_path / f"{kind}.{i}.png")
    dataset = read(tmp_path)
    assert labels_of(dataset) == sorted(KINDS) and "such as 'L' from L.0.png" in dataset.notes[0]
