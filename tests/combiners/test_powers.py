import numpy as np
import pytest

from gridcomb.combiners.powers import raise_to


@pytest.mark.parametrize("power", [0.02, 0.7, 3, 1e7])
def test_powers_are_numpys(power):
    values = np.append(np.geomspace(1e-300, 1, 999), 1 - np.geomspace(1e-15, 0.5, 999))
    expected = values**power
    raise_to(values, power)
    assert values == pytest.approx(expected, rel=1e-12, abs=1e-180)
