"""From a run to the page."""

import re
from collections import Counter
from functools import cache
from typing import Any

import tomli_w
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gridcomb.analysis.answer import answer_of, leading
from gridcomb.analysis.recommendation import PAYS, VOID, recommend
from gridcomb.analysis.report.embed import drawing
from gridcomb.analysis.report.sections import Sections
from gridcomb.analysis.source import ResultsOrRun, fact, own_outputs, results_of, run_of
from gridcomb.analysis.text import Scale
from gridcomb.text import printable
from gridcomb.words import counted

AXES = {
    "train_size": "training size",
    "ensemble": "ensemble",
    "combiner": "rule",
    "combiner_size": "combiner size",
    "repeat": "repeat",
}


def report_html(source: ResultsOrRun) -> str:
    """The report as one page that loads nothing. Given results alone, it shows what they hold."""
    results, found = results_of(source), recommend(source)
    answer = answer_of(found)
    with drawing():
        sections = Sections(source, found, answer).all()
    return render(
        "report.html",
        name=printable(results.attrs["name"]),
        subtitle=f"{printable(results.attrs['data'])} · {_shape(results)}",
        answer=answer,
        pays=leading(found).verdict.item() in PAYS,
        terms=_terms(found),
        cautions=_cautions(source, results, found),
        sections=sections,
        **_recipe(results),
    )


def summary_html(source: ResultsOrRun) -> str:
    """The answer and the main figure, for a notebook: no script, and no style beyond its own."""
    found = recommend(source)
    sections = Sections(source, found, answer_of(found))
    with drawing():
        picture = sections.main_picture() if sections.tested else None
    return render("summary.html", answer=sections.answer, picture=picture)


def render(template: str, **values: Any) -> str:
    """A template of `templates/`. A new kind of page extends `page.html`."""
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    return environment


def _prose(text: str) -> Markup:
    """With what stands in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _shape(results: xr.Dataset) -> str:
    """A pool is a way to combine classifiers, and not one more of them."""
    types = {kind for pool in fact(results, "pools").values() for kind in pool}
    first = counted(results.sizes["features"], "model")
    counts = [first if own_outputs(results) else counted(len(types), "classifier type")]
    counts += [counted(n, noun) for dim, noun in AXES.items() if (n := results.sizes[dim]) > 1]
    return ", ".join(counts)


def _terms(found: xr.Dataset) -> dict[str, str]:
    metric = Scale.of(found).metric
    terms = {
        "member": "one classifier on one set of features",
        "combination": "several members, whose outputs a rule merges into one decision",
        "joint classifier": "one classifier on all the features together",
        "validation": "samples held out of training, on which every choice is made",
        "test": "samples that only score a model, which has not learnt from them",
        metric.label: metric.summary,
    }
    if not found.model_name.sel(model="joint").values.any():
        del terms["joint classifier"]
    return terms


def _cautions(source: ResultsOrRun, results: xr.Dataset, found: xr.Dataset) -> list[str]:
    counts = Counter(results.status.values.ravel().tolist())
    cautions = [
        f"{counts[status]:,} of {results.status.size:,} cells {verb}, and are left out."
        for status, verb in (("failed", "failed"), ("missing", "are not computed yet"))
        if counts[status]
    ]
    cautions += [f"Failed: {printable(message)}" for message in results.attrs["failures"][:3]]
    if results.attrs["format_version"] == 1:
        cautions.append(
            "This run is of an older format, which stored only the error. The other metrics, the "
            "members' weights and the calibration are absent; run the grid again to have them."
        )
    if found.verdict.isin(VOID).all():
        return cautions
    if run_of(source) is None:
        cautions.append(
            "Only the results were at hand, not each sample's outputs. So the intervals take test "
            "samples as independent, even within a group."
        )
    if (found.gain.notnull() & ~found.paired).any():
        cautions.append(
            "Some rivals are not the best of the chosen members, so the results hold only their "
            "scores. The tests against them are weaker than the full run would give."
        )
    return cautions


def _recipe(results: xr.Dataset) -> dict[str, Any]:
    def escaped(character: str) -> str:
        plain = character.isprintable() or character == "\n"
        return character if plain else f"\\U{ord(character):08x}"  # as TOML reads it

    versions = fact(results, "versions")
    return {
        "grid": "".join(map(escaped, tomli_w.dumps(fact(results, "grid")))),
        "own_outputs": own_outputs(results),
        "facts": {
            "Seed": results.attrs["seed"],
            "Test samples": f"{results.test_samples.max().item():,}",
            "Data digest": results.attrs["data_digest"],
            "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        },
    }
