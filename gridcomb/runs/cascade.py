"""The cheapest cascade of a finished run's classifiers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import Field

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.cascade.cost import Prices, operations
from gridcomb.classifiers.cascade.gates import Record, sureness
from gridcomb.classifiers.cascade.model import CascadeModel, RawInputs, Stage, calibrated
from gridcomb.classifiers.cascade.search import Found, Search, passage
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.training import take
from gridcomb.combiners.deciding import Decider
from gridcomb.errors import InputError
from gridcomb.features.sets import IMAGES, FeatureSet, Images, measured_by
from gridcomb.features.views import View
from gridcomb.metrics.table import ERROR, Metric
from gridcomb.models.file import save_model
from gridcomb.models.model import Model
from gridcomb.options import Options
from gridcomb.runs.export import member_of, own_sets
from gridcomb.runs.run import Run, open_run

if TYPE_CHECKING:
    import pandas as pd

# Further margins, for the curve: shares of what the cheapest classifier loses to the best.
LADDER = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)


class Settings(Options):
    margin: float = Field(ge=0)
    caution: float = Field(ge=0, le=100)


@dataclass(frozen=True, eq=False)
class CheapestCascade:
    """Costs are operations for a sample, and scores are in `metric`."""

    model: Model
    stages: pd.DataFrame  # the model's: classifier, gate, cost, and the share that each decides
    curve: pd.DataFrame  # single classifiers and cascades, by rising cost
    metric: Metric
    margin: float
    train_size: int
    validation_size: int
    left_out: list[str]  # classifiers whose cost is unknown

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file."""
        save_model(self.model, path)


class _Candidate(NamedTuple):
    name: str
    member: Member
    calibration: Any
    validation: Record
    test: Record


@one_blas_thread()
def cheapest_cascade(
    run: Run | str | os.PathLike[str],
    margin: float = 0.0,
    *,
    caution: float = 0.5,
    train_size: int | None = None,
    repeat: int | None = None,
) -> CheapestCascade:
    """Put a run's classifiers in a row, so that the costly ones see only the hard samples.

    The validation error stays within `margin` (0.01 is one point) of the best single classifier's.
    Each gate then passes on a share `caution` more than it must. Test rows only score.
    """
    Settings.parse({"margin": margin, "caution": caution})
    run = run if isinstance(run, Run) else open_run(run)
    metric = run.metric if run.metric.judges == "decisions" else ERROR
    if metric.percent and margin > 1:
        raise InputError(f"margin: expected a fraction, such as 0.01 for one point, not {margin:g}")
    cell = _cell(run, train_size, repeat)
    candidates, decider, left_out = _candidates(run, cell, metric)
    known = {IMAGES: Images()} | run.stored.truth("features")
    sets = {name: known[name] for one in candidates for name in one.member.sets}
    layout, count = run.stored.truth("layout"), len(candidates[0].validation.losses)
    search = Search(
        [one.member for one in candidates],
        [one.validation for one in candidates],
        Prices(sets, *layout.blank()[:2]),
        caution,
        take(run.stored.splits(cell["repeat"])[0].groups, slice(count)),
    )
    gap = min(search.singles, key=lambda one: one.cost).loss - search.best.loss
    margins: dict[Found, float] = {}  # the least that gives each cascade
    for tried in sorted({margin, *(round(gap * share, 4) for share in LADDER)}):
        margins.setdefault(search.cheapest(tried), tried)
    within = (one for one in margins if margins[one] <= margin)
    chosen = min(within, key=lambda one: (one.cost, one.loss))

    stages = [candidates[place] for place in chosen.places]
    member, raw = _member(stages, chosen, sets, decider)
    return CheapestCascade(
        Model(layout, run.classes, raw, [member], decider=decider),
        _stage_table(stages, chosen, search.costs(chosen.places)),
        _curve(candidates, search, margins, chosen),
        metric,
        margin,
        cell["train_size"],
        count,
        left_out,
    )


def _cell(run: Run, train_size: int | None, repeat: int | None) -> dict[str, Any]:
    if run.index.train_sizes == [0]:
        raise InputError("this run holds your models' outputs, so their costs are unknown")
    size = run.index.train_sizes[-1] if train_size is None else train_size
    return run.recommended("best_member", train_size=size, repeat=repeat)[1]


