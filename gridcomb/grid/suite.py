"""A suite: one grid over many data sets, as one graph."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from glob import escape, glob
from pathlib import Path
from typing import Any, Self

from gridcomb.errors import InputError, RunError, about
from gridcomb.grid.plan.expand import expand
from gridcomb.grid.plan.graph import Plan
from gridcomb.grid.spec import Grid, GridSource, grid_file
from gridcomb.grid.study import check_names, study_of
from gridcomb.options import read_toml
from gridcomb.runs.suite import SUITE, SuiteEntry, SuiteIndex, store_of_set
from gridcomb.store.folder import LITTER, RESULTS, Store
from gridcomb.store.index import checked_store

SHARES = [0.1, 0.3, 1.0]
MAX_SETS = 10_000
logger = logging.getLogger("gridcomb")


@dataclass(frozen=True)
class Suite:
    name: str
    grids: dict[str, Grid]  # alike but for their data

    @classmethod
    def of(cls, source: GridSource) -> Self | None:
        """From a dict or a TOML file; None unless it has a [suite] table."""
        if isinstance(source, Mapping):
            values, folder, where = {"name": "suite", **source}, Path.cwd(), "suite"
        elif isinstance(source, str | os.PathLike):
            path = grid_file(source)
            values, folder, where = {"name": path.stem} | read_toml(path), path.parent, str(source)
        else:
            return None
        if "suite" not in values:
            return None
        with about(where):
            sets, shared = _sets(values.pop("suite"), folder), values.pop("data", {})
            grids = {}
            for name, data in sets.items():
                grid = Grid.parse(values | {"data": shared | data}).at(folder)
                axes = grid.grid.model_copy(update={"train_sizes": grid.grid.train_sizes or SHARES})
                grids[name] = grid.model_copy(update={"name": name, "grid": axes})
            check_names(grid)
            name = Grid.parse(values | {"data": shared | data}).name
        return cls(name, grids)

    def with_metric(self, metric: str | None, costs: Any) -> Suite:
        return Suite(
            self.name, {n: grid.with_metric(metric, costs) for n, grid in self.grids.items()}
        )

    def prepare(
        self,
        out: str | os.PathLike[str] | None,
        data: str | os.PathLike[str] | None,
        trial: bool = False,
    ) -> tuple[Store, SuiteIndex, dict[Store, Plan]]:
        """Plan every set that can be planned, and write nothing."""
        store = Store(Path("runs", self.name) if out is None else out)
        if SUITE not in (names := store.names() - LITTER) and names:
            raise InputError(
                f"{store.address} holds {min(names)!r} and is not a suite; choose another --out"
            )
        asked = next(iter(self.grids.values())).grid.train_sizes or ()
        # Shares first, and among the counts "all" last.
        sizes = sorted(
            {1.0 if size == "all" else size for size in asked}, key=lambda n: (n == 1, n)
        )
        index, plans = SuiteIndex(name=self.name, sizes=sizes, sets={}), {}
        for name, grid in self.grids.items():
            try:
                own = checked_store(store_of_set(store, name).address)
                plan = expand(study := study_of(grid, None if data is None else Path(data)), trial)
            except (InputError, RunError) as error:
                index.sets[name] = SuiteEntry(refusal=str(error))
                continue
            plans[own], counts = plan, [study.rows_for(size) for size in sizes]
            index.sets[name] = SuiteEntry(counts=counts, recipe=plan.index.digest())
        if not plans:
            raise InputError(f"no set can be run; {name}: {index.sets[name].refusal}")
        for name, entry in index.sets.items():
            if entry.refusal:
                logger.error("%s is left out: %s", name, entry.refusal)
        return store, index, plans


def _sets(table: Any, folder: Path) -> dict[str, dict[str, Any]]:
    """Each set's [data]. What [suite] holds beside files and sets goes for all of them."""
    if not isinstance(table, Mapping):
        raise InputError("suite: expected a table with `files`, or a table for each set")
    own = {name: dict(data) for name, data in table.items() if isinstance(data, Mapping)}
    shared = {key: value for key, value in table.items() if key not in own}
    patterns, sets = shared.pop("files", []), dict[str, dict[str, Any]]()
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        for path in _matches(pattern, folder):
            if sets.setdefault(name := _name(path), {"train": path})["train"] != path:
                raise InputError(
                    f"suite.files: two sets are called {name!r}; give each a [suite.NAME]"
                )
    sets = {name: shared | sets.get(name, {}) | own.get(name, {}) for name in sets | own}
    if not 1 <= len(sets) <= MAX_SETS:
        raise InputError(f"suite: expected from 1 to {MAX_SETS:,} data sets, not {len(sets):,}")
    taken = {SUITE, RESULTS, "report.html", *LITTER}
    for name in sets:
        Grid.parse({"name": name, "data": {"name": "any"}}, f"suite.{name}")  # it names a folder
        if name.casefold() in taken:
            raise InputError(f"suite.{name}: that name is taken; choose another")
        taken.add(name.casefold())
    return sets


def _name(path: Path) -> str:
    """Published names hold dots, as in credit.a.arff and credit.g.arff."""
    packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip")
    return path.name if path.is_dir() else Path(path.stem).stem if packed else path.stem


def _matches(pattern: Any, folder: Path) -> list[Path]:
    if not isinstance(pattern, str | os.PathLike):
        raise InputError(f"suite.files: expected paths or patterns, not {pattern!r:.60}")
    path = (folder / Path(pattern).expanduser()).absolute()
    full = os.path.join(escape(str(folder.absolute())), Path(pattern).expanduser())  # noqa: PTH118
    # A file that is named outright but absent fails alone, as any other set that cannot be read.
    if path.exists() or escape(str(pattern)) == str(pattern):
        return [path]
    if not (found := sorted(glob(full, recursive=True))):  # noqa: PTH207
        raise InputError(f"suite.files: nothing matches {str(pattern)!r}")
    return [Path(one) for one in found]
