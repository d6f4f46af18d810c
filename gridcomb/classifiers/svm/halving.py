"""The halving search: many candidates on few rows, and ever fewer on more.

Candidates lie on a lattice: sigma is a guess from the data's scale times a power of √2, and C is
a power of 2. The best parameters drift as rows are added, so every round also tries the
neighbours of its leader.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from gridcomb.classifiers.calibration import calibrate_together, sigmoid
from gridcomb.classifiers.svm.batch import NEVER, Batch
from gridcomb.classifiers.svm.engines import Dense, Separate, engine_for
from gridcomb.classifiers.svm.losses import LOSSES
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.search import Point

GROWTH = 3  # of the rows, from round to round
FIRST_ROWS, CHEAP_ROWS = 300, 2700  # the least in a round; the most that are searched in full
CLASS_ROWS = 12  # that a class keeps in every round
JUDGES = 1000  # validation rows in a round, at least
CLASSES = 24  # whose machines stand for all
USUAL_C = 2.0
PRIOR = 0.01  # the share by which a candidate at twice the first sigma must be better, on 500 rows
CLEAR = 0.95  # a score below this share of another is clearly better
OUT = 1.3  # a candidate that scored this many times the best sits out a costly round
MOST_SURVEYED = 4500  # rows
DRIFT = (0, 2), (-1, 0)  # more rows favour a larger C or a narrower kernel
REACH = 24  # steps from the first point, so every search ends

Place = tuple[int, int]  # steps of sigma and of C


@dataclass
class _Round:
    batch: Batch
    options: SVMOptions
    origin: Point
    engine: Dense | Separate
    scores: dict[Place, float] = field(default_factory=dict)

    def point(self, place: Place) -> Point:
        return Point(self.origin.parameter * 2 ** (place[0] / 2), self.origin.C * 2.0 ** place[1])

    @property
    def leader(self) -> Place:
        return min(self.scores, key=self.scores.__getitem__)

    @property
    def lowest(self) -> float:
        return min(self.scores.values())

    def enter(self, places: Iterable[Place]) -> bool:
        """Score those that are new, in the order given; say whether any was."""
        wide, deep = REACH * (self.options.sigma is None), REACH * (self.options.C is None)
        allowed = ((min(max(i, -wide), wide), min(max(j, -deep), deep)) for i, j in places)
        new = [place for place in dict.fromkeys(allowed) if place not in self.scores]
        outputs = self.engine.outputs([self.point(place) for place in new]) if new else []
        self.scores |= {place: self._score(place, f) for place, f in zip(new, outputs, strict=True)}
        return bool(new)

    def survey(self) -> None:
        """A coarse grid. Large C is slow where classes overlap, so it is tried while it helps."""
        for i in 0, -2, -4, -6, 2, 4:
            lowest = np.inf
            for j in range(max(i, 0) - 2, 12, 2):
                if not self.enter([(i, j)]):
                    continue
                if (score := next(reversed(self.scores.values()))) >= lowest and j > max(i, 0):
                    break
                lowest = min(lowest, score)
        while self.climb([(0, 2), (0, -2), (2, 2), (2, 0), (-2, 0), (-1, 0), (1, 0)]):
            pass

    def follow(self, last: dict[Place, float]) -> None:
        """The last round's best, and where more rows may lead. Costly steps must gain clearly."""
        leaders = sorted(last, key=last.__getitem__)
        i, j = leaders[0]
        if isinstance(self.engine, Dense):
            self.enter(sorted(leaders[:3]))
            while self.climb(DRIFT):
                pass
            return
        # These come at once, so that each machine computes its distances only once.
        rival = [place for place in leaders if place[0] != i][:1]
        places = [(i, j), *rival, *((i + di, j + dj) for di, dj in DRIFT)]
        self.enter(sorted(place for place in places if last.get(place, 0) < OUT * last[i, j]))
        before = self.scores[i, j]
        while self.lowest < CLEAR * before:
            before = self.lowest
            self.climb(DRIFT)

    def climb(self, moves: Iterable[Place]) -> bool:
        i, j = self.leader
        return self.enter((i + di, j + dj) for di, dj in moves)

    def _score(self, place: Place, outputs: np.ndarray) -> float:
        """The loss, and a price on distance from the usual parameters, against luck on few rows."""
        batch, options = self.batch, self.options
        (_, rows, sides), (held, starts) = batch.entries, batch.judged
        f, y, weights = outputs[held], sides[held], batch.loss_weights[rows[held]]
        weights = weights / weights.mean()
        if options.loss is not None:
            losses = LOSSES[options.loss](y * f)
        else:  # the Brier score, after a calibration that keeps the signs where they decide
            signs = options.decoding != "probability" and (
                options.strategy != "ova" or len(batch.code) == 2
            )
            fitted = calibrate_together(f, y, weights, starts, intercept=not signs)
            fitted = np.repeat(fitted, np.diff(starts), axis=0)
            losses = sigmoid(-y * (fitted[:, 0] + fitted[:, 1] * f)) ** 2
        price = PRIOR * (500 / max(int(np.sum(batch.folds != NEVER)), 500)) ** 0.5
        return float(weights @ losses + 0.5) * (1 + price * (place[0] ** 2 / 4 + place[1] ** 2 / 8))


