"""A run's answer and its tables, as the terminal shows them."""

import textwrap
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from gridcomb.analysis.answer import Answer, answer_of, leading
from gridcomb.analysis.budget import budget_text, labels_needed
from gridcomb.analysis.ensembles import member_scores
from gridcomb.analysis.rankings import rule_scores
from gridcomb.analysis.recommendation import VOID, recommend
from gridcomb.analysis.source import ResultsOrRun, combining_rows, own_outputs
from gridcomb.analysis.text import BLANK, Scale, listed, p_number
from gridcomb.cli.printing import print_table
from gridcomb.metrics.table import METRICS
from gridcomb.runs.run import analyse
from gridcomb.text import printable

MOST_ROWS = 10
_fill = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False).fill


def print_gain(
    folder: str, results: xr.Dataset, *, kept: bool = True, target: float | None = None
) -> None:
    """`kept` is false where the folder is about to be removed."""
    if "dataset" in results.dims:
        from gridcomb.cli.suite_table import print_suite

        print_suite(folder, results)
        return
    rows = combining_rows(results)

    def analysed(source: ResultsOrRun) -> tuple[xr.Dataset, list[xr.Dataset], str]:
        budget = "" if target is None else budget_text(labels_needed(source, target))
        each = [recommend(source, classifier=row) for row in rows] if len(rows) > 1 else []
        return recommend(source), each, budget

    found, each, budget = analyse(folder, analysed, results)
    answer = answer_of(found, _short(found.attrs["folder"]))
    if not kept and answer.command:
        answer = answer._replace(export="To export it, keep the run with --out DIR.", command="")
    _print_answer(answer, _other_metrics(leading(found)), budget)
    for title, one in zip(rows, each, strict=True) if each else [("", found)]:
        _print_contest(title, one, results)
    _print_members(member_scores(results), leading(found))
    if own_outputs(results):
        _print_rules(results)
    print("\n" + _fill(_key(found, results.attrs.get("folds", 1) > 1)))
    counts = Counter(results.status.values.flat)
    for status in "failed", "missing":
        if counts[status]:
            print(f"{counts[status]:,} of {results.status.size:,} cells: {status}.")


def _short(folder: str) -> str:
    with suppress(ValueError):
        return str(Path(folder).relative_to(Path.cwd()))
    return folder


def _print_answer(answer: Answer, others: str, budget: str) -> None:
    print(_fill(answer.headline))
    for part in filter(None, [f"{answer.quality} {others}".strip(), answer.export]):
        print(_fill(part))
    if answer.command:
        print(f"\n    {answer.command}")
    evidence = " ".join([answer.verdict, *answer.sentences])
    for part in filter(None, [answer.imbalance, evidence, budget]):
        print("\n" + _fill(part))
    if answer.notes:
        print("\n" + "\n".join(map(_fill, answer.notes)))


def _other_metrics(at: xr.Dataset) -> str:
    if not (kind := at.recommended.item()):
        return ""
    scores = at.scores.sel(model=kind).to_series().drop(at.attrs["metric"]).dropna()
    each = [f"{METRICS[n].label} {Scale(METRICS[n]).score(v)}" for n, v in scores.items()]
    return f"It has {listed(each)}." if each else ""


def _print_contest(title: str, found: xr.Dataset, results: xr.Dataset) -> None:
    if found.score.isnull().all():
        return
    scale, member = Scale.of(found), found.sel(rival="best_member")
    tested = ~found.verdict.isin(VOID)
    numbers = {
        "training": [f"{n:,}" if n else BLANK for n in found.train_size.values],
        "labels used": [f"{n:,}" for n in found.labels_used.values],
        "best member": _numbers(scale, found.score.sel(model="best_member")),
        "joint": _numbers(scale, found.score.sel(model="joint")),
        "combined": _numbers(scale, found.score.sel(model="combination")),
        "gain": _numbers(scale, member.gain, "+"),
        "p": [p_number(p) for p in member.corrected_p.where(tested).values],
    }
    dims = {"rule": "combiner"}
    if not title and len(set(found.classifier.values) - {""}) > 1:
        dims["classifier"] = "classifier"
    dims |= {d.replace("_", " "): d for d in ("ensemble", "combiner_size") if results.sizes[d] > 1}
    words = {name: [str(v or BLANK) for v in found[dim].values] for name, dim in dims.items()}
    if "combiner size" in words:  # a fixed rule is the same at every size
        trained = results.trained.to_series().reindex(found.combiner.values, fill_value=False)
        words["combiner size"] = np.where(trained, words["combiner size"], BLANK).tolist()
    title = title or leading(found).classifier.item()
    named = title and not own_outputs(results) and "classifier" not in dims
    _print_columns(f"{title}: {scale.heading()}" if named else scale.heading(), numbers, words)


def _print_members(members: xr.Dataset, at: xr.Dataset) -> None:
    if (count := members.sizes["member"]) < 2:
        return
    # A member that the combination uses is listed however weak it is alone.
    weights, scale = members.weight.values, Scale.of(members)
    kept = np.sort(np.argsort(~(weights > 0), kind="stable")[:MOST_ROWS])
    members, size = members.isel(member=kept), members.train_size.item()
    title = "Members" if len(kept) == count else f"{len(kept)} of {count:,} members"
    title += f" at {size:,} training samples" if size else ""
    numbers = {
        "validation": _numbers(scale, members.validation_score),
        "test": _numbers(scale, members.score),
        "weight": [BLANK if np.isnan(w) else f"{w:.2f}" for w in members.weight.values],
    }
    title += ", before calibration" if at.calibrated.any() else ""
    names = {"member": members.model_name.values.tolist()}
    _print_columns(f"{title}: {scale.heading('{}')}", numbers, names, words_first=True)


def _print_rules(results: xr.Dataset) -> None:
    rules, scale = rule_scores(results), Scale.of(results)
    rules = rules.isel(combiner=np.flatnonzero(rules.same_as == rules.combiner)[:MOST_ROWS])
    if rules.sizes["combiner"] > 1:
        numbers = {
            "validation": _numbers(scale, rules.validation_score),
            "test": _numbers(scale, rules.score),
            "gain": _numbers(scale, rules.gain, "+"),
        }
        title = f"The leading rules, in the order of the choice: {scale.heading('{}')}"
        _print_columns(title, numbers, {"rule": rules.combiner.values.tolist()}, words_first=True)


def _key(found: xr.Dataset, folded: bool) -> str:
    text = "A member is one classifier, and a rule combines the members' outputs."
    if found.score.sel(model="joint").notnull().any():
        text += " Joint is one classifier on all their features together."
    text += " Each is chosen on validation data."
    if folded:
        text += " Folds share rows, so the score of one that was chosen from many is optimistic."
    if found.gain.notnull().any():
        text += " Gain is over the best member; a p below 0.05 says that it is more than chance."
    if Scale.of(found).metric.higher_is_better:
        text += f" A higher {Scale.of(found).metric.label} is better."
    return text


def _print_columns(
    title: str,
    numbers: dict[str, list[str]],
    words: dict[str, list[str]],
    words_first: bool = False,
) -> None:
    columns = words | numbers if words_first else numbers | words
    table = {name: cells for name, cells in columns.items() if set(cells) != {BLANK}}
    print(f"\n{printable(title)}")
    align = "".join(">" if name in numbers else "<" for name in table)
    print_table([list(table), *zip(*table.values(), strict=True)], align)


def _numbers(scale: Scale, values: xr.DataArray, sign: str = "") -> list[str]:
    return [scale.number(value, sign) for value in values.values]
