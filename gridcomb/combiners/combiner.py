"""A rule with its options and its fit, and the one way in which supports become decisions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gridcomb.blas import one_blas_thread
from gridcomb.combiners.arrays import CLASS, EPS, PART, Labels, Profiles, Supports
from gridcomb.combiners.checks import (
    check_layout,
    checked_features,
    checked_labels,
    checked_profiles,
    checked_supports,
    checked_weights,
)
from gridcomb.combiners.effort import RuleSize
from gridcomb.combiners.rule import Rule
from gridcomb.errors import InputError, NotApplicable, unknown
from gridcomb.jit import compiled
from gridcomb.metrics.table import ERROR, Metric

Extra = dict[str, Any]  # what rules may need beside the profiles, row for row
WEIGHT = "sample_weight"  # its key for how much each row counts
BLOCK = 2**16  # values at a time: a rule's temporaries stay in the cache, whatever the input


@dataclass(eq=False)
class Combiner:
    """Made by `gridcomb.combiner`. Profiles are (sample, member, class); y holds class indices.

    `state` is all that `fit` learns, as arrays and plain values.
    """

    rule: Rule
    options: dict[str, Any]
    seed: int = 0
    state: Any = field(default=None, repr=False)
    metric: Metric = ERROR

    def __repr__(self) -> str:
        settings = {**self.options, "seed": self.seed} if self.rule.tune else self.options
        keywords = "".join(f", {key}={value!r}" for key, value in settings.items())
        return f"combiner({self.rule.name!r}{keywords})"

    def fit(self, profiles: ArrayLike, y: ArrayLike, **extra: Any) -> Self:
        """Learn from profiles of samples that the members were not trained on.

        The keywords are `sample_weight`, and the `features` for a rule that needs them.
        """
        profiles = checked_profiles(profiles)
        y = checked_labels(y, len(profiles), profiles.shape[CLASS])
        extra = _accepted(extra, len(y))
        try:
            with one_blas_thread():
                self.state = learn(self.rule, profiles, y, tuned(self, profiles, y, extra), extra)
        except NotApplicable as error:
            raise NotApplicable(f"combiner {self.rule.name!r} {error}") from None
        return self

    def supports(self, profiles: ArrayLike, **extra: Any) -> Supports:
        """Each class's support, (sample, class), in [0, 1]. The largest wins."""
        profiles = self._accept(profiles)
        with one_blas_thread():
            return supports_of(self, self.state, profiles, _accepted(extra, len(profiles)))

    def predict(self, profiles: ArrayLike, **extra: Any) -> Labels:
        """Class indices. A tie goes to the larger mean support, then to the lower index."""
        profiles = self._accept(profiles)
        return decide(self.supports(profiles, **extra), profiles)

    def _accept(self, profiles: ArrayLike) -> Profiles:
        profiles = checked_profiles(profiles)
        if self.state is not None:
            check_layout(profiles, tuple(self.state["layout"]))
        elif self.rule.trained:
            raise InputError(f"combiner {self.rule.name!r} is a trained rule: call fit first")
        return profiles


def _accepted(extra: Extra, n_samples: int) -> Extra:
    checks = {WEIGHT: checked_weights, "features": checked_features}
    for name in extra.keys() - {*checks, "pairs"}:
        raise unknown("keyword", name, checks)
    extra = given(extra)
    return extra | {name: checks[name](extra[name], n_samples) for name in extra.keys() & checks}


# The steps below take arrays that have been checked, and are called under `one_blas_thread`.


def given(extra: Extra) -> Extra:
    return {name: values for name, values in extra.items() if values is not None}


def rows_of(extra: Extra, rows: Any) -> Extra:
    return {name: values[rows] for name, values in extra.items()}


def _needed(rule: Rule, extra: Extra) -> Extra:
    if rule.needs is not None and rule.needs not in extra:
        raise NotApplicable(f"needs the members' {rule.needs}, beside their profiles")
    return {rule.needs: extra[rule.needs]} if rule.needs else {}


