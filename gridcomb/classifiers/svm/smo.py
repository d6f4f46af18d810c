"""Sequential minimal optimisation on one dense block of the dual problem.

With coef = y * alpha and grad = y - K @ coef, a solution is optimal when no coefficient that
can rise has a larger gradient than one that can fall. The excess is called the gap.
"""

import numpy as np

from gridcomb.jit import compiled

BLOCK = 2816  # most samples in a block, which then takes 32 MB
LARGEST = 8192  # most samples that `smo` can take
LANES = 32  # blocks are padded to a multiple of this, so that no loop has a scalar tail


@compiled
def gap_and_bias(
    grad: np.ndarray, coef: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[float, float, int]:
    """The gap, the bias that fits best, and the number of coefficients between their bounds."""
    top, bottom, total, free = -1e300, 1e300, 0.0, 0
    for t in range(len(grad)):
        rises, falls = coef[t] < high[t], coef[t] > low[t]
        if rises:
            top = max(top, grad[t])
        if falls:
            bottom = min(bottom, grad[t])
        if rises and falls:
            total += grad[t]
            free += 1
    if top == -1e300 or bottom == 1e300:  # one class only: a constant machine
        return 0.0, (top if top > -1e300 else bottom if bottom < 1e300 else 0.0), 0
    return top - bottom, (total / free if free else (top + bottom) / 2), free


@compiled
def _key(value: float, index: int, mask: np.int32) -> np.int32:
    """Orders like a non-negative value and carries its index: an argmax that vectorises."""
    return np.int32(np.int32(np.float32(value).view(np.int32) & np.int32(~mask)) | np.int32(index))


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
    mask = np.int32(4095 if n <= 4096 else LARGEST - 1)  # the low bits of a key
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
            best = max(best, _key(slope * slope / curvature, t, mask))
            widest = max(widest, np.float32(slope).view(np.int32))
        gap, j = np.int32(widest).view(np.float32), best & mask
        if gap < tolerance or best <= mask:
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
            best = max(best, _key(max(grad[t] - no_rise[t] - floor, zero), t, mask))
        i = int(best & mask)
    return limit


@compiled
def _set_gradient(K: np.ndarray, coef: np.ndarray, y: np.ndarray, grad: np.ndarray) -> None:
    for t in range(len(y)):
        grad[t] = y[t]
    for s in range(len(y)):
        if coef[s] != 0:
            row, weight = K[s], coef[s]
            for t in range(len(y)):
                grad[t] -= weight * row[t]


@compiled
def _solve_block(
    K: np.ndarray, state: np.ndarray, tolerance: float, limit: int
) -> tuple[float, bool]:
    """Go on from a multiple of the coefficients, in place. Gives the bias, and whether it ended."""
    y, coef, grad, low, high = state[0], state[1], state[2], state[3], state[4]
    _set_gradient(K, coef, y, grad)
    total, energy, factor = 0.0, 1e-100, 1e100
    for t in range(len(y)):
        if coef[t] != 0:
            total, energy = total + abs(coef[t]), energy + coef[t] * (y[t] - grad[t])
            factor = min(factor, (low[t] + high[t]) / coef[t])
    factor = min(factor, total / max(energy, 1e-100))
    for t in range(len(y)):
        coef[t], grad[t] = factor * coef[t], y[t] - factor * (y[t] - grad[t])
        if abs(coef[t]) > (high[t] - low[t]) * (1 - 1e-12):
            coef[t] = low[t] + high[t]
    local = np.empty(len(y), K.dtype)
    while True:
        gap, bias, _ = gap_and_bias(grad, coef, low, high)
        if gap < tolerance or limit <= 0:
            return bias, gap < tolerance
        for t in range(len(y)):
            local[t] = grad[t] - bias
        steps = smo(K, coef, low, high, local, 0.8 * tolerance, min(limit, 20_000))
        limit -= 100 + steps
        for t in range(len(y)):
            grad[t] = local[t] + bias
        if steps > tolerance * 100_000:  # so many float32 updates may have drifted
            _set_gradient(K, coef, y, grad)


@compiled
def solve_machines(
    K: np.ndarray,
    entries: tuple[np.ndarray, np.ndarray, np.ndarray],
    bounds: np.ndarray,
    folds: np.ndarray,
    effort: tuple[float, int],
    found: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fit many machines on one kernel matrix: for each f, without the rows whose fold is f.

    `entries` and `found` are the arrays of a `Batch` and of its `Fits`, which also give the start.
    `effort` is the tolerance, and the steps allowed for each row. Held-out rows stay in the block,
    pinned at zero, so that their outputs come with the gradient.
    """
    (starts, rows, sides), (coefs, biases, outputs, converged) = entries, found
    for m in range(len(starts) - 1):
        first, n = starts[m], starts[m + 1] - starts[m]
        size, own = -(-n // LANES) * LANES, rows[first : first + n]
        block = K
        if n < len(folds):
            block = np.empty((size, size), K.dtype)
            for s in range(size):
                source, target = K[own[min(s, n - 1)]], block[s]
                for t in range(n):
                    target[t] = source[own[t]]
                for t in range(n, size):
                    target[t] = 0
        state = np.empty((5, size))
        y, coef, grad, low, high = state[0], state[1], state[2], state[3], state[4]
        for t in range(n, size):
            y[t] = coef[t] = low[t] = high[t] = 0
        for fold in range(len(coefs)):
            for t in range(n):
                y[t], coef[t] = sides[first + t], coefs[fold, first + t]
                bound = 0.0 if folds[own[t]] == fold else y[t] * bounds[own[t]]
                low[t], high[t] = min(bound, 0.0), max(bound, 0.0)
            bias, ended = _solve_block(block, state, effort[0], effort[1] * size)
            biases[fold, m], converged[m] = bias, converged[m] and ended
            for t in range(n):
                coefs[fold, first + t] = coef[t]
                if folds[own[t]] == fold:
                    outputs[first + t] = y[t] - grad[t] + bias
