"""Recursive feature machines: kernel ridge that learns its own distance.

A fit's gradients show the directions in which the classes change. The next fit stretches those
and shrinks the others (Radhakrishnan et al., 2024). That finds features which matter only
together, as in a parity or an equality of two columns, among others that do not matter.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.checking import require, require_floats
from gridcomb.classifiers.base import Classifier, Cost, Size, Validated, validating_type
from gridcomb.classifiers.distances import euclidean, in_tiles, laplacian
from gridcomb.classifiers.kernel_ridge import SLOPES, ridge_factor, soft_logs
from gridcomb.classifiers.probabilities import best_slope, softmax, validation_loss
from gridcomb.classifiers.training import Training
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

BANDWIDTH = 2.0  # in mean distances between rows
SEARCH_PENALTY = 0.1
PENALTIES = 0.02, 0.3
SEARCH_ROWS = 600  # from which the distance is learnt
BLOCK = 1000  # rows of one system of equations; the outputs of several are averaged
SKETCH = 6  # random mixtures that stand for the outputs of more classes than this
MOST_ROTATED = 200  # features; beyond this the search only scales them
NEAR = 0.01  # in reaches; the kernel has no gradient at a row itself


@packable("RFMOptions")
class RFMOptions(Options):
    """A parameter left as None is searched."""

    stretch: Literal["features", "directions"] | None = None
    max_rounds: int = Field(5, ge=1, le=100)
    penalty: float | None = Field(None, ge=1e-3, le=1e6)


@packable("RFM")
@dataclass(frozen=True)
class RFM(Classifier):
    summary = "recursive feature machine"

    stretch: np.ndarray  # a factor for each feature, or (feature, direction); the reach is 1
    rows: np.ndarray  # the training rows, stretched
    coefficients: np.ndarray  # (row, class)
    penalty: float
    slope: float = 1.0

    def profiles(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.slope * soft_logs(self.outputs(X)))

    @one_blas_thread()
    def outputs(self, X: np.ndarray, precision: type = np.float64) -> np.ndarray:
        """Single precision is enough for a search, but its rounding depends on the batch."""
        require(X.shape[1:] == self.stretch.shape[:1], "feature machine, width of the rows")
        rows: np.ndarray = self.rows.astype(precision)

        def tile(some: slice) -> np.ndarray:
            new: np.ndarray = _stretched(X[some], self.stretch).astype(precision)
            return laplacian(euclidean(new, rows), 1.0) @ self.coefficients

        return in_tiles(tile, len(X), len(rows)) + self.coefficients.sum(axis=0, dtype=float)

    def check(self, n_classes: int) -> None:
        count, width = len(self.coefficients), len(self.stretch)
        shape = (width,) if self.stretch.ndim == 1 else (width, width)
        require_floats(self.stretch, shape, "feature machine, stretch")
        require_floats(self.rows, (count, width), "feature machine, rows")
        require_floats(self.coefficients, (count, n_classes), "feature machine, coefficients")
        require(count and 0 < self.slope <= SLOPES[1], "feature machine, slope")


def _stretched(X: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    return X * stretch if stretch.ndim == 1 else X @ stretch


@one_blas_thread()
def _refit(training: Training, options: RFMOptions, model: RFM, threads: int) -> RFM:
    return replace(_fitted(training.joined(), model.stretch, model.penalty), slope=model.slope)


@one_blas_thread()
def _validate(training: Training, options: RFMOptions, threads: int) -> Validated:
    """Each fold learns a distance of its own: a shared one would have seen the held-out labels."""
    stretches = _search(training, options)
    penalties = PENALTIES if options.penalty is None else (options.penalty,)
    tried = {penalty: _judged(training, stretches, penalty) for penalty in penalties}
    penalty = min(tried, key=lambda one: tried[one].loss)
    # The mean of the folds' distances is steadier than one that is learnt anew.
    squares = [one**2 if one.ndim == 1 else one @ one.T for one in stretches]
    stretch = _root(np.mean([_unit(one) for one in squares], axis=0))
    model = replace(_fitted(training, stretch, penalty), slope=tried[penalty].slope)
    return Validated(model, tried[penalty].profiles)


class _Judged(NamedTuple):
    loss: float
    slope: float
    profiles: np.ndarray
    models: list[RFM]  # one for each fold


def _judged(
    training: Training, stretches: list[np.ndarray], penalty: float, most: int | None = None
) -> _Judged:
    """A fit for each fold on `most` of its rows, and its outputs on as many validation rows."""
    outputs, models = np.empty((len(training.y_val[:most]), training.n_classes)), []
    for (kept, held), stretch in zip(training.parts(), stretches, strict=True):
        models.append(model := _fitted(training.only(kept[:most]), stretch, penalty))
        held = held[held < len(outputs)]
        outputs[held] = model.outputs(training.X_val[held], np.float32)
    slope = best_slope(logs := soft_logs(outputs), training, *SLOPES)
    profiles = softmax(slope * logs)
    return _Judged(validation_loss(profiles, training), slope, profiles, models)


def _search(training: Training, options: RFMOptions) -> list[np.ndarray]:
    """Each fold's stretch, of the kind and after the rounds that serve all folds best."""
    width, parts = training.X.shape[1], training.parts()
    kinds = ["features", "directions"] if width <= MOST_ROTATED else ["features"]
    plain = _judged(training, [np.ones(width)] * len(parts), SEARCH_PENALTY, SEARCH_ROWS)
    first = [_gradients(model, training.seed) for model in plain.models]
    found = []
    for kind in kinds if options.stretch is None else [options.stretch]:
        gradients, lowest = first, np.inf
        for done in range(1, options.max_rounds + 1):
            squares = (np.square(g).sum(0) if kind == "features" else g.T @ g for g in gradients)
            stretches = [_root(_unit(one)) for one in squares]
            now = _judged(training, stretches, SEARCH_PENALTY, SEARCH_ROWS)
            found.append((now.loss, stretches))
            if now.loss > 0.995 * lowest or done == options.max_rounds:
                break
            lowest, gradients = now.loss, [_gradients(one, training.seed) for one in now.models]
    return min(found, key=lambda one: one[0])[1]


