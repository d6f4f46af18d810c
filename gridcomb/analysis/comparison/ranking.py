"""`compare`: ranks and tests over data sets."""

import logging
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import rankdata

from gridcomb.analysis.comparison import statistics
from gridcomb.analysis.comparison.missing import DROPS, complete, left_out
from gridcomb.analysis.comparison.selecting import Comparison
from gridcomb.analysis.comparison.sources import (
    BEST_MEMBER,
    Scores,
    is_table,
    suite_of,
    suite_scores,
    table_scores,
)
from gridcomb.analysis.significance import LEVEL, holm
from gridcomb.analysis.source import described
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import METRICS
from gridcomb.words import counted

MOST_PAIRED = 300  # methods; all their pairs take about a minute
ROPE = 0.01
LONG_NAMES = {
    "score": "each method's score on each data set",
    "missing": "the score is missing",
    "ranks": "rank on each data set, from 1 for the best; ties share their mean",
    "mean_rank": "mean rank",
    "mean_score": "mean score over the data sets compared",
    "same_as": "the method that stands for this one; empty if it is left out",
    "kind": "a rule or a single classifier",
    "friedman_chi2": "Friedman's statistic, without correction for ties",
    "friedman_p": "its p-value",
    "tie_corrected_chi2": "Friedman's statistic, corrected for ties",
    "tie_corrected_p": "its p-value",
    "iman_davenport_f": "Iman and Davenport's F",
    "iman_davenport_p": "its p-value",
    "critical_difference": "Nemenyi's critical difference in mean rank",
    "wins": "data sets on which the method beats the rival",
    "ties": "data sets on which they tie",
    "losses": "data sets on which the rival beats the method",
    "rank_biserial": "balance of the signed ranks, from -1 to 1 where the method always wins",
    "wilcoxon_p": "Wilcoxon's signed-rank test, two-sided",
    "holm_p": "wilcoxon_p after Holm's correction",
    "p_better": "probability that the method is better by more than the rope",
    "p_equivalent": "probability that they are practically equivalent",
    "p_worse": "probability that the method is worse by more than the rope",
}
logger = logging.getLogger("gridcomb")


def compare(
    source: Any,
    *,
    control: Hashable | None = None,
    methods: Sequence[Hashable] | None = None,
    higher_is_better: bool = False,
    members: bool = False,
    metric: str | None = None,
    drop: str = "fewest",
    merge_alike: bool = True,
    level: float = LEVEL,
    rope: float | None = None,
    seed: int = 0,
    **only: Any,
) -> xr.Dataset:
    """Rank methods over data sets, and test their differences.

    Parameters
    ----------
    source : a suite, or a list or dict of runs (folders or results), or a table of losses with
        a row for each data set and a column for each method
    control : test each method against this one; by default, test all pairs
    methods : compare only these
    higher_is_better : the table holds scores such as accuracies
    members : rank each member of the runs too
    metric : score the runs in this metric, in place of their own
    drop : what a missing score leaves out: its data set ("sets"), its method ("methods"), or
        whichever loses fewer scores ("fewest")
    merge_alike : count methods once if they decide alike or, in a table, score alike throughout
    level : of Nemenyi's test
    rope : a difference below this is of no practical account; by default 0.01, or 1% of the
        median score where scores lie outside 0 to 1
    seed : of the Bayesian test's draws
    only : a value or list for `dataset`, `repeat`, `classifier`, `train_size`, `ensemble`,
        `combiner` or `combiner_size`

    Whatever is left out is logged, and listed in `attrs["notes"]`.
    """
    if is_table(source):
        scores = table_scores(source, only.pop("dataset", None))
        for name, value in (only | {"members": members or None, "metric": metric}).items():
            if value is not None:
                raise InputError(f"`{name}` is not an option for a table of losses")
    elif higher_is_better:
        raise InputError("a run knows its metric; `higher_is_better` is for a table")
    else:
        scores = suite_scores(suite_of(source, metric, **only), members)
    if methods is not None:
        wanted = [methods] if isinstance(methods, str) else list(methods)
        wanted += [] if control is None else [control]
        _check_known(wanted, scores.table)
        scores = scores._replace(table=scores.table[list(dict.fromkeys(wanted))])
    found = ranked(scores, control, higher_is_better, drop, merge_alike, level, rope, seed)
    for note in found.attrs["notes"]:
        logger.warning(note)
    return found


