"""The table of rules, and the way from a name to a combiner."""

import re
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from gridcomb.combiners import (
    averages,
    competence,
    evidence,
    neighbours,
    pairwise,
    products,
    ranks,
    selection,
    spreads,
    stacked_logistic,
    stackers,
    templates,
    votes,
    weights,
)
from gridcomb.combiners.combiner import Combiner
from gridcomb.combiners.rule import Rule
from gridcomb.errors import InputError, unknown
from gridcomb.metrics.table import ERROR, Metric, check_metric

_FAMILIES = (
    votes,
    ranks,
    averages,
    evidence,
    weights,
    products,
    selection,
    templates,
    spreads,
    stackers,
    stacked_logistic,
    neighbours,
    competence,
    pairwise,
)
# The first of these that is among the rules tried stands, unless another clearly beats it.
PREFERRED = ("cautious-selection", "shrunk-selection", "greedy-selection", "mean")
DEFAULT_RULES = [
    *("vote", "mean", "geometric-mean", "max", "min", "median"),
    *("naive-bayes", "dt-euclidean", "linear-regression", "stack-logistic", "greedy-selection"),
    *("shrunk-selection", "weighted-product", "cautious-selection"),
]
GROUPS = ("all", "thesis")
RULES: dict[str, Rule] = {rule.name: rule for family in _FAMILIES for rule in family.RULES}


def rules_of(group: str) -> list[str]:
    """The names that a group stands for in a grid, where members may offer their features."""
    if group not in GROUPS:
        raise unknown("group of combiners", group, GROUPS)
    general = [rule for rule in RULES.values() if rule.needs != "pairs"]
    return [rule.name for rule in general if rule.thesis or group == "all"]


def combiner_names(group: str = "all") -> list[str]:
    """The names of the thesis's rules, or of all that need only profiles, your own included."""
    return [name for name in rules_of(group) if RULES[name].needs is None]


def combiner(
    rule: str | Rule, /, *, seed: int = 0, metric: str | Metric = ERROR, **options: Any
) -> Combiner:
    """An unfitted combiner. Some rules draw on the seed, and some learn for the metric."""
    if not isinstance(rule, Rule):
        if not isinstance(rule, str) or rule not in RULES:
            raise unknown("combiner", rule, RULES)
        rule = RULES[rule]
    where = f"combiner {rule.name!r}"
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"{where}: seed: expected a whole number from 0 up, not {seed!r}")
    metric = metric if isinstance(metric, Metric) else check_metric(metric)
    checked = rule.options.parse(dict(rule.options) | options, where)
    return Combiner(rule, dict(checked), int(seed), metric=metric)


def register_combiner(
    name: str, supports: Callable[..., np.ndarray], fit: Callable[..., Any] | None = None
) -> Rule:
    """Add your own rule to the table, or replace one that you added before.

    Give `supports(profiles)`, or `fit(profiles, y) -> state` with `supports(profiles, state)`.
    Supports are (sample, class) in [0, 1], and each row must depend on its own profile alone.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"a combiner's name takes letters, digits, '_', '.' and '-', not {name!r}")
    if name in GROUPS or (name in RULES and RULES[name].builtin):
        raise InputError(f"the combiner name {name!r} is built in; choose another")
    if not callable(supports) or not (fit is None or callable(fit)):
        raise InputError(f"combiner {name!r}: supports and fit must be functions")
    RULES[name] = Rule(
        name, supports, fit, family="own", summary="Your own rule", thesis=False, builtin=False
    )
    return RULES[name]
