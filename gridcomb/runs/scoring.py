"""From stored outcomes to the results Dataset."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.analysis.significance import flip_test, mcnemar
from gridcomb.combiners.diversity import MEASURES, diversity, oracle_error
from gridcomb.combiners.table import PREFERRED
from gridcomb.metrics.choice import best, unit_sums
from gridcomb.metrics.table import ERROR, METRICS
from gridcomb.runs import format1
from gridcomb.runs.machines import tabulate_machines
from gridcomb.runs.outcomes import Outcome
from gridcomb.runs.selection import Selection
from gridcomb.runs.stored import Combined, Single, Stored
from gridcomb.runs.variables import (
    COORDINATES,
    DONE,
    FAILED,
    MISSING,
    RIVALS,
    TEST_SET_VARIABLES,
    TRACED,
    VARIABLES,
)
from gridcomb.store.folder import Damaged, Store
from gridcomb.store.index import Cell, Fit, Fitted, Index, RuleBatch

if TYPE_CHECKING:
    import xarray as xr


def score(store: Store, index: Index, failed: Collection[str] = ()) -> xr.Dataset:
    """Whatever the store holds of `index`. The artifacts in `failed` are known to be absent."""
    results = _Scorer(store, index, failed).dataset()
    return format1.with_facts(results) if index.format_version == 1 else results


class _Scorer:
    def __init__(self, store: Store, index: Index, failed: Collection[str]) -> None:
        self.stored, self.index, self.failed = Stored(store, index), index, failed
        self.present, self.missing, self.metric = store.keys(), 0, self.stored.metric
        self.coords: dict[str, list[Any]] = {
            "repeat": list(range(len(index.splits))),
            "classifier": list(index.rosters),
            "train_size": index.train_sizes,
            "features": list(dict.fromkeys(fit.inputs for fit in index.members)),
            "inputs": list(index.inputs),
            "member": [fit.name for fit in index.members],
            "ensemble": list(next(iter(index.rosters.values()))),
            "combiner": list(index.rules),
            "combiner_size": list(index.combiner_sizes),
            "metric": list(METRICS),
            "measure": list(MEASURES),
            "traced": list(TRACED),
        }
        self.variables = VARIABLES
        if index.test_sets:
            self.coords["test_set"] = list(index.test_sets)
            self.variables = VARIABLES | TEST_SET_VARIABLES
        self.at = {dim: {v: i for i, v in enumerate(vs)} for dim, vs in self.coords.items()}
        self.sizes = {dim: len(values) for dim, values in self.coords.items()}
        self.values = {
            name: one.filled(self.sizes)[1]
            for name, one in self.variables.items()
            if "machine" not in one.dims
        }
        self.machines: dict[tuple[int, ...], dict[str, np.ndarray]] = {}

    def dataset(self) -> xr.Dataset:
        import xarray as xr

        def slab(item: Fitted | Cell) -> tuple[int, int]:
            return item.repeat, item.train_size

        cells = {key: list(group) for key, group in groupby(self.index.cells, slab)}
        for key, group in groupby(self.index.fits, slab):
            fits = {Fit(one.classifier, one.inputs): self._fit(one) for one in group}
            selection, done = None, [one for one in fits.values() if one is not None]
            if done:
                validation = self.stored.validation(key[0], done[0].counts)
                selection = Selection(self.values, self.metric, validation)
            for cell in cells[key]:
                self._cell(cell, fits, selection)
            if selection:
                selection.finish(len(done))
        self._derive()
        machine_coords, machine_values = tabulate_machines(self.machines, self.sizes)
        self.coords |= machine_coords
        self.values |= machine_values
        rules = self.index.rules.values()
        coords: dict[str, Any] = {dim: (dim, _array(one)) for dim, one in self.coords.items()}
        coords["family"] = "combiner", _array([rule.family for rule in rules])
        coords["trained"] = "combiner", np.array([rule.trained for rule in rules])
        attributes = {"fits_computed": 0, "fits_reused": 0, "failures": [], "missing": self.missing}
        return xr.Dataset(
            {
                n: (v.dims, self.values[n], {"long_name": v.long_name})
                for n, v in self.variables.items()
            },
            {name: (*one, {"long_name": COORDINATES[name]}) for name, one in coords.items()},
            self.index.stamp() | attributes,
        )

    def _read[T](self, keys: Sequence[str], read: Callable[[], T]) -> T | None:
        """None unless all the artifacts are there."""
        with suppress(Damaged):
            if self.present.issuperset([*keys, self.index.truth]):
                return read()
        self.missing += not any(key in self.failed for key in keys)
        return None

    def _where(self, item: Fitted | Cell, dim: str, value: str) -> tuple[int, ...]:
        at = self.at
        base = item.repeat, at["classifier"][item.classifier], at["train_size"][item.train_size]
        return *base, at[dim][value]

    def _fit(self, fitted: Fitted) -> Single | None:
        fit, repeat = Fit(fitted.classifier, fitted.inputs), fitted.repeat

        def read() -> tuple[Single, list[list[Any]]]:
            more = [self.stored.store.read(key, "seconds", "machines") for key in fitted.keys]
            return self.stored.single(repeat, fitted.train_size, fit), more

        if (found := self._read(fitted.keys, read)) is None:
            return None
        (single, more), where = found, self._where(fitted, "inputs", fitted.inputs)
        self.values["fit_seconds"][where] = sum(seconds for seconds, _ in more)
        if machines := more[0][1]:
            self.machines[where] = machines
        if fit.name in self.at["member"]:
            where = self._where(fitted, "features", fitted.inputs)
            self._record("member_", where, single.given, single.counts)
        self.values["test_samples"][repeat] = len(np.unique(self.stored.test(repeat).rows))
        return single

    def _record(self, prefix: str, where: Any, outcome: Outcome, counts: tuple[int, ...]) -> None:
        y = self.stored.validation(where[0], counts).y
        self.values[prefix + "score"][where] = outcome.scores
        self.values[prefix + "error"][where] = outcome.scores[..., self.at["metric"]["error"]]
        if outcome.test_set_scores is not None:
            self.values[prefix + "test_set_score"][where] = outcome.test_set_scores
        self.values[prefix + "validation_score"][where] = outcome.validation_score
        self.values[prefix + "validation_error"][where] = _count(outcome.validation != y) / len(y)

    def _cell(self, cell: Cell, fits: dict[Fit, Any], selection: Selection | None) -> None:
        roster, values = self.index.rosters[cell.classifier][cell.ensemble], self.values
        where, rivals = self._where(cell, "ensemble", cell.ensemble), {}
        for of, listed in ("best_member", roster.members), ("joint", roster.joints):
            if not selection or not listed or not all(fits[fit] for fit in listed):
                continue
            scores = np.array([fits[fit].calibrated.validation_score for fit in listed])
            fit = listed[int(best(self.metric.flipped(scores)))]
            _, rivals[of], counts = fits[fit]
            self._record(f"{of}_", where, rivals[of], counts)
            values[f"{of}_classifier"][where] = fit.classifier
            y = self.stored.validation(cell.repeat, counts).y
            selection.add_single(of, where, rivals[of].losses("validation", y, self.metric))
            if of == "joint":
                values["joint_is_member"][where] = fit in roster.members
            else:
                values["best_member"][where] = fit.name_in(cell.classifier)
                values["best_member_inputs"][where] = fit.inputs
        if rivals and self.stored.test(cell.repeat).y.min() < 0:  # no test labels
            rivals = {}
        if "best_member" in rivals:
            said = np.stack([fits[fit].given.test for fit in roster.members], axis=1)
            right = said == self.stored.test(cell.repeat).y[:, None]
            values["mean_member_error"][where] = np.mean(~right)
            values["oracle_error"][where] = oracle_error(right)
            values["diversity"][where] = list(diversity(right).values())
        batches = [(batch, self._batch(cell, where, batch, rivals)) for batch in cell.batches]
        done = [(batch, found) for batch, found in batches if found is not None]
        values["combiner_seconds"][where] = sum(found.seconds for _, found in done)
        if selection:
            self._select(cell, where, [(b, found) for b, found in done if found.names], selection)

    def _batch(
        self, cell: Cell, ensemble: tuple[int, ...], batch: RuleBatch, rivals: dict[str, Outcome]
    ) -> Combined | None:
        sizes = np.array([self.at["combiner_size"][size] for size in batch.sizes])[:, None]
        keys = [*batch.keys, *self.index.splits[cell.repeat]]
        found = self._read(keys, lambda: self.stored.combined(cell.repeat, batch))
        names = batch.combiners if found is None else found.names
        where: Any = *ensemble, np.array([self.at["combiner"][n] for n in names], int), sizes
        if found is None:
            failed = any(key in self.failed for key in batch.keys)
            self.values["status"][where] = FAILED if failed else MISSING
        elif names and found.outcomes is not None:
            self.values["status"][where] = DONE
            self._record("", where, found.outcomes, found.counts)
            for of, rival in rivals.items():
                self._test(RIVALS[of], where, found.outcomes, rival)
            roster = self.index.rosters[cell.classifier][cell.ensemble]
            members = [self.at["member"][fit.name] for fit in roster.members]
            for rule, weights in zip(where[-2], found.weights, strict=True):
                if weights is not None:
                    self.values["weight"][ensemble][rule, sizes, members] = weights
        return found

    def _test(self, prefix: str, where: Any, ours: Outcome, rival: Outcome) -> None:
        _, y, units = self.stored.test(where[0])
        right, rival_right = ours.test == y, rival.test == y
        wins = _count(right & ~rival_right)
        # Bootstrap draws test a sample several times, which is no new evidence.
        distinct = self.values["test_samples"][where[0]] / len(y)
        counts = np.rint(distinct * np.array([wins, wins + _count(rival_right) - _count(right)]))
        self.values[prefix + "wins"][where], self.values[prefix + "losses"][where] = counts
        if self.metric == ERROR and (units is None or self.stored.truth("groups") is None):
            p = mcnemar(*counts)
        else:
            leads = rival.losses("test", y, self.metric) - ours.losses("test", y, self.metric)
            p = flip_test(unit_sums(leads, units))
        self.values[prefix + "p_value"][where] = p

    def _select(
        self,
        cell: Cell,
        where: tuple[int, ...],
        batches: list[tuple[RuleBatch, Combined]],
        selection: Selection,
    ) -> None:
        """Also names, for each rule, the first that decides just as it does."""
        if not batches:
            return
        y = self.stored.validation(cell.repeat, batches[0][1].counts).y
        listed: list[tuple[int, list[int], Any]] = [
            (self.at["combiner"][name], [self.at["combiner_size"][n] for n in batch.sizes], outcome)
            for batch, found in batches
            for name, outcome in zip(found.names, found.outcomes, strict=False)  # type: ignore[call-overload]
        ]
        names, rules, first = self.coords["combiner"], [], dict[bytes, str]()

        def preference(item: tuple[int, list[int], Any]) -> tuple[int, ...]:
            entry = self.index.rules[names[item[0]]]
            place = PREFERRED.index(entry.base) if entry.base in PREFERRED else len(PREFERRED)
            return place, item[0], -max(item[1])

        listed.sort(key=preference)
        for rule, sizes, outcome in listed:
            rules.append(((rule, sizes), losses := outcome.losses("validation", y, self.metric)))
            said = (
                (outcome.validation, outcome.test)
                if outcome.validation_losses is None
                else (losses,)
            )
            twin = first.setdefault(b"".join(part.tobytes() for part in said), names[rule])
            self.values["decides_as"][where][rule, sizes] = twin
        preferred = 0 if preference(listed[0])[0] < len(PREFERRED) else None
        members = len(self.index.rosters[cell.classifier][cell.ensemble].members)
        selection.add_rules(where, members, rules, preferred)

    def _derive(self) -> None:
        values, asked = self.values, self.at["metric"][self.metric.name]
        ours, member, joint = (
            self.metric.flipped(values[f"{of}score"][..., asked])
            for of in ("", "best_member_", "joint_")
        )
        member, joint = member[..., None, None], joint[..., None, None]
        values["gain"], values["joint_gain"] = member - ours, joint - ours
        # A perfect member leaves nothing to gain: count a loss against one test sample.
        least = 1 / np.maximum(values["test_samples"], 1).reshape(-1, *[1] * 5)
        values["relative_gain"] = values["gain"] / np.where(member == 0, least, member)
        values["labels_used"][:] = self.index.labels_used


def _count(mask: np.ndarray) -> np.ndarray:
    """Trues along the last axis; NumPy counts fast only without an axis."""
    return np.reshape([np.count_nonzero(row) for row in np.atleast_2d(mask)], mask.shape[:-1])


def _array(values: list[Any]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None)
