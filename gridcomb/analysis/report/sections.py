"""The report's sections. One that a run has nothing for is left out."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np
import xarray as xr

from gridcomb.analysis.answer import Answer, leading, model_text
from gridcomb.analysis.budget import Outlook, budget_text, labels_needed
from gridcomb.analysis.choice import recommended
from gridcomb.analysis.ensembles import gain_against_diversity, member_scores
from gridcomb.analysis.figures import ensembles, gain, probabilities, rules, samples, search, style
from gridcomb.analysis.probabilities import (
    calibration_of,
    labelled_probabilities,
    threshold_curve_of,
)
from gridcomb.analysis.rankings import rank_families, rank_rules, rule_scores
from gridcomb.analysis.recommendation import VOID, Verdict
from gridcomb.analysis.report import tables
from gridcomb.analysis.report.embed import png_address
from gridcomb.analysis.report.parts import Picture, Section
from gridcomb.analysis.samples import misread
from gridcomb.analysis.source import ResultsOrRun, combining_rows, fact, results_of, run_of
from gridcomb.errors import NotApplicable
from gridcomb.text import printable
from gridcomb.words import counted

MOST_CLASSIFIERS, MOST_SEARCHES, MOST_MISREAD, MOST_SUPPORTS = 12, 6, 24, 100
LEAST_POINTS = 8  # fewer make no scatter plot


class Sections:
    def __init__(self, source: ResultsOrRun, found: xr.Dataset, answer: Answer) -> None:
        self.source, self.run, self.results = source, run_of(source), results_of(source)
        self.found, self.at, self.answer = found, leading(found), answer
        self.kind, self.cell = recommended(self.results)
        self.tested = bool(self.at.score.notnull().any())
        self.combined = self.at.verdict.item() != Verdict.NOTHING
        self.meaningful = not found.verdict.isin(VOID).all()
        self.has_curves = self.tested and self.results.sizes["train_size"] > 1

    def all(self) -> list[Section]:
        makers: list[Callable[[], Section | None]] = [self.gain, self.classifiers, self.labels]
        makers += [self.members, self.rules, self.probabilities, self.mistakes, self.searches]
        return [s for make in makers if (s := make())] if self.at.recommended.item() else []

    def main_picture(self) -> Picture:
        caption = "The bars are 95% intervals. Grey dots are the other members."
        return Picture.of(gain.scores_figure(self.at, self.member_scores), caption)

    @cached_property
    def member_scores(self) -> xr.Dataset:
        return member_scores(self.results)

    def gain(self) -> Section:
        section = Section("gain", "Does combining pay?", tables=[tables.models(self.at)])
        section.paragraphs = [self.answer.verdict, *self.answer.sentences]
        if self.tested:
            section.pictures.append(self.main_picture())
            section.tables.append(tables.metrics(self.at))
        if self.has_curves:
            caption = "Validation chooses each model anew at each size."
            section.pictures.append(Picture.of(gain.curve_figure(self.found), caption))
            section.tables += [tables.verdicts(self.found), tables.names_by_size(self.found)]
        if self.has_curves and self.meaningful:
            caption = "Above zero, the combination is ahead. The bars are 95% intervals."
            section.pictures.append(Picture.of(gain.curve_figure(self.found, True), caption))
            section.tables.append(tables.gains_by_size(self.found))
        return section

    def classifiers(self) -> Section | None:
        if not self.meaningful or len(rows := combining_rows(self.results)) < 2:
            return None
        curves = gain.classifier_curves(self.source, {"classifier": rows[:MOST_CLASSIFIERS]})
        text = "The same comparison within each type of classifier, on common scales."
        if len(rows) > MOST_CLASSIFIERS:
            text += f" These are the first {MOST_CLASSIFIERS} of {len(rows)}."
        section = Section("classifiers", "Classifiers", [text])
        for curve in curves:
            figure, axes = style.panels(2, 1, (style.PANEL[0], 2.3))
            gain.draw_column(axes[0, 0], axes[1, 0], curve, curves)
            for ax in axes.flat:
                style.legend(ax)
            section.pictures.append(Picture.of(figure.showing(gain.curve_table(curve))))
        return section

    def labels(self) -> Section | None:
        if not self.tested or self.at.guessing:
            return None
        paragraphs = [
            budget_text(needed := labels_needed(self.source)),
            "A learning curve is the score against the number of training samples. For a target "
            "of your own, give `gridcomb show` the option `--target`.",
        ]
        section = Section("samples", "How many labels?", paragraphs)
        if not self.has_curves:
            return section
        if needed.outlook.item() not in (Outlook.NOT_FALLING, Outlook.TOO_FEW_SIZES):
            caption = "Beyond the largest size, a fitted power law: a guess, not a measurement."
            section.pictures = [Picture.of(gain.plot_learning_curves(self.source), caption)]
        if self.run is not None and self.results.sizes["repeat"] > 1:
            caption = (
                "Bias is the error of each sample's commonest prediction over the repeats; "
                "variance is how often a prediction differs from it."
            )
            section.pictures.append(Picture.of(samples.plot_bias_variance(self.run), caption))
        section.tables = [tables.labels(self.found)] if self.meaningful else []
        return section

    def members(self) -> Section | None:
        if not self.member_scores.sizes["member"]:
            return None
        table = tables.members(self.member_scores, self.results)
        section = Section("members", "Members", tables=[table])
        if (
            self.meaningful
            and (diversity := gain_against_diversity(self.results)).cases >= LEAST_POINTS
        ):
            caption = "A mark for each set of members and size, under the rule chosen for it."
            section.pictures.append(Picture.of(ensembles.plot_members(self.results), caption))
            caption = "Members are diverse where they are wrong on different samples."
            if np.isfinite(rho := diversity.correlation.sel(measure="q").item()):
                caption += f" The rank correlation is {rho:+.2f}."
            section.pictures.append(Picture.of(ensembles.plot_diversity(self.results), caption))
        return section

    def rules(self) -> Section | None:
        if not self.combined:
            return None
        text = (
            f"Validation chose “{printable(self.at.combiner.item())}”. Among many rules, the one "
            "with the best validation score is mostly the luckiest, so a default rule stands "
            "unless another beats it by more than the noise. A fixed rule is a formula, such as "
            "the mean; a trained rule learns from the validation samples."
        )
        if not self.meaningful:
            text += " No difference here is shown to be a gain from combining."
        table = tables.rules(rule_scores(self.source), self.meaningful)
        section, ranks = Section("rules", "Rules", [text], tables=[table]), rank_rules(self.results)
        done = ranks.isel(combiner=ranks.cases.values > 0)
        if ranks.cases.max() > 1:
            section.tables.append(tables.ranking(ranks, self.meaningful))
            if 1 < len(set(done.family.values)) < done.sizes["combiner"]:
                section.tables.append(tables.ranking(rank_families(self.results), self.meaningful))
        if self.meaningful and done.sizes["combiner"] > 1:
            caption = (
                "A mark for each rule, at its gain over the best member. A family's leader on "
                "validation is ringed and named; an arrowhead is a rule that lies further left."
            )
            section.pictures.append(Picture.of(rules.rules_figure(ranks), caption))
        points = math.prod(self.results.sizes[dim] for dim in ("train_size", "combiner_size"))
        if self.meaningful and points > 1 and done.trained.any() and not done.trained.all():
            caption = "The best of each kind on validation. Above zero, the trained one is ahead."
            figure = rules.plot_trained_against_fixed(self.results)
            section.pictures.append(Picture.of(figure, caption))
        return section

    @cached_property
    def _probabilities(self) -> xr.DataArray | None:
        if self.run is not None and self.tested:
            with suppress(NotApplicable):  # format 1, or a rule that is the user's own code
                return labelled_probabilities(self.run, self.kind, **self.cell)
        return None

    def _subject(self) -> str:
        text = printable(f"Of {model_text(self.at, self.kind)}")
        several = self.results.sizes["repeat"] > 1
        return f"{text}, in repeat {self.cell['repeat']}." if several else f"{text}."

    def probabilities(self) -> Section | None:
        if (given := self._probabilities) is None:
            return None
        caption = (
            "Probabilities are calibrated if what is given 0.8 comes true eight times in ten. "
            "The bars are 95% intervals."
        )
        pictures = [Picture.of(probabilities.calibration_figure(calibration_of(given)), caption)]
        with suppress(NotApplicable):
            curve = threshold_curve_of(given)
            caption = (
                "As the threshold on its probability falls, more of the class is found (recall), "
                "and more of the other is taken for it. The area below is the AUC."
            )
            pictures.append(Picture.of(probabilities.roc_figure(curve), caption))
            caption = "Precision is the share of the samples taken for the class that belong to it."
            pictures.append(Picture.of(probabilities.precision_recall_figure(curve), caption))
        return Section("probabilities", "Probabilities", [self._subject()], pictures)

    def mistakes(self) -> Section | None:
        if self.run is None or not self.tested:
            return None
        said = misread(self.run, self.kind, **self.cell)
        section = Section(
            "mistakes", "Mistakes", [self._subject()], tables=[tables.classes(self.at)]
        )
        figure = samples.plot_confusion(self.run, self.kind, **self.cell)
        section.pictures.append(Picture.of(figure, "Right answers are left blank."))
        if self.kind == "combination":
            with suppress(NotApplicable):  # some rules leave only their decisions in the store
                caption = "A sample is rejected where the two likeliest classes are too close."
                figure = samples.plot_reject(self.run, **self.cell)
                section.pictures.append(Picture.of(figure, caption))
            if 2 < said.sizes["class"] <= MOST_SUPPORTS / said.sizes["member"]:
                caption = (
                    "How the members' probabilities move together: a block for each two members, "
                    "and within it a square for each two classes."
                )
                figure = samples.plot_covariance(self.run, **self.cell)
                section.pictures.append(Picture.of(figure, caption))
        if not (count := said.sizes["sample"]):
            section.paragraphs.append("It reads every test sample right.")
            return section
        if (given := self._probabilities) is not None:
            given = given.drop_duplicates("sample").sel(sample=said["sample"].values)
            said["true_probability"] = "sample", given.values[range(count), given.truth.values]
            said = said.sortby("true_probability")
        section.tables.append(tables.misread(said, self.kind, MOST_MISREAD))
        if (images := self.run.images(said["sample"].values[:MOST_MISREAD])) is not None:
            names = section.tables[-1].columns[0].texts
            readings = zip(images, said.truth.values, said[self.kind].values, names, strict=False)
            section.glyphs = [
                Picture(png_address(image), printable(f"{truth} read as {read}"), name)
                for image, truth, read, name in readings
            ]
            section.tables[-1].shown = 5
            section.glyphs_caption = (
                f"Of {counted(count, 'misread image')}, the first {len(images)}."
                if count > len(images)
                else "The misread images."
            )
        return section

    def searches(self) -> Section | None:
        size = self.at.train_size.item()
        steps = self.results.trace.sel(train_size=size, traced="C").isel(repeat=0).count("step")
        searched = (steps > 1).any("machine").to_series()
        if not (fits := searched.index[searched].tolist()):
            return None
        kinds, used = (
            [kind for kind, _ in fits],
            fact(self.results, "pools")[self.cell["classifier"]],
        )
        kind = next((one for one in used if one in kinds), kinds[0])
        shown = [inputs for one, inputs in fits if one == kind][:MOST_SEARCHES]
        text = (
            f"How {printable(kind)} found its parameters, at {size:,} training samples. C is the "
            "penalty for a mistake in training, and sigma is the kernel's width. A blue line joins "
            "the candidates of one two-class machine, in order; an orange mark is its choice."
        )
        pictures = [Picture.of(search.plot_search(self.results, kind, one, size)) for one in shown]
        return Section("searches", "Searches", [text], pictures, small=True)