def ranked(
    scores: Scores,
    control: Hashable | None = None,
    higher_is_better: bool = False,
    drop: str = "fewest",
    merge_alike: bool = True,
    level: float = LEVEL,
    rope: float | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """As `compare`, of a table that is ready."""
    table = scores.table
    _check_options(drop, level, rope)
    _check_known([] if control is None else [control], table)
    higher = METRICS[scores.metric].higher_is_better if scores.metric else higher_is_better
    kept = complete(table, drop, [BEST_MEMBER, control])
    notes = [*left_out(table, kept), *scores.notes]
    if min(kept.shape) < 2 or (control is not None and control not in kept):
        have = f"{counted(len(kept), 'data set')} and {counted(kept.shape[1], 'method')}"
        needs = (
            f"a comparison needs two data sets and two methods with all their scores, not {have}"
        )
        raise InputError(" ".join([f"{needs}.", *notes]))
    if rope is None:
        shares = scores.metric or 0 <= kept.values.min() <= kept.values.max() <= 1
        rope = ROPE if shares else float(f"{ROPE * np.median(kept.abs()):.2g}")
    losses = -kept if higher else kept
    losses = pd.DataFrame(
        statistics.denoised(losses.values, losses.values), kept.index, kept.columns
    )
    same_as = _twins(losses, scores, control) if merge_alike else {name: name for name in kept}
    distinct = [name for name, twin in same_as.items() if name == twin]
    if control is None and len(distinct) > MOST_PAIRED:
        raise InputError(f"all pairs are tested for at most {MOST_PAIRED} methods; name a control")
    ranks = rankdata(losses[distinct], axis=1)
    pairs = _pairs(losses[distinct], control, rope, seed)
    rivals = list(table.columns) if control is None else [control]
    # A twin takes the figures of the method that stands for it; -1 is a blank place at the end.
    place = {name: distinct.index(twin) for name, twin in same_as.items()}
    rows = [place.get(name, -1) for name in table]
    columns = rows if control is None else [0]
    all_ranks = np.full(table.shape, np.nan)
    all_ranks[table.index.isin(kept.index)] = _padded(ranks)[:-1, rows]
    found = Comparison(
        {
            "score": (("dataset", "method"), table.values),
            "missing": (("dataset", "method"), table.isna().values),
            "ranks": (("dataset", "method"), all_ranks),
            "mean_rank": ("method", _padded(ranks.mean(axis=0))[rows]),
            "mean_score": ("method", kept.mean().reindex(table.columns).values),
            "same_as": ("method", _labels([same_as.get(name, "") for name in table])),
            "kind": ("method", _labels([scores.kinds.get(name, "") for name in table])),
            **statistics.friedman(ranks),
            "critical_difference": statistics.nemenyi(len(kept), len(distinct), level),
            **{
                n: (("method", "rival"), _padded(v)[np.ix_(rows, columns)])
                for n, v in pairs.items()
            },
        },
        {"dataset": _labels(table.index), "method": _labels(table), "rival": _labels(rivals)},
        {"metric": scores.metric, "higher_is_better": int(higher), "level": level, "rope": rope},
    )
    found.attrs |= {"n_datasets": len(kept), "n_methods": len(distinct), "notes": notes}
    return described(found, **LONG_NAMES)


def _check_options(drop: str, level: float, rope: float | None) -> None:
    if drop not in DROPS:
        raise unknown("value of drop", drop, DROPS)
    if not 0 < level < 1:
        raise InputError(f"level: expected a number between 0 and 1, not {level}")
    if rope is not None and not 0 <= rope < np.inf:
        raise InputError(f"rope: expected a difference of 0 or more, not {rope}")


def _check_known(names: Sequence[Hashable], table: pd.DataFrame) -> None:
    for name in names:
        if name not in table.columns:
            raise unknown("method", name, table.columns)


def _twins(losses: pd.DataFrame, scores: Scores, control: Hashable) -> dict[Any, Any]:
    """For each method, the one that stands for it: the control, or the name in `decides_as`."""
    groups: dict[Any, list[Any]] = {}
    for name, column in losses.items():
        said = scores.decisions.get(str(name), name) if scores.metric else None
        groups.setdefault((said, *column), []).append(name)
    heads: dict[Any, Any] = {}
    for (said, *_), names in groups.items():
        named = said if isinstance(said, tuple) else ()
        heads |= dict.fromkeys(names, max(names, key=lambda n: (n == control, n in named)))
    return {name: heads[name] for name in losses}


def _pairs(
    losses: pd.DataFrame, control: Hashable, rope: float, seed: int
) -> dict[str, np.ndarray]:
    """Each figure as (method, rival)."""
    n, k = losses.shape
    first, second = np.triu_indices(k, 1)
    if control is not None:
        place = losses.columns.get_loc(control)
        first, second = np.delete(np.arange(k), place), np.full(k - 1, place)
    leads = statistics.denoised(
        losses.values[:, second] - losses.values[:, first], losses.values, 2
    ).T
    p, effect = statistics.wilcoxon(leads), statistics.rank_biserial(leads)
    wins, lost, adjusted = (leads > 0).sum(axis=1), (leads < 0).sum(axis=1), holm(p)
    better, equivalent, worse = statistics.signed_rank_posterior(leads, rope, seed).T
    figures = {  # of a pair, of the pair reversed, and of a method against itself
        "wins": (wins, lost, 0),
        "ties": (n - wins - lost, n - wins - lost, n),
        "losses": (lost, wins, 0),
        "rank_biserial": (effect, -effect, 0),
        "wilcoxon_p": (p, p, 1),
        "holm_p": (adjusted, adjusted, 1),
        "p_better": (better, worse, 0),
        "p_equivalent": (equivalent, equivalent, 1),
        "p_worse": (worse, better, 0),
    }
    found = {}
    for name, (forward, backward, itself) in figures.items():
        square = np.full((k, k), float(itself))
        square[first, second], square[second, first] = forward, backward
        found[name] = square if control is None else square[:, [place]]
    return found


def _padded(values: np.ndarray) -> np.ndarray:
    return np.pad(values, (0, 1), constant_values=np.nan)


def _labels(labels: Any) -> np.ndarray:
    return np.fromiter(labels, object)
