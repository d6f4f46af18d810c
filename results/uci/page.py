"""The study's page and pictures, from its stored results alone."""

import textwrap

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from gridcomb.analysis.comparison import answer, tables
from gridcomb.analysis.comparison.figures import plot_critical_difference, plot_pairs
from gridcomb.analysis.comparison.gain_figures import plot_gain_against, plot_suite_gain
from gridcomb.analysis.comparison.gains import FACTORS, suite_gains
from gridcomb.analysis.comparison.ranking import compare
from gridcomb.analysis.comparison.sources import size_name
from gridcomb.analysis.tables import to_markdown
from gridcomb.analysis.text import listed, p_number
from results.uci.published import CHOSEN

COMMAND = "python -m results.uci"
LEADERS, LEADERS_BY_SIZE = 15, 3


def figures(results: xr.Dataset) -> dict[str, Figure]:
    found, gains = compare(results), suite_gains(results)
    return {
        "ranks": plot_critical_difference(found),
        "pairs": plot_pairs(found),
        "sizes": plot_suite_gain(gains),
        **{factor: plot_gain_against(gains, factor) for factor in FACTORS},
    }


def page(results: xr.Dataset) -> str:
    said, gains = answer.suite_answer(results), suite_gains(results)
    found, sizes = said.found, results.sizes
    members = results.classifier.values[results.member_score.notnull().any(_others(results))]
    parts = [
        f"# Which rules win on {sizes['dataset']} public tables",
        f"**{said.headline}** {said.paragraphs[0]}",
        f"The study combines the default pool ({listed(members)}) with each of "
        f"{sizes['combiner']} rules, at {sizes['train_size']} training sizes, on the "
        f"{sizes['repeat']} published splits of each set. The sets are from the UCI repository, as "
        "prepared by Fernández-Delgado, Cernadas, Barro and Amorim (2014).",
        "**These are development figures.** The default pool and rule were tuned on these same "
        "sets, so expect somewhat less of them on yours.",
        *answer.cautions(results, found),
        *(f"Failed: {text}" for text in results.attrs["failures"]),
        "## Which rules win",
        f"{answer.omnibus(found)} {answer.leader(found)}",
        _ranking(found),
        " ".join([answer.key(found), *answer.twins(found)]),
        "![The mean rank of every rule](ranks.png)\n![Wins and losses of the leaders](pairs.png)",
        "A star marks a difference by Wilcoxon's test, after Holm's correction for all pairs.",
        "## How gain changes with training size",
        answer.by_size(gains),
        _table(tables.gain_table(gains)),
        "Gain is in percentage points, and low and high are the ends of its 95% interval.",
        "![Gain against training size](sizes.png)",
        "The rules can also be ranked at each size.",
        _leaders_by_size(results),
        "## When combining pays",
        answer.when(gains),
        "\n".join(f"![Gain against the {name}]({factor}.png)" for factor, name in FACTORS.items()),
        "## Beside the published classifiers",
        f"The paper gives the accuracies of {results.published_listed.item()} classifiers on the "
        f"same splits, and {results.published_compared.item()} of them have one on every set here. "
        "They are a little optimistic too, since their tuning saw test rows. The table has the "
        "leading ones and ours, ranked together with all the others. Wins, ties and losses are "
        "against the rule chosen on validation, and Holm's p is corrected for all the classifiers.",
        _published(results),
        "## Each data set",
        _sets(results, gains),
        "## Repeat it",
        f"```sh\n{COMMAND} DATA\n```",
        "`DATA` holds an npz file for each set, with the arrays `X`, `y` and `test`, and the "
        "paper's accuracies as `published.csv`, with a row for each set. The grid is "
        "[uci.toml](uci.toml). The command writes this page from `results.zarr` beside it, which "
        "`gridcomb compare results/uci` reads too. [Suites](../../docs/suites.md) explains the "
        "tests.",
    ]
    return "\n\n".join(map(_wrapped, filter(None, parts))) + "\n"


def _others(results: xr.Dataset) -> list[object]:
    return [dim for dim in results.member_score.dims if dim != "classifier"]


def _wrapped(text: str) -> str:
    if "\n" in text:
        return text.strip()
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _table(frame: pd.DataFrame) -> str:
    if "Holm's p" in frame:
        frame = frame.assign(**{"Holm's p": frame["Holm's p"].map(p_number)})
    return to_markdown(frame.round(2))


def _ranking(found: xr.Dataset) -> str:
    frame = tables.ranking_table(found, LEADERS)
    return _table(frame.drop(columns=["against", "p", "P(better)", "P(worse)", "stands for"]))


def _leaders_by_size(results: xr.Dataset) -> str:
    rows = []
    for size in results.train_size.values:
        found = answer.suite_answer(results.sel(train_size=[size])).found
        at, rival = tables.ordered(found).isel(rival=0), found.rival.item()
        beat = (at.holm_p < found.attrs["level"]) & (at.rank_biserial > 0)
        rows.append(
            {
                "training size": size_name(size),
                "first in rank": ", ".join(at.method.values[:LEADERS_BY_SIZE]),
                f"mean rank of the {rival}": found.mean_rank.sel(method=rival).item(),
                "rules shown to beat it": int(beat.sum()),
            }
        )
    return _table(pd.DataFrame(rows))


def _published(results: xr.Dataset) -> str:
    titles = {"place": "place", "method": "classifier", "mean_score": "mean accuracy, %"}
    titles |= {"mean_rank": "mean rank", "wins": "wins", "ties": "ties", "losses": "losses"}
    titles |= {"holm_p": "Holm's p"}
    frame = pd.DataFrame({title: results[f"published_{n}"].values for n, title in titles.items()})
    frame.loc[frame.classifier == CHOSEN, "wins":] = float("nan")
    return _table(frame)


def _sets(results: xr.Dataset, gains: xr.Dataset) -> str:
    last = gains.isel(train_size=-1)
    columns = {
        "data set": last.dataset,
        "training samples": results.train_samples.isel(train_size=-1),
        "classes": results.n_classes,
        "best member's error, %": 100 * last.best_member_score,
        "chosen rule's error, %": 100 * last.score,
        "gain": 100 * last.gain,
    }
    return _table(pd.DataFrame({title: one.values for title, one in columns.items()}))
