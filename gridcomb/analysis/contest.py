"""The combination that validation chooses, and the single classifiers that it must beat.

A rival is the best of *any* ensemble, or leaving out a strong member would count as gain. Each
of the three is one model in all repeats, so that its figures are its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.choice import CELL, MODELS, choices, prefix_of, values_of
from gridcomb.analysis.outputs import Outputs, outputs_of
from gridcomb.analysis.source import ResultsOrRun, fact, own_outputs, results_of, run_of
from gridcomb.analysis.text import listed

RIVALS = {"best_member": "", "joint": "joint_"}  # with the prefixes of their gains and tests
Cell = dict[str, Any]


@dataclass
class Contender:
    kind: str
    cell: Cell
    name: str
    fit: tuple[str, str] | None  # a single classifier's type and inputs
    # By repeat. A member has no cell in a repeat in which it is no ensemble's best.
    cells: dict[int, Cell | None]


class Contest:
    """Among the cells that `only` leaves. Figures are looked up in all of the source's."""

    def __init__(self, source: ResultsOrRun, only: dict[str, Any] | None = None) -> None:
        self.run, self.whole = run_of(source), results_of(source)
        self.results = results_of(source, only)
        self.axes = {dim: self.whole[dim].values.tolist() for dim in (*CELL, "features", "metric")}
        self.asked = self.axes["metric"].index(self.whole.attrs["metric"])
        self.sizes: list[int] = self.results.train_size.values.tolist()
        self.choices = [choices(self.results, k) for k in range(len(self.sizes))]
        self.contenders = [
            self._alike({kind: self._contender(kind, one.cell) for kind, one in found.items()})
            for found in self.choices
        ]
        self._outputs: dict[int, list[Outputs]] = {}

    def value(self, name: str, cell: Cell) -> Any:
        """As `sel`, but quicker."""
        dims = [dim for dim in self.axes if dim in self.whole.variables[name].dims and dim in cell]
        return values_of(self.whole, name)[tuple(self.axes[d].index(cell[d]) for d in dims)]

    def figures(self, one: Contender, name: str) -> np.ndarray:
        """A variable of its own, such as "score" or "validation_error", in each of its repeats."""
        found = []
        for k, (repeat, cell) in enumerate(one.cells.items()):
            if cell is not None:
                found.append(self.value(prefix_of(one.kind) + name, cell))
            elif self.run is not None and name == "score":
                found.append(self.outputs(one)[k].scores)
            else:
                found.append(self.as_given(one, repeat, name))
        return np.array(found)

    def as_given(self, one: Contender, repeat: int, name: str = "score") -> Any:
        """A member's figure before calibration."""
        classifier, features = one.fit or ("", "")
        if classifier not in self.axes["classifier"]:
            return np.nan * self.value(f"best_member_{name}", one.cell)
        where = {"repeat": repeat, "classifier": classifier, "features": features}
        return self.value(f"member_{name}", one.cell | where)

    def outputs(self, one: Contender) -> list[Outputs]:
        """For each of its repeats. Only a run has them."""
        assert self.run is not None
        if id(one) not in self._outputs:
            self._outputs[id(one)] = [
                outputs_of(self.run, one.kind, cell or one.cell | {"repeat": repeat}, one.fit)
                for repeat, cell in one.cells.items()
            ]
        return self._outputs[id(one)]

    def means(self, name: str = "score") -> np.ndarray:
        """Over repeats: (model, train_size), and for "score", then the metric."""
        more = [len(self.axes["metric"])] if name == "score" else []
        means = np.full((len(MODELS), len(self.sizes), *more), np.nan)
        for k, found in enumerate(self.contenders):
            for kind, one in found.items():
                means[MODELS.index(kind), k] = self.figures(one, name).mean(axis=0)
        return means

    def scores(self) -> xr.DataArray:
        """Test scores in the run's metric, (model, train_size)."""
        coords = [("model", list(MODELS)), self.results.train_size.reset_coords(drop=True)]
        return xr.DataArray(self.means()[..., self.asked], coords)

    def _contender(self, kind: str, cell: Cell) -> Contender:
        repeats = self.results["repeat"].values.tolist()
        if kind == "combination":
            each = {repeat: cell | {"repeat": repeat} for repeat in repeats}
            done = {r: one for r, one in each.items() if self.value("status", one) == "done"}
            return Contender(kind, cell, combination_name(self.whole, cell), None, dict(done))
        fit = self.fit_in(kind, cell)
        cells = {repeat: self._cell_of(kind, fit, cell | {"repeat": repeat}) for repeat in repeats}
        one = Contender(kind, cell, single_name(self.whole, kind, *fit), fit, cells)
        for repeat in [repeat for repeat in repeats if cells[repeat] is None]:
            if kind == "joint" or np.isnan(self.as_given(one, repeat, "validation_score")):
                del cells[repeat]
        return one

    def fit_in(self, kind: str, cell: Cell) -> tuple[str, str]:
        inputs = cell["ensemble"] if kind == "joint" else self.value("best_member_inputs", cell)
        return self.value(f"{kind}_classifier", cell), inputs

    def _cell_of(self, kind: str, fit: tuple[str, str], near: Cell) -> Cell | None:
        """A cell of the same repeat and size whose best member or joint classifier is `fit`."""
        ensembles = [near["ensemble"], *(() if kind == "joint" else self.axes["ensemble"])]
        for classifier in dict.fromkeys([near["classifier"], *self.axes["classifier"]]):
            for ensemble in ensembles:
                cell = near | {"classifier": classifier, "ensemble": ensemble}
                done = np.isfinite(self.value(f"{kind}_validation_score", cell))
                if done and self.fit_in(kind, cell) == fit:
                    return cell
        return None

    @staticmethod
    def _alike(found: dict[str, Contender]) -> dict[str, Contender]:
        """In an unfinished run, means over different repeats could not be compared."""
        if found and (shared := set.intersection(*(set(one.cells) for one in found.values()))):
            for one in found.values():
                one.cells = {repeat: one.cells[repeat] for repeat in sorted(shared)}
            return found
        return dict(list(found.items())[:1])


def combination_name(results: xr.Dataset, cell: Cell) -> str:
    types = fact(results, "pools")[cell["classifier"]]
    sets = fact(results, "ensembles")[cell["ensemble"]]
    # Bagged members and subspaces have inputs of their own, which no ensemble lists.
    own = ~np.isin(results.features.values, list(_feature_sets(results)))
    fitted = np.isfinite(values_of(results, "member_validation_score"))[..., own].any(
        axis=(0, 2, 3)
    )
    copied = results.classifier.values[fitted].tolist()
    names = [f"copies of {kind}" if kind in copied else kind for kind in types]
    return f"“{cell['combiner']}” of {_on(results, listed(names), sets)}"


def single_name(results: xr.Dataset, kind: str, classifier: str, inputs: str) -> str:
    if kind != "joint":
        return _on(results, classifier, [inputs])
    sets = fact(results, "ensembles")[inputs]
    return _on(results, classifier, sets) + (" together" if len(sets) > 1 else "")


def _on(results: xr.Dataset, classifiers: str, sets: list[str]) -> str:
    """With nothing said that is the same throughout the run."""
    if own_outputs(results):
        return listed(sets)
    return (
        classifiers if _feature_sets(results) == {sets[0]} else f"{classifiers} on {listed(sets)}"
    )


def _feature_sets(results: xr.Dataset) -> set[str]:
    return {name for sets in fact(results, "ensembles").values() for name in sets}
