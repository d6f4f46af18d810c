"""A cell of a run as a model that predicts on its own."""

from dataclasses import replace
from typing import Any

from gridcomb.classifiers.cascade.fit import CascadeModel
from gridcomb.combiners.combiner import decide
from gridcomb.combiners.rejection import choose_thresholds
from gridcomb.errors import InputError
from gridcomb.models.member import Member
from gridcomb.models.model import Combination, Model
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
    members, model = [_member(run, cell, fit) for fit in fits], Model(layout, run.classes)
    entry = run.index.rules[cell["combiner"]]
    if reliability is not None and (len(fits) == 1 or entry.family == "pairwise"):
        raise InputError("reliability needs a combiner of two or more members' profiles")
    if isinstance(members[0].classifier, CascadeModel) and len(members) == 1:
        return replace(model, cascade=members[0].classifier)
    if any(isinstance(member.classifier, CascadeModel) for member in members):
        raise InputError("a model file holds a cascade alone, not as a member of an ensemble")
    used = {name for member in members for name in member.sets}
    sources = {name: one for name, one in run.stored.truth("features").items() if name in used}
    model = replace(model, sources=sources, members=members)
    if len(members) == 1:
        return model
    if entry.family == "pairwise":
        return replace(model, combiner=Combination(entry.base))
    combiner, supports = run.fitted_combiner(cell)
    model = replace(model, combiner=Combination.of(combiner))
    if reliability is None:
        return model
    y = run.stored.parts(cell["repeat"])[0].y_validation[: len(supports)]
    decisions = decide(supports, run.fold_profiles(cell, 0, "validation").astype(float))
    thresholds = choose_thresholds(supports, y, reliability, decisions=decisions)
    return replace(model, thresholds=thresholds)


def _member(run: Run, cell: dict[str, Any], fit: Fit) -> Member:
    classifier, inputs = run.store.read(run.key(cell, fit), "model", "inputs")
    if classifier is None:
        raise InputError(
            f"member {fit.classifier!r} is a scikit-learn estimator, which cannot be stored as "
            "arrays and JSON; choose another --classifier"
        )
    return Member(run.index.inputs[fit.inputs], inputs, classifier)
