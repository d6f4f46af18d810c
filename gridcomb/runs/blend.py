"""The recommended blend of the user's own models, as CSV files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridcomb.errors import InputError
from gridcomb.models.model import Decisions
from gridcomb.models.predictions import csv_header, csv_lines
from gridcomb.runs.run import Run

Place = str | os.PathLike[str]


def check_targets(targets: Sequence[Place | None], inputs: Sequence[Any]) -> None:
    """Refuse, before any work, a file that cannot be written or that holds an input."""
    taken = {Path(path).resolve() for path in _paths(inputs)}
    for path in map(Path, filter(None, targets)):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"{path}: expected a file in a folder that can be written to")
        if path.resolve() in taken:
            raise InputError(f"{path}: it is already an input or an output, so it is left alone")
        taken.add(path.resolve())


def _paths(source: Any) -> list[Place]:
    if isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, Mapping):
        return _paths(list(source.values()))
    few = isinstance(source, list | tuple) and len(source) <= 1000  # longer ones are labels
    return [path for item in source for path in _paths(item)] if few else []


def write_predictions(run: Run, path: Place) -> None:
    """With the columns of `predict --csv`. Without ids, samples are numbered from 0."""
    of, cell = run.recommended()
    said, probabilities = run.predictions(**cell), run.probabilities(of, **cell).values
    count = len(probabilities)
    verdict = Decisions(said[of].values, probabilities, np.ones(count, bool), None)
    ids = said["id"].values if "id" in said else np.arange(count)
    _write(path, csv_header(run.classes) + csv_lines(verdict, run.classes, ids))


def write_weights(run: Run, path: Place) -> None:
    """Empty where the rule is no weighted sum."""
    import pandas as pd

    from gridcomb.analysis.tables import to_csv

    of, cell = run.recommended()
    members, used = run.roster(cell).members, run.fits_of(of, cell)
    weights = run.results.weight.sel(cell).sel(member=[fit.name for fit in members]).values
    if of != "combination":
        weights = np.array([fit in used for fit in members], float)
    _write(
        path, to_csv(pd.DataFrame({"member": [fit.inputs for fit in members], "weight": weights}))
    )


def _write(path: Place, text: str) -> None:
    try:
        Path(path).write_text(text, "utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
