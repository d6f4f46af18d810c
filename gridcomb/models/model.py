"""A trained model: the whole way from a user's samples to their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.combiners.combiner import Combiner, decide
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.table import RULES, combiner
from gridcomb.data.dataset import Layout, Samples
from gridcomb.data.limits import within
from gridcomb.data.load import load_like
from gridcomb.data.readers.sources import is_path
from gridcomb.errors import InputError, about
from gridcomb.features.sets import FeatureSet, tables_of
from gridcomb.models.member import Member, extra_for
from gridcomb.packing import packable
from gridcomb.thresholds import Thresholds

BATCH_ROWS, BATCH_VALUES = 2**14, 2**23  # the most samples, and members' outputs, held at once


@packable("Combination")
@dataclass(frozen=True)
class Combination:
    """A built-in rule by name, with its options and what it learnt."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    state: Any = None

    @classmethod
    def of(cls, fitted: Combiner) -> Self:
        name = fitted.rule.name
        if not fitted.rule.builtin or RULES.get(name) is not fitted.rule:
            raise InputError(f"combiner {name!r} is your own code, which no model file can hold")
        return cls(name, fitted.options, fitted.state)

    def combiner(self) -> Combiner:
        fitted = combiner(self.name, **self.options)
        fitted.state = self.state
        return fitted

    def check(self, n_members: int, n_classes: int) -> None:
        with about(f"combiner {self.name!r}"):
            require((rule := self.combiner().rule).builtin, "not built in")
            if rule.check is not None:
                rule.check(self.state["fitted"], n_members, n_classes)


class Verdict(NamedTuple):
    """What a model makes of some samples."""

    labels: np.ndarray  # the best class of every sample, rejected or not
    probabilities: np.ndarray  # (sample, class)
    accepted: np.ndarray
    truth: np.ndarray | None  # the samples' own labels, where they came with any


@packable("TrainedModel")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """One member, or several with a combiner.

    Samples are given in any form that the training data could have had: an array, images, a
    DataFrame, a file, a folder or a list of files; several views as a dict or a list.
    """

    layout: Layout
    classes: np.ndarray
    sets: dict[str, FeatureSet]  # by the names that the members use
    members: list[Member]
    combiner: Combination | None = None
    thresholds: Thresholds | None = None  # on the combiner's supports, or a lone profile
    decider: Decider = field(default_factory=Decider)

    def __repr__(self) -> str:
        return f"<Model: {self.summary}>"

    @property
    def summary(self) -> str:
        kinds = [f"{one.classifier.summary} on {'+'.join(one.sets)}" for one in self.members]
        what = ", ".join(dict.fromkeys(kinds))
        if self.combiner is not None:
            what = f"{self.combiner.name} of {len(self.members)} members ({what})"
        return f"{what}, {len(self.classes):,} classes"

    @property
    def rejects(self) -> bool:
        return self.thresholds is not None

    def check(self) -> None:
        """Have each part check itself, and then decide one blank sample."""
        n_classes = len(self.classes)
        require(self.classes.ndim == 1 and 2 <= len(set(self.classes)) == n_classes, "classes")
        within("the model", classes=n_classes)
        self.layout.check()
        require(len(self.members) == 1 or self.combiner is not None, "the members' count")
        for member in self.members:
            member.inputs.check()
            member.classifier.check(n_classes)
        if self.combiner is not None:
            self.combiner.check(len(self.members), n_classes)
        self.decider.check(n_classes)
        if self.thresholds is not None:
            self.thresholds.check()
        with np.errstate(all="ignore"):
            probabilities = self.judge(self.layout.blank()).probabilities
        require_floats(probabilities, (1, n_classes), "the output")

    def predict(self, samples: Any) -> np.ndarray:
        """Labels as in the training data. A model that rejects masks the rejected ones."""
        verdict = self.decide(samples)
        return (
            np.ma.array(verdict.labels, mask=~verdict.accepted) if self.rejects else verdict.labels
        )

    def predict_proba(self, samples: Any) -> np.ndarray:
        """(sample, class), in the order of `classes`."""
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
        decisions, probabilities, accepted = map(np.concatenate, zip(*batches, strict=True))
        return Verdict(self.classes[decisions], probabilities, accepted, truth)

    def _batch_size(self) -> int:
        width = len(self.classes) ** (2 if self._need == "pairs" else 1) * len(self.members)
        return min(BATCH_ROWS, max(1, BATCH_VALUES // width))

    @property
    def _need(self) -> str | None:
        return None if self.combiner is None else RULES[self.combiner.name].needs

    def _judge(
        self, views: Mapping[str, np.ndarray], images: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        tables = tables_of(self.sets, views, images)
        inputs = [member.input(tables) for member in self.members]
        each = [one.classifier.profiles(X) for one, X in zip(self.members, inputs, strict=True)]
        # Rounded as a run stores them, so that an exported cell decides as it did there.
        profiles = np.stack(each, axis=1, dtype=np.float32).astype(float)
        supports = np.ascontiguousarray(profiles[:, 0])
        if self.combiner is not None:
            extra = extra_for(self._need, self.members, inputs)
            supports = self.combiner.combiner().supports(profiles, **extra)
        accepted = (self.thresholds or Thresholds()).accepts(supports)
        return *self.decider(supports, decide(supports, profiles)), accepted


def _chained(parts: Sequence[Samples]) -> Samples:
    def joined(arrays: Sequence[Any]) -> Any:
        return None if any(one is None for one in arrays) else np.concatenate(arrays)

    views, images, labels, _ = zip(*parts, strict=True)
    tables = {name: joined([one[name] for one in views]) for name in views[0]}
    return Samples(tables, joined(images), joined(labels))
