"""Fixed rules that average each class's supports, or pick one of them."""

from functools import partial, reduce

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import MEMBER, Profiles, Supports, log, total
from gridcomb.combiners.ordering import descending
from gridcomb.combiners.rule import Rule
from gridcomb.options import Options


class Trimming(Options):
    trim: float = Field(default=0.25, ge=0, lt=0.5)


def mean(profiles: Profiles) -> Supports:
    return total(profiles) / profiles.shape[MEMBER]


def geometric_mean(profiles: Profiles) -> Supports:
    """One zero vetoes a class. Logarithms keep long products from underflowing."""
    return np.exp(mean(log(profiles)))


def harmonic_mean(profiles: Profiles) -> Supports:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / mean(1 / np.abs(profiles))  # abs: -0.0 would cancel the veto of 0.0


def complementary_product(profiles: Profiles) -> Supports:
    """The geometric mean of the doubts; one support of 1 forces 1."""
    with np.errstate(divide="ignore"):
        return -np.expm1(mean(np.log1p(-profiles)))


def maximum(profiles: Profiles) -> Supports:
    return reduce(np.maximum, profiles.swapaxes(0, MEMBER))


def minimum(profiles: Profiles) -> Supports:
    return reduce(np.minimum, profiles.swapaxes(0, MEMBER))


def median(profiles: Profiles) -> Supports:
    return _middle(profiles, (profiles.shape[MEMBER] - 1) // 2)


def trimmed_mean(profiles: Profiles, trim: float) -> Supports:
    return _middle(profiles, int(trim * profiles.shape[MEMBER]))


def _middle(profiles: Profiles, cut: int) -> Supports:
    """The mean without the `cut` largest and `cut` smallest supports."""
    return mean(descending(profiles)[0][:, cut:-cut] if cut else profiles)


_row = partial(Rule, family="averages")
RULES = [
    _row("mean", mean, summary="Arithmetic mean of the supports"),
    _row("geometric-mean", geometric_mean, summary="Geometric mean: the product rule"),
    _row("harmonic-mean", harmonic_mean, summary="Harmonic mean of the supports"),
    _row("complementary-product", complementary_product, summary="Product rule on the doubts"),
    _row("max", maximum, summary="Largest support"),
    _row("min", minimum, summary="Smallest support"),
    _row("median", median, summary="Median support"),
    _row(
        "trimmed-mean",
        trimmed_mean,
        summary="Mean without the extremes",
        options=Trimming(),
        thesis=False,
    ),
]
