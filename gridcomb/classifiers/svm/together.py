"""The halving search's machines: searched, fitted and calibrated as one batch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.calibration import calibrate, calibrate_together
from gridcomb.classifiers.svm.batch import Batch, Fits
from gridcomb.classifiers.svm.engines import engine_for
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.halving import halving
from gridcomb.classifiers.svm.kernels import Kernel
from gridcomb.classifiers.svm.machines import Machine, calibration_settings
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.path import warn_unless_converged
from gridcomb.classifiers.svm.solver import Solution, at_bound
from gridcomb.classifiers.training import Training


@one_blas_thread()
def fit_together(
    training: Training,
    options: SVMOptions,
    machines: Sequence[int],
    refit: bool,
    out_of_fold: bool,
    threads: int,
) -> list[Machine]:
    batch, crossed = Batch.of(training, options, machines), training.folds is not None
    best, trace = halving(batch, options, threads)
    rough, final = engine_for(batch, threads, final=True).finish(best, crossed or refit)
    kernel, calibration = Kernel("rbf", best.parameter), _calibration(batch, options, rough)
    outputs = _out_of_fold(batch, kernel, rough) if crossed and out_of_fold else None

    used, machine = _support(batch, final.coef[0])
    support, coef = batch.entries[1][used].astype(np.int32), final.coef[0, used]
    bound = np.bincount(
        machine[at_bound(coef, best.C * batch.weights[support])], None, len(machines)
    )
    found = []
    for m, (start, stop) in enumerate(pairwise(np.searchsorted(used, batch.entries[0]))):
        facts = float(final.bias[0, m]), bool(final.converged[m]), int(bound[m])
        solution = Solution(kernel, best.C, support[start:stop], coef[start:stop], *facts)
        warn_unless_converged(solution)
        held_out = None if outputs is None else outputs[m]
        found.append(Machine(solution, calibration[m], trace, held_out))
    return found


def _support(batch: Batch, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries that are support vectors, and the machine of each."""
    used = np.flatnonzero(coef != 0)
    return used, np.searchsorted(batch.entries[0], used, side="right") - 1


def _calibration(batch: Batch, options: SVMOptions, rough: Fits) -> np.ndarray:
    (_, rows, sides), (held, starts) = batch.entries, batch.judged
    f, y, weights = rough.outputs[held], sides[held], batch.weights[rows[held]]
    intercept, smoothing = calibration_settings(options, len(batch.code))
    if options.calibration == "platt":
        return calibrate_together(f, y, weights, starts, intercept)
    each = ((f[a:b], y[a:b], weights[a:b]) for a, b in pairwise(starts))
    return np.array([calibrate(options.calibration, *one, intercept, smoothing) for one in each])


def _out_of_fold(batch: Batch, kernel: Kernel, rough: Fits) -> np.ndarray:
    """Every machine's outputs on every row, (machine, row), also on the classes it never saw."""
    shape = batch.code.shape[1], len(batch.y)
    if batch.whole:
        return rough.outputs.reshape(shape).astype(np.float32)
    outputs = np.empty(shape, np.float32)
    for fold, (coef, bias) in enumerate(zip(rough.coef, rough.bias, strict=True)):
        used, machine = _support(batch, coef)
        rows, held = batch.entries[1][used], np.flatnonzero(batch.folds == fold)
        # All the machines' vectors are gathered as one machine's, then dealt out again.
        merged = Expansion.of(batch.X, [Solution(kernel, 0.0, rows, coef[used], 0.0, True)])
        owners, forms = machine[np.argsort(rows, kind="stable")], merged.forms.repeat(shape[0], 0)
        expansion = replace(merged, machines=owners, forms=forms, bias=bias)
        outputs[:, held] = expansion.decisions(batch.X[held]).T
    return outputs
