"""The one page, written from the stored Datasets alone."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from gridcomb.analysis import to_markdown
from results.bench import Experiment
from results.verdicts import MARGIN

COMMAND = "python -m results.reproduce"
OPENING = f"""\
# The thesis, reproduced

These are the experiments of D. Gorgevik, *Classifier Combining for Handwritten Digit Recognition*
(Skopje, 2004), repeated on MNIST. The thesis ran most of them on NIST Special Database 19. Its
result tables were not available to compare with: our copy has their captions only. The
[feature sets](../docs/features.md) and several [rules](../docs/combiners.md) are reconstructions,
so a verdict is on the claim under our implementation and data, at seed 0.

The searches here take the thesis's three phases, but with gridcomb's own `smooth` loss and its
more cautious step rule, except where an experiment names a loss. So a verdict on the search is
not one on the search as written, which is [available](../docs/svm.md) but has not been put to
these tests. The stored results are those of gridcomb 0.1, whose stacked SVMs and network had
slower methods. [Which rules win](uci/README.md) puts the rules to other data.

```sh
{COMMAND} --data MNIST_DIR           # everything, and this page
{COMMAND} --data MNIST_DIR --small   # a trial, written under runs/small
```

Each experiment's folder has its figures and a `results.zarr` for `xarray.open_zarr`. Every grid
runs in a folder of its own under `runs`, and links in any fit that `runs/thesis` already holds.
That leaves the main grid's results as they are, and the times below leave out the reused fits.
"""
RULES = f"""\
## How verdicts are reached

The rules are in [verdicts.py](verdicts.py), and were fixed before the full runs. What meets neither
column cannot be told.

| Rule | Holds | Does not hold |
|---|---|---|
| better | Every comparison gains, with p < 0.05 | One loses, with p < 0.05 |
| alike | Every interval is in ±{MARGIN:.0%} of the rival's error | One is beyond, with p < 0.05 |
| within | Every median's interval is inside the range | One lies wholly outside it |
| at most one | All rules, or all but one, lose with p < 0.05 | Two gain with p < 0.05 |

Gains are in percentage points, with 95% paired bootstrap intervals over the test samples. The
p-values are exact, with Holm's correction within a claim. Medians are over the ten machines or over
repeated timings, with the sign test's interval; a *factor* is the larger of two values over the
smaller. None of this covers the luck of the training set. "Our question" marks a statement that an
experiment tests, where we do not know what the thesis concluded.
"""


def page(experiments: Sequence[Experiment], folder: Path) -> str:
    summary, sections = ["| Claim | Source | Verdict |", "|---|---|---|"], []
    for one in experiments:
        if not (path := folder / one.name / "results.zarr").exists():
            sections += [f"## {one.title}", "Not run yet."]
            continue
        found = xr.open_zarr(path).load()
        sections += [f"## {one.title}", one.about, _cost(one.name, found)]
        for claim in one.claims:
            verdict, rule, evidence = claim.judge(found)
            anchor = "".join(c for c in one.title.lower() if c not in ",'").replace(" ", "-")
            summary.append(f"| [{claim.text}](#{anchor}) | {claim.source} | {verdict} |")
            numbers = "".join(f"\n- {part}" for part in evidence.split("; "))
            sections.append(f"{claim.text}: **{verdict}** (rule: {rule}).\n{numbers}")
        if one.table:
            sections.append(_table(one.table(found)))
        names = found.attrs["figures"]
        sections.append("\n".join(f"![{name}]({one.name}/{name}.png)" for name in names))
    parts = [OPENING, "## Verdicts", "\n".join(summary), RULES, *sections]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _cost(name: str, found: xr.Dataset) -> str:
    attrs = found.attrs
    text = f"`{COMMAND} {name} --data MNIST_DIR` took {attrs['wall_seconds']:,.0f} s"
    text += f" on {attrs['cores']} cores."
    if attrs.get("ran_before"):
        text += f" Its grid, `gridcomb run {attrs['name']}`, had been run before."
    elif "ran_before" in attrs:
        text += (
            f" That includes its grid, `gridcomb run {attrs['name']}`, which computed "
            f"{attrs['fits_computed']} fits and reused {attrs['fits_reused']}."
        )
    if "run_seconds" in attrs:
        text += (
            f" From nothing, the grid took {attrs['run_seconds']:,.0f} s and at most "
            f"{attrs['run_gigabytes']:.1f} GB."
        )
    return text + " **This is a trial at small sizes, not those named.**" * attrs["small"]


def _table(shares: xr.DataArray) -> str:
    table = pd.DataFrame(shares.to_pandas()).map("{:.2%}".format, na_action="ignore")
    table.index.name = ", by ".join(map(str, shares.dims)).replace("_", " ")
    return str(to_markdown(table.rename(columns=str).reset_index()))
