"""What a classifier type is: one row of the table, and the fitted class that it makes."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gridcomb.classifiers.training import Training
from gridcomb.metrics.table import Metric
from gridcomb.options import Options


class Classifier:
    """A fitted classifier. One that goes into model files is also a `packable` dataclass."""

    summary: ClassVar[str]

    def profiles(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities, (sample, class). The largest is the classifier's decision."""
        raise NotImplementedError

    def check(self, n_classes: int) -> None:
        """Refuse parts that do not fit together, as a model file may hold."""
        raise NotImplementedError

    def check_on(self, X: Any) -> None:
        """Refuse parts that cannot take these rows, of those that `profiles` may pass over."""

    def machines(self) -> dict[str, np.ndarray] | None:
        """The parameters, support vectors and search of each binary machine, if it has any."""
        return None

    def stages(self, X: np.ndarray, y: np.ndarray, accepted: np.ndarray) -> Sequence[Any]:
        """What each stage did with these samples, if it has stages."""
        return ()


class Validated(NamedTuple):
    """A classifier, with its outputs on validation rows that it has not learnt from."""

    classifier: Classifier
    profiles: np.ndarray
    pairs: np.ndarray | None = None  # out of fold, from a type that is `pairwise`


class Size(NamedTuple):
    """What the cost of a fit depends on."""

    rows: int
    validation_rows: int
    test_rows: int
    width: int
    n_classes: int
    folds: int  # of cross-validation; else 1
    hardness: float | None = None  # from the type's trial fit, where one was made


class Cost(NamedTuple):
    """Rough guesses, for plans and priorities. They never change a result."""

    seconds: float
    stored: float = 0  # bytes
    memory: float = 0  # bytes, beside the rows themselves


@dataclass(frozen=True, eq=False)
class Step:
    """A part of a fit that can be a task of its own. Its result must be packable.

    It is `function(training, options, *arguments, *results of needs)`. Arguments are JSON values.
    """

    label: str
    function: Callable[..., Any]
    cost: Cost
    arguments: tuple[Any, ...] = ()
    needs: tuple[Step, ...] = ()
    head: tuple[int, int] | None = None  # it takes only so many training and validation rows


def _usual_cost(options: Any, size: Size) -> Cost:
    return Cost(size.folds * (0.1 + size.rows * (size.width + 200) * 3e-7))


@dataclass(frozen=True)
class ClassifierType:
    """`fit(training, options, refit=..., threads=...)` is all that a new type must bring.

    With `refit`, the validation rows join the training rows once they have done their job. A type
    that has a cheaper way to its validation outputs than a fit for each fold gives
    `finish(training, options, results of its steps)`. One that can refit without a new search
    gives `refit(training, options, the classifier of finish, threads=...)`.
    """

    summary: str
    fit: Callable[..., Classifier]
    options: Options  # the defaults
    _: KW_ONLY
    version: int = 1  # goes up when results change, so that stored fits are not reused
    depends: Callable[[Any], Any] | None = None  # the versions of the methods it calls
    check: Callable[[Any, np.ndarray], Options] | None = None  # completes them, given the classes
    aim: Callable[[Any, Metric], Options] | None = None  # the options that serve a metric best
    cost: Callable[[Any, Size], Cost] = _usual_cost  # of what its steps leave to do
    steps: Callable[[Any, Size], Sequence[Step]] | None = None
    finish: Callable[[Training, Any, Sequence[Any]], Validated] | None = None
    refit: Callable[..., Classifier] | None = None
    trial: Callable[[Training, Any], float] | None = None  # a small fit, for `Size.hardness`
    pairwise: Callable[[Any], bool] | None = None  # whether its classifiers have `pairs(X)`
    images: bool = False  # it takes images, and computes its own features
    builtin: bool = True  # or else it is the user's code, which no file can hold


def validating_type(
    summary: str,
    validate: Callable[..., Validated],
    refit: Callable[..., Classifier],
    options: Options,
    cost: Callable[[Any, Size], Cost],
    version: int = 1,
) -> ClassifierType:
    """A type whose every fit, `validate(training, options, threads)`, gives validation outputs."""
    fit, finish = partial(_fit, validate, refit), partial(_finish, validate)
    return ClassifierType(
        summary, fit, options, version=version, cost=cost, finish=finish, refit=refit
    )


def _fit(
    validate: Callable[..., Validated],
    on_all_rows: Callable[..., Classifier],
    training: Training,
    options: Any,
    *,
    refit: bool = False,
    threads: int = 1,
) -> Classifier:
    classifier = validate(training, options, threads).classifier
    if refit and training.folds is None:
        return on_all_rows(training, options, classifier, threads=threads)
    return classifier


def _finish(
    validate: Callable[..., Validated], training: Training, options: Any, results: Sequence[Any]
) -> Validated:
    return validate(training, options, 1)
