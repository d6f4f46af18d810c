"""What the experiments share: runs, per-sample outcomes and a line figure."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from gridcomb.analysis.figures import style
from gridcomb.classifiers.training import Training
from gridcomb.errors import InputError
from gridcomb.features.scaling import fit_scaler
from gridcomb.features.table import extract, feature_set
from gridcomb.grid.plan.graph import Plan
from gridcomb.grid.runner import launcher, prepare, run_plan
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import study_of
from gridcomb.runs.results import current_results
from gridcomb.runs.run import Run, open_run
from gridcomb.store.folder import ARTIFACTS, INDEX, Store
from gridcomb.store.index import Index
from results.verdicts import Judged

SMALL_SIZES, SMALL_VALIDATION = [200, 500], 1000
THESIS, ABSTRACT, OURS = "thesis", "the authors' 2005 abstract", "our question"
Measured = tuple[xr.Dataset, dict[str, Figure]]


class Claim(NamedTuple):
    text: str
    source: str
    judge: Callable[[xr.Dataset], Judged]


class Experiment(NamedTuple):
    name: str
    title: str
    about: str
    measure: Callable[["Bench"], Measured]
    claims: tuple[Claim, ...] = ()
    table: Callable[[xr.Dataset], xr.DataArray] | None = None  # shares, on two dimensions


@dataclass
class Bench:
    data: Path
    runs: Path
    small: bool
    thesis_was_timed: bool = False
    notes: dict[str, Any] = field(default_factory=dict)  # on the experiment under way

    def grid(self, name: str) -> Grid:
        grid = Grid.of(name)
        if not self.small or grid.data.name != "mnist":
            return grid
        shrunk, axes = grid.describe(), grid.grid
        shrunk["data"]["validation"] = SMALL_VALIDATION
        shrunk["grid"]["train_sizes"] = SMALL_SIZES[-len(axes.train_sizes or ()) :]
        if axes.ensembles == "all":
            shrunk["grid"]["ensembles"] = "full"
        if len(axes.combiner_sizes) > 1:
            shrunk["grid"]["combiner_sizes"] = [200, "all"]
        return Grid.of(shrunk)

    def run(self, name: str) -> Run:
        """Run a shipped grid or finish it, starting from what the thesis's run has stored."""
        grid, out = self.grid(name), self.runs / name
        _, plan, store = prepare(grid, out, self.data if grid.data.name == "mnist" else None)
        results = _finished(plan, store)
        self.notes["ran_before"] = int(results is not None)
        if results is None:
            if name == "thesis" and self.thesis_was_timed:
                raise InputError(f"--thesis-cost: {out} is no finished run of today's thesis grid")
            for key in plan.index.artifacts:
                theirs, ours = self.runs / "thesis" / ARTIFACTS / key, out / ARTIFACTS / key
                if theirs.exists() and not ours.exists():
                    shutil.copytree(theirs, ours, copy_function=os.link)  # artifacts never change
            launch = launcher(None, 1 if self.small else None, None)
            results = run_plan(plan, store, launch, progress=False)
        if failures := results.attrs["failures"]:
            raise InputError(f"{out}: {failures[0]}")
        self.notes |= {key: results.attrs[key] for key in ("name", "fits_computed", "fits_reused")}
        return open_run(out)

    def projections(self, rows: int) -> tuple[Training, np.ndarray, np.ndarray]:
        """The 23 projections on the thesis grid's split, with the test rows and their labels."""
        study = study_of(self.grid("thesis"), self.data)
        parts, images, y = study.splits[0][0], study.dataset.images, study.dataset.y
        assert images is not None
        (X,) = extract(images, [feature_set("projections")])
        train, held = parts.train[: SMALL_SIZES[-1] if self.small else rows], parts.validation
        X = fit_scaler(X[train], "standard")(X)
        training = Training(X[train], y[train], X[held], y[held], len(study.dataset.classes))
        return training, X[parts.test], y[parts.test]


def _finished(plan: Plan, store: Store) -> xr.Dataset | None:
    if INDEX not in store.names() or (index := Index.read(store)).artifacts != plan.index.artifacts:
        return None
    results = current_results(store, index.recipe)
    return None if results is None or len(results.attrs["failures"]) else results


def truth(run: Run) -> np.ndarray:
    """The test samples' class indices."""
    return np.asarray(run.stored.truth("y")[run.stored.test(0).rows])


def right(run: Run, of: str = "combination", **cell: Any) -> np.ndarray:
    """Where a model is right, (..., sample). What `cell` leaves open is chosen on validation."""
    said = run.predictions(**cell)
    return np.asarray((said[of] == said.truth).transpose(..., "sample"))


def right_by_size(run: Run, of: str = "combination", **cell: Any) -> np.ndarray:
    return np.stack([right(run, of, train_size=n, **cell) for n in run.index.train_sizes])


def lines(x: str, **panels: xr.DataArray) -> Figure:
    """A panel for each array: `x` across, and a line for each value of its other dimension."""
    figure, axes = style.panels(1, len(panels), (5.6, 3.4))
    for ax, (name, values) in zip(axes.flat, panels.items(), strict=True):
        (series,) = set(values.dims) - {x}
        across = values[x].values
        for key, look in zip(values[series].values.tolist(), style.series_styles(), strict=False):
            ax.plot(across.tolist(), values.sel({series: key}), label=key, **style.LINE | look)
        if across.dtype.kind in "if" and across.min() > 0:
            ax.set_xscale("log")
            ax.set_xticks(across, [style.compact(value) for value in across])
            ax.minorticks_off()
        elif across.dtype.kind not in "if":
            ax.set_xticks(range(len(across)), across.tolist())
        style.annotate(ax, values.attrs.get("title", name), x.replace("_", " "))
        title = str(series).replace("_", " ")
        if values.sizes[series] == 1:
            ax.set_ylim(0, 1.15 * float(values.max()))  # or a lone flat line would look steep
            continue
        style.log_axis(ax, "y", values)
        style.legend(ax, loc="upper left", bbox_to_anchor=(1, 1), title=title, title_fontsize=8.5)
    return figure


def percent(errors: xr.DataArray, title: str = "Test error") -> xr.DataArray:
    return (100 * errors).assign_attrs(title=f"{title}, %")
