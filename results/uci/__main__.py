"""Run every rule on the UCI sets, and write the results, the pictures and the page."""

import argparse
import shutil
from glob import escape
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

import gridcomb
from gridcomb.options import read_toml
from gridcomb.runs.results import save_results
from gridcomb.store.folder import Store
from results.uci.page import COMMAND, figures, page
from results.uci.published import beside_published

HERE = Path(__file__).parent
KEPT = [
    *("score", "selection_loss", "decides_as", "status", "member_score", "member_error"),
    *("best_member_score", "joint_score", "joint_is_member", "diversity", "member_gap"),
    "validation_error",
    *("test_samples", "train_samples", "n_classes", "n_members", "data_digest"),
]


def study(grid: Path, data: Path, run: Path, workers: int | None) -> xr.Dataset:
    """What the page needs of the suite's results, with our rows among the published ones."""
    published = pd.read_csv(data / "published.csv", index_col=0)
    suite: dict[str, Any] = {"name": grid.stem} | read_toml(grid)
    suite["suite"]["files"] = [f"{escape(str(data))}/{name}" for name in suite["suite"]["files"]]
    results = gridcomb.run(suite, run, workers=workers)[KEPT].sel(metric=["error"], measure=["q"])
    return results.assign(beside_published(results, published))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(COMMAND, description=__doc__)
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA", help="without it, only redraw the page")
    add("--grid", type=Path, default=HERE / "uci.toml")
    add("--run", type=Path, default=Path("runs", "uci"), help="the suite's folder")
    add("--out", type=Path, default=HERE, help="the folder of the page and its results")
    add("--workers", type=int)
    asked = parser.parse_args(arguments)
    try:
        if asked.data:
            results = study(asked.grid, asked.data.absolute(), asked.run, asked.workers)
            save_results(Store(asked.out), results)
            shutil.rmtree(asked.out / ".partial")
        results = gridcomb.open_results(asked.out)
    except (gridcomb.InputError, FileNotFoundError) as error:
        parser.error(str(error))
    for name, figure in figures(results).items():
        figure.savefig(asked.out / f"{name}.png")
    (asked.out / "README.md").write_text(page(results), "utf-8")


if __name__ == "__main__":
    main()
