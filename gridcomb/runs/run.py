"""`open_run`: what a run decided for each sample."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.combiners.combiner import Combiner
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.table import combiner
from gridcomb.errors import InputError, NotApplicable
from gridcomb.metrics.choice import best
from gridcomb.runs.decisions import Decided, Stored, pooled, pooled_best
from gridcomb.runs.results import open_results
from gridcomb.runs.variables import CELL, DONE
from gridcomb.store.folder import INDEX, RESULTS, Damaged, Store
from gridcomb.store.index import Fit, Index

if TYPE_CHECKING:
    import xarray as xr

T = TypeVar("T")


def store_of(folder: str | os.PathLike[str]) -> Store:
    """A run may also be named by its results."""
    return Store(Store(folder).address.removesuffix(f"/{RESULTS}"))


def open_run(folder: str | os.PathLike[str]) -> "Run":
    """A run's results, and the predictions and profiles behind them."""
    return Run(store_of(folder))


def analyse(
    folder: str | os.PathLike[str],
    analysis: Callable[[Any], T],
    results: "xr.Dataset | None" = None,
) -> T:
    """`analysis` of the run, or of its results alone where its artifacts are gone."""
    results = open_results(folder) if results is None else results
    if INDEX in (store := store_of(folder)).names():
        with suppress(Damaged):
            return analysis(Run(store, results))
    return analysis(results)


