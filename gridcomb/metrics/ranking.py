"""The AUC: how often a sample of a class is ranked above one of another."""

import numpy as np

from gridcomb.jit import compiled


def _ranked_classes(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The classes whose AUCs are averaged, each against the rest. Of two, one says it all."""
    present = np.flatnonzero(np.bincount(y))
    return present[1:] if p.shape[1] == 2 or len(present) == 1 else present


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A tie counts half."""
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(ordered)
    )


def misranked(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    """1 minus the AUC, plus each sample's influence on it, from DeLong's placements."""
    losses, classes = np.zeros(len(y)), _ranked_classes(p, y)
    for k in classes:
        own = y == k
        ours, others = p[own, k], p[~own, k]
        above, below = _share_below(np.sort(others), ours), _share_below(np.sort(ours), others)
        losses += (miss := 1 - above.mean())
        losses[own] += (1 - above - miss) / own.mean()
        losses[~own] += (below - miss) / (1 - own.mean())
    return losses / len(classes) if len(classes) else losses + np.nan


def mean_misranked(p: np.ndarray, y: np.ndarray) -> float:
    """1 minus the AUC. Only each class's own samples are sorted."""
    p = np.ascontiguousarray(p, np.float64)
    order = np.argsort(y.astype(np.min_scalar_type(p.shape[1])), kind="stable")  # a radix sort
    own, misses = np.split(p[order, y[order]], np.bincount(y).cumsum()), []
    for k in _ranked_classes(p, y):
        ours = np.sort(own[k])
        misses.append(_outranked(p, y, k, ours) / len(ours) / (len(y) - len(ours)))
    return float(np.mean(misses)) if misses else np.nan


@compiled
def _outranked(p: np.ndarray, y: np.ndarray, k: int, ours: np.ndarray) -> float:
    """The pairs in which a sample of another class has the larger p[:, k]; a tie counts half.

    A float's leading bits name its bucket. Most buckets hold none of `ours`, and need no search.
    """
    bits, own_bits, shift = p.view(np.int64), ours.view(np.int64), 0
    lowest, highest = max(own_bits[0], 0), max(own_bits[-1], 0)
    while (highest - lowest) >> shift > 2 * len(ours):
        shift += 1
    first, last = (lowest >> shift) - 1, (highest >> shift) + 1  # two empty ones, for all beyond
    starts = np.zeros(last - first + 2, np.int64)
    for value in own_bits:
        starts[(max(value, 0) >> shift) - first + 1] += 1
    starts = np.cumsum(starts)
    halves = 0
    for n in range(len(y)):
        if y[n] == k:
            continue
        bucket = np.uint64(min(max(max(bits[n, k], 0) >> shift, first), last) - first)
        start, stop = starts[bucket], starts[bucket + np.uint64(1)]
        halves += 2 * start
        if start < stop:
            near = ours[start:stop]
            halves += np.searchsorted(near, p[n, k]) + np.searchsorted(near, p[n, k], "right")
    return halves / 2
