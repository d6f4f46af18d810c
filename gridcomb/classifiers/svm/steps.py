"""The SVM's row in the table of types, with its searches as separate steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gridcomb.classifiers import calibration
from gridcomb.classifiers.base import ClassifierType, Cost, Size, Step, Validated
from gridcomb.classifiers.svm.cost import finish_cost, group_cost, trial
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
from gridcomb.classifiers.svm.machines import Machine
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.classifiers.svm.options import MOST_PAIRED, SVMOptions
from gridcomb.classifiers.svm.weights import aim, check_class_weights
from gridcomb.classifiers.training import Training

VERSION = 2  # raise it when results change, so that stored fits are not reused
BATCH_SECONDS = 0.25  # pairs of classes that take less share a task


def svm_type(summary: str, **defaults: Any) -> ClassifierType:
    return ClassifierType(
        summary,
        fit_svm,
        SVMOptions(**defaults),
        depends=versions,
        check=_checked,
        aim=aim,
        cost=finish_cost,
        steps=_steps,
        finish=_finish,
        refit=_refit,
        trial=trial,
        pairwise=_pairwise,
    )


def versions(options: SVMOptions | None = None) -> tuple[int, ...]:
    """For the key of whatever fits an SVM."""
    return VERSION, calibration.VERSION


def _pairwise(options: SVMOptions) -> bool:
    return options.strategy == "ovo"


def _checked(options: SVMOptions, classes: np.ndarray) -> SVMOptions:
    check_class_weights(options, len(classes))
    paired = options.together and options.strategy == "ovo" and options.decoding == "probability"
    if paired and len(classes) > MOST_PAIRED:
        return options.model_copy(update={"strategy": "ova"})
    return options


def _steps(options: SVMOptions, size: Size) -> list[Step]:
    if options.together:  # one task, which spares storing thousands of tiny machines
        return []
    groups = searches(options, size.n_classes)
    needs: tuple[Step, ...] = ()
    if wants_pilot(options, size.rows, size.n_classes):
        held = PILOT_ROWS if size.folds > 1 else min(size.validation_rows, PILOT_VALIDATION_ROWS)
        pilot = group_cost(options, size._replace(rows=PILOT_ROWS), len(groups) * len(groups[0]))
        needs = (Step("pilot", fit_pilot, Cost(pilot.seconds, 1e3), head=(PILOT_ROWS, held)),)
    # A trial must not change which tasks there are.
    usual = group_cost(options, size._replace(hardness=None), len(groups[0])).seconds
    batched = max(1, int(BATCH_SECONDS / usual)) if options.strategy == "ovo" else 1
    steps, each = [], group_cost(options, size, len(groups[0]))
    for start in range(0, len(groups), batched):
        some = groups[start : start + batched]
        cost = Cost(each.seconds * len(some), each.stored * len(some))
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
    f = np.stack([machine.out_of_fold for machine in machines], axis=1)
    if options.strategy != "ovo":
        return Validated(model, model.profiles_of(f.astype(float)))
    profiles, pairs = np.empty((len(f), training.n_classes)), np.empty(f.shape)
    for rows in model.batches(len(f)):  # with many classes, a copy of all outputs is large
        some = f[rows].astype(float)
        profiles[rows], pairs[rows] = model.profiles_of(some), model.pairs_of(some)
    return Validated(model, profiles, pairs)


def _refit(training: Training, options: SVMOptions, model: SVMModel, threads: int = 1) -> SVMModel:
    whole = fit_svm(training.joined(), options, model.parameters, threads=threads)
    return replace(whole, calibration=model.calibration, traces=model.traces)
