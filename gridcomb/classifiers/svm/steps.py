"""The SVM's row in the table of types: its searches as separate steps, and what they cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import ClassifierType, Cost, Size, Step, Validated
from gridcomb.classifiers.svm.fit import (
    PILOT_ROWS,
    PILOT_VALIDATION_ROWS,
    assemble,
    fit_pilot,
    fit_search,
    fit_svm,
    searches,
    wants_pilot,
)
from gridcomb.classifiers.svm.gram import MEMORY
from gridcomb.classifiers.svm.machines import Machine
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.svm.weights import aim, check_class_weights
from gridcomb.classifiers.training import Training

VERSION = 1  # raise it when results change, so that stored fits are not reused
BATCH_SECONDS = 0.25  # pairs of classes that take less share a task


def svm_type(summary: str, **defaults: Any) -> ClassifierType:
    return ClassifierType(
        summary,
        fit_svm,
        SVMOptions(**defaults),
        depends=versions,
        check=_checked,
        aim=aim,
        cost=_cost,
        steps=_steps,
        finish=_finish,
        pairwise=_pairwise,
    )


def versions(options: SVMOptions | None = None) -> tuple[int, ...]:
    """For the key of whatever fits an SVM."""
    return VERSION, calibration.VERSION


def search_seconds(rows: float, width: int) -> float:
    return float(0.015 + (rows / 10_000) ** 1.3 * (0.25 + width / 1000))


def _pairwise(options: SVMOptions) -> bool:
    return options.strategy == "ovo"


def _checked(options: SVMOptions, classes: np.ndarray) -> SVMOptions:
    check_class_weights(options, len(classes))
    return options


def _cost(options: SVMOptions, size: Size) -> Cost:
    judged = size.validation_rows + size.test_rows
    vectors = 0 if options.kernel == "linear" else min(size.rows, 8 * size.rows**0.65)
    return Cost(
        seconds=0.01 + judged * vectors * (size.width + 60) * 2e-11,
        stored=vectors * (4 * size.width + 30),
        memory=min(1.5 * MEMORY, 8 * vectors * (size.rows + judged)),
    )


def _steps(options: SVMOptions, size: Size) -> list[Step]:
    if options.together:  # one task, which spares storing thousands of tiny machines
        return []
    groups = searches(options, size.n_classes)
    share = 2 / size.n_classes if options.strategy == "ovo" else 1
    effort = 0.3 if not options.searched else 20 if options.search == "hsu" else 1
    effort *= size.folds * len(groups[0])
    needs: tuple[Step, ...] = ()
    if wants_pilot(options, size.rows, size.n_classes):
        held = PILOT_ROWS if size.folds > 1 else min(size.validation_rows, PILOT_VALIDATION_ROWS)
        seconds = effort * len(groups) * search_seconds(share * PILOT_ROWS, size.width)
        needs = (Step("pilot", fit_pilot, Cost(seconds, 1e3), head=(PILOT_ROWS, held)),)
    each = effort * search_seconds(share * size.rows, size.width)
    together = max(1, int(BATCH_SECONDS / each)) if options.strategy == "ovo" else 1
    steps = []
    for start in range(0, len(groups), together):
        some = groups[start : start + together]
        cost = Cost(each * len(some), 30 * (share * size.rows) ** 0.65 * len(some))
        steps.append(Step(f"machine {some[0][0] + 1}", _machines, cost, (some,), needs))
    return steps


def _machines(
    training: Training, options: SVMOptions, groups: list[list[int]], pilot: Any = None
) -> list[Machine]:
    return [machine for one in groups for machine in fit_search(training, options, one, pilot)]


def _finish(training: Training, options: SVMOptions, results: Sequence[Any]) -> Validated:
    if options.together:
        results = [_machines(training, options, searches(options, training.n_classes))]
    machines = [machine for some in results for machine in some]
    model = assemble(training, options, machines)
    if training.folds is None:
        return Validated(model, model.profiles(training.X_val))
    f = np.stack([machine.out_of_fold for machine in machines], axis=1, dtype=float)
    pairs = model.pairs_of(f) if options.strategy == "ovo" else None
    return Validated(model, model.profiles_of(f), pairs)
