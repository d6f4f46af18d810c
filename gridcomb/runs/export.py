"""A cell of a run as a model that predicts on its own."""

from dataclasses import replace
from typing import Any

from gridcomb.combiners.combiner import decide
from gridcomb.combiners.rejection import choose_thresholds
from gridcomb.errors import InputError
from gridcomb.features.sets import IMAGES, Images
from gridcomb.models.format1 import OldCascade
from gridcomb.models.member import Member
from gridcomb.models.model import Combination, Model
from gridcomb.models.train import unstorable
from gridcomb.runs.run import Run
from gridcomb.runs.variables import DONE
from gridcomb.store.index import Fit


def model_of(run: Run, cell: dict[str, Any], reliability: float | None = None) -> Model:
    """With folds, the first fold's fits. An ensemble of one member gives that member."""
    if (layout := run.stored.truth("layout")) is None:
        raise InputError("this run holds your models' outputs, not the models: nothing to export")
    fits, status = run.roster(cell).members, run.results.status.sel(cell).item()
    if len(fits) > 1 and status != DONE:
        raise InputError(f"the cell of {cell['combiner']!r} on {cell['ensemble']!r} is {status}")
    entry, members = run.index.rules[cell["combiner"]], [_member(run, cell, fit) for fit in fits]
    if reliability is not None and (len(fits) == 1 or entry.family == "pairwise"):
        raise InputError("reliability needs a combiner of two or more members' profiles")
    thresholds = members[0].thresholds if isinstance(members[0], OldCascade) else None
    members = [one.member if isinstance(one, OldCascade) else one for one in members]
    known = {IMAGES: Images()} | run.stored.truth("features")
    sets = {name: known[name] for member in members for name in member.sets}
    model = Model(layout, run.classes, sets, members)
    if len(members) == 1:
        return replace(model, thresholds=thresholds)
    if entry.family == "pairwise":
        return replace(model, combiner=Combination(entry.base))
    combiner, supports = run.fitted_combiner(cell)
    model = replace(model, combiner=Combination.of(combiner))
    if reliability is None:
        return model
    y = run.stored.splits(cell["repeat"])[0].y_validation[: len(supports)]
    decisions = decide(supports, run.fold_profiles(cell, 0, "validation").astype(float))
    thresholds = choose_thresholds(supports, y, reliability, decisions=decisions)
    return replace(model, thresholds=thresholds)


def _member(run: Run, cell: dict[str, Any], fit: Fit) -> Any:
    classifier, inputs = run.store.read(run.key(cell, fit), "model", "inputs")
    if classifier is None:
        raise unstorable(f"member {fit.classifier!r}")
    if isinstance(classifier, OldCascade):
        return classifier
    return Member(run.index.inputs[fit.inputs], inputs, classifier)
