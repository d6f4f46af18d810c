"""The settings of an SVM."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gridcomb.options import Options
from gridcomb.packing import packable

Positive = Annotated[float, Field(gt=1e-100, lt=1e100)]
ClassWeights = Literal["balanced"] | tuple[Positive, ...] | None
MAX_DEGREE = 8
MOST_PAIRED = 100  # classes; beyond this, there are too many pairs to predict quickly
OWN_PARAMETER = {"rbf": "sigma", "poly": "degree", "sigmoid": "kappa"}
# The first of each is the strategy's own rule; "probability" takes the largest calibrated one.
DECODINGS = {
    "ova": ("largest", "probability"),
    "ovo": ("max-wins", "dag", "probability"),
    "ecoc": ("hamming", "probability"),
}


@packable("SVMOptions")
class SVMOptions(Options):
    """A parameter left as None is searched. A `loss` left as None is the search's own."""

    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    C: Positive | None = None
    sigma: Positive | None = None
    degree: int | None = Field(None, ge=1, le=MAX_DEGREE)
    kappa: Positive | None = None
    delta: float = 1.0
    class_weight: ClassWeights = None

    strategy: Literal["ova", "ovo", "ecoc"] = "ova"
    decoding: Literal["probability", "largest", "max-wins", "dag", "hamming"] = "probability"
    calibration: Literal["platt", "logistic", "gaussian", "gaussian-unequal"] = "platt"

    search: Literal["thesis", "halving", "hsu", "rifkin"] = "thesis"
    sharing: Literal["machine", "shared"] = "machine"
    loss: Literal["smooth", "errors", "hinge", "exponential", "square", "logistic"] | None = None
    loss_weight: ClassWeights = None  # of the validation losses alone
    step_rule: Literal["cautious", "plain"] = "cautious"  # plain: any better score counts
    screening: bool = True  # see `screened`
    coverage: float = Field(0.2, gt=0, le=1)
    start: tuple[Positive, Positive] | None = None  # (kernel parameter, C), in place of a pilot

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for kernel, name in OWN_PARAMETER.items():
            if kernel != self.kernel and getattr(self, name) is not None:
                raise ValueError(f"{name} belongs to the {kernel} kernel, not to {self.kernel}")
        if self.decoding not in DECODINGS[self.strategy]:
            valid = " or ".join(DECODINGS[self.strategy])
            raise ValueError(f"strategy {self.strategy} is decoded by {valid}, not {self.decoding}")
        if self.search == "hsu" and self.kernel not in ("rbf", "linear"):
            raise ValueError("Hsu's grid is defined for the rbf and linear kernels only")
        if self.search == "halving" and self.kernel != "rbf":
            raise ValueError("the halving search is defined for the rbf kernel only")
        return self

    @property
    def parameter(self) -> float | None:
        """The kernel's own parameter, where it is given."""
        return 0.0 if self.kernel == "linear" else getattr(self, OWN_PARAMETER[self.kernel])

    @property
    def searched(self) -> bool:
        return self.parameter is None or self.C is None

    @property
    def screened(self) -> bool:
        """Whether candidates may be solved on the rows near the margin alone."""
        ours = self.search == "thesis" and self.step_rule == "cautious"
        return self.screening and ours and self.searched and self.kernel == "rbf"

    @property
    def together(self) -> bool:
        """Whether all machines are solved as one batch."""
        return self.search == "halving" and self.sharing == "shared"
