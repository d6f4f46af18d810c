"""Declining to decide: a sample is accepted if its best support is high, and leads by enough.

Functions that take labels also take `decisions`, for a combiner's way with ties; without it
the first largest support decides.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.combiners.checks import checked_labels, checked_supports
from gridcomb.errors import InputError
from gridcomb.thresholds import Thresholds, guaranteed, leads


@dataclass(frozen=True)
class Rates:
    """Shares of all samples at thresholds `top` and `margin`, all arrays of one shape."""

    top: np.ndarray
    margin: np.ndarray
    recognition: np.ndarray
    error: np.ndarray
    rejection: np.ndarray
    reliability: np.ndarray  # the share right among the accepted; NaN where none is


def reject_surface(
    supports: ArrayLike,
    y: ArrayLike,
    tops: ArrayLike | None = None,
    margins: ArrayLike | None = None,
    *,
    decisions: ArrayLike | None = None,
) -> Rates:
    """Rates of shape (top, margin), both ascending; by default from 0 to 1 in steps of 0.02."""
    levels = [np.linspace(0, 1, 51) if v is None else np.unique(v) for v in (tops, margins)]
    return _rates(*_scored(supports, y, decisions), *levels)


def reject_curve(
    supports: ArrayLike, y: ArrayLike, *, by: str = "margin", decisions: ArrayLike | None = None
) -> Rates:
    """Rates as one threshold, "margin" or "top", rises through every value that occurs."""
    if by not in ("margin", "top"):
        raise InputError(f"by: expected 'margin' or 'top', not {by!r}")
    top, margin, right = _scored(supports, y, decisions)
    levels = (np.unique(top), np.zeros(1)) if by == "top" else (np.zeros(1), np.unique(margin))
    rates = _rates(top, margin, right, *levels)
    return Rates(**{name: values.ravel() for name, values in vars(rates).items()})


def choose_thresholds(
    supports: ArrayLike,
    y: ArrayLike,
    reliability: float,
    *,
    decisions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Thresholds:
    """Thresholds that reach `reliability` on new samples like these, with 90% confidence.

    Samples that share a value of `groups` count as one piece of evidence.
    """
    supports = checked_supports(supports)
    right = _scored(supports, y, decisions)[2]
    if groups is not None and np.shape(groups) != right.shape:
        raise InputError(f"groups: expected {len(right)} values, not shape {np.shape(groups)}")
    return guaranteed(supports, right, reliability, None if groups is None else np.asarray(groups))


def _scored(
    supports: ArrayLike, y: ArrayLike, decisions: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    supports = checked_supports(supports)
    said = supports.argmax(1) if decisions is None else checked_labels(decisions, *supports.shape)
    return supports.max(axis=1), leads(supports), said == checked_labels(y, *supports.shape)


def _rates(
    top: np.ndarray, margin: np.ndarray, right: np.ndarray, tops: np.ndarray, margins: np.ndarray
) -> Rates:
    # Count the samples by how many levels they pass, then add up from the strictest corner.
    counts = np.zeros((2, len(tops) + 1, len(margins) + 1), np.intp)
    passed = np.searchsorted(tops, top, "right"), np.searchsorted(margins, margin, "right")
    np.add.at(counts, (right.astype(np.intp), *passed), 1)
    wrong, correct = np.flip(np.flip(counts[:, 1:, 1:], (1, 2)).cumsum(1).cumsum(2), (1, 2))
    accepted, n = wrong + correct, len(right)
    reliability = np.where(accepted, correct / np.maximum(accepted, 1), np.nan)
    top, margin = np.meshgrid(tops, margins, indexing="ij")
    return Rates(top, margin, correct / n, wrong / n, (n - accepted) / n, reliability)
