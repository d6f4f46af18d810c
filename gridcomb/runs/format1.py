"""Runs of format 1, in today's shape. They knew only the error; all else is absent."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gridcomb.metrics.table import METRICS
from gridcomb.runs.outcomes import Outcome
from gridcomb.runs.variables import COORDINATES, RIVALS, VARIABLES
from gridcomb.splitting import Split
from gridcomb.store.folder import Store

if TYPE_CHECKING:
    import xarray as xr


def batch(store: Store, keys: Sequence[str], splits: Sequence[Split], y: np.ndarray) -> list[Any]:
    """Each fold had its own artifact, with the validation rows' decisions and then the test's."""
    folds = [store.read(key, "decisions", "applicable", "seconds") for key in keys]
    applicable = np.all([fold[1] for fold in folds], axis=0)
    counts = tuple(f[0].shape[1] - len(split.test) for f, split in zip(folds, splits, strict=True))
    parts = [np.split(f[0][applicable], [n], axis=1) for f, n in zip(folds, counts, strict=True)]
    validation, test = map(np.hstack, zip(*parts, strict=True))
    held = np.hstack([split.y_validation[:n] for split, n in zip(splits, counts, strict=True)])
    scores = np.full((len(test), len(METRICS)), np.nan)
    scores[:, 0] = np.mean(test != y, axis=1)
    outcomes = Outcome(validation, test, scores, np.mean(validation != held, axis=1))
    return [applicable, outcomes, [None] * len(test), counts, sum(fold[2] for fold in folds)]


def with_facts(results: xr.Dataset) -> xr.Dataset:
    """Format 1 kept these facts only in names and in a sentence."""
    attributes = results.attrs
    classes = int(re.findall(r"([\d,]+) classes", attributes["data"])[-1].replace(",", ""))
    pools, ensembles = (
        json.dumps({name: name.split("+") for name in results[dim].values.tolist()})
        for dim in ("classifier", "ensemble")
    )
    facts = {"metric": "error", "n_classes": classes, "pools": pools, "ensembles": ensembles}
    results = results.assign_attrs(facts | {"class_counts": "null", "costs": "null", "notes": "[]"})
    # It chose the combination with the lowest validation error, and never a single classifier.
    losses = {f"{of}_selection_loss": np.nan * results[f"{of}_error"] for of in RIVALS}
    losses["selection_loss"] = results.validation_error
    return results.assign({name: results[name].copy(data=v.values) for name, v in losses.items()})


def upgraded(results: xr.Dataset) -> xr.Dataset:
    """Saved results, with today's variables."""
    rows = results.classifier.values.tolist()
    types = [row for row in rows if "+" not in row]
    members = [f"{name}:{inputs}" for name in types for inputs in results.features.values]
    for dim, names in ("metric", list(METRICS)), ("member", members):
        results.coords[dim] = dim, np.array(names, object), {"long_name": COORDINATES[dim]}
    for name in VARIABLES.keys() - results.keys():
        results[name] = VARIABLES[name].filled(results.sizes)
    for of in "", "member_", "best_member_", "joint_":
        results[f"{of}score"].values[..., 0] = results[f"{of}error"].values
        results[f"{of}validation_score"].values[...] = results[f"{of}validation_error"].values
    for place, name in np.ndenumerate(results.best_member.values):
        row = rows[place[1]]
        kind, inputs = name.split(":", 1) if name and row not in types else (row, name)
        results.best_member_classifier.values[place] = kind if name else ""
        results.best_member_inputs.values[place] = inputs
        results.joint_classifier.values[place] = row
    alone = ["+" not in name for name in results.ensemble.values.tolist()]
    alike = results.joint_validation_error == results.best_member_validation_error
    alike &= results.joint_error == results.best_member_error
    results.joint_is_member.values[...] = alike.values & alone
    return with_facts(results)
