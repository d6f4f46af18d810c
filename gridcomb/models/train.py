"""Training one classifier on all of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gridcomb.classifiers.table import Copies, Learner, learner
from gridcomb.combiners.rejection import check_reliability, choose_thresholds
from gridcomb.data.dataset import Dataset, Samples
from gridcomb.data.spec import DataSpec
from gridcomb.data.splits import training_split
from gridcomb.errors import InputError, unknown
from gridcomb.features.sets import (
    IMAGES,
    FeatureSet,
    Images,
    default_sets,
    feature_set_for,
    tables_of,
)
from gridcomb.models.member import Draw, Member, prepare
from gridcomb.models.model import Model


@dataclass(frozen=True)
class Recipe:
    """What to train. Several feature sets are joined for the one classifier."""

    learner: Learner
    features: Sequence[str] = ()
    feature_options: Mapping[str, Mapping[str, Any]] | None = None
    reliability: float | None = None  # what a reject rule aims for on the validation rows
    seed: int = 0

    def __post_init__(self) -> None:
        if self.reliability is not None:
            check_reliability(self.reliability)
        if self.learner.type.images and (self.features or self.feature_options):
            raise InputError(f"a {self.learner.base} names its feature sets in its own options")


def storable_learner(classifier: str, settings: Mapping[str, Any]) -> Learner:
    """A classifier that a model file can hold, with its options checked."""
    if "." in classifier:
        raise unstorable(classifier)
    for key in settings.keys() & {"base", *Copies.model_fields}:
        raise InputError(
            f"{key}: train fits one classifier; for an ensemble, run a grid and export"
        )
    return learner(classifier, **settings)


def unstorable(name: str) -> InputError:
    return InputError(
        f"{name} is a scikit-learn estimator, and cannot go into a model file, which holds no "
        "pickle; choose a built-in --classifier"
    )


def check_spec(spec: DataSpec) -> DataSpec:
    for key in sorted(spec.model_fields_set & {"resampling", "folds", "validation_ratio"}):
        raise InputError(f"data.{key} belongs to a grid; train holds out `data.validation` once")
    return spec


def train_model(dataset: Dataset, spec: DataSpec, recipe: Recipe, threads: int = 1) -> Model:
    """Search on validation rows, then refit on them too. A given test set is never touched.

    A model that rejects is not refitted, so that its thresholds hold for the very classifier.
    """
    chosen = recipe.learner.checked(dataset.classes, dataset.images is not None)
    sets: dict[str, FeatureSet] = (
        {IMAGES: Images()} if chosen.type.images else _sets(dataset, recipe)
    )
    split = training_split(dataset, spec, recipe.seed)
    draw = Draw(len(split.train), len(split.validation), len(dataset.classes), recipe.seed)
    tables = list(tables_of(sets, dataset.views, dataset.images).values())
    training, inputs = prepare(list(sets.values()), tables, split, draw)
    classifier = chosen.fit(training, refit=recipe.reliability is None, threads=threads)
    model = Model(dataset.layout, dataset.classes, sets, [Member(list(sets), inputs, classifier)])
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


def _sets(dataset: Dataset, recipe: Recipe) -> dict[str, FeatureSet]:
    names, settings = recipe.features or default_sets(dataset), recipe.feature_options or {}
    for name in settings.keys() - set(names):
        raise unknown("feature set", name, names)
    own = {name: dict(settings.get(name, {})) for name in names}
    return {
        name: feature_set_for(dataset, one.pop("base", name), **one) for name, one in own.items()
    }
