"""A run's artifacts, by their coordinates. A missing one raises Damaged."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridcomb.combiners.deciding import Calibration, Decider
from gridcomb.metrics.table import Predictions, metric_of
from gridcomb.runs import format1
from gridcomb.runs.outcomes import Outcome, Truth
from gridcomb.splitting import Split
from gridcomb.store.folder import Store
from gridcomb.store.index import Fit, Index, RuleBatch


class Combined(NamedTuple):
    """Of those rules of a batch that were applicable."""

    names: list[str]
    outcomes: Outcome | None  # stacked
    weights: Sequence[np.ndarray | None]  # of the members
    counts: tuple[int, ...]  # validation rows, by fold
    seconds: float


class Single(NamedTuple):
    """One classifier's outcomes: as its outputs enter a combination, and as a model of its own."""

    given: Outcome
    calibrated: Outcome
    counts: tuple[int, ...]


class Stored:
    def __init__(self, store: Store, index: Index) -> None:
        self.store, self.index, self.metric = store, index, metric_of(index.metric)
        self.keys = {(f.repeat, f.train_size, Fit(f[1], f.inputs)): f.keys for f in index.fits}
        self.splits = lru_cache(2)(self._splits)
        self.test, self.validation = lru_cache(2)(self._test), lru_cache(2)(self._validation)
        self.truth = lru_cache(None)(lambda name: store.read(index.truth, name)[0])

    def _splits(self, repeat: int) -> list[Split]:
        return [self.store.read(key, "parts")[0] for key in self.index.splits[repeat]]

    def _test(self, repeat: int) -> Truth:
        return self._truth_of([split.test for split in self.splits(repeat)])

    def _validation(self, repeat: int, counts: tuple[int, ...]) -> Truth:
        pairs = zip(self.splits(repeat), counts, strict=True)
        return self._truth_of([split.validation[:count] for split, count in pairs])

    def _truth_of(self, folds: list[np.ndarray]) -> Truth:
        rows, groups = np.concatenate(folds), self.truth("groups")
        units = rows if groups is None else groups[rows]
        independent = len(np.unique(units)) == len(units)
        return Truth(rows, self.truth("y")[rows], None if independent else units)

    def decided(self, repeat: int, fold: int, key: str) -> tuple[Decider, list[np.ndarray]]:
        """One fit's decider, with its profiles of the validation rows and of the test rows."""
        profiles = [part.astype(float) for part in self.store.read(key, "validation", "test")]
        y = self.splits(repeat)[fold].y_validation[: len(profiles[0])]
        return Decider.fit(profiles[0], y, self.metric), profiles

    def single(self, repeat: int, size: int, fit: Fit) -> Single:
        given: list[list[Predictions]] = []
        calibrated: list[list[Predictions]] = []
        for fold, key in enumerate(self.keys[repeat, size, fit]):
            decider, profiles = self.decided(repeat, fold, key)
            plain = Decider(Calibration(), decider.costs)
            given.append([plain(part, part.argmax(axis=1)) for part in profiles])
            calibrated.append([decider(part, part.argmax(axis=1)) for part in profiles])
        counts = tuple(len(validation.decisions) for validation, _ in given)
        labels = self.validation(repeat, counts).y, self.test(repeat).y

        def outcome(folds: list[list[Predictions]]) -> Outcome:
            validation, test = zip(*folds, strict=True)
            return Outcome.of(
                validation, test, *labels, self.metric, [*self.index.test_sets.values()]
            )

        return Single(outcome(given), outcome(calibrated), counts)

    def combined(self, repeat: int, batch: RuleBatch) -> Combined:
        y = self.test(repeat).y  # outcomes are of no use without it
        if self.index.format_version == 1:
            found = format1.batch(self.store, batch.keys, self.splits(repeat), y)
        else:
            fields = "applicable", "outcomes", "weights", "counts", "seconds"
            found = self.store.read(batch.keys[0], *fields)
        names = [name for name, done in zip(batch.combiners, found[0], strict=True) if done]
        return Combined(names, *found[1:])
