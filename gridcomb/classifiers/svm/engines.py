"""Two ways to solve a batch of machines on all their folds.

On few rows one kernel matrix serves every machine and fold, in one compiled loop. On many, each
machine has a `Solver`, whose cached distances serve its folds and candidates.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.svm.batch import NEVER, Batch, Fits
from gridcomb.classifiers.svm.kernels import RBF, Kernel, needs_float64, transform
from gridcomb.classifiers.svm.search import Point
from gridcomb.classifiers.svm.smo import BLOCK, LANES, LARGEST, solve_machines
from gridcomb.classifiers.svm.solver import SEARCH_TOLERANCE, TOLERANCE, Solver

ROUGH_STEPS, EXACT_STEPS = 30, 300  # for each row of a dense machine; then a `Solver` takes over
SHARERS = 5  # machines on the same rows that share a solver, whatever the number of threads


def engine_for(batch: Batch, threads: int, final: bool = False) -> Dense | Separate:
    """The faster of the two. A large kernel matrix pays only if many fits share it."""
    sizes = np.diff(batch.entries[0])
    pays = sizes.max() <= BLOCK or len(sizes) * batch.n_folds >= 10
    if final and batch.n_folds == 1:  # each machine is solved only once: compare rough seconds
        rows, width = batch.X.shape
        apart = np.sum(7e-4 + 1.2e-4 * (sizes / 10_000) ** 1.37 * (width + 210))
        pays = 3e-11 * rows**2 * (width + 300) < apart
    return Dense(batch) if len(batch.y) <= LARGEST and pays else Separate(batch, threads)


class Dense:
    """All squared distances of a batch, and the kernel matrix at the last sigma."""

    def __init__(self, batch: Batch) -> None:
        self.batch, n = batch, len(batch.y)
        centred = batch.X - batch.X.mean(axis=0, dtype=float)
        centred = centred[:, centred.any(axis=0)]
        self.unit = float(np.abs(centred).max(initial=0)) or 1.0
        centred /= self.unit
        norms = np.einsum("ij,ij->i", centred, centred)
        # Products in float64 leave every distance its relative precision, even beside outliers.
        self.distances = np.zeros((-(-n // LANES) * LANES,) * 2, np.float32)
        left, right = np.c_[-2 * centred, norms, np.ones(n)], np.c_[centred, np.ones(n), norms]
        for first in range(0, n, 256):
            stop = min(first + 256, n)
            strip = (left[first:stop] @ right[:stop].T).astype(np.float32)
            self.distances[first:stop, :stop], self.distances[:stop, first:stop] = strip, strip.T
        np.fill_diagonal(self.distances, 0)
        self.K, self.sigma = np.empty_like(self.distances), 0.0
        self.last = batch.blank(batch.n_folds)

    def outputs(self, points: Sequence[Point]) -> list[np.ndarray]:
        """The held-out outputs at each point."""
        return [self._rough(point).outputs.copy() for point in points]

    def finish(self, point: Point, everything: bool) -> tuple[Fits, Fits]:
        """The fits of the folds, and the exact final one."""
        batch, rough = self.batch, self._rough(point)
        final = batch.blank(1)
        final.coef[0] = rough.coef[-1]
        self._solve(point, final, batch.final_folds(everything), TOLERANCE, EXACT_STEPS)
        starts, kernel = batch.entries[0], self._kernel(point)
        doubtful = ~final.converged
        if needs_float64(kernel, final.coef[0], np.zeros(1)):  # if not all together, then none
            coefs = np.split(final.coef[0], starts[1:-1])
            doubtful |= [needs_float64(kernel, coef, np.zeros(1)) for coef in coefs]
        Separate(batch).finish_some(point, everything, np.flatnonzero(doubtful), rough, final)
        return rough, final

    def _kernel(self, point: Point) -> Kernel:
        """In the unit of the distances."""
        return Kernel("rbf", min(max(point.parameter / self.unit, 1e-100), 1e100))

    def _rough(self, point: Point) -> Fits:
        if not 0.49 < point.parameter / (self.sigma or point.parameter) < 2.01:
            self.last.coef[:] = 0  # too far to help
        return self._solve(point, self.last, self.batch.folds, SEARCH_TOLERANCE, ROUGH_STEPS)

    def _solve(
        self, point: Point, fits: Fits, folds: np.ndarray, tolerance: float, steps: int
    ) -> Fits:
        """Go on from `fits`, in place, for at most so many steps for each row."""
        if point.parameter != self.sigma:
            self.sigma = point.parameter
            rate = min(self._kernel(point).form[1], 1e30)
            for first in range(0, len(self.K), 32):  # a strip stays in the cache for both passes
                strip = self.K[first : first + 32]
                strip[:] = self.distances[first : first + 32]
                transform(strip.ravel(), RBF, rate, 0.0)
        fits.converged[:] = True
        bounds = point.C * self.batch.weights
        solve_machines(self.K, self.batch.entries, bounds, folds, (tolerance, steps), fits)
        return fits


@dataclass(frozen=True)
class Separate:
    """The same work, machine by machine, so that only one cache is alive in each thread."""

    batch: Batch
    threads: int = 1

    def outputs(self, points: Sequence[Point]) -> list[np.ndarray]:
        found = [self.batch.blank(self.batch.n_folds) for _ in points]
        machines = np.arange(self.batch.code.shape[1])
        self._each(machines, lambda m, solver: self._folds(m, solver, points, found))
        return [fits.outputs for fits in found]

    def finish(self, point: Point, everything: bool) -> tuple[Fits, Fits]:
        rough, final = self.batch.blank(self.batch.n_folds), self.batch.blank(1)
        self.finish_some(point, everything, np.arange(self.batch.code.shape[1]), rough, final)
        return rough, final

    def finish_some(
        self, point: Point, everything: bool, machines: np.ndarray, rough: Fits, final: Fits
    ) -> None:
        batch = self.batch
        weights = batch.weights * (batch.final_folds(everything) != 0)

        def finish(m: int, solver: Solver) -> None:
            _, rows, sides = self._entries(m)
            if (batch.folds != NEVER).any():
                self._folds(m, solver, [point], [rough])
                solver.bounds = sides * weights[rows]  # it goes on from the last fold
            else:
                solver.restart(sides, weights[rows])
            self._solve(m, solver, point, TOLERANCE, final, 0)

        self._each(machines, finish)

    def _each(self, machines: np.ndarray, work: Callable[[int, Solver], None]) -> None:
        X, whole = self.batch.X, self.batch.whole

        @one_blas_thread()
        def run(some: np.ndarray) -> None:
            _, rows, sides = self._entries(some[0])
            solver = Solver("rbf", X if whole else X[rows], sides)
            for m in some:
                work(m, solver)

        step = SHARERS if whole else 1
        in_threads(
            run, [machines[m : m + step] for m in range(0, len(machines), step)], self.threads
        )

    def _entries(self, m: int) -> tuple[slice, np.ndarray, np.ndarray]:
        starts, rows, sides = self.batch.entries
        own = slice(starts[m], starts[m + 1])
        return own, rows[own], sides[own]

    def _folds(self, m: int, solver: Solver, points: Sequence[Point], found: list[Fits]) -> None:
        """No fold starts from another's solution, which has seen the rows that it holds out."""
        own, rows, sides = self._entries(m)
        for fold in range(self.batch.n_folds):
            held = self.batch.folds[rows] == fold
            solver.restart(sides, self.batch.weights[rows] * ~held)
            for point, fits in zip(points, found, strict=True):
                self._solve(m, solver, point, SEARCH_TOLERANCE, fits, fold)
                fits.outputs[own][held] = solver.outputs[held] + solver.bias

    def _solve(
        self, m: int, solver: Solver, point: Point, tolerance: float, fits: Fits, fold: int
    ) -> None:
        solution = solver.solve(Kernel("rbf", point.parameter), point.C, tolerance)
        fits.coef[fold, self._entries(m)[0]] = solver.coef
        fits.bias[fold, m], fits.converged[m] = solution.bias, solution.converged


def in_threads(function: Callable, items: Sequence, threads: int) -> list:
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(function, items))
