"""Rules for one-against-one members: average each pair's probability, and only then decode."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from gridcomb.classifiers.svm.multiclass import couple, votes
from gridcomb.combiners.arrays import Profiles, Supports
from gridcomb.combiners.rule import Rule


@dataclass(frozen=True)
class Pairs:
    probabilities: np.ndarray  # (sample, pair): of j given j or k, as the members' mean
    counts: np.ndarray  # the members' training samples of each class

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, probabilities=self.probabilities[rows])


def coupling(profiles: Profiles, pairs: Pairs) -> Supports:
    return couple(pairs.probabilities, pairs.counts)


def decoded(decoding: str, profiles: Profiles, pairs: Pairs) -> Supports:
    n_classes = len(pairs.counts)
    return (votes(decoding, "ovo", pairs.probabilities - 0.5, n_classes) + 0.5) / n_classes


_row = partial(Rule, family="pairwise", needs="pairs", thesis=False)
RULES = [
    _row("pairwise-coupling", coupling, summary="Pairs averaged, then coupled"),
    _row("pairwise-max-wins", partial(decoded, "max-wins"), summary="Pairs averaged, then a vote"),
    _row("pairwise-dag", partial(decoded, "dag"), summary="Pairs averaged, then a knock-out"),
]
