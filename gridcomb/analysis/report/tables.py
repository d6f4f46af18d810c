"""The report's tables."""

from typing import Any

import numpy as np
import xarray as xr

from gridcomb.analysis.recommendation import PAYS, VOID, Verdict
from gridcomb.analysis.report.parts import (
    Column,
    ReportTable,
    gains,
    intervals,
    numbers,
    scores,
    words,
)
from gridcomb.analysis.source import scores_of
from gridcomb.analysis.text import NAMES, PERCENT, Scale, about, capitalised, listed, p_number
from gridcomb.metrics.table import METRICS
from gridcomb.words import counted

SHOWN = 15
TONES = dict.fromkeys(PAYS, "good") | dict.fromkeys((Verdict.WORSE, Verdict.JOINT_BETTER), "bad")


def models(at: xr.Dataset) -> ReportTable:
    """At the size of the answer."""
    scale, at = Scale.of(at), at.isel(model=at.model_name.values != "")
    rivals = at.reindex(rival=at.model.values)
    score, validation = capitalised(scale.heading()), capitalised(scale.heading("validation {}"))
    columns = [
        _kinds(at),
        words(
            "Which",
            [
                one.model_name.item() + (" (calibrated)" if one.calibrated else "")
                for one in _along(at, "model")
            ],
        ),
        scores(validation, at.validation_score.where(at.score.isnull()), scale),
        scores(score, at.score, scale),
        intervals(score, at.score_low, at.score_high, scale),
        *_gain("Gain over it", rivals, scale),
    ]
    caption = "A 95% interval is the range that the luck of the test samples leaves open."
    if at.verdict.item() not in VOID:
        caption += (
            f" Gain is by how much the combination does better, in {scale.gain_unit}. Its p is the "
            "chance of so large a difference between equally good models. The verdict needs a p "
            "below 0.05, which allows for how many comparisons were made; the interval does not."
        )
    return ReportTable("models", caption, columns)


def metrics(at: xr.Dataset) -> ReportTable:
    at = at.isel(model=at.score.notnull().values)
    known = [METRICS[n] for n in at.metric.values if at.scores.sel(metric=n).notnull().any()]
    columns = [
        scores(capitalised(Scale(one).heading("{}")), at.scores.sel(metric=one.name), Scale(one))
        for one in known
    ]
    meanings = " ".join(f"{capitalised(one.label)} is {one.summary}." for one in known)
    return ReportTable("metrics", f"Test scores in each metric. {meanings}", [_kinds(at), *columns])


def verdicts(found: xr.Dataset) -> ReportTable:
    scale, verdict = Scale.of(found), found.verdict.values.tolist()
    columns = [
        *_sizes(found),
        words("Verdict", verdict, [TONES.get(one, "flat") for one in verdict]),
    ]
    columns += [scores(capitalised(NAMES[m]), found.score.sel(model=m), scale) for m in NAMES]
    caption = (
        f"The test {scale.metric.label}{' in percent' if scale.metric.percent else ''} of the "
        "models chosen at each size. Labels used count the training and the validation samples."
    )
    return ReportTable("verdicts", caption, columns)


def names_by_size(found: xr.Dataset) -> ReportTable:
    columns = [words(capitalised(NAMES[m]), found.model_name.sel(model=m).values) for m in NAMES]
    return ReportTable("choices", "Which models those are.", [_sizes(found)[0], *columns])


def gains_by_size(found: xr.Dataset) -> ReportTable:
    scale, columns = Scale.of(found), _sizes(found)
    for rival in found.rival.values.tolist():
        columns += _gain(f"Gain over {NAMES[rival]}", found.sel(rival=rival), scale)
    return ReportTable("gains", f"Gain at each size, in {scale.gain_unit}.", columns)


def labels(found: xr.Dataset) -> ReportTable:
    scale, last, tested = Scale.of(found), found.train_size.values[-1], ~found.verdict.isin(VOID)
    columns = [*_sizes(found), scores("Combination", found.score.sel(model="combination"), scale)]

    def samples(count: float) -> str:
        if count == 0 or np.isinf(count):
            return "out of range" if count else "no more"
        return about(count) + (" (extrapolated)" if count > last else "")

    for rival in found.rival.values.tolist():
        needed = found.samples_to_match.sel(rival=rival).where(tested)
        title = f"Samples for the {NAMES[rival]} to match it"
        columns.append(numbers(title, needed.where(~(needed <= found.train_size), 0), samples))
        columns[-1].saved[title] = needed.values
    known = found.equal_labels_score.notnull()
    use = np.select(
        [found.train_instead, known & found.beats.any("rival")], ["training", "combining"], ""
    )
    columns += [
        scores("One classifier trained on all labels used", found.equal_labels_score, scale),
        words(
            "Which",
            [NAMES[one] if k else "" for one, k in zip(found.single.values, known, strict=True)],
        ),
        words("Better use of the labels", use),
    ]
    caption = (
        f"What would more training data buy a single classifier? Scores are the test "
        f"{scale.metric.label}. "
        "They are read from the learning curves, so they are estimates without a test."
    )
    return ReportTable("samples", caption, columns)


def rules(found: xr.Dataset, tested: bool) -> ReportTable:
    """Of `rule_scores`."""
    scale, (found, twins) = Scale.of(found), _distinct(found)
    columns = [
        words("Rule", found.combiner.values),
        words("Family", found.family.values),
        scores(capitalised(scale.heading("validation {}")), found.validation_score, scale),
        scores(capitalised(scale.heading()), found.score, scale),
        gains("Gain", found.gain, scale, tested),
        twins,
    ]
    caption = (
        "The rules on the chosen combination's members, in the order of the choice. Gain is over "
        "the best member. A lead on the test set is partly luck, so it chooses nothing."
    )
    return ReportTable("rules", caption, columns, sortable=True, shown=SHOWN)


