"""A fitted multi-class SVM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.classifiers.base import Classifier
from gridcomb.classifiers.calibration import logits, sigmoid
from gridcomb.classifiers.svm import multiclass
from gridcomb.classifiers.svm.expansion import SAMPLES, Expansion
from gridcomb.classifiers.svm.options import DECODINGS
from gridcomb.packing import packable

OUTPUTS = 2**21  # machine outputs held at once


@packable("SVMModel")
@dataclass(frozen=True)
class SVMModel(Classifier):
    summary = "SVM"

    strategy: str
    decoding: str
    expansion: Expansion
    calibration: np.ndarray  # (machine, 3)
    counts: np.ndarray  # training samples of each class
    parameters: np.ndarray  # (machine, 2): the kernel's parameter and C
    n_support: np.ndarray
    traces: list[np.ndarray]  # one for each machine, or one that they all share
    n_bound: np.ndarray | None = None  # of the support vectors; format 1 did not count them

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
        return multiclass.with_winners(p, self._scores_of(f).argmax(axis=1))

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

    def pairs(self, X: np.ndarray) -> np.ndarray:
        """One against one: the probability of j given j or k, (sample, pair)."""
        require(self.strategy == "ovo", "SVM, strategy")
        return self._in_batches(X, self.pairs_of)

    def pairs_of(self, f: np.ndarray) -> np.ndarray:
        return sigmoid(logits(self.calibration, f))

    def machines(self) -> dict[str, np.ndarray]:
        traces = np.full((len(self.traces), max(map(len, self.traces)), 4), np.nan, np.float32)
        for row, trace in zip(traces, self.traces, strict=True):
            row[: len(trace)] = trace
        parameters = self.parameters.copy()
        if self.expansion.kernel == "linear":
            parameters[:, 0] = traces[..., 1] = np.nan
        traces = np.broadcast_to(traces, (len(parameters), *traces.shape[1:]))
        found = {"parameters": parameters, "support": self.n_support, "traces": traces}
        return found if self.n_bound is None else found | {"bound": self.n_bound}

    def check(self, n_classes: int) -> None:
        require(self.decoding in DECODINGS.get(self.strategy, ()), "SVM, decoding")
        require_indices(self.counts, np.inf, "SVM, class counts")
        require(len(self.counts) == n_classes and self.counts.any(), "SVM, class counts")
        machines = multiclass.code_matrix(self.strategy, n_classes).shape[1]
        require_floats(self.calibration, (machines, 3), "SVM, calibration")
        self.expansion.check(machines)
