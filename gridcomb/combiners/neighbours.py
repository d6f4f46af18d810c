"""Rules that consult the labelled profiles nearest to the one in hand."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from gridcomb.checking import require, require_floats, require_indices
from gridcomb.combiners.arrays import (
    CLASS,
    Labels,
    Profiles,
    Supports,
    choices,
    flat,
    hits,
    normalised,
    ratio,
    tally,
)
from gridcomb.combiners.effort import VALUES, Effort, Limit, RuleSize
from gridcomb.combiners.nearest import nearest
from gridcomb.combiners.rule import Rule
from gridcomb.options import Options

State = dict[str, Any]
NEIGHBOUR = 1  # the axis in (sample, neighbour, member)
REMEMBERED = Limit("samples", 200_000, "labelled samples")  # every prediction visits each of them


class Neighbourhood(Options):
    k: int = Field(default=7, ge=1, le=1000)


def remember(profiles: Profiles, y: Labels, k: int) -> State:
    return {"x": flat(profiles).copy(), "y": y, "hits": hits(profiles, y), "k": min(k, len(y))}


def _check(state: State, n_members: int, n_classes: int) -> None:
    count = len(state["y"])
    require_floats(state["x"], (count, n_members * n_classes), "profiles")
    require_indices(state["y"], n_classes, "labels")
    require(state["k"] in range(1, count + 1) and len(state["hits"]) == count, "k")


def knn(profiles: Profiles, state: State) -> Supports:
    return tally(state["y"][_near(profiles, state)], profiles.shape[CLASS]) / state["k"]


def ola(profiles: Profiles, state: State) -> Supports:
    """Overall local accuracy: follow the member that is right on most neighbours."""
    return _follow_best(profiles, state["hits"][_near(profiles, state)].sum(NEIGHBOUR))


def lca(profiles: Profiles, state: State) -> Supports:
    """Local class accuracy: the same, on the neighbours of the class that the member names."""
    near = _near(profiles, state)
    named = state["y"][near][:, :, None] == choices(profiles)[:, None, :]
    right = (named & state["hits"][near]).sum(NEIGHBOUR)
    return _follow_best(profiles, ratio(right, named.sum(NEIGHBOUR)))


def knora_eliminate(profiles: Profiles, state: State) -> Supports:
    """A vote of the members with the longest run of right answers, from the nearest outwards."""
    runs = np.logical_and.accumulate(state["hits"][_near(profiles, state)], NEIGHBOUR)
    return local_vote(profiles, _best(runs.sum(NEIGHBOUR)))


def knora_union(profiles: Profiles, state: State) -> Supports:
    """A member has one vote for each neighbour that it is right on."""
    return local_vote(profiles, state["hits"][_near(profiles, state)].sum(NEIGHBOUR))


def _near(profiles: Profiles, state: State) -> np.ndarray:
    return nearest(flat(profiles), state["x"], state["k"])


def _best(competence: np.ndarray) -> np.ndarray:
    return (competence == competence.max(1, keepdims=True)).astype(np.float64)


def _follow_best(profiles: Profiles, competence: np.ndarray) -> Supports:
    """Equally competent members are averaged, so that their order does not matter."""
    return np.einsum("nij,ni->nj", profiles, normalised(_best(competence)))


def local_vote(profiles: Profiles, votes: np.ndarray) -> Supports:
    """`votes` are (sample, member). Where no member has any, each has one."""
    votes = votes + ~votes.any(1, keepdims=True)
    return normalised(tally(choices(profiles), profiles.shape[CLASS], votes))


def neighbour_effort(size: RuleSize, searches: int = 1) -> Effort:
    each = 2e-6 + 1.5e-9 * size.samples + 4e-11 * size.values
    return Effort(searches * size.samples * each, 8 * size.values)


neighbour_row = partial(
    Rule,
    family="neighbours",
    options=Neighbourhood(),
    thesis=False,
    costly=True,
    limits=(REMEMBERED, VALUES),
    effort=neighbour_effort,
)
_row = partial(neighbour_row, fit=remember, check=_check)
RULES = [
    _row("knn", knn, summary="Vote of the nearest labelled profiles"),
    _row("ola", ola, summary="The member most accurate nearby"),
    _row("lca", lca, summary="The member most accurate nearby on the class that it names"),
    _row("knora-e", knora_eliminate, summary="Vote of the members faultless nearby"),
    _row("knora-u", knora_union, summary="Vote weighted by right answers nearby"),
]
