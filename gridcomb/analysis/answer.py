"""The recommendation in plain sentences."""

import json
from typing import NamedTuple

import numpy as np
import xarray as xr

from gridcomb.analysis.command import export_command
from gridcomb.analysis.imbalance import imbalance_text, rare_classes
from gridcomb.analysis.recommendation import VOID, Verdict
from gridcomb.analysis.significance import LEVEL
from gridcomb.analysis.text import NAMES, Scale, about, listed, p_text
from gridcomb.text import printable

VERDICTS = {
    Verdict.NOTHING: "Nothing was combined.",
    Verdict.UNTESTED: "Without test labels, no gain can be shown.",
    Verdict.GUESSING: "No gain can be claimed.",
    Verdict.COPIES: "No gain: the members are alike.",
    Verdict.WORSE: "No gain: combining does worse than the best member.",
    Verdict.NO_GAIN: "No gain is shown over the best member.",
    Verdict.JOINT_BETTER: "One joint classifier does better than combining.",
    Verdict.MEMBER_ONLY: "Combining beats the best member, but not the joint classifier.",
    Verdict.GAIN: "Combining pays: it beats the best member.",
    Verdict.BOTH: "Combining pays: it beats the best member and the joint classifier.",
}
REASONS = {
    Verdict.NOTHING: "A combination needs two members, and a rule that ran.",
    Verdict.COPIES: (
        "They are right and wrong on the very same test samples, so a difference from them is "
        "not the work of combining."
    ),
}


class Answer(NamedTuple):
    """Its parts, in the order in which they are said. Any may be empty."""

    headline: str  # what to use
    quality: str  # how good it is
    export: str  # how to write it, or why that cannot be done
    command: str
    imbalance: str
    verdict: str  # whether combining pays
    sentences: list[str]  # the evidence
    notes: list[str]  # on the data

    def __str__(self) -> str:
        parts = [*self[:-2], *self.sentences, *self.notes]
        return "\n".join(f"    {p}" if p is self.command else p for p in parts if p)


def leading(recommendation: xr.Dataset) -> xr.Dataset:
    """At the size that the answer is about."""
    if "train_size" not in recommendation.dims:
        return recommendation
    size, sizes = recommendation.attrs["train_size"], recommendation.train_size.values.tolist()
    return recommendation.sel(train_size=size if size in sizes else sizes[-1])


def answer_of(recommendation: xr.Dataset, folder: str | None = None) -> Answer:
    """What `recommend` found, for a reader. `folder` replaces the run's in the command."""
    at = leading(recommendation)
    kind, verdict = at.recommended.item(), Verdict(at.verdict.item())
    notes = [printable(note) for note in json.loads(at.attrs["notes"])]
    if not kind:
        return Answer("No model has a result yet.", "", "", "", "", VERDICTS[verdict], [], notes)
    export, command = export_command(at, at.attrs["folder"] if folder is None else folder)
    sentences = [REASONS.get(verdict, ""), *_rivals(at)]
    sentences += [_sizes(recommendation), _match(at, recommendation)]
    sentences += [] if at.guessing else [_labels(recommendation)]
    return Answer(
        printable(_headline(at)),
        printable(_quality(at)),
        printable(export),
        command,
        printable(imbalance_text(at)),
        VERDICTS[verdict],
        [printable(sentence) for sentence in sentences if sentence],
        notes,
    )


def model_text(at: xr.Dataset, kind: str) -> str:
    one = at.sel(model=kind)
    name = one.model_name.item() + (" (calibrated)" if one.calibrated else "")
    if kind == "combination":
        return f"the combination {name}"
    return f"the {NAMES[kind]}, {name}"


def _headline(at: xr.Dataset) -> str:
    if not at.guessing:
        return f"Use {model_text(at, at.recommended.item())}."
    if rare_classes(at.class_samples.values).any() and at.attrs["metric"] == "error":
        return "Use another metric: with a rare class, the error cannot tell these models apart."
    return "Use none of these models: nothing is shown to beat guessing."


def _quality(at: xr.Dataset) -> str:
    scale, one = Scale.of(at), at.sel(model=at.recommended.item())
    size, labels, label = at.train_size.item(), at.labels_used.item(), scale.metric.label
    data = f"{size:,} training samples" if size else f"{labels:,} labels"
    if 0 < size < labels:
        data += f" ({labels:,} labels in all)"
    if (folds := at.attrs["folds"]) > 1:
        data += f" in each of {folds:,} folds"
    start = f"Validation chose {model_text(at, one.model.item())}. " if at.guessing else ""
    if one.score.isnull():
        return (
            f"{start}With {data}, its validation {label} is "
            f"{scale.score(one.validation_score.item())}, which flatters it a little."
        )
    text = f"{start}With {data}, its test {label} is {scale.score(one.score.item())}"
    if one.score_low.notnull():
        low, high = (scale.score(one[end].item()) for end in ("score_low", "score_high"))
        text += f" (95% interval {low} to {high})"
    if (repeats := at.attrs["repeats"]) > 1:
        text += f", as a mean over {repeats} repeats"
    if "test_set" in at.dims:
        each = at.test_set_score.to_series().items()
        text += f". By test set, it is {listed(f'{scale.score(s)} on {name}' for name, s in each)}"
    return f"{text}."


