"""A soft-margin SVM solver that starts each fit from the most similar earlier one.

It works on three levels. SMO solves dense blocks; blocks are drawn from a pool of samples near
the margin; and a fit ends only when the optimality conditions hold on all samples.
"""

from collections import deque
from dataclasses import dataclass
from math import log

import numpy as np

from gridcomb.classifiers.svm.gram import MEMORY, ActiveRows, Gram
from gridcomb.classifiers.svm.kernels import Kernel, needs_float64
from gridcomb.classifiers.svm.optimality import working_set
from gridcomb.classifiers.svm.smo import BLOCK, LANES, gap_and_bias, smo
from gridcomb.packing import packable

TOLERANCE = 1e-3  # the largest gap accepted, as in LIBSVM
SEARCH_TOLERANCE = 0.02  # enough to rank candidates; the winner is then solved in full
REACH = 0.2  # samples this close to the margin join the pool
POOL = 2  # samples in a pool for each support vector, at most
NEWCOMERS = 384  # places in a block beyond its free vectors
PART, PART_NEWCOMERS = 1024, 384  # a block, where the free vectors do not fit in one
FIRST_STAGE, GROWTH = 512, 3  # a cold start works up through prefixes of the samples
STEPS = 10_000_000  # SMO steps allowed for one fit, plus a thousand for each sample
BLOCK_STEPS = 50_000
REMEMBERED = 8  # fits to start from; a search turns back after fewer steps


@packable("Solution")
@dataclass(frozen=True)
class Solution:
    """f(x) = coef @ K(X[support], x) + bias."""

    kernel: Kernel
    C: float
    support: np.ndarray
    coef: np.ndarray
    bias: float
    converged: bool
    n_bound: int = 0  # support vectors whose coefficient is at its bound


