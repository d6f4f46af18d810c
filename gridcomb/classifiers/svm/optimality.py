"""Which samples to work on next."""

import numpy as np


def working_set(
    grad: np.ndarray,
    coef: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    bias: float,
    reach: float,
    limit: int,
) -> np.ndarray:
    """Up to `limit` samples that violate the conditions or come within `reach` of it.

    Free vectors go first if they fit. The other places are shared between coefficients that
    want to rise and those that want to fall, since every step needs one of each.
    """
    rise = (coef < high) & (grad >= bias - reach)
    fall = (coef > low) & (grad <= bias + reach)
    chosen = (coef < high) & (coef > low)
    wanted = np.flatnonzero(rise | fall | chosen)
    if len(wanted) <= limit:
        return wanted
    if np.count_nonzero(chosen) > 0.9 * limit:
        chosen[:] = False
    room = limit - int(np.count_nonzero(chosen))
    risers, fallers = np.flatnonzero(rise & ~chosen), np.flatnonzero(fall & ~chosen)
    rising = min(len(risers), max(room // 2, room - len(fallers)))
    for rows, sign, count in (risers, -1, rising), (fallers, 1, room - rising):
        if count < len(rows):
            rows = rows[np.argpartition(sign * grad[rows], count)[:count]]
        chosen[rows] = True
    return np.flatnonzero(chosen)
