"""Searches over a kernel's parameter and C. They see nothing but a score to lower."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gridcomb.classifiers.svm.options import MAX_DEGREE, SVMOptions

MAX_STEPS = 12  # in one direction, so every search ends
BETTER = 0.995  # a smaller gain is not worth a harder fit
CAUTION = 1.0  # or one machine follows the luck of its few validation errors
WORSE = 1.02  # a score this much above the best ends a walk; a level one may be a plateau
FACTORS = {"rbf": 2**0.5, "sigmoid": 2.0}
C_FACTOR = 4.0
REFINEMENT = 0.4  # the additive step, as a share of phase one's last


class Point(NamedTuple):
    parameter: float
    C: float


class Objective(Protocol):
    def score(self, point: Point) -> float: ...

    def noise(self, one: Point, other: Point) -> float:
        """The standard error of the difference between two scores of this phase."""

    def next_phase(self, best: Point) -> None:
        """Scores may change scale from here on."""

    def natural_C(self, parameter: float) -> float:
        """A unit for C that follows the size of the kernel's values."""


@dataclass
class _Walker:
    objective: Objective
    best: Point
    caution: float  # standard errors by which a step must help
    plain: bool  # any better score counts, and once one has, the first that is not ends the walk

    def phase(self, *directions: Iterable[Point], patience: int, worse: float = WORSE) -> None:
        """Follow a direction while it helps; try the next only if it never did."""
        self.objective.next_phase(self.best)
        start, lowest = self.best, self.objective.score(self.best)
        for direction in directions:
            idle = 0
            for point in direction:
                score = self.objective.score(point)
                noise = self.caution * self.objective.noise(point, self.best)
                if score < (lowest if self.plain else min(BETTER * lowest, lowest - noise)):
                    self.best, lowest, idle = point, score, 0
                    continue
                idle += 1
                spent = idle >= patience or (self.plain and self.best != start)
                if spent or score > worse * lowest or lowest == 0:
                    break
            if self.best != start:
                return

    def along_parameter(self, move: Callable[[float, int], float], top: float) -> list[Iterator]:
        """Both directions of the kernel's parameter, with C kept in its natural unit."""
        (origin, C), unit = self.best, self.objective.natural_C

        def ray(sign: int) -> Iterator[Point]:
            for step in range(1, MAX_STEPS + 1):
                if 0 < (value := move(origin, sign * step)) <= top:
                    yield Point(value, C * unit(value) / unit(origin))

        return [ray(1), ray(-1)]

    def along_C(self, factor: float) -> list[list[Point]]:
        (parameter, C), steps = self.best, range(1, MAX_STEPS + 1)
        return [[Point(parameter, C * factor ** (sign * k)) for k in steps] for sign in (1, -1)]


def search(objective: Objective, start: Point, options: SVMOptions) -> Point:
    """The best point found. A parameter that `options` fixes stays at its value in `start`."""
    if not options.searched:
        return start
    if options.search == "hsu":
        return min(_hsu_grid(options), key=objective.score)
    rifkin = options.search == "rifkin"
    plain = options.step_rule == "plain" and not rifkin
    walker = _Walker(objective, start, 0.0 if rifkin else CAUTION, plain)
    worse = float("inf") if rifkin or plain or options.loss == "errors" else WORSE
    factor = 2.0 if rifkin else FACTORS.get(options.kernel, 1.0)
    walks = options.parameter is None
    if walks and options.kernel == "poly":
        rays = walker.along_parameter(lambda degree, k: degree + k, MAX_DEGREE)
        walker.phase(*rays, patience=3 if rifkin or plain else 1, worse=worse)
    elif walks:
        rays = walker.along_parameter(lambda value, k: value * factor**k, 1e100)
        walker.phase(*rays, patience=3, worse=worse)
    if options.C is None:
        # A linear fit gets slower as C grows, long after its score has levelled off.
        patience = 3 if rifkin or plain else 1 if options.kernel == "linear" else 2
        walker.phase(*walker.along_C(2.0 if rifkin else C_FACTOR), patience=patience, worse=worse)
    if walks and not rifkin and options.kernel != "poly":
        # The plain rule takes the gap that phase one ended on, which is smaller on the way down.
        fell = plain and walker.best.parameter < start.parameter
        share = REFINEMENT * (1 - 1 / factor if fell else factor - 1)
        walker.phase(*walker.along_parameter(lambda v, k: v * (1 + k * share), 1e100), patience=1)
    return walker.best


def _hsu_grid(options: SVMOptions) -> Iterator[Point]:
    """Powers of two for gamma and C, in a snake order that keeps neighbours together."""
    sigmas = [(2 * 2.0**power) ** -0.5 for power in range(-10, 5)]
    Cs = [2.0**power for power in range(-2, 13)] if options.C is None else [options.C]
    for row, sigma in enumerate(sigmas if options.parameter is None else [options.parameter]):
        yield from (Point(sigma, C) for C in Cs[:: -1 if row % 2 else 1])
