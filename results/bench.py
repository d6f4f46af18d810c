"""The data that an experiment runs on: MNIST's standard split, all its digits in folds, glyphs."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.data import glyphs
from gridcomb.data.load import load
from gridcomb.data.spec import DataSpec
from gridcomb.errors import InputError
from gridcomb.grid.runner import launcher, prepare, run_plan
from gridcomb.grid.spec import Grid
from gridcomb.grid.study import Study, study_of
from gridcomb.runs.run import Run, open_run
from gridcomb.splitting import deal_folds
from gridcomb.store.folder import ARTIFACTS

FOLDS, GLYPH_DRAWS = 7, 20
SMALL_SIZES, SMALL_FOLD, SMALL_GLYPH_DRAWS = [100, 200, 400], 400, 2


@dataclass
class Bench:
    """Methods take a shipped grid's name, and keywords that replace those of its [grid] table."""

    name: str  # of the experiment
    data: Path
    runs: Path
    small: bool
    # What the page says of the design and the cost.
    notes: dict[str, Any] = field(default_factory=lambda: {"fits_computed": 0, "fits_reused": 0})

    @cached_property
    def digits(self) -> tuple[np.ndarray, np.ndarray]:
        """The images and labels of MNIST's training and test sets together."""
        mnist = load(DataSpec(name="mnist"), self.data)
        assert mnist.images is not None
        kept = slice(FOLDS * SMALL_FOLD if self.small else None)
        return mnist.images[kept], mnist.y[kept]

    def standard(self, name: str, **axes: Any) -> Run:
        """Run a grid once, on MNIST's own test set."""
        grid = self._grid(name, axes)
        if self.small:
            grid["data"]["validation"] = SMALL_FOLD
        return self._run(Grid.of(grid), f"{self.name}-standard", self.data)

    def folds(self, name: str, repeats: int = 1, **axes: Any) -> Run:
        """Run a grid in folds. Each repeat deals them anew."""
        return self._run(self._in_folds(name, repeats, axes), f"{self.name}-folds")

    def study(self, repeats: int, size: int) -> Study:
        """The draws of `folds`, for what a grid cannot measure."""
        return study_of(self._in_folds("thesis-four-svms", repeats, {"train_sizes": [size]}))

    def glyph_draws(self) -> Iterator[Run]:
        """Run the grid `glyphs` on fresh training and test glyphs, again and again."""
        for draw in range(SMALL_GLYPH_DRAWS if self.small else GLYPH_DRAWS):
            data = {"train": glyphs.noisy(9, 2 * draw), "test": glyphs.noisy(12, 2 * draw + 1)}
            grid = Grid.of(Grid.of("glyphs").describe() | {"data": data})
            yield (run := self._run(grid, f"{self.name}-{draw}"))
            self.notes |= {"draws": draw + 1, "train_sizes": run.index.train_sizes}

    def _grid(self, name: str, axes: dict[str, Any]) -> dict[str, Any]:
        grid = Grid.of(name).describe()
        axes = grid["grid"] = grid["grid"] | axes
        if self.small:
            axes["train_sizes"] = SMALL_SIZES[-len(axes["train_sizes"]) :]
            if axes["ensembles"] == "all":
                axes["ensembles"] = "full"
            if len(axes["combiner_sizes"]) > 1:
                axes["combiner_sizes"] = [SMALL_FOLD // 2, "all"]
        return grid

    def _in_folds(self, name: str, repeats: int, axes: dict[str, Any]) -> Grid:
        # Not `resampling = "k-fold"`: that chooses on all the folds' validation rows together,
        # which are other folds' test rows. Given splits are repeats, and each chooses alone.
        grid, (_, y) = self._grid(name, axes), self.digits
        dealt = [deal_folds(y, FOLDS, seed) for seed in range(repeats)]
        splits = np.array([folds == fold for folds in dealt for fold in range(FOLDS)])
        grid["data"] = {"train": self.digits, "splits": splits, "validation": len(y) // FOLDS}
        self.notes |= {"draws": len(splits), "train_sizes": grid["grid"]["train_sizes"]}
        return Grid.of(grid)

    def _run(self, grid: Grid, folder: str, data: Path | None = None) -> Run:
        """Run or resume on one core, starting from whatever other experiments have stored."""
        out = self.runs / folder
        _, plan, store = prepare(grid, out, data)
        plan.index.write(store)  # or a folder of links would not be known as a run
        stored = {path.name: path for path in self.runs.glob(f"*/{ARTIFACTS}/*")}
        for key in stored.keys() & set(plan.index.artifacts) - store.keys():
            # Artifacts never change, so a hard link is as good as a copy.
            shutil.copytree(stored[key], out / ARTIFACTS / key, copy_function=os.link)
        results = run_plan(plan, store, launcher(None, 1, None), progress=False)
        if failures := results.attrs["failures"]:
            raise InputError(f"{out}: {failures[0]}")
        for count in "fits_computed", "fits_reused":
            self.notes[count] += results.attrs[count]
        return open_run(out)