class Run:
    """Methods take a cell's coordinates as keywords, as `Run.choose` does."""

    def __init__(self, store: Store, results: "xr.Dataset | None" = None) -> None:
        self.store, self.index, self._results = store, Index.read(store), results
        self.stored = Stored(store, self.index)
        self._fit = lru_cache(64)(self.stored.fit)  # neighbouring cells share their members

    @cached_property
    def results(self) -> "xr.Dataset":
        return open_results(self.store.address) if self._results is None else self._results

    @property
    def classes(self) -> np.ndarray:
        return self.stored.truth("classes")

    def choose(self, **coordinates: Any) -> dict[str, Any]:
        """The cell with the lowest validation error among those with these coordinates.

        Unless given, `repeat` is 0 and `train_size` the largest. Test error plays no part.
        """
        wanted = {"repeat": 0, "train_size": self.index.train_sizes[-1]}
        wanted |= {dim: value for dim, value in coordinates.items() if value is not None}
        for dim, value in wanted.items():
            if dim not in CELL:
                raise InputError(f"a cell has no {dim!r}; it has {', '.join(CELL)}")
            if value not in (valid := self._axes[dim]):
                listed = ", ".join(map(str, valid[:12])) + ", ..." * (len(valid) > 12)
                raise InputError(f"this run has no {dim} {value!r}; it has {listed}")
        axes = {
            dim: [v for v in values if v == wanted.get(dim, v)]
            for dim, values in self._axes.items()
        }
        errors = self._values("validation_error", axes)
        # Cells with no combination come last, in the order of their best members.
        members = self._values("best_member_validation_error", axes)[..., None, None]
        errors = np.where(np.isnan(errors), 2 + np.nan_to_num(members, nan=2), errors)
        place = np.unravel_index(best(errors.ravel()), errors.shape)
        return {dim: axes[dim][k] for dim, k in zip(CELL, place, strict=True)}

    @cached_property
    def _axes(self) -> dict[str, list[Any]]:
        return {dim: self.results[dim].values.tolist() for dim in CELL}

    def _values(self, name: str, axes: dict[str, list[Any]]) -> np.ndarray:
        """As `sel`, which is too slow for the hundreds of cells that a report opens."""
        variable = self.results.variables[name]
        places = ([self._axes[dim].index(v) for v in axes[dim]] for dim in CELL[: variable.ndim])
        return variable.values[np.ix_(*places)]

    def _has(self, name: str, cell: dict[str, Any]) -> bool:
        return bool(np.isfinite(self._values(name, {dim: [v] for dim, v in cell.items()})).all())

    def predictions(self, **coordinates: Any) -> "xr.Dataset":
        """Labels for each test `sample`, which is its row in the data.

        `truth`; `members`, by member; `best_member` and `joint`, chosen on validation;
        `combination`; and `group`. All but the first are there only where the run has them.
        A bootstrap lists a sample once for each draw that tested it.
        """
        import xarray as xr

        cell = self.choose(**coordinates)
        repeat, size, roster = cell["repeat"], cell["train_size"], self.roster(cell)
        rows = self.stored.test_rows(repeat)
        found: dict[str, Any] = {"truth": ("sample", self.stored.truth("y")[rows])}
        if self._has("best_member_error", cell):
            members = [self._fit(repeat, size, fit) for fit in roster.members]
            found["members"] = ("sample", "member"), np.stack([pooled(m).test for m in members], 1)
            found["best_member"] = "sample", pooled_best(members).test
        if self._has("joint_error", cell):
            joints = [self._fit(repeat, size, fit) for fit in roster.joints]
            found["joint"] = "sample", pooled_best(joints).test
        if self._has("error", cell):
            found["combination"] = "sample", self._combination(cell).test
        found = {name: (dims, self.classes[labels]) for name, (dims, labels) in found.items()}
        if (groups := self.stored.truth("groups")) is not None:
            found["group"] = "sample", groups[rows]
        return xr.Dataset(found, self._coords(cell, rows) | cell)

    def profiles(self, **coordinates: Any) -> "xr.DataArray":
        """The members' class probabilities on the test set, (sample, member, class)."""
        import xarray as xr

        cell = self.choose(**coordinates)
        folds = range(len(self.index.splits[cell["repeat"]]))
        values = np.concatenate([self.fold_profiles(cell, fold, "test") for fold in folds])
        coords = self._coords(cell, self.stored.test_rows(cell["repeat"]))
        return xr.DataArray(values, coords | cell, ("sample", "member", "class"), "profiles")

    def supports(self, **coordinates: Any) -> "xr.DataArray":
        """The combination's supports on the test set, (sample, class). Built-in rules only."""
        cell = self.choose(**coordinates)
        profiles = self.profiles(**cell)
        if (status := self.results.status.sel(cell).item()) != DONE:
            raise NotApplicable(
                f"the cell of {cell['combiner']!r} on {cell['ensemble']!r} is {status}"
            )
        size, values = self.index.combiner_sizes[cell["combiner_size"]], []
        with one_blas_thread():
            for fold, split in enumerate(self.stored.splits(cell["repeat"])):
                held = self.fold_profiles(cell, fold, "validation")[:size]
                rule = self._combiner(cell).fit(held, split.y_validation[: len(held)])
                values.append(rule.supports(self.fold_profiles(cell, fold, "test")))
        return (
            profiles.isel(member=0, drop=True).copy(data=np.concatenate(values)).rename("supports")
        )

    def images(self, samples: Any) -> np.ndarray | None:
        """The images at these rows of the data, or None where the data is a table."""
        if self.index.images is None:
            return None
        return self.store.read(self.index.images, "values")[0][np.asarray(samples)]

    def roster(self, cell: dict[str, Any]) -> Any:
        return self.index.rosters[cell["classifier"]][cell["ensemble"]]

    def key(self, cell: dict[str, Any], fit: Fit, fold: int = 0) -> str:
        return self.stored.keys[cell["repeat"], cell["train_size"], fit][fold]

    def fold_profiles(self, cell: dict[str, Any], fold: int, part: str) -> np.ndarray:
        keys = [self.key(cell, fit, fold) for fit in self.roster(cell).members]
        return np.stack([self.store.read(key, part)[0] for key in keys], axis=1)

    def fitted_combiner(self, cell: dict[str, Any], fold: int = 0) -> tuple[Combiner, np.ndarray]:
        """The cell's combiner as the run fitted it, and its out-of-fold validation supports."""
        rule, split = self._combiner(cell), self.stored.splits(cell["repeat"])[fold]
        profiles = self.fold_profiles(cell, fold, "validation").astype(float)
        held, size = slice(len(profiles)), self.index.combiner_sizes[cell["combiner_size"]]
        groups = None if split.groups is None else split.groups[held]
        rule.state, supports = CrossFit(profiles, split.y_validation[held], size, groups).run(rule)
        return rule, supports

    def _combiner(self, cell: dict[str, Any]) -> Combiner:
        name = cell["combiner"]
        if not (entry := self.index.rules[name]).builtin or entry.family == "pairwise":
            kind = "pools machines, not profiles" if entry.builtin else "is your own code"
            raise NotApplicable(f"combiner {name!r} {kind}, so only its decisions are stored")
        return combiner(entry.base, seed=self.index.seeds[cell["repeat"]], **entry.options)

    def _combination(self, cell: dict[str, Any]) -> Decided:
        place = tuple(cell[dim] for dim in CELL[:4])
        batches = next(one for one in self.index.cells if one[:4] == place).batches
        name, size = cell["combiner"], cell["combiner_size"]
        batch = next(one for one in batches if name in one.combiners and size in one.sizes)
        rows = (self.store.read(k, "decisions")[0][batch.combiners.index(name)] for k in batch.keys)
        return pooled([self.stored.judge(cell["repeat"], *pair) for pair in enumerate(rows)])

    def _coords(self, cell: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
        members = [fit.name_in(cell["classifier"]) for fit in self.roster(cell).members]
        return {"sample": rows, "member": members, "class": self.classes}
