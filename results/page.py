"""The one page, written from the stored results alone."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from gridcomb.analysis import to_markdown
from gridcomb.analysis.text import listed
from results.experiment import Experiment
from results.verdicts import MARGIN, Verdict

COMMAND, COST = "python -m results.reproduce", "cost.json"
OPENING = """\
# The thesis, reproduced

These are the experiments of D. Gorgevik, *Classifier Combining for Handwritten Digit Recognition*
(Skopje, 2004), repeated on MNIST. The thesis ran most of them on NIST Special Database 19, and our
copy has only the captions of its result tables. The [feature sets](../docs/features.md) and several
[rules](../docs/combiners.md) are reconstructions, so a verdict is on the claim under our
implementation and data. The [glossary](../docs/glossary.md) explains the terms, and
[Which rules win](uci/README.md) puts the rules to other data.
"""
SUMMARY_NOTE = """\
"Our question" marks a statement that an experiment tests, where we do not know what the thesis
concluded. The last column is a rough guide: it gives the evidence that would have an even chance of
deciding the claim, if the effect is as observed and the draws grow in step with the test samples.
"""
METHOD = f"""\
## How verdicts are reached

The design and the [verdict rules](verdicts.py) were fixed before the experiments ran in folds.

**Draws.** MNIST's 70,000 digits are dealt into seven folds. A *draw* tests on one fold, validates
on 10,000 other digits and trains on some of the remaining 50,000. Every choice uses that draw's
validation digits alone. Seven draws test each digit once, and cheap experiments deal the folds
again for more. The training sizes are those that let everything run in about 20 minutes.

**Searches.** Claims about the search for an SVM's sigma and C run it *as written* in the thesis: it
counts validation errors, and takes any step that lowers the count. The thesis leaves the steps'
sizes open, so those are ours. Other experiments use *gridcomb's default*, which has
[a smoother score and more cautious steps](../docs/svm.md#the-thesiss-search). Each section names
its search.

**Intervals.** Brackets hold 95% intervals. A gain is in percentage points of test error, and its
[interval](intervals.py) allows both for the luck of the test digits and for differences between
draws. A digit counts once, however often it is tested. For a median, each draw gives one value, the
median of its ten machines, and the interval is the sign test's over the draws. A *factor* is the
larger of two values over the smaller.

| Rule | Holds | Does not hold |
|---|---|---|
| better | Every gain's interval is above zero | One is below zero |
| alike | Every gain's interval is within ±{MARGIN:.0%} of the rival's error | One is outside that |
| within | Every median's interval is inside the range | One is outside it |
| at most one | All gains' intervals, or all but one, are below zero | Two are above zero |

For "does not hold", the intervals are first widened for the number of comparisons in the claim, by
Bonferroni's correction. What meets neither column cannot be told.

**Limits.**

- Draws share training and validation digits, so they differ less than fresh data would. The
  intervals therefore cover only part of the luck of training, and less of it at larger sizes.
- The folds mix MNIST's writers, whom its standard split keeps apart. Errors in folds are not
  comparable with published ones, and a writer's digits are counted as independent.
- gridcomb's defaults were developed on MNIST's training digits, which the folds also test.
- Each claim is judged alone, so among so many a verdict may be wrong by chance.
"""
RUNNING = f"""\
## Running it

From a checkout:

```sh
{COMMAND} --data MNIST_DIR           # run or resume all, and write this page
{COMMAND} --data MNIST_DIR slant     # one experiment
{COMMAND} --data MNIST_DIR --small   # a trial, written under runs/small
{COMMAND} --page                     # only this page, from the stored results
```

Each experiment's folder has its figures and a `results.zarr` for `xarray.open_zarr`. The script
runs two experiments at a time, each on one core, and measures them from start to exit. Memory is
the peak sum over an experiment's processes. Reused fits, from another experiment or an interrupted
run, add nothing to its time; fits made outside a grid are timed but not counted.
"""


def page(experiments: Sequence[Experiment], folder: Path) -> str:
    verdicts = ["| Claim | Source | Verdict | To decide it |", "|---|---|---|---|"]
    costs = ["| Experiment | Seconds | GB | Fits computed | Fits reused |", "|---|--:|--:|--:|--:|"]
    sections, counts, small = [], Counter[Verdict](), False
    for one in experiments:
        sections.append(f"## {one.title}")
        if not (path := folder / one.name / COST).exists():
            sections.append("Not run yet.")
            continue
        found = xr.open_zarr(folder / one.name / "results.zarr").load()
        attrs, cost = found.attrs, json.loads(path.read_text())
        small |= bool(attrs["small"])
        fits = attrs["fits_computed"], attrs["fits_reused"]
        costs.append(_row(f"`{one.name}`", cost["seconds"], cost["gigabytes"], *fits))
        sections += [one.about, _design(one, found)]
        anchor = "".join(c for c in one.title.lower() if c not in ",'").replace(" ", "-")
        for claim in one.claims:
            verdict, rule, evidence, needed = claim.judge(found)
            counts[verdict] += 1
            verdicts.append(_row(f"[{claim.text}](#{anchor})", claim.source, verdict, needed))
            sections.append(f"{claim.text}: **{verdict}** (rule: {rule}).")
            sections.append("\n".join(f"- {line}" for line in evidence))
        if one.table:
            sections.append(_table(one.table(found)))
        sections.append("\n".join(f"![{name}]({one.name}/{name}.png)" for name in attrs["figures"]))
    trial = "**This is a trial on a few digits, not at the sizes described.**" if small else ""
    summary = ["## Verdicts", _count(counts), "\n".join(verdicts), SUMMARY_NOTE]
    parts = [OPENING, trial, *summary, METHOD, *sections, RUNNING, "\n".join(costs)]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _count(counts: Counter[Verdict]) -> str:
    holds, fails, untold = (counts[verdict] for verdict in Verdict)
    return (
        f"Of {counts.total()} claims, **{holds + fails} are decided**: {holds} hold and {fails} do "
        f"not. The other {untold} cannot be told from this evidence."
    )


def _design(experiment: Experiment, found: xr.Dataset) -> str:
    search = f"Search: {experiment.search}."
    if "draws" not in found.attrs:
        return search
    sizes = listed(found.attrs["train_sizes"])
    return f"Draws: {found.attrs['draws']}. Training samples: {sizes}. {search}"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _table(shares: xr.DataArray) -> str:
    table = pd.DataFrame(shares.to_pandas()).map("{:.2%}".format, na_action="ignore")
    table.index.name = ", by ".join(map(str, shares.dims)).replace("_", " ")
    return str(to_markdown(table.rename(columns=str).reset_index()))
