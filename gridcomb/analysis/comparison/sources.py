"""What can be compared, as one table of data sets by methods."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from gridcomb.analysis.source import results_of
from gridcomb.analysis.suites import merged
from gridcomb.analysis.text import NAMES, listed
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import METRICS

BEST_MEMBER, JOINT = NAMES["best_member"], NAMES["joint"]
RULE, SINGLE = "rule", "single classifier"


class Scores(NamedTuple):
    table: pd.DataFrame  # data sets by methods
    metric: str = ""  # empty for a user's table
    kinds: Mapping[str, str] = {}
    decisions: Mapping[str, tuple[str, ...]] = {}  # equal for rules that decide alike
    notes: tuple[str, ...] = ()


def is_table(source: Any) -> bool:
    """As opposed to a run, a suite or several runs."""
    items = source.values() if isinstance(source, Mapping) else source
    if _is_run(source):
        return False
    return not (isinstance(source, Mapping | list | tuple) and any(map(_is_run, items)))


def _is_run(source: Any) -> bool:
    has_results = not isinstance(source, pd.DataFrame) and hasattr(source, "results")
    return has_results or isinstance(source, str | os.PathLike | xr.Dataset)


def table_scores(source: Any, datasets: Any = None) -> Scores:
    """A first column of text names the data sets."""
    try:
        table = pd.DataFrame(source.to_pandas() if isinstance(source, xr.DataArray) else source)
    except TypeError, ValueError:
        raise InputError("expected a table of data sets by methods, runs or a suite") from None
    if table.size and isinstance(table.index, pd.RangeIndex):
        first = table.iloc[:, 0]
        if first.notna().all() and pd.to_numeric(first, errors="coerce").isna().mean() > 0.5:
            table = table.iloc[:, 1:].set_axis(first)
    table = table.set_axis(table.index.to_flat_index()).set_axis(
        table.columns.to_flat_index(), axis=1
    )
    for noun, labels in ("data set", table.index), ("method", table.columns):
        if labels.has_duplicates:
            twice = labels[labels.duplicated()].tolist()[0]
            raise InputError(f"the {noun} {twice!r} is listed twice; give one mean score for it")
    if datasets is not None:
        for name in (datasets := np.atleast_1d(datasets).tolist()):
            if name not in table.index:
                raise unknown("data set", name, table.index)
        table = table[table.index.isin(datasets)]
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere((numbers.isna() & table.notna() | np.isinf(numbers)).values):
        place = f"{table.columns[column]} on {table.index[row]}"
        raise InputError(f"{place}: {str(table.iat[row, column])!r:.40} is not a finite number")
    return Scores(numbers)


def suite_of(source: Any, metric: str | None = None, **only: Any) -> xr.Dataset:
    """Results along `dataset`, narrowed, from a suite or from separate runs."""
    if _is_run(source):
        source = [source]
    given = dict(source) if isinstance(source, Mapping) else dict(enumerate(source))
    each = {key: _opened(one) for key, one in given.items()}
    if metric is not None:
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        each = {key: one.assign_attrs(metric=metric) for key, one in each.items()}
    only = {dim: wanted for dim, wanted in only.items() if wanted is not None}
    if any("dataset" in one.dims for one in each.values()):
        if len(each) > 1:
            raise InputError("compare a suite on its own, or name the folders of its sets")
        return results_of(next(iter(each.values())), only, suite=True)
    names = list(map(str, given)) if isinstance(source, Mapping) else _names(given, each)
    runs = dict(zip(names, each.values(), strict=True))
    if (size := only.pop("train_size", 1)) == 1:
        return results_of(merged(runs), only, suite=True)
    having = {name: one if size in one.train_size else None for name, one in runs.items()}
    if all(one is None for one in having.values()):
        raise InputError(f"no run has the training size {size}")
    return results_of(merged(having, [size], dict.fromkeys(runs, (size,))), only, suite=True)


def _opened(source: Any) -> xr.Dataset:
    if isinstance(source, str | os.PathLike):
        from gridcomb import open_results  # a folder is opened as its user would open it

        return open_results(source)
    return results_of(source, suite=True)


def _names(given: dict[int, Any], each: dict[int, xr.Dataset]) -> list[str]:
    """By their folders, or else their grids; in full where that is needed to tell them apart."""
    paths = {k: os.fspath(one) for k, one in given.items() if isinstance(one, str | os.PathLike)}
    short = [Path(paths[k]).name if k in paths else one.attrs["name"] for k, one in each.items()]
    counts = Counter(short)
    names = [n if counts[n] == 1 else paths.get(k, f"{n} {k + 1}") for k, n in enumerate(short)]
    if len(set(names)) < len(names):
        raise InputError(f"{Counter(names).most_common(1)[0][0]} is named twice")
    return names


def size_name(size: float) -> str:
    return "all" if size == 1 else f"{100 * size:g}%" if size < 1 else f"{size:,.0f}"


def reached(results: xr.Dataset) -> xr.Dataset:
    """Up to the largest size that two sets have finished. A stopped suite has its small sizes."""
    others = [dim for dim in results.status.dims if dim not in ("dataset", "train_size")]
    finished = (results.status != "missing").all(others).sum("dataset").values >= 2
    return (
        results.isel(train_size=slice(np.flatnonzero(finished)[-1] + 1))
        if finished.any()
        else results
    )


def leading_ensemble(results: xr.Dataset) -> xr.Dataset:
    """The classifier and ensemble that most sets combined, and among those the largest."""
    done = results.selection_loss.notnull().any(["repeat", "train_size", "combiner"])
    sets = done.any("combiner_size").sum("dataset").transpose("classifier", "ensemble").values
    members = results.n_members.fillna(0).sum("dataset").transpose("classifier", "ensemble").values
    row, ensemble = max(np.ndindex(sets.shape), key=lambda at: (sets[at], members[at]))
    return results.isel(classifier=row, ensemble=ensemble)


def over_repeats(values: xr.DataArray, results: xr.Dataset) -> xr.DataArray:
    """The mean over the repeats that a set has. It is NaN unless it covers them all."""
    has = results.test_samples.notnull()
    return values.where(has, 0).sum("repeat", skipna=False) / has.sum("repeat").where(
        has.any("repeat")
    )


def suite_scores(results: xr.Dataset, members: bool = False) -> Scores:
    """At the largest size: the leading ensemble's rules, and single classifiers beside them."""
    metric = results.attrs["metric"]
    whole = reached(results).isel(train_size=[-1]).sel(metric=metric)
    at = leading_ensemble(whole).isel(train_size=0, combiner_size=-1)
    if whole.member_score.isnull().all() and whole.member_error.notnull().any():
        raise InputError(f"these runs have no scores in the metric {metric!r}")
    rules = over_repeats(at.score, at).transpose("dataset", "combiner").to_pandas()
    applicable = (at.status != "not applicable") & at.test_samples.notnull()
    rules = rules.loc[:, applicable.any(["dataset", "repeat"]).values]
    singles = {}
    if not rules.empty:
        singles[BEST_MEMBER] = over_repeats(at.best_member_score, at).to_pandas()
    if not rules.empty and (at.joint_score.notnull() & ~at.joint_is_member).any():
        singles[JOINT] = over_repeats(at.joint_score, at).to_pandas()
    if members or rules.empty:
        each = over_repeats(whole.member_score.isel(train_size=0), whole).to_series()
        each = each.unstack(["classifier", "features"], sort=False).dropna(axis=1, how="all")
        alone = whole.sizes["features"] == 1
        singles |= {kind if alone else f"{kind}:{on}": each[kind, on] for kind, on in each.columns}
    singles = {f"{name} (alone)" if name in rules else name: one for name, one in singles.items()}
    said = at.decides_as.transpose("combiner", ...).values
    return Scores(
        rules.assign(**singles),
        metric,
        dict.fromkeys(rules, RULE) | dict.fromkeys(singles, SINGLE),
        {name: tuple(one.flat) for name, one in zip(at.combiner.values, said, strict=True)},
        tuple(_notes(results, at)),
    )


def _notes(results: xr.Dataset, at: xr.Dataset) -> list[str]:
    digests = results.data_digest.to_series()
    notes = [
        f"{listed(names.index)} hold the same data, so the tests overstate the evidence."
        for digest, names in digests.groupby(digests, sort=False)
        if digest and len(names) > 1
    ]
    if (size := at.train_size.item()) != results.train_size.values[-1]:
        notes.append(f"The larger sizes are unfinished, so the size {size_name(size)} is compared.")
    members = results.n_members.fillna(0).sum("dataset")
    if (members >= at.n_members.sum()).sum() > 1 and at.selection_loss.notnull().any():
        notes.append(
            f"The rules combine the classifier {at.classifier.item()} on the ensemble "
            f"{at.ensemble.item()}; name another with `classifier` or `ensemble`."
        )
    return notes
