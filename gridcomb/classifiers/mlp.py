"""The thesis's network: hidden layers, momentum, a decaying rate, early stopping."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require_floats
from gridcomb.classifiers.activations import tanh, to_probabilities
from gridcomb.classifiers.base import Classifier, ClassifierType, Cost, Size
from gridcomb.classifiers.probabilities import brier
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

BATCH = 128
RATES = {"tanh": 7.0, "logistic": 20.0}  # the first rate, times the length of a typical row
MEMORY = 0.7  # the weight of earlier epochs in the network that is judged and kept
DECAY = 0.25  # the rate falls as this power of the samples seen
ROUND = 4000  # fewest samples between two looks at the validation rows
CHUNK = 2048  # rows whose hidden layer stays in cache
WIDE = 4096  # wider rows, if they are few, are learnt in coordinates of the space that they span

Units = Annotated[int, Field(ge=1, le=10_000)]


@packable("MLPOptions")
class MLPOptions(Options):
    hidden: Units | Annotated[tuple[Units, ...], Field(min_length=1, max_length=10)] = 100
    activation: Literal["tanh", "logistic"] = "tanh"
    learning_rate: PositiveFloat | None = None  # None: to suit the size of the inputs
    momentum: float = Field(0.9, ge=0, lt=1)
    penalty: float | None = Field(None, ge=0)  # None: more where samples are few for the width
    max_epochs: PositiveInt = 200
    patience: PositiveInt = 6

    @property
    def layers(self) -> tuple[int, ...]:
        return (self.hidden,) if isinstance(self.hidden, int) else self.hidden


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
    deeper: tuple[tuple[np.ndarray, np.ndarray], ...] = ()  # further layers' weights and biases

    @one_blas_thread()
    def profiles(self, X: np.ndarray) -> np.ndarray:
        profiles = np.empty((len(X), len(self.output_bias)), np.float32)
        for start in range(0, len(X), CHUNK):
            units = np.asarray(X[start : start + CHUNK], np.float32)
            for weights, bias in (self.hidden_weights, self.hidden_bias), *self.deeper:
                tanh(units := units @ weights, bias)
            logits = np.matmul(units, self.output_weights, out=profiles[start : start + CHUNK])
            to_probabilities(logits, self.output_bias)
        return profiles

    def check(self, n_classes: int) -> None:
        width, hidden = self.hidden_weights.shape
        require_floats(self.hidden_weights, (width, hidden), "network, hidden weights")
        require_floats(self.hidden_bias, (hidden,), "network, hidden bias")
        for weights, bias in self.deeper:
            require_floats(weights, (hidden, len(bias)), "network, deeper weights")
            require_floats(bias, (hidden := len(bias),), "network, deeper bias")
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
    best = _in_span(_stopped_early, training, options)
    return _refit(training, options, best) if refit else best


@one_blas_thread()
def _refit(training: Training, options: MLPOptions, network: Network, threads: int = 1) -> Network:
    def for_as_long(descent: _Descent, _: Training) -> Network:
        for _epoch in range(network.epochs - 1):
            descent.advance()
        return descent.advance()

    return _in_span(for_as_long, training.joined(), options)


def _in_span(
    train: Callable[[_Descent, Training], Network], training: Training, options: MLPOptions
) -> Network:
    """Gradients never leave the span of the rows, so few wide rows need few coordinates."""
    rows, width = len(training.y), training.X.shape[1]
    if width <= max(WIDE, 2 * (rows + len(training.y_val))):
        return train(_Descent(training, options, width), training)
    X = np.asarray(training.joined().X, np.float32)
    squares, vectors = np.linalg.eigh((X @ X.T).astype(float))
    lengths = np.sqrt(np.maximum(squares, 1e-5 * squares[-1] or 1))
    coordinates = (vectors * (squares / lengths)).astype(np.float32)
    narrow = replace(training, X=coordinates[:rows], X_val=coordinates[rows:])
    network = train(_Descent(narrow, options, width), narrow)
    by_row = (vectors / lengths @ network.hidden_weights).astype(np.float32)
    return replace(network, hidden_weights=X.T @ by_row)


def _stopped_early(descent: _Descent, training: Training) -> Network:
    judged = training.X_val, training.y_val, training.weights_val
    if not len(training.y_val):
        judged = training.X, training.y, training.weights
    best, options = descent.advance(), descent.options
    lowest, idle = brier(best.profiles(judged[0]), *judged[1:]), 0
    while idle < options.patience and descent.epochs < options.max_epochs:
        network = descent.advance()
        loss = brier(network.profiles(judged[0]), *judged[1:])
        idle = 0 if loss < 0.995 * lowest else idle + 1
        if loss < lowest:
            best, lowest = network, loss
    return best


class _Descent:
    """scikit-learn's network, driven an epoch at a time."""

    def __init__(self, training: Training, options: MLPOptions, width: int) -> None:
        with import_lock:
            from sklearn.neural_network import MLPClassifier

        self.X, self.y = np.asarray(training.X, np.float32), training.y
        self.options, self.epochs, self.width = options, 0, width
        self.weights = training.row_weights()
        self.rng = np.random.default_rng(training.seed)
        length = float(np.sqrt(np.square(self.X[:1000], dtype=float).sum(axis=1).mean()))
        penalty = min(1.0, (self.X.shape[1] / len(self.X)) ** 0.5)
        self.mean: list[np.ndarray] = []
        self.model = MLPClassifier(
            options.layers,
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
        if np.ptp(self.weights):
            rows = self.rng.choice(len(self.y), len(rows), p=self.weights / self.weights.sum())
        if not self.epochs:
            self._start(rows)
        self.model.partial_fit(self.X[rows], self.y[rows])
        self.epochs += 1
        return self._network()

    def _start(self, rows: np.ndarray) -> None:
        # The rate decays only between calls, so one batch comes first, to set it going.
        X, spanned = self.X[rows[:BATCH]], self.X.shape[1] < self.width
        self.model.partial_fit(0 * X if spanned else X, self.y[rows[:BATCH]], classes=self.classes)
        if spanned:  # the first weights are as small as for the rows' true width
            first = self.model.coefs_[0]
            first *= (sum(first.shape) / (self.width + first.shape[1])) ** 0.5

    def _network(self) -> Network:
        # A running mean over epochs evens out the noise of the last few batches.
        now, kept = [*self.model.coefs_, *self.model.intercepts_], min(MEMORY, self.epochs / 10)
        pairs = zip(self.mean or now, now, strict=True)
        self.mean = [kept * old + (1 - kept) * new for old, new in pairs]
        W, b = self.mean[: len(now) // 2], self.mean[len(now) // 2 :]
        if self.options.activation == "logistic":  # logistic(u) = (1 + tanh(u / 2)) / 2
            for i in range(len(W) - 1):
                W[i], b[i] = W[i] / 2, b[i] / 2
                W[i + 1], b[i + 1] = W[i + 1] / 2, b[i + 1] + W[i + 1].sum(axis=0) / 2
        if len(b[-1]) == 1:  # two classes have one logit
            W[-1], b[-1] = (np.hstack([np.zeros_like(one), one]) for one in (W[-1], b[-1]))
        deeper = tuple(zip(W[1:-1], b[1:-1], strict=True))
        return Network(W[0], b[0], W[-1], b[-1], self.epochs, deeper)


def _cost(options: MLPOptions, size: Size) -> Cost:
    spanned = size.width > max(WIDE, 2 * (size.rows + size.validation_rows))
    sizes = np.array([size.rows if spanned else size.width, *options.layers, size.n_classes])
    weights, fits = float(sizes[:-1] @ sizes[1:]), 1 if size.folds == 1 else 1.5 * (size.folds + 1)
    each = max(size.rows, ROUND) * (1.2e-6 + weights * 9e-11 + size.n_classes * 1e-8)
    stored = 4 * (weights + size.width * sizes[1])
    memory = 8 * stored + 8 * max(size.rows, ROUND) * (sizes[0] + size.n_classes)
    span = size.rows**2 * size.width * 1e-10 if spanned else 0
    return Cost(fits * (min(options.max_epochs, 19) * each + span), stored, memory)


MLP = ClassifierType("neural network", fit_mlp, MLPOptions(), version=2, cost=_cost, refit=_refit)
