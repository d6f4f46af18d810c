"""The types that format 1 stored in another shape, built as today's."""

from typing import Any, NamedTuple

from gridcomb.classifiers.cascade.three_stages import Measured, three_stages
from gridcomb.classifiers.member import Member
from gridcomb.features.inputs import Inputs
from gridcomb.features.sets import IMAGES, Images
from gridcomb.models.model import Model
from gridcomb.packing import packable
from gridcomb.thresholds import Thresholds


class OldCascade(NamedTuple):
    """It was no member, and had a reject rule of its own."""

    member: Member
    thresholds: Thresholds | None


@packable("StageInput")
def _measured(sets: list[Any], scalers: list[Any]) -> Measured:
    return Measured(sets, Inputs(scalers))


@packable("CascadeModel")
def _cascade(reject_below: float, **stages: Any) -> OldCascade:
    member = Member([IMAGES], Inputs([Images()]), three_stages(**stages))
    return OldCascade(member, Thresholds(margin=reject_below) if reject_below else None)


@packable("Model")
def _model(sources: Any, cascade: OldCascade | None, **rest: Any) -> Model:
    if cascade is None:
        return Model(sets=sources, **rest)
    rest |= {"members": [cascade.member], "thresholds": cascade.thresholds}
    return Model(sets={IMAGES: Images()}, **rest)
