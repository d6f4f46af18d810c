"""A trained model: the whole way from a user's samples to their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from gridcomb.classifiers.cascade.model import CascadeModel
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.model import POOLINGS, SVMModel, pool_pairs
from gridcomb.classifiers.svm.multiclass import led_by
from gridcomb.combiners.rejection import Thresholds
from gridcomb.data.dataset import Layout, Samples
from gridcomb.data.load import load_like
from gridcomb.data.readers.sources import is_path
from gridcomb.errors import InputError
from gridcomb.features.sets import FeatureSet, tables_of
from gridcomb.models.member import Member
from gridcomb.packing import packable

if TYPE_CHECKING:
    from gridcomb.combiners.combiner import Combiner

BATCH_ROWS, BATCH_VALUES = 2**14, 2**23  # the most samples, and members' outputs, held at once
_KINDS = {SVMModel: "SVM", Network: "network"}


@packable("Combination")
@dataclass(frozen=True)
class Combination:
    """A built-in rule by name, with its options and what it learnt. A pairwise rule has neither."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    state: Any = None

    @classmethod
    def of(cls, fitted: "Combiner") -> Self:
        from gridcomb.combiners.table import RULES

        name = fitted.rule.name
        if not fitted.rule.builtin or RULES.get(name) is not fitted.rule:
            raise InputError(f"combiner {name!r} is your own code, which no model file can hold")
        return cls(name, fitted.options, fitted.state)

    def combiner(self) -> "Combiner":
        from gridcomb.combiners.table import combiner  # a lone classifier need not load the rules

        fitted = combiner(self.name, **self.options)
        fitted.state = self.state
        return fitted


class Verdict(NamedTuple):
    """What a model makes of some samples."""

    labels: np.ndarray  # the best class of every sample, rejected or not
    probabilities: np.ndarray  # (sample, class)
    accepted: np.ndarray
    truth: np.ndarray | None  # the samples' own labels, where they came with any


@packable("Model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """One member, several with a combiner, or a cascade.

    Samples are given in any form that the training data could have had: an array, images, a
    DataFrame, a file, a folder or a list of files; several views as a dict or a list.
    """

    layout: Layout
    classes: np.ndarray
    sources: dict[str, FeatureSet] = field(default_factory=dict)  # by the names in members' `sets`
    members: list[Member] = field(default_factory=list)
    combiner: Combination | None = None
    cascade: CascadeModel | None = None
    thresholds: Thresholds | None = None  # on the combiner's supports, or a lone profile

    def __repr__(self) -> str:
        return f"<Model: {self.summary}>"

    @property
    def summary(self) -> str:
        kinds = [f"{_KINDS.get(type(m.classifier))} on {'+'.join(m.sets)}" for m in self.members]
        what = ", ".join(dict.fromkeys(kinds)) or "cascade"
        if self.combiner is not None:
            what = f"{self.combiner.name} of {len(self.members)} members ({what})"
        return f"{what}, {len(self.classes):,} classes"

    @property
    def rejects(self) -> bool:
        return self.thresholds is not None or bool(self.cascade and self.cascade.reject_below)

    def predict(self, samples: Any) -> np.ndarray:
        """Labels as in the training data. A model that rejects masks the rejected ones."""
        verdict = self.decide(samples)
        return (
            np.ma.array(verdict.labels, mask=~verdict.accepted) if self.rejects else verdict.labels
        )

    def predict_proba(self, samples: Any) -> np.ndarray:
        """(sample, class), in the order of `classes`. A combiner's supports are scaled to sum 1."""
        return self.decide(samples).probabilities

    def decide(self, samples: Any) -> Verdict:
        return self.judge(self.read(samples))

    def read(self, samples: Any) -> Samples:
        """Samples as the training data was read."""
        if getattr(samples, "shape", ()) == self.layout.image_shape:  # one image
            samples = np.asarray(samples)[None]
        files = (
            isinstance(samples, list | tuple) and len(samples) > 1 and all(map(is_path, samples))
        )
        if files and len(self.layout.sources) <= 1:
            return _chained([load_like(file, self.layout) for file in samples])
        return load_like(samples, self.layout)

    def judge(self, samples: Samples) -> Verdict:
        """For samples that have been read."""
        views, images, truth = samples[:3]
        count = len(next(iter(views.values())) if images is None else images)
        batches = []
        for start in range(0, count, step := self._batch_size()):
            rows = slice(start, start + step)
            some = {name: view[rows] for name, view in views.items()}
            batches.append(self._judge(some, None if images is None else images[rows]))
        probabilities, accepted = map(np.concatenate, zip(*batches, strict=True))
        return Verdict(self.classes[probabilities.argmax(axis=1)], probabilities, accepted, truth)

    def _batch_size(self) -> int:
        width = len(self.classes) ** (2 if self._pairwise else 1) * max(1, len(self.members))
        return min(BATCH_ROWS, max(1, BATCH_VALUES // width))

    @property
    def _pairwise(self) -> bool:
        return self.combiner is not None and self.combiner.name in POOLINGS

    def _judge(
        self, views: Mapping[str, np.ndarray], images: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        accepted: Any = True
        if self.cascade is not None and images is not None:
            supports = self.cascade.profiles(images)
            winners, accepted = supports.argmax(axis=1), self.cascade.accepts_profiles(supports)
        else:
            supports, winners = self._combine(tables_of(self.sources, views, images))
        accepted = accepted & (self.thresholds or Thresholds()).accepts(supports)
        return led_by(
            supports / supports.sum(axis=1, keepdims=True, dtype=float), winners
        ), accepted

    def _combine(self, tables: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Supports, and the class that wins each row."""
        if self.combiner is not None and self._pairwise:
            outputs = [one.classifier.decisions(one.input(tables)) for one in self.members]
            supports = pool_pairs(self.combiner.name, [m.classifier for m in self.members], outputs)
            return supports, supports.argmax(axis=1)
        each = [one.classifier.profiles(one.input(tables)) for one in self.members]
        # Rounded as a run stores them, so that an exported cell decides as it did there.
        profiles = np.stack(each, axis=1, dtype=np.float32).astype(float)
        if self.combiner is None:
            return profiles[:, 0], profiles[:, 0].argmax(axis=1)
        from gridcomb.combiners.combiner import decide

        supports = self.combiner.combiner().supports(profiles)
        return supports, decide(supports, profiles)


def _chained(parts: Sequence[Samples]) -> Samples:
    def joined(arrays: Sequence[Any]) -> Any:
        return None if any(one is None for one in arrays) else np.concatenate(arrays)

    views, images, labels, _ = zip(*parts, strict=True)
    tables = {name: joined([one[name] for one in views]) for name in views[0]}
    return Samples(tables, joined(images), joined(labels))
