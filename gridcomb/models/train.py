"""What `train` and `AutoClassifier` fit: a named classifier, or the default pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridcomb.classifiers.distorting import check_distortions
from gridcomb.classifiers.pool import default_pool
from gridcomb.classifiers.table import CLASSIFIERS, Copies, Learner, learner
from gridcomb.combiners.table import DEFAULT_RULES, PREFERRED, RULES, combiner
from gridcomb.data.dataset import Dataset, Samples
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError, unknown
from gridcomb.features.sets import (
    IMAGES,
    FeatureSet,
    Images,
    default_sets,
    feature_set_for,
    tables_of,
)
from gridcomb.importing import is_import_path
from gridcomb.metrics.table import Metric, check_metric, metric_for
from gridcomb.models.fitting import Execution, MemberPlan
from gridcomb.models.member import check_encoded, offered
from gridcomb.models.pipeline import Design, Trained, fit_model, model_split
from gridcomb.thresholds import check_reliability

AUTO = "auto"
SVM = "svm-rbf"  # for images, and for options that come without a classifier
MEASURED_ROWS = 1000  # enough to tell how wide the encoded columns are


@dataclass(frozen=True)
class Recipe:
    """What to train. Several feature sets are joined for a named classifier."""

    learner: Learner | None = None  # None for the default pool
    features: Sequence[str] = ()
    feature_options: Mapping[str, Mapping[str, Any]] | None = None
    reliability: float | None = None
    seed: int = 0
    metric: str = "error"
    costs: Any = None
    held_out: float | None = None  # the share or count of a validation set, in place of folds
    distortions: int = 0  # bent copies of each training image

    def __post_init__(self) -> None:
        check_metric(self.metric, self.costs)
        check_distortions(self.distortions)
        if self.reliability is not None:
            check_reliability(self.reliability)
        if self.learner and self.learner.type.images and (self.features or self.feature_options):
            raise InputError(f"a {self.learner.base} names its feature sets in its own options")


def storable_learner(classifier: str, settings: Mapping[str, Any]) -> Learner | None:
    """A classifier that a model file can hold, with its options checked; None for the pool."""
    if classifier not in (valid := [AUTO, *CLASSIFIERS]) and "." not in classifier:
        raise unknown("classifier", classifier, valid)
    if classifier == AUTO:
        for key in settings:
            raise InputError(f"{key}: {AUTO} has no options; name the --classifier that it is for")
        return None
    if "." in classifier:
        raise unstorable(classifier)
    for key in settings.keys() & {"base", *Copies.model_fields}:
        raise InputError(f"{key}: train makes no copies of a classifier; run a grid and export")
    return learner(classifier, **settings)


def unstorable(name: str) -> InputError:
    return InputError(
        f"{name} is a scikit-learn estimator, and cannot go into a model file, which holds no "
        "pickle; choose a built-in --classifier"
    )


def own_code(name: str) -> InputError:
    return InputError(f"feature set {name!r} is your own code, which no model file can hold")


def held_out_by(spec: DataSpec) -> float | None:
    """The validation set that `spec` asks for. Its other ways to split are refused."""
    for key in sorted(spec.model_fields_set & {"resampling", "folds", "validation_ratio"}):
        raise InputError(f"data.{key} belongs to a grid; train takes `data.validation` alone")
    return spec.validation if "validation" in spec.model_fields_set else None


def train_model(
    dataset: Dataset,
    recipe: Recipe,
    workers: Execution | None = None,
    weights: np.ndarray | None = None,
) -> Trained:
    """A given test set is never touched. `weights` are those of the data's rows."""
    metric = metric_for(recipe.metric, recipe.costs, dataset.classes)
    split = model_split(dataset, recipe.seed, recipe.reliability, recipe.held_out)
    if recipe.learner is None:
        sets = _sets(dataset, recipe)
        plans = _pool(dataset, sets, len(dataset.y) - dataset.n_test, metric, recipe.seed)
        usable = {None, *offered([plan.learner for plan in plans])}
        tried = sorted(DEFAULT_RULES, key=[*PREFERRED, *DEFAULT_RULES].index)
        rules = {
            name: combiner(name, seed=recipe.seed, metric=metric)
            for name in tried
            if RULES[name].needs in usable
        }
    else:
        one = recipe.learner.checked(dataset.classes, dataset.images is not None, metric)
        sets = {IMAGES: Images()} if one.type.images else _sets(dataset, recipe)
        plans, rules = [MemberPlan(one.base, tuple(sets), one, recipe.seed)], {}
    plans = [plan._replace(distortions=recipe.distortions) for plan in plans]
    names = [plan.name for plan in plans]
    design = Design(dataset.layout, dataset.classes, sets, names, rules, metric, recipe.reliability)
    return fit_model(design, plans, dataset, split, workers or Execution(), weights)


def _pool(
    dataset: Dataset, sets: Mapping[str, FeatureSet], rows: int, metric: Metric, seed: int
) -> list[MemberPlan]:
    """The default types on each feature set, and on all of them joined."""
    some = np.arange(rows)[:: max(1, rows // MEASURED_ROWS)]
    tables = tables_of(sets, *samples_of(dataset, some)[:2])
    widths = {
        name: one.fit(tables[name], dataset.y[some], None)[1].shape[1] for name, one in sets.items()
    }
    plans = []
    for names in dict.fromkeys([*((name,) for name in sets), tuple(sets)]):
        width = sum(widths[name] for name in names)
        for base in default_pool(rows, width, len(dataset.classes)):
            one = learner(base).checked(dataset.classes, dataset.images is not None, metric)
            name = base if len(sets) == 1 else f"{base} on {'+'.join(names)}"
            plans.append(MemberPlan(name, names, one, seed))
    return plans


def samples_of(dataset: Dataset, rows: np.ndarray) -> Samples:
    views = {name: view[rows] for name, view in dataset.views.items()}
    images = None if dataset.images is None else dataset.images[rows]
    return Samples(views, images, dataset.classes[dataset.y[rows]])


def _sets(dataset: Dataset, recipe: Recipe) -> dict[str, FeatureSet]:
    names, settings = recipe.features or default_sets(dataset), recipe.feature_options or {}
    for name in settings.keys() - set(names):
        raise unknown("feature set", name, names)
    own = {name: dict(settings.get(name, {})) for name in names}
    bases = {name: one.pop("base", name) for name, one in own.items()}
    for name, base in bases.items():
        if base not in list(dataset.views) and isinstance(base, str) and is_import_path(base):
            raise own_code(name)
    sets = {name: feature_set_for(dataset, bases[name], **one) for name, one in own.items()}
    check_encoded(sets.values())
    return sets
