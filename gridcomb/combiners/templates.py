"""Decision templates: a class is as likely as the profile is like that class's mean profile.

A measure takes flat profiles x (sample, n) and templates t (class, n), and gives (sample, class).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.combiners.arrays import (
    CLASS,
    Labels,
    Profiles,
    Supports,
    among,
    class_counts,
    class_means,
    flat,
    normalised,
    ratio,
    row_sums,
)
from gridcomb.combiners.comparisons import Reduction, compare
from gridcomb.combiners.effort import COMPARISONS, ENTRIES, work
from gridcomb.combiners.rule import Rule
from gridcomb.importing import import_lock
from gridcomb.options import Options

Array = np.ndarray
# What a row of the table says of a measure that is a matrix product, and of one that is not.
BY_PRODUCT: dict[str, Any] = {
    "limits": (ENTRIES,),
    "effort": work(values=10, comparisons=0.1, memory={"entries": 48}),
}
BY_LOOP: dict[str, Any] = {
    "limits": (ENTRIES, COMPARISONS),
    "effort": work(values=5, comparisons=0.25, memory={"entries": 48}),
}


class Power(Options):
    p: float = Field(default=3, ge=1, le=20)


def fit_templates(profiles: Profiles, y: Labels, **options: float) -> dict[str, Any]:
    n_classes, x = profiles.shape[CLASS], flat(profiles)
    present = class_counts(profiles, y) > 0
    return {"means": class_means(x, y, n_classes), "present": present, "options": options}


def by_similarity(measure: Callable[..., Array], profiles: Profiles, state: Any) -> Supports:
    return among(state["present"], measure(flat(profiles), state["means"]))


def by_distance(measure: Callable[..., Array], profiles: Profiles, state: Any) -> Supports:
    distances = measure(flat(profiles), state["means"], **state["options"])
    return state["present"] / (1 + distances)


def s1(x: Array, t: Array) -> Array:
    """Intersection over union"""
    common = compare(Reduction.SUM_MIN, x, t)
    return ratio(common, _both(x, t) - common)


def s2(x: Array, t: Array) -> Array:
    """One minus the mean difference"""
    return 1 - manhattan(x, t) / x.shape[1]


def s3(x: Array, t: Array) -> Array:
    """One minus the mean symmetric difference"""
    return 1 - compare(Reduction.SUM_XOR, x, t) / x.shape[1]


def s4(x: Array, t: Array) -> Array:
    """One minus the largest difference"""
    return 1 - chebyshev(x, t)


def i1(x: Array, t: Array) -> Array:
    """Share of the profile inside the template"""
    return ratio(compare(Reduction.SUM_MIN, x, t), row_sums(x))


def i2(x: Array, t: Array) -> Array:
    """One minus the mean excess"""
    return 1 - (row_sums(x) - compare(Reduction.SUM_MIN, x, t)) / x.shape[1]


def i3(x: Array, t: Array) -> Array:
    """Mean implication"""
    return 1 - compare(Reduction.SUM_MIN, x, 1 - t) / x.shape[1]


def i4(x: Array, t: Array) -> Array:
    """One minus the largest excess"""
    return 1 - compare(Reduction.MAX_EXCESS, x, t)


def i5(x: Array, t: Array) -> Array:
    """Weakest implication"""
    return 1 - c(x, 1 - t)


def c(x: Array, t: Array) -> Array:
    """Consistency: the height of the intersection"""
    return compare(Reduction.MAX_MIN, x, t)


def euclidean(x: Array, t: Array) -> Array:
    """One minus the mean squared difference"""
    return 1 - compare(Reduction.SUM_SQUARE, x, t) / x.shape[1]


def angular(x: Array, t: Array) -> Array:
    """Cosine of the angle"""
    x, t = normalised(x), normalised(t)  # or the squares of tiny supports would underflow
    return ratio(x @ t.T, np.sqrt(row_sums(x * x) * row_sums(t * t).T))


def percent(x: Array, t: Array) -> Array:
    """Percent similarity, as a fraction"""
    return ratio(2 * compare(Reduction.SUM_MIN, x, t), _both(x, t))


def manhattan(x: Array, t: Array) -> Array:
    """Manhattan distance"""
    return compare(Reduction.SUM_ABS, x, t)


def canberra(x: Array, t: Array) -> Array:
    """Canberra distance"""
    return compare(Reduction.SUM_CANBERRA, x, t)


def chebyshev(x: Array, t: Array) -> Array:
    """Chebyshev distance"""
    return compare(Reduction.MAX_ABS, x, t)


def minkowski(x: Array, t: Array, p: float) -> Array:
    """Minkowski distance"""
    if p == 3:
        return np.cbrt(compare(Reduction.SUM_CUBE, x, t))
    with import_lock:
        from scipy.spatial.distance import cdist

    return cdist(x, t, "minkowski", p=p)


def squared_chi2(x: Array, t: Array) -> Array:
    """Squared chi-square distance"""
    return compare(Reduction.SUM_CHI2, x, t)


def chi2(x: Array, t: Array) -> Array:
    """Chi-square distance"""
    return np.sqrt(squared_chi2(x, t))


def squared_chord(x: Array, t: Array) -> Array:
    """Squared chord distance"""
    return compare(Reduction.SUM_SQUARE, np.sqrt(x), np.sqrt(t))


def chord(x: Array, t: Array) -> Array:
    """Chord distance"""
    return np.sqrt(squared_chord(x, t))


def hellinger(x: Array, t: Array) -> Array:
    """Hellinger distance"""
    return chord(normalised(x), normalised(t))


def bray_curtis(x: Array, t: Array) -> Array:
    """Bray-Curtis dissimilarity"""
    return ratio(manhattan(x, t), _both(x, t))


def jaccard(x: Array, t: Array) -> Array:
    """Jaccard (Tanimoto) distance"""
    dot = x @ t.T
    return 1 - ratio(dot, _both(x * x, t * t) - dot)


def _both(x: Array, t: Array) -> Array:
    return row_sums(x) + row_sums(t).T


_SIMILARITIES = (s1, s2, s3, s4, i1, i2, i3, i4, i5, c, euclidean, angular, percent)
_DISTANCES: tuple[Callable[..., Array], ...] = (
    *(manhattan, canberra, chebyshev, minkowski, chi2, squared_chi2),
    *(chord, squared_chord, hellinger, bray_curtis, jaccard),
)
_PRODUCTS = (euclidean, angular, chord, squared_chord, hellinger, jaccard)
RULES = [
    Rule(
        "dt-" + measure.__name__.replace("_", "-"),
        partial(by_distance if measure in _DISTANCES else by_similarity, measure),
        fit_templates,
        family="templates",
        summary=measure.__doc__ or "",
        options=Power() if measure is minkowski else Options(),
        **(BY_PRODUCT if measure in _PRODUCTS else BY_LOOP),
    )
    for measure in (*_SIMILARITIES, *_DISTANCES)
]