def _rivals(at: xr.Dataset) -> list[str]:
    """Each model that has not been given its score yet gets it here, beside its name."""
    scale, kind, sentences = Scale.of(at), at.recommended.item(), []
    for model in at.model.values.tolist():
        if np.isnan(score := at.score.sel(model=model).item()):
            continue
        has = f"T{model_text(at, model)[1:]}{'' if model == 'combination' else ','} has "
        has += scale.score(score)
        lead = "" if model == "combination" else _lead(at, model)
        if model != kind:
            sentences.append(f"{has}: combining {lead}." if lead else f"{has}.")
        elif lead:
            sentences.append(f"Against the {NAMES[model]}, combining {lead}.")
    if at.verdict.item() not in VOID:
        sentences.append(_second_thought(at))
    return sentences


def _lead(at: xr.Dataset, rival: str) -> str:
    scale, one = Scale.of(at), at.sel(rival=rival)
    if at.verdict.item() in VOID or np.isnan(gain := one.gain.item()):
        return ""
    evidence = [("corrected " if one.corrected_p > one.p_value else "") + p_text(one.corrected_p)]
    if one.low.notnull():
        evidence.insert(0, f"95% interval {scale.span(one.low.item(), one.high.item(), '+')}")
    size, basis = scale.gain(abs(gain)), "; ".join(evidence)
    if one.beats or (gain < 0 and one.corrected_p < LEVEL):
        return f"{'gains' if gain > 0 else 'loses'} {size} ({basis})"
    if not scale.rounded(gain):
        return f"ties with it ({basis})"
    return f"is {size} {'ahead' if gain > 0 else 'behind'}, which could be chance ({basis})"


def _second_thought(at: xr.Dataset) -> str:
    """Where the test set does not bear out the choice, say why it stands, or name the other."""
    kind, worse = at.recommended.item(), (at.gain < 0) & (at.corrected_p < LEVEL)
    if kind != "combination":
        others = ["combination"] if at.beats.sel(rival=kind) else []
    else:
        others = at.rival.values[worse.values].tolist()
    if others:
        return (
            f"The choice is made on validation data, and the test set prefers the "
            f"{NAMES[others[-1]]}; `export --of {others[-1].replace('_', '-')}` writes that."
        )
    if kind == "combination" and not at.beats.sel(rival="best_member"):
        return (
            "A combination is still the safer choice, as the member that looks best on validation "
            "is often just the luckiest."
        )
    return ""


def _sizes(found: xr.Dataset) -> str:
    if "train_size" not in found.dims:
        return ""
    done = found.isel(train_size=found.gain.sel(rival="best_member").notnull().values)
    if done.sizes["train_size"] < 2:
        return ""

    def where(shown: xr.DataArray) -> str:
        sizes = done.train_size.values[shown.values].tolist()
        return "every size tried" if shown.all() else f"{listed(sizes)} training samples"

    member, both = done.beats.sel(rival="best_member"), done.beats.all("rival")
    if not member.any():
        return "No smaller size shows a gain either."
    text = f"A gain over the best member is shown at {where(member)}"
    if both.any():
        text += f", and over the joint classifier too at {where(both)}"
    elif done.gain.sel(rival="joint").notnull().any():
        text += ", but never over the joint classifier too"
    return f"{text}."


def _match(at: xr.Dataset, found: xr.Dataset) -> str:
    rival = "joint" if at.beats.all() else "best_member"
    needed = at.samples_to_match.sel(rival=rival).item()
    if not at.beats.sel(rival=rival) or not at.train_size < needed < np.inf:
        return ""
    how = "extrapolation" if needed > found.train_size.max() else "its learning curve"
    return (
        f"By {how}, the {NAMES[rival]} would need about {about(needed)} training "
        "samples to match the combination."
    )


def _labels(found: xr.Dataset) -> str:
    if "train_size" not in found.dims or not found.train_instead.any():
        return ""
    sizes = found.train_size.values[found.train_instead.values].tolist()
    where = "every size" if found.train_instead.all() else f"{listed(sizes)} training samples"
    return (
        f"At {where}, the learning curves suggest that the validation "
        "labels would have done more good as training data for a single classifier."
    )
