import numpy as np
import pytest
from scipy import special

from gridcomb.classifiers.activations import tanh, to_probabilities


def test_tanh_is_numpys():
    values = np.append(np.linspace(-20, 20, 7000), [-1e38, 1e38, 0, 1e-30, -1e-30, 8, -8])
    units, bias = values.astype(np.float32).reshape(-1, 7), np.linspace(-1, 1, 7, dtype=np.float32)
    expected = np.tanh((units + bias).astype(float))
    tanh(units, bias)
    assert units == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", [1, 300])
def test_softmax_is_scipys(scale):
    logits = scale * np.random.default_rng(0).normal(size=(51, 19)).astype(np.float32)
    logits, bias = logits[1:], logits[0]
    expected = special.softmax(logits.astype(float) + bias, axis=1)
    to_probabilities(logits, bias)
    assert logits == pytest.approx(expected, abs=1e-6 * scale)
