"""Sequential minimal optimisation on one dense block of the dual problem.

With coef = y * alpha and grad = y - K @ coef, a solution is optimal when no coefficient that
can rise has a larger gradient than one that can fall. The excess is called the gap.
"""

import numpy as np

from gridcomb.jit import compiled

BLOCK = 2816  # most samples in a block, which then takes 32 MB
INDEX = np.int32(4095)  # the low bits of a key
VALUE = ~INDEX
LANES = 32  # blocks are padded to a multiple of this, so that no loop has a scalar tail


@compiled
def _key(value: float, index: int) -> np.int32:
    """Orders like a non-negative value and carries its index: an argmax that vectorises."""
    return np.int32(np.int32(np.float32(value).view(np.int32) & VALUE) | np.int32(index))


@compiled
def smo(
    K: np.ndarray,
    coef: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    grad: np.ndarray,
    tolerance: float,
    limit: int,
) -> int:
    """Move pairs of coefficients, in place, until the gap closes. Returns the steps taken."""
    real, n = K.dtype.type, len(coef)
    zero, barred = real(0), real(1e18)
    diagonal, no_rise, no_fall = np.empty(n, K.dtype), np.empty(n, K.dtype), np.empty(n, K.dtype)
    i, largest = 0, 1e-30
    for t in range(n):
        diagonal[t] = K[t, t]
        largest = max(largest, abs(K[t, t]))
        no_rise[t] = zero if coef[t] < high[t] else barred
        no_fall[t] = zero if coef[t] > low[t] else barred
        if grad[t] - no_rise[t] > grad[i] - no_rise[i]:
            i = t
    flat = real(largest * (1e-7 if K.itemsize == 4 else 1e-15))

    for steps in range(limit):
        # The partner that promises the largest gain, by the second-order estimate.
        Ki, Kii, top = K[i], diagonal[i], grad[i] - no_rise[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(n):
            slope = max(top - grad[t] - no_fall[t], zero)
            curvature = max(Kii + diagonal[t] - Ki[t] - Ki[t], flat)
            best = max(best, _key(slope * slope / curvature, t))
            widest = max(widest, np.float32(slope).view(np.int32))
        gap, j = np.int32(widest).view(np.float32), best & INDEX
        if gap < tolerance or best <= INDEX:
            return steps

        room_i, room_j = high[i] - coef[i], coef[j] - low[j]
        step = min((top - grad[j]) / max(Kii + diagonal[j] - Ki[j] - Ki[j], flat), room_i, room_j)
        # Snapping keeps rounding from leaving a sliver that would count as a free vector.
        coef[i] = high[i] if step >= room_i * (1 - 1e-12) else coef[i] + step
        coef[j] = low[j] if step >= room_j * (1 - 1e-12) else coef[j] - step
        no_rise[i], no_fall[i] = (zero if coef[i] < high[i] else barred), zero
        no_rise[j], no_fall[j] = zero, (zero if coef[j] > low[j] else barred)

        # Update the gradient and find the next i in one pass. j can rise, so it sets the floor.
        Kj, move = K[j], real(step)
        floor = real(grad[j] - move * (Ki[j] - Kj[j]) - gap)
        best = np.int32(0)
        for t in range(n):
            grad[t] -= move * (Ki[t] - Kj[t])
            best = max(best, _key(max(grad[t] - no_rise[t] - floor, zero), t))
        i = int(best & INDEX)
    return limit
