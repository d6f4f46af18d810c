"""Gain against training size, as the terminal shows it: the report's figures, in short."""

import textwrap
from collections import Counter

import numpy as np
import xarray as xr

from gridcomb.analysis.answer import answer_of
from gridcomb.analysis.choice import chosen
from gridcomb.analysis.recommendation import recommend
from gridcomb.analysis.source import ResultsOrRun
from gridcomb.cli.printing import print_table
from gridcomb.runs.run import analyse
from gridcomb.text import printable

WIDTH = 96
KEY = (
    "Member, joint classifier and rule are chosen on validation data. Joint is one classifier on "
    "all the features together. Gain is best member minus combined; p is its exact test, "
    "corrected as in the report."
)
REPEATS = " Over {} repeats, errors are means and the choice is the commonest."


def print_gain(folder: str, results: xr.Dataset) -> None:
    names, repeats = results.classifier.values.tolist(), results.sizes["repeat"]

    def contests(source: ResultsOrRun) -> list[xr.Dataset]:
        """One for each classifier. The last is among them all."""
        each = [recommend(source, classifier=name) for name in names]
        return each + ([recommend(source)] if len(names) > 1 else [])

    found = analyse(folder, contests, results)
    choices = [dim for dim in ("ensemble", "combiner_size") if results.sizes[dim] > 1]
    for name, one in zip(names, found, strict=False):
        print(f"\n{printable(name)}: test error, %")
        _print_contest(one, choices)
    answer, fill = answer_of(found[-1]), textwrap.TextWrapper(WIDTH, break_on_hyphens=False).fill
    print("\n" + fill(KEY + REPEATS.format(repeats) * (repeats > 1)))
    print(f"\n{answer.headline}\n{fill(' '.join(answer.sentences))}")
    counts = Counter(results.status.values.flat)
    for status in "failed", "missing":
        if counts[status]:
            print(f"{counts[status]:,} of {results.status.size:,} cells: {status}.")


def _print_contest(found: xr.Dataset, choices: list[str]) -> None:
    member, combined = found.sel(rival="best_member"), found.error.sel(model="combination")
    numbers = {
        "training": [f"{n:,}" if n else "-" for n in found.train_size.values],
        "labels used": [f"{n:,}" for n in found.labels_used.values],
        "best member": _percents(found.error.sel(model="best_member")),
        "joint": _percents(found.error.sel(model="joint")),
        "combined": _percents(combined),
        "gain": _percents(member.gain, "+"),
        "p": [_p(p) for p in member.corrected_p.values],
    }
    words = {
        "rule" if dim == "combiner" else dim.replace("_", " "): [
            str(value or "-") for value in found[dim].values
        ]
        for dim in ("combiner", *choices)
    }
    table = {name: cells for name, cells in (numbers | words).items() if set(cells) != {"-"}}
    align = "".join(">" if name in numbers else "<" for name in table)
    print_table([list(table), *zip(*table.values(), strict=True)], align)


def _percents(shares: xr.DataArray, sign: str = "") -> list[str]:
    return ["-" if np.isnan(share) else f"{100 * share:{sign}.2f}" for share in shares.values]


def _p(p: float) -> str:
    return "-" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def print_rules(results: xr.Dataset, count: int = 10) -> None:
    """The rules that lead on validation, for results with one classifier and size."""
    results = results.isel(repeat=0, classifier=0, train_size=0)
    member = results.best_member_error[results.best_member_validation_error.argmin("ensemble")]
    each = chosen(results, ["ensemble", "combiner_size"])
    each = each.sortby("validation_error").isel(combiner=slice(count))
    columns = {
        "rule": each.combiner.values,
        "validation, %": _percents(each.validation_error),
        "test, %": _percents(each.error),
        "gain": _percents(member.item() - each.error, "+"),
    }
    print_table([list(columns), *zip(*columns.values(), strict=True)], "<>>>")
