"""Choosing a best on validation data, without following its luck."""

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.importing import import_lock

FALSE_LEADS = 0.05  # the chance that luck alone unseats a default


def best(losses: ArrayLike) -> np.ndarray:
    """The index of the lowest loss along the last axis. A tie goes to the first; NaN comes last."""
    return np.nan_to_num(losses, nan=np.inf, posinf=np.finfo(float).max).argmin(axis=-1)


def unit_sums(values: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    """Sums along the last axis over what counts as one piece of evidence, such as a group."""
    if units is None:
        return values
    order = np.argsort(units, kind="stable")
    starts = np.unique(units[order], return_index=True)[1]
    return np.add.reduceat(values[..., order], starts, axis=-1)


def against_default(
    losses: np.ndarray, default: int, units: np.ndarray | None, freedom: float
) -> np.ndarray:
    """`handicapped` among the rows of `losses`. Those that lose alike count once."""
    rivals = len({one.tobytes() for one in losses}) - 1
    judged = handicapped(losses, losses[default], rivals, units, freedom)
    judged[default] = losses[default].mean()
    return judged


def handicapped(
    losses: np.ndarray,
    default: np.ndarray,
    tried: int,
    units: np.ndarray | None = None,
    freedom: float = np.inf,
) -> np.ndarray:
    """Each candidate's mean loss, plus the lead over the default that luck could give it.

    `losses` are (..., sample), and `default` holds the default's. Among `tried` distinct
    candidates, one comes out below the default only if it beats it by more than the noise.
    `freedom` is that of the noise's estimate, for Student's t.
    """
    with import_lock:
        from scipy.special import stdtrit

    leads = unit_sums(np.subtract(default, losses, dtype=float), units)
    noise = np.sqrt(np.einsum("...n,...n->...", leads, leads)) / losses.shape[-1]
    quantile = stdtrit(freedom, 1 - FALSE_LEADS / max(tried, 1))
    # One that does just as the default does still yields to it.
    return losses.mean(axis=-1, dtype=float) + quantile * noise + 1e-9
