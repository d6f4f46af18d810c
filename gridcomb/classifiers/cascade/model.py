"""A fitted cascade: classifiers in a row, each deciding what those before were unsure of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier
from gridcomb.classifiers.cascade.cost import shared_tables
from gridcomb.classifiers.cascade.gates import sureness
from gridcomb.classifiers.cascade.shortlist import Shortlisted, ranks
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.training import take
from gridcomb.errors import InputError
from gridcomb.features.inputs import Inputs
from gridcomb.features.sets import FeatureSet, tables_of
from gridcomb.packing import packable

BATCH = 2**15  # samples whose features are held at once


class Raw(NamedTuple):
    """Samples as they were read."""

    views: Mapping[str, np.ndarray]
    images: np.ndarray | None

    @classmethod
    def of(cls, X: np.ndarray | Raw) -> Raw:
        return cls({}, X) if isinstance(X, np.ndarray) else X

    @property
    def size(self) -> int:
        return len(next(iter(self.views.values())) if self.images is None else self.images)

    def only(self, rows: np.ndarray | slice) -> Raw:
        return Raw({name: view[rows] for name, view in self.views.items()}, take(self.images, rows))


@packable("RawInputs")
@dataclass(frozen=True)
class RawInputs(Inputs):
    """Hands a cascade these views, and then any images: each stage encodes what reaches it."""

    views: list[str] = field(default_factory=list)

    def __call__(self, tables: Sequence[np.ndarray]) -> Any:
        images = tables[-1] if len(tables) > len(self.views) else None
        return Raw(dict(zip(self.views, tables, strict=False)), images)


@packable("Stage")
@dataclass(frozen=True)
class Stage:
    name: str
    member: Member
    gate: float = 0.0  # it decides where its lead is at least this
    calibration: Any = None
    shortlist: int | None = None  # an SVM may judge only the top classes of the stage before

    def profiles(self, X: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        if self.shortlist is None:
            profiles = self.member.classifier.profiles(X)
        else:
            profiles = self._shortlisted.profiles(X, ranks(earlier) < self.shortlist)
        return calibrated(profiles, self.calibration)

    def check(self, n_classes: int) -> None:
        self.member.inputs.check()
        self.member.classifier.check(n_classes)
        require_floats(np.array([self.gate], float), (1,), "gates")
        if self.calibration is not None:
            self.calibration.check(n_classes)
        if self.shortlist is not None:
            svm = self.member.classifier
            require(svm.strategy == "ova" and svm.expansion.kernel == "rbf", "the final stage")
            require(self.shortlist in range(1, n_classes + 1), "the shortlist's length")

    @cached_property
    def _shortlisted(self) -> Shortlisted:
        return Shortlisted(self.member.classifier)


def calibrated(profiles: np.ndarray, calibration: Any) -> np.ndarray:
    """Rounded as a run stores profiles, so that a gate sees the leads that it was chosen on."""
    profiles = np.asarray(profiles, np.float32)
    return profiles if calibration is None else calibration(profiles).astype(np.float32)


class StagedProfiles(NamedTuple):
    profiles: np.ndarray  # (sample, class), from the stage that decided
    stage: np.ndarray  # its index
    seconds: np.ndarray  # (stage, 2): on features, and on classification


class StageReport(NamedTuple):
    """`share` is of all samples; `error` is among those decided, and NaN if there are none."""

    name: str
    reached: int
    decided: int
    share: float
    error: float
    feature_seconds: float
    classifier_seconds: float


@packable("Cascade")
@dataclass(frozen=True)
class CascadeModel(Classifier):
    """Takes uint8 images (sample, height, width), in which 0 is background, or `Raw` samples."""

    summary = "cascade"

    sets: dict[str, FeatureSet]  # by the names that the stages' members use
    sequence: list[Stage]
    mistake_costs: np.ndarray | None = None  # see `sureness`
    cost: float = np.inf  # mean operations for a validation sample; format 1 did not count them

    def profiles(self, X: np.ndarray | Raw) -> np.ndarray:
        return self.run(X).profiles

    def operations(self) -> float:
        return self.cost

    def input(self, stage: int, X: np.ndarray | Raw) -> np.ndarray:
        """The table that this stage's classifier takes."""
        member = self.sequence[stage].member
        return member.input(tables_of({name: self.sets[name] for name in member.sets}, *Raw.of(X)))

    def check(self, n_classes: int) -> None:
        require(self.sequence and self.sequence[0].shortlist is None, "the first stage")
        for stage in self.sequence:
            stage.check(n_classes)
        if (costs := self.mistake_costs) is not None:
            require_floats(costs, (n_classes,) * min(costs.ndim, 2), "costs")

    def check_on(self, X: np.ndarray | Raw) -> None:
        for index, stage in enumerate(self.sequence):
            try:
                stage.member.classifier.profiles(own := self.input(index, X))
            except ValueError as error:
                raise InputError(f"the stages do not fit together: {error}") from None
            stage.member.classifier.check_on(own)

    def stages(self, X: np.ndarray, y: np.ndarray, accepted: np.ndarray) -> list[StageReport]:
        """What each stage did with these samples. Shares fall short of 1 by the rejected."""
        profiles, stage, seconds = self.run(X)
        wrong = profiles.argmax(axis=1) != y
        rows = []
        for index, one in enumerate(self.sequence):
            own = wrong[accepted & (stage == index)]
            counts = int(np.sum(stage >= index)), len(own)
            error = float(own.mean()) if len(own) else np.nan
            times = seconds[index].tolist()
            rows.append(StageReport(one.name, *counts, len(own) / len(y), error, *times))
        return rows

    @one_blas_thread()
    def run(self, X: np.ndarray | Raw) -> StagedProfiles:
        samples = Raw.of(X)
        starts = range(0, max(samples.size, 1), BATCH)
        batches = [self._run(samples.only(slice(start, start + BATCH))) for start in starts]
        profiles, stage, seconds = zip(*batches, strict=True)
        return StagedProfiles(
            np.concatenate(profiles), np.concatenate(stage), np.sum(seconds, axis=0)
        )

    def _run(self, samples: Raw) -> StagedProfiles:
        rows, tables = np.arange(samples.size), dict[str, np.ndarray]()
        deciding, seconds = np.zeros(len(rows), np.int8), np.zeros((len(self.sequence), 2))
        profiles = own = np.empty((len(rows), 0))
        unsure: np.ndarray | slice = slice(None)
        for index, stage in enumerate(self.sequence):
            start = perf_counter()
            samples, tables = samples.only(unsure), {n: one[unsure] for n, one in tables.items()}
            needed = {name: self._shared[name] for name in stage.member.sets}
            new = {name: self.sets[name] for name in needed.values() if name not in tables}
            tables |= tables_of(new, *samples)
            X = stage.member.input({name: tables[source] for name, source in needed.items()})
            middle = perf_counter()
            own = stage.profiles(X, own[unsure])
            if index:
                profiles[rows], deciding[rows] = own, index
            else:
                profiles = own
            rows = rows[unsure := np.flatnonzero(sureness(own, self.mistake_costs) < stage.gate)]
            seconds[index] = middle - start, perf_counter() - middle
            if not len(rows):
                break
        return StagedProfiles(profiles, deciding, seconds)

    @cached_property
    def _shared(self) -> dict[str, str]:
        return shared_tables(self.sets)
