"""What one model did on each test sample of a run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Outputs(NamedTuple):
    rows: np.ndarray  # in the data
    units: np.ndarray  # each sample's group, or its row
    truth: np.ndarray  # class indices
    decisions: np.ndarray
    losses: np.ndarray  # in the run's metric
    scores: np.ndarray  # not by sample: in every metric


def outputs_of(run: Any, kind: str, cell: dict[str, Any], fit: tuple[str, str] | None) -> Outputs:
    if kind == "best_member":
        outcome = run.single(cell["repeat"], cell["train_size"], fit).calibrated
    else:
        outcome = run.outcome(kind, cell)
    (rows, y, _), groups = run.stored.test(cell["repeat"]), run.stored.truth("groups")
    losses = outcome.losses("test", y, run.metric)
    units = rows if groups is None else groups[rows]
    return Outputs(rows, units, y, outcome.test, losses, outcome.scores)


def pooled(repeats: Sequence[Outputs]) -> Outputs:
    return Outputs(*map(np.concatenate, zip(*repeats, strict=True)))
