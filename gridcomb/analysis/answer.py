"""The recommendation in plain sentences."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from gridcomb.analysis.recommendation import BEATS_MEMBER, VOID, Verdict
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.text import NAMES, about, fitted, listed, p_text, percent
from gridcomb.text import printable

HEADLINES = {
    Verdict.NOTHING: "Nothing was combined.",
    Verdict.GUESSING: "No gain: nothing is shown to beat guessing.",
    Verdict.COPIES: "No gain: the members are alike.",
    Verdict.WORSE: "No gain: combining does worse than the best member.",
    Verdict.NO_GAIN: "No gain is shown over the best member.",
    Verdict.JOINT_BETTER: "One joint classifier does better than combining.",
    Verdict.MEMBER_ONLY: "Combining beats the best member, but not the joint classifier.",
    Verdict.GAIN: "Combining pays: it beats the best member.",
    Verdict.BOTH: "Combining pays: it beats the best member and the joint classifier.",
}
REASONS = {
    Verdict.NOTHING: "No cell has a result: an ensemble needs two members, and a rule that ran.",
    Verdict.GUESSING: "That is not shown to be better than always naming the commonest class.",
    Verdict.COPIES: (
        "Its members are right and wrong on the very same test samples, so a difference "
        "from them is not the work of combining."
    ),
}


class Answer(NamedTuple):
    headline: str
    sentences: list[str]

    def __str__(self) -> str:
        return " ".join([self.headline, *self.sentences])


def leading_size(recommendation: xr.Dataset) -> xr.Dataset:
    """The size that the answer is about: the largest that has a result, whatever it says."""
    errors = recommendation.error.notnull().transpose("model", "train_size").values
    known = errors[0] if errors[0].any() else errors.any(axis=0)
    return recommendation.isel(train_size=len(known) - 1 - known[::-1].argmax())


def answer_of(recommendation: xr.Dataset) -> Answer:
    """What `recommend` found, for a reader."""
    at = leading_size(recommendation)
    verdict = Verdict(at.verdict.item())
    headline, sentences = HEADLINES[verdict], []
    if verdict != Verdict.NOTHING:
        sentences.append(_choice(at))
    if verdict in VOID:
        sentences.append(REASONS[verdict])
    sentences += [_rival(at, rival) for rival in at.rival.values]
    if verdict == Verdict.NO_GAIN and recommendation.verdict.isin(BEATS_MEMBER).any():
        headline = "Combining beats the best member at smaller sizes; the largest shows no gain."
    sentences += [_sizes(recommendation), _match(at, recommendation), _labels(recommendation)]
    return Answer(headline, [sentence for sentence in sentences if sentence])


def _choice(at: xr.Dataset) -> str:
    size, labels = at.train_size.item(), at.labels_used.item()
    start = f"With {size:,} training samples ({labels:,} labels in all)"
    rule, kind, sets = (printable(at[dim].item()) for dim in ("combiner", "classifier", "ensemble"))
    often = " most often" * bool(at.error_sd.notnull())
    return (
        f"{start if size else f'With {labels:,} labels'}, validation{often} chose the rule "
        f"“{rule}” to combine {fitted(kind, sets)}. "
        f"Its test error is {percent(at.error.sel(model='combination').item())}%"
        f"{', as a mean over the repeats’ choices' * bool(often)}."
    )


def _rival(at: xr.Dataset, rival: str) -> str:
    one, error = at.sel(rival=rival), at.error.sel(model=rival).item()
    if np.isnan(error):
        return ""
    name = f", {printable(one.rival_name.item())},"
    if rival == "joint":
        kind = printable(one.rival_name.item().rpartition(" on ")[0])
        name = f", one {kind} on the features together,"
    start, gain = f"The {NAMES[rival]}{name} has {percent(error)}%", one.gain.item()
    if at.verdict.item() in VOID or np.isnan(gain):
        return f"{start}."
    p = "corrected " * bool(one.corrected_p > one.p_value) + p_text(one.corrected_p.item())
    ends = " to ".join(percent(one[end].item(), "+") for end in ("low", "high"))
    evidence = f"(95% interval {ends}; {p})"
    if not one.corrected_p < LEVEL:
        side = f"is {percent(abs(gain))} points {'ahead' if gain > 0 else 'behind'}"
        lead = "ties with it" if np.isclose(gain, 0) else f"{side}, which could be chance"
        return f"{start}: combining {lead} {evidence}."
    verb = "gains" if gain > 0 else "loses"
    return f"{start}: combining {verb} {percent(abs(gain))} points {evidence}."


def _sizes(found: xr.Dataset) -> str:
    done = found.isel(train_size=found.verdict.values != Verdict.NOTHING)
    if done.sizes["train_size"] < 2:
        return ""

    def where(verdicts: tuple[Verdict, ...]) -> str:
        sizes = done.train_size.values[done.verdict.isin(verdicts)].tolist()
        if len(sizes) == done.sizes["train_size"]:
            return "every size tried"
        return f"{listed(sizes)} training samples"

    if not done.verdict.isin(BEATS_MEMBER).any():
        return "No smaller size shows a gain either."
    text = f"A gain over the best member is shown at {where(BEATS_MEMBER)}"
    if (done.verdict == Verdict.BOTH).any():
        text += f", and over the joint classifier too at {where((Verdict.BOTH,))}"
    elif done.gain.sel(rival="joint").notnull().any():
        text += ", but never over the joint classifier too"
    return f"{text}."


def _match(at: xr.Dataset, found: xr.Dataset) -> str:
    rival = "joint" if at.verdict.item() == Verdict.BOTH else "best_member"
    needed = at.samples_to_match.sel(rival=rival).item()
    if at.verdict.item() not in BEATS_MEMBER or not at.train_size < needed < np.inf:
        return ""
    how = "extrapolation" if needed > found.train_size[-1] else "its learning curve"
    return (
        f"By {how}, the {NAMES[rival]} would need about {about(needed)} training "
        "samples to match it."
    )


def _labels(found: xr.Dataset) -> str:
    sizes = found.train_size.values[found.train_instead.values].tolist()
    if not sizes:
        return ""
    every = len(sizes) == found.sizes["train_size"]
    where = "every size" if every else f"{listed(sizes)} training samples"
    return (
        f"At {where}, the learning curves suggest that the validation "
        "labels would have done more good as training data for a single classifier."
    )
