"""The table of metrics. Each is a loss for every sample, whose mean gives the score."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from gridcomb.errors import InputError, unknown
from gridcomb.metrics import ranking

EPS = float(np.finfo(float).eps)  # the least probability that log-loss charges for


class Predictions(NamedTuple):
    decisions: np.ndarray  # (sample,), class indices
    probabilities: np.ndarray  # (sample, class)


@dataclass(frozen=True)
class Metric:
    """`loss(predictions, y, costs)` gives each sample's loss. Labels are class indices."""

    name: str
    label: str  # as a sentence calls it
    loss: Callable[[Predictions, np.ndarray, Any], np.ndarray]
    _: KW_ONLY
    summary: str
    judges: Literal["decisions", "probabilities"] = "decisions"
    percent: bool = False  # it is shown as one
    higher_is_better: bool = False  # the score is then 1 minus the mean loss
    mean_loss: Callable[[Predictions, np.ndarray], float] | None = None  # a quicker way to it
    mistakes: Callable[[np.ndarray, Any], np.ndarray] | None = None  # see `mistake_costs`
    needs_costs: bool = False
    by_class: bool = False  # it is a mean over the classes
    # The smooth loss that stands in for it where the weights of a blend are learnt.
    surrogate: Literal["squared-error", "log-loss", "misranking"] = "squared-error"
    costs: np.ndarray | None = field(default=None, compare=False)  # (true class, decided class)

    @property
    def judges_own_decisions(self) -> bool:
        """Whether it scores a model's decisions as they are, so that no calibration matters."""
        return self.judges == "decisions" and self.mistakes is None

    def losses(self, predictions: Predictions, y: np.ndarray) -> np.ndarray:
        """Their mean is the mean loss, and their spread gives its standard error."""
        return np.asarray(self.loss(predictions, y, self.costs), float)

    def score(self, predictions: Predictions, y: np.ndarray) -> float:
        """NaN where the metric has no meaning: cost without costs, or AUC of one class."""
        if self.needs_costs and self.costs is None:
            return np.nan
        if self.mean_loss is not None:
            return self.flipped(self.mean_loss(predictions, y))
        return self.flipped(float(self.losses(predictions, y).mean()))

    def flipped(self, value: Any) -> Any:
        """A score as a mean loss, or a mean loss as a score."""
        return 1 - value if self.higher_is_better else value

    def mistake_costs(self, counts: np.ndarray) -> np.ndarray | None:
        """What the least-risk decision weighs, given the classes' sizes. None if all weigh alike.

        It is the cost of missing each class, or else a matrix (true class, decided class).
        """
        return None if self.mistakes is None else self.mistakes(counts, self.costs)

    def class_weights(self, counts: np.ndarray) -> np.ndarray:
        """How much a sample of each class matters, for a fit that should serve this metric."""
        if (costs := self.mistake_costs(counts)) is None:
            return np.ones(len(counts))
        weights = costs if costs.ndim == 1 else costs.sum(axis=1) - len(costs) * costs.diagonal()
        weights = np.maximum(weights, 1e-6 * np.abs(weights).max())
        return weights * counts.sum() / (weights @ counts)

    def freedom(self, y: np.ndarray, units: np.ndarray | None) -> float:
        """Where each class counts in full, the noise is known only as well as the rarest tells."""
        if not self.by_class:
            return np.inf
        labels = y if units is None else np.unique(np.stack([units, y]), axis=1)[1]
        return max(int(np.unique(labels, return_counts=True)[1].min()) - 1, 0.5)

    def with_costs(self, costs: np.ndarray | None) -> Self:
        return replace(self, costs=costs)

    @property
    def recipe(self) -> Any:
        """As JSON, for keys and for `metric_of`."""
        return [self.name, None if self.costs is None else self.costs.tolist()]


def _error(predictions: Predictions, y: np.ndarray, costs: None) -> np.ndarray:
    return predictions.decisions != y


def _balanced_error(predictions: Predictions, y: np.ndarray, costs: None) -> np.ndarray:
    counts = np.bincount(y)
    return (predictions.decisions != y) * (len(y) / np.count_nonzero(counts) / counts[y])


