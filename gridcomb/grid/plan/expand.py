"""From a study to its plan: repeats × sizes × classifiers × feature sets × combiners."""

import json
from importlib.metadata import version
from typing import Any, NamedTuple

from gridcomb.classifiers.adapter import ForeignOptions
from gridcomb.classifiers.cascade.fit import CascadeOptions
from gridcomb.classifiers.svm.options import SVMOptions
from gridcomb.classifiers.table import Copies
from gridcomb.features.table import FAMILIES, ImageFeatures, width
from gridcomb.grid import tasks
from gridcomb.grid.inputs import Subset
from gridcomb.grid.plan.cells import CellPlanner, Fold
from gridcomb.grid.plan.fits import Shape, add_fit, recipe_of
from gridcomb.grid.plan.graph import Plan, Task
from gridcomb.grid.study import IMAGES, Study, seed_of
from gridcomb.store.index import Cell, Fit, Fitted, Index, Roster
from gridcomb.store.keys import content_key, digest, key_of
from gridcomb.version import __version__

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "dask", "zarr", "xarray")


class _Table(NamedTuple):
    key: str
    width: int
    features: Any


def expand(study: Study) -> Plan:
    return _Expansion(study).plan


def attributes_of(
    name: str, grid: dict[str, Any], seed: int, data: str, sha: str
) -> dict[str, Any]:
    versions = {"gridcomb": __version__} | {library: version(library) for library in LIBRARIES}
    described = {"grid": json.dumps(grid), "versions": json.dumps(versions)}
    return {"name": name, "seed": seed, "data": data, "data_digest": sha} | described


class _Expansion:
    def __init__(self, study: Study) -> None:
        self.study, grid, dataset = study, study.grid, study.dataset
        self.index = index = Index(
            attributes=attributes_of(
                grid.name, grid.describe(), grid.seed, dataset.summary, dataset.digest
            ),
            seeds=[seed_of(grid.seed, repeat) for repeat in range(grid.repeats)],
            train_sizes=study.sizes,
            labels_used=[study.labels_used(size) for size in study.sizes],
            combiner_sizes=study.combiner_sizes,
        )
        self.plan = plan = Plan(index)
        self.copy: dict[Fit, int] = {}  # each fit, with its number among bagged copies or 0
        self.recipes = {name: recipe_of(one.options) for name, one in study.types.items()}
        options = (one.options for one in study.types.values())
        plan.own_code += [one for one in options if isinstance(one, ForeignOptions)]
        self._give_data()
        self._list_rosters()
        self.cells = CellPlanner(plan, study.rules, len(dataset.classes))
        for repeat in range(grid.repeats):
            for size in study.sizes:
                self._add_size(repeat, size)
        index.artifacts = [*plan.given, *plan.tasks]

    def _give_data(self) -> None:
        study, plan, dataset = self.study, self.plan, self.study.dataset
        self.index.parts = [
            [plan.give(content_key(one), parts=one) for one in f] for f in study.parts
        ]
        truth = {name: getattr(dataset, name) for name in ("y", "groups", "classes", "layout")}
        truth["features"] = study.features
        self.index.truth = plan.give(content_key(truth), **truth)
        self.tables: dict[str, _Table] = {}
        if (images := dataset.images) is not None:
            self.index.images = plan.give(digest(images), values=images)
            self.tables[IMAGES] = _Table(
                self.index.images, images[0].size, ImageFeatures(base="raw")
            )
        for name, source in study.features.items():
            if isinstance(source, ImageFeatures) and images is not None and self.index.images:
                recipe = source.model_dump(exclude={"scale"}), FAMILIES[source.base].version
                key, columns = key_of(self.index.images, recipe), width(source, images.shape[1:])
                step = tasks.features, (self.index.images, source), (self.index.images,)
                cost = 0.02 + images.size * 2e-8, 4 * len(images) * columns
                plan.add(Task(key, f"{name} features", *step, *cost))
            else:
                values = dataset.views[source.base]
                key, columns = plan.give(digest(values), values=values), values.shape[1]
            self.tables[name] = _Table(key, columns, source)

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
        if isinstance(self.study.types[name].options, CascadeOptions):
            sets = [IMAGES]
        fit = Fit(name, "+".join(sets) + f"#{copy}" * bool(copy))
        self.index.inputs[fit.inputs], self.copy[fit] = sets, copy
        return fit

    def _add_size(self, repeat: int, size: int) -> None:
        study, index = self.study, self.index
        splits = range(len(study.parts[repeat]))
        place = f" at {size:,} samples" + f", repeat {repeat}" * (study.grid.repeats > 1)
        subsets = {fit: [self._subset(fit, repeat, k, size) for k in splits] for fit in self.copy}
        keys: dict[Fit, list[str]] = {}
        for fit, each in subsets.items():
            label, options = " on ".join(fit) + place, study.types[fit.classifier].options
            columns = sum(self.tables[name].width for name in index.inputs[fit.inputs])
            keys[fit] = []
            for subset, parts in zip(each, study.parts[repeat], strict=True):
                shape = Shape(columns, len(parts.test), study.grid.grid.cross_validation or 1)
                recipe = self.recipes[fit.classifier]
                keys[fit].append(add_fit(self.plan, label, subset, options, recipe, shape))
            index.fits.append(Fitted(repeat, fit.classifier, size, fit.inputs, keys[fit]))
        for row, rosters in index.rosters.items():
            pool = (study.types[name].options for name in study.rows[row])
            paired = all(isinstance(one, SVMOptions) and one.strategy == "ovo" for one in pool)
            for ensemble, roster in rosters.items():
                folds = [
                    Fold(
                        [keys[fit][k] for fit in roster.members],
                        index.parts[repeat][k],
                        study.validation_rows(size, parts),
                        len(parts.test),
                        [subsets[fit][k] for fit in roster.members] if paired else None,
                    )
                    for k, parts in enumerate(study.parts[repeat])
                ]
                label = f"{row} on {ensemble}{place}"
                batches = self.cells.batches(label, folds, index.seeds[repeat])
                index.cells.append(Cell(repeat, row, size, ensemble, batches))

    def _subset(self, fit: Fit, repeat: int, fold: int, size: int) -> Subset:
        study, copy = self.study, self.copy[fit]
        tables = [self.tables[name] for name in self.index.inputs[fit.inputs]]
        copies = study.types[fit.classifier].copies if copy else Copies()
        return Subset(
            tables=tuple(table.key for table in tables),
            sets=tuple(table.features for table in tables),
            parts=self.index.parts[repeat][fold],
            rows=size,
            validation_rows=study.validation_rows(size, study.parts[repeat][fold]),
            n_classes=len(study.dataset.classes),
            seed=seed_of(study.grid.seed, repeat, copy) if copy else self.index.seeds[repeat],
            resampled=copies.resamples,
            subspace=copies.subspace,
        )
