"""A trained model: the whole way from a user's samples to their labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gridcomb.checking import require, require_floats
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import Combiner, decide
from gridcomb.combiners.deciding import Decider
from gridcomb.combiners.table import RULES, combiner
from gridcomb.data.dataset import Layout, Samples
from gridcomb.data.limits import within
from gridcomb.data.load import load_batches
from gridcomb.data.readers.sources import is_path
from gridcomb.errors import InputError, about
from gridcomb.features.sets import FeatureSet, tables_of
from gridcomb.models.member import extra_for
from gridcomb.packing import pack, packable
from gridcomb.thresholds import Thresholds

BATCH_ROWS, BATCH_VALUES = 2**14, 2**23  # the most samples, and members' outputs, held at once
GATHERED_ROWS = 256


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


class Decisions(NamedTuple):
    """What a model makes of some samples."""

    labels: np.ndarray  # the best class of every sample, rejected or not
    probabilities: np.ndarray  # (sample, class)
    accepted: np.ndarray
    truth: np.ndarray | None  # the samples' own labels, if any; masked where unknown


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
        if self.combiner is not None and len(self.members) > 1:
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
            blank = self.layout.blank()
            tables = tables_of(self.sets, blank.views, blank.images)
            for member in self.members:
                member.classifier.check_on(member.input(tables))
            probabilities = self.judge(blank).probabilities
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

    def decide(self, samples: Any) -> Decisions:
        labels, probabilities, accepted, truth = zip(
            *map(self.judge, self.batches(samples)), strict=True
        )
        found = np.concatenate(labels), np.concatenate(probabilities), np.concatenate(accepted)
        return Decisions(*found, _joined_labels(truth, list(map(len, labels))))

    def batches(self, samples: Any) -> Iterator[Samples]:
        """Samples as the training data was read. A long table is never held whole."""
        if getattr(samples, "shape", ()) == self.layout.image_shape:  # one image
            samples = np.asarray(samples)[None]
        files = (
            isinstance(samples, list | tuple) and len(samples) > 1 and all(map(is_path, samples))
        )
        waiting, count = [], 0  # such as single pictures, which are quicker to judge together
        for source in samples if files and len(self.layout.sources) <= 1 else [samples]:
            for batch in load_batches(source, self.layout):
                waiting.append(batch)
                if (count := count + _count(batch)) >= GATHERED_ROWS:
                    yield from _slices(_chained(waiting), self._batch_size())
                    waiting, count = [], 0
        if waiting:
            yield from _slices(_chained(waiting), self._batch_size())

    def judge(self, samples: Samples) -> Decisions:
        """For samples that have been read."""
        batches = [self._judge(*some[:2]) for some in _slices(samples, self._batch_size())]
        decisions, probabilities, accepted = map(np.concatenate, zip(*batches, strict=True))
        return Decisions(self.classes[decisions], probabilities, accepted, samples.labels)

    def _batch_size(self) -> int:
        width = len(self.classes) ** (2 if self._need == "pairs" else 1) * len(self.members)
        return min(BATCH_ROWS, max(1, BATCH_VALUES // width))

    @property
    def _need(self) -> str | None:
        return None if self.combiner is None else RULES[self.combiner.name].needs

    @cached_property
    def _same_input(self) -> list[int]:
        """For each member, the first that encodes alike, as the members of a pool do."""
        first: dict[Any, int] = {}
        packed = (pack([member.sets, member.inputs]) for member in self.members)
        keys = ((str(tree), *(a.tobytes() for a in arrays.values())) for tree, arrays in packed)
        return [first.setdefault(key, k) for k, key in enumerate(keys)]

    def _judge(
        self, views: Mapping[str, np.ndarray], images: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        tables = tables_of(self.sets, views, images)
        encoded = {k: self.members[k].input(tables) for k in set(self._same_input)}
        inputs = [encoded[k] for k in self._same_input]
        each = [one.classifier.profiles(X) for one, X in zip(self.members, inputs, strict=True)]
        # Rounded as a run stores them, so that an exported cell decides as it did there.
        profiles = np.stack(each, axis=1, dtype=np.float32)
        supports = np.ascontiguousarray(profiles[:, 0], float)
        if self.combiner is not None:
            extra = extra_for(self._need, self.members, inputs)
            supports = self.combiner.combiner().supports(profiles, **extra)
        accepted = (self.thresholds or Thresholds()).accepts(supports)
        return *self.decider(supports, decide(supports, profiles)), accepted


def _count(samples: Samples) -> int:
    return len(next(iter(samples.views.values())) if samples.images is None else samples.images)


def _slices(samples: Samples, step: int) -> Iterator[Samples]:
    for start in range(0, _count(samples), step):
        rows = slice(start, start + step)
        views = {name: view[rows] for name, view in samples.views.items()}
        yield Samples(views, *(take(values, rows) for values in samples[1:]))


def _chained(parts: Sequence[Samples]) -> Samples:
    def joined(arrays: Sequence[Any]) -> Any:
        return None if any(one is None for one in arrays) else np.concatenate(arrays)

    if len(parts) == 1:
        return parts[0]
    views, images, labels, ids = zip(*parts, strict=True)
    tables = {name: joined([one[name] for one in views]) for name in views[0]}
    truth = _joined_labels(labels, list(map(_count, parts)))
    return Samples(tables, joined(images), truth, joined(ids))


def _joined_labels(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> np.ndarray | None:
    """Masked where a part has none."""
    if not (known := [labels for labels in parts if labels is not None]):
        return None
    labels = np.ma.concatenate(
        [
            np.ma.masked_all(count, known[0].dtype) if labels is None else labels
            for labels, count in zip(parts, counts, strict=True)
        ]
    )
    return labels if np.ma.is_masked(labels) else labels.data