def halving(batch: Batch, options: SVMOptions, threads: int) -> tuple[Point, np.ndarray]:
    """The best point, and the trace: the round, sigma, C and score of every candidate."""
    origin = best = _origin(batch, options)
    last: dict[Place, float] = {}
    trace, flat = [], True  # too few rows may show no boundary, and then rank nothing
    for number, subset in enumerate(_subsets(batch) if options.searched else [], 1):
        this = _Round(subset, options, origin, engine_for(subset, threads))
        if not last or (flat and len(subset.y) <= MOST_SURVEYED):
            this.survey()
            flat = this.lowest > CLEAR * np.median(list(this.scores.values()))
        else:
            this.follow(last)
        trace += [(number, *this.point(place), score) for place, score in this.scores.items()]
        last, best = this.scores, this.point(this.leader)
    return best, np.reshape(trace, (-1, 4))


def _origin(batch: Batch, options: SVMOptions) -> Point:
    """Given parameters, else those of `start`, else a guess from the scale of rows and weights."""
    spread = float(batch.X[:1000].var(axis=0, dtype=float).sum()) or 1.0
    sigma, C = options.start or ((spread / 2) ** 0.5, USUAL_C / (batch.weights.mean() or 1.0))
    return Point(float(options.sigma or sigma), float(options.C or C))


def round_sizes(rows: int) -> list[int]:
    sizes = [max(min(rows, CHEAP_ROWS), rows // GROWTH)]
    while sizes[0] >= GROWTH * FIRST_ROWS:
        sizes.insert(0, sizes[0] // GROWTH)
    return sizes


def _subsets(batch: Batch) -> list[Batch]:
    """The first rows of each class, for some of the machines."""
    counts = np.bincount(batch.y, minlength=len(batch.code))
    common = np.argsort(-counts, kind="stable")[:CLASSES]
    code = batch.code
    if code.shape[1] > CLASSES:  # the pairs among the commonest classes, or their own machines
        inside = np.count_nonzero(code[common], axis=0) > 1
        code = code[:, inside & (code[common] > 0).any(axis=0)]
    crossed = (batch.folds != NEVER).all()
    validation = (batch.folds != NEVER) & (not crossed)
    used = np.isin(batch.y, np.nonzero(code)[0])
    kept, held = np.flatnonzero(used & ~validation), np.flatnonzero(used & validation)
    subsets: list[Batch] = []
    for size in round_sizes(len(kept)):
        rows = np.r_[_first(batch.y, kept, size), _first(batch.y, held, max(JUDGES, size // 2))]
        subset = replace(batch.only(rows), code=code)
        grew = not subsets or len(rows) > 1.2 * len(subsets[-1].y)
        if len(subset.judged[0]):
            subsets = [*subsets, subset] if grew else [*subsets[:-1], subset]
    return subsets


def _first(y: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the rows: the same share of each class, but no class left too small."""
    order = np.argsort(y[rows], kind="stable")
    labels, sizes = y[rows][order], np.bincount(y[rows])
    rank = np.arange(len(rows)) - np.searchsorted(labels, labels)
    quota = np.maximum(sizes * count / max(len(rows), 1), CLASS_ROWS)
    return np.sort(rows[order[rank < quota[labels]]])
