"""The steps of fitting a multi-class SVM: pilot, machines, assembly.

`fit_svm` takes them in one process; `steps` offers the same ones as separate tasks.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.svm.engines import in_threads
from gridcomb.classifiers.svm.expansion import Expansion
from gridcomb.classifiers.svm.machines import Machine, fit_machines
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import OWN_PARAMETER, SVMOptions
from gridcomb.classifiers.svm.search import Point
from gridcomb.classifiers.svm.together import fit_together
from gridcomb.classifiers.training import Training

PILOT_ROWS, PILOT_VALIDATION_ROWS = 1000, 2000


def searches(options: SVMOptions, n_classes: int) -> list[list[int]]:
    """The machines, grouped by the search that they share."""
    machines = list(range(code_matrix(options.strategy, n_classes).shape[1]))
    shared = options.together or (options.sharing == "shared" and options.searched)
    return [machines] if shared else [[machine] for machine in machines]


def wants_pilot(options: SVMOptions, rows: int, n_classes: int) -> bool:
    """A pilot pays where each machine has several times the pilot's rows."""
    share = 2 / n_classes if options.strategy == "ovo" else 1
    walks = options.searched and options.search == "thesis" and options.start is None
    return walks and rows * share > 2 * PILOT_ROWS and 20 * n_classes <= PILOT_ROWS


def fit_search(
    training: Training,
    options: SVMOptions,
    machines: Sequence[int],
    pilot: np.ndarray | None = None,
    refit: bool = False,
    *,
    out_of_fold: bool = True,
    threads: int = 1,
) -> list[Machine]:
    """One search and its machines. `pilot` holds every machine's starting parameters."""
    if options.search == "halving":
        return fit_together(training, options, machines, refit, out_of_fold, threads)
    start = options.start if pilot is None else pilot[machines[0]]
    point = None if start is None else Point(*start)
    return fit_machines(training, options, machines, point, refit, out_of_fold)


def fit_pilot(training: Training, options: SVMOptions) -> np.ndarray:
    """Each machine's best parameters on the first rows, (machine, 2)."""
    head = training.head(PILOT_ROWS, PILOT_VALIDATION_ROWS)
    groups = searches(options, training.n_classes)
    fit = partial(fit_search, head, options, out_of_fold=False)
    return _parameters([m for group in groups for m in fit(group)])


def assemble(training: Training, options: SVMOptions, machines: Sequence[Machine]) -> SVMModel:
    solutions = [machine.solution for machine in machines]
    refitted = np.hstack([s.support for s in solutions]).max(initial=0) >= len(training.y)
    X = np.vstack([training.X, training.X_val]) if refitted else training.X
    return SVMModel(
        strategy=options.strategy,
        decoding=options.decoding,
        expansion=Expansion.of(X, solutions),
        calibration=np.array([machine.calibration for machine in machines]),
        counts=np.bincount(training.y, minlength=training.n_classes),
        parameters=_parameters(machines),
        n_support=np.array([len(solution.support) for solution in solutions]),
        traces=[machine.trace for machine in (machines[:1] if options.together else machines)],
        n_bound=np.array([solution.n_bound for solution in solutions]),
    )


@one_blas_thread()
def fit_svm(
    training: Training,
    options: SVMOptions,
    parameters: np.ndarray | None = None,
    *,
    refit: bool = False,
    threads: int = 1,
) -> SVMModel:
    """Search, fit and calibrate. An earlier model's `parameters` take the search's place."""
    pilot = None
    if parameters is None and wants_pilot(options, len(training.y), training.n_classes):
        pilot = fit_pilot(training, options)

    groups = searches(options, training.n_classes)
    within = threads if len(groups) == 1 else 1

    def fit(group: list[int]) -> list[Machine]:
        own = options if parameters is None else _fixed(options, *parameters[group[0]])
        return fit_search(training, own, group, pilot, refit, out_of_fold=False, threads=within)

    found = in_threads(fit, groups, threads)
    return assemble(training, options, [machine for group in found for machine in group])


def _fixed(options: SVMOptions, parameter: float, C: float) -> SVMOptions:
    own = {OWN_PARAMETER[options.kernel]: parameter} if options.kernel in OWN_PARAMETER else {}
    return options.model_copy(update={"C": C, **own})


def _parameters(machines: Sequence[Machine]) -> np.ndarray:
    return np.array([(m.solution.kernel.parameter, m.solution.C) for m in machines])
