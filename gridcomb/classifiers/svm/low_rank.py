"""The approximate Gaussian SVM, whose time grows linearly with the rows: its search and row."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import ClassifierType, Cost, Size, Validated
from gridcomb.classifiers.probabilities import log_loss
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.nystrom import MEMORY, ApproximateSVM, Basis, place_centres
from gridcomb.classifiers.svm.options import Positive
from gridcomb.classifiers.svm.search import Point
from gridcomb.classifiers.training import Training
from gridcomb.options import Options
from gridcomb.packing import packable

SEARCH_ROWS, JUDGES = 12_000, 6000
CALIBRATION_OUTPUTS = 2_000_000
STEPS = 6  # of the search in one direction, at most


@packable("ApproximateOptions")
class ApproximateOptions(Options):
    """A parameter left as None is searched."""

    rank: int = Field(1000, ge=1, le=8000)  # the number of centres
    sigma: Positive | None = None
    C: Positive | None = None


def _calibrated(model: ApproximateSVM, training: Training) -> tuple[ApproximateSVM, float]:
    """The model calibrated on the validation rows, and its loss on them."""
    judges = training.head(0, CALIBRATION_OUTPUTS // len(model.calibration))
    f, y = model.decisions(judges.X_val), judges.y_val
    weights = np.ones(len(y)) if judges.weights_val is None else judges.weights_val
    sides, starts = code_matrix("ova", training.n_classes)[y], np.arange(f.shape[1] + 1) * len(y)
    fitted = calibration.calibrate_together(
        f.T.ravel(), sides.T.ravel(), np.tile(weights, f.shape[1]), starts
    )
    model = replace(model, calibration=fitted)
    return model, log_loss(model.profiles_of(f), y, weights)


def _search(training: Training, centres: np.ndarray, options: ApproximateOptions) -> Point:
    """On the first rows, walk along sigma and then along C while the validation loss falls."""
    head, spread = training.head(SEARCH_ROWS, JUDGES), float(centres.var(axis=0).sum()) or 1.0
    weight = 1.0 if head.weights is None else float(head.weights.mean())
    best = Point(options.sigma or (spread / 2) ** 0.5, options.C or 2 / weight)
    moves = [(2**0.5, 2.0 if options.C is None else 1.0)] if options.sigma is None else []
    moves += [(1.0, 4.0)] if options.C is None else []
    if not moves or not len(head.y_val):
        return best

    def judged(point: Point, basis: Basis | None, start: np.ndarray | None) -> tuple:
        if basis is None or basis.kernel.parameter != point.parameter:
            basis, start = Basis(head, centres, point.parameter), None
        coef = basis.solve(point.C, start, 1e-2)
        return _calibrated(basis.model(point.C, coef), head)[1], basis, coef

    lowest, *state = judged(best, None, None)
    for wider, firmer in moves:
        origin = best
        for sign in 1, -1:
            for _ in range(STEPS):
                point = Point(best.parameter * wider**sign, best.C * firmer**sign)
                loss, *found = judged(point, *state)
                if loss >= 0.997 * lowest:
                    break
                best, lowest, state = point, loss, found
            if best != origin:
                break
    return best


def _solved(
    training: Training, centres: np.ndarray, point: Point, start: np.ndarray | None = None
) -> tuple[ApproximateSVM, np.ndarray]:
    basis = Basis(training, centres, point.parameter)
    coef = basis.solve(point.C, start, 1e-3)
    return basis.model(point.C, coef), coef


@one_blas_thread()
def fit_approximate(
    training: Training, options: ApproximateOptions, *, refit: bool = False, threads: int = 1
) -> ApproximateSVM:
    apart = training.with_validation()
    centres = place_centres(apart, options.rank)
    best = _search(apart, centres, options)
    model, coef = _solved(apart, centres, best)
    model = _calibrated(model, apart)[0]
    if refit or training.folds is not None:
        whole = _solved(training.joined(), centres, best, coef)[0]
        model = replace(whole, calibration=model.calibration)
    return model


@one_blas_thread()
def _again(
    training: Training, options: ApproximateOptions, model: ApproximateSVM
) -> ApproximateSVM:
    """A fit to other rows, with the model's parameters and calibration."""
    own = _solved(training, place_centres(training, options.rank), Point(*model.parameters[0]))[0]
    return replace(own, calibration=model.calibration)


def _refit(
    training: Training, options: ApproximateOptions, model: ApproximateSVM, threads: int = 1
) -> ApproximateSVM:
    return _again(training.joined(), options, model)


def _finish(training: Training, options: ApproximateOptions, results: Any) -> Validated:
    model = fit_approximate(training, options)
    if training.folds is None:
        return Validated(model, model.profiles(training.X_val))
    profiles = np.empty((len(training.y), training.n_classes))
    for kept, held in training.parts():
        profiles[held] = _again(training.only(kept), options, model).profiles(training.X[held])
    return Validated(model, profiles)


def _cost(options: ApproximateOptions, size: Size) -> Cost:
    rank = min(options.rank, size.rows)

    def seconds(rows: int) -> float:
        computed = rows + 15 * max(0, rows - MEMORY // (4 * rank))
        passes = 15 * rows * rank * (size.n_classes + 10) * 5e-11
        factoring = rank**2 * (min(rows, 20 * rank) + 5 * rank) * 1.5e-11
        return 0.01 + factoring + passes + computed * rank * (size.width + 30) * 2.5e-11

    fits = size.folds + 2 if size.folds > 1 else 1
    return Cost(
        seconds=7 * seconds(min(size.rows, SEARCH_ROWS)) + fits * seconds(size.rows),
        stored=rank * (8 * size.width + 16 * size.n_classes),
        memory=min(MEMORY, 8 * size.rows * rank) + 100 * rank**2 + 300 * rank * size.n_classes,
    )


def _versions(options: ApproximateOptions) -> int:
    return calibration.VERSION


APPROXIMATE = ClassifierType(
    "approximate Gaussian SVM of low rank, for very many rows",
    fit_approximate,
    ApproximateOptions(),
    depends=_versions,
    cost=_cost,
    finish=_finish,
    refit=_refit,
)
