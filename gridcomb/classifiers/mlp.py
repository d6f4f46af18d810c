"""The thesis's network: one hidden layer, momentum, a decaying rate, early stopping."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require_floats
from gridcomb.classifiers.base import Classifier, ClassifierType
from gridcomb.classifiers.training import Training
from gridcomb.options import Options
from gridcomb.packing import packable

BATCH = 128
RATES = {"tanh": 7.0, "logistic": 20.0}  # the first rate, times the length of a typical row
MEMORY = 0.7  # the weight of earlier epochs in the network that is judged and kept
DECAY = 0.25  # the rate falls as this power of the samples seen
ROUND = 4000  # fewest samples between two looks at the validation rows
CHUNK = 2048  # rows whose hidden layer stays in cache


@packable("MLPOptions")
class MLPOptions(Options):
    hidden: int = Field(100, ge=1, le=10_000)
    activation: Literal["tanh", "logistic"] = "tanh"
    learning_rate: PositiveFloat | None = None  # None: to suit the size of the inputs
    momentum: float = Field(0.9, ge=0, lt=1)
    penalty: float | None = Field(None, ge=0)  # None: more where samples are few for the width
    max_epochs: PositiveInt = 200
    patience: PositiveInt = 6


@packable("Network")
@dataclass(frozen=True)
class Network(Classifier):
    """Tanh units and a softmax. Logistic units are stored as the tanh units that they equal."""

    summary = "network"

    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray
    epochs: int

    @one_blas_thread()
    def profiles(self, X: np.ndarray) -> np.ndarray:
        # Classes run down the rows here, so that each reduction over them is vectorised.
        logits = np.empty((len(self.output_bias), len(X)), np.float32)
        for start in range(0, len(X), CHUNK):
            hidden = np.asarray(X[start : start + CHUNK], np.float32) @ self.hidden_weights
            hidden += self.hidden_bias
            logits[:, start : start + CHUNK] = (np.tanh(hidden, out=hidden) @ self.output_weights).T
        logits += self.output_bias[:, None]
        logits -= logits.max(axis=0)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=0)
        return np.ascontiguousarray(logits.T)

    def check(self, n_classes: int) -> None:
        width, hidden = self.hidden_weights.shape
        require_floats(self.hidden_weights, (width, hidden), "network, hidden weights")
        require_floats(self.hidden_bias, (hidden,), "network, hidden bias")
        require_floats(self.output_weights, (hidden, n_classes), "network, output weights")
        require_floats(self.output_bias, (n_classes,), "network, output bias")


@one_blas_thread()
def fit_mlp(
    training: Training, options: MLPOptions, refit: bool = False, threads: int = 1
) -> Network:
    """The network of the epoch with the lowest validation loss (Brier score).

    With `refit`, a new network then learns from all rows for that many epochs.
    """
    if training.folds is not None:
        return fit_mlp(training.with_validation(), options, refit=True)
    judged = (training.X_val, training.y_val) if len(training.y_val) else (training.X, training.y)
    descent = _Descent(training, options)
    best = descent.advance()
    lowest, idle = _brier(best, *judged), 0
    while idle < options.patience and descent.epochs < options.max_epochs:
        network = descent.advance()
        loss = _brier(network, *judged)
        idle = 0 if loss < 0.995 * lowest else idle + 1
        if loss < lowest:
            best, lowest = network, loss
    if not refit:
        return best
    descent = _Descent(training.joined(), options)
    return [descent.advance() for _ in range(best.epochs)][-1]


def _brier(network: Network, X: np.ndarray, y: np.ndarray) -> float:
    misses = network.profiles(X)
    misses[np.arange(len(y)), y] -= 1
    return float(np.square(misses).sum(dtype=float))


class _Descent:
    """scikit-learn's network, driven an epoch at a time."""

    def __init__(self, training: Training, options: MLPOptions) -> None:
        from sklearn.neural_network import MLPClassifier

        self.X, self.y = np.asarray(training.X, np.float32), training.y
        self.options, self.epochs = options, 0
        self.rng = np.random.default_rng(training.seed)
        length = float(np.sqrt(np.square(self.X[:1000], dtype=float).sum(axis=1).mean()))
        penalty = min(1.0, (self.X.shape[1] / len(self.X)) ** 0.5)
        self.mean: list[np.ndarray] = []
        self.model = MLPClassifier(
            (options.hidden,),
            activation=options.activation,
            solver="sgd",
            alpha=penalty if options.penalty is None else options.penalty,
            batch_size=BATCH,
            learning_rate="invscaling",
            learning_rate_init=options.learning_rate or RATES[options.activation] / max(length, 4),
            power_t=DECAY,
            momentum=options.momentum,
            nesterovs_momentum=False,
            shuffle=False,
            random_state=training.seed,
        )
        self.classes = np.arange(max(training.n_classes, 2))

    def advance(self) -> Network:
        """One epoch: a pass over the rows, or several where they are few."""
        passes = -(-ROUND // len(self.y))
        rows = np.concatenate([self.rng.permutation(len(self.y)) for _ in range(passes)])
        if not self.epochs:
            self._start(rows)
        self.model.partial_fit(self.X[rows], self.y[rows])
        self.epochs += 1
        return self._network()

    def _start(self, rows: np.ndarray) -> None:
        # The rate decays only between calls, so one batch comes first, to set it going.
        self.model.partial_fit(self.X[rows[:BATCH]], self.y[rows[:BATCH]], classes=self.classes)

    def _network(self) -> Network:
        # A running mean over epochs evens out the noise of the last few batches.
        now, kept = [*self.model.coefs_, *self.model.intercepts_], min(MEMORY, self.epochs / 10)
        pairs = zip(self.mean or now, now, strict=True)
        W, V, a, b = self.mean = [kept * old + (1 - kept) * new for old, new in pairs]
        if self.options.activation == "logistic":  # logistic(u) = (1 + tanh(u / 2)) / 2
            W, a, V, b = W / 2, a / 2, V / 2, b + V.sum(axis=0) / 2
        if V.shape[1] == 1:  # two classes have one logit
            V, b = np.hstack([np.zeros_like(V), V]), np.hstack([np.zeros_like(b), b])
        return Network(W, a, V, b, self.epochs)


MLP = ClassifierType("network with one hidden layer", fit_mlp, MLPOptions())