def _cost(predictions: Predictions, y: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return costs[y, predictions.decisions]


def _log_loss(predictions: Predictions, y: np.ndarray, costs: None) -> np.ndarray:
    return -np.log(predictions.probabilities[np.arange(len(y)), y].clip(EPS, 1 - EPS))


def _brier(predictions: Predictions, y: np.ndarray, costs: None) -> np.ndarray:
    """The squared error of all classes; for two classes, of one."""
    p = predictions.probabilities
    squares = np.einsum("nj,nj->n", p, p) - 2 * p[np.arange(len(y)), y] + 1
    return squares / 2 if p.shape[1] == 2 else squares


def _misranked(predictions: Predictions, y: np.ndarray, costs: None) -> np.ndarray:
    return ranking.misranked(predictions.probabilities, y)


def _mean_misranked(predictions: Predictions, y: np.ndarray) -> float:
    return ranking.mean_misranked(predictions.probabilities, y)


def _by_rarity(counts: np.ndarray, costs: None) -> np.ndarray:
    return (counts > 0) / np.maximum(counts, 1)


def _as_given(counts: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return costs


_ROWS = [
    Metric("error", "error", _error, summary="the share of samples decided wrongly", percent=True),
    Metric(
        "balanced-error",
        "balanced error",
        _balanced_error,
        summary="the mean of the classes' error rates, so that a rare class counts in full",
        percent=True,
        mistakes=_by_rarity,
        by_class=True,
    ),
    Metric(
        "log-loss",
        "log-loss",
        _log_loss,
        summary="minus the mean logarithm of the probability given to the true class",
        judges="probabilities",
        surrogate="log-loss",
    ),
    Metric(
        "brier",
        "Brier score",
        _brier,
        summary="the mean squared error of the probabilities",
        judges="probabilities",
    ),
    Metric(
        "auc",
        "AUC",
        _misranked,
        summary="how often a sample of a class is ranked above one of another; higher is better",
        judges="probabilities",
        higher_is_better=True,
        mean_loss=_mean_misranked,
        by_class=True,
        surrogate="misranking",
    ),
    Metric(
        "cost",
        "cost",
        _cost,
        summary="the mean cost of a decision, under the costs that you give",
        mistakes=_as_given,
        needs_costs=True,
    ),
]
METRICS = {metric.name: metric for metric in _ROWS}
ERROR = METRICS["error"]


def check_metric(name: Any, costs: Any = None) -> Metric:
    """The row called `name`. This needs no data, so a wrong name is refused before any is read."""
    if not isinstance(name, str) or name not in METRICS:
        raise unknown("metric", name, METRICS)
    if METRICS[name].needs_costs and costs is None:
        raise InputError(
            f"metric {name!r} needs `costs`: what it costs to miss each class, as in "
            "--costs sick=20,well=1, or a matrix with a row for each true class"
        )
    return METRICS[name]


def asked_metric(name: str | None, costs: Any) -> str:
    """The checked name. Without one, costs ask for `cost`."""
    return check_metric(name or ("error" if costs is None else "cost"), costs).name


def metric_for(name: Any, costs: Any, classes: np.ndarray) -> Metric:
    """The metric, with the user's costs as a matrix over these classes.

    `costs` is such a matrix, or a mapping from a true class to the cost of missing it, or to a
    mapping from the class decided to its cost. A mistake that is not named costs 1.
    """
    metric = check_metric(name, costs)
    return metric if costs is None else metric.with_costs(_matrix(costs, classes))


def metric_of(recipe: Any) -> Metric:
    name, costs = recipe
    return METRICS[name].with_costs(None if costs is None else np.array(costs, float))


def _matrix(costs: Any, classes: np.ndarray) -> np.ndarray:
    places = {str(label): k for k, label in enumerate(classes.tolist())}

    def place(label: Any) -> int:
        same = [k for k, known in enumerate(classes.tolist()) if known == label]
        if not same and str(label) not in places:
            raise InputError(f"costs: {unknown('class', label, places)}")
        return same[0] if same else places[str(label)]

    try:
        matrix = 1 - np.eye(len(classes)) if isinstance(costs, Mapping) else np.array(costs, float)
        for true, given in costs.items() if isinstance(costs, Mapping) else ():
            if isinstance(given, Mapping):
                matrix[place(true), [place(decided) for decided in given]] = list(given.values())
            else:
                matrix[place(true)] *= float(given)
    except InputError:
        raise
    except TypeError, ValueError:
        raise InputError(f"costs: expected numbers, not {costs!r:.60}") from None
    if matrix.shape != (len(classes),) * 2 or not np.isfinite(matrix).all():
        raise InputError(
            f"costs: expected {len(classes)} rows of {len(classes)} finite numbers, a row for each "
            f"true class, in the order {classes.tolist()!s:.200}"
        )
    excess = matrix - matrix.diagonal()[:, None]
    if (excess < 0).any() or not excess.any():
        raise InputError("costs: mistakes must cost more than right decisions")
    return matrix
