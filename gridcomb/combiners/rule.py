"""What a combination rule is: one row of the table."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from gridcomb.combiners.arrays import PART, Labels, Profiles
from gridcomb.combiners.effort import Effort, Limit, RuleSize, work
from gridcomb.options import Options


@dataclass(frozen=True)
class Rule:
    """A way to turn profiles (sample, member, class) into supports (sample, class) in [0, 1].

    A fixed rule is `supports(profiles, **options)`. A trained rule is
    `state = fit(profiles, y, **options)`, then `supports(profiles, state)`. Where there is a
    `tune(profiles, y, seed, **options)`, it returns the keywords for `fit`, so that one search
    serves several fits. Rows reach `supports` in blocks, and each is judged on its own.

    A rule that `needs` more than profiles gets it in every call, under that keyword: the samples'
    `features`, or the `pairs` of one-against-one members.

    A rule that `aims` gets the `metric` in its `tune`, or else in its `fit`. If it aims or
    `weighs`, its `fit` gets the rows' `sample_weight`, 1 on average, where they have any.
    """

    name: str
    supports: Callable[..., np.ndarray]
    fit: Callable[..., Any] | None = None
    _: KW_ONLY
    family: str
    summary: str
    tune: Callable[..., dict[str, Any]] | None = None
    options: Options = field(default_factory=Options)  # the defaults
    needs: Literal["features", "pairs"] | None = None
    aims: bool = False
    weighs: bool = False
    weights: Callable[[Any], np.ndarray] | None = None  # of the members, from its fitted state
    thesis: bool = True
    costly: bool = False  # deserves a task of its own
    builtin: bool = True
    version: int = 1  # goes up when results change, so that stored ones are not reused
    depends: tuple[int, ...] = ()  # the versions of the methods that it calls
    check: Callable[[Any, int, int], None] | None = None  # of a stored state, members and classes
    limits: tuple[Limit, ...] = ()  # past any of them it is not applicable
    effort: Callable[[RuleSize], Effort] = field(default=work(values=10), compare=False)

    @property
    def trained(self) -> bool:
        return self.fit is not None

    def estimate(
        self, samples: int, members: int, classes: int, test: int | None = None, features: int = 0
    ) -> Effort:
        """Rough seconds and peak bytes to `evaluate` it and score it, beside the profiles' own.

        `samples` counts the validation rows, and `test` is as many unless it is given.
        """
        size = RuleSize(samples, members, classes, features if self.needs == "features" else 0)
        if any(limit.passed(size) for limit in self.limits):
            return Effort(0, 0)
        rows = samples + (samples if test is None else test)
        own = self.effort(size)
        seconds = own.seconds * rows / max(2 * samples, 1) + 5e-4 + 12e-9 * rows * classes
        folds, blocks = 4 * size.values, 16 * min(size.values, PART)
        return Effort(seconds, own.memory + folds + blocks + 16 * rows * classes)


def with_seed(profiles: Profiles, y: Labels, seed: int, **keywords: Any) -> dict[str, Any]:
    """The `tune` of a rule that searches nothing, but whose `fit` draws on the seed."""
    return {"seed": seed, **keywords}
