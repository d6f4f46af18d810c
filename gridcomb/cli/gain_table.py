"""Gain against training size, as the terminal shows it."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gridcomb.analysis.choice import chosen
from gridcomb.cli.printing import print_table, printable

if TYPE_CHECKING:
    import xarray as xr


def print_gain(results: "xr.Dataset") -> None:
    best, repeats = chosen(results), results.sizes["repeat"]
    columns: dict[str, tuple[str, Callable[[xr.Dataset], str]]] = {
        "training": (">", lambda at: f"{at.train_size.item():,}" if at.train_size else "-"),
        "labels used": (">", lambda at: f"{at.labels_used.item():,}"),
        "best member": (">", lambda at: _percent(at.best_member_error)),
        "joint": (">", lambda at: _percent(at.joint_error)),
        "combined": (">", lambda at: _percent(at.error)),
        "gain": (">", lambda at: _percent(at.gain, "+")),
        "p": (">", lambda at: _p(at.p_value.values)),
        "rule": ("<", lambda at: _commonest(at, "combiner")),
    }
    for dim in "ensemble", "combiner_size":
        if results.sizes[dim] > 1:
            columns[dim.replace("_", " ")] = "<", lambda at, dim=dim: _commonest(at, dim)  # type: ignore[misc]
    for classifier in results.classifier.values:
        rows = [best.sel(classifier=classifier, train_size=n) for n in results.train_size.values]
        table = {name: [cell(row) for row in rows] for name, (_, cell) in columns.items()}
        table = {name: cells for name, cells in table.items() if set(cells) != {"-"}}
        if table.get("joint") == table.get("best member") and "combined" not in table:
            table.pop("joint", None)
        print(f"\n{printable(classifier)}: test error, %")
        align = "".join(columns[name][0] for name in table)
        print_table([list(table), *zip(*table.values(), strict=True)], align)
    print("\nMember and rule are chosen on validation data. Gain is best member minus combined;")
    print("p is McNemar's test of it. Joint is one classifier on all the features together.")
    if repeats > 1:
        print(f"Over {repeats} repeats: mean errors, the median p, and the commonest choice.")
    counts = Counter(results.status.values.flat)
    for status in "failed", "missing":
        if counts[status]:
            print(f"{counts[status]:,} of {results.status.size:,} cells: {status}.")


def _percent(values: "xr.DataArray", sign: str = "") -> str:
    mean = values.values.mean()
    return "-" if np.isnan(mean) else f"{100 * mean:{sign}.2f}"


def _p(values: np.ndarray) -> str:
    p = np.median(values)
    return "-" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _commonest(at: "xr.Dataset", dim: str) -> str:
    names = at[dim].values[np.isfinite(at.error.values)].tolist()
    return str(Counter(names).most_common(1)[0][0]) if names else "-"


def print_rules(results: "xr.Dataset", count: int = 10) -> None:
    """The rules that lead on validation, for results with one classifier and size."""
    each = chosen(results.isel(repeat=0, classifier=0, train_size=0), ["ensemble", "combiner_size"])
    each = each.sortby("validation_error").isel(combiner=slice(count))
    rows = [["rule", "validation, %", "test, %", "gain"]]
    for one in (each.sel(combiner=name) for name in each.combiner.values):
        errors = _percent(one.validation_error), _percent(one.error), _percent(one.gain, "+")
        rows.append([one.combiner.item(), *errors])
    print_table(rows, "<>>>")
