"""From a study to its plan: repeats × sizes × classifiers × feature sets × combiners."""

import json
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from gridcomb.classifiers.base import Size
from gridcomb.classifiers.distorting import distorted_count
from gridcomb.classifiers.table import Copies, Learner
from gridcomb.classifiers.training import take
from gridcomb.data.dataset import Dataset
from gridcomb.features.derived import OwnFunction
from gridcomb.features.sets import (
    IMAGES,
    FeatureSet,
    Images,
    is_builtin,
    is_pictured,
    measured_by,
    tables_of,
)
from gridcomb.features.views import View
from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.cells import CellPlanner, Fold
from gridcomb.grid.plan.fits import add_fit, recipe_of
from gridcomb.grid.plan.graph import Job, Plan, Task
from gridcomb.grid.plan.trial import hardness
from gridcomb.grid.study import Study, seed_of
from gridcomb.metrics.table import Metric
from gridcomb.models.member import Draw, offered
from gridcomb.store.index import Cell, Fit, Fitted, Index, Roster
from gridcomb.store.keys import content_key, digest, key_of
from gridcomb.version import __version__

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "dask", "zarr", "xarray")


class _Table(NamedTuple):
    key: str
    width: int
    features: FeatureSet
    learnt: str  # a key of its rows outside a given test set


def expand(study: Study, trial: bool = False) -> Plan:
    return _Expansion(study, trial).plan


def attributes_of(
    name: str,
    grid: dict[str, Any],
    seed: int,
    dataset: Dataset,
    metric: Metric,
    pools: dict[str, list[str]],
    ensembles: dict[str, list[str]],
) -> dict[str, Any]:
    """Those of the results. Whatever is not a text or a number is JSON."""
    versions = {"gridcomb": __version__} | {library: version(library) for library in LIBRARIES}
    counts = np.bincount(dataset.y[dataset.y >= 0], minlength=len(dataset.classes))
    described = {
        "grid": grid,
        "versions": versions,
        "class_counts": dict(zip(map(str, dataset.classes.tolist()), counts.tolist(), strict=True)),
        "costs": metric.recipe[1],
        "notes": dataset.notes,
        "pools": pools,
        "ensembles": ensembles,
    }
    return {
        "name": name,
        "seed": seed,
        "metric": metric.name,
        "data": dataset.summary,
        "data_digest": dataset.digest,
        "n_classes": len(counts),
    } | {key: json.dumps(value) for key, value in described.items()}


def _settings(learner: Learner) -> dict[str, Any]:
    return {"base": learner.base} | learner.options.model_dump() | learner.copies.model_dump()


