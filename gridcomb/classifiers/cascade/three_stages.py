"""The thesis's case of a cascade: two networks, then an SVM that judges a shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridcomb.classifiers.cascade.gates import NEVER, ChosenGates, Record, choose_gates, sureness
from gridcomb.classifiers.cascade.model import CascadeModel, Stage
from gridcomb.classifiers.cascade.shortlist import among, ranks
from gridcomb.classifiers.member import Member
from gridcomb.classifiers.mlp import Network
from gridcomb.classifiers.svm.model import SVMModel
from gridcomb.features.inputs import Inputs
from gridcomb.features.table import ImageFeatures, extract
from gridcomb.packing import packable


@packable("Gates")
@dataclass(frozen=True)
class Gates:
    """A network decides where its lead is at least its gate; the SVM judges the top `k`."""

    first: float
    second: float
    k: int


class Measured(NamedTuple):
    """Feature sets, with the inputs that were learnt from them."""

    sets: Sequence[ImageFeatures]
    inputs: Inputs

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.inputs(extract(images, self.sets))


def three_stages(
    cheap: Measured, full: Measured, first: Network, second: Network, final: SVMModel, gates: Gates
) -> CascadeModel:
    listed = [*cheap.sets, *full.sets]

    def name(one: ImageFeatures) -> str:
        return f"{one.base} {listed.index(one) + 1}"

    def member(measured: Measured, classifier: Network | SVMModel) -> Member:
        return Member(list(map(name, measured.sets)), measured.inputs, classifier)

    sequence = [
        Stage("first network", member(cheap, first), gates.first),
        Stage("second network", member(full, second), gates.second),
        Stage("SVM", member(full, final), shortlist=gates.k),
    ]
    return CascadeModel({name(one): one for one in listed}, sequence)


def classifiers_of(cascade: CascadeModel) -> tuple[Network, Network, SVMModel]:
    first, second, final = (stage.member.classifier for stage in cascade.sequence)
    return first, second, final


def gates_of(cascade: CascadeModel) -> Gates:
    first, second, final = cascade.sequence
    assert final.shortlist is not None
    return Gates(first.gate, second.gate, final.shortlist)


def choose_three(
    first: np.ndarray,
    second: np.ndarray,
    final: np.ndarray,
    y: np.ndarray,
    machine_cost: float,
    margin: float,
) -> Gates:
    """From validation profiles, the cheapest gates and shortlist that err no more than the SVM.

    `machine_cost` is the work of one SVM machine, in units of the second network's.
    """

    def record(profiles: np.ndarray) -> Record:
        return Record(sureness(profiles), profiles.argmax(axis=1) != y)

    networks, allowed = [record(first), record(second)], record(final).losses.sum()
    place, classes = ranks(second), final.shape[1]

    def with_shortlist(k: int) -> ChosenGates:
        stages = [*networks, record(among(final, place < k))]
        return choose_gates(
            stages, lambda two, three: two + three * k * machine_cost, allowed, margin
        )

    choices = {k: with_shortlist(k) for k in range(2, classes + 1)}
    k = min(choices, key=lambda k: choices[k].cost)
    (first_gate, second_gate), cost = choices[k]
    return Gates(first_gate, second_gate, k) if cost < np.inf else Gates(NEVER, NEVER, classes)
