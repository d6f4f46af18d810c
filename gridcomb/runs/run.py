"""`open_run`: what a run decided for each sample."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.analysis.choice import MODELS, recommended
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.table import Learner, learner
from gridcomb.classifiers.training import take
from gridcomb.combiners.combiner import Combiner, Extra
from gridcomb.combiners.evaluate import CrossFit, Evaluation, evaluate
from gridcomb.combiners.table import combiner
from gridcomb.data.dataset import Dataset
from gridcomb.errors import InputError, NotApplicable, unknown
from gridcomb.features.sets import tables_of
from gridcomb.metrics.choice import best
from gridcomb.metrics.table import Metric
from gridcomb.models.member import extra_for
from gridcomb.runs.outcomes import Outcome
from gridcomb.runs.results import open_results
from gridcomb.runs.stored import Stored
from gridcomb.runs.suite import SUITE, SuiteIndex
from gridcomb.runs.variables import CELL, DONE
from gridcomb.store.folder import INDEX, RESULTS, Damaged, Store
from gridcomb.store.index import Fit, Index

if TYPE_CHECKING:
    import xarray as xr


def store_of(folder: str | os.PathLike[str]) -> Store:
    """A run may also be named by its results."""
    return Store(Store(folder).address.removesuffix(f"/{RESULTS}"))


def open_run(folder: str | os.PathLike[str]) -> Run:
    """A run's results, and the predictions and profiles behind them."""
    return Run(store_of(folder))


def analyse[T](
    folder: str | os.PathLike[str],
    analysis: Callable[[Any], T],
    results: xr.Dataset | None = None,
) -> T:
    """`analysis` of the run, or of its results alone where its artifacts are gone."""
    results = open_results(folder) if results is None else results
    if INDEX in (store := store_of(folder)).names():
        with suppress(Damaged):
            return analysis(Run(store, results))
    return analysis(results)


