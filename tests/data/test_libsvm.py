import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file

from gridcomb.data.load import load_like
from tests.data.helpers import labels_of, read, refusal, write


@given(
    X=arrays(float, (6, 5), elements=st.sampled_from([0, 0, 0, 1, -2.5, 1e-3, 300])),
    zero_based=st.booleans(),
)
def test_what_scikit_learn_writes_comes_back(tmp_path_factory, X, zero_based):
    X[0, [0, -1]] = 1
    path = tmp_path_factory.getbasetemp() / "round.svm"
    dump_svmlight_file(X, y := [3, 7, 11] * 2, str(path), zero_based=zero_based, comment="ours")
    dataset = read(path)
    np.testing.assert_array_equal(dataset.views["raw"], X.astype(np.float32))
    assert labels_of(dataset) == y


def test_later_files_keep_the_index_base_and_width_of_training(tmp_path):
    train = write(tmp_path / "train", "0 0:1 2:3\n1 1:2\n")
    dataset = read(train, test=(test := write(tmp_path / "test", "1 1:2\n")))
    assert dataset.views["raw"].tolist() == [[1, 0, 3], [0, 2, 0], [0, 2, 0]]
    assert load_like(test, dataset.layout).views["raw"].tolist() == [[0, 2, 0]]


def test_later_indices_outside_training_are_refused(tmp_path):
    layout = read(write(tmp_path / "train", "0 1:1 3:3\n1 2:2\n")).layout
    low, high = write(tmp_path / "a", "1 1:1\n1 0:2\n"), write(tmp_path / "b", "1 1:1\n\n1 4:2\n")
    assert "line 2: index 0" in refusal(load_like, low, layout)
    assert "line 3: index 4" in refusal(load_like, high, layout)


def test_a_rare_feature_that_training_lacks_is_left_out_and_mentioned(tmp_path):
    train = write(tmp_path / "train", "0 1:1\n1 2:2\n")
    dataset = read(train, test=write(tmp_path / "test", "0 1:1\n" * 30 + "1 2:5 3:1\n"))
    assert (
        dataset.views["raw"][-1].tolist() == [0, 5]
        and "Left out of test: 1 value" in dataset.notes[0]
    )


@pytest.mark.parametrize(
    ("one", "other", "labels"), [("+1", "-1", [1, -1]), ("é", "b", ["é", "b"])]
)
def test_labels_comments_and_windows_line_ends(tmp_path, one, other, labels):
    text = f"\ufeff# ours\r\n{one} 1:1 2:2 # first\r\n\r\n{other}\t2:4 \r\n{one}\r\n"
    dataset = read(write(tmp_path / "train", text))
    assert dataset.views["raw"].tolist() == [[1, 2], [0, 4], [0, 0]]
    assert labels_of(dataset) == [*labels, labels[0]]


def test_rows_to_predict_need_no_label(tmp_path):
    layout = read(write(tmp_path / "train", "0 1:1\n1 2:2\n")).layout
    later = load_like(write(tmp_path / "new", "1:3 2:4\n2:5\n"), layout)
    assert later.views["raw"].tolist() == [[3, 4], [0, 5]] and later.labels is None


def test_a_large_offset_survives(tmp_path):
    dataset = read(write(tmp_path / "train", "0 1:1700000001\n1 1:1700000002\n"))
    assert dataset.views["raw"].ravel().tolist() == [1700000001, 1700000002]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:inf", "is infinite"),
        ("0,1 1:1 2:1", "is several labels"),
        ("1 1:x", "expected index:value"),
        ("1 1:1 2:", "expected index:value"),
        ("1 1:1 2", "expected index:value"),
        ("1 1:0,5", "expected index:value"),
        ("1 2:1 1:1", "must rise"),
        ("1 -1:1", "outside the limit"),
        ("1 2000000000:1", "outside the limit"),
        (f"1 {10**30}:1", "outside the limit"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, line, cause):
    path = write(tmp_path / "train", f"0 1:1\n\n1 2:2\n{line}")
    message = refusal(read, path)
    assert message.startswith(f"{path}, line 4: ") and cause in message


def test_a_precomputed_kernel_is_refused(tmp_path):
    X = np.random.default_rng(0).normal(size=(8, 3))
    kernel = np.column_stack([np.arange(1, 9), X @ X.T])
    dump_svmlight_file(kernel, [0, 1] * 4, str(tmp_path / "kernel"))
    assert "precomputed kernel" in refusal(read, tmp_path / "kernel")


@pytest.mark.parametrize("names", [[0, 1], ["a", "b"]])
def test_query_ids_are_groups(tmp_path, names):
    text = "".join(f"{names[i % 2]} qid:{7 + i // 2} 1:{i}.5 # qid:1\n" for i in range(6))
    assert read(write(tmp_path / "train", text)).groups.tolist() == [0, 0, 1, 1, 2, 2]
    assert "6 of 7 lines have a qid" in refusal(read, write(tmp_path / "train", text + "0 1:1"))


def test_a_serial_number_is_left_out_here_too(tmp_path):
    path = write(tmp_path / "train", "".join(f"{i // 10} 1:{i + 1} 2:0.{i}\n" for i in range(20)))
    dataset = read(path)
    assert dataset.views["raw"].shape == (20, 1) and labels_of(dataset) == [0] * 10 + [1] * 10
    np.testing.assert_array_equal(
        load_like(path, dataset.layout).views["raw"], dataset.views["raw"]
    )
