"""Powers in float64. NumPy's own are vectorised only on processors with AVX-512."""

from math import log

import numpy as np

from gridcomb.classifiers.svm.kernels import RBF, transform
from gridcomb.jit import compiled

ROOT_OF_HALF = int(np.sqrt(0.5).view(np.int64))  # its bits
LOG_2 = log(2)
SERIES = tuple(2 / k for k in range(19, 0, -2))  # log x = 2 artanh s, where s = (x - 1) / (x + 1)


def raise_to(values: np.ndarray, power: float) -> None:
    """In place, for contiguous values in (0, 1]. No result is below 1e-181."""
    _minus_log(flat := values.reshape(-1))
    transform(flat, RBF, float(power), 0.0)


@compiled
def _minus_log(values: np.ndarray) -> None:
    for t in range(len(values)):
        bits = np.float64(values[t]).view(np.int64)
        exponent = (bits - ROOT_OF_HALF) >> 52
        x = np.int64(bits - (exponent << 52)).view(np.float64)
        s, series = (x - 1) / (x + 1), 0.0
        for coefficient in SERIES:
            series = series * s * s + coefficient
        values[t] = -(np.int32(exponent) * LOG_2 + s * series)