def tuned(combiner: Combiner, profiles: Profiles, y: Labels, extra: Extra) -> dict[str, Any]:
    """The keywords for the rule's `fit`: its options, or what its search makes of them."""
    rule, needed = combiner.rule, _needed(combiner.rule, extra)
    features = needed["features"].shape[1] if "features" in needed else 0
    size = RuleSize(*profiles.shape)._replace(features=features)
    for limit in rule.limits:
        limit.check(size)
    keywords = combiner.options | ({"metric": combiner.metric} if rule.aims else {})
    if rule.tune is None:
        return keywords
    return _call(rule, rule.tune, profiles, y, combiner.seed, **keywords, **needed)


def learn(
    rule: Rule, profiles: Profiles, y: Labels, keywords: dict[str, Any], extra: Extra
) -> dict[str, Any]:
    """A combiner's state."""
    keywords = keywords | _needed(rule, extra)
    if (rule.aims or rule.weighs) and WEIGHT in extra and extra[WEIGHT].any():
        keywords[WEIGHT] = extra[WEIGHT] / extra[WEIGHT].mean()
    fitted = _call(rule, rule.fit, profiles, y.copy(), **keywords) if rule.fit else None
    return {"layout": profiles.shape[1:], "fitted": fitted}


def supports_of(combiner: Combiner, state: Any, profiles: Profiles, extra: Extra) -> Supports:
    rule, extra = combiner.rule, _needed(combiner.rule, extra)
    n_samples, n_members, n_classes = profiles.shape
    fitted, options = ([state["fitted"]], {}) if rule.trained else ([], combiner.options)
    supports = np.empty((n_samples, n_classes))
    width = n_members * n_classes
    # Rules with limits have large states, which they read once for each block.
    step = max(BLOCK // width, min(1024, PART // width) if rule.limits else 1, 1)
    for start in range(0, n_samples, step):
        rows = slice(start, start + step)
        block = np.asarray(profiles[rows], np.float64)
        block = _call(rule, rule.supports, block, *fitted, **options, **rows_of(extra, rows))
        supports[rows] = block if rule.builtin else _vetted(rule, block, supports[rows].shape)
    _tidy(supports)
    return supports


def decide(supports: Supports, profiles: Profiles) -> Labels:
    decisions = np.empty(len(supports), np.intp)
    _decide(supports, profiles, decisions)
    return decisions


def _call(
    rule: Rule, step: Callable[..., Any], profiles: Profiles, /, *args: Any, **kw: Any
) -> Any:
    # A user's rule gets a copy, since it may write to what other rules have yet to read.
    return step(profiles if rule.builtin else profiles.astype(np.float64), *args, **kw)


def _vetted(rule: Rule, block: Any, shape: tuple[int, ...]) -> Supports:
    what = f"the supports of combiner {rule.name!r}"
    block = checked_supports(block, what)
    if block.shape != shape:
        raise InputError(f"{what}: expected shape {shape}, not {block.shape}")
    return block


@compiled
def _tidy(supports: Supports) -> None:
    """Undo rounding beyond [0, 1], and make a row of zeros uniform."""
    n_samples, n_classes = supports.shape
    for n in range(n_samples):
        mass = 0.0
        for j in range(n_classes):
            supports[n, j] = min(max(supports[n, j], 0.0), 1.0)
            mass += supports[n, j]
        if mass == 0:
            for j in range(n_classes):
                supports[n, j] = 1 / n_classes


@compiled
def _decide(supports: Supports, profiles: Profiles, decisions: Labels) -> None:
    """Values that differ by rounding alone are tied, so the order of a sum decides nothing."""
    n_samples, n_members, n_classes = profiles.shape
    for n in range(n_samples):
        top, first, tied, best = 0.0, 0, 0, -1.0
        for j in range(n_classes):
            first = j if supports[n, j] > top else first
            top = max(top, supports[n, j])
        for j in range(n_classes):
            tied += supports[n, j] >= top * (1 - EPS)
        decisions[n] = first
        if tied == 1:
            continue
        for j in range(n_classes):
            if supports[n, j] >= top * (1 - EPS):
                mass = 0.0
                for i in range(n_members):
                    mass += profiles[n, i, j]
                if mass > best * (1 + EPS):
                    decisions[n], best = j, mass
