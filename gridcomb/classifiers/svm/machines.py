"""Searching, fitting and calibrating binary machines: the work of one task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.calibration import calibrate
from gridcomb.classifiers.svm.gram import MEMORY
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.losses import LOSSES
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import MAX_DEGREE, SVMOptions
from gridcomb.classifiers.svm.path import warn_unless_converged
from gridcomb.classifiers.svm.screening import Screen
from gridcomb.classifiers.svm.search import Point, search
from gridcomb.classifiers.svm.solver import SEARCH_TOLERANCE, TOLERANCE, Evaluator, Solution, Solver
from gridcomb.classifiers.svm.weights import class_weights, row_weights
from gridcomb.classifiers.training import Training
from gridcomb.packing import packable

FEWEST_COVERED = 200


@packable("Machine")
@dataclass(frozen=True)
class Machine:
    solution: Solution  # its support counts the training rows, then any validation rows
    calibration: np.ndarray
    trace: np.ndarray  # (step, 4): phase, kernel parameter, C, score
    out_of_fold: np.ndarray | None  # outputs on every training row, under cross-validation


class _Fit:
    """One machine on one set of rows, with the validation rows that judge it."""

    def __init__(
        self,
        training: Training,
        options: SVMOptions,
        sides: np.ndarray,
        part: tuple[np.ndarray, np.ndarray],
        memory: int,
        refit: bool,
    ) -> None:
        rows, self.held = part
        self.rows = rows[sides[training.y[rows]] != 0]
        judges = self.held[sides[training.y_val[self.held]] != 0]
        X, y = _take(training.X, self.rows), training.y[self.rows]
        self.X_val, y_val = _take(training.X_val, judges), training.y_val[judges]
        weights, weights_val = row_weights(training, options.class_weight)
        weights, self.weights, self.n = weights[self.rows], weights_val[judges], len(y)
        if refit:  # the validation rows wait at the end, so that the caches outlive the search
            X, y = np.vstack([X, self.X_val]), np.hstack([y, y_val])
            weights = np.hstack([weights, self.weights])
            self.rows = np.hstack([self.rows, len(training.y) + judges])
        self.y_val = sides[y_val]
        self.loss_weights = self.weights * class_weights(training, options.loss_weight)[y_val]
        self.solver = Solver(options.kernel, X, sides[y], weights, memory)
        self.screen = Screen(self.solver, self.n) if options.screened else None
        self.evaluate = self.evaluate_covered = Evaluator(self.solver, self.X_val)
        self.covered = np.arange(len(y_val))

    def candidate(self, kernel: Kernel, C: float) -> Solution:
        if self.screen:
            return self.screen.solve(kernel, C)
        return self.solver.solve(kernel, C, SEARCH_TOLERANCE, self.n)

    def winner(self, kernel: Kernel, C: float, tolerance: float) -> Solution:
        if self.screen:
            self.screen.hand_back(kernel, C)
        return self.solver.solve(kernel, C, tolerance, self.n)

    def cover(self, solution: Solution, share: float) -> None:
        """Keep the misclassified validation rows and those nearest the boundary."""
        z = self.y_val * self.evaluate(solution)
        count = max(FEWEST_COVERED, int(share * len(z)), 2 * int(np.sum(z <= 0)))
        if count < len(z):
            self.covered = np.sort(np.argpartition(z, count)[:count])
            self.evaluate_covered = Evaluator(self.solver, self.X_val[self.covered])

    def losses(self, solution: Solution, name: str) -> np.ndarray:
        z = self.y_val[self.covered] * self.evaluate_covered(solution)
        return self.loss_weights[self.covered] * LOSSES[name](z)


class _Objective:
    """The summed validation loss of fits that share their parameters."""

    def __init__(self, fits: Sequence[_Fit], training: Training, options: SVMOptions) -> None:
        self.fits, self.options = fits, options
        self.sample = training.X[:1000].astype(float)
        self.mean_weight = 1.0 if training.weights is None else float(training.weights.mean())
        self.solved: dict[Point, list[Solution]] = {}
        self.losses: dict[Point, np.ndarray] = {}
        self.trace: list[tuple[float, ...]] = []
        self.phase = 0
        self.covered_at: Point | None = None

    def kernel(self, point: Point) -> Kernel:
        delta = self.options.delta if self.options.kernel == "sigmoid" else 0.0
        return Kernel(self.options.kernel, point.parameter, delta)

    def solutions(self, point: Point) -> list[Solution]:
        if point not in self.solved:
            self.solved[point] = [fit.candidate(self.kernel(point), point.C) for fit in self.fits]
        return self.solved[point]

    def score(self, point: Point) -> float:
        pairs = list(zip(self.fits, self.solutions(point), strict=True))
        loss = self.options.loss or "smooth"
        losses = np.hstack([fit.losses(solution, loss) for fit, solution in pairs])
        self.losses[point], score = losses, float(losses.sum())
        self.trace.append((self.phase, *point, score))
        return score if all(solution.converged for _, solution in pairs) else float("inf")

    def noise(self, one: Point, other: Point) -> float:
        difference = self.losses[one] - self.losses[other]
        return float(np.sqrt(len(difference)) * difference.std()) if len(difference) else 0.0

    def next_phase(self, best: Point) -> None:
        self.phase += 1
        if self.options.search == "thesis" and best != self.covered_at:
            self.covered_at = best
            for fit, solution in zip(self.fits, self.solutions(best), strict=True):
                fit.cover(solution, self.options.coverage)

    def natural_C(self, parameter: float) -> float:
        if self.options.C is None and self.options.kernel == "linear":
            return 1 / self.spread()
        if self.options.C is None and self.options.kernel == "poly":
            return float(1 / np.mean((np.square(self.sample).sum(axis=1) + 1) ** parameter))
        return 1.0

    def spread(self) -> float:
        """The mean squared distance of a sample from the centre."""
        return float(self.sample.var(axis=0).sum()) or 1.0

    def first_point(self, start: Point | None) -> Point:
        """Given parameters, else those of `start`, else a guess from the data's scale."""
        options, spread = self.options, self.spread()
        guess = {"rbf": (spread / 2) ** 0.5, "poly": 2.0, "sigmoid": 0.5 / spread}
        parameter = options.parameter
        if parameter is None:
            parameter = start.parameter if start else guess[options.kernel]
        if options.kernel == "poly":
            parameter = min(max(round(parameter), 1), MAX_DEGREE)
        C = options.C or (start.C if start else 8 * self.natural_C(parameter) / self.mean_weight)
        return Point(float(parameter), float(C))