def _gradients(model: RFM, seed: int) -> np.ndarray:
    """Of each output at each of the model's own rows, by the features, up to a common factor."""
    rows, coefficients = model.rows, model.coefficients
    if (k := coefficients.shape[1]) == 2:
        coefficients = coefficients[:, 1:] - coefficients[:, :1]
    elif k > SKETCH:
        coefficients = coefficients @ np.random.default_rng(seed).standard_normal((k, SKETCH), "f")
    distances = euclidean(rows, rows)
    pulls = (distances >= NEAR) / np.maximum(distances, NEAR)
    pulls *= laplacian(distances, 1.0)
    each = [(pulls @ c)[:, None] * rows - pulls @ (c[:, None] * rows) for c in coefficients.T]
    return _stretched(np.vstack(each), model.stretch.T)


def _unit(squares: np.ndarray) -> np.ndarray:
    """A matrix, or its diagonal alone, scaled to a trace of 1."""
    return squares / ((squares.sum() if squares.ndim == 1 else squares.trace()) or 1.0)


def _root(squares: np.ndarray) -> np.ndarray:
    if squares.ndim == 1:
        return np.sqrt(squares + 1e-9)
    values, vectors = np.linalg.eigh(squares)
    return vectors * np.sqrt(np.maximum(values, 0) + 1e-9)


def _fitted(training: Training, stretch: np.ndarray, penalty: float) -> RFM:
    """The mean of the blocks' models."""
    with import_lock:
        from scipy.linalg import cho_solve

    rows = _stretched(training.X, stretch)
    reach = BANDWIDTH * float(euclidean(rows[:100], rows[:300]).mean())
    reach = reach if reach > 1e-6 * np.abs(rows[0]).max() else 1.0  # or else all rows are equal
    rows, weights = (rows / reach).astype(np.float32), training.row_weights()
    coefficients = np.eye(training.n_classes, dtype="f")[training.y]
    count = -(-len(rows) // BLOCK)
    for block in (slice(first, None, count) for first in range(count)):
        kernel = laplacian(euclidean(rows[block], rows[block]), 1.0)
        factor = ridge_factor(kernel, penalty, weights[block])
        coefficients[block] = cho_solve((factor, True), coefficients[block], check_finite=False)
    return RFM(stretch / reach, rows, coefficients / count, penalty)


def _cost(options: RFMOptions, size: Size) -> Cost:
    pair, searched = 3e-9 + (size.width + size.n_classes) * 2e-11, min(size.rows, SEARCH_ROWS)
    step = 5e-4 + searched**2 * (pair + size.width * min(size.n_classes, SKETCH) * 2e-11)
    solving = size.rows * min(size.rows, BLOCK) * (pair + 3e-9)
    judged = len(PENALTIES) * size.validation_rows + 2 * size.test_rows
    seconds = size.folds * 6 * step + (size.folds * len(PENALTIES) + 1) * solving
    stored = 4 * size.rows * (size.width + size.n_classes)
    memory = (2 * size.folds + 6) * stored + 12 * BLOCK**2 + 40 * judged * size.n_classes
    return Cost(seconds + judged * size.rows * pair, stored, memory)


FEATURE_MACHINE = validating_type(
    "kernel ridge that learns its distance", _validate, _refit, RFMOptions(), _cost, version=2
)
