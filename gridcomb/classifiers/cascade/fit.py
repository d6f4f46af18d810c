"""The thesis's three-stage recogniser: its options, and how it is fitted."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from gridcomb.classifiers.base import ClassifierType, Cost, Size
from gridcomb.classifiers.cascade.cost import Prices, mean_cost
from gridcomb.classifiers.cascade.gates import deciding_stage, sureness
from gridcomb.classifiers.cascade.model import CascadeModel
from gridcomb.classifiers.cascade.three_stages import (
    Measured,
    choose_three,
    classifiers_of,
    gates_of,
    three_stages,
)
from gridcomb.classifiers.distorting import with_distortions
from gridcomb.classifiers.mlp import MLP, MLPOptions, Network, fit_mlp
from gridcomb.classifiers.svm import steps as svm_steps
from gridcomb.classifiers.svm.cost import search_seconds
from gridcomb.classifiers.svm.fit import fit_svm
from gridcomb.classifiers.svm.gram import MEMORY
from gridcomb.classifiers.svm.options import Positive, SVMOptions
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from gridcomb.features import distortion
from gridcomb.features.inputs import fit_inputs
from gridcomb.features.table import ImageFeatures, extract, feature_sets
from gridcomb.options import Options
from gridcomb.packing import packable

CHEAP = ("projections-fine", "profiles-fine")
FULL = ("projections-fine", "profiles-fine", "rings-fine", "kirsch-fine")
USUAL_C = 8.0
# The networks' settings move between these pairs, with the count of rows and copies. A rate falls
# with the rows seen, so many rows need a higher start. A network that is sure too soon lets errors
# through, so few rows need more penalty.
ROWS, RATES, PENALTIES = (20_000, 300_000), (0.3, 2.0), (0.05, 0.02)


@packable("CascadeOptions")
class CascadeOptions(Options):
    """Feature sets are names, or tables like {"base": "kirsch", "kfill": 3}."""

    cheap: tuple[ImageFeatures, ...] = feature_sets(CHEAP)
    full: tuple[ImageFeatures, ...] = feature_sets(FULL)
    first_hidden: int = Field(64, ge=1, le=10_000)
    second_hidden: int = Field(128, ge=1, le=10_000)
    learning_rate: Positive | None = None  # the networks'; None: to suit the number of images
    penalty: float | None = Field(None, ge=0)  # likewise
    distortions: int = Field(6, ge=0, le=100)  # bent copies of each image, for the networks
    sigma: Positive | None = None
    C: Positive | None = None
    search: bool = False  # for a sigma or C left as None, in place of a rule of thumb
    margin: float = Field(0.5, ge=0, le=100)  # each gate passes on this much more than it must

    @field_validator("cheap", "full", mode="before")
    @classmethod
    def _name_sets(cls, listed: Any) -> Any:
        return feature_sets(listed)


def fit_cascade(
    training: Training,
    options: CascadeOptions,
    fitted: CascadeModel | None = None,
    *,
    refit: bool = False,
    threads: int = 1,
) -> CascadeModel:
    """Fit the stages on uint8 images (sample, height, width), then set the gates on validation.

    With `refit`, the stages then learn from the validation rows too, and keep those gates. A
    cascade that is `fitted` to this task already spares the first part.
    """
    refit, training = refit or training.folds is not None, training.with_validation()
    if len(np.unique(training.y)) < 2 or not len(training.y_val):
        raise InputError("a cascade needs two classes or more, and some samples for validation")
    cheap, on_cheap = _prepare(training, options.cheap)
    full, on_full = _prepare(training, options.full)
    svm_options = _svm_options(options, on_full.X)

    def networks(
        stage: Measured, task: Training, hidden: int, judged: Network | None
    ) -> tuple[Network, Network]:
        """The network that the gates are set by, and the one that the cascade keeps."""
        # Copies cost nothing at prediction, and let a small network settle far more images.
        tables = extract(training.X, stage.sets)
        task = with_distortions(
            task, stage.inputs, stage.sets, tables, training.X, options.distortions
        )
        settings = _network_options(options, hidden, len(task.y))
        judged = judged or fit_mlp(task, settings)
        return judged, fit_mlp(task, settings, refit=True) if refit else judged

    known = (None, None, None) if fitted is None else classifiers_of(fitted)
    first, kept_first = networks(cheap, on_cheap, options.first_hidden, known[0])
    second, kept_second = networks(full, on_full, options.second_hidden, known[1])
    final = known[2] or fit_svm(on_full, svm_options, threads=threads)
    profiles = first.profiles(on_cheap.X_val), second.profiles(on_full.X_val)
    if fitted is None:
        machine_cost = final.n_support.mean() / options.second_hidden
        last = final.profiles(on_full.X_val)
        gates = choose_three(*profiles, last, training.y_val, machine_cost, options.margin)
    else:
        gates = gates_of(fitted)
    if refit:
        again = fit_svm(on_full, svm_options, final.parameters, refit=True, threads=threads)
        final = replace(again, traces=final.traces)
    cascade = three_stages(cheap, full, kept_first, kept_second, final, gates)
    members = [stage.member for stage in cascade.sequence]
    svm = gates.k * final.n_support.mean() * on_full.X.shape[1]
    prices = Prices(cascade.sets, {}, training.X[:1])
    costs = prices.of(members, [*map(prices.alone, members[:2]), svm])
    stage = deciding_stage(list(map(sureness, profiles)), [gates.first, gates.second])
    return replace(cascade, cost=mean_cost(costs, stage))


def _prepare(training: Training, sets: tuple[ImageFeatures, ...]) -> tuple[Measured, Training]:
    """A stage's input, and the same task on its values."""
    inputs, X = fit_inputs(sets, extract(training.X, sets), training.y)
    stage = Measured(sets, inputs)
    return stage, replace(training, X=X, X_val=stage(training.X_val))


def _network_options(options: CascadeOptions, hidden: int, rows: int) -> MLPOptions:
    rate, penalty = (float(np.interp(rows, ROWS, ends)) for ends in (RATES, PENALTIES))
    return MLPOptions(
        hidden=hidden,
        learning_rate=options.learning_rate or rate,
        penalty=penalty if options.penalty is None else options.penalty,
    )


def _svm_options(options: CascadeOptions, X: np.ndarray) -> SVMOptions:
    if options.search:
        return SVMOptions(sigma=options.sigma, C=options.C)
    spread = float(X.var(axis=0, dtype=float).sum()) or 1.0
    return SVMOptions(sigma=options.sigma or (spread / 2) ** 0.5, C=options.C or USUAL_C)


def _depends(options: CascadeOptions) -> Any:
    sets = [(one.recipe, one.encoding) for one in (*options.cheap, *options.full)]
    return [sets, distortion.VERSION, MLP.version, svm_steps.versions()]


def _cost(options: CascadeOptions, size: Size) -> Cost:
    svm = size.n_classes * search_seconds(size.rows, 300)
    networks = MLP.cost(MLP.options, size).seconds
    return Cost(networks + svm, memory=1.5 * MEMORY)


CASCADE = ClassifierType(
    "two networks, then an SVM, on images",
    fit_cascade,
    CascadeOptions(),
    version=2,
    depends=_depends,
    cost=_cost,
    refit=partial(fit_cascade, refit=True),
    images=True,
)
