"""A fitted cascade: two networks and an SVM, each deciding what the one before was unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.cascade.shortlist import Shortlisted, ranks
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.errors import InputError
from gridcomb.features.scaling import Scaler
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.jit import compiled
from gridcomb.packing import packable

STAGES = ("first network", "second network", "SVM")
BATCH = 2**15  # images whose features are held at once


@packable("StageInput")
@dataclass(frozen=True)
class StageInput:
    """From images to a stage's table: feature sets, scaled one by one and joined."""

    sets: list[ImageFeatures]
    scalers: list[Scaler]

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.join(extract(images, self.sets))

    def join(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        return np.hstack([scale(table) for scale, table in zip(self.scalers, tables, strict=True)])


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


@packable("CascadeModel")
@dataclass(frozen=True)
class CascadeModel:
    """Takes uint8 images (sample, height, width), in which 0 is background."""

    cheap: StageInput
    full: StageInput
    first: Network
    second: Network
    final: SVMModel
    gates: Gates
    reject_below: float = 0.0  # the lead under which `accepts` says no

    def profiles(self, images: np.ndarray) -> np.ndarray:
        return self.run(images).profiles

    def predict(self, images: np.ndarray) -> np.ndarray:
        """A class index for every image, rejected or not."""
        return self.profiles(images).argmax(axis=1)

    def accepts(self, images: np.ndarray) -> np.ndarray:
        """False for each image that the final reject declines."""
        return self.accepts_profiles(self.profiles(images))

    def accepts_profiles(self, profiles: np.ndarray) -> np.ndarray:
        return leads(profiles) >= self.reject_below

    def report(self, images: np.ndarray, y: np.ndarray) -> list[StageReport]:
        """What each stage did with these images. Shares fall short of 1 by the rejected."""
        if np.shape(y) != (len(images),) or not len(images):
            raise InputError(f"expected a label for each of {len(images)} images, and at least one")
        profiles, stage, seconds = self.run(images)
        wrong, accepted = profiles.argmax(axis=1) != y, self.accepts_profiles(profiles)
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
