"""Where a run's models are right. Each of the run's repeats is a draw."""

from typing import Any

import numpy as np

from gridcomb.runs.run import Run


def draws(run: Run) -> range:
    return range(len(run.index.splits))


def tested(run: Run) -> np.ndarray:
    """The test samples' rows in the data, (draw, place)."""
    return np.stack([run.stored.test(draw).rows for draw in draws(run)])


def truth(run: Run, draw: int = 0) -> np.ndarray:
    """The test samples' class indices."""
    return run.stored.test(draw).y


def right_in(run: Run, draw: int, of: str = "combination", **cell: Any) -> np.ndarray:
    """(..., place). What `cell` leaves open is chosen on this draw's validation samples."""
    said = run.predictions(repeat=draw, **cell)
    return np.asarray((said[of] == said.truth).transpose(..., "sample"))


def right(run: Run, of: str = "combination", **cell: Any) -> np.ndarray:
    """(draw, ..., place)."""
    return np.stack([right_in(run, draw, of, **cell) for draw in draws(run)])


def right_by_size(run: Run, of: str = "combination", **cell: Any) -> np.ndarray:
    """(draw, training size, ..., place)."""
    return np.stack([right(run, of, train_size=n, **cell) for n in run.index.train_sizes], axis=1)


def members_and_joint(run: Run, **cell: Any) -> np.ndarray:
    """(draw, training size, feature set, place), with the joint classifier last."""
    members, joint = (right_by_size(run, of, **cell) for of in ("members", "joint"))
    return np.concatenate([members, joint[:, :, None]], axis=2)
