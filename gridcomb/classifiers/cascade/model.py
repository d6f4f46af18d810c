"""A fitted cascade: two networks and an SVM, each deciding what the one before was unsure of."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier
from gridcomb.classifiers.cascade.shortlist import Shortlisted, ranks
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.features.inputs import Inputs
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.packing import packable
from gridcomb.thresholds import leads

STAGES = ("first network", "second network", "SVM")
BATCH = 2**15  # images whose features are held at once


@packable("StageInput")
@dataclass(frozen=True)
class StageInput:
    """From images to a stage's table: feature sets, scaled one by one and joined."""

    sets: list[ImageFeatures]
    scalers: list[Any]

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return Inputs(self.scalers)(extract(images, self.sets))


@packable("Gates")
@dataclass(frozen=True)
class Gates:
    """A network decides where its lead is at least its gate; the SVM judges the top `k`."""

    first: float
    second: float
    k: int


class Outcome(NamedTuple):
    profiles: np.ndarray  # (sample, class), from the stage that decided
    stage: np.ndarray  # 0, 1 or 2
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
    """Takes uint8 images (sample, height, width), in which 0 is background."""

    summary = "cascade"

    cheap: StageInput
    full: StageInput
    first: Network
    second: Network
    final: SVMModel
    gates: Gates

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return self.run(X).profiles

    def check(self, n_classes: int) -> None:
        Inputs([*self.cheap.scalers, *self.full.scalers]).check()
        for stage in self.first, self.second, self.final:
            stage.check(n_classes)
        # A blank sample may never reach the later stages.
        width, final = sum(len(scaler.mean) for scaler in self.full.scalers), self.final
        require(width == len(self.second.hidden_weights) == len(final.expansion.center), "stages")
        require(final.strategy == "ova" and final.expansion.kernel == "rbf", "the final stage")
        require_floats(np.array([self.gates.first, self.gates.second], float), (2,), "gates")
        require(self.gates.k in range(1, n_classes + 1), "the shortlist's length")

    def stages(self, X: np.ndarray, y: np.ndarray, accepted: np.ndarray) -> list[StageReport]:
        """What each stage did with these images. Shares fall short of 1 by the rejected."""
        profiles, stage, seconds = self.run(X)
        wrong = profiles.argmax(axis=1) != y
        rows = []
        for index, name in enumerate(STAGES):
            own = wrong[accepted & (stage == index)]
            counts = int(np.sum(stage >= index)), len(own)
            error = float(own.mean()) if len(own) else np.nan
            times = seconds[index].tolist()
            rows.append(StageReport(name, *counts, len(own) / len(y), error, *times))
        return rows

    @one_blas_thread()
    def run(self, images: np.ndarray) -> Outcome:
        starts = range(0, max(len(images), 1), BATCH)
        batches = [self._run(images[start : start + BATCH]) for start in starts]
        profiles, stage, seconds = zip(*batches, strict=True)
        return Outcome(np.concatenate(profiles), np.concatenate(stage), np.sum(seconds, axis=0))

    def _run(self, images: np.ndarray) -> Outcome:
        marks = [perf_counter()]
        X = self.cheap(images)
        marks.append(perf_counter())
        profiles = self.first.profiles(X)
        passed = np.flatnonzero(leads(profiles) < self.gates.first)
        marks.append(perf_counter())

        X = self.full(images[passed])
        marks.append(perf_counter())
        profiles[passed] = second = self.second.profiles(X)
        unsure = np.flatnonzero(leads(second) < self.gates.second)
        marks += [perf_counter()] * 2  # the SVM needs no features of its own

        shortlist = ranks(second[unsure]) < self.gates.k
        profiles[passed[unsure]] = self._shortlisted.profiles(X[unsure], shortlist)
        marks.append(perf_counter())

        stage = np.zeros(len(images), np.int8)
        stage[passed], stage[passed[unsure]] = 1, 2
        return Outcome(profiles, stage, np.diff(marks).reshape(len(STAGES), 2))

    @cached_property
    def _shortlisted(self) -> Shortlisted:
        return Shortlisted(self.final)
