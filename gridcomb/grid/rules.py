"""The combiners of a grid: from names, variants and objects to recipes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import isfunction
from typing import Any

from gridcomb.combiners.combiner import Combiner
from gridcomb.combiners.rule import Rule
from gridcomb.combiners.table import DEFAULT_RULES, GROUPS, RULES, combiner, rules_of
from gridcomb.errors import InputError, about, unknown
from gridcomb.grid.spec import Variants
from gridcomb.importing import imported, is_import_path
from gridcomb.metrics.table import Metric
from gridcomb.store.keys import fingerprint


@dataclass(frozen=True)
class GridRule:
    """A built-in rule travels to workers as its name, and a user's rule as its code."""

    base: str
    options: dict[str, Any]
    own: Rule | None = None

    @property
    def rule(self) -> Rule:
        return self.own or RULES[self.base]

    @cached_property
    def recipe(self) -> Any:
        if self.own is not None:
            return fingerprint((self.own, self.options))
        return [self.base, self.options, self.rule.version, self.rule.depends]

    def combiner(self, seed: int, metric: Metric) -> Combiner:
        return combiner(self.rule, seed=seed, metric=metric, **self.options)


def resolve_rules(listed: Sequence[Any] | None, variants: Variants) -> dict[str, GridRule]:
    for name in variants.keys() & set(GROUPS):
        raise InputError(f"combiners.{name}: that name stands for a group; choose another")
    rules: dict[str, GridRule] = {}
    for item in listed or DEFAULT_RULES:
        for one in rules_of(item) if isinstance(item, str) and item in GROUPS else [item]:
            name, rule = _resolve(one, variants)
            if rules.setdefault(name, rule) != rule:
                raise InputError(f"grid.combiners: two are called {name!r}; name them as variants")
    return rules


def _resolve(item: Any, variants: Variants) -> tuple[str, GridRule]:
    if not isinstance(item, str):
        rule = _rule(item, {}, "grid.combiners")
        return rule.base, rule
    if not is_import_path(item) and item not in (valid := [*RULES, *variants, *GROUPS]):
        raise InputError(f"grid.combiners: {unknown('combiner', item, valid)}")
    options = dict(variants.get(item, {}))
    return item, _rule(options.pop("base", item), options, f"combiners.{item}")


def _rule(base: Any, options: Mapping[str, Any], place: str) -> GridRule:
    if isinstance(base, Combiner):
        base, options = base.rule, {**base.options, **options}
    if is_import_path(base) and base not in RULES:
        options = dict(options)
        with about(place):
            base = _imported_rule(base, options.pop("fit", None))
    if not isinstance(base, str | Rule):
        raise InputError(f"{place}: expected a combiner's name, not {base!r}")
    for key in sorted(options.keys() & {"seed", "metric"}):
        raise InputError(f"{place}: a rule takes its {key} from the grid")
    with about(place):
        checked = combiner(base, seed=0, **options)
    rule = checked.rule
    ours = rule.builtin and RULES.get(rule.name) is rule
    return GridRule(rule.name, checked.options, None if ours else rule)


def _imported_rule(path: str, fit_path: Any) -> Rule:
    """A `Rule`, or the functions that `register_combiner` takes."""
    found, fit = imported(path), None if fit_path is None else imported(str(fit_path))
    if isinstance(found, Rule) and fit is None:
        return found
    if not all(isfunction(getattr(one, "py_func", one)) for one in (found, fit or found)):
        raise InputError(f"{path!r}: expected a Rule, or Python functions for `base` and `fit`")
    return Rule(
        path, found, fit, family="own", summary="Your own rule", thesis=False, builtin=False
    )