@one_blas_thread()
def fit_machines(
    training: Training,
    options: SVMOptions,
    machines: Sequence[int],
    start: Point | None = None,
    refit: bool = False,
    out_of_fold: bool = True,
) -> list[Machine]:
    """Fit some machines at parameters that they share, searching from `start`.

    With `refit`, the validation rows join the training rows after search and calibration.
    """
    code, parts = code_matrix(options.strategy, training.n_classes), training.parts()
    crossed, memory = training.folds is not None, MEMORY // (len(machines) * len(parts))
    groups = [
        [_Fit(training, options, code[:, m], part, memory, refit and not crossed) for part in parts]
        for m in machines
    ]
    objective = _Objective([fit for group in groups for fit in group], training, options)
    best = search(objective, objective.first_point(start), options)
    kernel, trace = objective.kernel(best), np.reshape(objective.trace, (-1, 4))
    intercept, smoothing = calibration_settings(options, training.n_classes)

    def finish(m: int, fits: list[_Fit]) -> Machine:
        last, outputs = fits[0], None
        rough = crossed or refit
        tolerance = SEARCH_TOLERANCE if rough else TOLERANCE
        solutions = [fit.winner(kernel, best.C, tolerance) for fit in fits]
        pairs = list(zip(fits, solutions, strict=True))
        held = [(fit.evaluate(solution), fit.y_val, fit.weights) for fit, solution in pairs]
        f, y, weights = (np.concatenate(column) for column in zip(*held, strict=True))
        calibration = calibrate(options.calibration, f, y, weights, intercept, smoothing)
        if crossed and out_of_fold:
            outputs = np.empty(len(training.y), np.float32)
            for fit, solution in pairs:
                outputs[fit.held] = Evaluator(fit.solver, training.X[fit.held])(solution)
        if crossed:
            everything = np.arange(len(training.y)), np.arange(0)
            last = _Fit(training, options, code[:, m], everything, MEMORY, refit=False)
        solution = last.solver.solve(kernel, best.C) if rough else solutions[0]
        warn_unless_converged(solution)
        solution = replace(solution, support=last.rows[solution.support].astype(np.int32))
        return Machine(solution, calibration, trace, outputs)

    return [finish(m, fits) for m, fits in zip(machines, groups, strict=True)]


def calibration_settings(options: SVMOptions, n_classes: int) -> tuple[bool, float]:
    """The `intercept` and `smoothing` of `calibrate`."""
    # A two-class decision by sign must sit at probability 1/2.
    intercept = n_classes > 2 or options.decoding == "probability"
    # Coupling adds up the smoothing of all a class's pairs, so they share what one machine gets.
    return intercept, 1 / max(n_classes - 1, 1) if options.strategy == "ovo" else 1.0


def _take(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return X if len(rows) == len(X) else X[rows]
