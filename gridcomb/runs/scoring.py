"""From stored decisions to the results Dataset. Only here do test labels meet predictions."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.analysis.significance import mcnemar
from gridcomb.combiners.diversity import MEASURES, diversity, oracle_error
from gridcomb.runs.decisions import Decided, Stored, best_on_validation, count, pooled, pooled_best
from gridcomb.runs.variables import (
    COORDINATES,
    DONE,
    FAILED,
    MISSING,
    TRACED,
    VARIABLES,
)
from gridcomb.store.folder import Damaged, Store
from gridcomb.store.index import Batch, Cell, Fit, Fitted, Index

if TYPE_CHECKING:
    import xarray as xr


def score(store: Store, index: Index, failed: Collection[str] = ()) -> "xr.Dataset":
    """Whatever the store holds of `index`. The artifacts in `failed` are known to be absent."""
    return _Scorer(store, index, failed).dataset()


class _Scorer:
    def __init__(self, store: Store, index: Index, failed: Collection[str]) -> None:
        self.stored, self.index, self.failed = Stored(store, index), index, failed
        self.present, self.missing = store.keys(), 0
        self.coords: dict[str, list[Any]] = {
            "repeat": list(range(len(index.splits))),
            "classifier": list(index.rosters),
            "train_size": index.train_sizes,
            "features": list(dict.fromkeys(fit.inputs for fit in index.members)),
            "inputs": list(index.inputs),
            "ensemble": list(next(iter(index.rosters.values()))),
            "combiner": list(index.rules),
            "combiner_size": list(index.combiner_sizes),
            "measure": list(MEASURES),
            "traced": list(TRACED),
        }
        self.at = {dim: {v: i for i, v in enumerate(vs)} for dim, vs in self.coords.items()}
        self.values = {
            name: self._blank(name) for name, v in VARIABLES.items() if "machine" not in v.dims
        }
        self.machines: dict[tuple[int, ...], dict[str, np.ndarray]] = {}

    def _blank(self, name: str) -> np.ndarray:
        dims, _, blank = VARIABLES[name]
        shape = [len(self.coords[dim]) for dim in dims]
        return np.full(shape, blank, object if isinstance(blank, str) else None)

    def dataset(self) -> "xr.Dataset":
        import xarray as xr

        def slab(item: Fitted | Cell) -> tuple[int, int]:
            return item.repeat, item.train_size

        cells = {key: list(group) for key, group in groupby(self.index.cells, slab)}
        for key, group in groupby(self.index.fits, slab):
            fits = {Fit(one.classifier, one.inputs): self._fit(one) for one in group}
            for cell in cells[key]:
                self._cell(cell, fits)
        self._derive()
        self._tabulate_machines()
        rules = self.index.rules.values()
        coords: dict[str, Any] = {dim: (dim, _array(one)) for dim, one in self.coords.items()}
        coords["family"] = "combiner", _array([rule.family for rule in rules])
        coords["trained"] = "combiner", np.array([rule.trained for rule in rules])
        attributes = {"fits_computed": 0, "fits_reused": 0, "failures": [], "missing": self.missing}
        return xr.Dataset(
            {n: (v.dims, self.values[n], {"long_name": v.long_name}) for n, v in VARIABLES.items()},
            {name: (*one, {"long_name": COORDINATES[name]}) for name, one in coords.items()},
            self.index.stamp() | attributes,
        )

    def _read(self, keys: Sequence[str], *fields: str) -> list[list[Any]] | None:
        """The fields of each fold's artifact, or None unless all are there."""
        with suppress(Damaged):
            if self.present.issuperset([*keys, self.index.truth]):
                return [self.stored.store.read(key, *fields) for key in keys]
        return None

    def _judged(self, repeat: int, keys: Sequence[str], found: Any) -> list[Decided] | None:
        with suppress(Damaged):
            if found is not None:
                return [self.stored.judge(repeat, k, one[0]) for k, one in enumerate(found)]
        self.missing += not any(key in self.failed for key in keys)
        return None

    def _where(self, item: Fitted | Cell, dim: str, value: str) -> tuple[int, ...]:
        at = self.at
        base = item.repeat, at["classifier"][item.classifier], at["train_size"][item.train_size]
        return *base, at[dim][value]

    def _fit(self, fitted: Fitted) -> list[Decided] | None:
        found = self._read(fitted.keys, "decisions", "seconds", "machines")
        folds = self._judged(fitted.repeat, fitted.keys, found)
        if folds is None or found is None:
            return None
        where = self._where(fitted, "inputs", fitted.inputs)
        self.values["fit_seconds"][where] = sum(seconds for _, seconds, _ in found)
        if machines := found[0][2]:
            self.machines[where] = machines
        if Fit(fitted.classifier, fitted.inputs) in self.index.members:
            self._errors("member_", self._where(fitted, "features", fitted.inputs), pooled(folds))
        if not self.values["test_samples"][fitted.repeat]:
            rows = self.stored.test_rows(fitted.repeat)
            self.values["test_samples"][fitted.repeat] = len(np.unique(rows))
        return folds

    def _errors(self, prefix: str, where: Any, decided: Decided) -> None:
        for name, right in ("error", decided.right), ("validation_error", decided[2]):
            self.values[prefix + name][where] = count(~right) / right.shape[-1]

    def _cell(self, cell: Cell, fits: dict[Fit, Any]) -> None:
        roster, values = self.index.rosters[cell.classifier][cell.ensemble], self.values
        where = self._where(cell, "ensemble", cell.ensemble)
        members, joints = ([fits[fit] for fit in some] for some in (roster.members, roster.joints))
        rivals = {}
        if joints and all(joints):
            rivals["joint_"] = pooled_best(joints)
            self._errors("joint_", where, rivals["joint_"])
        if all(members):
            rivals[""] = pooled_best(members)
            self._errors("best_member_", where, rivals[""])
            best = roster.members[Counter(best_on_validation(members)).most_common(1)[0][0]]
            values["best_member"][where] = best.name_in(cell.classifier)
            right = np.stack([pooled(member).right for member in members], axis=1)
            values["mean_member_error"][where] = np.mean(~right)
            values["oracle_error"][where] = oracle_error(right)
            values["diversity"][where] = list(diversity(right).values())
        seconds = [self._batch(cell.repeat, where, batch, rivals) for batch in cell.batches]
        values["combiner_seconds"][where] = sum(seconds)

    def _batch(
        self, repeat: int, cell: tuple[int, ...], batch: Batch, rivals: dict[str, Decided]
    ) -> float:
        rules = np.array([self.at["combiner"][name] for name in batch.combiners])
        sizes = np.array([self.at["combiner_size"][size] for size in batch.sizes])
        found = self._read(batch.keys, "decisions", "applicable", "seconds")
        folds = self._judged(repeat, batch.keys, found)
        if folds is None or found is None:
            status = FAILED if any(key in self.failed for key in batch.keys) else MISSING
            self.values["status"][cell][rules[:, None], sizes] = status
            return 0.0
        applies = np.all([applicable for _, applicable, _ in found], axis=0)
        where: Any = *cell, rules[applies], sizes[:, None]
        decided = pooled(folds)
        if not applies.all():
            decided = Decided(*(part[applies] for part in decided))
        self.values["status"][where] = DONE
        self._errors("", where, decided)
        # Bootstrap draws test a sample several times, which is no new evidence.
        distinct = self.values["test_samples"][repeat] / decided.right.shape[-1]
        for prefix, rival in rivals.items():
            wins = count(decided.right & ~rival.right)
            losses = wins + count(rival.right) - count(decided.right)
            self.values[prefix + "wins"][where] = np.rint(distinct * wins)
            self.values[prefix + "losses"][where] = np.rint(distinct * losses)
        return float(sum(seconds for *_, seconds in found))

    def _derive(self) -> None:
        values = self.values
        best, joint = (values[f"{of}_error"][..., None, None] for of in ("best_member", "joint"))
        values["gain"], values["joint_gain"] = best - values["error"], joint - values["error"]
        # A perfect member leaves nothing to gain: count a loss against one test sample.
        least = 1 / np.maximum(values["test_samples"], 1).reshape(-1, *[1] * 5)
        values["relative_gain"] = values["gain"] / np.where(best == 0, least, best)
        for prefix in "", "joint_":
            values[prefix + "p_value"] = mcnemar(values[prefix + "wins"], values[prefix + "losses"])
        values["labels_used"][:] = self.index.labels_used

    def _tabulate_machines(self) -> None:
        shapes = [one["traces"].shape[:2] for one in self.machines.values()]
        machines, steps = np.max([(1, 1), *shapes], axis=0)
        self.coords |= {"machine": list(range(machines)), "step": list(range(steps))}
        self.values |= {name: self._blank(name) for name in VARIABLES if name not in self.values}
        for where, one in self.machines.items():
            some, length = slice(len(one["support"])), one["traces"].shape[1]
            self.values["sigma"][where][some], self.values["C"][where][some] = one["parameters"].T
            self.values["support_vectors"][where][some] = one["support"]
            self.values["trace"][where][some, :length] = one["traces"]


def _array(values: list[Any]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None)
