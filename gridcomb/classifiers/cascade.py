"""The thesis's three-stage recogniser: its options, and how it is fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from gridcomb.classifiers.cascade_gates import NEVER, choose_gates, choose_reject
from gridcomb.classifiers.cascade_model import CascadeModel, StageInput
from gridcomb.classifiers.mlp import MLPOptions, fit_mlp
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.options import Positive, SVMOptions
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError, NotApplicable
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import FeatureSet, extract, feature_sets
from gridcomb.options import Options
from gridcomb.packing import packable

__all__ = ["CascadeModel", "CascadeOptions", "fit_cascade"]

CHEAP = ("projections-fine",)
FULL = ("projections-fine", "profiles-fine", "rings-fine", "kirsch-fine")


@packable
class CascadeOptions(Options):
    """Feature sets are names, or tables like {"base": "kirsch", "kfill": 3}."""

    cheap: tuple[FeatureSet, ...] = feature_sets(CHEAP)
    full: tuple[FeatureSet, ...] = feature_sets(FULL)
    first_hidden: int = Field(48, ge=1, le=10_000)
    second_hidden: int = Field(128, ge=1, le=10_000)
    sigma: Positive | None = None  # None: searched, machine by machine; likewise C
    C: Positive | None = None
    margin: float = Field(0.5, ge=0, le=100)  # each gate passes on this much more than it must
    reliability: float | None = Field(None, gt=0, le=1)  # what the final reject aims for

    @field_validator("cheap", "full", mode="before")
    @classmethod
    def _name_sets(cls, listed: Any) -> Any:
        return feature_sets(listed)


def fit_cascade(
    training: Training, options: CascadeOptions, *, refit: bool = False, threads: int = 1
) -> CascadeModel:
    """Fit the stages on uint8 images (sample, height, width), then set the gates on validation.

    With `refit`, the stages then learn from the validation rows too, and keep those gates.
    """
    refit, training = refit or training.folds is not None, training.with_validation()
    if len(np.unique(training.y)) < 2 or not len(training.y_val):
        raise InputError("a cascade needs two classes or more, and some samples for validation")
    cheap, on_cheap = _prepare(training, options.cheap)
    full, on_full = _prepare(training, options.full)
    first_options = MLPOptions(hidden=options.first_hidden)
    second_options = MLPOptions(hidden=options.second_hidden)
    svm_options = SVMOptions(sigma=options.sigma, C=options.C)

    first, second = fit_mlp(on_cheap, first_options), fit_mlp(on_full, second_options)
    final = fit_svm(on_full, svm_options, threads=threads)
    gates = choose_gates(
        first.profiles(on_cheap.X_val),
        second.profiles(on_full.X_val),
        final.profiles(on_full.X_val),
        training.y_val,
        machine_cost=final.n_support.mean() / options.second_hidden,
        margin=options.margin,
    )
    model = CascadeModel(cheap, full, first, second, final, gates)
    if options.reliability is not None:
        model = _with_reject(model, training, options.reliability)
    if not refit:
        return model
    return replace(
        model,
        first=fit_mlp(on_cheap, first_options, refit=True),
        second=fit_mlp(on_full, second_options, refit=True),
        final=fit_svm(on_full, svm_options, final.parameters, refit=True, threads=threads),
    )


def _prepare(training: Training, sets: tuple[FeatureSet, ...]) -> tuple[StageInput, Training]:
    """A stage's input, and the same task on its values."""
    tables = extract(training.X, sets)
    scalers = [fit_scaler(table, one.scale) for table, one in zip(tables, sets, strict=True)]
    stage = StageInput(list(sets), scalers)
    return stage, replace(training, X=stage.join(tables), X_val=stage(training.X_val))


def _with_reject(model: CascadeModel, training: Training, reliability: float) -> CascadeModel:
    lead = choose_reject(model.profiles(training.X_val), training.y_val, reliability)
    if lead == NEVER:
        raise NotApplicable(
            f"no final reject reaches a reliability of {reliability:g} "
            f"on the {len(training.y_val):,} validation samples"
        )
    return replace(model, reject_below=lead)
