"""A suite's report."""

import numpy as np
import xarray as xr

from gridcomb.analysis.comparison import answer, figures, gain_figures
from gridcomb.analysis.comparison.gains import FACTORS
from gridcomb.analysis.comparison.ranking import MOST_PAIRED, ranked
from gridcomb.analysis.comparison.sources import size_name, suite_scores
from gridcomb.analysis.comparison.tables import ordered, ranking_table
from gridcomb.analysis.report import parts
from gridcomb.analysis.report.embed import drawing
from gridcomb.analysis.report.page import render
from gridcomb.analysis.report.parts import Picture, ReportTable, Section, numbers, words
from gridcomb.analysis.text import Scale, capitalised, p_number
from gridcomb.text import printable
from gridcomb.words import counted

SHOWN, MOST_FAILURES = 15, 3


def suite_html(results: xr.Dataset) -> str:
    """One page that loads nothing."""
    said = answer.suite_answer(results)
    with drawing():
        sections = [_ranks(said.found, results)]
        if said.gains is not None:
            sections += [_sizes(said.gains), _factors(said.gains)]
        sections.append(_sets(said.found, said.gains))
    failures = [f"Failed: {text}" for text in results.attrs.get("failures", [])[:MOST_FAILURES]]
    shape = {"dataset": "data set", "combiner": "rule", "train_size": "training size"}
    return render(
        "suite.html",
        name=printable(results.attrs["name"]),
        subtitle=", ".join(counted(results.sizes[dim], noun) for dim, noun in shape.items()),
        answer=said,
        cautions=[*map(printable, [*answer.cautions(results, said.found), *failures])],
        sections=sections,
    )


def _ranks(found: xr.Dataset, results: xr.Dataset) -> Section:
    scale, frame = Scale.of(found), ranking_table(found)
    joins = "A thick bar joins methods that are not told apart by Nemenyi's test."
    if found.attrs["n_methods"] > figures.MOST_FANNED:
        joins = "The shaded band is the bar of the first in rank."
    diagram = figures.plot_critical_difference(found)
    pictures = [Picture.of(diagram, f"Rank 1 is best, and single classifiers are blue. {joins}")]
    if 1 < found.attrs["n_methods"] <= MOST_PAIRED:
        caption = (
            "The data sets that the row wins and loses, for the leading methods. A star marks a "
            "difference by Wilcoxon's test, after Holm's correction for all pairs of methods."
        )
        pictures.append(Picture.of(figures.plot_pairs(ranked(suite_scores(results))), caption))
    mean = ordered(found).mean_score
    columns = [
        words("Method", frame["method"]),
        numbers("Mean rank", frame["mean rank"], ".2f"),
        parts.scores(scale.heading("Mean {}"), mean, scale),
        *(numbers(name.capitalize(), frame[name]) for name in ("wins", "ties", "losses")),
        numbers("Holm's p", frame["Holm's p"], p_number),
        *(numbers(name, frame[name], ".2f", True) for name in ("P(better)", "P(equivalent)")),
    ]
    paragraphs = [
        "The methods are ranked on each data set by their test scores with the most training "
        "samples, averaged over the repeats.",
        f"{answer.omnibus(found)} {answer.leader(found)}",
        *answer.twins(found),
    ]
    table = ReportTable("ranks", answer.key(found), columns, sortable=True, shown=SHOWN)
    return Section("ranks", "Which rule wins", [*map(printable, paragraphs)], pictures, [table])


def _sizes(gains: xr.Dataset) -> Section:
    scale = Scale.of(gains)
    columns = [
        words("Training samples", map(size_name, gains.train_size.values)),
        parts.scores(
            scale.heading("Best member, {}"), gains.best_member_score.mean("dataset"), scale
        ),
        parts.scores(scale.heading("Combination, {}"), gains.score.mean("dataset"), scale),
        parts.gains("Gain", gains.mean_gain, scale),
        parts.intervals("Gain", gains.low, gains.high, scale, "+"),
        *(numbers(name.capitalize(), gains[name]) for name in ("wins", "ties", "losses")),
        numbers("Holm's p", gains.holm_p, p_number),
    ]
    caption = "Means over the data sets. Holm's p is Wilcoxon's test, corrected for the sizes."
    picture = Picture.of(gain_figures.plot_suite_gain(gains), "Above the line, combining pays.")
    paragraphs = [answer.by_size(gains)]
    return Section(
        "sizes",
        "Gain and training size",
        paragraphs,
        [picture],
        [ReportTable("sizes", caption, columns)],
    )


def _factors(gains: xr.Dataset) -> Section:
    text = (
        "Each point is a data set, with the most training samples. Spearman's ρ says how closely "
        "gain follows the factor, and its p is corrected for the factors. A link is not a cause."
    )
    captions = {
        "diversity": "A lower Q means that the members err on different samples.",
        "gap": "The lead is measured on validation data.",
    }
    pictures = [
        Picture.of(gain_figures.plot_gain_against(gains, factor), captions.get(factor, ""))
        for factor in FACTORS
    ]
    paragraphs = [*filter(None, [answer.when(gains), text])]
    return Section("when", "When combining pays", paragraphs, pictures)


def _sets(found: xr.Dataset, gains: xr.Dataset | None) -> Section:
    scale, at = Scale.of(found), ordered(found, 5)
    columns = [words("Data set", found.dataset.values)]
    if gains is not None:
        last = gains.isel(train_size=-1)
        for factor in "samples", "classes":
            columns.append(
                numbers(capitalised(FACTORS[factor]), last.factor_value.sel(factor=factor))
            )
        columns.append(parts.gains("Gain", last.gain, scale, shaded=True))
    for name, scores in zip(at.method.values, np.transpose(at.score.values), strict=True):
        columns.append(parts.scores(printable(name), scores, scale))
    caption = f"{capitalised(scale.heading())}, of the leading methods."
    text = "Each set is a run of its own, in the folder of its name, with a report of its own."
    return Section(
        "sets", "Data sets", [text], tables=[ReportTable("sets", caption, columns, True)]
    )
