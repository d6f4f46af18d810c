"""The report's sections. One that a run has nothing for is left out."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import xarray as xr

from gridcomb.analysis.answer import leading
from gridcomb.analysis.choice import recommended
from gridcomb.analysis.ensembles import gain_against_diversity
from gridcomb.analysis.figures import ensembles, gain, rules, samples, search, style
from gridcomb.analysis.gain import gain_curve
from gridcomb.analysis.rankings import rank_families, rank_rules
from gridcomb.analysis.recommendation import VOID, Verdict
from gridcomb.analysis.report import tables
from gridcomb.analysis.report.embed import png_address
from gridcomb.analysis.report.parts import Picture, Section
from gridcomb.analysis.samples import misread
from gridcomb.analysis.source import ResultsOrRun, results_of, run_of
from gridcomb.errors import NotApplicable
from gridcomb.text import printable

MOST_CLASSIFIERS, MOST_SEARCHES, MOST_MISREAD, MOST_SUPPORTS = 12, 6, 24, 250


class Sections:
    def __init__(self, source: ResultsOrRun, recommendation: xr.Dataset) -> None:
        self.source, self.run, self.results = source, run_of(source), results_of(source)
        self.found, self.at = recommendation, leading(recommendation)
        self.combined = self.at.verdict.item() != Verdict.NOTHING
        self.meaningful = not recommendation.verdict.isin(VOID).all()
        self.has_curves = self.results.sizes["train_size"] > 1

    def all(self) -> list[Section]:
        makers: list[Callable[[], Section | None]] = [self.gain, self.classifiers, self.labels]
        makers += [self.rules, self.members, self.searches, self.mistakes]
        return [section for make in makers if (section := make())]

    def gain(self) -> Section | None:
        if self.found.error.isnull().all():
            return None
        panels: list[tuple[Callable[..., None], str, str]] = [
            (gain.draw_errors, "Test error", "Labels used count training and validation samples."),
            (gain.draw_gain, "Gain from combining", "The bars are 95% intervals."),
        ]
        pictures = []
        for draw, title, caption in panels[: 1 + self.meaningful] * self.has_curves:
            figure, ax = style.panel()
            draw(ax, self.found, title)
            style.legend(ax)
            pictures.append(Picture.of(figure, caption))
        return Section(
            "Gain",
            "At each size the combination, the best member and any joint classifier (one "
            "classifier on the features together) are chosen on validation data, from the whole "
            "grid. The test set only scores them.",
            pictures,
            [tables.verdicts(self.found, self.results)],
        )

    def classifiers(self) -> Section | None:
        if not self.meaningful or self.results.sizes["classifier"] < 2:
            return None
        curves = gain.combined(gain_curve(self.source))
        pictures = []
        for curve in curves[:MOST_CLASSIFIERS]:
            figure, axes = style.panels(2, 1, (style.PANEL[0], 2.3))
            gain.draw_column(axes[0, 0], axes[1, 0], curve, curves)
            for ax in axes.flat:
                style.legend(ax)
            pictures.append(Picture.of(figure))
        text = "The same comparison within each type of classifier, on common scales."
        text += f" These are the first {MOST_CLASSIFIERS}." * (len(curves) > MOST_CLASSIFIERS)
        return Section("Classifiers", text, pictures) if len(curves) > 1 else None

    def labels(self) -> Section | None:
        if not self.meaningful or not self.has_curves:
            return None
        caption = "Beyond the largest size, a fitted power law: a guess, not a measurement."
        fitted = self.results.sizes["train_size"] > 2
        pictures = [Picture.of(gain.plot_learning_curves(self.results), caption * fitted)]
        if self.run is not None and self.results.sizes["repeat"] > 1:
            caption = (
                "Bias is the error of each sample's commonest prediction over the repeats; "
                "variance is how often a prediction differs from it."
            )
            pictures.append(Picture.of(samples.plot_bias_variance(self.run), caption))
        text = "What would more training data buy a single classifier?"
        return Section("Samples", text, pictures, [tables.labels(self.found)])

    def rules(self) -> Section | None:
        if not self.combined:
            return None
        ranks, families = rank_rules(self.results), rank_families(self.results)
        done = ranks.isel(combiner=ranks.cases.values > 0)
        found, pictures = [tables.ranking(ranks, "combiner", self.meaningful)], []
        if 1 < np.count_nonzero(families.cases) < done.sizes["combiner"]:
            found.append(tables.ranking(families, "family", self.meaningful))
        if not self.meaningful:
            text = "Listed for the record. No difference here is a gain from combining."
            return Section("Rules", text, tables=found)
        if done.sizes["combiner"] > 1:
            caption = (
                "A mark for each rule. A family's leader on validation is ringed and named; "
                "an arrowhead is a rule that lies further left."
            )
            pictures.append(Picture.of(rules.rules_figure(ranks), caption))
        points = math.prod(self.results.sizes[dim] for dim in ("train_size", "combiner_size"))
        if points > 1 and done.trained.any() and not done.trained.all():
            caption = "The best of each kind on validation. Above zero, the trained one is ahead."
            pictures.append(Picture.of(rules.plot_trained_against_fixed(self.results), caption))
        text = (
            f"Over the whole grid, “{printable(done.combiner.values[0])}” has the best mean rank "
            "on validation. Choose by that column: a lead on the test set is partly luck."
        )
        return Section("Rules", text, pictures, found)

    def members(self) -> Section | None:
        if self.results.member_error.isnull().all():
            return None
        pictures = []
        diversity = gain_against_diversity(self.results)
        if self.meaningful and diversity.cases > 2:
            caption = "A mark for each ensemble and size, under the rule chosen on validation."
            pictures.append(Picture.of(ensembles.plot_members(self.results), caption))
            rho = diversity.correlation.sel(measure="q").item()
            caption = f"The rank correlation is {rho:+.2f}.".replace("-", "−") * bool(
                np.isfinite(rho)
            )
            pictures.append(Picture.of(ensembles.plot_diversity(self.results), caption))
        return Section("Members", "", pictures, [tables.members(self.results)])

    def searches(self) -> Section | None:
        size = self.at.train_size.item()
        steps = self.results.trace.sel(train_size=size, traced="C").isel(repeat=0).count("step")
        searched = (steps > 1).any("machine").to_series()
        fits = searched.index[searched].tolist()
        if not fits:
            return None
        kinds = [kind for kind, _ in fits]
        kind = next((one for one in self.at.classifier.item().split("+") if one in kinds), kinds[0])
        shown = [inputs for one, inputs in fits if one == kind][:MOST_SEARCHES]
        return Section(
            "Searches",
            f"How each binary machine of {printable(kind)} found its parameters, at {size:,} "
            "training samples. Blue lines are the candidates in order; orange marks are the "
            "choices.",
            [Picture.of(search.plot_search(self.results, kind, one, size)) for one in shown],
            small=True,
        )

    def mistakes(self) -> Section | None:
        if self.run is None or not self.combined:
            return None
        cell = recommended(self.results, "combination")[1]
        pictures = [
            Picture.of(samples.plot_confusion(self.run, **cell), "Right answers are left blank.")
        ]
        with suppress(NotApplicable):  # some rules leave only their decisions in the store
            caption = "Samples are rejected by the margin between their two best supports."
            pictures.append(Picture.of(samples.plot_reject(self.run, **cell), caption))
        said = misread(self.run, **cell).isel(sample=slice(MOST_MISREAD))
        if said.sizes["member"] * said.sizes["class"] <= MOST_SUPPORTS:
            caption = "A block for each two members, and within it a square for each two classes."
            pictures.append(Picture.of(samples.plot_covariance(self.run, **cell), caption))
        text = printable(f"Of {self.at.model_name.values[0]}")
        section = Section("Mistakes", f"{text}.", pictures)
        if (images := self.run.images(said["sample"].values)) is None:
            section.tables = [tables.misread(said)]
        else:
            section.glyphs = [_glyph(image, said.isel(sample=k)) for k, image in enumerate(images)]
        return section


def _glyph(image: np.ndarray, one: xr.Dataset) -> Picture:
    truth, said = printable(one.truth.item()), printable(one.combination.item())
    wrong = f"{one.members_wrong.item()} of {one.sizes['member']} wrong"
    title = f"{truth}, read right" if truth == said else f"{truth} read as {said}"
    return Picture(png_address(image), title, f"{wrong}\nrow {one['sample'].item():,}")