class Run:
    """Methods take a cell's coordinates as keywords, as `Run.choose` does."""

    def __init__(self, store: Store, results: xr.Dataset | None = None) -> None:
        if SUITE in store.names():
            first = next(iter(SuiteIndex.read(store).sets))
            raise InputError(
                f"{store.address} is a suite; name one set's run, such as {store.address}/{first}"
            )
        self.store, self.index, self._results = store, Index.read(store), results
        self.stored = Stored(store, self.index)
        self.single = lru_cache(64)(self.stored.single)  # neighbouring cells share their members

    @cached_property
    def results(self) -> xr.Dataset:
        return open_results(self.store.address) if self._results is None else self._results

    @property
    def classes(self) -> np.ndarray:
        return self.stored.truth("classes")

    @property
    def metric(self) -> Metric:
        return self.stored.metric

    def recommended(self, of: str | None = None, **coordinates: Any) -> tuple[str, dict[str, Any]]:
        """Whether to use a "combination", the "best_member" or the "joint", and from which cell.

        The choice is among the cells with these coordinates, and naming a rule asks for a
        combination. Unless given, `repeat` is 0. Test scores play no part.
        """
        wanted = {dim: value for dim, value in coordinates.items() if value is not None}
        for dim, value in wanted.items():
            if dim not in CELL:
                raise InputError(f"a cell has no {dim!r}; it has {', '.join(CELL)}")
            if value not in (valid := self._axes[dim]):
                listed = ", ".join(map(str, valid if len(valid) <= 20 else [*valid[:20], "..."]))
                raise InputError(f"this run has no {dim} {value!r}; it has {listed}")
        if of is not None and of not in MODELS:
            raise unknown("kind of model", of, MODELS)
        some = self.results.isel({d: [self._axes[d].index(value)] for d, value in wanted.items()})
        ruled = {"combiner", "combiner_size"} & wanted.keys()
        rosters = (
            self.index.rosters[c][e] for c in some.classifier.values for e in some.ensemble.values
        )
        if of is None and ruled and any(len(roster.members) > 1 for roster in rosters):
            of = "combination"
        of, cell = recommended(some, of)
        return of, {dim: ({"repeat": 0} | cell | wanted)[dim] for dim in CELL}

    def choose(self, **coordinates: Any) -> dict[str, Any]:
        """The cell whose combination validation chooses; without any, that of the best member."""
        if all(coordinates.get(dim) in self._axes[dim] for dim in CELL) and len(coordinates) == 6:
            return {dim: coordinates[dim] for dim in CELL}  # a report opens hundreds of cells
        cell = self.recommended("combination", **coordinates)[1]
        combined = np.isfinite(self._value("validation_error", cell))
        return cell if combined else self.recommended("best_member", **coordinates)[1]

    @cached_property
    def _axes(self) -> dict[str, list[Any]]:
        return {dim: self.results[dim].values.tolist() for dim in CELL}

    def _value(self, name: str, cell: dict[str, Any]) -> Any:
        """As `sel`, but quicker."""
        variable = self.results.variables[name]
        return variable.values[tuple(self._axes[d].index(cell[d]) for d in CELL[: variable.ndim])]

    def fits_of(self, of: str, cell: dict[str, Any]) -> list[Fit]:
        """The classifiers in a cell's combination, or its one best member or joint classifier."""
        roster = self.roster(cell)
        if of == "combination":
            return list(roster.members)
        if np.isnan(self._value(f"{of}_validation_error", cell)):
            raise NotApplicable(f"{cell['ensemble']!r} has no {of.replace('_', ' ')} classifier")
        if of == "best_member":
            return [Fit(*(self._value(f"{of}_{name}", cell) for name in Fit._fields))]
        place = cell["repeat"], cell["train_size"]
        scores = [self.single(*place, fit).calibrated.validation_score for fit in roster.joints]
        return [roster.joints[int(best(self.metric.flipped(np.array(scores))))]]

    def predictions(self, **coordinates: Any) -> xr.Dataset:
        """Labels for each test `sample`, which is its row in the data.

        `truth`; `members`, by member; `best_member` and `joint`, chosen on validation;
        `combination`; `group`; and `id`. They are there only where the run has them.
        A bootstrap lists a sample once for each draw that tested it.
        """
        import xarray as xr

        cell = self.choose(**coordinates)
        rows, y, _ = self.stored.test(cell["repeat"])
        found: dict[str, Any] = {"truth": ("sample", self.classes[y])} if y.min() >= 0 else {}
        place = cell["repeat"], cell["train_size"]
        if np.isfinite(self._value("best_member_validation_error", cell)):
            said = [self.single(*place, fit).given.test for fit in self.roster(cell).members]
            found["members"] = ("sample", "member"), self.classes[np.stack(said, axis=1)]
        for of, outcome in self._outcomes(cell).items():
            found[of] = "sample", self.classes[outcome.test]
        for name, values in ("group", self.stored.truth("groups")), ("id", self._ids):
            found |= {} if values is None else {name: ("sample", values[rows])}
        return xr.Dataset(found, self._coords(cell) | cell)

    def losses(self, **coordinates: Any) -> xr.Dataset:
        """Each test sample's loss in the run's metric, for the models that `predictions` has."""
        import xarray as xr

        cell = self.choose(**coordinates)
        rows, y, _ = self.stored.test(cell["repeat"])
        if y.min() < 0:
            raise NotApplicable("this run's test samples have no labels")
        losses = {
            of: one.losses("test", y, self.metric) for of, one in self._outcomes(cell).items()
        }
        return xr.Dataset(
            {of: ("sample", one) for of, one in losses.items()}, {"sample": rows} | cell
        )

    def profiles(self, **coordinates: Any) -> xr.DataArray:
        """The members' class probabilities on the test set, (sample, member, class)."""
        cell = self.choose(**coordinates)
        folds = [self.fold_profiles(cell, fold, "test") for fold in self._folds(cell)]
        return self._array("profiles", cell, folds)

    def supports(self, **coordinates: Any) -> xr.DataArray:
        """The combination's supports on the test set, (sample, class). Built-in rules only."""
        cell, folds = self.choose(**coordinates), []
        for fold in self._folds(cell):
            rule, extra = self.combiner(cell), self._extras(cell, fold)[1]
            rule.state = self.fitted(cell, fold).state
            folds.append(rule.supports(self.fold_profiles(cell, fold, "test"), **extra))
        return self._array("supports", cell, folds)

    def probabilities(self, of: str | None = None, **coordinates: Any) -> xr.DataArray:
        """A model's calibrated probabilities on the test set; by default the recommended one's."""
        (of, cell), folds = self.recommended(of, **coordinates), []
        for fold in self._folds(cell):
            if of == "combination":
                folds.append(self.fitted(cell, fold).test.probabilities)
            else:
                key = self.key(cell, self.fits_of(of, cell)[0], fold)
                decider, (_, test) = self.stored.decided(cell["repeat"], fold, key)
                folds.append(decider(test, test.argmax(axis=1)).probabilities)
        return self._array("probabilities", cell, folds)

    def images(self, samples: Any) -> np.ndarray | None:
        """The images at these rows of the data, or None where the data is a table."""
        if self.index.images is None:
            return None
        return self.store.read(self.index.images, "values")[0][np.asarray(samples)]

    def dataset(self) -> Dataset:
        """The data as the run read it. Format 1 does not say where its tables are."""
        views = {name: self.store.read(key, "values")[0] for name, key in self.index.views.items()}
        images = self.store.read(self.index.images, "values")[0] if self.index.images else None
        y, classes, groups, layout = map(self.stored.truth, ("y", "classes", "groups", "layout"))
        return Dataset(views, images, y, classes, groups, self.index.n_test, layout)

    def learner(self, name: str) -> Learner:
        """The built-in classifier type of this name, with the options that it had in the run."""
        settings = dict(self.index.learners[name])
        return learner(settings.pop("base"), **settings)

    def roster(self, cell: dict[str, Any]) -> Any:
        return self.index.rosters[cell["classifier"]][cell["ensemble"]]

    def key(self, cell: dict[str, Any], fit: Fit, fold: int = 0) -> str:
        return self.stored.keys[cell["repeat"], cell["train_size"], fit][fold]

    def fold_profiles(self, cell: dict[str, Any], fold: int, part: str) -> np.ndarray:
        keys = [self.key(cell, fit, fold) for fit in self.roster(cell).members]
        return np.stack([self.store.read(key, part)[0] for key in keys], axis=1)

    def combiner(self, cell: dict[str, Any]) -> Combiner:
        """The cell's rule, unfitted."""
        name = cell["combiner"]
        if (status := self._value("status", cell)) != DONE:
            raise NotApplicable(f"the cell of {name!r} on {cell['ensemble']!r} is {status}")
        if not (entry := self.index.rules[name]).builtin:
            raise NotApplicable(
                f"combiner {name!r} is your own code, so only its decisions are stored"
            )
        seed = self.index.seeds[cell["repeat"]]
        return combiner(entry.base, seed=seed, metric=self.metric, **entry.options)

    def cross_fit(self, cell: dict[str, Any], fold: int = 0) -> CrossFit:
        """The validation rows, as the cell's rule learnt from them."""
        split = self.stored.splits(cell["repeat"])[fold]
        profiles = self.fold_profiles(cell, fold, "validation")
        held, size = slice(len(profiles)), self.index.combiner_sizes[cell["combiner_size"]]
        extra = self._extras(cell, fold)[0]
        y, groups = split.y_validation[held], take(split.rule_groups, held)
        return CrossFit(profiles, y, size, groups, extra)

    def fitted(self, cell: dict[str, Any], fold: int = 0) -> Evaluation:
        """The cell's rule and decider as the run fitted them, and their predictions."""
        rule, test = self.combiner(cell), self.fold_profiles(cell, fold, "test")
        return evaluate(rule, self.cross_fit(cell, fold), test, self._extras(cell, fold)[1])

    def _extras(self, cell: dict[str, Any], fold: int) -> tuple[Extra, Extra]:
        if (need := self.combiner(cell).rule.needs) is None:
            return {}, {}
        if self.index.format_version == 1:
            raise NotApplicable(f"this run stored only the decisions of {cell['combiner']!r}")
        members, pairs, split = [], [], self.stored.splits(cell["repeat"])[fold]
        for fit in self.roster(cell).members:
            *member, held = self.store.read(self.key(cell, fit, fold), "inputs", "model", "pairs")
            if member[0] is None:
                raise NotApplicable(f"the inputs of member {fit.classifier!r} are not stored")
            members.append(Member(self.index.inputs[fit.inputs], *member))
            pairs.append(held)
        data, count = self.dataset(), len(self.fold_profiles(cell, fold, "validation"))

        def inputs(rows: np.ndarray) -> list[np.ndarray]:
            views = {name: view[rows] for name, view in data.views.items()}
            tables = tables_of(self.stored.truth("features"), views, take(data.images, rows))
            return [member.input(tables) for member in members]

        validation = extra_for(need, members, inputs(split.validation[:count]), pairs)
        return validation, extra_for(need, members, inputs(split.test))

    def _outcomes(self, cell: dict[str, Any]) -> dict[str, Outcome]:
        errors = {of: f"{of}_validation_error".removeprefix("combination_") for of in MODELS}
        done = [of for of, name in errors.items() if np.isfinite(self._value(name, cell))]
        return {of: self.outcome(of, cell) for of in done}

    def outcome(self, of: str, cell: dict[str, Any]) -> Outcome:
        if of != "combination":
            (fit,) = self.fits_of(of, cell)
            return self.single(cell["repeat"], cell["train_size"], fit).calibrated
        place = tuple(cell[dim] for dim in CELL[:4])
        batches = next(one for one in self.index.cells if one[:4] == place).batches
        name, size = cell["combiner"], cell["combiner_size"]
        batch = next(one for one in batches if name in one.combiners and size in one.sizes)
        names, outcomes, *_ = self.stored.combined(cell["repeat"], batch)
        assert outcomes is not None
        return outcomes[names.index(name)]

    @cached_property
    def _ids(self) -> np.ndarray | None:
        return None if self.index.ids is None else self.store.read(self.index.ids, "values")[0]

    def _repr_html_(self) -> str:
        from gridcomb.analysis.report.page import summary_html

        return summary_html(self)

    def _folds(self, cell: dict[str, Any]) -> range:
        return range(len(self.index.splits[cell["repeat"]]))

    def _coords(self, cell: dict[str, Any]) -> dict[str, Any]:
        members = [fit.name_in(cell["classifier"]) for fit in self.roster(cell).members]
        rows = self.stored.test(cell["repeat"]).rows
        return {"sample": rows, "member": members, "class": self.classes}

    def _array(self, name: str, cell: dict[str, Any], folds: list[np.ndarray]) -> xr.DataArray:
        import xarray as xr

        dims = ("sample", "member", "class") if folds[0].ndim == 3 else ("sample", "class")
        coords = {dim: self._coords(cell)[dim] for dim in dims}
        return xr.DataArray(np.concatenate(folds), coords | cell, dims, name)
