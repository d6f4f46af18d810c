"""The report's tables."""

import numpy as np
import xarray as xr

from gridcomb.analysis.recommendation import PAYS, VOID, Verdict
from gridcomb.analysis.report.parts import Entry, Table
from gridcomb.analysis.text import BLANK, NAMES, PERCENT, about, counted, p_text
from gridcomb.text import printable

percent = PERCENT.number
Row = dict[str, Entry]


def verdicts(found: xr.Dataset, results: xr.Dataset) -> Table:
    rows = []
    for at in _along(found, "train_size"):
        verdict = at.verdict.item()
        tone = "good" if verdict in PAYS else "flat"
        tone = "bad" if verdict in (Verdict.WORSE, Verdict.JOINT_BETTER) else tone
        where = [
            printable(at[dim].item())
            for dim in ("classifier", "ensemble")
            if results.sizes[dim] > 1
        ]
        if results.sizes["combiner_size"] > 1:
            where.append(f"{at.combiner_size.item():,} to train it")
        note = ", ".join(where).replace("+", "+\u200b") if at.combiner.item() else ""
        row = _size(at) | {"Verdict": Entry(verdict, tone=tone)}
        row["Chosen rule"] = Entry(printable(at.combiner.item()) or BLANK, note=note)
        spread = f"SD {percent(at.error_sd.item())}" if at.error_sd.notnull() else ""
        row["Test error, %"] = _share(at.error.sel(model="combination").item())._replace(
            note=spread
        )
        for one in _along(at, "rival"):
            name, gain = NAMES[one.rival.item()], one.gain.item()
            row[f"{name.capitalize()}, %"] = _share(at.error.sel(model=one.rival).item())
            ends = " to ".join(percent(one[end].item(), "+") for end in ("low", "high"))
            p = p_text(one.corrected_p.item())
            row[f"Gain over {name}"] = (
                Entry(BLANK, np.nan)
                if verdict in VOID or np.isnan(gain)
                else Entry(percent(gain, "+"), gain, f"{ends}\n{p}")
            )
        rows.append(row)
    return _table(
        "Gains are in percentage points, each with its 95% interval and an exact paired test, "
        "corrected for the number of sizes. The verdict follows the test, at p below 0.05: with "
        "few disagreements, it is stricter than the interval.",
        rows,
    )


def labels(found: xr.Dataset) -> Table:
    rows, last = [], found.train_size.values[-1]
    for at in _along(found, "train_size"):
        row = _size(at) | {"Combination, %": _share(at.error.sel(model="combination").item())}
        for rival in at.rival.values.tolist():
            needed = at.samples_to_match.sel(rival=rival).item()
            entry = Entry(about(needed), needed, "extrapolated" * bool(needed > last))
            if np.isnan(needed) or at.verdict.item() in VOID:
                entry = Entry(BLANK, np.nan)
            elif np.isinf(needed) or needed <= at.train_size:
                entry = Entry("out of range" if np.isinf(needed) else "no more", needed)
            row[f"Samples for the {NAMES[rival]} to match"] = entry
        spent = _share(at.equal_labels_score.item())
        if at.equal_labels_score.notnull():
            note = NAMES[at.single.item()] + ", extrapolated" * bool(at.labels_used > last)
            spent = spent._replace(note=note)
        row["Single classifier trained on all labels used, %"] = spent
        use = "training" if at.train_instead else "combining"
        known = at.equal_labels_score.notnull() and (at.train_instead or at.beats[0])
        row["Better use of the labels"] = Entry(use if known else BLANK)
        rows.append(row)
    return _table(
        "Read from the learning curves, so estimates without a test. The single classifier's "
        "curve was itself tuned on validation data, which flatters it a little.",
        rows,
    )


def ranking(ranks: xr.Dataset, dim: str, tested: bool) -> Table:
    ranks = ranks.isel({dim: ranks.cases.values > 0})
    table = ranks.drop_dims("train_size").to_dataframe()
    gains = ranks.gain_by_size.transpose(dim, "train_size").to_pandas()
    scale = gains.abs().quantile(0.85).replace(0, 1)
    rows, cases = [], int(table.cases.max())
    for name, one in table.iterrows():
        row = {"Rule" if dim == "combiner" else "Family": Entry(printable(name))}
        for title, rank in ("Validation", one.validation_rank), ("Test", one.test_rank):
            row[f"{title} rank"] = Entry(f"{rank:.1f}", rank)
        row["Error, %"] = _share(one.error)
        for size, gain in gains.loc[name].items():
            shade = float(np.clip(np.nan_to_num(gain / scale[size]), -1, 1)) * tested
            row[f"Gain at {size:,}" if size else "Gain"] = Entry(
                percent(gain, "+"), gain, shade=shade
            )
        for count in ["better", "worse"] * tested + ["cases"] * bool(table.cases.min() < cases):
            row[count.capitalize()] = Entry(f"{one[count]:,.0f}", one[count])
        if dim == "combiner":
            row["Family"] = Entry(one.family + " (fixed)" * (not one.trained))
        rows.append(row)
    if dim != "combiner":
        return _table(
            "In each case, a family fields the rule that is best on validation.", rows, True
        )
    caption = (
        f"Means over {counted(cases, 'case')}: each classifier, size, ensemble and repeat. Gain is "
        "over the ensemble's own best member."
    )
    counts = (
        " Better and worse count the cases that differ from that member by McNemar's test, after "
        "Holm's correction over all ensembles and rules."
    )
    return _table(f"{caption}{counts * tested} Select a heading to sort.", rows, True)


def members(results: xr.Dataset) -> Table:
    errors = results.member_error.mean("repeat").to_series().unstack("train_size", sort=False)
    rows = [
        {"Classifier": Entry(printable(classifier)), "Features": Entry(printable(features))}
        | {f"At {n:,}" if n else "Error": _share(error) for n, error in one.items()}
        for (classifier, features), one in errors.dropna(how="all").iterrows()
    ]
    return _table("Each member's test error, %, by training size.", rows, True)


def misread(said: xr.Dataset) -> Table:
    rows = [
        {
            "Row of the data, from 0": _count(one["sample"]),
            "True class": Entry(printable(one.truth.item())),
        }
        | {NAMES[m].capitalize(): Entry(printable(one[m].item())) for m in NAMES if m in one}
        | {"Members wrong": _count(one.members_wrong)}
        for one in _along(said, "sample")
    ]
    return _table("The most misread test samples.", rows)


def _along(found: xr.Dataset, dim: str) -> list[xr.Dataset]:
    return [found.isel({dim: k}) for k in range(found.sizes[dim])]


def _size(at: xr.Dataset) -> Row:
    size = _count(at.train_size) if at.train_size else Entry(BLANK)
    return {"Training samples": size, "Labels used": _count(at.labels_used)}


def _count(count: xr.DataArray) -> Entry:
    return Entry(f"{count.item():,}", count.item())


def _share(share: float) -> Entry:
    return Entry(percent(share), share)


def _table(caption: str, rows: list[Row], sortable: bool = False) -> Table:
    """Without the columns that say nothing."""
    kept = {name for row in rows for name, entry in row.items() if entry.text != BLANK}
    return Table(caption, [{n: e for n, e in row.items() if n in kept} for row in rows], sortable)