def at_bound(coef: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return np.abs(coef) > np.abs(bounds) * (1 - 1e-12)


@dataclass(frozen=True)
class _Earlier:
    """A finished fit, with what it takes to go on from there."""

    solution: Solution
    outputs: np.ndarray
    near: np.ndarray

    def distance(self, kernel: Kernel, C: float) -> float:
        """Doubling sigma changes a solution far more than doubling C does."""
        own = self.solution
        ratio = kernel.parameter / own.kernel.parameter if kernel.parameter else 1
        return 8 * abs(log(ratio)) + abs(log(C / own.C))


class Solver:
    """One binary problem: y holds -1 and +1, and a sample's bound is C times its weight."""

    def __init__(
        self,
        name: str,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | float = 1.0,
        memory: int = MEMORY,
    ) -> None:
        self.X = X
        with np.errstate(over="ignore", invalid="ignore"):
            self.gram = Gram(name, X, np.float32 if name == "rbf" else np.float64, memory)
        self.restart(y, weights)
        if name == "rbf" and not self.gram.rows[:, -1].max(initial=0) < 1e30:
            self._use_float64()

    def restart(self, y: np.ndarray, weights: np.ndarray | float) -> None:
        """Take up another problem on the same samples, keeping only their cached distances."""
        self.y, self.bounds = y.astype(float), y * weights
        self.start_from(np.zeros(len(y)), np.empty(0, int), 0)

    def start_from(self, coef: np.ndarray, near: np.ndarray, n: int) -> None:
        """Forget the earlier fits for a guess at the first n samples, and those near its margin."""
        self.coef, self.near = coef, near
        self.earlier: deque[_Earlier] = deque(maxlen=REMEMBERED)
        self._forget(n)

    def solve(
        self, kernel: Kernel, C: float, tolerance: float = TOLERANCE, n: int | None = None
    ) -> Solution:
        """The optimum on the first `n` samples (all by default; `n` never shrinks)."""
        n = len(self.y) if n is None else n
        if self.earlier:
            self._go_back(min(self.earlier, key=lambda fit: fit.distance(kernel, C)), kernel)
        self.low, self.high = np.minimum(C * self.bounds, 0), np.maximum(C * self.bounds, 0)
        self.steps_left = STEPS + 1000 * n
        self._check_precision(kernel)
        self._warm_start(kernel, tolerance)
        stages = [n]
        while stages[0] > max(FIRST_STAGE, self.n) * GROWTH // 2 + self.n:
            stages.insert(0, stages[0] // GROWTH)
        for size in stages[:-1]:
            self._forget(size)
            self._round(kernel, 0.1)
        if n != self.n:
            self._forget(n)
        while not (converged := self._round(kernel, tolerance)) and self.steps_left > 0:
            pass
        support = np.flatnonzero(self.coef)
        coef, bias = self.coef[support], self.bias
        if kernel.name == "linear":
            bias -= float(coef @ self.gram.rows[support] @ self.gram.center)
        n_bound = int(np.count_nonzero(at_bound(coef, C * self.bounds[support])))
        solution = Solution(kernel, C, support, coef, bias, converged, n_bound)
        if not converged:  # its last pool has not been checked
            self._sync(kernel)
        self.earlier.appendleft(_Earlier(solution, self.outputs, self.near))
        return solution

    def _go_back(self, fit: _Earlier, kernel: Kernel) -> None:
        self.coef, self.near = np.zeros(len(self.y)), fit.near
        self.coef[fit.solution.support] = fit.solution.coef
        self._forget(len(fit.outputs))
        if kernel == fit.solution.kernel:
            self.outputs, self.synced = fit.outputs.copy(), self.coef.copy()

    def _forget(self, n: int) -> None:
        """`outputs` is K @ `synced` on the first n samples; it lags behind `coef`."""
        self.n, self.outputs, self.synced = n, np.zeros(n), np.zeros(len(self.y))
        self.pooled = np.empty(0, int), np.empty(0)  # the last pool's samples and their outputs

    def _check_precision(self, kernel: Kernel) -> None:
        rows, used = self.gram.rows, np.flatnonzero(self.coef != 0)
        if rows.dtype == np.float32 and needs_float64(kernel, self.coef[used], rows[used, -1]):
            self._use_float64()

    def _use_float64(self) -> None:
        self.gram = Gram(self.gram.name, self.X, np.float64, self.gram.memory)
        self.earlier.clear()  # their outputs are too coarse now
        self._forget(self.n)

    def _sync(self, kernel: Kernel) -> None:
        self._check_precision(kernel)
        moved = np.flatnonzero(self.coef != self.synced)
        if len(moved):
            change = self.coef[moved] - self.synced[moved]
            known, outputs = self.pooled
            self.outputs += self.gram.sums(kernel, moved, change, self.n, known)
            self.outputs[known] = outputs
            self.synced[moved] = self.coef[moved]

    def _round(self, kernel: Kernel, tolerance: float) -> bool:
        """Check all samples; unless they are optimal, solve a new pool."""
        self._sync(kernel)
        n = self.n
        state = self.y[:n] - self.outputs, self.coef[:n], self.low[:n], self.high[:n]
        gap, self.bias, _ = gap_and_bias(*state)
        limit = POOL * int(np.count_nonzero(self.coef)) + 2 * FIRST_STAGE
        self.near = working_set(*state, self.bias, REACH, limit)
        if gap < tolerance:
            return True
        self.steps_left -= 2000 + n // 10
        if len(self.near) >= limit and len(working_set(*state, self.bias, 0.0, n)) > limit:
            tolerance = max(tolerance, 0.05 * gap)  # violators wait outside: precision is wasted
        pool = self.gram.pool(self.near, n)
        self._solve_pool(kernel, self.near, pool, self.outputs[self.near], tolerance)
        return False

    def _warm_start(self, kernel: Kernel, tolerance: float) -> None:
        """Fit the last solution to the new bounds, and solve the last pool again."""
        coef = np.clip(self.coef, self.low, self.high, out=self.coef)
        positive, negative = coef[coef > 0].sum(), -coef[coef < 0].sum()
        if not positive or not negative:
            coef[:] = 0
            return
        if abs(positive - negative) > 1e-12 * positive:
            heavier = coef > 0 if positive > negative else coef < 0
            coef[heavier] *= min(positive, negative) / max(positive, negative)
        rows = np.union1d(np.flatnonzero(coef), self.near)
        pool, pending = self.gram.pool(rows, self.n), coef[rows] - self.synced[rows]
        moved = np.flatnonzero(pending)
        outputs = self.outputs[rows] + pool.sums(kernel, moved, pending[moved])
        outputs *= self._rescale(rows, outputs)
        self._solve_pool(kernel, rows, pool, outputs, tolerance)

    def _rescale(self, rows: np.ndarray, outputs: np.ndarray) -> float:
        """Multiply the solution by the number that suits the new parameters best."""
        coef, bound = self.coef[rows], (self.low + self.high)[rows]
        largest = 1 / np.max(coef[coef != 0] / bound[coef != 0])
        factor = min(largest, np.abs(coef).sum() / max(coef @ outputs, 1e-100))
        if abs(factor - 1) < 0.01:
            return 1.0
        for values in self.coef, self.synced, self.outputs:
            values *= factor
        reached = at_bound(self.coef[rows], bound)
        self.coef[rows[reached]] = bound[reached]
        return float(factor)

    def _solve_pool(
        self,
        kernel: Kernel,
        rows: np.ndarray,
        pool: ActiveRows,
        outputs: np.ndarray,
        tolerance: float,
    ) -> None:
        coef, low, high = self.coef[rows], self.low[rows], self.high[rows]
        grad, last = self.y[rows] - outputs, np.empty(0, int)
        while self.steps_left > 0:
            gap, bias, free = gap_and_bias(grad, coef, low, high)
            if gap < 0.9 * tolerance:  # a little to spare for rounding in the full check
                break
            whole = free + NEWCOMERS <= BLOCK
            limit = free + NEWCOMERS if whole else PART_NEWCOMERS
            block = working_set(grad, coef, low, high, bias, min(gap, REACH) / 2, limit)
            if not whole:  # without some of the last block, two groups undo each other's steps
                block = np.concatenate([block, last[~np.isin(last, block)]])[:PART]
            last, block = block, block[np.argsort(pool.places[block], kind="stable")]
            # Padding repeats the last sample, pinned at zero.
            size = -(-len(block) // LANES) * LANES
            padded = block[np.minimum(np.arange(size), len(block) - 1)]
            state = np.stack([coef[padded], low[padded], high[padded]])
            state[:, len(block) :] = 0
            K = pool.block(kernel, padded)
            goal = max(0.8 * tolerance, (0.02 if whole else 0.1) * gap)
            local = (grad[padded] - bias).astype(K.dtype)
            self.steps_left -= 200 + smo(K, state[0], state[1], state[2], local, goal, BLOCK_STEPS)
            new = state[0, : len(block)]
            moved = np.flatnonzero(new != coef[block])
            grad -= pool.sums(kernel, block[moved], new[moved] - coef[block[moved]])
            coef[block] = new
        self.coef[rows], self.pooled = coef, (rows, self.y[rows] - grad)


class Evaluator:
    """A solver's decisions on fixed other samples, reusing base values between solutions."""

    def __init__(self, solver: Solver, Z: np.ndarray) -> None:
        self.solver, self.Z = solver, Z
        self.gram: Gram | None = None

    def __call__(self, solution: Solution) -> np.ndarray:
        if self.gram is not self.solver.gram:  # also after a switch to float64
            self.gram = self.solver.gram
            self.table = self.gram.against(self.Z)
        kernel, support, coef = solution.kernel, solution.support, solution.coef
        bias = solution.bias
        if kernel.name == "linear":
            bias += float(coef @ self.gram.rows[support] @ self.gram.center)
        return self.table.sums(kernel, support, coef, len(self.Z)) + bias
