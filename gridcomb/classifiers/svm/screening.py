"""Solving a search's candidates on the rows near the margin, which are all that tell them apart.

Most of a candidate's time would go to checking the other rows. Only the winner needs that.
"""

from dataclasses import replace

import numpy as np

from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.solver import SEARCH_TOLERANCE, Solution, Solver

PER_VECTOR = 4  # rows kept for each support vector of the fit that chose them
ANY_ROWS = 1000  # also kept, so that a narrower kernel still finds the easy regions
FARTHEST = 3.0  # a sigma this many times larger or smaller than that fit's needs rows of its own


class Screen:
    """Rough solutions of a solver's problem on its first `n` rows."""

    def __init__(self, solver: Solver, n: int) -> None:
        self.solver, self.n = solver, n
        self.narrow: Solver | None = None

    def solve(self, kernel: Kernel, C: float) -> Solution:
        if self.narrow and 1 / FARTHEST < kernel.parameter / self.sigma < FARTHEST:
            solution = self.narrow.solve(kernel, C, SEARCH_TOLERANCE)
            return replace(solution, support=self.rows[solution.support])
        self.hand_back(kernel, C)
        solution = self.solver.solve(kernel, C, SEARCH_TOLERANCE, self.n)
        self._choose_rows(solution)
        return solution

    def hand_back(self, kernel: Kernel, C: float) -> None:
        """Let the whole problem's next fit start from the screened one at these parameters."""
        if self.narrow:
            self.narrow.solve(kernel, C, SEARCH_TOLERANCE)
            coef = np.zeros(len(self.solver.y))
            coef[self.rows] = self.narrow.coef
            self.solver.start_from(coef, self.rows[self.narrow.near], self.n)
            self.narrow = None

    def _choose_rows(self, solution: Solution) -> None:
        whole, count = self.solver, PER_VECTOR * len(solution.support)
        if 2 * (count + ANY_ROWS) > self.n or not solution.converged:
            return
        margins = whole.y[: self.n] * (whole.outputs + solution.bias)
        margins[:ANY_ROWS] = margins[solution.support] = -np.inf
        self.rows = rows = np.sort(np.argsort(margins, kind="stable")[: count + ANY_ROWS])
        self.sigma, weights = solution.kernel.parameter, np.abs(whole.bounds[rows])
        self.narrow = Solver("rbf", whole.X[rows], whole.y[rows], weights, whole.gram.memory // 3)
        near = np.flatnonzero(np.isin(rows, whole.near))
        self.narrow.start_from(whole.coef[rows], near, len(rows))
