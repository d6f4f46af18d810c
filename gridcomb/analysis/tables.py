"""Results as tables, and tables as CSV, Markdown and LaTeX in which users' text stays text."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import xarray as xr

from gridcomb.analysis.gain import gain_curve
from gridcomb.analysis.source import ResultsOrRun, results_of
from gridcomb.analysis.text import NAMES, Scale
from gridcomb.text import inert

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&$~]")
LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # or the row above's \\ would take them as its own
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def cells(source: ResultsOrRun) -> pd.DataFrame:
    """One row for each cell: its coordinates, its own figures, and its ensemble's."""
    results = results_of(source, suite=True)
    dims = list(results.error.dims)
    results = results.assign(results.diversity.to_dataset("measure"))
    for of in "", "best_member_", "joint_":
        for name in results.metric.values.tolist():
            scores = results[f"{of}score"].sel(metric=name, drop=True)
            if name != "error" and scores.notnull().any():
                results[of + name.replace("-", "_")] = scores
    first = ["family", "trained", "labels_used", "status", "error", "validation_error"]
    fitting = [name for name, one in results.items() if set(one.dims) <= set(dims)]
    fitting.sort(key=lambda name: -results[name].ndim)
    names = list(dict.fromkeys([*first, *fitting]))
    return results.reset_coords()[names].to_dataframe(dims).reset_index()


def gain_table(source: ResultsOrRun, **only: Any) -> pd.DataFrame:
    """`gain_curve` for a paper: a row for each classifier and size, with shares in percent."""
    curve = gain_curve(source, **only)
    scale, columns = Scale.of(curve), {"labels used": curve.labels_used}

    def shown(values: xr.DataArray) -> xr.DataArray:
        return values.copy(data=scale.shown(values))

    for model in "best_member", "joint", "combination":
        unit = "%" if scale.metric.name == "error" else scale.heading("{}")
        columns[f"{NAMES[model]}, {unit}"] = shown(curve.score.sel(model=model))
    for rival, prefix in ("best_member", ""), ("joint", "joint "):
        one = curve.sel(rival=rival)
        columns |= {prefix + name: shown(one[name]) for name in ("gain", "low", "high")}
        columns[f"{prefix}p"] = one.p_value
    columns["rule"] = curve.combiner
    for dim in "ensemble", "combiner_size":
        if results_of(source, only).sizes[dim] > 1:
            columns[dim.replace("_", " ")] = curve[dim]
    table = xr.Dataset({name: one.reset_coords(drop=True) for name, one in columns.items()})
    frame = table.to_dataframe(["classifier", "train_size"]).dropna(axis=1, how="all")
    return frame.rename_axis(["classifier", "training samples"]).reset_index()


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    frame = _flat(frame).rename(columns=inert)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map({value: inert(value) for value in frame[name].unique()})
    # With \r\n as the line ending, a lone \r in a name is quoted too.
    parts = frame.to_csv(index=False, lineterminator="\r\n").split('"')
    parts[::2] = [outside.replace("\r\n", "\n") for outside in parts[::2]]
    return '"'.join(parts)


def to_markdown(frame: pd.DataFrame) -> str:
    """A pipe table, with fractions to four significant digits."""
    (header, *rows), numeric = _texts(frame, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    rule = ["---:" if right else "---" for right in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def to_latex(frame: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package, with fractions to four significant digits."""
    texts, numeric = _texts(frame, lambda text: text.translate(LATEX))
    header, *rows = (" & ".join(row) + r" \\" for row in texts)
    columns = "".join("r" if right else "l" for right in numeric)
    lines = rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index, as `Dataset.to_dataframe` makes, becomes columns."""
    return frame.reset_index(drop=not any(frame.index.names))


def _texts(frame: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The header and rows, and which columns hold numbers."""

    def text(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return format(value, ".0f" if abs(value) >= 1000 else "z.4g")
        return escape("".join(c if c.isprintable() else " " for c in str(value)))

    frame = _flat(frame)
    rows = [frame.columns, *frame.astype(object).itertuples(index=False)]
    return [[text(value) for value in row] for row in rows], [t.kind in "iuf" for t in frame.dtypes]
