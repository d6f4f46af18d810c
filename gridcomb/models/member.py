"""One member: from feature sets' values to its training set, and from there to its outputs.

Grids, `train`, `export` and the estimators all take this way.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gridcomb.classifiers.base import Validated
from gridcomb.classifiers.distorting import with_distortions
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.table import Learner
from gridcomb.classifiers.training import Training, take
from gridcomb.combiners.combiner import Extra
from gridcomb.combiners.pairwise import Pairs
from gridcomb.errors import InputError
from gridcomb.features.inputs import Inputs, fit_inputs
from gridcomb.features.sets import FeatureSet
from gridcomb.splitting import Split


class Draw(NamedTuple):
    """Which of a split's rows and columns a member learns from."""

    rows: int
    validation_rows: int
    n_classes: int
    seed: int
    resampled: bool = False
    subspace: float = 1.0
    distortions: int = 0  # bent copies of each training image


class Prepared(NamedTuple):
    training: Training
    inputs: Inputs

    def finish(
        self, learner: Learner, results: Sequence[Any], rows: int, threads: int = 1
    ) -> Validated:
        """With outputs for the real validation `rows` alone, not for distorted copies."""
        classifier, profiles, pairs = learner.finish(self.training, results, threads)
        return Validated(classifier, profiles[:rows], take(pairs, slice(rows)))


def prepare(
    sets: Sequence[FeatureSet],
    tables: Sequence[np.ndarray],
    split: Split,
    draw: Draw,
    weights: np.ndarray | None = None,
    images: np.ndarray | None = None,
) -> Prepared:
    """`tables`, `weights` and `images` hold all rows. Encoders learn from real training rows."""
    first, held = slice(draw.rows), slice(draw.validation_rows)
    rows, y = split.train[first], split.y_train[first]
    groups = take(split.train_groups, first)
    if draw.resampled:  # within each class, so that the order stays stratified
        drawn, rng = np.arange(len(y)), np.random.default_rng(draw.seed).spawn(1)[0]
        for label in np.unique(y):
            drawn[y == label] = rng.choice(drawn[y == label], np.count_nonzero(y == label))
        rows, groups = rows[drawn], drawn if groups is None else groups[drawn]
    raw, folds = [table[rows] for table in tables], take(split.folds, first)
    inputs, X = fit_inputs(sets, raw, y, groups, draw.subspace, draw.seed)
    X_val = X if folds is not None else inputs([table[split.validation[held]] for table in tables])
    y_val = y if folds is not None else split.y_validation[held]
    groups = None if folds is None else take(split.groups, first)
    both = take(weights, rows), take(weights, split.validation[held])
    training = Training(X, y, X_val, y_val, draw.n_classes, draw.seed, folds, groups, *both)
    if draw.distortions:
        training = with_distortions(
            training, inputs, sets, raw, take(images, rows), draw.distortions
        )
    return Prepared(training, inputs)


def extra_for(
    need: str | None,
    members: Sequence[Member],
    inputs: Sequence[np.ndarray],
    out_of_fold_pairs: Sequence[np.ndarray | None] = (None,),
) -> Extra:
    """What a rule needs beside the members' profiles, on the rows that `inputs` hold."""
    if need == "features":
        distinct = {tuple(member.sets): X for member, X in zip(members, inputs, strict=True)}
        return {need: np.hstack(list(distinct.values()))}
    if need == "pairs":
        each: Any = out_of_fold_pairs
        if each[0] is None:
            each = (member.classifier.pairs(X) for member, X in zip(members, inputs, strict=True))
        return {need: Pairs(reduce(np.add, each) / len(members), members[0].classifier.counts)}
    return {}


def check_encoded(sets: Iterable[FeatureSet]) -> None:
    if any_untouched(sets):
        raise InputError("a built-in type takes numbers; `encode = false` is for your own pipeline")


def any_untouched(sets: Iterable[FeatureSet]) -> bool:
    return any(getattr(one, "untouched", False) for one in sets)


def offered(learners: Sequence[Learner], sets: Sequence[FeatureSet] = ()) -> set[str]:
    """What members of these types can give a rule beside their profiles."""
    offers = {
        "pairs": all(one.pairwise for one in learners),
        "features": not any(one.type.images for one in learners) and not any_untouched(sets),
    }
    return {need for need, given in offers.items() if given}
