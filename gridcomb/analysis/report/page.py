"""From a run to the page."""

import json
from collections import Counter
from typing import Any

import tomli_w
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined

from gridcomb.analysis.answer import answer_of
from gridcomb.analysis.recommendation import PAYS, VOID, recommend
from gridcomb.analysis.report.embed import drawing
from gridcomb.analysis.report.sections import Sections
from gridcomb.analysis.source import ResultsOrRun, fact, resampled, results_of, run_of
from gridcomb.analysis.text import counted
from gridcomb.text import printable

AXES = {
    "classifier": "classifier",
    "train_size": "size",
    "ensemble": "ensemble",
    "combiner": "rule",
    "combiner_size": "combiner size",
    "repeat": "repeat",
}


def report_html(source: ResultsOrRun) -> str:
    """The report as one page that loads nothing. Given results alone, it shows what they hold."""
    results, found = results_of(source), recommend(source)
    sections = Sections(source, found)
    with drawing():
        drawn = sections.all()
    loader = PackageLoader(__package__, "templates")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sizes = {noun: results.sizes[dim] for dim, noun in AXES.items()}
    return environment.get_template("page.html").render(
        name=printable(results.attrs["name"]),
        data=printable(results.attrs["data"]),
        shape=" × ".join(counted(n, noun) for noun, n in sizes.items() if n > 1 or noun == "rule"),
        answer=answer_of(found),
        pays=sections.at.verdict.item() in PAYS,
        cautions=_cautions(source, results, found),
        sections=drawn,
        **_recipe(results),
    )


def _cautions(source: ResultsOrRun, results: xr.Dataset, found: xr.Dataset) -> list[str]:
    counts = Counter(results.status.values.ravel().tolist())
    cautions = [
        f"{counts[status]:,} of {results.status.size:,} cells {verb}, and are left out."
        for status, verb in (("failed", "failed"), ("missing", "are not computed yet"))
        if counts[status]
    ]
    cautions += [f"Failed: {printable(message)}" for message in results.attrs["failures"][:3]]
    if found.verdict.isin(VOID).all():
        return cautions
    if run_of(source) is None:
        cautions.append(
            "Only the results were at hand, not each sample's outputs. So the intervals take test "
            "samples as independent, even within a group, and guessing is taken as a blind guess."
        )
    if (found.gain.notnull() & ~found.paired).any():
        cautions.append(
            "Some rivals lie outside the chosen ensemble, where the results hold only their error "
            "rates. Their intervals are wider than the full run would give."
        )
    if resampled(results):
        cautions.append(
            "One fold's validation samples are another's test samples, so the choice flatters the "
            "test error a little. Each p is multiplied by the number of cells to choose from."
        )
    return cautions


def _recipe(results: xr.Dataset) -> dict[str, Any]:
    grid = fact(results, "grid")
    versions = json.loads(results.attrs["versions"])
    return {
        "grid": "\n".join(map(printable, tomli_w.dumps(grid).split("\n"))),
        "own_outputs": "data" not in grid,
        "facts": {
            "Seed": results.attrs["seed"],
            "Test samples": f"{results.test_samples.max().item():,}",
            "Data digest": results.attrs["data_digest"],
            "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        },
    }
