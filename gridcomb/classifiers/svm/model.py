"""A fitted multi-class SVM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gridcomb.classifiers.calibration import logits, sigmoid
from gridcomb.classifiers.svm import multiclass
from gridcomb.classifiers.svm.expansion import SAMPLES, Expansion
from gridcomb.packing import packable

OUTPUTS = 2**21  # machine outputs held at once


@packable("SVMModel")
@dataclass(frozen=True)
class SVMModel:
    strategy: str
    decoding: str
    expansion: Expansion
    calibration: np.ndarray  # (machine, 3)
    counts: np.ndarray  # training samples of each class
    parameters: np.ndarray  # (machine, 2): the kernel's parameter and C
    n_support: np.ndarray
    traces: list[np.ndarray]

    def decisions(self, X: np.ndarray) -> np.ndarray:
        """The machines' outputs, (sample, machine)."""
        return self.expansion.decisions(X)

    def machine(self, index: int) -> Expansion:
        return self.expansion.only(index)

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return self._in_batches(X, self.profiles_of)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(sample, class); the largest wins. Cheaper than profiles under most decodings."""
        return self._in_batches(X, self._scores_of)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.scores(X).argmax(axis=1)

    def profiles_of(self, f: np.ndarray) -> np.ndarray:
        """Profiles from the machines' outputs."""
        p = multiclass.probabilities(self.strategy, logits(self.calibration, f), self.counts)
        if self.decoding == "probability":
            return p
        return multiclass.led_by(p, self._scores_of(f).argmax(axis=1))

    def _scores_of(self, f: np.ndarray) -> np.ndarray:
        if self.decoding == "probability":
            return self.profiles_of(f)
        scores = multiclass.votes(self.decoding, self.strategy, f, len(self.counts))
        return np.where(self.counts > 0, scores, -np.inf)

    def _in_batches(self, X: np.ndarray, decode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate([decode(self.decisions(X[rows])) for rows in self.batches(len(X))])

    def batches(self, n: int) -> list[slice]:
        size = SAMPLES * max(1, OUTPUTS // (SAMPLES * len(self.calibration)))
        return [slice(start, start + size) for start in range(0, max(n, 1), size)]


POOLINGS = {
    "pairwise-coupling": "probability",
    "pairwise-max-wins": "max-wins",
    "pairwise-dag": "dag",
}


def pool_pairs(rule: str, models: Sequence[SVMModel], outputs: Sequence[np.ndarray]) -> np.ndarray:
    """Supports from one-against-one members: average each pair's probability, then decode."""
    each = [sigmoid(logits(model.calibration, f)) for model, f in zip(models, outputs, strict=True)]
    pairs, counts = np.mean(each, axis=0), models[0].counts
    if POOLINGS[rule] == "probability":
        return multiclass.couple(pairs, counts)
    votes = multiclass.votes(POOLINGS[rule], "ovo", pairs - 0.5, len(counts))
    return (votes + 0.5) / len(counts)
