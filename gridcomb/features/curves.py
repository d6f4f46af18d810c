"""Linear rescaling: measurements as long as a glyph's side become a fixed number of values."""

from collections.abc import Sequence

import numpy as np

from gridcomb.jit import compiled


def apportion(total: int, shares: Sequence[int]) -> list[int]:
    """Whole numbers that sum to `total`, as near to the proportions of `shares` as can be."""
    sizes, remainders = np.divmod(total * np.array(shares), sum(shares))
    sizes[np.argsort(-remainders, kind="stable")[: total - sizes.sum()]] += 1
    return sizes.tolist()


def rescale(curves: np.ndarray, lengths: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """Shrink or stretch curve k to sizes[k] values, and join them: (sample, sum of sizes).

    `curves` is (sample, curve, position), of which `lengths` (sample, curve) positions count.
    A curve is read as a step function, and each value is its mean over an equal stretch.
    """
    out = np.zeros((len(curves), sum(sizes)), np.float32)
    _rescale(curves, lengths, np.array(sizes, np.intp), out)
    return out


@compiled
def _rescale(curves: np.ndarray, lengths: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    area = np.zeros(curves.shape[2] + 1)
    for i in range(len(curves)):
        column = 0
        for k in range(len(sizes)):
            length, size = lengths[i, k], sizes[k]
            if length and size:
                total = 0.0
                for position in range(length):
                    total += curves[i, k, position]
                    area[position + 1] = total
                step, before = length / size, 0.0
                for j in range(size):
                    end = (j + 1) * step
                    last = np.uintp(min(int(end), length - 1))
                    upto = area[last] + (end - last) * curves[i, k, last]
                    out[i, np.uintp(column + j)] = (upto - before) / step
                    before = upto
            column += size
