"""What an SVM's fit costs. The constants were fitted to timings on clean, noisy and wide data.

Nearly everything depends on the share of rows that become support vectors: the hardness.
"""

import warnings

import numpy as np

from gridcomb.classifiers.base import Cost, Size
from gridcomb.classifiers.svm.fit import PILOT_ROWS, fit_search, searches
from gridcomb.classifiers.svm.gram import MEMORY, NARROW
from gridcomb.classifiers.svm.halving import round_sizes
from gridcomb.classifiers.svm.multiclass import code_matrix
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.screening import ANY_ROWS, PER_VECTOR
from gridcomb.classifiers.svm.smo import BLOCK, LARGEST
from gridcomb.classifiers.training import Training

TRIAL_MACHINES = 6
# Seconds for each column at 10,000 rows and hardness 1; the columns that the rest of the work
# is worth; and the power of the rows.
SEARCH = {"rbf": (4.3e-3, 550, 1.64), "linear": (4.3e-3, 25, 1.3)}
OTHER_SEARCH = 1.1e-2, 470, 1.7
ONE_FIT = 5.4e-4, 210, 1.37


def trial(training: Training, options: SVMOptions) -> float:
    """The hardness, from a search on the first rows."""
    head = training.head(PILOT_ROWS, PILOT_ROWS // 2)
    code = code_matrix(options.strategy, training.n_classes)
    some = np.unique(np.linspace(0, code.shape[1] - 1, TRIAL_MACHINES).astype(int)).tolist()
    if options.search == "hsu":
        options = options.model_copy(update={"search": "thesis"})
    with warnings.catch_warnings(action="ignore"):  # the real fit will give them
        groups = [some] if options.together else [[machine] for machine in some]
        found = [m for group in groups for m in fit_search(head, options, group, out_of_fold=False)]
    rows = max(int(np.count_nonzero(code[:, some][head.y])), 1)
    support = sum(len(machine.solution.support) for machine in found) / rows
    bound = sum(machine.solution.n_bound for machine in found) / rows
    # Bound vectors, which noise makes, grow with the rows. Free ones grow more slowly.
    return float(bound + (support - bound) * 0.25 ** (1 - support))


def search_seconds(rows: float, width: int, hardness: float = 0.1, kernel: str = "rbf") -> float:
    """Of one machine's walk."""
    return 0.004 + _seconds(SEARCH.get(kernel, OTHER_SEARCH), rows, width, hardness)


def _seconds(form: tuple[float, float, float], rows: float, width: int, hardness: float) -> float:
    rate, rest, power = form
    return float(rate * hardness * (rows / 10_000) ** power * (width + rest))


def _hardness(options: SVMOptions, size: Size) -> float:
    usual = 0.25 if options.strategy != "ova" else min(0.25, 1 / size.n_classes)
    return usual if size.hardness is None else max(size.hardness, 0.005)


def _machine_rows(options: SVMOptions, size: Size) -> float:
    return size.rows * (min(1, 2 / size.n_classes) if options.strategy == "ovo" else 1)


def group_cost(options: SVMOptions, size: Size, machines: int) -> Cost:
    """Of one search, with the fits of the machines that share it."""
    rows, hardness = _machine_rows(options, size), _hardness(options, size)
    stored = 12 * hardness * rows * machines
    if options.search == "halving":
        dense = min(round_sizes(size.rows)[-1], 5000) if options.searched else 0
        seconds = 0.01 + 7.3e-11 * dense**2 * (size.width + 340)
        fits = machines * (size.folds + 1)
        return Cost(seconds + fits * _seconds(ONE_FIT, rows, size.width, hardness**0.76), stored)
    effort = 0.3 if not options.searched else 20 if options.search == "hsu" else 1
    kept = rows * (1 - 1 / size.folds if size.folds > 1 else 1)
    each = search_seconds(kept, size.width, hardness, options.kernel)
    if options.screened and (share := PER_VECTOR * hardness + ANY_ROWS / kept) < 0.5:
        effort *= 0.25 + share
    return Cost(effort * size.folds * machines * each, stored)


def finish_cost(options: SVMOptions, size: Size) -> Cost:
    """Of the outputs on validation and test rows, and of the whole fit where it has no steps."""
    groups = searches(options, size.n_classes)
    machines, judged = len(groups) * len(groups[0]), size.validation_rows + size.test_rows
    rows, hardness = _machine_rows(options, size), _hardness(options, size)
    entries = hardness * rows * machines
    vectors = min(entries, size.rows * min(1, 3 * hardness))
    if options.kernel == "linear":
        entries = vectors = machines
    coupling = 1e-7 * machines if options.strategy == "ovo" else 0
    seconds = 0.01 + judged * (vectors * (size.width + 60) * 2e-11 + entries * 2e-10 + coupling)
    if options.together:
        seconds += group_cost(options, size, machines).seconds
    stored = vectors * 4 * size.width + 16 * entries
    outputs = 20 * machines * (size.rows if size.folds > 1 else min(judged, 400))
    return Cost(seconds, stored, _solver_memory(options, size, len(groups[0])) + outputs)


def _solver_memory(options: SVMOptions, size: Size, machines: int) -> float:
    rows, hardness = _machine_rows(options, size), _hardness(options, size)
    itemsize = 4 if options.kernel == "rbf" else 8
    cached = size.width >= NARROW and options.kernel != "linear"
    cache = 4 * itemsize * min(hardness, 0.4) * rows**2 * cached
    block = itemsize * min(2 * hardness * rows, BLOCK) ** 2
    if options.search != "halving":
        solvers = machines * size.folds
        return min(MEMORY, solvers * cache) + block + 3 * solvers * itemsize * rows * size.width
    total = size.rows + (size.validation_rows if size.folds == 1 else 0)
    dense = total if total <= LARGEST else 5500  # the rows of the largest kernel matrix
    entries = machines * rows * (30 + 8 * size.folds)
    return max(8 * dense * (dense + 3 * size.width), min(MEMORY, cache) + block) + entries