class _Expansion:
    def __init__(self, study: Study, trial: bool) -> None:
        self.study, grid, dataset = study, study.grid, study.dataset
        self.index = index = Index(
            attributes=attributes_of(
                grid.name,
                grid.describe(),
                grid.seed,
                dataset,
                study.metric,
                study.rows,
                study.ensembles,
            ),
            metric=study.metric.recipe,
            n_test=dataset.n_test,
            distortions=study.distortions,
            test_sets=dataset.test_sets,
            learners={
                name: _settings(one) for name, one in study.types.items() if one.type.builtin
            },
            seeds=[seed_of(grid.seed, repeat) for repeat in range(len(study.splits))],
            train_sizes=study.sizes,
            labels_used=[study.labels_used(size) for size in study.sizes],
            combiner_sizes=study.combiner_sizes,
        )
        self.plan = plan = Plan(index)
        self.copy: dict[Fit, int] = {}  # each fit, with its number among bagged copies or 0
        self.recipes = {name: recipe_of(one) for name, one in study.types.items()}
        plan.own_code += [one.options for one in study.types.values() if not one.type.builtin]
        plan.own_code += [one for one in study.features.values() if not is_builtin(one)]
        self._give_data()
        self._list_rosters()
        self.hardness = {
            fit: hardness(study, study.types[fit.classifier], index.inputs[fit.inputs])
            for fit, copy in self.copy.items()
            if trial and copy <= 1
        }
        self.cells = CellPlanner(plan, study.rules, dataset.y, len(dataset.classes))
        for repeat in range(len(study.splits)):
            for size in study.sizes:
                self._add_size(repeat, size)
        index.artifacts = [*plan.given, *plan.tasks]

    def _give_data(self) -> None:
        study, plan, dataset = self.study, self.plan, self.study.dataset
        self.index.splits = [
            [plan.give(content_key(one), parts=one) for one in f] for f in study.splits
        ]
        self.untested = [
            [content_key(replace(one, test=one.test[:0])) for one in folds]
            for folds in study.splits
        ]
        truth = {name: getattr(dataset, name) for name in ("y", "groups", "classes", "layout")}
        truth["features"] = {name: one for name, one in study.features.items() if is_builtin(one)}
        self.index.truth = plan.give(content_key(truth), **truth)
        if (ids := dataset.ids) is not None:
            ids = ids if ids.dtype.kind in "iuf" else ids.astype(str)
            self.index.ids = plan.give(digest(ids), values=ids)
        self.tables: dict[str, _Table] = {}
        if (images := dataset.images) is not None:
            self.index.images = plan.give(digest(images), values=images)
            self.tables[IMAGES] = _Table(
                self.index.images, images[0].size, Images(), self._learnt(images, self.index.images)
            )
        for name, one in study.features.items():
            self.tables[name] = self._table(name, measured_by(one))._replace(features=one)

    def _table(self, name: str, one: FeatureSet) -> _Table:
        dataset = self.study.dataset
        if isinstance(one, Images):
            return self.tables[IMAGES]
        if isinstance(one, View):
            values = dataset.views[one.base]
            key = self.index.views[one.base] = self.plan.give(digest(values), values=values)
            return _Table(key, values.shape[1], one, self._learnt(values, key))
        source = self._table(name, one.of if isinstance(one, OwnFunction) else Images())
        recipe = one.fingerprint if isinstance(one, OwnFunction) else one.recipe  # type: ignore[union-attr]
        first = {view: values[:8] for view, values in dataset.views.items()}
        columns = tables_of({name: one}, first, take(dataset.images, slice(8)))[name].shape[1]
        job: Job = tasks.features, (source.key, one), (source.key,)
        cost = 0.02 + len(dataset.y) * source.width * 2e-8, 4 * len(dataset.y) * columns
        key = self.plan.add(Task(key_of(source.key, recipe), f"{name} features", *job, *cost))
        return _Table(key, columns, one, key_of(source.learnt, recipe))

    def _learnt(self, values: np.ndarray, key: str) -> str:
        return digest(values[: -self.index.n_test]) if self.index.n_test else key

    def _list_rosters(self) -> None:
        study, index = self.study, self.index
        for name in study.types:
            index.members += self._members(name, list(study.features))
        for row, pool in study.rows.items():
            index.rosters[row] = {}
            for ensemble, sets in study.ensembles.items():
                joints = study.grid.grid.joints
                joined = joints == "each" or (joints == "full" and len(sets) == len(study.features))
                index.rosters[row][ensemble] = Roster(
                    members=[fit for name in pool for fit in self._members(name, sets)],
                    joints=[self._fit(name, sets, 0) for name in pool if joined],
                )

    def _members(self, name: str, sets: list[str]) -> list[Fit]:
        copies = self.study.types[name].copies
        numbers = [0] if copies == Copies() else range(1, copies.members + 1)
        return list(dict.fromkeys(self._fit(name, [one], k) for one in sets for k in numbers))

    def _fit(self, name: str, sets: list[str], copy: int) -> Fit:
        if self.study.types[name].type.images:
            sets = [IMAGES]
        fit = Fit(name, f"{'+'.join(sets)}#{copy}" if copy else "+".join(sets))
        self.index.inputs[fit.inputs], self.copy[fit] = sets, copy
        if copy:
            seeds = [seed_of(self.study.grid.seed, r, copy) for r in range(len(self.study.splits))]
            self.index.copy_seeds[fit.inputs] = seeds
        return fit

    def _add_size(self, repeat: int, size: int) -> None:
        study, index, splits = self.study, self.index, self.study.splits[repeat]
        place = f" at {size:,} samples"
        if len(study.splits) > 1:
            place += f", repeat {repeat}"
        subsets = {
            fit: [self._subset(fit, repeat, k, size) for k in range(len(splits))]
            for fit in self.copy
        }
        keys: dict[Fit, list[str]] = {}
        for fit, each in subsets.items():
            label, learner = " on ".join(fit) + place, study.types[fit.classifier]
            columns = sum(self.tables[name].width for name in index.inputs[fit.inputs])
            recipe, keys[fit] = self.recipes[fit.classifier], []
            for subset, split in zip(each, splits, strict=True):
                work = Size(
                    rows=size + distorted_count(size, subset.draw.distortions),
                    validation_rows=subset.draw.validation_rows,
                    test_rows=len(split.test),
                    width=columns,
                    n_classes=subset.draw.n_classes,
                    folds=study.grid.grid.cross_validation or 1,
                    hardness=self.hardness.get(fit),
                )
                keys[fit].append(add_fit(self.plan, label, subset, learner, recipe, work))
            index.fits.append(Fitted(repeat, fit.classifier, size, fit.inputs, keys[fit]))
        for row, rosters in index.rosters.items():
            offers = offered(
                [study.types[name] for name in study.rows[row]], [*study.features.values()]
            )
            for ensemble, roster in rosters.items():
                folds = [
                    Fold(
                        [keys[fit][k] for fit in roster.members],
                        index.splits[repeat][k],
                        study.validation_rows(size, split),
                        len(split.test),
                        [subsets[fit][k] for fit in roster.members],
                        offers,
                        size,
                        sum(self.tables[name].width for name in study.ensembles[ensemble]),
                    )
                    for k, split in enumerate(splits)
                ]
                label = f"{row} on {ensemble}{place}"
                batches = self.cells.batches(label, folds, index.seeds[repeat])
                index.cells.append(Cell(repeat, row, size, ensemble, batches))

    def _subset(self, fit: Fit, repeat: int, fold: int, size: int) -> Subset:
        study, copy = self.study, self.copy[fit]
        keys, _, sets, learnt = zip(
            *(self.tables[name] for name in self.index.inputs[fit.inputs]), strict=True
        )
        copies = study.types[fit.classifier].copies if copy else Copies()
        draw = Draw(
            rows=size,
            validation_rows=study.validation_rows(size, study.splits[repeat][fold]),
            n_classes=len(study.dataset.classes),
            seed=self.index.copy_seeds.get(fit.inputs, self.index.seeds)[repeat],
            resampled=copies.resamples,
            subspace=copies.subspace,
            distortions=study.distortions[fit.classifier] if any(map(is_pictured, sets)) else 0,
        )
        return Subset(
            keys,
            sets,
            self.index.splits[repeat][fold],
            draw,
            (learnt, self.untested[repeat][fold]),
            self.index.images if draw.distortions else None,
        )
