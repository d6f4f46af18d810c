import numpy as np
import pandas as pd
import pytest
import xarray as xr

from gridcomb.data.outputs import read_labels, read_outputs
from tests.data.helpers import refusal, text_of, write

P = np.random.default_rng(0).dirichlet([1, 1, 1], (8, 2))


def test_every_form_gives_the_same_profiles(tmp_path):
    np.save(tmp_path / "all.npy", P)
    np.savez(tmp_path / "all.npz", net=P[:, 0], tree=P[:, 1], y=np.arange(8))
    np.save(tmp_path / "net.npy", P[:, 0])
    np.savetxt(tmp_path / "tree.csv.gz", P[:, 1], delimiter=",")
    cube = xr.DataArray(P, {"member": ["net", "tree"]}, ("sample", "member", "class"))
    named = [
        tmp_path / "all.npz",
        [tmp_path / "net.npy", tmp_path / "tree.csv.gz"],
        {"net": P[:, 0], "tree": pd.DataFrame(P[:, 1])},
        cube.transpose("member", ...),
    ]
    for source in [P, tmp_path / "all.npy", [P[:, 0], P[:, 1]], *named]:
        np.testing.assert_allclose(read_outputs(source).profiles, P)
    assert all(read_outputs(source).members == ["net", "tree"] for source in named)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("classes", [[0, 1], [-1, 1], [0, 1, 2], [3, 7, 11], ["é", "b", "c"]])
def test_a_header_names_the_classes_even_in_numbers(tmp_path, classes, index):
    values = np.random.default_rng(0).dirichlet([1] * len(classes), 8)
    pd.DataFrame(values, columns=classes).to_csv(tmp_path / "m.csv", index=index)
    outputs = read_outputs(tmp_path / "m.csv")
    np.testing.assert_allclose(outputs.profiles[:, 0], values)
    assert outputs.classes == list(map(str, classes))


@pytest.mark.parametrize(
    "rows", [[[0, 1], [1, 0]], [[0.0, 1.0], [0.25, 0.75]], [[0, 1, 0], [0.5, 0.25, 0.25]]]
)
def test_a_sure_first_row_is_no_header(tmp_path, rows):
    assert read_outputs(write(tmp_path / "m.csv", text_of(rows))).profiles[:, 0].tolist() == rows


def test_members_are_aligned_by_class_name():
    frames = [pd.DataFrame(P[:, k], columns=list("abc")) for k in range(2)]
    np.testing.assert_allclose(read_outputs([frames[0], frames[1][list("cab")]]).profiles, P)
    assert "the classes are" in refusal(read_outputs, [frames[0], frames[1].add_prefix("x")])


def test_one_column_is_the_second_of_two_classes(tmp_path):
    outputs = read_outputs(write(tmp_path / "m.csv", "p\n0.25\n1\n"))
    assert outputs.profiles[:, 0].tolist() == [[0.75, 0.25], [0, 1]]


def test_rounded_probabilities_are_made_to_sum_to_one():
    np.testing.assert_allclose(read_outputs(P.round(2)).profiles.sum(axis=2), 1)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (np.log(P[:, 1]), "softmax"),
        (100 * P[:, 1], "percentages"),
        (P[:, 1] / 2, "sum to 0.5"),
        (P[:, 1] * [1, np.nan, 1], "[0, 1] is missing"),
        (P[:7, 1], "(7, 3)"),
        (P[:, 1, :2], "(8, 2)"),
    ],
)
def test_what_is_not_a_probability_is_refused_by_member(second, cause):
    message = refusal(read_outputs, {"net": P[:, 0], "tree": second})
    assert "tree" in message and cause in message


@pytest.mark.parametrize("labels", [[3, 7, 3, 11, 7, 11], ["A cat", "é", "é", "a cat"]])
@pytest.mark.parametrize("top", ["", "truth\n", "Test set\n\ntruth\n"])
def test_labels_come_one_to_a_line(tmp_path, labels, top):
    path = write(tmp_path / "y.txt", top + text_of(zip(labels)))
    assert read_labels(path).values.tolist() == labels


def test_labels_come_from_tables_and_arrays(tmp_path):
    labels = [3, 7, 3, 11]
    pd.Series(labels).to_csv(tmp_path / "series.csv")
    pd.DataFrame({"score": 0.5, "label": labels}).to_csv(tmp_path / "frame.csv", index=False)
    np.save(tmp_path / "y.npy", labels)
    np.savez(tmp_path / "all.npz", net=P[:4, 0], y=labels)
    for name in ("series.csv", "frame.csv", "y.npy", "all.npz"):
        assert read_labels(tmp_path / name).values.tolist() == labels
    assert "one label for each sample" in refusal(read_labels, np.ones((3, 3)))