def _candidates(
    run: Run, cell: dict[str, Any], metric: Metric
) -> tuple[list[_Candidate], Decider, list[str]]:
    """Members and joint classifiers as the run fitted them; with folds, the first fold's."""
    split, place = run.stored.splits(cell["repeat"])[0], (cell["repeat"], cell["train_size"])
    candidates, left_out, decider = [], [], Decider()
    for fit in (key[2] for key in run.stored.keys if key[:2] == place):
        name = fit.classifier if len(run.index.inputs) == 1 else " on ".join(fit)
        stored, *parts = run.store.read(run.key(cell, fit), "model", "validation", "test")
        member = None if stored is None or own_sets(run, fit) else member_of(run, cell, fit)
        if member is None or np.isinf(operations(member.classifier)):
            left_out.append(name)
            continue
        labels = split.y_validation[: len(parts[0])], run.stored.truth("y")[split.test]
        own = Decider.fit(parts[0].astype(float), labels[0], metric)
        decider = Decider(costs=own.costs)
        records = (
            _record(calibrated(profiles, own.calibration), y, decider, metric)
            for profiles, y in zip(parts, labels, strict=True)
        )
        candidates.append(_Candidate(name, member, own.calibration, *records))
    if not candidates:
        raise InputError(
            "a cascade needs built-in classifiers that this version can count the cost of; "
            f"this run has only {', '.join(left_out)}"
        )
    return candidates, decider, left_out


def _record(profiles: np.ndarray, y: np.ndarray, decider: Decider, metric: Metric) -> Record:
    predictions = decider(profiles.astype(float), profiles.argmax(axis=1))
    return Record(sureness(profiles, decider.costs), metric.losses(predictions, y))


def _member(
    stages: Sequence[_Candidate], chosen: Found, sets: dict[str, FeatureSet], decider: Decider
) -> tuple[Member, dict[str, FeatureSet]]:
    """The cascade as a model's one member, and the sets that bring it the samples as they are."""
    sequence = [
        Stage(one.name, one.member, gate, one.calibration)
        for one, gate in zip(stages, (*chosen.gates, 0.0), strict=True)
    ]
    used = {name: sets[name] for one in stages for name in one.member.sets}
    cascade = CascadeModel(used, sequence, decider.costs, chosen.cost)
    sources = list(map(measured_by, used.values()))
    views = list(dict.fromkeys(one.base for one in sources if isinstance(one, View)))
    raw: dict[str, FeatureSet] = {name: View(base=name) for name in views}
    if not all(isinstance(one, View) for one in sources):
        raw[IMAGES] = Images()
    return Member(list(raw), RawInputs([], views=views), cascade), raw


def _stage_table(stages: Sequence[_Candidate], chosen: Found, costs: np.ndarray) -> pd.DataFrame:
    import pandas as pd

    table = {"classifier": [one.name for one in stages], "gate": [*chosen.gates, 0], "cost": costs}
    for part in "validation", "test":
        stage = passage([getattr(one, part) for one in stages], chosen.gates)[0]
        table[f"{part}_share"] = np.bincount(stage, minlength=len(stages)) / len(stage)
    return pd.DataFrame(table)


def _curve(
    candidates: Sequence[_Candidate], search: Search, margins: dict[Found, float], chosen: Found
) -> pd.DataFrame:
    """Every single classifier, the choice, and the cascades that nothing beats on both counts."""
    import pandas as pd

    rows, least = [], np.inf
    for one in sorted(
        {*search.singles, *margins}, key=lambda one: (one.cost, one.loss, one.places)
    ):
        if one.loss < least or one == chosen or not one.gates:
            stages = [candidates[place] for place in one.places]
            rows.append(
                {
                    "classifiers": tuple(stage.name for stage in stages),
                    "margin": margins.get(one, np.nan),
                    "cost": one.cost,
                    "validation": one.loss,
                    "test": passage([stage.test for stage in stages], one.gates)[1].mean(),
                    "efficient": one.loss < least,
                    "best_single": one == search.best,
                    "chosen": one == chosen,
                }
            )
        least = min(least, one.loss)
    return pd.DataFrame(rows)
