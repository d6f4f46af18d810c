"""What `train`, `export` and `predict` say of a model."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.data.dataset import Samples
from gridcomb.metrics.table import METRICS, Metric, Predictions
from gridcomb.models.model import Decisions, Model
from gridcomb.thresholds import RISK

if TYPE_CHECKING:
    from gridcomb.models.pipeline import Trained

LISTED = 8  # members or classes


def validation_notes(trained: Trained) -> Iterator[str]:
    """What was chosen, and how it did on rows that it had not learnt from."""
    from gridcomb.analysis.imbalance import rare_classes

    design, chosen, model = trained.design, trained.validation, trained.model
    y, metric = chosen.judges.y, design.metric
    if model.combiner is not None:
        yield f"Uses {trained.choice} of {_members(trained.weights)}."
    elif len(design.names) > 1:
        yield f"Uses {trained.choice} alone, which clearly beats combining."
    score = _figure(metric, trained.scores[trained.choice])
    yield f"Validation {metric.label}: {score}, on {len(y):,} samples."
    counts = np.bincount(y, minlength=len(model.classes))
    if rare_classes(counts).any():
        yield from _imbalance(model.classes, counts, chosen.predictions, y, metric)
    if model.thresholds is not None and design.reliability is not None:
        accepted = model.thresholds.accepts(chosen.supports)
        right = (chosen.predictions.decisions == y)[accepted].mean()
        yield f"Rejects {1 - accepted.mean():.1%} of the validation samples."
        yield (
            f"Accuracy among the accepted: {right:.2%}; on new data of this kind at least "
            f"{100 * design.reliability:g}%, with {1 - RISK:.0%} confidence."
        )


def _members(weights: dict[str, float]) -> str:
    heaviest = sorted(weights.items(), key=lambda item: -np.nan_to_num(item[1]))
    return _some([name if np.isnan(w) else f"{name} ({w:.2f})" for name, w in heaviest])


def _imbalance(
    classes: np.ndarray, counts: np.ndarray, found: Predictions, y: np.ndarray, metric: Metric
) -> Iterator[str]:
    hits = np.bincount(y, found.decisions == y, len(counts))
    rarest = [k for k in np.argsort(counts, kind="stable") if counts[k]]
    recalls = [f"{classes[k].item()!r} {hits[k] / counts[k]:.1%} of {counts[k]:,}" for k in rarest]
    auc = METRICS["auc"].score(found, y)
    yield f"Recall, rarest class first: {_some(recalls)}. AUC: {auc:.3f}."
    if metric.name == "error":
        yield (
            "The error rate makes little of a rare class. If it matters, use "
            "--metric balanced-error, or say what a miss costs with --costs."
        )


def _some(items: list[str]) -> str:
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more


def _figure(metric: Metric, score: float) -> str:
    return f"{score:.2%}" if metric.percent else f"{score:.4g}"


def notes_on_test(trained: Trained, samples: Samples) -> Iterator[str]:
    model, metric = trained.model, trained.design.metric
    (tally := Tally(model)).add(verdict := model.judge(samples))
    yield f"On the test set: {tally}"
    if metric.name != "error":
        decisions, y = map(model.classes.searchsorted, (verdict.labels, np.asarray(verdict.truth)))
        score = metric.score(Predictions(decisions, verdict.probabilities), y)
        yield f"Test {metric.label}: {_figure(metric, score)}."


def stage_table(model: Model, samples: Samples, where: str) -> Iterator[str]:
    assert samples.labels is not None
    y, accepted = model.classes.searchsorted(samples.labels), model.judge(samples).accepted
    yield f"Stages, on {where}:"
    yield f"  {'stage':<16}{'reached':>9}{'decided':>9}{'share':>9}{'error':>9}{'seconds':>9}"
    for row in model.members[0].classifier.stages(samples.images, y, accepted):
        error = f"{row.error:.2%}" if row.decided else "-"
        seconds = row.feature_seconds + row.classifier_seconds
        counts = f"{row.reached:>9,}{row.decided:>9,}{row.share:>9.1%}"
        yield f"  {row.name:<16}{counts}{error:>9}{seconds:>9.3f}"


class Tally:
    """How a model did, batch after batch. As text it is empty where there is nothing to say."""

    def __init__(self, model: Model) -> None:
        self.model, self.counts = model, Counter[str]()
        self.stranger: Any = None  # a label that the model lacks

    def add(self, verdict: Decisions) -> None:
        self.counts.update(samples=len(verdict.labels), rejected=int((~verdict.accepted).sum()))
        if verdict.truth is None:
            return
        known = ~np.ma.getmaskarray(verdict.truth)
        # Compared as Python values, since the data's labels may be text where the model's are not.
        truth, accepted = (
            np.ma.getdata(verdict.truth)[known].astype(object),
            verdict.accepted[known],
        )
        right = accepted & (verdict.labels[known].astype(object) == truth)
        classes = set(self.model.classes.tolist())
        strangers = [label for label in truth[~right] if label not in classes]
        self.counts.update(judged=int(accepted.sum()), right=int(right.sum()))
        self.counts.update(strangers=len(strangers))
        if strangers and self.stranger is None:
            self.stranger = strangers[0]

    def __str__(self) -> str:
        counts, parts = self.counts, []
        if self.model.rejects:
            parts.append(f"rejected {_share(counts['rejected'], counts['samples'])}")
        if counts["judged"]:
            name = "accuracy among the accepted" if self.model.rejects else "accuracy"
            parts.append(f"{name} {_share(counts['right'], counts['judged'])}")
        if strangers := counts["strangers"]:
            parts.append(
                f"{strangers:,} have a label that the model lacks, such as {self.stranger!r}"
            )
        return "; ".join(parts)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.2%} ({part:,} of {whole:,})"
