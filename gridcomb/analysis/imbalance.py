"""Rare classes, which the error rate hides."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gridcomb.analysis.text import PERCENT, Scale, listed
from gridcomb.metrics.table import METRICS

if TYPE_CHECKING:
    import xarray as xr

RARE = 4  # a class is rare where the commonest has more than this many times its samples


def rare_classes(samples: np.ndarray) -> np.ndarray:
    """A mask, from the number of samples in each class."""
    return (samples > 0) & (RARE * samples < samples.max(initial=0))


def imbalance_text(at: xr.Dataset) -> str:
    """Empty unless a class is rare. `at` is one size of what `recommend` gives."""
    if not (rare := rare_classes(at.class_samples.values)).any():
        return ""
    samples, names = at.class_samples.values, [f"“{name}”" for name in at["class"].values]
    order = samples.argsort(kind="stable")
    shares = [f"{names[k]} ({PERCENT.score(samples[k] / samples.sum())})" for k in order if rare[k]]
    text = f"The classes are imbalanced: {listed(shares)} {'are' if rare.sum() > 1 else 'is'} rare."
    recall = at.recall.values
    if known := [k for k in order if np.isfinite(recall[k])]:
        each = listed(f"{PERCENT.score(recall[k])} for {names[k]}" for k in known)
        text += f" The model's recall, the share of a class that it finds, is {each}."
    auc = at.scores.sel(model=at.recommended.item(), metric="auc").item()
    if np.isfinite(auc) and at.attrs["metric"] != "auc":
        text += f" Its AUC is {Scale(METRICS['auc']).score(auc)}, where guessing gives 0.5."
    if at.attrs["metric"] == "error":
        text += (
            " The error hides a rare class: run again with `--metric balanced-error` to count each "
            "class alike, `--metric auc` to rank samples, or `--costs` to price the mistakes."
        )
    elif at.attrs["metric"] == "auc":
        text += " For decisions that find it, use `--metric balanced-error` or `--costs`."
    return text