def ranking(ranks: xr.Dataset, tested: bool) -> ReportTable:
    """Of `rank_rules` or `rank_families`."""
    dim, scale = ranks.cases.dims[0], Scale.of(ranks)
    ranks, cases = ranks.isel({dim: ranks.cases.values > 0}), int(ranks.cases.max())
    if dim == "combiner":
        ranks, name = _distinct(ranks)[0], "rule"
        caption = (
            f"For study, not for choosing: each rule's means over {counted(cases, 'case')}, one "
            "for each classifier, size, set of members and repeat. Rank 1 is best, and gain "
            "is over the best member in the case."
        )
    else:
        name, caption = "family", "In each case, a family fields its best rule on validation."
    columns = [
        words(capitalised(name), ranks[dim].values),
        numbers("Validation rank", ranks.validation_rank, ".1f"),
        numbers("Test rank", ranks.test_rank, ".1f"),
        scores(capitalised(scale.heading()), ranks.score, scale),
    ]
    if tested:
        columns += [
            numbers("Better", ranks.better, higher_first=True),
            numbers("Worse", ranks.worse),
        ]
        caption += " Better and worse count the cases that clearly differ from their best member."
    if ranks.cases.min() < cases:
        columns.append(numbers("Cases", ranks.cases, higher_first=True))
    for one in _along(ranks.gain_by_size, "train_size"):
        title = f"Gain at {one.train_size.item():,}" if one.train_size else "Gain"
        columns.append(gains(title, one, scale, tested))
    return ReportTable(f"{name}-ranks", caption, columns, sortable=True, shown=SHOWN)


def members(found: xr.Dataset, results: xr.Dataset) -> ReportTable:
    """Of `member_scores`, with the other sizes too."""
    scale, size = Scale.of(found), found.train_size.item()
    columns = [
        words("Member", found.model_name.values),
        numbers("Weight", found.weight.round(4), ".2f", higher_first=True),
        scores(capitalised(scale.heading("validation {}")), found.validation_score, scale),
        scores(capitalised(scale.heading()), found.score, scale),
    ]
    each = scores_of(results, "member_score").mean("repeat")
    each = each.sel({d: xr.Variable("member", found[d].values) for d in ("classifier", "features")})
    for one in _along(each.drop_sel(train_size=size), "train_size"):
        columns.append(scores(f"Test at {one.train_size.item():,}", one, scale))
    where = f" at {size:,} training samples" if size else ""
    caption = f"Each member alone{where}, before calibration."
    if found.weight.notnull().any():
        caption += " Its weight is its part in the chosen combination."
    return ReportTable("members", caption, columns, sortable=True, shown=SHOWN)


def classes(at: xr.Dataset) -> ReportTable:
    samples = at.class_samples.values
    columns = [
        words("Class", at["class"].values),
        numbers("Samples in the data", samples, higher_first=True),
        scores("Share, %", samples / samples.sum(), PERCENT),
        scores("Recall, %", at.recall, PERCENT),
    ]
    columns[-1].higher_first = columns[-2].higher_first = True
    caption = "Recall is the share of a class's test samples that the model finds"
    caption += ", over all repeats." if at.attrs["repeats"] > 1 else "."
    return ReportTable("classes", caption, columns, sortable=True, shown=SHOWN)


def misread(said: xr.Dataset, kind: str, shown: int) -> ReportTable:
    by = "by how many members got them wrong"
    columns = [
        words("Id or line", said.id.values)
        if "id" in said
        else numbers("Sample, from 0", said["sample"], "d"),
        words("True class", said.truth.values),
        words("Read as", said[kind].values),
        numbers("Members wrong", said.members_wrong, higher_first=True),
    ]
    if "true_probability" in said:
        columns.insert(3, numbers("Probability of the true class", said.true_probability, ".3f"))
        by = "the surest mistake first"
    caption = f"The {counted(said.sizes['sample'], 'misread test sample')}, {by}."
    return ReportTable("mistakes", caption, columns, shown=shown)


def _distinct(found: xr.Dataset) -> tuple[xr.Dataset, Column]:
    """One row for all the rules that decide alike, and the others' names."""
    names, same_as = found.combiner.values, found.same_as.values
    kept = (names == same_as) | ~np.isin(same_as, names)
    others = [[n for n in names[same_as == name] if n != name] for name in names[kept]]
    return found.isel(combiner=kept), words(
        "Decides just as", [listed(o) if o else "" for o in others]
    )


def _gain(title: str, found: xr.Dataset, scale: Scale) -> list[Column]:
    one = found[["gain", "low", "high", "corrected_p"]].where(~found.verdict.isin(VOID))
    p = numbers("p", one.corrected_p, p_number)
    p.saved = {f"{title}, p": one.corrected_p.values}
    return [gains(title, one.gain, scale), intervals(title, one.low, one.high, scale, "+"), p]


def _kinds(at: xr.Dataset) -> Column:
    return words("Model", [capitalised(NAMES[kind]) for kind in at.model.values])


def _sizes(found: xr.Dataset) -> list[Column]:
    return [
        numbers("Training samples", found.train_size),
        numbers("Labels used", found.labels_used),
    ]


def _along(found: Any, dim: str) -> list[Any]:
    return [found.isel({dim: k}) for k in range(found.sizes[dim])]
