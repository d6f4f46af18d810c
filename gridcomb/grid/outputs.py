"""`open_run`: what a run decided for each sample."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.combiners.combiner import Combiner
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.combiners.table import combiner
from gridcomb.errors import InputError, NotApplicable
from gridcomb.grid.decisions import Decided, Stored, pooled, pooled_best
from gridcomb.grid.index import Fit, Index
from gridcomb.grid.results import open_results
from gridcomb.grid.store import Store
from gridcomb.grid.variables import CELL

if TYPE_CHECKING:
    import xarray as xr


def open_run(folder: str | os.PathLike[str]) -> "Run":
    """A run's results, and the predictions and profiles behind them."""
    return Run(Store(folder))


class Run:
    """Methods take a cell's coordinates as keywords, as `Run.choose` does."""

    def __init__(self, store: Store) -> None:
        self.store, self.index = store, Index.read(store)
        self.stored = Stored(store, self.index)

    @cached_property
    def results(self) -> "xr.Dataset":
        return open_results(self.store.address)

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
            if value not in (valid := self.results[dim].values.tolist()):
                listed = ", ".join(map(str, valid[:12])) + ", ..." * (len(valid) > 12)
                raise InputError(f"this run has no {dim} {value!r}; it has {listed}")
        errors = self.results.validation_error.sel({dim: [v] for dim, v in wanted.items()})
        best = np.unravel_index(errors.fillna(np.inf).values.argmin(), errors.shape)
        return {dim: errors[dim].values.tolist()[k] for dim, k in zip(CELL, best, strict=True)}

    def predictions(self, **coordinates: Any) -> "xr.Dataset":
        """Labels for each test `sample`, which is its row in the data.

        `truth`; `members`, by member; `best_member` and `joint`, chosen on validation; and
        `combination`. `joint`, `combination` and `group` are there only where the run has them.
        """
        import xarray as xr

        cell = self.choose(**coordinates)
        repeat, size, roster = cell["repeat"], cell["train_size"], self.roster(cell)
        members = [self.stored.fit(repeat, size, fit) for fit in roster.members]
        rows = self.stored.test_rows(repeat)
        labels = {"truth": self.stored.truth("y")[rows], "best_member": pooled_best(members).test}
        if np.isfinite(self.results.sel(cell).joint_error):
            joints = [self.stored.fit(repeat, size, fit) for fit in roster.joints]
            labels["joint"] = pooled_best(joints).test
        if np.isfinite(self.results.sel(cell).error):
            labels["combination"] = self._combination(cell).test
        found: dict[str, Any] = {name: ("sample", self.classes[v]) for name, v in labels.items()}
        each = np.stack([pooled(member).test for member in members], axis=1)
        found["members"] = ("sample", "member"), self.classes[each]
        if (groups := self.stored.truth("groups")) is not None:
            found["group"] = "sample", groups[rows]
        return xr.Dataset(found, self._coords(cell, rows) | cell)

    def profiles(self, **coordinates: Any) -> "xr.DataArray":
        """The members' class probabilities on the test set, (sample, member, class)."""
        import xarray as xr

        cell = self.choose(**coordinates)
        folds = range(len(self.index.parts[cell["repeat"]]))
        values = np.concatenate([self.fold_profiles(cell, fold, "test") for fold in folds])
        coords = self._coords(cell, self.stored.test_rows(cell["repeat"]))
        return xr.DataArray(values, coords | cell, ("sample", "member", "class"), "profiles")

    def supports(self, **coordinates: Any) -> "xr.DataArray":
        """The combination's supports on the test set, (sample, class). Built-in rules only."""
        cell = self.choose(**coordinates)
        profiles = self.profiles(**cell)
        values = [
            self.fitted_combiner(cell, fold)[0].supports(self.fold_profiles(cell, fold, "test"))
            for fold in range(len(self.index.parts[cell["repeat"]]))
        ]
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
        name, parts = cell["combiner"], self.stored.parts(cell["repeat"])[fold]
        if not (entry := self.index.rules[name]).builtin or entry.family == "pairwise":
            kind = "pools machines, not profiles" if entry.builtin else "is your own code"
            raise NotApplicable(f"combiner {name!r} {kind}, so only its decisions are stored")
        rule = combiner(entry.base, seed=self.index.seeds[cell["repeat"]], **entry.options)
        profiles = self.fold_profiles(cell, fold, "validation").astype(float)
        held, size = slice(len(profiles)), self.index.combiner_sizes[cell["combiner_size"]]
        groups = None if parts.groups is None else parts.groups[held]
        rule.state, supports = CrossFit(profiles, parts.y_validation[held], size, groups).run(rule)
        return rule, supports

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
