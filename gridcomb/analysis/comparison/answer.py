"""What a comparison and a suite's gains come to, in sentences."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from gridcomb.analysis.comparison.gains import FACTORS, suite_gains
from gridcomb.analysis.comparison.ranking import ranked
from gridcomb.analysis.comparison.sources import BEST_MEMBER, JOINT, RULE, size_name, suite_scores
from gridcomb.analysis.comparison.tables import Numbers, against, ordered
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.text import Scale, listed, p_text
from gridcomb.errors import NotApplicable
from gridcomb.words import counted

FEWEST_TELLING = 6  # data sets; on fewer, Wilcoxon's p cannot fall below 0.05


class SuiteAnswer(NamedTuple):
    headline: str
    paragraphs: list[str]
    pays: bool
    found: xr.Dataset  # the comparison, against the best member where there is one
    gains: xr.Dataset | None


def omnibus(found: xr.Dataset) -> str:
    """Whether the methods differ at all."""
    n, k, p = found.attrs["n_datasets"], found.attrs["n_methods"], found.iman_davenport_p.item()
    if k == 1:
        return f"The methods score alike on all {n:,} data sets."
    verdict = "differ" if p < found.attrs["level"] else "are not shown to differ"
    return (
        f"Over {n:,} data sets, the {k:,} methods {verdict}: Friedman's χ² = "
        f"{found.friedman_chi2.item():.2f} ({found.tie_corrected_chi2.item():.2f} corrected for "
        f"ties), Iman and Davenport's F = {found.iman_davenport_f.item():.2f}, {p_text(p)}. "
        f"Nemenyi's critical difference in mean rank is {found.critical_difference.item():.2f}."
    )


def leader(found: xr.Dataset) -> str:
    """The first in rank, and how many cannot be told from it."""
    at = ordered(found)
    ranks, names = at.mean_rank.values, [*map(str, at.method.values)]
    if len(names) == 1:
        return ""
    first = names[: np.isclose(ranks, ranks[0]).sum()]
    near = int(np.sum(ranks[len(first) :] - ranks[0] < at.critical_difference.item()))
    text = f"{listed(first)} {'ranks' if len(first) == 1 else 'rank'} first, at {ranks[0]:.2f}"
    if len(first) == len(names):
        return f"{text}."
    return f"{text}, with {counted(near, 'other') if near else 'no other'} within that difference."


def key(found: xr.Dataset, pairs: bool = False) -> str:
    numbers = Numbers.of(found)
    rival = "" if pairs else f", against {against(found).rival.item()}"
    family = "these tests" if found.sizes["rival"] == 1 else "all pairs of methods"
    rope = f"{numbers.factor * found.attrs['rope']:g}"
    if numbers.factor > 1:
        rope += " point" if rope == "1" else " points"
    return (
        f"Wins, ties and losses count data sets{rival}. Holm's p is Wilcoxon's test, "
        f"corrected for {family}. P(equivalent) is the probability that the two differ by less "
        f"than {rope}, by the Bayesian signed-rank test."
    )


def twins(found: xr.Dataset) -> list[str]:
    pairs = zip(found.method.values, found.same_as.values, strict=True)
    alike = [f"{name} as {twin}" for name, twin in pairs if twin not in ("", name)]
    verb = "decide" if found.attrs["metric"] else "score"
    return [f"Methods that {verb} alike count once: {listed(alike)}."] if alike else []


def suite_answer(results: xr.Dataset) -> SuiteAnswer:
    scores = suite_scores(results)
    found = ranked(scores, BEST_MEMBER if BEST_MEMBER in scores.table else None)
    at, ranking = ordered(found), f"{omnibus(found)} {leader(found)}".strip()
    sets = f"these {found.attrs['n_datasets']:,} data sets"
    try:
        gains = suite_gains(results)
    except NotApplicable:
        gains = None
    if gains is None or RULE not in at.kind.values or gains.gain[:, -1].isnull().all():
        headline = f"Nothing is combined at the largest size; {at.method.values[0]} ranks first."
        return SuiteAnswer(headline, [ranking], False, found, gains)
    rules = at.isel(rival=0, method=at.kind.values == RULE)
    shown, ahead = rules.holm_p.values < LEVEL, rules.rank_biserial.values > 0
    last = gains.isel(train_size=-1)
    chosen_pays = last.holm_p < LEVEL and last.wins > last.losses and last.mean_gain > 0
    best = rules.isel(method=int(np.argmax(shown & ahead)))
    one_pays = bool((shown & ahead).any())
    pays, rule = one_pays or bool(chosen_pays), best.method.item()
    if at.method.values[0] == JOINT:
        beats = "beats the best member, but" if pays else "is not shown to pay, and"
        headline = f"On {sets} combining {beats} the joint classifier ranks first. Use that."
    elif one_pays:
        headline = f"Combining pays on {sets}. Use the rule {rule}."
    elif pays:  # no one rule survives the correction for so many
        headline = f"Combining pays on {sets}. Use the rule that each set's validation chooses."
    elif at.method.values[0] == BEST_MEMBER:
        headline = f"Combining does not pay on {sets}. Use the best member, which ranks first."
    else:
        headline = f"Combining is not shown to pay on {sets}. If you combine, use the rule {rule}."
    counts = (shown & ahead).sum(), (shown & ~ahead).sum()
    paragraphs = [
        f"{_rule(best, found)} After Holm's correction, {counts[0] or 'none'} of "
        f"{counted(len(shown), 'rule')} {'beat' if counts[0] > 1 else 'beats'} the best member, "
        f"and {counts[1] or 'none'} {'lose' if counts[1] > 1 else 'loses'} to it.",
        ranking,
        f"{by_size(gains)} {when(gains)}".strip(),
    ]
    if pays and not one_pays:  # the headline's evidence comes first
        paragraphs = [paragraphs[-1], *paragraphs[:-1]]
    if found.attrs["n_datasets"] < FEWEST_TELLING:
        paragraphs[0] += f" Wilcoxon's test needs {FEWEST_TELLING} data sets to show anything."
    return SuiteAnswer(headline, paragraphs, pays, found, gains)


def cautions(results: xr.Dataset, found: xr.Dataset) -> list[str]:
    unfinished = ["The suite is unfinished; run it again to resume it."]
    return found.attrs["notes"] + (unfinished if results.attrs.get("missing") else [])


def _record(at: xr.Dataset) -> str:
    wins, ties, losses = (f"{at[name].item():.0f}" for name in ("wins", "ties", "losses"))
    return f"wins {wins}, ties {ties}, losses {losses}; {p_text(at.holm_p.item())}"


def _rule(rule: xr.Dataset, found: xr.Dataset) -> str:
    scale, member = Scale.of(found), found.mean_score.sel(method=BEST_MEMBER).item()
    return (
        f"The mean {scale.metric.label} of {rule.method.item()} is "
        f"{scale.score(rule.mean_score.item())}, against {scale.score(member)} for the best "
        f"member, which is the single classifier that validation chooses on each set "
        f"({_record(rule)})."
    )


def by_size(gains: xr.Dataset) -> str:
    scale, last = Scale.of(gains), gains.isel(train_size=-1)
    text = (
        "With the rule chosen on each set's validation data, the mean gain is "
        f"{scale.gain(last.mean_gain.item())} ({_record(last)})."
    )
    pairs = zip(gains.mean_gain.values[:-1], gains.train_size.values[:-1], strict=True)
    smaller = [
        f"{scale.number(gain)} with {size_name(n)}" for gain, n in pairs if np.isfinite(gain)
    ]
    return f"{text} It is {listed(smaller)} of the training samples." if smaller else text


def when(gains: xr.Dataset) -> str:
    """What gain goes with, over the data sets."""
    found = gains[["correlation", "correlation_p"]].to_dataframe().dropna()
    shown = [
        f"{'rises' if rho > 0 else 'falls'} with the {_factor(name)} (ρ = {rho:.2f}, {p_text(p)})"
        for name, rho, p in found.itertuples()
        if p < LEVEL
    ]
    if shown:
        return f"From set to set, gain {listed(shown)}."
    if found.empty:
        return ""
    names = listed(f"the {_factor(name)}" for name in found.index)
    return f"From set to set, no link is shown between gain and any of {names}."


def _factor(name: str) -> str:
    return f"number of {FACTORS[name]}" if name in ("samples", "classes") else FACTORS[name]
