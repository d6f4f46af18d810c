"""How sure a decision is, and thresholds under which to decline it, with a guarantee."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.checking import require_floats
from gridcomb.errors import InputError, NotApplicable
from gridcomb.jit import compiled
from gridcomb.packing import packable

RISK = 0.1  # the chance that thresholds fall short of the reliability that they were granted
MOST_STARTS = 3


@packable("Thresholds")
@dataclass(frozen=True)
class Thresholds:
    """A sample is accepted if its best support reaches `top`, and leads the next by `margin`."""

    top: float = 0.0
    margin: float = 0.0

    def accepts(self, supports: ArrayLike) -> np.ndarray:
        """True for each sample that is decided, False for each that is rejected."""
        supports = np.ascontiguousarray(supports, float)
        return (supports.max(axis=1) >= self.top) & (leads(supports) >= self.margin)

    def check(self) -> None:
        require_floats(np.array([self.top, self.margin], float), (2,), "thresholds")


@compiled
def leads(profiles: np.ndarray) -> np.ndarray:
    """By how much each row's largest support exceeds the next."""
    out = np.empty(len(profiles))
    for i in range(len(profiles)):
        best = runner_up = 0.0
        for j in range(profiles.shape[1]):
            runner_up = max(runner_up, min(best, profiles[i, j]))
            best = max(best, profiles[i, j])
        out[i] = best - runner_up
    return out


def check_reliability(reliability: float) -> None:
    if not isinstance(reliability, int | float | np.floating) or not 0 < reliability < 1:
        raise InputError(
            f"reliability: expected a fraction above 0 and below 1, not {reliability!r}"
        )


def check_enough(reliability: float, count: int, groups: np.ndarray | None = None) -> None:
    """Refuse a reliability that `count` validation samples cannot show, even if all are right."""
    check_reliability(reliability)
    needed = int(_needed(0, reliability, RISK))
    if (worth := count if groups is None else len(np.unique(groups))) < needed:
        have = f"{count:,}" if worth == count else f"{count:,} in only {worth:,} groups"
        most = np.floor(1e4 * RISK ** (1 / worth)) / 1e4
        raise NotApplicable(
            f"a reliability of {reliability:g} takes at least {needed:,} validation samples, even "
            f"if none is wrong, but there are {have}; they could show {most:g} at most"
        )


def guaranteed(
    supports: np.ndarray, right: np.ndarray, reliability: float, groups: np.ndarray | None = None
) -> Thresholds:
    """The lowest margin at which `reliability` is shown to hold, but for a chance of `RISK`.

    Margins are tested from the strictest down, each by the exact binomial bound, until one fails.
    Tests in a fixed sequence need no correction for their number. As one early error would end
    it, the sequence starts in several places, which share the risk (Wiens's fallback procedure).
    """
    check_enough(reliability, len(right), groups)
    margins = leads(np.ascontiguousarray(supports, float))
    order = np.argsort(-margins, kind="stable")
    margins = margins[order]
    ends = np.flatnonzero(np.append(margins[1:] < margins[:-1], True))  # ties go in together
    sizes = _independent(len(right), None if groups is None else groups[order])[ends]
    errors = np.cumsum(~right[order])[ends] / (ends + 1)
    p_values = _p_value(errors * sizes, sizes, reliability)
    passed, risk = None, 0.0
    for level, share in zip(*_sequence(sizes, reliability), strict=True):
        risk += share
        if p_values[level] <= risk:
            passed = ends[level]
        else:
            risk = 0.0
    if passed is None:
        raise _refusal(reliability, sizes, errors, (ends + 1) / len(right), len(right))
    if passed == len(right) - 1:
        return Thresholds()
    last, following = margins[passed : passed + 2]
    return Thresholds(margin=float(max((last + following) / 2, np.nextafter(following, 2))))


def _sequence(sizes: np.ndarray, reliability: float) -> tuple[np.ndarray, np.ndarray]:
    """The levels to test, and the risk that starts at each. No label has a say in either."""
    sizes = np.maximum.accumulate(sizes)
    starts = int(np.clip(np.log2(sizes[-1] / _needed(0, reliability, RISK)), 1, MOST_STARTS))
    # Each level is the first that can bear more errors than the one before.
    borne = np.unique(np.geomspace(1, 1 + sizes[-1] * (1 - reliability), 500).astype(int)) - 1
    rungs = _needed(borne, reliability, RISK / starts)
    levels = np.unique(np.append(sizes.searchsorted(rungs), len(sizes)).clip(max=len(sizes) - 1))
    places = np.geomspace(rungs[0], sizes[-1], starts, endpoint=False)
    first = sizes[levels].searchsorted(places - 1e-6).clip(max=len(levels) - 1)
    return levels, np.bincount(first, minlength=len(levels)) * RISK / starts


def _independent(count: int, groups: np.ndarray | None) -> np.ndarray:
    """How many independent samples each prefix is worth, if a group is right or wrong as one."""
    lengths = np.arange(1.0, count + 1)
    if groups is None:
        return lengths
    order = np.argsort(groups, kind="stable")
    earlier = np.empty(count)
    earlier[order] = np.arange(count) - groups[order].searchsorted(groups[order])
    return lengths**2 / np.cumsum(2 * earlier + 1)  # Kish's effective size


def _p_value(errors: ArrayLike, sizes: ArrayLike, reliability: float) -> np.ndarray:
    """The chance of so few errors, if the reliability were only just missed."""
    from scipy.special import betainc

    rights = np.maximum(np.subtract(sizes, errors), 1e-12)
    return betainc(rights, np.add(errors, 1), reliability)


def _needed(errors: ArrayLike, reliability: float, risk: float) -> np.ndarray:
    """The fewest samples among which so many errors still show the reliability."""
    from scipy.special import bdtrin

    return np.ceil(bdtrin(errors, risk, 1 - reliability))


def _refusal(
    reliability: float, sizes: np.ndarray, errors: np.ndarray, shares: np.ndarray, count: int
) -> NotApplicable:
    """It says how many samples would do, if they were like these."""
    text = f"{count:,} validation samples do not show a reliability of {reliability:g}"
    # The very surest samples are too few to go by, and often right by luck.
    solid = shares >= 0.1
    sizes, errors = sizes[solid], errors[solid]
    for factor in np.geomspace(1.25, 1000, 60):
        p_values = _p_value(errors * sizes * factor, sizes * factor, reliability)
        if p_values.min() <= RISK / MOST_STARTS:
            needed = int(float(f"{count * factor:.2g}"))
            return NotApplicable(f"{text}; it would take about {needed:,} like them")
    return NotApplicable(
        f"{text}; even the surest are right only {1 - errors.min():.1%} of the time, "
        "so it would take a better model, and not just more samples"
    )
