"""What a combination rule is: one row of the table."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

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
    aims: bool = False  # its `tune`, or else its `fit`, takes the `metric` that it should serve
    weights: Callable[[Any], np.ndarray] | None = None  # of the members, from its fitted state
    thesis: bool = True
    costly: bool = False  # deserves a task of its own
    builtin: bool = True
    version: int = 1  # goes up when results change, so that stored ones are not reused
    depends: tuple[int, ...] = ()  # the versions of the methods that it calls
    check: Callable[[Any, int, int], None] | None = None  # of a stored state, members and classes

    @property
    def trained(self) -> bool:
        return self.fit is not None
