"""Training one classifier, or a cascade, on all of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gridcomb.classifiers.cascade.fit import CascadeOptions, fit_cascade
from gridcomb.classifiers.svm.machines import check_class_weight
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.table import Copies, classifier_type, fit_classifier
from gridcomb.classifiers.training import Training
from gridcomb.combiners.rejection import check_reliability, choose_thresholds
from gridcomb.data.dataset import Dataset, Samples
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import training_split
from gridcomb.errors import InputError, unknown
from gridcomb.features.inputs import fit_inputs
from gridcomb.features.sets import FeatureSet, default_sets, feature_set_for, tables_of
from gridcomb.models.checks import unstorable
from gridcomb.models.member import Member
from gridcomb.models.model import Model
from gridcomb.options import Options


@dataclass(frozen=True)
class Recipe:
    """What to train. Several feature sets are joined for the one classifier."""

    options: Options
    features: Sequence[str] = ()
    feature_options: Mapping[str, Mapping[str, Any]] | None = None
    reliability: float | None = None  # what a reject rule aims for on the validation rows
    seed: int = 0

    def __post_init__(self) -> None:
        if self.reliability is not None:
            check_reliability(self.reliability)
        if isinstance(self.options, CascadeOptions) and (self.features or self.feature_options):
            raise InputError("a cascade's feature sets are its options `cheap` and `full`")


def options_for(classifier: str, settings: Mapping[str, Any]) -> Options:
    """The checked options of a classifier that a model file can hold."""
    if "." in classifier:
        raise unstorable(classifier)
    for key in settings.keys() & {"base", *Copies.model_fields}:
        raise InputError(
            f"{key}: train fits one classifier; for an ensemble, run a grid and export"
        )
    return classifier_type(classifier, **settings).options


def check_spec(spec: DataSpec) -> DataSpec:
    for key in sorted(spec.model_fields_set & {"resampling", "folds", "validation_ratio"}):
        raise InputError(f"data.{key} belongs to a grid; train holds out `data.validation` once")
    return spec


def train_model(dataset: Dataset, spec: DataSpec, recipe: Recipe, threads: int = 1) -> Model:
    """Search on validation rows, then refit on them too. A given test set is never touched.

    A model that rejects is not refitted, so that its thresholds hold for the very classifier.
    """
    options, classes = recipe.options, dataset.classes
    split = training_split(dataset, spec, recipe.seed)
    train, validation = split.train, split.validation
    rows, refit = np.concatenate([train, validation]), recipe.reliability is None
    views, images = samples_of(dataset, rows)[:2]

    def task(X: np.ndarray) -> Training:
        y, y_val = dataset.y[train], dataset.y[validation]
        return Training(X[: len(y)], y, X[len(y) :], y_val, len(classes), recipe.seed)

    if isinstance(options, CascadeOptions):
        if images is None:
            raise InputError("a cascade needs images, but the data is a table; see `image_shape`")
        options = options.model_copy(
            update={"reliability": recipe.reliability or options.reliability}
        )
        refit = options.reliability is None
        cascade = fit_cascade(task(images), options, refit=refit, threads=threads)
        return Model(dataset.layout, classes, cascade=cascade)

    if isinstance(options, SVMOptions):
        check_class_weight(options, len(classes))
    sources = _sources(dataset, recipe)
    blocks = list(tables_of(sources, views, images).values())
    seen = [block if refit else block[: len(train)] for block in blocks]
    inputs, _ = fit_inputs(list(sources.values()), seen, dataset.y[rows[: len(seen[0])]])
    training = task(inputs(blocks))
    classifier = fit_classifier(training, options, refit=refit, threads=threads)
    model = Model(dataset.layout, classes, sources, [Member(list(sources), inputs, classifier)])
    if recipe.reliability is None:
        return model
    profiles = classifier.profiles(training.X_val)
    return replace(
        model, thresholds=choose_thresholds(profiles, training.y_val, recipe.reliability)
    )


def samples_of(dataset: Dataset, rows: np.ndarray) -> Samples:
    views = {name: view[rows] for name, view in dataset.views.items()}
    images = None if dataset.images is None else dataset.images[rows]
    return Samples(views, images, dataset.classes[dataset.y[rows]])


def _sources(dataset: Dataset, recipe: Recipe) -> dict[str, FeatureSet]:
    names, settings = recipe.features or default_sets(dataset), recipe.feature_options or {}
    for name in settings.keys() - set(names):
        raise unknown("feature set", name, names)
    own = {name: dict(settings.get(name, {})) for name in names}
    return {
        name: feature_set_for(dataset, one.pop("base", name), **one) for name, one in own.items()
    }
