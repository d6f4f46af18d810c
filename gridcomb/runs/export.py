"""A cell of a run as a model that predicts on its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gridcomb.classifiers.member import Member
from gridcomb.classifiers.training import take
from gridcomb.combiners.evaluate import CrossFit
from gridcomb.errors import InputError
from gridcomb.features.sets import IMAGES, Images, is_pictured
from gridcomb.models.choosing import ValidationRows
from gridcomb.models.fitting import Execution, MemberPlan
from gridcomb.models.format1 import OldCascade
from gridcomb.models.model import Combination, Model
from gridcomb.models.pipeline import HELD_OUT, Design, Trained, finish_model, fit_model, model_split
from gridcomb.models.train import own_code, unstorable
from gridcomb.runs.run import Run
from gridcomb.store.index import Fit

Cell = dict[str, Any]


def refits(run: Run, train_size: int | None) -> bool:
    """Whether to refit by default. Naming a smaller size asks for the very model of that size."""
    return bool(run.index.learners) and train_size in (None, run.index.train_sizes[-1])


def refitted(
    run: Run, of: str, cell: Cell, reliability: float | None, workers: Execution
) -> Trained:
    """The cell's members and rule, fitted afresh on all rows but a given test set's."""
    if run.index.format_version == 1:
        raise InputError("this run is of format 1, which cannot be refitted; run its grid again")
    fits = _fits(run, of, cell)
    if not run.index.learners:
        raise InputError("this run has no built-in classifier to refit; leave out --refit")
    if foreign := [
        fit for fit in fits if fit.classifier not in run.index.learners or own_sets(run, fit)
    ]:
        as_fitted(run, of, cell)  # it refuses them, unless their weight is zero
        fits = [fit for fit in fits if fit not in foreign]
    design, dataset = _design(run, cell, fits, reliability), run.dataset()
    plans = [_plan(run, cell, fit, name) for fit, name in zip(fits, design.names, strict=True)]
    # A bagged member's copies of a row would fall into several folds.
    held_out = HELD_OUT if any(plan.resampled for plan in plans) else None
    split = model_split(dataset, run.index.seeds[cell["repeat"]], reliability, held_out)
    return fit_model(design, plans, dataset, split, workers)


def as_fitted(run: Run, of: str, cell: Cell, reliability: float | None = None) -> Trained:
    """The cell's own fit; with folds, the first fold's."""
    fits, split = _fits(run, of, cell), run.stored.splits(cell["repeat"])[0]
    design = _design(run, cell, fits, reliability)
    profiles = run.store.read(run.key(cell, fits[0]), "validation")[0]
    held = slice(len(profiles))
    judges = ValidationRows.of(split.y_validation[held], take(split.groups, held))
    if design.rules:
        folds = run.cross_fit(cell)
    else:
        folds = CrossFit(profiles[:, None], judges.y, None, judges.groups)
    return finish_model(
        design, folds, judges, lambda places: [member_of(run, cell, fits[k]) for k in places]
    )


def model_of(run: Run, cell: Cell, of: str = "combination") -> Model:
    """The cell's own fit. Format 1 had no calibration, and its cascades had their own rejection."""
    if run.index.format_version > 1:
        return as_fitted(run, of, cell).model
    fits = _fits(run, of, cell)
    design, members = _design(run, cell, fits, None), [member_of(run, cell, fit) for fit in fits]
    model = Model(design.layout, design.classes, dict(design.sets), members)
    for rule in design.rules.values():
        rule.state = run.fitted(cell).state if rule.rule.trained else None
        return replace(model, combiner=Combination.of(rule))
    stored = run.store.read(run.key(cell, fits[0]), "model")[0]
    return replace(model, thresholds=stored.thresholds) if isinstance(stored, OldCascade) else model


def title(run: Run, of: str, cell: Cell) -> str:
    if len(fits := run.fits_of(of, cell)) > 1:
        return f"the combination by {cell['combiner']}"
    return f"the {'joint classifier' if of == 'joint' else 'best member'}, {' on '.join(fits[0])}"


def _fits(run: Run, of: str, cell: Cell) -> list[Fit]:
    if run.stored.truth("layout") is None:
        raise InputError("this run holds your models' outputs, not the models: nothing to export")
    return run.fits_of(of, cell)


def _design(run: Run, cell: Cell, fits: Sequence[Fit], reliability: float | None) -> Design:
    known = {IMAGES: Images()} | run.stored.truth("features")
    used = [name for fit in fits for name in run.index.inputs[fit.inputs]]
    sets = {name: known[name] for name in used if name in known}  # the others are the user's code
    types, inputs = map(set, zip(*fits, strict=True))
    if len(inputs) == 1:
        names = [fit.classifier for fit in fits]
    else:
        names = [fit.inputs if len(types) == 1 else " on ".join(fit) for fit in fits]
    rules = {cell["combiner"]: run.combiner(cell)} if len(fits) > 1 else {}
    layout = run.stored.truth("layout")
    return Design(layout, run.classes, sets, names, rules, run.metric, reliability)


def own_sets(run: Run, fit: Fit) -> list[str]:
    builtin = {IMAGES, *run.stored.truth("features")}
    return [name for name in run.index.inputs[fit.inputs] if name not in builtin]


def _plan(run: Run, cell: Cell, fit: Fit, name: str) -> MemberPlan:
    learner, sets = run.learner(fit.classifier), tuple(run.index.inputs[fit.inputs])
    seeds, copies = run.index.copy_seeds.get(fit.inputs), learner.copies
    plan = MemberPlan(name, sets, learner, (seeds or run.index.seeds)[cell["repeat"]])
    if seeds is not None:
        plan = plan._replace(resampled=copies.resamples, subspace=copies.subspace)
    known = run.stored.truth("features")
    pictured = any(is_pictured(known[one]) for one in sets if one in known)
    return plan._replace(distortions=run.index.distortions[fit.classifier] if pictured else 0)


def member_of(run: Run, cell: Cell, fit: Fit) -> Member:
    for name in own_sets(run, fit):
        raise own_code(name)
    classifier, inputs = run.store.read(run.key(cell, fit), "model", "inputs")
    if classifier is None:
        raise unstorable(f"member {fit.classifier!r}")
    if isinstance(classifier, OldCascade):
        return classifier.member
    return Member(run.index.inputs[fit.inputs], inputs, classifier)
