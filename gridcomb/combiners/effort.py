"""What a rule may be asked to do, and roughly what it takes. Both follow from sizes alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gridcomb.errors import NotApplicable


class RuleSize(NamedTuple):
    """Of the rows that a rule learns from."""

    samples: int
    members: int
    classes: int
    features: int = 0

    @property
    def width(self) -> int:
        return self.members * self.classes

    @property
    def values(self) -> int:
        return self.samples * (self.width + self.features)

    @property
    def entries(self) -> int:
        """Of a table with a profile for each class."""
        return self.width * self.classes

    @property
    def comparisons(self) -> int:
        return self.samples * self.entries

    @property
    def covariances(self) -> int:
        return self.width**2 * self.classes


class Limit(NamedTuple):
    measure: str  # an attribute of `RuleSize`
    most: int
    what: str

    def passed(self, size: RuleSize) -> bool:
        return getattr(size, self.measure) > self.most

    def check(self, size: RuleSize) -> None:
        if self.passed(size):
            found = getattr(size, self.measure)
            raise NotApplicable(f"takes at most {self.most:,} {self.what}, not {found:,}")


# These two bound the side of the largest square matrix that a rule solves.
MEMBERS = Limit("members", 4096, "members")
WIDTH = Limit("width", 4096, "members × classes")
ENTRIES = Limit("entries", 2**24, "table entries (members × classes²)")
COMPARISONS = Limit("comparisons", 2**35, "comparisons (samples × members × classes²)")
VALUES = Limit("values", 2**25, "values in all labelled samples")


class Effort(NamedTuple):
    seconds: float  # on one core
    memory: float  # bytes


def work(
    seconds: float = 0, /, *, memory: dict[str, float] | None = None, **nanoseconds: float
) -> Callable[[RuleSize], Effort]:
    """An effort in proportion to some measures of `RuleSize`: nanoseconds and bytes for each."""
    return partial(_work, seconds, nanoseconds, memory or {})


def _work(
    seconds: float, nanoseconds: dict[str, float], memory: dict[str, float], size: RuleSize
) -> Effort:
    def total(rates: dict[str, float]) -> float:
        return sum(rate * getattr(size, measure) for measure, rate in rates.items())

    return Effort(seconds + 1e-9 * total(nanoseconds), total(memory))
